"""Scaling that suits the numeric features."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from paddle_gnn import buffers
from paddle_gnn.graph import Matrix
from paddle_gnn.threads import even_bounds, run_blocks

SCALINGS = ("auto", "row", "tfidf", "standard", "none")
_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 500_000
_VOCABULARY = 50


def sample_rows(matrix: Matrix, cells: int = _SAMPLE_CELLS) -> np.ndarray:
    """Seeded random rows as a dense array, so that no decision needs a pass over a huge matrix."""
    rows = matrix.shape[0]
    wanted = min(max(cells // max(matrix.shape[1], 1), 32), _SAMPLE_ROWS)
    if wanted < rows:
        matrix = matrix[np.sort(np.random.default_rng(0).choice(rows, wanted, replace=False))]
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), np.float32)


def density(matrix: Matrix) -> float:
    """The share of cells that are not 0; an estimate for a dense array."""
    if not isinstance(matrix, np.ndarray):
        return matrix.nnz / max(matrix.shape[0] * matrix.shape[1], 1)
    sample = sample_rows(matrix, 50_000)
    return np.count_nonzero(sample != 0) / max(sample.size, 1)


def choose_scaling(matrix: Matrix) -> str:
    """``row`` for word counts and flags, ``none`` for embeddings, else ``standard``."""
    if density(matrix) < 0.5:
        stored = sample_rows(matrix, 50_000) if isinstance(matrix, np.ndarray) else matrix.data
        if stored.size > 100_000:  # at random, since a stride can miss a whole column
            stored = stored.ravel()[np.random.default_rng(0).integers(0, stored.size, 20_000)]
        # Counts are small. An income beside many flags would swamp its row.
        largest = 1000 if matrix.shape[1] >= _VOCABULARY else 1
        if not np.any((stored < 0) | (stored > largest)):
            return "row"
    sample = sample_rows(matrix, 100_000)
    with np.errstate(all="ignore"):
        spread, centre = sample.std(axis=0), np.abs(sample.mean(axis=0))
    alike = spread.min() > 0.2 and spread.max() < min(5, 3 * spread.min())
    return "none" if alike and np.all(centre < spread) else "standard"


@dataclass(frozen=True, eq=False)
class ColumnScaler:
    """``(squash(x) - mean) / spread`` for each column; an empty cell becomes the mean.

    ``squash`` is ``asinh(x / unit)``, a logarithm that allows 0 and signs, where ``unit`` is
    above 0. It keeps the few huge values of a long-tailed column from flattening the rest.
    """

    unit: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, matrix: Matrix) -> "ColumnScaler":
        unit = np.zeros(matrix.shape[1], np.float32)
        if not isinstance(matrix, np.ndarray):
            # Centring would fill the zeros in, so only bring each column to at most 1.
            largest = np.zeros_like(unit)
            np.fmax.at(largest, matrix.indices, np.abs(matrix.data))
            return cls(unit, unit, np.where(largest > 0, largest, 1))
        sample = sample_rows(matrix, 4 * _SAMPLE_CELLS).astype(np.float64)
        sample[np.isinf(sample)] = np.nan
        sample[:, np.isnan(sample).all(axis=0)] = 0
        deviation = sample - np.nanmean(sample, axis=0)
        squares = deviation * deviation
        skewed = np.abs(np.nanmean(squares * deviation, axis=0)) > 2 * np.nanmean(squares, 0) ** 1.5
        for column in np.flatnonzero(skewed):
            sizes = np.abs(sample[:, column])
            unit[column] = np.median(sizes[sizes > 0]) / 2
        _squash(sample, unit)
        mean, spread = np.nanmean(sample, axis=0), np.nanstd(sample, axis=0)
        # A rare flag should not become a huge number, nor a constant's rounding error a feature.
        spread = np.maximum(spread, np.nanmax(np.abs(sample - mean), axis=0) / 10)
        spread[spread <= 1e-7 * np.abs(mean)] = np.inf
        return cls(unit, mean.astype(np.float32), spread.astype(np.float32))

    @classmethod
    def by_rarity(cls, matrix: Matrix) -> "ColumnScaler":
        """Multiplies each column by its inverse document frequency."""
        if isinstance(matrix, np.ndarray):
            matrix = sample_rows(matrix, 4 * _SAMPLE_CELLS)
            users = np.count_nonzero(np.nan_to_num(matrix), axis=0)
        else:
            users = np.bincount(matrix.indices, minlength=matrix.shape[1])
        rarity = 1 + np.log((1 + matrix.shape[0]) / (1 + users))
        zeros = np.zeros(matrix.shape[1], np.float32)
        return cls(zeros, zeros, (1 / rarity).astype(np.float32))

    def apply(self, matrix: Matrix) -> Matrix:
        if not isinstance(matrix, np.ndarray):
            if not self.mean.any() and not self.unit.any():
                values = np.nan_to_num(matrix.data) / self.spread[matrix.indices]
                return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
            matrix = matrix.toarray()
        out = buffers.empty(*matrix.shape)

        def scale(start: int, stop: int) -> None:
            block = out[start:stop]
            block[:] = matrix[start:stop]
            _squash(block, self.unit)
            block -= self.mean
            block /= self.spread
            block[np.isnan(block)] = 0

        run_blocks(scale, even_bounds(len(out), 0, 1 + 250_000 // out.shape[1]))
        return out


def _squash(block: np.ndarray, unit: np.ndarray) -> None:
    columns = np.flatnonzero(unit)
    block[:, columns] = np.arcsinh(block[:, columns] / unit[columns])
