"""Â H for every node, made once for each layer of a network that is trained a layer at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.propagation.diffusion import Features, Propagated, reusable
from paddle_gnn.propagation.sparse import SparseMap

Rows = Callable[[np.ndarray], LinearMap]
Head = Callable[[LinearMap], np.ndarray]
_MOST_SPARSE_SUMS = 100_000_000
_ROWS_AT_ONCE = 1 << 15


class LayerInputs(Protocol):
    def rows(self, nodes: np.ndarray) -> Rows:
        """Gets ready to read these sorted nodes often: from some of them to their rows."""

    def deeper(self, weight: np.ndarray, bias: np.ndarray) -> "LayerInputs":
        """Â ReLU(these W + b). It takes the place of these."""

    def map(self, head: Head) -> np.ndarray:
        """What ``head`` makes of every row."""


@dataclass(frozen=True, eq=False)
class InMemory:
    """``sums`` is None where sparse features would fill in. They are then summed at each use."""

    matrix: SparseMap
    features: Features
    sums: Features | None

    @classmethod
    def of(cls, matrix: SparseMap, features: Features) -> "InMemory":
        if isinstance(features, DenseMap):
            sums = DenseMap(features.premultiplied(matrix))
            return cls(matrix, sums, sums)
        lengths = np.diff(features.indptr)
        if lengths[matrix.indices].sum() + lengths.sum() > _MOST_SPARSE_SUMS:
            return cls(matrix, features, None)
        product = matrix.to_scipy() @ features.to_scipy()
        return cls(matrix, features, reusable(SparseMap.from_scipy(product)))

    def rows(self, nodes: np.ndarray | None) -> Callable[[np.ndarray | None], LinearMap]:
        if self.sums is None:
            return lambda some: Propagated(self.matrix, self.features, [[0, 1]], some)
        return self.sums.take_rows

    def deeper(self, weight: np.ndarray, bias: np.ndarray) -> "InMemory":
        hidden = self.rows(None)(None).multiply(weight)
        hidden += bias
        return self.of(self.matrix, DenseMap(np.maximum(hidden, 0, out=hidden)))

    def map(self, head: Head) -> np.ndarray:
        if not isinstance(self.sums, DenseMap):
            return head(self.rows(None)(None))
        sums, bounds = self.sums.matrix, even_bounds(self.sums.shape[0], 0, _ROWS_AT_ONCE)
        out = buffers.empty(len(sums), head(DenseMap(sums[:1])).shape[1])
        for start, stop in zip(bounds, bounds[1:]):
            out[start:stop] = head(DenseMap(sums[start:stop]))
        return out
