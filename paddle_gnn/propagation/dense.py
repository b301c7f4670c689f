"""Dense products on our threads, behind the interface that every constant matrix shares."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import (
    even_bounds,
    has_block,
    has_small_matrix_kernels,
    one_block_each,
    run_blocks,
)

_SMALL_PRODUCT = 1_000_000
_WORTH_SKIPPING = 500_000_000
_CACHED_CELLS = 100_000
_WORTH_COMPILING = 200_000_000
_MOST_CACHED_COLUMNS, _FEWEST_KERNEL_ROWS = 1024, 64


class LinearMap(Protocol):
    """A constant matrix M, known by what it does. Both products return new float32 arrays."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def multiply(self, x: np.ndarray) -> np.ndarray: ...

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class DenseMap:
    """A float32 matrix. If it is some rows of another, that one has ``whole_rows``."""

    matrix: np.ndarray
    whole_rows: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def _bounds(self, width: int) -> list[int]:
        work = self.matrix.size * max(width, 32) / 8
        return even_bounds(len(self.matrix), 0 if has_block() else work)

    def _suits_kernels(self, x: np.ndarray) -> bool:
        (rows, columns), width = self.shape, x.shape[1]
        return (
            max(rows, self.whole_rows) * columns * width > _WORTH_COMPILING
            and rows >= _FEWEST_KERNEL_ROWS
            and 8 <= width <= 64
            and 8 <= columns <= _MOST_CACHED_COLUMNS
            and self.matrix.flags.c_contiguous
            and self.matrix.dtype == x.dtype == np.float32
            and not has_small_matrix_kernels()
        )

    def multiply(self, x: np.ndarray) -> np.ndarray:
        out, product = buffers.empty(len(self.matrix), x.shape[1]), _matmul
        if self._suits_kernels(x):
            from paddle_gnn.propagation.dense_kernels import multiply

            product, x = multiply, np.ascontiguousarray(x)
        run_blocks(
            lambda start, stop: product(self.matrix[start:stop], x, out[start:stop]),
            self._bounds(x.shape[1]),
        )
        return out

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        rows, columns = self.matrix.shape
        if rows < 2 * columns:
            return self._transposed.multiply(x)

        def partial_sum(start: int, stop: int) -> np.ndarray:
            out = np.empty((columns, x.shape[1]), np.float32)
            if not self._suits_kernels(x):
                return _matmul(self.matrix[start:stop].T, x[start:stop], out)
            from paddle_gnn.propagation.dense_kernels import multiply_transposed

            multiply_transposed(self.matrix[start:stop], np.ascontiguousarray(x[start:stop]), out)
            return out

        first, *others = run_blocks(partial_sum, self._bounds(x.shape[1]))
        for part in others:
            first += part
        return first

    @cached_property
    def _transposed(self) -> "DenseMap":
        return DenseMap(self.matrix.T)

    def combine_rows(self, shares: np.ndarray, out: np.ndarray) -> None:
        """``out = shares.T @ self``, where many shares may be 0. May change ``shares``."""
        if shares.size * self.shape[1] < _WORTH_SKIPPING or np.mean(shares[::16] != 0) > 0.3:
            out[:] = self.multiply_transposed(shares).T
            return
        out[:] = 0
        from paddle_gnn.propagation.kernels import combine_dense_rows

        matrix = np.ascontiguousarray(self.matrix)
        run_blocks(partial(combine_dense_rows, matrix, shares, out), one_block_each(len(out)))

    def take_rows(self, rows: np.ndarray | None) -> "DenseMap":
        if rows is None:
            return self
        out = buffers.empty(len(rows), self.shape[1])
        run_blocks(
            lambda start, stop: self.matrix.take(rows[start:stop], 0, out[start:stop], "clip"),
            even_bounds(len(rows), 4 * out.size),
        )
        return DenseMap(out)

    def row_range(self, start: int, stop: int) -> "DenseMap":
        return DenseMap(self.matrix[start:stop], max(len(self.matrix), self.whole_rows))

    def to_array(self) -> np.ndarray:
        return self.matrix

    def premultiplied(self, left: LinearMap) -> np.ndarray:
        """``left @ self``."""
        return left.multiply(self.matrix)


