"""The operations that layers are written in: fused on the CPU, and Paddle's own elsewhere."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.devices import is_fused
from paddle_gnn.nn.fused import Activation, FusedAffine
from paddle_gnn.nn.tensor_maps import EdgeList, Operand
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.sparse import SparseMap

F = paddle.nn.functional
_FUNCTIONS = {"relu": F.relu, "elu": F.elu, "identity": lambda x: x}


def affine(
    left: Operand | None,
    right: Tensor,
    bias: Tensor | None = None,
    activation: Activation | None = None,
    *,
    outer: Operand | None = None,
    plus: Tensor | None = None,
) -> Tensor:
    """``activation(outer @ left @ right + plus + bias)``, less whatever is None."""
    if callable(outer):
        return affine(outer, affine(left, right), bias, activation, plus=plus)
    if callable(left):
        return affine(None, left(right), bias, activation, plus=plus)
    if left is outer is bias is plus is activation is None:
        return right
    if is_fused():
        return FusedAffine.apply(outer, left, right, bias, plus, activation)

    out = right if left is None else paddle.matmul(left, right)
    for addend in (plus, bias):
        out = out if addend is None else out + addend
    return out if activation is None else _activated(out, activation)


def _activated(x: Tensor, activation: Activation) -> Tensor:
    x = _FUNCTIONS[activation.function](x)
    if not activation.dropout:
        return x
    # With a seed of its own, which must not be 0, it leaves Paddle's generator alone.
    noise = paddle.uniform(x.shape, "float32", 0.0, 1.0, 1 + activation.seed % (2**31 - 1))
    return x * ((noise >= activation.dropout).astype("float32") / (1 - activation.dropout))


def drop_inputs(features: Operand, dropout: float, rng: np.random.Generator) -> Operand:
    """Dropout on constant features. Sparse ones stay sparse."""
    if not dropout:
        return features
    mask = Activation.drawn(dropout, rng, "identity")
    if isinstance(features, EdgeList):
        return replace(features, values=_activated(features.values, mask))
    if isinstance(features, SparseMap):
        return _Thinned(features, mask)
    if not isinstance(features, DenseMap):
        return _activated(features, mask)
    kept = buffers.empty(*features.shape)
    kept[:] = features.matrix
    mask.apply(kept)
    return DenseMap(kept)


@dataclass(frozen=True, eq=False)
class _Thinned:
    """Sparse features without the entries that dropout takes, which makes products cheaper."""

    whole: SparseMap
    mask: Activation

    @property
    def shape(self) -> tuple[int, int]:
        return self.whole.shape

    def take_rows(self, rows: np.ndarray | None) -> SparseMap:
        return self._kept.take_rows(rows)

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return self._kept.multiply(x)

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        return self._thin(*self.whole.transposition).multiply(x)

    @cached_property
    def _kept(self) -> SparseMap:
        return self._thin(self.whole, np.empty(0, np.int64))

    def _thin(self, matrix: SparseMap, numbers: np.ndarray) -> SparseMap:
        from paddle_gnn.nn.kernels import drop_entries

        entries = matrix.indptr, matrix.indices, matrix.values, numbers
        indptr, indices, values = drop_entries(*entries, self.mask.dropout, self.mask.seed)
        return replace(matrix, indptr=indptr, indices=indices, values=values, reused=True)
