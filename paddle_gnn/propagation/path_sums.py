"""Carrying a table's columns along a path to the target, leg by leg and without parameters.

Each leg is a mean over a parent's rows, as in SeHGNN (Yang et al. 2023), so a hub's rows are summed
once however many rows ask for them. With a time, an asker gets only the rows from strictly before
its own. Those ask the next leg in turn, each at its own time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.threads import even_bounds, one_block_each, run_blocks
from paddle_gnn.errors import InputError
from paddle_gnn.graph.adjacency import row_entries
from paddle_gnn.graph.database import DANGLING, EMPTY, Database
from paddle_gnn.graph.spelling import fold
from paddle_gnn.propagation.paths import Path, dating_links, is_timed, split_path

LATEST = 0.0  # as a window: the rows of the last time that there is
TOTAL, LEAST, GREATEST = -3, -2, -1
_CELLS_AT_ONCE = 1 << 26
_KEPT_GROUPINGS = 4
_NO_TIMES = np.empty(0)

# Float32 [askers, spans, columns + 1]. A span has each column's mean and the number of rows: first
# of all rows, then of each window's. `TOTAL`, `LEAST` and `GREATEST` may follow. The last column of
# those two has the seconds since the first row, and since the last.
Figures = np.ndarray


class Groups(NamedTuple):
    """Parent ``p`` has the rows ``order[starts[p] : starts[p + 1]]``, by rising ``times``."""

    starts: np.ndarray
    order: np.ndarray
    times: np.ndarray


@dataclass(frozen=True, eq=False)
class Leg:
    """``count`` askers, their parents' ``rows``, and where the next leg has each row's values.

    ``ends`` has, for each row of the leg's first table, the row of its last that it leads to.
    """

    rows: Groups
    askers: Groups
    count: int
    places: np.ndarray
    ends: np.ndarray | None

    def figures(
        self, values: np.ndarray, windows: Sequence[float] = (), extremes: bool = False
    ) -> Figures:
        return self._sweep(self.places, values, windows, extremes)

    def _sweep(
        self, places: np.ndarray, values: np.ndarray, windows: Sequence[float], extremes: bool
    ) -> Figures:
        from paddle_gnn.propagation.path_kernels import sweep

        shape = self.count, 1 + len(windows) + 3 * extremes, values.shape[1] + 1
        out, values = np.full(shape, np.nan, np.float32), np.require(values, np.float32, ["C", "W"])
        job = (*self.rows,), places, values, (*self.askers,), np.array(windows, float), out
        work = 8 * (len(places) + self.count) * shape[2]
        run_blocks(lambda *ends: sweep(*job, *ends), even_bounds(len(self.rows.starts) - 1, work))
        return out

    def visible(self) -> tuple[np.ndarray, np.ndarray]:
        """For each asker, the first of its parent's ``rows`` and how many it sees."""
        first, askers = np.zeros(self.count, np.int64), self.askers
        first[askers.order] = self.rows.starts[:-1].repeat(np.diff(askers.starts))
        counts = self._sweep(np.zeros_like(self.places), np.empty((1, 0)), (), False)
        return first, np.nan_to_num(counts.ravel()).astype(np.int64)

    def sparse_mean(
        self, values: sp.csr_array, filled: np.ndarray, most: float
    ) -> tuple[sp.csr_array, np.ndarray] | None:
        """Over the ``filled`` rows, and who has any. None if it takes over ``most`` sums."""
        first, counts = self.visible()
        sums = np.append(0, _at(np.maximum(np.diff(values.indptr), 1), self.places, 1).cumsum())
        if (sums[first + counts] - sums[first]).sum() > most:
            return None
        indptr, seen = row_entries(first, counts)
        places = self.places[seen]
        entries = _at(filled.astype(np.float32), places, 0), places.clip(min=0), indptr
        means = sp.csr_array(entries, (self.count, max(len(filled), 1)))
        totals = means.sum(axis=1)
        means.data /= np.maximum(totals, 1).repeat(counts)
        means.resize(self.count, len(filled))
        return means @ values, totals > 0


