"""Networks without message passing: one linear layer, or a stack of them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor, as_array, paddle
from paddle_gnn.nn.ops import Activation, affine
from paddle_gnn.propagation.dense import LinearMap


def linear(
    inputs: int, outputs: int, rng: np.random.Generator | None, bias: bool = True
) -> paddle.nn.Linear:
    """Xavier-uniform weights from ``rng``, or zeros without one. Paddle's own seed is untouched."""
    zeros = paddle.nn.initializer.Constant(0.0)
    usual = paddle.get_default_dtype()
    paddle.set_default_dtype("float32")  # a layer takes no type of its own
    try:
        layer = paddle.nn.Linear(inputs, outputs, zeros, None if bias else False)
    finally:
        paddle.set_default_dtype(usual)
    if rng is not None:
        limit = np.float32(np.sqrt(6 / (inputs + outputs)))
        layer.weight.set_value((2 * rng.random((inputs, outputs), np.float32) - 1) * limit)
    return layer


class Network(paddle.nn.Layer):
    """Maps a model's prepared inputs to logits; ``embed`` gives what its last layer reads."""

    def __init__(self, dropout: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.dropout, self.rng = dropout, rng

    @cached_property
    def matrices(self) -> list[Tensor]:
        """The parameters that decay: all but the biases."""
        return [parameter for parameter in self.parameters() if parameter.ndim == 2]

    def output_bias(self) -> Tensor:
        return [parameter for parameter in self.parameters() if parameter.ndim == 1][-1]

    def activation(self) -> Activation:
        if self.training and self.dropout:
            return Activation(self.dropout, int(self.rng.integers(2**32)))
        return Activation()

    def weights(self) -> dict[str, np.ndarray]:
        return {name: np.array(as_array(value)) for name, value in self.named_parameters()}

    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        for name, parameter in self.named_parameters():
            parameter.set_value(weights[name])


class Perceptron(Network):
    """Linear layers of the given ``sizes`` with ReLU and dropout between them.

    A single layer starts at zero: its loss is convex, so there is no symmetry to break.
    """

    def __init__(self, sizes: Sequence[int], dropout: float, rng: np.random.Generator) -> None:
        super().__init__(dropout, rng)
        start = rng if len(sizes) > 2 else None
        self.layers = paddle.nn.LayerList([linear(*pair, start) for pair in pairwise(sizes)])

    @cached_property
    def _pairs(self) -> list[tuple[Tensor, Tensor]]:
        # Looking these up through Paddle in every epoch would show on a small graph.
        return [(layer.weight, layer.bias) for layer in self.layers]

    def embed(self, inputs: Any) -> LinearMap | Tensor:
        for weight, bias in self._pairs[:-1]:
            inputs = affine(inputs, weight, bias, self.activation())
        return inputs

    def forward(self, inputs: Any) -> Tensor:
        return affine(self.embed(inputs), *self._pairs[-1])
