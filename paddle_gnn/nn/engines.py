"""One layer's edges, and the ways to send messages along them. All give the same results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from paddle_gnn.backend import Tensor, import_pgl, paddle
from paddle_gnn.nn.attention import SLOPE, AttentionEdges, FusedAttention
from paddle_gnn.nn.devices import as_array, is_fused
from paddle_gnn.nn.fused import Activation
from paddle_gnn.nn.internals import cpu_tensor
from paddle_gnn.nn.ops import affine
from paddle_gnn.nn.tensor_maps import EdgeList, Operand, both_or_neither, take_rows
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.propagation.subgraphs import Block


class Aggregated(NamedTuple):
    """``graph.matrix @ rows``, left for a `Linear` to multiply out in the cheaper order."""

    graph: "MessageGraph"
    rows: Operand


class MessageGraph:
    """Edges from a layer's sources to its targets. This one runs on the CSR kernels.

    ``constant`` is features that will be passed again and again; their sums are kept.
    ``labels`` has what is known of the targets' labels, for a network that reads them.
    ``sums`` has the targets' rows of Â H, where those are at hand.
    """

    labels: Operand | None = None
    sums: Operand | None = None

    def __init__(self, block: Block, constant: Operand | None = None) -> None:
        self.block, self.constant = block, constant

    @cached_property
    def matrix(self) -> Operand:
        return self.block.matrix.for_reuse()

    def aggregate(self, h: Operand) -> Aggregated:
        """For each target, the weighted sum of its sources' rows of ``h``."""
        return Aggregated(self, h)

    def own_rows(self, h: Operand) -> Operand:
        """The targets' rows of ``h``."""
        if h is self.constant:
            return self._own_constant
        if hasattr(h, "take_rows"):
            return h.take_rows(self.block.own)
        return h if self._own is None else self._gathered(h)

    def attend(self, z: Tensor, attention: Tensor, dropout: Activation) -> Tensor:
        """For each target and head, the mean of its sources' ``z``, weighted by attention.

        ``z`` is [sources, heads × units], and ``attention`` [2, heads, units] scores the source
        and the target of an edge.
        """
        return FusedAttention.apply(self._attention_edges, z, attention, dropout)

    def in_cheaper_order(self, h: Operand, narrows: bool) -> tuple[Operand | None, Operand]:
        """(None, Â H) or (Â, H), for a product with weights that do or do not narrow ``h``."""
        if self.sums is not None:
            return None, self.sums
        if correction := self.block.correction:
            assert isinstance(h, paddle.Tensor)
            return None, affine(self.matrix, h, plus=paddle.to_tensor(correction(as_array(h))))
        if h is self.constant and self._summed_constant is not None:
            return None, self._summed_constant
        if isinstance(h, DenseMap):
            targets, sources = self.block.matrix.shape
            if not narrows or sources > 2 * targets:
                return None, self._summed(h)
        elif isinstance(h, paddle.Tensor) and not narrows:
            return None, affine(self.matrix, h)
        return self.matrix, h

    def _summed(self, features: DenseMap) -> Operand:
        return DenseMap(features.premultiplied(self.block.matrix.for_reuse()))

    def _gathered(self, h: Operand) -> Operand:
        return affine(self._own, h)

    @cached_property
    def _summed_constant(self) -> Operand | None:
        """None where sparse features would fill in."""
        features, matrix = self.constant, self.matrix
        if not isinstance(features, SparseMap):
            return self._summed(features)  # type: ignore[arg-type]
        if not isinstance(matrix, SparseMap) or matrix.num_entries > 2 * matrix.num_columns:
            return None
        sums = matrix.to_scipy() @ features.to_scipy()
        return SparseMap.from_scipy(sums).for_reuse() if sums.nnz < features.num_entries else None

    @cached_property
    def _own_constant(self) -> Operand:
        return self.constant.take_rows(self.block.own)  # type: ignore[union-attr]

    @cached_property
    def _own(self) -> Any:
        if (own := self.block.own) is None:
            return None
        sources = self.block.matrix.num_columns
        return SparseMap(np.arange(len(own) + 1), own.astype(np.int32), None, sources, reused=True)

    @cached_property
    def _attention_edges(self) -> AttentionEdges:
        return AttentionEdges.of(self.block)


class TensorGraph(MessageGraph):
    """Runs on Paddle's own operations, and so on any device."""

    @classmethod
    def of_edges(cls, edges: EdgeList) -> "TensorGraph":
        """Where every node is a source and a target."""
        graph = cls(Block(None))  # type: ignore[arg-type]
        graph.matrix = edges
        return graph

    @cached_property
    def matrix(self) -> EdgeList:
        return EdgeList.of(self.block.matrix)

    def attend(self, z: Tensor, attention: Tensor, dropout: Activation) -> Tensor:
        edges, (_, heads, units) = self.matrix, attention.shape
        z = z.reshape([-1, heads, units])
        of_source, of_target = (z * attention[0]).sum(-1), (z * attention[1]).sum(-1)
        of_target = take_rows(of_target, self._own)
        scores = paddle.gather(of_source, edges.sources) + paddle.gather(of_target, edges.targets)
        scores = paddle.nn.functional.leaky_relu(scores, SLOPE)
        if edges.values is not None:
            scores = scores + edges.values.clip(min=1e-30).log()
        largest = paddle.geometric.segment_max(scores.detach(), edges.targets)
        powers = (scores - paddle.gather(largest, edges.targets)).exp()
        totals = paddle.geometric.segment_sum(powers, edges.targets)
        alpha = powers / paddle.gather(totals, edges.targets)
        alpha = affine(None, alpha, None, dropout) if dropout.dropout else alpha
        return edges.send(z, alpha.unsqueeze(-1)).reshape([-1, heads * units])

    def _summed(self, features: DenseMap) -> Operand:
        return self.matrix(cpu_tensor(features.matrix))

    def _gathered(self, h: Operand) -> Operand:
        if callable(h):
            return lambda weight: take_rows(h(weight), self._own)
        return take_rows(h, self._own)

    @cached_property
    def _own(self) -> Tensor | None:
        return None if self.block.own is None else paddle.to_tensor(self.block.own)


@dataclass(frozen=True, eq=False)
class _PglEdges(EdgeList):
    @cached_property
    def graph(self) -> Any:
        edges = paddle.stack([self.sources, self.targets], axis=1)
        return import_pgl().Graph(edges, num_nodes=self.num_targets)

    def send(self, x: Tensor, weights: Tensor | None) -> Tensor:
        if weights is None:
            return self.graph.send_recv(x, "sum", out_size=self.num_targets)
        return self.graph.send_ue_recv(*both_or_neither(x, weights), "mul", "sum", self.num_targets)


class PglGraph(TensorGraph):
    """Sends and receives on a ``pgl.Graph``."""

    @cached_property
    def matrix(self) -> EdgeList:
        return _PglEdges.of(self.block.matrix)


def message_graph(block: Block, engine: str, constant: Operand | None = None) -> MessageGraph:
    """For the ``engine`` keyword of a model, on the current device."""
    if engine == "pgl" or (engine == "auto" and not is_fused()):
        return PglGraph(block, constant)
    return (MessageGraph if is_fused() else TensorGraph)(block, constant)
