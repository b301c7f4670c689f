"""The summary of each node's edges, as measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.features import layout
from paddle_gnn.features.evidence import CERTAIN, FEW_LABELS, Differences, Sample
from paddle_gnn.features.kind import Reader, Rows
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.graph import Graph
from paddle_gnn.graph.edge_summary import EdgeColumn, summary_names

_MOST_COMPARED, _FEWEST_COMPARED = 20_000, 100
_FAR = 1.0  # spreads


@dataclass(frozen=True, eq=False)
class EdgeFeatures(Measurements):
    """`Measurements` of the columns of ``graph.edge_summary`` that are named in ``sources``."""

    kind: ClassVar[str] = "edges"
    sources: tuple[str, ...] = ()
    repeated: float = 0.0  # in training, the share of nodes that had a repeated edge

    @classmethod
    def of(cls, graph: Graph, without: Sequence[EdgeColumn] = ()) -> "EdgeFeatures | None":
        """None unless some of them differ between the classes, or too few labels could tell."""
        if graph.edge_summary is None:
            return None
        unwanted = {*summary_names(without)} - {*summary_names([])}
        wanted = np.flatnonzero([name not in unwanted for name in graph.edge_summary.names])
        if not (fitted := Measurements.fit(_as_numbers(graph), wanted)):
            return None
        part = cls(
            **vars(fitted), sources=graph.edge_summary.names, repeated=_repeated(graph) or 0.0
        )
        if len(graph.split.train) < FEW_LABELS:
            return part if graph.read_options.get("edge_columns") else None
        read = part.reader(graph, [])
        found = Differences.of(
            Sample.training(graph), lambda r: layout.as_matrix(read(r, np.empty(0)))
        )
        return part if found.scores.max() > CERTAIN - 1.5 else None

    def names(self, numeric: list[str]) -> list[str]:
        return super().names(list(self.sources))

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        theirs = graph.edge_summary.names if graph.edge_summary else ()
        wanted = [self.sources[column] for column in self.columns]
        # A kind of edge that this graph lacks counts 0 for every node, unless it lacks them all.
        groups = {name.partition("=")[0] for name in theirs}
        for name in (name for name in wanted if name.partition("=")[0] not in groups):
            raise InputError(
                f"The model needs {name!r}, which comes from the rows of an edge table, and "
                f"{graph.name} has no such thing. Give edges with the columns that it was trained "
                "on. Convert them with --for-model; in Python, load them with "
                "roles_hint=model.read_options."
            )
        if self.repeated > 0.3 and _repeated(graph) == 0:
            raise InputError(
                f"The model counts repeated edges, and {graph.name} has none. Give a row for each "
                "event, as in training, or train again on edges like these."
            )
        numbers = _as_numbers(graph)
        places = np.array([theirs.index(name) if name in theirs else -1 for name in wanted])

        def cells(rows: Rows) -> np.ndarray:
            return np.where(places >= 0, layout.to_dense(numbers.take(rows))[:, places], 0)

        some = cells(np.arange(0, graph.num_nodes, 1 + graph.num_nodes // _MOST_COMPARED))
        if len(some) >= _FEWEST_COMPARED and (drifted := self._drifted(some)):
            notes.append(
                f"{', '.join(map(repr, drifted[:3]))} differ(s) from training for most nodes, so "
                "predictions may be off. Give edges of the same kinds and units, that cover about "
                "as long a time, or train again"
            )
        return lambda rows, _: self.encode(cells(rows))

    def _drifted(self, cells: np.ndarray) -> list[str]:
        """The features whose mean has moved by more than their spread, or that are all empty."""
        shifts = np.abs(self.encode(cells).to_array().mean(axis=0) - self.fill)
        shifts[np.isnan(cells).all(axis=0)] = np.inf
        names = self.names([])
        return [names[each] for each in np.argsort(-shifts) if shifts[each] > _FAR]


def _repeated(graph: Graph) -> float | None:
    """The share of the nodes with edges that have a repeated one; None if they are too few."""
    assert graph.edge_summary is not None
    step = 1 + graph.num_nodes // _MOST_COMPARED
    for_each_neighbour = graph.edge_summary.matrix[::step, -1]
    connected = for_each_neighbour[for_each_neighbour > 0]
    # A few pairs that are listed in both directions are no repeats.
    share = float(np.mean(connected > 1.4)) if len(connected) >= _FEWEST_COMPARED else None
    return share and share * (share > 0.02)


def _as_numbers(graph: Graph) -> Numbers:
    assert graph.edge_summary is not None
    names, matrix = graph.edge_summary[:2]
    return Numbers(replace(graph, features=matrix, feature_names=names))
