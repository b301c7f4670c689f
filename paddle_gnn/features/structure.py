"""Features for a graph that has none: how connected a node is, and which node it is.

Degrees tell roles apart. Identities, once propagated, tell communities apart; they are matched
by id, so a new node has none of its own and takes after its neighbours.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.mapped import release
from paddle_gnn.errors import InputError
from paddle_gnn.features.kind import Reader, Rows
from paddle_gnn.features.layout import as_features
from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.blocks import row_bounds
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.propagation.sparse import row_sums

DEGREE_STEPS = np.unique(np.rint(np.sqrt(2) ** np.arange(28)).astype(np.int64))
BANDS = len(DEGREE_STEPS) + 1
BAND_VALUE, IDENTITY_SCALE = 1 / 3, 1 / 2
_MOST_IDENTITIES = 100_000
_FEWEST_KNOWN = 0.05
_IDS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Structure:
    """Two sets of `BANDS`, then a feature for each of the ``landmarks``, which are nodes' ids."""

    kind: ClassVar[str] = "structure"
    landmarks: list[str]

    @classmethod
    def fit(cls, graph: Graph) -> "Structure":
        """The landmarks are the best connected nodes."""
        nodes = np.arange(min(graph.num_nodes, _MOST_IDENTITIES))
        if graph.num_nodes > _MOST_IDENTITIES:
            degrees, around = _degrees(graph.adjacency)
            rank = degrees + around / (around.max() + 1.0).astype(np.float64)
            # Nodes that tie at the cut all stay out, since only their order could part them.
            cut = np.partition(rank, -_MOST_IDENTITIES - 1)[-_MOST_IDENTITIES - 1]
            nodes = np.flatnonzero(rank > cut)
        return cls(list(map(str, graph.node_ids(nodes).tolist())))

    @property
    def width(self) -> int:
        return 2 * BANDS + len(self.landmarks)

    def names(self, numeric: list[str]) -> list[str]:
        kinds = ("degree", "mean degree of neighbours")
        bands = [f"{kind} from {step}" for kind in kinds for step in (0, *DEGREE_STEPS)]
        return bands + [f"is node {name}" for name in self.landmarks]

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        identities = self._identities(graph)
        degrees, around = _degrees(graph.adjacency)

        def read(rows: Rows, _: Matrix) -> Features:
            own, others = (
                DEGREE_STEPS.searchsorted(each[rows], "right") for each in (degrees, around)
            )
            columns = np.column_stack([own, BANDS + others, identities[rows]])
            values = np.full(columns.shape, BAND_VALUE, np.float32)
            # Â divides by the root of the sender's degree. Undone, identities do not fade.
            values[:, 2] = np.sqrt(degrees[rows] + 1) * IDENTITY_SCALE
            present = columns >= 0
            entries = (values[present], columns[present], np.append(0, present.sum(1).cumsum()))
            return as_features(sp.csr_array(entries, shape=(len(columns), self.width)))

        return read

    def _identities(self, graph: Graph) -> np.ndarray:
        """Each node's own feature, or -1."""
        column_of = {name: 2 * BANDS + column for column, name in enumerate(self.landmarks)}
        columns = np.empty(graph.num_nodes, np.int32)
        for start in range(0, graph.num_nodes, _IDS_AT_ONCE):
            rows = slice(start, start + _IDS_AT_ONCE)
            columns[rows] = [column_of.get(str(name), -1) for name in graph.node_ids(rows).tolist()]
        known = np.count_nonzero(columns >= 0)
        if known < _FEWEST_KNOWN * min(len(self.landmarks), graph.num_nodes):
            raise InputError(
                f"The model had no features, so it learned the identities of {len(column_of):,} "
                f"nodes, such as {self.landmarks[0]!r}, and {graph.name} has {known or 'none'} of "
                "them. Give the nodes the ids that they had in training, or train on this graph."
            )
        return columns


def _degrees(adjacency: Adjacency) -> tuple[np.ndarray, np.ndarray]:
    """Each node's number of neighbours, and the mean of theirs."""
    degrees = np.empty(adjacency.num_nodes, np.float32)
    np.subtract(adjacency.indptr[1:], adjacency.indptr[:-1], degrees, casting="unsafe")
    around = np.empty_like(degrees)
    for start, stop in pairwise(row_bounds(adjacency.indptr, 0)):
        offsets = adjacency.indptr[start : stop + 1]
        neighbours = adjacency.indices[offsets[0] : offsets[-1]]
        around[start:stop] = row_sums(offsets - offsets[0], degrees[neighbours])
        release(offsets, neighbours)
    return degrees, np.divide(around, np.maximum(degrees, 1), around)
