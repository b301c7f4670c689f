"""The summary of each node's edges, as measurements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.features import layout
from paddle_gnn.features.evidence import CERTAIN, FEW_LABELS, Differences, Sample
from paddle_gnn.features.kind import Reader
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.graph import Graph
from paddle_gnn.graph.edge_summary import EdgeColumn, summary_names
from paddle_gnn.graph.leaks import find_leaks

_MOST_COMPARED = 20_000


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
                "on, as tables and not as a store; in Python, load them with "
                "roles_hint=model.read_options."
            )
        if self.repeated > 0.3 and _repeated(graph) == 0:
            raise InputError(
                f"The model counts repeated edges, and {graph.name} has none. Give a row for each "
                "event, as in training, or train again on edges like these."
            )
        numbers = _as_numbers(graph)
        places = np.array([theirs.index(name) if name in theirs else -1 for name in wanted])
        return lambda rows, _: self.encode(
            np.where(places >= 0, layout.to_dense(numbers.take(rows))[:, places], np.float32(0))
        )


def edge_columns_of(graph: Graph) -> list[EdgeColumn]:
    read = graph.read_options.get("edge_columns", ()) if graph.edge_summary else ()
    return [EdgeColumn(each["name"], each["kind"], each["values"]) for each in read]


def gives_label_away(graph: Graph, column: EdgeColumn) -> bool:
    """As does a copy of an end's label, or a flag on the edges from which the label was made."""
    assert graph.edge_summary is not None
    names, matrix = graph.edge_summary
    label = str(graph.read_options.get("label")).casefold()
    if label in (name := column.name.casefold(), *re.split(r"[\W_]+", name)):
        return True
    if column.kind == "time":
        return False
    own = [names.index(name) for name in summary_names([column])[:-1]]

    def cells(nodes: np.ndarray) -> np.ndarray:
        ends = matrix[nodes][:, own].reshape(len(nodes), 2, -1)
        counts, figures = ends[..., :1], ends[..., 1:]
        figures = figures > 0 if column.kind == "category" else figures[..., 2:]  # the extremes
        sent, received = np.where(counts > 0, figures, np.nan).swapaxes(0, 1)
        return np.hstack([sent, received, np.fmax(sent, received), np.fmin(sent, received)])

    if column.kind == "category" and len(graph.split.train) >= FEW_LABELS:
        train = Sample.training(graph)
        nodes = train.nodes[:: 1 + len(train.nodes) // _MOST_COMPARED]
        ends = np.split(cells(nodes) == 1, 4, axis=1)[:2]
        if any(_name_the_classes(has, train.members(nodes)) for has in ends):
            return True
    is_text, has_row = np.zeros(cells(np.arange(1)).shape[1], bool), np.ones(len(matrix), bool)
    return bool(find_leaks(cells, is_text, graph.labels, graph.split, None, has_row))


def _name_the_classes(has: np.ndarray, members: np.ndarray) -> bool:
    """Whether each kind of edge, such as ``art-law``, is found at a class of its own."""
    together = (has.T.astype(np.float32) @ members)[has.any(axis=0)]
    if together.sum() < FEW_LABELS:
        return False
    is_pure = together.max(axis=1).sum() >= 0.999 * has.sum()
    return bool(is_pure and len(np.unique(together.argmax(axis=1))) > 1)


def _repeated(graph: Graph) -> float | None:
    """The share of the nodes with edges that have a repeated one; None if they are too few."""
    assert graph.edge_summary is not None
    step = 1 + graph.num_nodes // _MOST_COMPARED
    for_each_neighbour = graph.edge_summary.matrix[::step, -1]
    connected = for_each_neighbour[for_each_neighbour > 0]
    # A few pairs that are listed in both directions are no repeats.
    share = float(np.mean(connected > 1.4)) if len(connected) >= 100 else None
    return share and share * (share > 0.02)


def _as_numbers(graph: Graph) -> Numbers:
    assert graph.edge_summary is not None
    names, matrix = graph.edge_summary
    return Numbers(replace(graph, features=matrix, feature_names=names))
