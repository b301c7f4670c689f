"""Linked rows and columns that give the label away, such as a table of returns without a date."""

from collections.abc import Sequence

import numpy as np

from paddle_gnn.features.carrying import Figure, Route
from paddle_gnn.graph import Graph
from paddle_gnn.graph.leaks import RESTATES, find_leaks
from paddle_gnn.graph.splits import Split
from paddle_gnn.propagation.paths import Path, Step, is_timed, split_path, title


class Leaks:
    """It judges the nearest paths first, on some ``nodes``, and bars what they show from all."""

    def __init__(self, graph: Graph, nodes: np.ndarray, notes: list[str]) -> None:
        assert graph.database is not None
        self._database, self._notes = graph.database, notes
        train, val = (
            np.flatnonzero(np.isin(nodes, x)) for x in (graph.split.train, graph.split.val)
        )
        self._labels, self._split = graph.labels[nodes], Split(train, val, val[:0])
        self._steps: set[Step] = set()
        self._columns: set[tuple[str, str]] = set()

    def allows(self, path: Path) -> bool:
        return self._steps.isdisjoint([*path, *(step._replace(kind=None) for step in path)])

    def usable(self, route: Route, figures: Sequence[Figure], cells: np.ndarray) -> np.ndarray:
        """For each of the ``figures``, whose ``cells`` these are."""
        origins = [(route.carried.table, route.carried.origin(each.column)) for each in figures]
        if self._is_suspect(route):
            means = [at for at, each in enumerate(figures) if not each.span]
            has_any = (
                cells[:, means] > 0 if route.carried.sort == "rows" else ~np.isnan(cells[:, means])
            )
            values = np.hstack([cells[:, means], has_any])
            are_text, has_row = np.zeros(values.shape[1], bool), np.ones(len(values), bool)
            found = find_leaks(
                values.__getitem__, are_text, self._labels, self._split, None, has_row
            )
            for at, reason in found.items():
                # That the rows to predict have no orders yet is no reason to leave orders out.
                if reason == RESTATES or all(map(self._is_one_to_one, route.path)):
                    self._bar(route, origins[means[at % len(means)]], reason)
        return np.array([each not in self._columns and self.allows(route.path) for each in origins])

    def _is_suspect(self, route: Route) -> bool:
        """Rows that many share may tell the label without being it, as a city does its country."""
        path = route.path
        is_own = all(step.down or self._is_one_to_one(step) for step in path)
        is_near = bool(path) and len(split_path(path)[1]) < 2
        is_given = route.carried.sort not in ("labels", "key")
        return is_near and is_own and is_given and not is_timed(self._database, path)

    def _bar(self, route: Route, origin: tuple[str, str], reason: str) -> None:
        if not self.allows(route.path):
            return
        if route.carried.sort == "rows":
            self._steps.update(step for step in route.path if step.down)
            self._notes.append(f"left out {title(self._database, route.path)}: {reason}")
        elif origin not in self._columns:
            self._columns.add(origin)
            self._notes.append(f"left out the column {'.'.join(origin)}: {reason}")

    def _is_one_to_one(self, step: Step) -> bool:
        rows = self._database.links[step.link]
        return bool(np.bincount(rows + 2)[2:].max(initial=0) <= 1)
