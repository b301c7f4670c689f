"""Edge columns that give the label away."""

import re

import numpy as np

from paddle_gnn.features.evidence import FEW_LABELS, Sample
from paddle_gnn.graph import Graph
from paddle_gnn.graph.edge_summary import EdgeColumn, summary_names
from paddle_gnn.graph.leaks import find_leaks

_MOST_COMPARED = 20_000


def gives_label_away(graph: Graph, column: EdgeColumn) -> bool:
    """As does a copy of an end's label, or a flag on the edges from which the label was made."""
    assert graph.edge_summary is not None
    names, matrix = graph.edge_summary[:2]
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
