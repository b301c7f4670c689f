"""Some nodes' corner of Â, cut out at a cost that grows with the corner and not with the graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from paddle_gnn.graph.adjacency import Adjacency, Rows, distinct
from paddle_gnn.graph.patched import Patched
from paddle_gnn.propagation.sparse import Normalization, SparseMap, degrees_of, in_unit, normalized


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The sorted ``nodes`` whose messages reach a centre, and how many hops away each is.

    ``matrix`` is Â among them, with the degrees of the whole graph. The outermost nodes only
    send, so their rows hold no edges.
    """

    nodes: np.ndarray
    distances: np.ndarray
    matrix: SparseMap

    @property
    def centre(self) -> np.ndarray:
        """The positions of its nodes."""
        return np.flatnonzero(self.distances == 0)


def surroundings(
    adjacency: Adjacency | Patched,
    centre: np.ndarray,
    hops: int,
    normalization: Normalization,
    unit: float,
    before_reading: Callable[[int], None] | None = None,
) -> Surroundings:
    """``before_reading`` is told how many edges are about to be copied, and may raise.

    The ``centre`` is sorted, and the weights are divided by ``unit``.
    """

    def rows_of(nodes: np.ndarray) -> Rows:
        if before_reading:
            before_reading(int(adjacency.lengths(nodes).sum()))
        offsets, senders, weights = adjacency.rows(nodes)
        return offsets, senders, in_unit(weights, len(senders), unit)

    nodes, inner, reached = centre, centre[:0], []
    offsets, senders, weights = np.zeros(1, np.int64), np.empty(0, np.int32), None
    for _ in range(hops):
        reached.append(inner := nodes)
        offsets, senders, weights = rows_of(inner)
        nodes = distinct(inner, senders)
    distances = np.full(len(nodes), hops)
    for distance, within in reversed([*enumerate(reached)]):
        distances[nodes.searchsorted(within)] = distance

    if normalization != "none" and (adjacency.is_weighted or unit != 1):
        degrees = degrees_of(*rows_of(nodes)[::2])
    else:
        degrees = adjacency.lengths(nodes)
    indptr = offsets[np.append(inner.searchsorted(nodes), len(inner))]
    edges = SparseMap(indptr, nodes.searchsorted(senders).astype(np.int32), weights, len(nodes))
    return Surroundings(nodes, distances, normalized(edges, degrees, normalization))
