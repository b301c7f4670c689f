"""Our sparse product behind a ``pgl.Graph``, for code that is written with stock PGL layers."""

import copy
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from paddle_gnn.backend import Tensor, import_pgl, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.internals import cpu_tensor
from paddle_gnn.nn.tensor_maps import both_or_neither
from paddle_gnn.propagation.sparse import SparseMap

Product = Callable[[np.ndarray], np.ndarray]
# For each graph, its edges and their matrices. PGL converts whatever a graph itself holds.
_matrices: "WeakKeyDictionary[Any, tuple[Tensor, int, dict[str, SparseMap]]]" = WeakKeyDictionary()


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
    if not isinstance(fast, _Accelerated):
        fast.__class__ = _accelerated(fast.__class__)
    _matrices_of(fast)
    return fast


def tensor_graph(graph: Any) -> Any:
    """A copy of a ``pgl.Graph`` that holds tensors."""
    if graph.is_tensor():
        # PGL's `numpy()` changes the indexes and the dicts of features in place.
        fresh = copy.copy(graph)
        for name, part in vars(graph).items():
            if not paddle.is_tensor(part):
                setattr(fresh, name, copy.copy(part))
        return fresh
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Paddle warns of the way in which PGL copies tensors
        return graph.tensor(inplace=False)


@cache
def _accelerated(stock: type) -> type:
    return type(f"Accelerated{stock.__name__}", (_Accelerated, stock), {})


def _empty_accelerated(stock: type) -> Any:
    return object.__new__(_accelerated(stock))


class _Accelerated:
    def __reduce__(self) -> tuple[Any, ...]:
        stock = type(self).__bases__[1]
        return _empty_accelerated, (stock,), vars(self)

    def send_recv(self, feature: Tensor, reduce_func: str = "sum", out_size: Any = None) -> Tensor:
        return self.send_u_recv(feature, reduce_func, out_size)

    def send_ue_recv(
        self, feature: Tensor, edge_feature: Tensor, *args: Any, **named: Any
    ) -> Tensor:
        pair = both_or_neither(feature, edge_feature)
        return super().send_ue_recv(*pair, *args, **named)  # type: ignore[misc]

    def send_u_recv(
        self: Any, feature: Tensor, reduce_op: str = "sum", out_size: Any = None
    ) -> Tensor:
        is_ours = (
            self.is_tensor()
            and reduce_op in ("sum", "mean")
            and isinstance(feature, paddle.Tensor)
            and feature.dtype == paddle.float32
            and feature.place.is_cpu_place()
            and feature.size
            and feature.shape[0] == int(self.num_nodes)
            and (out_size is None or int(out_size) == feature.shape[0])
        )
        if not is_ours:
            return super().send_u_recv(feature, reduce_op, out_size)  # type: ignore[misc]
        matrix = _matrices_of(self)[reduce_op]
        return _multiplied(feature, matrix.multiply, matrix.multiply_transposed)


def _matrices_of(graph: Any) -> dict[str, SparseMap]:
    known, version, made = _matrices.get(graph, (None, 0, {}))
    if known is graph.edges and version == known.inplace_version:
        return made
    edges, nodes = graph.edges.numpy().reshape(-1, 2), int(graph.num_nodes)
    if len(edges) and not 0 <= edges.min() <= edges.max() < nodes:
        raise InputError(f"An edge names a node outside 0 to {nodes - 1}. Check num_nodes.")
    keys = edges[:, 1].astype(np.int64) << 32 | edges[:, 0]
    keys.sort()
    degrees, indices = np.bincount(edges[:, 1], minlength=nodes), keys.astype(np.int32)
    indptr = np.append(0, degrees.cumsum())
    scales = {"sum": None, "mean": 1 / np.maximum(degrees, 1).astype(np.float32)}
    made = {k: SparseMap(indptr, indices, None, nodes, v, reused=True) for k, v in scales.items()}
    _matrices[graph] = graph.edges, graph.edges.inplace_version, made
    return made


def _multiplied(x: Tensor, multiply: Product, transposed: Product) -> Tensor:
    """A square matrix times ``x``, with gradients of any order.

    A ``PyLayer`` crashes in a second backward pass, and gets second derivatives wrong. So this is
    a copy of ``x`` that is overwritten, behind a hook that multiplies the gradient.
    """
    shape = x.shape
    product = cpu_tensor(multiply(as_array(x.contiguous()).reshape(shape[0], -1)).reshape(shape))
    if x.stop_gradient or not paddle.is_grad_enabled():
        return product
    hooked = x.contiguous().clone()
    hooked.register_hook(lambda gradient: _multiplied(gradient, transposed, multiply))
    out = hooked.clone()
    out.detach().copy_(product, True)
    return out
