"""A network without message passing: one linear layer, or a stack of them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.linear import Linear
from paddle_gnn.nn.network import Network
from paddle_gnn.nn.tensor_maps import Operand


class Perceptron(Network):
    """Linear layers of the given ``sizes``, with ReLU and dropout between them.

    A single layer starts at zero: its loss is convex, so there is no symmetry to break.
    """

    def __init__(self, sizes: Sequence[int], dropout: float, rng: np.random.Generator) -> None:
        super().__init__(dropout, rng)
        start = rng if len(sizes) > 2 else None
        self.layers = paddle.nn.LayerList([Linear(*pair, start) for pair in pairwise(sizes)])
        self._ordered = tuple(self.layers)  # a LayerList is slow enough to matter on Cora

    def forward(self, graph: Any, features: Operand) -> Tensor:
        return self._ordered[-1](self.embed(graph, features))

    def embed(self, graph: Any, features: Operand) -> Operand:
        for layer in self._ordered[:-1]:
            features = layer(features, self.activation())
        return features
