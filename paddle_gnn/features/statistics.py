"""The centre, spread and bounds of numeric columns, from every row and whatever their order.

Each follows its column through a change of unit. Bell-shaped columns need only their moments,
which take one pass. The rest are sorted, and judged without their wild cells.
"""

from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from paddle_gnn.features.layout import cached_bounds
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.threads import run_blocks

_QUANTILES = 1024
# Not round, since small whole numbers would fall on them, and to either side in another unit.
_FENCE = 4.07
_LONG_TAIL = 1.53  # skewness; an exponential distribution has 2
_MOSTLY = 0.75
_FARTHEST = 10


@dataclass(frozen=True, eq=False)
class Scales:
    """A number for each column, as `Measurements` uses them. A constant has no ``spread``."""

    origin: np.ndarray
    unit: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray
    fill: np.ndarray


def fit_scales(numbers: Numbers, columns: np.ndarray) -> Scales:
    scales = np.zeros((len(fields(Scales)), len(columns)))
    full = np.arange(len(columns))
    if not numbers.is_dense:
        full = full[2 * numbers.sums(lambda cells: cells != 0, columns) > numbers.num_rows]
    others = np.ones(len(columns), bool)
    if len(full):
        scales[:, full], is_settled = _by_moments(numbers, columns[full])
        others[full[is_settled]] = False
    if len(rest := np.flatnonzero(others)):
        for some, panel, zeros in numbers.sorted_columns(columns[rest]):
            job = partial(_by_order, panel, zeros, numbers.num_rows)
            scales[:, rest[some]] = np.hstack(run_blocks(job, cached_bounds(panel[:, :_QUANTILES])))
    fitted = Scales(*scales)
    # One cell among few has more sway, so it is held closer.
    bound = np.clip(np.sqrt(numbers.num_rows / 100), 4, 8)
    return replace(fitted, low=np.minimum(fitted.low, -bound), high=np.maximum(fitted.high, bound))


@np.errstate(all="ignore")
def _by_moments(numbers: Numbers, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each field of `Scales`, and the bell-shaped columns, for which it holds."""
    pivot = numbers.first_row()[columns]  # keeps the powers small

    def moments(block: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            first = block - pivot
            second, ones = first * first, np.ones(len(first), first.dtype)
            higher = (np.einsum("ij,ij->j", second, each) for each in (first, second))
            return np.array([ones @ first, ones @ second, *higher])

    sums = sum(numbers.scan_dense(moments, columns), np.zeros((4, len(columns))))
    mean, squares, cubes, fourths = sums / numbers.num_rows
    spread = np.sqrt(squares - mean**2)
    skew = (cubes - 3 * mean * squares + 2 * mean**3) / spread**3
    kurtosis = (fourths - 4 * mean * cubes + 6 * mean**2 * squares - 3 * mean**4) / spread**4
    # A few sentinels fatten the tails. Many make two points, whose kurtosis is skew² + 1.
    bell = (skew**2 + 1.3 < kurtosis) & (kurtosis < 4.4) & (np.abs(skew) < 0.9)
    zeros = np.zeros(len(columns))
    return np.array([pivot, zeros, mean, spread, zeros, zeros, zeros]), bell


@np.errstate(all="ignore")
def _by_order(panel: np.ndarray, zeros: np.ndarray, rows: int, start: int, stop: int) -> np.ndarray:
    """A row for each field of `Scales`, for some of `Numbers.sorted_columns`."""
    median, values, weights = _summary(panel[start:stop], zeros[start:stop])
    has_gaps = weights.sum(axis=1) < rows - 0.5
    weights = weights * (np.abs(values) <= _FENCE * _reach(values))
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    values = np.where(weights > 0, values, 0)
    # Zeros stay zeros in a column that is mostly one value, which keeps it sparse.
    mostly_median = weights[:, :1] > _MOSTLY

    def average(cells: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", weights, cells)[:, None]

    deviations = values - average(values)
    squares = deviations * deviations
    skew = np.nan_to_num(average(squares * deviations) / average(squares) ** 1.5)
    # A long tail is measured from the column's other end, and squashed more the longer it is.
    end = np.where(skew > 0, values.min(1, keepdims=True), values.max(1, keepdims=True))
    end *= (np.abs(skew) > _LONG_TAIL) & ~mostly_median
    values -= end
    unit = _typical_size(values, weights) / 2 / (1 - _LONG_TAIL / np.abs(skew))
    unit = np.where(np.abs(skew) > _LONG_TAIL, unit, 0)
    if len(tailed := np.flatnonzero(unit)):
        values[tailed] = np.arcsinh(values[tailed] / unit[tailed])

    average_value = average(values)
    lowest, highest = values.min(1, keepdims=True), values.max(1, keepdims=True)
    # A rare flag should not become a huge number.
    least_spread = np.maximum(highest - average_value, average_value - lowest) / _FARTHEST
    spread = np.maximum(np.sqrt(average((values - average_value) ** 2)), least_spread)
    mean = np.where(mostly_median, 0, average_value)
    low, high, fill = (
        np.nan_to_num((each - mean) / spread) for each in (lowest, highest, average_value)
    )
    # One value among empty cells is a flag.
    marks = (spread == 0) & has_gaps[:, None] & np.isfinite(median)
    spread[marks], fill[marks] = np.maximum(np.abs(median[marks]), 1), -2
    return np.hstack([median + end, unit, mean, spread, low, high, fill]).T


def _summary(panel: np.ndarray, zeros: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each column's median, some cells less the median, and how many cells each stands for.

    The first is the median itself. The rest are evenly spaced among the cells that differ from
    it, so that a rare value is never missed.
    """
    present = np.count_nonzero(panel == panel, axis=1)[:, None]
    median = np.take_along_axis(panel, np.maximum(present - 1, 0) // 2, 1)
    below = np.count_nonzero(panel < median, axis=1)[:, None]
    equal = np.count_nonzero(panel == median, axis=1)[:, None]
    others = present - equal
    kept = np.minimum(others, _QUANTILES)
    slots, share = np.arange(max(kept.max(), 1)), others / np.maximum(kept, 1)
    ranks = ((slots + 0.5) * share).astype(np.int64)
    ranks = np.minimum(ranks + equal * (ranks >= below), panel.shape[1] - 1)
    values = np.take_along_axis(panel, ranks, 1) - median.astype(np.float64)
    values = np.hstack([np.zeros(median.shape), np.where(slots < kept, values, 0)])
    return median, values, np.hstack([equal + zeros[:, None], share * (slots < kept)])


def _reach(values: np.ndarray) -> np.ndarray:
    """How far from the median a column's usual values go.

    Each distinct value counts once, since a sentinel repeats and a true cluster does not.
    """
    is_new = (values[:, 1:] != values[:, :-1]) & (values[:, 1:] != 0)
    distances = np.sort(np.where(is_new, np.abs(values[:, 1:]), np.inf), axis=1)
    count = np.count_nonzero(is_new, axis=1)[:, None]
    usual = np.maximum((count - 1) // 2, count * 97 // 100 - 4)
    return np.take_along_axis(distances, np.maximum(usual, 0), 1)


def _typical_size(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The geometric mean of the sizes that are not 0."""
    weights = weights * (values != 0)
    logs = np.log(np.abs(np.where(weights > 0, values, 1)))
    return np.exp(np.einsum("ij,ij->i", weights, logs) / weights.sum(axis=1))[:, None]
