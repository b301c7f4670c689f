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
    """Float32 [N, names]. NaN stands where a node has no such edge."""

    names: tuple[str, ...]
    matrix: np.ndarray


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
    rows: Iterable[EdgeRows], columns: Sequence[EdgeColumn], indptr: np.ndarray
) -> EdgeSummary:
    """``indptr`` is that of the merged edges. For how days are counted, see `_finish`."""
    nodes, names = len(indptr) - 1, summary_names(columns)
    counts = np.zeros((2, nodes))
    totals = [[_start(column, nodes) for column in columns] for _ in ENDS]
    for pairs, cells in rows:

        def add(end: int, _: int, pairs: np.ndarray = pairs, cells: list = cells) -> None:
            own = pairs[:, end].astype(np.intp)
            np.add.at(counts[end], own, 1.0)
            for column, total, values in zip(columns, totals[end], cells):
                _add(column, total, own, values)

        run_blocks(add, [0, 1, 2])

    def features() -> Iterator[np.ndarray]:
        for end in range(2):
            yield counts[end]
            for column, total, other in zip(columns, totals[end], totals[1 - end]):
                yield from _finish(column, total, other, counts[end])
        yield counts.sum(axis=0) / np.maximum(np.diff(indptr), 1)

    matrix = np.empty((nodes, len(names)), np.float32)
    for position, feature in enumerate(features()):
        matrix[:, position] = feature.clip(-3e38, 3e38)
    return EdgeSummary(names, matrix)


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


def _finish(
    column: EdgeColumn, total: np.ndarray, other: np.ndarray, edges: np.ndarray
) -> Iterable[np.ndarray]:
    if column.kind == "category":
        return total[1:]
    count = edges - total[0]
    count[count == 0] = np.nan
    least, greatest = total[2] + 0 * count, total[3] + 0 * count
    if column.kind == "number":
        return total[1], total[1] / count, least, greatest
    # "Now" is when 95% of the nodes have had their last edge, so that no stray time can move it.
    latest = np.maximum(total[3], other[3])
    latest = latest[np.isfinite(latest)]
    now = np.quantile(latest, 0.95, method="higher") if len(latest) else 0.0
    gaps = np.where(count > 1, count - 1, np.nan)
    shares = *((total[4:8] + total[8:]) / count), total[8:].sum(axis=0) / count
    return (now - least) / DAY, (now - greatest) / DAY, (greatest - least) / gaps / DAY, *shares
