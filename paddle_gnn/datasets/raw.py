"""A graph as plain arrays, before anything is built from them."""

from typing import NamedTuple

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.graph.columns import Matrix


class RawArrays(NamedTuple):
    """``edges`` [E, 2] holds each undirected edge once, in shuffled order."""

    edges: np.ndarray
    features: Matrix
    labels: np.ndarray
    train: np.ndarray
    val: np.ndarray
    test: np.ndarray

    @classmethod
    def of_graph(cls, graph: Graph) -> "RawArrays":
        """Of an undirected graph."""
        split, edges = graph.split, shuffled_edges(graph.adjacency)
        return cls(edges, graph.features, graph.labels, split.train, split.val, split.test)


def shuffled_edges(adjacency: Adjacency, seed: int = 0) -> np.ndarray:
    """The edges that run from a lower to a higher node number, as int32 [E, 2]."""
    targets = adjacency.targets()
    upward = adjacency.indices < targets
    edges = np.column_stack([adjacency.indices[upward], targets[upward]])
    np.random.default_rng(seed).shuffle(edges.view(np.int64).ravel())  # a pair moves as one number
    return edges
