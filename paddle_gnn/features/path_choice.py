"""Which columns are worth carrying along which paths, by a sample of the training rows."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn.features import layout
from paddle_gnn.features.carried import Carried, offered_by
from paddle_gnn.features.carrying import Carrier, Figure, Route
from paddle_gnn.features.evidence import (
    FEW_LABELS,
    LIKELY,
    Differences,
    Sample,
    foresight,
    further_columns,
    unexplained,
)
from paddle_gnn.features.kind import Kind
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.features.path_features import PathFigures, PathMeans, softened
from paddle_gnn.features.path_leaks import Leaks
from paddle_gnn.graph import Graph
from paddle_gnn.graph.database import Database
from paddle_gnn.graph.dates import DAY
from paddle_gnn.propagation.paths import Path, end_of, find_paths, split_path, tables_behind, title

_MOST_SAMPLED, _MOST_OTHERS = 30_000, 2000
_WINDOWS, _MOST_WINDOWS = np.array([1 / 24, 1, 7, 30, 90, 365]) * DAY, 3
# Paths of several legs may visit so many cells, and so many more for each row of the tables.
_FREE_CELLS, _CELLS_PER_ROW = 500_000_000, 12
_CELLS_TO_SORT = 4
_SUMS_PER_ENTRY = 8
_MOST_PATHS_TO_A_COLUMN = 3
_DRIFT = 0.2  # between two distributions, by Kolmogorov and Smirnov
_STALE = 0.3  # more of a figure's cells are empty than in training


def most_figures(nodes: int) -> int:
    return int(np.clip(48_000_000 // nodes, 32, 128))


def most_entries(nodes: int) -> int:
    """Of `PathMeans`, for each node."""
    return int(np.clip(24_000_000 // nodes, 8, 600))


@dataclass(eq=False)
class _Offer:
    """A route's ``figures``, or all its means, and how well they tell the labels apart."""

    route: Route
    score: float
    figures: list[Figure]
    cells: Any = None
    scaled: Any = None
    is_plain: bool = False
    entries: float = 0
    scale: float = 1


def fit_paths(graph: Graph, notes: list[str]) -> list[Kind]:
    """It is kept for the next model that learns from the same labels."""
    database = graph.database
    assert database is not None and database.known is not None
    given = *database.known, graph.split.train, graph.split.val, graph.classes
    earlier, parts, said = database.cache.get("parts", (None, [], []))
    if earlier is None or not all(map(np.array_equal, given, earlier)):
        parts = _Choice(graph, database, said := []).parts()
        database.cache["parts"] = given, parts, said
    notes += said
    return parts


