"""Paddle's optimisers, set up from a recipe."""

import warnings
from dataclasses import dataclass
from typing import Any

from paddle_gnn.backend import paddle
from paddle_gnn.nn.layers import Network


@dataclass(frozen=True)
class Recipe:
    """How to optimise. ``l2`` is the strength of ``l2 / 2 * |W|^2`` beside the mean loss.

    AdamW has no such term. But where its ``epsilon`` outweighs the gradients, as it does near
    the optimum, it settles where a term of strength ``epsilon * weight_decay`` would. So it is
    given ``weight_decay = l2 / epsilon``. With ``anneal``, ``lr`` falls to 0 over the second half.
    """

    optimizer: str
    epochs: int
    lr: float
    l2: float
    patience: int | None = None
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    anneal: bool = False
    batch_size: int | None = None


class _DirectStep:
    """After the first step, go straight to Paddle's update of each parameter.

    What ``step`` does before that (clipping, regularisers, making the moments) has nothing left
    to do here, and takes a third of an epoch on a small graph.
    """

    _block: Any = None

    def step(self: Any) -> None:
        if self._block is None:
            super().step()  # type: ignore[misc]
            self._block = paddle.static.default_main_program().global_block()
            self._rate = self._global_learning_rate()  # `set_lr` fills this tensor in place
            return
        for parameter in self._parameter_list:
            self._append_optimize_op(self._block, (parameter, parameter._grad_ivar()))

    def _create_param_lr(self: Any, parameter_and_gradient: Any) -> Any:
        return self._global_learning_rate() if self._block is None else self._rate


class Adam(_DirectStep, paddle.optimizer.Adam):
    pass


class AdamW(_DirectStep, paddle.optimizer.AdamW):
    pass


class LBFGS(paddle.optimizer.LBFGS):
    def step(self, closure: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "To copy construct")  # Paddle warns of its own code
            return super().step(closure)


def add_l2_gradient(network: Network, l2: float) -> None:
    for weight in network.matrices:
        paddle._C_ops.add_(weight._grad_ivar(), paddle._C_ops.scale(weight.detach(), l2, 0.0, True))


def make_optimizer(network: Network, recipe: Recipe) -> Any:
    parameters = network.parameters()
    if recipe.optimizer == "lbfgs":
        # Each step is one iteration, with up to 20 evaluations in its line search.
        return LBFGS(
            recipe.lr, 1, 20, history_size=10, line_search_fn="strong_wolfe", parameters=parameters
        )
    moments = (recipe.lr, recipe.beta1, recipe.beta2, recipe.epsilon, parameters)
    if recipe.optimizer == "adam":
        return Adam(*moments)
    decayed = {weight.name for weight in network.matrices}
    return AdamW(*moments, recipe.l2 / recipe.epsilon, apply_decay_param_fun=decayed.__contains__)
