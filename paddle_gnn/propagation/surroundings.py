"""Some nodes' corner of Â, cut out at a cost that grows with the corner and not with the graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.graph.adjacency import Adjacency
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
    adjacency: Adjacency,
    centre: np.ndarray,
    hops: int,
    normalization: Normalization,
    unit: float,
    before_reading: Callable[[int], None],
) -> Surroundings:
    """``before_reading`` is told how many edges are about to be copied, and may raise.

    The weights are divided by ``unit``.
    """
    whole = SparseMap(adjacency.indptr, adjacency.indices, adjacency.weights, adjacency.num_nodes)

    def counts(nodes: np.ndarray) -> np.ndarray:
        return whole.indptr[nodes + 1] - whole.indptr[nodes]

    def rows_of(nodes: np.ndarray) -> SparseMap:
        before_reading(int(counts(nodes).sum()))
        rows = whole.take_rows(nodes)
        return replace(rows, values=in_unit(rows.values, len(rows.indices), unit))

    # The system hands out zeroed pages on first touch, so these arrays cost only what is used.
    seen, position = np.zeros(whole.num_columns, bool), np.zeros(whole.num_columns, np.int32)
    rings = [centre]
    for _ in range(hops):
        seen[rings[-1]] = True
        senders = rows_of(rings[-1]).indices
        rings.append(np.unique(senders[~seen[senders]]).astype(np.int64))
    nodes = np.concatenate(rings)
    order = nodes.argsort()
    nodes, distances = nodes[order], np.repeat(range(hops + 1), list(map(len, rings)))[order]
    position[nodes] = np.arange(len(nodes))

    degrees = counts(nodes)
    if normalization != "none" and (whole.values is not None or unit != 1):
        received = rows_of(nodes)
        degrees = degrees_of(received.indptr, received.values)
    inner = rows_of(nodes[distances < hops])
    indptr = np.append(0, (counts(nodes) * (distances < hops)).cumsum())
    edges = SparseMap(indptr, position[inner.indices], inner.values, len(nodes))
    return Surroundings(nodes, distances, normalized(edges, degrees, normalization))