class _Choice:
    def __init__(self, graph: Graph, database: Database, notes: list[str]) -> None:
        self.graph, self.database, self.notes = graph, database, notes
        train, val, times = graph.split.train, graph.split.val, database.times
        self.until = np.inf if times is None else np.fmax.reduce(times[train], initial=-np.inf)
        others = np.delete(np.arange(graph.num_nodes), np.append(train, val))
        train, val = _some(train, _MOST_SAMPLED), _some(val, _MOST_OTHERS)
        nodes = np.unique(np.concatenate([train, val, others := _some(others, _MOST_OTHERS)]))
        self.train, self.val, self.others = map(nodes.searchsorted, (train, val, others))
        self.carrier, self.leaks = Carrier(graph, nodes, []), Leaks(graph, nodes, notes)
        self.sample = replace(Sample.training(graph), nodes=train)
        self.members = self.sample.members(train)
        self.is_later = None
        if times is not None and len(train) >= FEW_LABELS:  # what held once may hold no longer
            self.is_later = np.argsort(times[train], kind="stable").argsort() >= 0.75 * len(train)
        self.has_few_labels = len(train) < FEW_LABELS

    def parts(self) -> list[Kind]:
        figures: list[_Offer] = []
        means: list[_Offer] = []
        routes, told = list(self._routes()), dict[Carried, bool]()
        with progress_bar(len(routes), "trying paths", "path") as bar:
            for route in (each for each in routes if each.carried.is_narrow):
                figures += self._figures(route) if self.leaks.allows(route.path) else []
                bar.update()
            figures, members = self._worth_having(figures), self.members
            if self.is_later is not None:  # names age faster than figures, and must add to them
                members = unexplained(self._side_by_side(figures), members)
            for route in (each for each in routes if not each.carried.is_narrow):
                # What told nothing from nearby is not fetched from afar.
                is_far = len(split_path(route.path)[1]) > 1 and route.carried.sort != "labels"
                if self.leaks.allows(route.path) and (not is_far or told.get(route.carried, True)):
                    means += (found := [*self._means(route, members)])
                    told[route.carried] = told.get(route.carried, False) or bool(found)
                bar.update()
        parts: list[Any] = [*self._best_figures(figures), *self._best_means(means)]
        paths = {saved["title"] for part in parts for saved in part.routes}
        count = sum(part.width for part in parts)
        self.notes.append(f"carried {count:,} features along {len(paths)} path(s) of relations")
        is_timed = self.database.times is not None and not self.database.label_delay
        if is_timed and any(part.reads_labels for part in parts):
            self.notes.append(
                "earlier rows' labels count as known at once; if a label looks ahead by some days, "
                "give those with --label-delay"
            )
        return parts

    def _routes(self) -> Iterator[Route]:
        database, graph, windows = self.database, self.graph, self._windows()
        offers: dict[str, list[Carried]] = {}
        room = _FREE_CELLS + _CELLS_PER_ROW * sum(t.num_rows for t in database.tables.values())
        for path in find_paths(database):
            table, legs = end_of(database, path), split_path(path)[1]
            if table not in offers:
                offers[table] = [*self._labels(table), *offered_by(database, table, self.until)]
            for carried in (each for each in offers[table] if self._suits(each, path)):
                rows = sum(database.tables[leg[0].table].num_rows for leg in legs)
                width = len(carried.names) if carried.is_narrow or carried.sort == "labels" else 16
                is_extra = len(legs) > 1 or any(step.kind for step in path)
                cells = rows * (_CELLS_TO_SORT * len(legs) + width) * is_extra
                if cells <= room:
                    room -= cells
                    yield Route.of(graph, path, carried, windows)

    def _suits(self, carried: Carried, path: Path) -> bool:
        if carried.sort == "date" and not (path and path[-1].kind):
            return len(split_path(path)[1]) < 2 and (bool(path) or self.database.times is not None)
        if carried.sort == "rows":  # steps up add none
            return bool(path) and path[-1].down
        if path and path[-1].kind:
            return carried.sort == "numbers"
        # A key is of no use to the rows that it is reached from by going down.
        return bool(path) and not (carried.sort == "key" and path[-1].down and len(path) == 1)

    def _labels(self, table: str) -> list[Carried]:
        graph = self.graph
        if table != self.database.target:
            return []
        names = [f"the known label {name}" for name in graph.classes.tolist()]
        names = names[1:] if len(names) == 2 and not graph.multilabel else names
        names = ["the known label (standardised)"] if graph.regression else names
        return [Carried(table, "labels", ["known labels"], names)]

    def _windows(self) -> list[float]:
        """The longest usual ones that fit twice into the time up to the last training row."""
        times = (each.times for each in self.database.tables.values() if each.times is not None)
        past = [each[each <= self.until] for each in times]
        first = min((np.quantile(_some(x, 1 << 17), 0.01) for x in past if len(x)), default=None)
        if first is None:
            return []
        return _WINDOWS[self.until - first >= 2 * _WINDOWS][-_MOST_WINDOWS:].tolist()

    def _figures(self, route: Route) -> Iterator[_Offer]:
        figures = list(route.figures(self.database.times is not None))
        cells = self.carrier.cells(route, figures)
        usable = self.leaks.usable(route, figures, cells)
        if route.carried.sort == "labels" and len(self.others):
            # Known labels end before the rows to predict, which may never see a recent one.
            empty = np.isnan(cells)
            usable &= empty[self.others].mean(axis=0) < empty[self.train].mean(axis=0) + _STALE
        if not (fitted := _scaled(cells[self.train], np.flatnonzero(usable))):
            return
        encoded = layout.as_matrix(fitted.encode(cells[self.train][:, fitted.columns]))
        found = Differences.of(self.sample, lambda x: encoded[self.sample.nodes.searchsorted(x)])
        is_near = len(split_path(route.path)[1]) < 2
        for column in np.unique(fitted.columns):
            score = float(found.scores[fitted.columns == column].max())
            if is_near or score > LIKELY or (self.has_few_labels and score > 0):
                own = cells[:, column].copy()
                scaled = layout.to_dense(encoded[:, [np.argmax(fitted.columns == column)]])[:, 0]
                is_plain = is_near and not self._drifts(own)
                yield _Offer(route, score, [figures[column]], own, scaled, is_plain)

    def _drifts(self, cells: np.ndarray) -> bool:
        """Whether the rows to predict, which come later, have other values than training rows."""
        if self.database.times is None or min(len(self.others), len(self.train)) < FEW_LABELS:
            return False
        past, coming = (np.sort(cells[rows]) for rows in (self.train, self.others))
        below = (each.searchsorted(coming, "right") / len(each) for each in (past, coming))
        reached = (each.searchsorted(coming) / len(each) for each in (past, coming))
        return bool(max(np.abs(np.subtract(*each)).max() for each in (below, reached)) > _DRIFT)

    def _worth_having(self, offers: list[_Offer]) -> list[_Offer]:
        """A figure that drifts, or comes from afar, must tell more than the plain ones do."""
        plain, more = ([x for x in offers if x.is_plain == each] for each in (True, False))
        if not more or self.has_few_labels:
            return offers
        columns = self._side_by_side(plain), np.column_stack([each.scaled for each in more])
        chosen = further_columns(*columns, self.members, most_figures(self.graph.num_nodes) // 2)
        kept = {*plain, *(more[at] for at in chosen)}
        return [each for each in offers if each in kept]

    def _side_by_side(self, offers: list[_Offer]) -> np.ndarray:
        """The best few, for each training row."""
        most = min(most_figures(self.graph.num_nodes), len(self.train) // 10)
        best = sorted(offers, key=lambda each: -each.score)[:most]
        return np.column_stack([np.empty((len(self.train), 0)), *(each.scaled for each in best)])

    def _means(self, route: Route, members: np.ndarray) -> Iterator[_Offer]:
        most, carried = most_entries(self.graph.num_nodes), route.carried
        if (
            carried.sort in ("labels", "measurements")
            and len(carried.names) > _SUMS_PER_ENTRY * most
        ):
            return
        if (found := self.carrier.means(route, _SUMS_PER_ENTRY * most)) is None:
            return
        if not self.leaks.usable(route, [Figure("", 0, 0)], np.where(found[1], 1, np.nan)[:, None]):
            return
        rows = softened(found[0][self.train], carried)
        variance = rows.power(2).sum() / len(self.train) - np.square(rows.mean(axis=0)).sum()
        correlation, score = foresight(rows, members, self.is_later)
        if self.has_few_labels and len(split_path(route.path)[1]) < 2:
            correlation, score = max(correlation, 0.1), np.inf
        if variance > 1e-9 and score > LIKELY:
            scale = float(np.sqrt(correlation / variance))
            yield _Offer(route, correlation, [], entries=rows.nnz / len(self.train), scale=scale)

    def _best_figures(self, offers: list[_Offer]) -> Iterator[PathFigures]:
        """Each further figure of one column counts for less, so that no column crowds out all."""
        taken: Counter[tuple[str, str]] = Counter()
        worth, seen = {}, set()
        for offer in sorted(offers, key=lambda each: -each.score):
            carried = offer.route.carried
            if (cells := offer.cells[self.train].tobytes()) not in seen:
                taken[key := (carried.table, carried.origin(offer.figures[0].column))] += 1
                worth[offer] = max(offer.score, 1) / taken[key]
                seen.add(cells)
        best = {*sorted(worth, key=lambda x: -worth[x])[: most_figures(self.graph.num_nodes)]}
        routes: dict[Route, _Offer] = {}
        for offer in (kept := [each for each in offers if each in best]):
            routes.setdefault(offer.route, replace(offer, figures=[])).figures += offer.figures
        if kept:
            cells = np.column_stack([offer.cells for offer in kept])
            cells = cells if self.database.times is None else cells[self.train]
            if fitted := _scaled(cells, np.arange(len(kept))):
                yield PathFigures(**vars(fitted), **self._saved([*routes.values()]))

    def _best_means(self, offers: list[_Offer]) -> Iterator[PathMeans]:
        """Each further path to one column counts for less, and must leave room for the others."""
        room, best = float(most_entries(self.graph.num_nodes)), set()
        taken: Counter[Carried] = Counter()
        for offer in sorted(offers, key=lambda each: -each.score):
            if offer.entries <= room and taken[offer.route.carried] < _MOST_PATHS_TO_A_COLUMN:
                room -= offer.entries
                taken[offer.route.carried] += 1
                offer.scale /= taken[offer.route.carried] ** 0.5
                best.add(offer)
        if best:
            yield PathMeans(**self._saved([each for each in offers if each in best]))

    def _saved(self, offers: list[_Offer]) -> dict[str, Any]:
        database, carried = self.database, [*dict.fromkeys(each.route.carried for each in offers)]
        routes = [
            vars(offer.route)
            | {
                "carried": carried.index(offer.route.carried),
                "title": title(database, offer.route.path),
                "times": {
                    name: database.tables[name].time
                    for name in tables_behind(database, offer.route.path)
                },
                "figures": offer.figures,
                "scale": offer.scale,
            }
            for offer in offers
        ]
        saved = {"carried": [vars(each) for each in carried], "routes": routes}
        text = json.dumps(saved, default=lambda array: array.tolist())
        return saved | {"fingerprint": hashlib.sha256(text.encode()).hexdigest()}


def _some(nodes: np.ndarray, most: int) -> np.ndarray:
    return nodes[:: 1 + len(nodes) // most]


def _scaled(cells: np.ndarray, columns: np.ndarray) -> Measurements | None:
    graph = Graph.from_arrays([], cells)
    return Measurements.fit(Numbers(graph), columns) if len(columns) else None
