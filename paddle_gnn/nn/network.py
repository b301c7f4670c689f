"""What our own networks have beyond a ``paddle.nn.Layer``, and what any network is fed."""

from typing import Any, NamedTuple

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.fused import Activation
from paddle_gnn.nn.tensor_maps import Operand, take_rows


class Inputs(NamedTuple):
    """The arguments of ``forward(graph, features)``, and which rows of its result are wanted.

    ``graph`` is in the form that the network takes: None where the features are already
    propagated, a `MessageGraph` for each layer, a matrix, or a ``pgl.Graph``.
    """

    graph: Any
    features: Operand
    rows: Tensor | None = None

    def through(self, network: paddle.nn.Layer) -> Tensor:
        return take_rows(network(self.graph, self.features), self.rows)


class Network(paddle.nn.Layer):
    """``forward(graph, features)`` gives logits. Dropout draws its seeds from ``rng``."""

    def __init__(self, dropout: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.dropout, self.rng = dropout, rng

    def embed(self, graph: Any, features: Operand) -> Operand:
        """What the last layer reads."""
        raise NotImplementedError

    def start_from(self, logits: np.ndarray) -> None:
        """Make them the last layer's bias."""
        raise NotImplementedError

    def activation(self, function: Any = "relu") -> Activation:
        return Activation.drawn(self.training * self.dropout, self.rng, function)
