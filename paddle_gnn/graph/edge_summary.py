"""What the rows of an edge table say of the nodes at their ends: counts, sums, extremes, recency.

It is taken before the edges are merged or made undirected, so repeats and directions count.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from paddle_gnn._runtime.threads import run_blocks
from paddle_gnn.graph.dates import DAY

ENDS = ("sent", "received")
_WHEN = ("at night", "in the morning", "in the afternoon", "in the evening", "at weekends")
_SLOTS = np.arange(28) % 4 + 4 * (np.arange(28) >= 20)


class EdgeColumn(NamedTuple):
    """``kind`` is ``number``, ``time`` or ``category``, and a category has its ``values``."""

    name: str
    kind: str
    values: Sequence[str] = ()


class EdgeSummary(NamedTuple):
    """Float32 [N, names]. NaN stands where a node has no such edge.

    So that more edges can be added, it keeps each column's ``now``, from which days are counted,
    and any ``empty`` cells: their numbers for each node, end and column.
    """

    names: tuple[str, ...]
    matrix: np.ndarray
    now: Sequence[float] = ()
    empty: np.ndarray | None = None


# Node numbers [n, 2], and each column's cells: numbers, seconds, or positions among its values.
# An empty cell is NaN, and among categories -1.
EdgeRows = tuple[np.ndarray, list[np.ndarray]]


def summary_names(columns: Sequence[EdgeColumn]) -> tuple[str, ...]:
    def of(end: str) -> Iterator[str]:
        yield f"edges {end}"
        for name, kind, values in columns:
            if kind == "number":
                yield from (
                    f"{each} {name} {end}" for each in ("total", "mean", "least", "greatest")
                )
            elif kind == "time":
                yield from (
                    f"days since the {each} edge {end} ({name})" for each in ("first", "last")
                )
                yield f"days between edges {end} ({name})"
                yield from (f"share of edges {end} {when} ({name})" for when in _WHEN)
            else:
                yield from (f"edges {end} with {name}={value}" for value in values)

    return (*of(ENDS[0]), *of(ENDS[1]), "edges for each neighbour")


def summarize_edges(
    rows: Iterable[EdgeRows],
    columns: Sequence[EdgeColumn],
    indptr: np.ndarray,
    earlier: EdgeSummary | None = None,
) -> EdgeSummary:
    """``indptr`` is that of the merged edges. ``earlier`` sums up others, among the first nodes."""
    nodes, names = len(indptr) - 1, summary_names(columns)
    counts = np.zeros((2, nodes))
    totals = [[_start(column, nodes) for column in columns] for _ in ENDS]
    if earlier is not None:
        _reopen(earlier, columns, counts, totals)
    for pairs, cells in rows:

        def add(end: int, _: int, pairs: np.ndarray = pairs, cells: list = cells) -> None:
            own = pairs[:, end].astype(np.intp)
            np.add.at(counts[end], own, 1.0)
            for column, total, values in zip(columns, totals[end], cells):
                _add(column, total, own, values)

        run_blocks(add, [0, 1, 2])

    now = [_now(*ends) if x.kind == "time" else 0.0 for x, *ends in zip(columns, *totals)]

    def features() -> Iterator[np.ndarray]:
        for end in range(2):
            yield counts[end]
            for column, total, moment in zip(columns, totals[end], now):
                yield from _finish(column, total, moment, counts[end])
        yield counts.sum(axis=0) / np.maximum(np.diff(indptr), 1)

    matrix = np.empty((nodes, len(names)), np.float32)
    for position, feature in enumerate(features()):
        matrix[:, position] = feature.clip(-3e38, 3e38)
    empty = [total[0] for end in totals for total in end]
    has_empty = any(each.any() for each, x in zip(empty, [*columns] * 2) if x.kind != "category")
    return EdgeSummary(names, matrix, now, np.stack(empty, 1, dtype="f4") if has_empty else None)


def _reopen(
    summary: EdgeSummary,
    columns: Sequence[EdgeColumn],
    counts: np.ndarray,
    totals: list[list[np.ndarray]],
) -> None:
    """The inverse of `_finish`."""
    figures, nodes = (each.astype(float) for each in summary.matrix.T), len(summary.matrix)
    for end in range(2):
        counts[end, :nodes] = edges = next(figures)
        for place, (column, now) in enumerate(zip(columns, summary.now)):
            total = totals[end][place][:, :nodes]
            own = [next(figures) for _ in range(len(summary_names([column])) // 2 - 1)]
            if column.kind == "category":
                total[1:] = own
                continue
            total[0] = 0 if summary.empty is None else summary.empty[:, end * len(columns) + place]
            if column.kind == "number":
                total[1], extremes = own[0], own[2:]
            else:
                extremes = [now - days * DAY for days in own[:2]]
                # Only the sums for each quarter and for the weekend matter.
                total[4:9] = np.nan_to_num(own[3:] * (edges - total[0])).round()
                total[4] -= total[8]
            total[2], total[3] = np.fmin(extremes[0], np.inf), np.fmax(extremes[1], -np.inf)


def _start(column: EdgeColumn, nodes: int) -> np.ndarray:
    """A count for each value; or the empty cells, the sum, the least and the greatest.

    Times then have a count for each quarter of a working day, and of a day at the weekend.
    """
    if column.kind == "category":
        return np.zeros((len(column.values) + 1, nodes), np.float32)
    starts = [0, 0, np.inf, -np.inf] + [0] * 8 * (column.kind == "time")
    return np.repeat(np.c_[starts], nodes, axis=1)


def _add(column: EdgeColumn, total: np.ndarray, nodes: np.ndarray, cells: np.ndarray) -> None:
    if column.kind == "category":
        np.add.at(
            total.ravel(), (cells + 1).astype(np.intp) * total.shape[1] + nodes, np.float32(1)
        )
        return
    if not (known := np.isfinite(cells)).all():
        np.add.at(total[0], nodes[~known], 1.0)
        nodes, cells = nodes[known], cells[known]
    if column.kind == "number":
        np.add.at(total[1], nodes, cells)
    else:
        quarters = (np.floor(cells * (4 / DAY)).astype(np.intp) + 12) % 28  # from Monday on
        np.add.at(total[4:].ravel(), _SLOTS[quarters] * total.shape[1] + nodes, 1.0)
    np.minimum.at(total[2], nodes, cells)
    np.maximum.at(total[3], nodes, cells)


def _now(sent: np.ndarray, received: np.ndarray) -> float:
    """When 95% of the nodes have had their last edge, so that no stray time can move it."""
    latest = np.maximum(sent[3], received[3])
    latest = latest[np.isfinite(latest)]
    return float(np.quantile(latest, 0.95, method="higher")) if len(latest) else 0.0


def _finish(
    column: EdgeColumn, total: np.ndarray, now: float, edges: np.ndarray
) -> Iterable[np.ndarray]:
    if column.kind == "category":
        return total[1:]
    count = edges - total[0]
    count[count == 0] = np.nan
    least, greatest = total[2] + 0 * count, total[3] + 0 * count
    if column.kind == "number":
        return total[1], total[1] / count, least, greatest
    gaps = np.where(count > 1, count - 1, np.nan)
    shares = *((total[4:8] + total[8:]) / count), total[8:].sum(axis=0) / count
    return (now - least) / DAY, (now - greatest) / DAY, (greatest - least) / gaps / DAY, *shares
