"""Dense products on our threads, behind the interface that every constant matrix shares."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from paddle_gnn import buffers
from paddle_gnn.threads import even_bounds, run_blocks


class LinearMap(Protocol):
    """A constant matrix M, known by what it does. Both products return new float32 arrays."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def multiply(self, x: np.ndarray) -> np.ndarray: ...

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class DenseMap:
    """A float32 matrix."""

    matrix: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def _bounds(self, width: int) -> list[int]:
        return even_bounds(len(self.matrix), self.matrix.size * max(width, 32) / 8)

    def multiply(self, x: np.ndarray) -> np.ndarray:
        out = buffers.empty(len(self.matrix), x.shape[1])
        run_blocks(
            lambda start, stop: np.matmul(self.matrix[start:stop], x, out=out[start:stop]),
            self._bounds(x.shape[1]),
        )
        return out

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        first, *others = run_blocks(
            lambda start, stop: self.matrix[start:stop].T @ x[start:stop], self._bounds(x.shape[1])
        )
        for part in others:
            first += part
        return first

    def take_rows(self, rows: np.ndarray | None) -> "DenseMap":
        if rows is None:
            return self
        out = buffers.empty(len(rows), self.shape[1])
        run_blocks(
            lambda start, stop: self.matrix.take(rows[start:stop], 0, out[start:stop], "clip"),
            even_bounds(len(rows), 4 * out.size),
        )
        return DenseMap(out)

    def for_reuse(self) -> "DenseMap":
        return self

    def to_array(self) -> np.ndarray:
        return self.matrix
