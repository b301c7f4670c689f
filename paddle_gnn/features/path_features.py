"""What arrives along paths of relations, as two kinds of feature. `path_choice` fits them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn.errors import InputError
from paddle_gnn.features import layout
from paddle_gnn.features.carried import Carried
from paddle_gnn.features.carrying import Carrier, Figure, Route
from paddle_gnn.features.kind import Reader, Rows
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.graph.database import Database
from paddle_gnn.propagation.paths import as_path


@dataclass(frozen=True, eq=False, kw_only=True)
class Routed:
    """Attributes:
    carried: the saved `Carried`s.
    routes: each with its ``path``, its ``title``, and the position of what it carries.
    fingerprint: the same for the same routes, so that the members of an average share the work.
    """

    carried: list[dict[str, Any]] = field(default_factory=list)
    routes: list[dict[str, Any]] = field(default_factory=list)
    fingerprint: str = ""

    @property
    def reads_labels(self) -> bool:
        return any(each["sort"] == "labels" for each in self.carried)

    def each_route(self) -> Iterator[tuple[Route, list[Figure], dict[str, Any]]]:
        """With the figures that it gives, and all that is saved of it."""
        carried = [Carried(**each) for each in self.carried]
        for saved in self.routes:
            own = carried[saved["carried"]]
            route = Route(as_path(saved["path"]), own, saved["windows"], saved["extremes"])
            figures = [Figure(*each) for each in saved["figures"]]
            yield route, figures or [Figure(x, 0, at) for at, x in enumerate(own.names)], saved

    def titles(self, by_column: bool = False) -> list[str]:
        return [
            f"{saved['title']}: {route.carried.origin(each.column) if by_column else each.name}"
            for route, figures, saved in self.each_route()
            for each in figures
        ]

    def carry(self, graph: Graph, notes: list[str], join: Callable[[Carrier], Matrix]) -> Matrix:
        """What ``join`` makes for every node. The latest is kept, as a fit asks several times."""
        database = self._database_of(graph)
        known = database.known if self.reads_labels else None
        fingerprint, earlier, matrix, said = database.cache.get(type(self), ("", None, None, []))
        is_same = fingerprint == self.fingerprint
        if not (is_same and all(map(np.array_equal, known or (), earlier or ()))):
            database.cache.pop(type(self), None)
            matrix = join(Carrier(graph, np.arange(graph.num_nodes), said := []))
            database.cache[type(self)] = self.fingerprint, known, matrix, said
        notes += said
        return matrix

    def _database_of(self, graph: Graph) -> Database:
        links = {step.link for route, *_ in self.each_route() for step in route.path}
        database = graph.database
        times = {name: time for each in self.routes for name, time in each["times"].items()}
        if database is None or links - {*database.links} or times.keys() - database.tables.keys():
            tables = ", ".join(sorted(times))
            raise InputError(
                f"The model reads the linked tables {tables}, and {graph.name} does not link them "
                "so. Give all of them; in Python, load them with roles_hint=model.read_options."
            )
        for name, time in times.items():
            if database.tables[name].time != time:
                raise InputError(
                    f"The model took {time or 'no column'} as the time of {name}, and "
                    f"{graph.name} does not. Leave out --time; in Python, load the tables with "
                    "roles_hint=model.read_options."
                )
        return database


@dataclass(frozen=True, eq=False)
class PathFigures(Routed, Measurements):
    """Counts, means and extremes, each scaled as a measurement."""

    kind: ClassVar[str] = "path figures"

    def names(self, numeric: list[str]) -> list[str]:
        return super().names(self.titles())

    @property
    def origins(self) -> list[str]:
        titles = self.titles(by_column=True)
        return [titles[each] for each in self.columns]

    def cells(self, graph: Graph, notes: list[str]) -> Matrix:
        """Unscaled, with a column for each of the `titles`."""

        def join(carrier: Carrier) -> np.ndarray:
            out, at = np.empty((graph.num_nodes, len(self.titles())), np.float32), 0
            with progress_bar(len(self.routes), "following paths", "path") as bar:
                for route, figures, _ in self.each_route():
                    out[:, at : at + len(figures)] = carrier.cells(route, figures)
                    at += len(figures)
                    bar.update()
            return out

        return self.carry(graph, notes, join)

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        cells = self.cells(graph, notes)
        return lambda rows, _: self.encode(layout.take_columns(cells[rows], self.columns))


def softened(means: Matrix, carried: Carried) -> sp.csr_array:
    """Shares as square roots, so that a node with many rows is as long as one with few."""
    means = sp.csr_array(means)
    return means if carried.sort == "measurements" else abs(means).sqrt()


@dataclass(frozen=True, eq=False)
class PathMeans(Routed):
    """Means of many columns, such as words, keys or classes: `softened`, and times a ``scale``."""

    kind: ClassVar[str] = "path means"

    @property
    def width(self) -> int:
        return sum(len(self.carried[each["carried"]]["names"]) for each in self.routes)

    def names(self, numeric: list[str]) -> list[str]:
        return self.titles()

    @property
    def origins(self) -> list[str]:
        return self.titles(by_column=True)

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        def join(carrier: Carrier) -> sp.csr_array:
            blocks = (
                softened((carrier.means(route) or [None])[0], route.carried)
                * np.float32(saved["scale"])
                for route, _, saved in self.each_route()
            )
            return sp.csr_array(sp.hstack(list(blocks), "csr", np.float32))

        matrix = self.carry(graph, notes, join)

        def read(rows: Rows, _: Matrix) -> Any:
            is_whole = isinstance(rows, slice) and rows == slice(0, graph.num_nodes)
            return layout.as_features(matrix if is_whole else matrix[rows])

        return read
