"""Two ways to sum the messages of one hop. Same inputs, same outputs, same gradients."""

from functools import cached_property

import numpy as np

from paddle_gnn.backend import Tensor, as_tensor, import_pgl, paddle, tensor_graph
from paddle_gnn.nn.ops import Activation, affine
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.propagation.subgraphs import Block


class FastHop:
    """Aggregates with the CSR kernel."""

    def __init__(self, block: Block) -> None:
        self.block = block

    @cached_property
    def _matrix(self) -> SparseMap:
        return self.block.matrix.for_reuse()

    @cached_property
    def _selection(self) -> SparseMap:
        own = self.block.own
        assert own is not None
        sources = self.block.matrix.num_columns
        return SparseMap(np.arange(len(own) + 1), own.astype(np.int32), None, sources, reused=True)

    def aggregate(
        self,
        states: Features | Tensor,
        weight: Tensor | None = None,
        bias: Tensor | None = None,
        activation: Activation | None = None,
    ) -> Tensor:
        """Each source sends ``states @ weight``; each target sums, adds ``bias`` and activates."""
        if weight is None:
            return affine(self._matrix, states, bias, activation)
        return affine(states, weight, bias, activation, outer=self._matrix)

    def aggregate_constant(self, features: DenseMap) -> DenseMap | Tensor:
        return DenseMap(features.premultiplied(self._matrix))

    def own_rows(self, states: Features | Tensor) -> Features | Tensor:
        """The targets' own rows among those of the sources."""
        if not isinstance(states, paddle.Tensor):
            return states.take_rows(self.block.own)
        return states if self.block.own is None else affine(self._selection, states)


class PglHop(FastHop):
    """Aggregates by sending and receiving on a ``pgl.Graph``."""

    def __init__(self, block: Block) -> None:
        super().__init__(block)
        targets = np.arange(block.matrix.shape[0])
        matrix = block.matrix.take_rows(targets)  # PGL needs the self-loops as edges
        edges = np.column_stack([matrix.indices, np.repeat(targets, np.diff(matrix.indptr))])
        self.graph = tensor_graph(import_pgl().Graph(edges, num_nodes=matrix.num_columns))
        self._source_scale, self._edge_weights, self._target_scale = (
            None if factor is None else paddle.to_tensor(factor[:, None])
            for factor in (matrix.column_scale, matrix.values, matrix.row_scale)
        )
        if self._edge_weights is not None:
            self._edge_weights.stop_gradient = False  # Paddle's backward pass fails otherwise

    def aggregate(
        self,
        states: Features | Tensor,
        weight: Tensor | None = None,
        bias: Tensor | None = None,
        activation: Activation | None = None,
    ) -> Tensor:
        messages = states if weight is None else affine(states, weight)
        targets = self.block.matrix.shape[0]
        if self._source_scale is not None:
            messages = messages * self._source_scale
        if self._edge_weights is None:
            sums = self.graph.send_recv(messages, "sum", out_size=targets)
        else:
            sums = self.graph.send_ue_recv(messages, self._edge_weights, "mul", "sum", targets)
        if self._target_scale is not None:
            sums = sums * self._target_scale
        return affine(None, sums, bias, activation)

    def aggregate_constant(self, features: DenseMap) -> DenseMap | Tensor:
        with paddle.no_grad():
            return self.aggregate(as_tensor(features.matrix))


ENGINES = {"fast": FastHop, "pgl": PglHop}
