"""The linear layer."""

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.engines import Aggregated
from paddle_gnn.nn.fused import Activation
from paddle_gnn.nn.ops import affine
from paddle_gnn.nn.tensor_maps import Operand


def xavier(shape: tuple[int, ...], fans: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform weights (Glorot and Bengio 2010) from ``rng``. Paddle's own seed is untouched."""
    return (2 * rng.random(shape, np.float32) - 1) * np.float32(np.sqrt(6 / fans))


class Linear(paddle.nn.Linear):
    """``paddle.nn.Linear``, which also takes sparse features and sums of neighbours.

    Its weights are drawn from ``rng``, and are zeros without one.
    """

    def __init__(
        self, inputs: int, outputs: int, rng: np.random.Generator | None, bias: bool = True
    ) -> None:
        usual = paddle.get_default_dtype()
        paddle.set_default_dtype("float32")  # a layer takes no type of its own
        try:
            zeros = paddle.nn.initializer.Constant(0.0)
            super().__init__(inputs, outputs, zeros, None if bias else False)
        finally:
            paddle.set_default_dtype(usual)
        self.narrows = outputs < inputs
        if rng is not None:
            self.weight.set_value(xavier((inputs, outputs), inputs + outputs, rng))

    def forward(
        self,
        x: Operand | Aggregated,
        activation: Activation | None = None,
        plus: Tensor | None = None,
    ) -> Tensor:
        """``activation(x W + b + plus)``."""
        outer = None
        if isinstance(x, Aggregated):
            outer, x = x.graph.in_cheaper_order(x.rows, self.narrows)
        return affine(x, self.weight, self.bias, activation, outer=outer, plus=plus)