def legs_of(
    database: Database,
    path: Path,
    nodes: np.ndarray,
    codes: np.ndarray | None = None,
    dated: np.ndarray | None = None,
) -> list[Leg]:
    """From the target's ``nodes`` outwards.

    At the path's end, row ``r`` has the values of row ``codes[r]``, from the time ``dated[r]`` on.
    """
    before, steps = split_path(path)
    cutoffs = None if database.times is None else database.times[nodes]
    rows: np.ndarray | None = nodes.astype(np.int32)
    if steps:
        rows, times = _climb(database, before, rows, None)
        if times is not None and rows is not None:
            rows = np.where(times < cutoffs, rows, np.int32(EMPTY))
    legs = []
    for number, leg in enumerate(steps or [before]):
        if steps:
            parents, times = _descend(database, leg)
            count = database.tables[leg[0].link.parent].num_rows
            ends, times = _climb(database, leg[1:], None, times)
        else:  # each node is its own parent
            ends, times = _climb(database, leg, rows, None)
            parents = rows = np.arange(count := len(nodes), dtype=np.int32)
        places, later = ends, sum(steps[number + 1 :], ())
        if not later and dated is not None and cutoffs is not None:
            times = _later(times, _at(dated, ends, np.nan))
        if not later and codes is not None:
            places = _at(codes, ends, EMPTY)
        askers = _askers(database, rows, cutoffs, count)
        asked = count if rows is None else len(rows)
        if cutoffs is not None and is_timed(database, later):
            cutoffs = times if times is not None else _handed_on(askers, parents)
            rows = np.arange(len(parents), dtype=np.int32) if ends is None else ends
            places = (
                None if ends is None else np.where(ends < 0, ends, np.arange(len(ends), dtype="i4"))
            )
        else:
            rows = cutoffs = None
        groups = _grouped(database, parents, times, count)
        places = groups.order if places is None else _taken(places, groups.order)
        legs.append(Leg(groups, askers, asked, places, ends))
    return legs


def dense_means(legs: Sequence[Leg], values: np.ndarray, counted: bool = False) -> np.ndarray:
    """The mean of the means of ``values``; if ``counted``, of the number of rows at the end."""
    for leg in reversed(legs):
        figures = leg.figures(values)[:, 0]
        values, counted = figures[:, -1:] if counted else figures[:, :-1], False
    return values


