"""Whether float32 keeps the differences within a column, as it does not for Unix times."""

import numpy as np

_SAMPLE_CELLS = 100_000
_FEWEST_ROWS = 200
_TOLERANCE = 1e-5


def needs_float64(matrix: np.ndarray) -> bool:
    """Whether rounding to float32 would move some column by a visible share of its spread."""
    if np.can_cast(matrix.dtype, np.float32) or not matrix.size:
        return False
    rows = max(_SAMPLE_CELLS // matrix.shape[1], _FEWEST_ROWS)
    if len(matrix) > rows:
        matrix = matrix[np.sort(np.random.default_rng(0).integers(0, len(matrix), rows))]
    sample = np.asarray(matrix, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        errors = np.abs(sample - sample.astype(np.float32))
    errors[~np.isfinite(errors)] = 0
    rounded = np.flatnonzero(errors.any(axis=0))
    # Only the rounded cells count, so that a 0 among times does not widen their spread.
    values = np.sort(np.where(errors > 0, sample, np.nan)[:, rounded], axis=0)
    counts, columns = np.count_nonzero(values == values, axis=0), np.arange(len(rounded))
    low, high = values[counts // 10, columns], values[counts - 1 - counts // 10, columns]
    error = np.maximum(np.abs(low), np.abs(high)) * 2.0**-24
    # A lone value has no spread, so it is judged by its size.
    return bool(np.any(np.where(high > low, error > _TOLERANCE * (high - low), error > 1e-3)))
