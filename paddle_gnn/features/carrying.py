"""The figures of one `Carried` along one path: their names, cells, and the rows behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from paddle_gnn.features.carried import Carried, Values
from paddle_gnn.features.text import text_hashes
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.graph.dates import DAY
from paddle_gnn.propagation import path_sums
from paddle_gnn.propagation.path_sums import GREATEST, LATEST, LEAST, TOTAL, Leg
from paddle_gnn.propagation.paths import Path, is_timed, split_path

_FOLDS = 5
_COUNT = -1  # the column of `Figures` that counts rows


class Figure(NamedTuple):
    """A ``span`` and a ``column`` of `path_sums.Figures`."""

    name: str
    span: int
    column: int


@dataclass(frozen=True, eq=False)
class Route:
    """A narrow ``carried`` has the means of some ``windows`` of seconds too, and maybe extremes."""

    path: Path
    carried: Carried
    windows: Sequence[float] = ()
    extremes: bool = False

    @classmethod
    def of(cls, graph: Graph, path: Path, carried: Carried, windows: Sequence[float]) -> "Route":
        assert graph.database is not None
        legs, sort = split_path(path)[1], carried.sort
        if not legs or not carried.is_narrow:
            return cls(path, carried)
        has_all = len(legs) == 1 and sort in ("rows", "numbers", "date")
        if not is_timed(graph.database, legs[0]) or sort == "date":
            windows = []
        elif not has_all:
            windows = windows[len(windows) // 2 :][:1]
        elif sort == "numbers":
            windows = [*windows, LATEST]
        return cls(path, carried, windows, has_all)

    def figures(self, timed: bool) -> Iterator[Figure]:
        carried, legs = self.carried, len(split_path(self.path)[1])
        spans = ["", *(f" in the last {_duration(each)}" for each in self.windows)]
        if carried.sort == "rows" and legs == 1:
            yield from (
                Figure(f"number of rows{each}", at, _COUNT) for at, each in enumerate(spans)
            )
            yield Figure("days since the first row", LEAST, _COUNT)
            yield Figure("days since the last row", GREATEST, _COUNT)
            return
        mean = "mean " if carried.sort in ("rows", "numbers", "date") else "share of "
        for column, name in enumerate(carried.names or ["number of rows"]):
            if carried.sort == "date":
                name = f"days since {name}" if timed else f"{name}, in days since 1970"
            for span, words in enumerate(spans):
                is_latest = span and self.windows[span - 1] == LATEST
                words = f"latest {name}" if is_latest else f"{mean * bool(legs)}{name}{words}"
                yield Figure(words, span, column)
            ends = (GREATEST, LEAST) if carried.sort == "date" and timed else (LEAST, GREATEST)
            for words, span in zip(("least", "greatest", "total"), (*ends, TOTAL)):
                if self.extremes and (span != TOTAL or carried.sort == "numbers"):
                    yield Figure(f"{words} {name}", span, column)


def _duration(seconds: float) -> str:
    count, unit = (seconds / DAY, "day") if seconds >= DAY else (seconds / 3600, "hour")
    return unit if count == 1 else f"{count:,.0f} {unit}s"


class Carrier:
    """Carries columns to some ``nodes`` of a graph of linked tables."""

    def __init__(self, graph: Graph, nodes: np.ndarray, notes: list[str]) -> None:
        assert graph.database is not None
        self.graph, self.database, self.nodes, self._notes = graph, graph.database, nodes, notes
        self._values: dict[Carried, Values] = {}

    def cells(self, route: Route, figures: Sequence[Figure]) -> np.ndarray:
        """A column for each of the ``figures``. NaN stands where there is nothing to sum up."""
        out = np.empty((len(self.nodes), len(figures)), np.float32)
        _, spans, columns = map(list, zip(*figures))
        for rows, legs, values in self._passes(route):
            found = path_sums.path_figures(legs, values, route.windows, route.extremes)
            out[rows] = found[:, spans, columns]
        out[:, [each.column == _COUNT and each.span < 0 for each in figures]] /= DAY
        if route.carried.sort == "date" and (times := self.database.times) is not None:
            out = (times[self.nodes, None] / DAY - out).astype(np.float32)
        return out.clip(-3e38, 3e38, out=out)

    def means(self, route: Route, most: float = np.inf) -> tuple[Matrix, np.ndarray] | None:
        """Zeros where there is no row, and where there is one.

        None if sparse columns would take over ``most`` sums for each node.
        """
        if sp.issparse(self._values_of(route.carried).matrix):
            ((_, legs, values),) = self._passes(route)
            limits = [most * len(self.nodes)]
            limits += [most * self.graph.num_nodes + 4 * len(each.places) for each in legs[1:]]
            return path_sums.sparse_means(legs, values, limits)
        cells = self.cells(route, [Figure("", 0, at) for at in range(len(route.carried.names))])
        filled = ~np.isnan(cells[:, 0])
        return np.nan_to_num(cells, copy=False), filled

    def rows_behind(
        self, route: Route, figures: Sequence[Figure], contributions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For one node, the rows that its nearest leg ends in, and each one's part of the whole.

        An extreme is owed to the rows that have it, and a mean to those that pull it.
        """
        ((_, (leg, *further), values),) = self._passes(route)
        (first,), (count,) = leg.visible()
        seen = first + np.flatnonzero(leg.places[first : first + count] >= 0)
        rows, times = leg.rows.order[seen], leg.rows.times[seen]
        rows, parts = rows if leg.ends is None else leg.ends[rows], np.zeros(len(seen))
        if not len(seen):
            return rows, parts
        if sp.issparse(values):
            cells = (path_sums.sparse_means(further, values) or [values])[0][leg.places[seen]]
            totals = cells.sum(axis=0)
            return rows, cells @ (contributions / np.where(totals, totals, np.inf))
        counted, values = values is None, np.empty((1, 0)) if values is None else values
        values = path_sums.dense_means(further, values, counted)
        for (_, span, column), contribution in zip(figures, contributions):
            inside = np.ones(len(seen), bool)
            if span > 0:
                window = route.windows[span - 1]
                inside = times >= (leg.askers.times[0] - window if window else times[-1])
            cells = times if column == _COUNT else values[leg.places[seen], column]
            if span in (LEAST, GREATEST):
                pulls = cells == (np.fmin if span == LEAST else np.fmax).reduce(cells)
            elif column == _COUNT or not np.isfinite(cells[inside]).any():
                pulls = inside
            else:
                apart = np.nan_to_num(cells - np.nanmean(values[:, column])) * inside
                pulls = np.maximum(apart * np.sign(apart.sum()), 0)
            parts += contribution * pulls / (pulls.sum() or 1)
        return rows, parts

    def _passes(self, route: Route) -> Iterator[tuple[slice | np.ndarray, list[Leg], Matrix]]:
        """Some of the nodes, the legs from them, and the values at the end.

        A known label would come back to its own row. Time prevents that, or else its whole fold is
        left out, since the gap that one row leaves would give it away.
        """
        database, carried = self.database, route.carried
        matrix, codes, dated = self._values_of(carried)
        if carried.sort != "labels" or database.times is not None:
            yield (
                slice(None),
                path_sums.legs_of(database, route.path, self.nodes, codes, dated),
                matrix,
            )
            return
        assert codes is not None
        for fold in np.unique(folds := self._folds[self.nodes]):
            shown, rows = np.where(self._folds == fold, np.int32(-1), codes), folds == fold
            yield rows, path_sums.legs_of(database, route.path, self.nodes[rows], shown), matrix

    def _values_of(self, carried: Carried) -> Values:
        if carried not in self._values and carried.sort == "labels":
            nodes, labels = self._known
            codes = np.full(self.graph.num_nodes, -1, np.int32)
            codes[nodes] = np.arange(len(nodes))
            times, delay = self.database.times, self.database.label_delay
            dated = times + delay if delay and times is not None else None
            self._values[carried] = Values(labels[:, -len(carried.names) :], codes, dated)
        elif carried not in self._values:
            self._values[carried] = carried.values(self.database, self._notes)
        return self._values[carried]

    @property
    def _known(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.database.known is not None
        return self.database.known

    @cached_property
    def _folds(self) -> np.ndarray:
        """By key, so that the order of the rows has no say. A row without a known label has -1."""
        nodes, folds = self._known[0], np.full(self.graph.num_nodes, -1, np.int8)
        keys = map(str, self.graph.node_ids(nodes).tolist())
        folds[nodes] = text_hashes(keys, len(nodes)) % _FOLDS
        return folds