def path_figures(
    legs: Sequence[Leg], values: np.ndarray | None, windows: Sequence[float], extremes: bool
) -> Figures:
    """Of the nearest leg. Without ``values``, the rows at the path's end are counted."""
    counted = values is None
    values = np.empty((1, 0), np.float32) if values is None else values
    # Where every row of a long table asks, only a few columns go along at a time.
    step = max(_CELLS_AT_ONCE // max((leg.count + 1 for leg in legs[1:]), default=1) - 1, 1)
    panels = [
        legs[0].figures(
            dense_means(legs[1:], values[:, at : at + step], counted), windows, extremes
        )
        for at in range(0, max(values.shape[1], 1), step)
    ]
    if len(panels) == 1:
        return panels[0]
    return np.concatenate([*(each[:, :, :-1] for each in panels[:-1]), panels[-1]], axis=2)


def sparse_means(
    legs: Sequence[Leg], values: sp.csr_array, most: Sequence[float] = ()
) -> tuple[sp.csr_array, np.ndarray] | None:
    """`dense_means` that stay sparse, and which exist. None if a leg passes its ``most`` sums."""
    found = values, np.ones(values.shape[0], bool)
    for leg, limit in reversed([*zip(legs, most or [np.inf] * len(legs))]):
        if (mean := leg.sparse_mean(*found, limit)) is None:
            return None
        found = mean
    return found


def _descend(database: Database, leg: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The parent and the time of each row of the leg's first table."""
    step = leg[0]
    table, parents = database.tables[step.table], database.links[step.link]
    if step.kind:
        if step.kind[0] not in table.texts:
            raise InputError(
                f"The model needs the column {step.kind[0]!r}, which {step.table} lacks."
            )
        codes, values = table.texts[step.kind[0]]
        fits = np.array([*(fold(value) == fold(step.kind[1]) for value in values), False])
        parents = np.where(fits[codes], parents, np.int32(EMPTY))
    times = table.times
    for link in dating_links(database, step):
        rows = database.links[link]
        theirs = _at(database.tables[link.parent].times, rows, -np.inf)
        times = _later(times, np.where(rows == DANGLING, np.nan, theirs))
    return parents, times


def _climb(
    database: Database, steps: Path, rows: np.ndarray | None, times: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Where some ``rows``, or else all, lead. A joined row is as late as the latest part of it."""
    for step in steps:
        rows = _at(database.links[step.link], rows, EMPTY)
        if (theirs := database.tables[step.table].times) is not None:
            times = _later(times, _at(theirs, rows, np.nan))
    return rows, times


def _at(cells: np.ndarray | None, rows: np.ndarray | None, blank: float) -> np.ndarray:
    assert cells is not None
    if rows is None:
        return cells
    return _taken(np.append(cells, np.array(blank, cells.dtype)), np.maximum(rows, EMPTY))


def _taken(cells: np.ndarray, rows: np.ndarray) -> np.ndarray:
    out = np.empty(len(rows), cells.dtype)
    bounds = even_bounds(len(rows), 0, 1 << 17)
    run_blocks(lambda at, end: cells.take(rows[at:end], out=out[at:end], mode="wrap"), bounds)
    return out


def _later(times: np.ndarray | None, others: np.ndarray) -> np.ndarray:
    return others if times is None else np.maximum(times, others)


def _askers(
    database: Database, rows: np.ndarray | None, cutoffs: np.ndarray | None, count: int
) -> Groups:
    """Without ``rows``, each parent asks once."""
    if rows is None:
        return Groups(np.arange(count + 1), np.arange(count, dtype="i4"), np.full(count, np.inf))
    groups = _grouped(database, rows, cutoffs, count, asking=True)
    return groups._replace(times=-groups.times) if cutoffs is None else groups


def _handed_on(askers: Groups, parents: np.ndarray) -> np.ndarray:
    """The earliest time at which each row's parent asks. `find_paths` leaves it only one."""
    earliest = np.append(askers.times, np.nan)[askers.starts[:-1]]
    return _at(np.where(np.diff(askers.starts), earliest, np.nan), parents, np.nan)


def _grouped(
    database: Database,
    parents: np.ndarray,
    times: np.ndarray | None,
    count: int,
    asking: bool = False,
) -> Groups:
    """A row without a time is in no group. But it may be ``asking``, for what is timeless."""
    from paddle_gnn.propagation.path_kernels import count_rows, place_rows

    if asking and times is not None and not np.isfinite(times).all():
        times = np.nan_to_num(times, nan=np.finfo(float).min, neginf=np.finfo(float).min)
    kept, key = database.cache.setdefault("groups", {}), (id(parents), id(times), count)
    if (found := kept.pop(key, None)) is None:
        given = np.require(parents, np.int32, ["C", "W"]), _NO_TIMES if times is None else times
        count_rows(*given, (starts := np.zeros(count + 1, np.int64))[1:])
        starts.cumsum(out=starts)
        groups = Groups(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1]))
        bounds = one_block_each(count) if len(parents) > 1 << 17 and count else [0, count]
        run_blocks(lambda *ends: place_rows(*given, *groups, *ends), bounds)
        found = parents, times, groups  # holding the arrays keeps their ids in use
    if any(parents is each for each in database.links.values()):
        kept[key] = found
    for old in [*kept][:-_KEPT_GROUPINGS]:
        kept.pop(old, None)
    return found[2]
