"""The labels that a prediction may draw on."""

from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation.sparse import row_sums
from paddle_gnn.training.task import Task


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """Some ``nodes`` of a graph of ``num_nodes``, and their `Task.indicators`."""

    nodes: np.ndarray
    indicators: np.ndarray
    num_nodes: int

    @classmethod
    def of(cls, task: Task, nodes: np.ndarray, labels: np.ndarray, num_nodes: int) -> "KnownLabels":
        """A class that the task lacks counts as no label."""
        if labels.ndim == 1 and labels.dtype.kind != "f":
            nodes, labels = nodes[labels < task.outputs], labels[labels < task.outputs]
        return cls(nodes, task.indicators(labels), num_nodes)

    def shown_in(self, graph: Graph) -> Graph:
        """The graph, with these labels for the paths between its tables to carry."""
        if graph.database is None:
            return graph
        known = self.nodes, self.indicators.astype(np.float32)
        return replace(graph, database=replace(graph.database, known=known))

    def are_near(self, adjacency: Adjacency) -> np.ndarray:
        """For each node, whether it has a known label among its neighbours."""
        flags = np.zeros(self.num_nodes, bool)
        flags[self.nodes] = True
        return row_sums(adjacency.indptr, flags[adjacency.indices].astype(np.int32)) > 0

    def signal(self, kept: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[N, outputs + 1]: the indicators of the ``kept`` ones, and then a 1. The rest is 0."""
        rows = np.zeros((self.num_nodes, self.indicators.shape[1] + 1), np.float32)
        rows[self.nodes[kept], :-1], rows[self.nodes[kept], -1] = self.indicators[kept], 1
        return rows
