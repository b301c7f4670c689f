"""The one sparse product: for Â, for blocks of it, and for sparse features."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, one_block_each, run_blocks
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation.dense import LinearMap

# Â = D̃^-1/2 (A + I) D̃^-1/2; plain A + I; or D^-1 A, the mean of the neighbours alone.
Normalization = Literal["symmetric", "none", "mean"]

_ONES = np.empty(0, np.float32)
# SciPy is done with this many multiplications long before Numba is even imported.
_SCIPY_WORK = 6_000_000
_WORTH_ALIGNING = 24  # reads of each row
_MOST_ALIGNED = 1 << 24  # bytes


@dataclass(frozen=True, eq=False)
class SparseMap:
    """``diag(row_scale) (CSR + diagonal) diag(column_scale)``, with the scales kept as vectors.

    ``indptr`` is int64, ``indices`` int32 and the rest float32, where None stands for ones.
    With ``diagonal`` at 0 or more, row ``r`` also has a 1 in column ``r + diagonal``: its
    self-loop. ``symmetric`` is said of the CSR part. ``reused`` says that many products will
    follow, so that even small ones are worth loading the kernel for.
    """

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray | None
    num_columns: int
    row_scale: np.ndarray | None = None
    column_scale: np.ndarray | None = None
    diagonal: int = -1
    symmetric: bool = False
    reused: bool = False

    @classmethod
    def from_scipy(cls, matrix: sp.csr_array, row_scale: np.ndarray | None = None) -> "SparseMap":
        return cls(
            matrix.indptr.astype(np.int64, copy=False),
            np.ascontiguousarray(matrix.indices, np.int32),
            np.ascontiguousarray(matrix.data, np.float32),
            matrix.shape[1],
            row_scale,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indptr) - 1, self.num_columns

    @property
    def num_entries(self) -> int:
        return int(self.indptr[-1] - self.indptr[0])

    def multiply(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """This matrix times ``x``. ``x`` and ``out`` may be column slices of wider arrays."""
        shape = (len(self.indptr) - 1, x.shape[1])
        if len(x) != self.num_columns or (out is not None and out.shape != shape):
            raise ValueError(f"Cannot multiply shapes {self.shape} and {x.shape}.")
        if x.dtype != np.float32 or x.strides[1] != 4:
            x = np.ascontiguousarray(x, np.float32)
        if out is None and self._suits_scipy(x):
            return self.to_scipy() @ x
        is_small = 4 < x.shape[1] < 64 and x.nbytes < _MOST_ALIGNED
        if is_small and x.strides[0] % 64 and self.num_entries > _WORTH_ALIGNING * len(x):
            x = _aligned(x)
        return self.multiply_packed(x, buffers.empty(*shape) if out is None else out)

    def multiply_packed(self, x: np.ndarray, out: np.ndarray) -> np.ndarray:
        """`multiply`, where an int16 array is a `packed` panel, which may have spare columns."""
        from paddle_gnn.propagation.kernels import multiply_rows_of

        job = partial(multiply_rows_of(x.dtype, out.dtype), *self._kernel_arguments, x, out)
        blocks = len(even_bounds(len(out), self._size * (x.shape[1] + 32)))
        if blocks == 2 or not self.num_entries:
            job(0, len(out))
        else:
            cuts = self.indptr[0] + np.arange(1, blocks - 1) * self.num_entries // (blocks - 1)
            run_blocks(job, [0, *self.indptr.searchsorted(cuts).tolist(), len(out)])
        return out

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        if self.symmetric and self.row_scale is self.column_scale:
            return self.multiply(x)
        return self.to_scipy().T @ x if self._suits_scipy(x) else self._transposed.multiply(x)

    def prepare_transposed(self) -> None:
        """Do now what the first `multiply_transposed` would."""
        if self.reused:
            self._transposed  # noqa: B018

    def combine_rows(self, shares: np.ndarray, out: np.ndarray) -> None:
        """``out = shares.T @ self`` for features, where most shares are 0. Changes ``shares``."""
        if self._suits_scipy(shares):
            cells = np.flatnonzero(shares != 0)
            if 10 * len(cells) > shares.size:
                out[:] = self.multiply_transposed(shares).T
                return
            rows, targets = np.divmod(cells.astype(np.int32), np.int32(len(out)))
            few = sp.csr_array((shares.take(cells), (targets, rows)), shape=shares.shape[::-1])
            # Laid end to end, a target's rows repeat columns, which `toarray` adds up.
            picked = self.to_scipy()[few.indices]
            picked.data *= few.data.repeat(np.diff(picked.indptr))
            joined = picked.data, picked.indices, picked.indptr[few.indptr]
            sp.csr_array(joined, shape=out.shape).toarray(out=out)
            return
        assert self.column_scale is None and self.diagonal < 0 and len(shares) == self.shape[0]
        if self.row_scale is not None:
            shares *= self.row_scale[:, None]
        out[:] = 0
        from paddle_gnn.propagation.kernels import combine_rows

        job = partial(combine_rows, self.indptr, self.indices, self.values, shares, out)
        run_blocks(job, one_block_each(len(out)))

    @cached_property
    def _size(self) -> int:
        return self.num_entries + self.shape[0]

    def _suits_scipy(self, x: np.ndarray) -> bool:
        return not self.reused and len(self.indices) * max(x.shape[1], 100) < _SCIPY_WORK

    @cached_property
    def _kernel_arguments(self) -> tuple[Any, ...]:
        factors = (self.values, self.row_scale, self.column_scale)
        return (
            self.indptr,
            self.indices,
            *(_ONES if factor is None else factor for factor in factors),
            self.diagonal,
        )

    @cached_property
    def _transposed(self) -> "SparseMap":
        if self.symmetric:
            return replace(self, row_scale=self.column_scale, column_scale=self.row_scale)
        if self.diagonal >= 0 and self.shape[0] != self.num_columns:
            return self.with_loops_written()._transposed
        if self.values is not None:
            indptr, indices, values = self._by_column(self.values)
        else:
            (indptr, indices, _), values = self._by_column(np.ones(len(self.indices), bool)), None
        scales = (self.column_scale, self.row_scale)
        return SparseMap(
            indptr, indices, values, self.shape[0], *scales, self.diagonal, reused=True
        )

    def _by_column(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        csc = self._as_csr(values).tocsc()
        return csc.indptr.astype(np.int64), csc.indices.astype(np.int32, copy=False), csc.data

    @cached_property
    def transposition(self) -> tuple["SparseMap", np.ndarray]:
        """The transpose, and where each of its entries stands here."""
        indptr, indices, order = self._by_column(np.arange(len(self.indices)))
        values = None if self.values is None else self.values.take(order)
        scales = self.column_scale, self.row_scale
        return SparseMap(indptr, indices, values, self.shape[0], *scales, reused=True), order

    def for_reuse(self) -> "SparseMap":
        return self if self.reused else replace(self, reused=True)

    def scaled(self, row_scale: np.ndarray | None) -> "SparseMap":
        """With this in the place of both scales."""
        return replace(self, row_scale=row_scale, column_scale=None)

    def row_range(self, start: int, stop: int) -> "SparseMap":
        """A view of consecutive rows, for `multiply`, `take_rows` and `to_array`."""
        return replace(
            self,
            indptr=self.indptr[start : stop + 1],
            row_scale=None if self.row_scale is None else self.row_scale[start:stop],
            diagonal=-1 if self.diagonal < 0 else self.diagonal + start,
            symmetric=False,
            reused=True,
        )

    def take_rows(self, rows: np.ndarray | None) -> "SparseMap":
        """These rows, with any self-loops written out as entries."""
        if rows is None:
            return self
        starts = self.indptr[rows]
        loops = self.diagonal >= 0
        counts = self.indptr[rows + 1] - starts + loops
        indptr = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(counts, out=indptr[1:])
        indices = np.empty(indptr[-1], np.int32)
        values = None if self.values is None else np.empty(indptr[-1], np.float32)

        def copy(start: int, stop: int) -> None:
            shifts = np.repeat(starts[start:stop] - indptr[start:stop], counts[start:stop])
            shifts += np.arange(indptr[start], indptr[stop])
            for old, new in ((self.indices, indices), (self.values, values)):
                if old is not None and new is not None:
                    old.take(shifts, out=new[indptr[start] : indptr[stop]], mode="clip")

        if len(self.indices):
            run_blocks(copy, even_bounds(len(rows), 20 * len(indices)))
        if loops:
            indices[indptr[1:] - 1] = rows + self.diagonal
            if values is not None:
                values[indptr[1:] - 1] = 1
        row_scale = None if self.row_scale is None else self.row_scale[rows]
        scales = (row_scale, self.column_scale)
        return SparseMap(indptr, indices, values, self.num_columns, *scales, reused=self.reused)

    def with_loops_written(self) -> "SparseMap":
        """With an entry for each self-loop, and for no other row's edges."""
        is_plain = self.diagonal < 0 and self.num_entries == len(self.indices)
        return self if is_plain else self.take_rows(np.arange(self.shape[0]))

    def _as_csr(self, values: np.ndarray) -> sp.csr_array:
        # With 64-bit offsets SciPy would copy the indices to match.
        indptr = self.indptr.astype(np.int32) if len(values) < 2**31 else self.indptr
        return sp.csr_array((values, self.indices, indptr), shape=self.shape)

    def to_scipy(self) -> sp.csr_array:
        """The matrix with every factor multiplied in. Do not change it."""
        return self._explicit

    @cached_property
    def _explicit(self) -> sp.csr_array:
        if self.diagonal >= 0:
            return self.with_loops_written()._explicit
        values = np.ones(len(self.indices), np.float32) if self.values is None else self.values
        if self.column_scale is not None:
            values = values * self.column_scale.take(self.indices)
        if self.row_scale is not None:
            values = values * np.repeat(self.row_scale, np.diff(self.indptr))
        return self._as_csr(values)

    def premultiplied(self, left: LinearMap) -> np.ndarray:
        """``left @ self``, dense."""
        return left.multiply(self.to_array())

    def to_array(self) -> np.ndarray:
        if self.diagonal >= 0 or self.column_scale is not None or self.values is None:
            return self.to_scipy().toarray()
        out = buffers.empty(*self.shape)

        def fill(start: int, stop: int) -> None:
            entries = slice(self.indptr[start], self.indptr[stop])
            indptr = self.indptr[start : stop + 1] - entries.start
            rows = SparseMap(indptr, self.indices[entries], None, self.num_columns)
            rows._as_csr(np.asarray(self.values)[entries]).toarray(out=out[start:stop])
            if self.row_scale is not None:
                out[start:stop] *= self.row_scale[start:stop, None]

        run_blocks(fill, even_bounds(len(out), 0, 1 + 500_000 // self.num_columns))
        return out


def _aligned(x: np.ndarray) -> np.ndarray:
    """A copy whose rows start on cache lines, which the kernel reads up to twice as fast."""
    out = buffers.empty(len(x), x.shape[1] + -x.shape[1] % 16)[:, : x.shape[1]]
    out[:] = x
    return out


def row_sums(indptr: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum of each row's stored values."""
    sums = np.zeros(len(indptr) - 1, values.dtype)
    filled = indptr[1:] > indptr[:-1]
    sums[filled] = np.add.reduceat(values[: indptr[-1]], indptr[:-1][filled])
    return sums


def degrees_of(indptr: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weight that each node receives from others."""
    return np.diff(indptr) if weights is None else row_sums(indptr, weights)


def degree_scale(degrees: np.ndarray) -> np.ndarray:
    """D̃^-1/2, which counts the self-loop."""
    return (1 / np.sqrt(degrees + 1.0)).astype(np.float32)


def in_unit(weights: np.ndarray | None, count: int, unit: float) -> np.ndarray | None:
    """``count`` edge weights, where None stands for ones, divided by ``unit``."""
    if unit == 1:
        return weights
    return np.full(count, 1 / unit, np.float32) if weights is None else weights / np.float32(unit)


def normalized(edges: SparseMap, degrees: np.ndarray, normalization: Normalization) -> SparseMap:
    if normalization == "mean":
        return replace(edges, row_scale=(1 / np.where(degrees > 1e-30, degrees, 1)).astype("f4"))
    scale = degree_scale(degrees) if normalization == "symmetric" else None
    return replace(edges, row_scale=scale, column_scale=scale, diagonal=0)


def propagation_matrix(
    adjacency: Adjacency, normalization: Normalization = "symmetric", unit: float = 1
) -> SparseMap:
    """Â, where A has the weights divided by ``unit``."""
    indptr, indices = adjacency.indptr, adjacency.indices
    weights = in_unit(adjacency.weights, len(indices), unit)
    symmetric, reused = not adjacency.directed, len(indices) > _SCIPY_WORK // 40
    edges = SparseMap(indptr, indices, weights, len(indptr) - 1, symmetric=symmetric, reused=reused)
    return normalized(edges, degrees_of(indptr, weights), normalization)
