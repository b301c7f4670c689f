"""Paddle's optimisers, set up from a recipe."""

import warnings
from dataclasses import dataclass
from typing import Any

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.internals import with_direct_steps
from paddle_gnn.nn.network import Network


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


class _QuietLBFGS(paddle.optimizer.LBFGS):
    def step(self, closure: Any) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "To copy construct")  # Paddle warns of its own code
            return super().step(closure)


def decayed_weights(network: paddle.nn.Layer) -> list[Tensor]:
    """The parameters that the L2 term counts: all but biases and scales, which are vectors."""
    return [each for each in network.parameters() if each.trainable and each.ndim > 1]


def make_optimizer(network: paddle.nn.Layer, recipe: Recipe) -> paddle.optimizer.Optimizer:
    parameters = [each for each in network.parameters() if each.trainable]
    if recipe.optimizer == "lbfgs":
        # Each step is one iteration, with up to 20 evaluations in its line search.
        return _QuietLBFGS(
            recipe.lr, 1, 20, history_size=10, line_search_fn="strong_wolfe", parameters=parameters
        )
    kind = paddle.optimizer.AdamW if recipe.optimizer == "adamw" else paddle.optimizer.Adam
    if isinstance(network, Network):
        kind = with_direct_steps(kind)
    settings = (recipe.lr, recipe.beta1, recipe.beta2, recipe.epsilon, parameters)
    if recipe.optimizer == "adam":
        return kind(*settings)
    decayed = {weight.name for weight in decayed_weights(network)}
    return kind(*settings, recipe.l2 / recipe.epsilon, apply_decay_param_fun=decayed.__contains__)
