"""Propagated features that stay sparse: a linear map that reads a store again for each product.

Multiplied out, a text's thousands of terms would be dense. A product with the weights is only as
wide as the first layer, and its columns are taken as many at a time as there is room for.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.budget import explaining_full_disk
from paddle_gnn._runtime.mapped import release
from paddle_gnn.features.layout import as_matrix
from paddle_gnn.propagation import blocks
from paddle_gnn.propagation.diffusion import Propagated
from paddle_gnn.propagation.sparse import SparseMap, degree_scale, degrees_of, in_unit
from paddle_gnn.store.source import StoredFeatures

SPARSE_ROW = 256  # the floats that a row counts as when blocks are cut
_ARRAYS_AT_ONCE = 5


@dataclass(frozen=True, eq=False)
class _Streamed:
    """A matrix whose ``pieces`` are runs of rows."""

    shape: tuple[int, int]
    pieces: Callable[[], Iterator[tuple[slice, SparseMap]]]
    is_symmetric: bool = False

    def take_rows(self, _: None) -> "_Streamed":
        return self

    def multiply(self, x: np.ndarray) -> np.ndarray:
        out, x = np.empty((self.shape[0], x.shape[1]), np.float32), np.ascontiguousarray(x)
        for rows, piece in self.pieces():
            piece.multiply(x, out[rows])
        return out

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        if self.is_symmetric:
            return self.multiply(x)
        out = np.zeros((self.shape[1], x.shape[1]), np.float32)
        for rows, piece in self.pieces():
            out += piece.to_scipy().T @ x[rows]
        return out


@dataclass(frozen=True, eq=False)
class StreamedRows:
    """The rows ``nodes`` of a `Propagated` that covers every node."""

    whole: Propagated
    columns_at_once: int
    nodes: np.ndarray

    @classmethod
    def of(
        cls, source: StoredFeatures, normalize: bool, groups: Sequence[Sequence[float]], held: int
    ) -> "StreamedRows":
        """Without rows as yet. The caller will take ``held`` bytes for itself."""
        graph, column = source.graph, 4 * _ARRAYS_AT_ONCE * source.graph.num_nodes
        fixed = blocks.working_memory() + held + 4 * graph.num_nodes
        spare = graph.on_disk.require_memory(fixed + column, f"Training on {graph.name}")
        matrix: Any = _adjacency(source, normalize)
        features: Any = _features(source)
        return cls(Propagated(matrix, features, groups), (spare - fixed) // column, np.arange(0))

    def take_rows(self, nodes: np.ndarray) -> "StreamedRows":
        return replace(self, nodes=nodes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.nodes), self.whole.shape[1]

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([self.whole.multiply(each)[self.nodes] for each in self._panels(x)])

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        def product(panel: np.ndarray) -> np.ndarray:
            every = np.zeros((self.whole.shape[0], panel.shape[1]), np.float32)
            every[self.nodes] = panel
            return self.whole.multiply_transposed(every)

        return np.hstack(list(map(product, self._panels(x))))

    def _panels(self, x: np.ndarray) -> list[np.ndarray]:
        return np.array_split(x, -(-x.shape[1] // self.columns_at_once), axis=1)


def _adjacency(source: StoredFeatures, normalize: bool) -> _Streamed:
    adjacency, count = source.adjacency, source.graph.num_nodes
    bounds = blocks.row_bounds(adjacency.indptr, 0)

    def pieces(scale: np.ndarray | None) -> Iterator[tuple[slice, SparseMap]]:
        for start, stop in pairwise(bounds):
            offsets, rows = adjacency.indptr[start : stop + 1], slice(start, stop)
            indices = adjacency.indices[entries := slice(offsets[0], offsets[-1])]
            given = None if adjacency.weights is None else adjacency.weights[entries]
            weights = in_unit(given, len(indices), source.weight_unit)
            own = None if scale is None else scale[rows]
            yield rows, SparseMap(offsets - offsets[0], indices, weights, count, own, scale, start)
            release(offsets, indices, given)

    degrees = (degrees_of(piece.indptr, piece.values) for _, piece in pieces(None))
    scale = np.concatenate(list(map(degree_scale, degrees))) if normalize else None
    return _Streamed((count, count), lambda: pieces(scale), not adjacency.directed)


def _features(source: StoredFeatures) -> _Streamed:
    """Encoded once, into a nameless file."""
    count, width = source.graph.num_nodes, source.encoder.width
    bounds = blocks.row_bounds(np.broadcast_to(0, count + 1), SPARSE_ROW)
    (cache := source.graph.on_disk.cache()).mkdir(parents=True, exist_ok=True)
    file = tempfile.TemporaryFile(dir=cache)  # noqa: SIM115  it closes with the map
    with explaining_full_disk(cache):
        for start, stop in pairwise(bounds):
            piece = SparseMap.from_scipy(sp.csr_array(as_matrix(source.read(slice(start, stop)))))
            for array in (piece.indptr, piece.indices, piece.values):
                np.save(file, np.asarray(array))

    def pieces() -> Iterator[tuple[slice, SparseMap]]:
        file.seek(0)
        for start, stop in pairwise(bounds):
            yield slice(start, stop), SparseMap(np.load(file), np.load(file), np.load(file), width)

    return _Streamed((count, width), pieces)
