"""What our own networks have beyond a ``paddle.nn.Layer``, and what any network is fed."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.engines import MessageGraph
from paddle_gnn.nn.fused import Activation, Function
from paddle_gnn.nn.tensor_maps import Operand, take_rows

PglGraph: TypeAlias = Any  # PGL is imported only where it is needed


class Inputs(NamedTuple):
    """The arguments of ``forward(graph, features)``, and which rows of its result are wanted.

    ``graph`` is in the form that the network takes: None where the features are already
    propagated, a `MessageGraph` for each layer, a matrix, or a ``pgl.Graph``.
    """

    graph: Sequence[MessageGraph] | Operand | PglGraph | None
    features: Operand
    rows: Tensor | None = None

    def through(self, network: paddle.nn.Layer) -> Tensor:
        return take_rows(network(self.graph, self.features), self.rows)


class Network(paddle.nn.Layer):
    """``forward(graph, features)`` runs its ``layers``. Dropout draws its seeds from ``rng``."""

    def __init__(self, dropout: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.dropout, self.rng = dropout, rng

    def embed(self, graph: Any, features: Operand) -> Operand:
        """What the last layer reads."""
        raise NotImplementedError

    def init_output_bias(self, logits: np.ndarray) -> None:
        self.layers[-1].bias.set_value(logits)

    def input_weights(self) -> list[Tensor]:
        """Those that multiply the features."""
        first = self.layers[0].sublayers(include_self=True)
        return [each.weight for each in first if isinstance(each, paddle.nn.Linear)]

    def activation(self, function: Function = "relu") -> Activation:
        return Activation.drawn(self.training * self.dropout, self.rng, function)