class ScaledRows(DenseMap):
    """``diag(scale) @ raw``. Products need no scaled copy, so ``matrix`` is made on first use."""

    def __init__(self, raw: DenseMap, scale: np.ndarray) -> None:
        self.raw, self.scale = raw, scale

    @cached_property
    def matrix(self) -> np.ndarray:  # type: ignore[override]
        out = buffers.empty(*self.shape)

        def fill(start: int, stop: int) -> None:
            np.multiply(self.raw.matrix[start:stop], self.scale[start:stop, None], out[start:stop])

        run_blocks(fill, even_bounds(len(out), 4 * out.size))
        return out

    @property
    def shape(self) -> tuple[int, int]:
        return self.raw.shape

    def multiply(self, x: np.ndarray) -> np.ndarray:
        out = self.raw.multiply(x)
        out *= self.scale[:, None]
        return out

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        return self.raw.multiply_transposed(x * self.scale[:, None])

    def combine_rows(self, shares: np.ndarray, out: np.ndarray) -> None:
        shares *= self.scale[:, None]
        self.raw.combine_rows(shares, out)

    def take_rows(self, rows: np.ndarray | None) -> DenseMap:
        return self if rows is None else ScaledRows(self.raw.take_rows(rows), self.scale[rows])

    def row_range(self, start: int, stop: int) -> DenseMap:
        return ScaledRows(self.raw.row_range(start, stop), self.scale[start:stop])


class ScaledColumns(DenseMap):
    """``(raw - centre) * scale``. As with `ScaledRows`, products need no scaled copy."""

    def __init__(self, raw: DenseMap, scale: np.ndarray, centre: np.ndarray) -> None:
        self.raw, self.scale, self.centre = raw, scale, centre

    @cached_property
    def matrix(self) -> np.ndarray:  # type: ignore[override]
        return self._scaled(self.raw.matrix, buffers.empty(*self.shape))

    def _scaled(self, rows: np.ndarray, out: np.ndarray, sums: Any = None) -> np.ndarray:
        """``rows`` are raw ones, or combinations of them whose coefficients have these ``sums``."""

        def fill(start: int, stop: int) -> None:
            centres = self.centre if sums is None else sums[start:stop] * self.centre
            np.subtract(rows[start:stop], centres, out[start:stop])
            out[start:stop] *= self.scale

        run_blocks(fill, even_bounds(len(out), 0, 1 + _CACHED_CELLS // out.shape[1]))
        return out

    @property
    def shape(self) -> tuple[int, int]:
        return self.raw.shape

    def multiply(self, x: np.ndarray) -> np.ndarray:
        x = x * self.scale[:, None]
        out, shift = self.raw.multiply(x), self.centre @ x
        run_blocks(
            lambda start, stop: np.subtract(out[start:stop], shift, out[start:stop]),
            even_bounds(len(out), 4 * out.size),
        )
        return out

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        out = self.raw.multiply_transposed(x).T
        return np.ascontiguousarray(self._scaled(out, out, _column_totals(x)).T)

    def premultiplied(self, left: LinearMap) -> np.ndarray:
        out = self.raw.premultiplied(left)
        return self._scaled(out, out, left.multiply(np.ones((self.shape[0], 1), np.float32)))

    def combine_rows(self, shares: np.ndarray, out: np.ndarray) -> None:
        sums = _column_totals(shares)
        self.raw.combine_rows(shares, out)
        self._scaled(out, out, sums)

    def take_rows(self, rows: np.ndarray | None) -> DenseMap:
        if rows is None:
            return self
        return ScaledColumns(self.raw.take_rows(rows), self.scale, self.centre)

    def row_range(self, start: int, stop: int) -> DenseMap:
        return ScaledColumns(self.raw.row_range(start, stop), self.scale, self.centre)


def _column_totals(x: np.ndarray) -> np.ndarray:
    return x.T @ np.ones((len(x), 1), np.float32)


def _matmul(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> np.ndarray:
    """OpenBLAS repacks the operands of a large product, which takes half the time of a narrow one.

    So a narrow one goes in as a stack of small ones, where OpenBLAS has kernels for those.
    """
    tile = _SMALL_PRODUCT // max(right.size, 1) // 8 * 8
    is_tiled = 0 < tile <= len(left) and right.shape[1] <= 64 and has_small_matrix_kernels()
    if tiled := is_tiled and len(left) // tile * tile:
        stack = left[:tiled].reshape(-1, tile, left.shape[1])
        np.matmul(stack, right, out=out[:tiled].reshape(-1, tile, out.shape[1]))
    np.matmul(left[tiled:], right, out=out[tiled:])
    return out
