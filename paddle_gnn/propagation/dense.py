"""Dense products on our threads, behind the interface that every constant matrix shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from paddle_gnn import buffers
from paddle_gnn.threads import even_bounds, run_blocks

_SMALL_PRODUCT = 1_000_000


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
            lambda start, stop: _matmul(self.matrix[start:stop], x, out[start:stop]),
            self._bounds(x.shape[1]),
        )
        return out

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        rows, columns = self.matrix.shape
        if rows < 2 * columns:
            return self._transposed.multiply(x)

        def partial_sum(start: int, stop: int) -> np.ndarray:
            out = np.empty((columns, x.shape[1]), np.float32)
            return _matmul(self.matrix[start:stop].T, x[start:stop], out)

        first, *others = run_blocks(partial_sum, self._bounds(x.shape[1]))
        for part in others:
            first += part
        return first

    @cached_property
    def _transposed(self) -> "DenseMap":
        return DenseMap(self.matrix.T)

    def combine_rows(self, shares: np.ndarray, out: np.ndarray) -> None:
        out[:] = self.multiply_transposed(shares).T

    def take_rows(self, rows: np.ndarray | None) -> "DenseMap":
        if rows is None:
            return self
        out = buffers.empty(len(rows), self.shape[1])
        run_blocks(
            lambda start, stop: self.matrix.take(rows[start:stop], 0, out[start:stop], "clip"),
            even_bounds(len(rows), 4 * out.size),
        )
        return DenseMap(out)

    def to_array(self) -> np.ndarray:
        return self.matrix


def _matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> np.ndarray:
    """OpenBLAS repacks the operands of a large product, which takes half the time of a narrow one.

    So a narrow one goes in as a stack of small ones.
    """
    tile = _SMALL_PRODUCT // max(right.size, 1) // 8 * 8
    tiled = len(left) // tile * tile if tile and right.shape[1] <= 64 else 0
    if tiled:
        stack = left[:tiled].reshape(-1, tile, left.shape[1])
        np.matmul(stack, right, out=out[:tiled].reshape(-1, tile, out.shape[1]))
    np.matmul(left[tiled:], right, out=out[tiled:])
    return out
