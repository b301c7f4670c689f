"""Holding features in the form, dense or sparse, in which products with them are fastest."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.dense import DenseMap, ScaledRows
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.propagation.sparse import SparseMap, row_sums

_SPARSE_BELOW = 0.12
_CACHED_CELLS = 150_000


def cached_bounds(matrix: Matrix, fewest_rows: int = 1) -> list[int]:
    """Blocks of dense rows that stay in the processor's cache."""
    return even_bounds(matrix.shape[0], 0, fewest_rows + _CACHED_CELLS // max(matrix.shape[1], 1))


def cells_of(matrix: Matrix) -> np.ndarray:
    """All cells of a dense matrix, or those that a sparse one stores."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def with_cells(matrix: Matrix, cells: np.ndarray) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return cells
    return sp.csr_array((cells, matrix.indices, matrix.indptr), shape=matrix.shape)


def per_cell(matrix: Matrix, per_column: np.ndarray) -> np.ndarray:
    """A number for each column, laid out to meet `cells_of`."""
    return per_column if isinstance(matrix, np.ndarray) else per_column[matrix.indices]


def take_columns(matrix: Matrix, columns: np.ndarray) -> Matrix:
    if len(columns) == matrix.shape[1] and np.all(columns[1:] > columns[:-1]):
        return matrix
    return matrix.take(columns, axis=1) if isinstance(matrix, np.ndarray) else matrix[:, columns]


def to_dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def is_finite(matrix: Matrix) -> bool:
    values = cells_of(matrix).ravel()
    bounds = even_bounds(len(values), 0, 1 << 21)
    return all(run_blocks(lambda start, stop: np.isfinite(values[start:stop]).all(), bounds))


def sparse_if_mostly_zero(matrix: Matrix) -> Matrix:
    if not isinstance(matrix, np.ndarray) or matrix.shape[1] < 32 or not len(matrix):
        return matrix
    bounds, room = cached_bounds(matrix), _SPARSE_BELOW * matrix.size
    for start, stop in zip(bounds, bounds[1:]):
        if (room := room - np.count_nonzero(matrix[start:stop] != 0)) <= 0:
            return matrix

    def compress(start: int, stop: int) -> tuple[np.ndarray, ...]:
        block = matrix[start:stop].ravel()
        cells = np.flatnonzero(block != 0)
        counts = np.diff(cells.searchsorted(np.arange(stop - start + 1) * matrix.shape[1]))
        return block[cells], cells.astype(np.int32) % matrix.shape[1], counts

    values, indices, counts = map(np.concatenate, zip(*run_blocks(compress, bounds)))
    indptr = np.append(0, counts.cumsum()).astype(np.int32 if len(values) < 2**31 else np.int64)
    return sp.csr_array((values, indices, indptr), shape=matrix.shape)


def as_features(matrix: Matrix, normalize_rows: bool = False) -> Features:
    """A linear map. With ``normalize_rows``, rows have an absolute sum of 1, and NaN becomes 0."""
    matrix = sparse_if_mostly_zero(matrix.astype(np.float32, copy=False))
    scale = None
    if normalize_rows:
        sums = _absolute_sums(matrix)
        if np.isnan(sums).any():
            return as_features(filled(matrix, np.zeros(matrix.shape[1], np.float32)), True)
        scale = 1 / np.where(sums > 1e-30, sums, np.float32(1))
    if not isinstance(matrix, np.ndarray):
        return SparseMap.from_scipy(matrix, scale)
    raw = DenseMap(np.ascontiguousarray(matrix))
    return raw if scale is None else ScaledRows(raw, scale)


def _absolute_sums(matrix: Matrix) -> np.ndarray:
    if not isinstance(matrix, np.ndarray):
        values = matrix.data if matrix.data.min(initial=0) >= 0 else np.abs(matrix.data)
        return row_sums(matrix.indptr, values)
    ones = np.ones(matrix.shape[1], np.float32)
    sums = run_blocks(lambda start, stop: np.abs(matrix[start:stop]) @ ones, cached_bounds(matrix))
    return np.concatenate(sums)


def as_matrix(features: Features) -> Matrix:
    return features.matrix if isinstance(features, DenseMap) else features.to_scipy()


def scaled(features: Features, per_column: np.ndarray) -> Features:
    if np.all(per_column == 1):
        return features
    matrix = as_matrix(features)
    matrix = with_cells(matrix, cells_of(matrix) * per_cell(matrix, per_column))
    return DenseMap(matrix) if isinstance(matrix, np.ndarray) else SparseMap.from_scipy(matrix)


def side_by_side(parts: Sequence[Features]) -> Matrix:
    matrices = list(map(as_matrix, parts))
    if len(matrices) == 1:
        return matrices[0]
    stored = sum(cells_of(matrix).size for matrix in matrices)
    if 2 * stored >= sum(matrix.shape[0] * matrix.shape[1] for matrix in matrices):
        return np.hstack(list(map(to_dense, matrices)))
    return sp.hstack(list(map(sp.csr_array, matrices)), "csr")


def filled(matrix: Matrix, fill: np.ndarray) -> Matrix:
    """The matrix, or a copy whose empty cells hold the ``fill`` of their column."""
    if is_finite(matrix):
        return matrix
    cells = cells_of(matrix)
    return with_cells(matrix, np.where(np.isnan(cells), per_cell(matrix, fill), cells))
