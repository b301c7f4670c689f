"""Message-passing layers one after another, with all that goes between them."""

from collections.abc import Sequence

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.engines import MessageGraph
from paddle_gnn.nn.fused import Function
from paddle_gnn.nn.internals import cpu_tensor
from paddle_gnn.nn.linear import Linear
from paddle_gnn.nn.network import Network
from paddle_gnn.nn.norms import NORMS
from paddle_gnn.nn.ops import affine, drop_inputs
from paddle_gnn.nn.tensor_maps import Operand
from paddle_gnn.propagation.dense import DenseMap

_LABEL_GAIN = 4.0  # a label says more than a feature, so it starts larger and learns faster


class Stack(Network):
    """Each hidden layer is H ← dropout(``function``(norm(layer(H)))), plus H if ``residual``.

    A layer has ``forward(graph, h, activation)`` and a ``bias``. The first and the last change
    the width, so their residual goes through a linear shortcut, as in ResNet (He et al. 2016).
    With ``labels``, an embedding of each node's known label joins the first layer's output.
    """

    def __init__(
        self,
        layers: Sequence[paddle.nn.Layer],
        sizes: Sequence[int],
        rng: np.random.Generator,
        *,
        function: Function,
        dropout: float,
        input_dropout: float,
        norm: str | None,
        residual: bool,
        labels: bool = False,
    ) -> None:
        super().__init__(dropout, rng)
        self.function, self.input_dropout, self.residual = function, input_dropout, residual
        self.layers = paddle.nn.LayerList(layers)
        self._ordered = tuple(layers)  # a LayerList is slow enough to matter on Cora
        self.norms = paddle.nn.LayerList(NORMS[norm](n) for n in sizes[1:-1]) if norm else None
        ends = sorted({0, len(layers) - 1}) if residual else []
        self.shortcuts = paddle.nn.LayerDict(
            {str(at): Linear(sizes[at], sizes[at + 1], None, bias=False) for at in ends}
        )
        self.labels = Linear(sizes[-1] + 1, sizes[1], rng, bias=False) if labels else None

    def input_weights(self) -> list[Tensor]:
        return super().input_weights() + ([self.shortcuts["0"].weight] if self.residual else [])

    def forward(self, graph: Sequence[MessageGraph], features: Operand) -> Tensor:
        return self.layer(len(graph) - 1, graph[-1], self.embed(graph, features))

    def embed(self, graph: Sequence[MessageGraph], features: Operand) -> Operand:
        h = drop_inputs(features, self.training * self.input_dropout, self.rng)
        for depth, edges in enumerate(graph[:-1]):
            h = self.layer(depth, edges, h)
        return h

    def layer(self, depth: int, graph: MessageGraph, h: Operand) -> Tensor:
        layers = self._ordered
        if depth == len(layers) - 1:
            out = layers[depth](graph, h, None)
        elif self.norms is None:
            out = layers[depth](graph, h, self.activation(self.function))
        else:
            out = self.norms[depth](layers[depth](graph, h, None))
            out = affine(None, out, None, self.activation(self.function))
        if depth == 0 and self.labels is not None and graph.labels is not None:
            out = affine(graph.labels, self.labels.weight * _LABEL_GAIN, plus=out)
        if not self.residual:
            return out
        own = graph.own_rows(h)
        if str(depth) in self.shortcuts:
            return self.shortcuts[str(depth)](own, plus=out)
        return affine(None, out, plus=cpu_tensor(own.matrix) if isinstance(own, DenseMap) else own)
