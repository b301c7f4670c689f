"""Numba kernels for `path_sums`: rows grouped by parent and time, and one sweep along each."""

import numpy as np
from numba import njit

from paddle_gnn._runtime.simd import prefetch

_FEW = 48
_ROWS_AHEAD = 16


@njit(nogil=True, cache=True)
def count_rows(parents: np.ndarray, times: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(parents)):
        if parents[row] >= 0 and not (len(times) and np.isnan(times[row])):
            counts[parents[row]] += 1


@njit(nogil=True, cache=True)
def place_rows(
    parents: np.ndarray,
    times: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    sorted_times: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """A stable sort of the rows of the parents ``first:stop``. Without times, all are -inf."""
    free = starts[first:stop].copy()
    for row in range(len(parents)):
        time = times[row] if len(times) else -np.inf
        if first <= parents[row] < stop and not np.isnan(time):
            place = free[parents[row] - first]
            free[parents[row] - first] += 1
            order[place], sorted_times[place] = row, time
    for parent in range(first, stop if len(times) else first):
        start, end = starts[parent], starts[parent + 1]
        for at in range(start + 1, end):
            row, time, place = order[at], sorted_times[at], at
            if end - start > _FEW and time < sorted_times[at - 1]:
                _merge_sort(order[start:end], sorted_times[start:end])
                break
            while place > start and sorted_times[place - 1] > time:
                order[place], sorted_times[place] = order[place - 1], sorted_times[place - 1]
                place -= 1
            order[place], sorted_times[place] = row, time


@njit
def _merge_sort(order: np.ndarray, times: np.ndarray) -> None:
    ranks, rows, own = np.argsort(times, kind="mergesort"), order.copy(), times.copy()
    for place in range(len(ranks)):
        order[place], times[place] = rows[ranks[place]], own[ranks[place]]


@njit(inline="always")
def _add(values: np.ndarray, place: int, sums: np.ndarray, counts: np.ndarray, span: int) -> None:
    width = values.shape[1]
    counts[span, width] += 1
    for column in range(width):
        if not np.isnan(values[place, column]):
            sums[span, column] += values[place, column]
            counts[span, column] += 1


@njit(nogil=True, cache=True, error_model="numpy")
def sweep(
    rows: tuple,
    places: np.ndarray,
    values: np.ndarray,
    askers: tuple,
    windows: np.ndarray,
    out: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """`Figures` for the askers of the parents ``first:stop``, in one pass over their rows.

    Sum 0 runs up to an asker's time. Each window has a sum that trails it, and is subtracted.
    """
    (starts, _, times), (asker_starts, asker_rows, cutoffs) = rows, askers
    width, spans = values.shape[1], len(windows) + 1
    has_extremes, base, stride = out.shape[1] > spans, values.ctypes.data, values.strides[0]
    sums, counts = np.empty((spans, width)), np.empty((spans, width + 1))
    least, greatest = np.empty(width + 1), np.empty(width + 1)
    tails = np.empty(spans, np.int64)
    for parent in range(first, stop):
        if asker_starts[parent] == asker_starts[parent + 1]:
            continue
        head = starts[parent]
        sums[:], counts[:], tails[:], least[:], greatest[:] = 0, 0, head, np.inf, -np.inf
        for asker in range(asker_starts[parent], asker_starts[parent + 1]):
            cutoff, at = cutoffs[asker], asker_rows[asker]
            while head < starts[parent + 1] and times[head] < cutoff:
                if head + _ROWS_AHEAD < len(places):
                    prefetch(np.int64(base) + places[head + _ROWS_AHEAD] * stride)
                place = places[head]
                if place >= 0:
                    _add(values, place, sums, counts, 0)
                    least[width], greatest[width] = min(least[width], times[head]), times[head]
                    for column in range(width if has_extremes else 0):
                        value = values[place, column]
                        least[column] = value if value < least[column] else least[column]
                        greatest[column] = value if value > greatest[column] else greatest[column]
                head += 1
            for span in range(spans):
                if span:
                    start = cutoff - windows[span - 1] if windows[span - 1] else greatest[width]
                    while tails[span] < head and times[tails[span]] < start:
                        if places[tails[span]] >= 0:
                            _add(values, places[tails[span]], sums, counts, span)
                        tails[span] += 1
                trails = span > 0
                for column in range(width):
                    count = counts[0, column] - trails * counts[span, column]
                    total = sums[0, column] - trails * sums[span, column]
                    out[at, span, column] = total / count if count else np.nan
                out[at, span, width] = counts[0, width] - trails * counts[span, width]
            if has_extremes:
                for column in range(width):
                    out[at, spans, column] = sums[0, column]
                    if counts[0, column]:
                        out[at, spans + 1, column] = least[column]
                        out[at, spans + 2, column] = greatest[column]
                if np.isfinite(cutoff - least[width]):
                    out[at, spans + 1, width] = cutoff - least[width]
                if np.isfinite(cutoff - greatest[width]):
                    out[at, spans + 2, width] = cutoff - greatest[width]
