"""Holding features in the form, dense or sparse, in which products with them are fastest."""

import numpy as np
import scipy.sparse as sp

from paddle_gnn.features.scaling import density
from paddle_gnn.graph import Matrix
from paddle_gnn.propagation.dense import DenseMap, ScaledRows
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.propagation.sparse import SparseMap, row_sums
from paddle_gnn.threads import even_bounds, run_blocks

_SPARSE_BELOW = 0.12


def _cached_bounds(matrix: Matrix) -> list[int]:
    return even_bounds(matrix.shape[0], 0, 1 + 150_000 // max(matrix.shape[1], 1))


def is_finite(matrix: Matrix) -> bool:
    values = (matrix if isinstance(matrix, np.ndarray) else matrix.data).ravel()
    bounds = even_bounds(len(values), 0, 1 << 21)
    return all(run_blocks(lambda start, stop: np.isfinite(values[start:stop]).all(), bounds))


def sparse_if_mostly_zero(matrix: Matrix) -> Matrix:
    if not isinstance(matrix, np.ndarray) or matrix.shape[1] < 32:
        return matrix
    if density(matrix) >= _SPARSE_BELOW:
        return matrix

    def compress(start: int, stop: int) -> tuple[np.ndarray, ...]:
        block = matrix[start:stop].ravel()
        cells = np.flatnonzero(block != 0)
        counts = np.diff(cells.searchsorted(np.arange(stop - start + 1) * matrix.shape[1]))
        return block[cells], cells.astype(np.int32) % matrix.shape[1], counts

    parts = run_blocks(compress, _cached_bounds(matrix))
    values, indices, counts = map(np.concatenate, zip(*parts))
    indptr = np.append(0, counts.cumsum()).astype(np.int32 if len(values) < 2**31 else np.int64)
    return sp.csr_array((values, indices, indptr), shape=matrix.shape)


def as_features(matrix: Matrix, normalize_rows: bool) -> Features:
    """A linear map; with ``normalize_rows``, each row is divided by its absolute sum."""
    if not isinstance(matrix, np.ndarray):
        if not normalize_rows:
            return SparseMap.from_scipy(matrix)
        values = matrix.data if matrix.data.min(initial=0) >= 0 else np.abs(matrix.data)
        return SparseMap.from_scipy(matrix, _inverse(row_sums(matrix.indptr, values)))
    if not normalize_rows:
        return DenseMap(np.ascontiguousarray(matrix, np.float32))
    ones = np.ones(matrix.shape[1], np.float32)
    sums = run_blocks(lambda start, stop: np.abs(matrix[start:stop]) @ ones, _cached_bounds(matrix))
    raw = DenseMap(np.ascontiguousarray(matrix, np.float32))
    return ScaledRows(raw, _inverse(np.concatenate(sums)))


def _inverse(sums: np.ndarray) -> np.ndarray:
    return 1 / np.where(sums > 1e-30, sums, np.float32(1))
