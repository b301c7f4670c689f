"""An adjacency with further edges, of which only the rows that they touch are copied."""

from dataclasses import dataclass

import numpy as np

from paddle_gnn.graph.addition import Addition
from paddle_gnn.graph.adjacency import Adjacency, Rows, compress_rows, distinct, take_rows


@dataclass(frozen=True, eq=False)
class Patched:
    """The rows of ``base``, but those of the sorted ``nodes`` are in ``patch``."""

    base: Adjacency
    nodes: np.ndarray
    patch: Rows

    @classmethod
    def of(cls, base: Adjacency, count: int, added: Addition, summed: bool) -> "Patched":
        edges, weights = added.edges, added.weights
        if weights is None and (summed or base.weights is not None):
            weights = np.ones(len(edges), np.float32)
        if not base.directed:
            edges = np.concatenate([edges, edges[:, ::-1]])
            weights = None if weights is None else np.tile(weights, 2)
        nodes = distinct(edges[:, 1], np.arange(base.num_nodes, count))
        old = nodes[: nodes.searchsorted(base.num_nodes)]
        offsets, sources, theirs = base.rows(old)
        if weights is not None:
            weights = np.append(np.ones(len(sources), "f4") if theirs is None else theirs, weights)
        # Rows are numbered past every node, so that no entry is taken for a self-loop.
        entries = np.empty((len(sources) + len(edges), 2), np.int64)
        stored, new = entries[: len(sources)], entries[len(sources) :]
        stored[:, 0], new[:, 0] = sources, edges[:, 0]
        stored[:, 1] = np.arange(count, count + len(old)).repeat(offsets[1:] - offsets[:-1])
        new[:, 1] = count + nodes.searchsorted(edges[:, 1])
        is_loop = edges[:, 0] == edges[:, 1]
        new[is_loop, 0] = new[is_loop, 1]
        return cls(base, nodes, compress_rows(entries, weights, count, len(nodes), False, summed))

    @property
    def is_weighted(self) -> bool:
        return self.patch[2] is not None

    def _places(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = self.nodes.searchsorted(nodes)
        is_patched = self.nodes.take(places, mode="clip") == nodes
        return is_patched, places[is_patched]

    def lengths(self, nodes: np.ndarray) -> np.ndarray:
        (is_patched, places), offsets = self._places(nodes), self.patch[0]
        lengths = self.base.lengths(np.where(is_patched, 0, nodes))
        lengths[is_patched] = offsets[places + 1] - offsets[places]
        return lengths

    def rows(self, nodes: np.ndarray) -> Rows:
        is_patched, places = self._places(nodes)
        if len(places) == len(nodes):
            return take_rows(self.patch, places)
        lengths = self.lengths(nodes)
        from_patch = is_patched.repeat(lengths)
        sources = np.empty(len(from_patch), np.int32)
        weights = np.ones(len(sources), np.float32) if self.is_weighted else None
        parts = take_rows(self.patch, places), self.base.rows(nodes[~is_patched])
        for (_, theirs, values), where in zip(parts, (from_patch, ~from_patch)):
            sources[where] = theirs
            if weights is not None and values is not None:
                weights[where] = values
        return np.append(0, lengths.cumsum()), sources, weights
