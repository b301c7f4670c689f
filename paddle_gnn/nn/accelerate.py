"""Our sparse product behind a ``pgl.Graph``, for code that is written with stock PGL layers."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor, import_pgl, paddle, tensor_graph
from paddle_gnn.errors import InputError
from paddle_gnn.nn.ops import affine
from paddle_gnn.propagation.sparse import SparseMap


def accelerate(graph: Any) -> Any:
    """A tensor-mode copy of a ``pgl.Graph`` whose sum and mean aggregations use the CSR kernel.

    ``send_recv`` and ``send_u_recv`` of float32 CPU tensors are replaced, forward and backward.
    Every other operation is PGL's. Repeated edges and self-loops count as they do in PGL.
    """
    pgl = import_pgl()
    if not isinstance(graph, pgl.Graph):
        raise InputError(
            f"accelerate takes a pgl.Graph, not a {type(graph).__name__}. See Graph.to_pgl()."
        )
    fast = tensor_graph(graph)
    edges, nodes = fast.edges.numpy().reshape(-1, 2), int(fast.num_nodes)
    if len(edges) and not 0 <= edges.min() <= edges.max() < nodes:
        raise InputError(f"An edge names a node outside 0 to {nodes - 1}. Check num_nodes.")
    if not isinstance(fast, _Accelerated):
        fast.__class__ = _accelerated(fast.__class__)
    keys = edges[:, 1].astype(np.int64) << 32 | edges[:, 0]
    keys.sort()
    indptr = np.append(0, np.bincount(edges[:, 1], minlength=nodes).cumsum())
    fast._sum = SparseMap(indptr, keys.astype(np.int32), None, nodes, reused=True)
    return fast


@cache
def _accelerated(stock: type) -> type:
    return type(f"Accelerated{stock.__name__}", (_Accelerated, stock), {})


class _Accelerated:
    _sum: SparseMap

    @cached_property
    def _mean(self) -> SparseMap:
        total = self._sum
        scale = 1 / np.maximum(np.diff(total.indptr), 1).astype(np.float32)
        return SparseMap(total.indptr, total.indices, None, total.num_columns, scale, reused=True)

    def send_recv(self, feature: Tensor, reduce_func: str = "sum", out_size: Any = None) -> Tensor:
        return self.send_u_recv(feature, reduce_func, out_size)

    def send_u_recv(self, feature: Tensor, reduce_op: str = "sum", out_size: Any = None) -> Tensor:
        nodes = self._sum.num_columns
        if (
            reduce_op not in ("sum", "mean")
            or not isinstance(feature, paddle.Tensor)
            or feature.dtype != paddle.float32
            or not feature.place.is_cpu_place()
            or feature.shape[0] != nodes
            or (out_size is not None and int(out_size) != nodes)
        ):
            return super().send_u_recv(feature, reduce_op, out_size)  # type: ignore[misc]
        matrix = self._sum if reduce_op == "sum" else self._mean
        if feature.ndim == 2:
            return affine(matrix, feature)
        return affine(matrix, feature.reshape([nodes, -1])).reshape(feature.shape)
