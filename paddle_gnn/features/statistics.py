"""The centre, spread and bounds of numeric columns, from every row and whatever their order.

Each follows its column through a change of unit. Bell-shaped columns need only their moments,
which take one pass. The rest are sorted, and judged without their wild cells.
"""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from paddle_gnn._runtime.buffers import read_only
from paddle_gnn._runtime.threads import run_blocks
from paddle_gnn.features.layout import cached_bounds, to_dense
from paddle_gnn.features.numbers import Numbers

_QUANTILES = 1024
# Not round, since small whole numbers would fall on them, and to either side in another unit.
_FENCE = 4.07
_LONG_TAIL = 1.53  # skewness; an exponential distribution has 2
_MOSTLY = 0.75
_FARTHEST = 10
_CODED = 0.01  # a wild value that repeats in this share of the cells is a code
_FEWEST_BESIDE_A_CODE = 16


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
    cut: np.ndarray


def fit_scales(numbers: Numbers, columns: np.ndarray) -> tuple[np.ndarray, Scales]:
    """The column of each feature, and its scales. A column with a code comes twice."""
    scales = np.zeros((len(fields(Scales)) + 1, len(columns)))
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
    fitted, coded = Scales(*scales[:-1]), scales[-1]
    # One cell among few has more sway, so it is held closer.
    bound = np.clip(np.sqrt(numbers.num_rows / 100), 4, 8)
    fitted = replace(
        fitted, low=np.minimum(fitted.low, -bound), high=np.maximum(fitted.high, bound)
    )
    marked = np.flatnonzero(fitted.cut)
    marks = _marks(fitted.origin[marked], fitted.cut[marked], coded[marked])
    both = map(np.append, vars(fitted).values(), vars(marks).values())
    return np.append(columns, columns[marked]), Scales(*both)


def _marks(origin: np.ndarray, cut: np.ndarray, coded: np.ndarray) -> Scales:
    """A steep step at each ``cut``, from 0 for most cells, since a code may itself be telling."""
    height = 1 / np.maximum(np.sqrt(coded * (1 - coded)), 1 / 4)
    rises, zeros = (cut > 0) == (coded < 0.5), np.zeros(len(cut))
    low, high = -height * ~rises, height * rises
    return Scales(origin, zeros, cut, np.abs(cut) / 100, low, high, zeros, zeros)


@np.errstate(all="ignore")
def _by_moments(numbers: Numbers, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `_by_order`, and the bell-shaped columns, for which they hold."""
    pivot = to_dense(numbers.take(slice(0, 1)))[0, columns]  # keeps the powers small

    def moments(block: np.ndarray) -> np.ndarray:
        if numbers.are_many:
            from paddle_gnn.features.number_kernels import power_sums

            return power_sums(read_only(np.ascontiguousarray(block)), pivot)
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
    return np.array([pivot, zeros, mean, spread, *[zeros] * 5]), bell


@np.errstate(all="ignore")
def _by_order(panel: np.ndarray, zeros: np.ndarray, rows: int, start: int, stop: int) -> np.ndarray:
    """Rows of `Scales`' fields and of the share past ``cut``, for some `Numbers.sorted_columns`."""
    median, values, weights = _summary(panel[start:stop], zeros[start:stop])
    has_gaps = weights.sum(axis=1) < rows - 0.5
    median, values = _off_a_code(median, values, weights)
    fence = _FENCE * _reach(values)
    cut, coded = _code(values, weights, fence)
    weights = weights * (np.abs(values) <= fence)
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
    return np.hstack(
        [median + end, unit, mean, spread, low, high, fill, cut - end * (cut != 0), coded]
    ).T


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


def _off_a_code(median: np.ndarray, values: np.ndarray, weights: np.ndarray) -> tuple[Any, Any]:
    """Where the median is itself a code, far from all other cells, theirs takes its place."""
    count = np.count_nonzero(weights[:, 1:], axis=1)[:, None]
    theirs = np.take_along_axis(values, (count + 1) // 2, 1)
    # Most columns have cells close to the median, and need no closer look.
    near = (weights[:, 1:] > 0) & (np.abs(values[:, 1:]) < np.abs(theirs) / 2)
    is_far = (count[:, 0] >= _FEWEST_BESIDE_A_CODE) & (near.sum(axis=1) <= _CODED * count[:, 0])
    moved = np.where(weights[is_far] > 0, values[is_far] - theirs[is_far], 0)
    is_far[is_far] = (np.abs(theirs[is_far]) > _FENCE * _reach(moved))[:, 0]
    values[is_far] = np.where(weights[is_far] > 0, values[is_far] - theirs[is_far], 0)
    return median + theirs * is_far[:, None], values


def _code(values: np.ndarray, weights: np.ndarray, fence: np.ndarray) -> tuple[Any, Any]:
    """The side of the ``fence`` that has a code, as a signed distance or 0, and its share."""
    repeats = np.column_stack([weights[:, 0] > 1, values[:, 1:] == values[:, :-1]])
    shares = weights * repeats / np.maximum(weights.sum(axis=1, keepdims=True), 1)
    below, above = (
        np.sum(shares, 1, where=side)[:, None] for side in (values < -fence, values > fence)
    )
    coded = np.maximum(below, above)
    return np.where(coded > _CODED, np.where(below > above, -fence, fence), 0), coded


def _reach(values: np.ndarray) -> np.ndarray:
    """How far from the median a column's usual values go.

    Each distinct value counts once, since a code repeats and a true cluster does not. Among a few
    distinct values, that alone would let a few stray cells pass for usual.
    """
    others, distances = values[:, 1:] != 0, np.abs(values[:, 1:])

    def among(chosen: np.ndarray, percent: int) -> np.ndarray:
        count = np.count_nonzero(chosen, axis=1)[:, None]
        usual = np.maximum(np.maximum((count - 1) // 2, count * percent // 100 - 4), 0)
        return np.take_along_axis(np.sort(np.where(chosen, distances, np.inf), axis=1), usual, 1)

    return np.minimum(among(others & (values[:, 1:] != values[:, :-1]), 97), among(others, 100))


def _typical_size(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The geometric mean of the sizes that are not 0."""
    weights = weights * (values != 0)
    logs = np.log(np.abs(np.where(weights > 0, values, 1)))
    return np.exp(np.einsum("ij,ij->i", weights, logs) / weights.sum(axis=1))[:, None]
