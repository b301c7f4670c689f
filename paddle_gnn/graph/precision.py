"""Whether float32 keeps the differences within a column, as it does not for Unix times."""

from typing import Any

import numpy as np

from paddle_gnn._runtime.mapped import gather

_SAMPLE_CELLS = 20_000
_FEWEST_ROWS = 50
_TOLERANCE = 2e-5
_EXACT_INTEGERS = 2**24


def float_type(matrix: Any) -> type:
    """Float32, unless rounding to it would move some column by a visible share of its spread."""
    if np.can_cast(matrix.dtype, np.float32) or not matrix.size:
        return np.float32
    if not isinstance(matrix, np.ndarray):
        large = np.unique(matrix.indices[np.abs(matrix.data) > _EXACT_INTEGERS])
        return float_type(matrix[:, large[:_FEWEST_ROWS]].toarray()) if len(large) else np.float32
    rows = max(_SAMPLE_CELLS // matrix.shape[1], _FEWEST_ROWS)
    if len(matrix) > rows:
        matrix = gather(matrix, np.sort(np.random.default_rng(0).integers(0, len(matrix), rows)))
    sample = np.asarray(matrix, np.float64)
    with np.errstate(over="ignore"):
        narrowed = sample.astype(np.float32)
    # Only the rounded cells count, so that a 0 among times does not widen their spread.
    rounded = np.isfinite(narrowed) & (narrowed != sample)
    values = np.sort(np.where(rounded, sample, np.nan)[:, rounded.any(axis=0)], axis=0)
    counts, columns = np.count_nonzero(values == values, axis=0), np.arange(values.shape[1])
    low, high = values[counts // 10, columns], values[counts - 1 - counts // 10, columns]
    error = np.maximum(np.abs(low), np.abs(high)) / _EXACT_INTEGERS
    # A few values may lie close together by chance, so they are judged by their size.
    lost = np.where((high > low) & (counts > 5), error > _TOLERANCE * (high - low), error > 1e-3)
    return np.float64 if lost.any() else np.float32
