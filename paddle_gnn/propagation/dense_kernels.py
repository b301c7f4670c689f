"""The Numba product of a tall matrix and a narrow one, which OpenBLAS on AVX2 spends repacking."""

from typing import Any

import numpy as np
from numba import njit, types

from paddle_gnn._runtime.simd import add_scaled, prefetch, store_scaled, zeros

_BAND = 64
_INPUT = types.Array(types.float32, 2, "C", readonly=True)
_SIGNATURE = types.void(_INPUT, _INPUT, types.float32[:, ::1])


@njit(inline="always")
def _tile(zero: Any, lanes: int, column: int, job: Any) -> None:
    """Six rows by ``lanes`` columns, whose sums fill the registers."""
    left, start, across, along, right, out, row, coming, pace = job
    coming += pace * len(right) * (column // 16)
    a = b = c = d = e = f = zero
    at, place = np.int64(right.ctypes.data) + 4 * column, np.uint64(start)
    for _ in range(len(right)):
        a = add_scaled(a, left[place], right, at, lanes)
        b = add_scaled(b, left[place + np.uint64(across)], right, at, lanes)
        c = add_scaled(c, left[place + np.uint64(2 * across)], right, at, lanes)
        d = add_scaled(d, left[place + np.uint64(3 * across)], right, at, lanes)
        e = add_scaled(e, left[place + np.uint64(4 * across)], right, at, lanes)
        f = add_scaled(f, left[place + np.uint64(5 * across)], right, at, lanes)
        prefetch(coming)  # a little at each step, since many requests at once would stall
        at, place, coming = at + right.strides[0], place + np.uint64(along), coming + pace
    step, one = out.strides[0], np.float32(1)
    at = np.int64(out.ctypes.data) + row * step + 4 * column
    store_scaled(a, one, out, at, lanes)
    store_scaled(b, one, out, at + step, lanes)
    store_scaled(c, one, out, at + 2 * step, lanes)
    store_scaled(d, one, out, at + 3 * step, lanes)
    store_scaled(e, one, out, at + 4 * step, lanes)
    store_scaled(f, one, out, at + 5 * step, lanes)


@njit
def _product(left: np.ndarray, across: int, along: int, right: np.ndarray, out: np.ndarray) -> None:
    """``out[i, j] = Σ_k left[i across + k along] right[k, j]``, for at least 6 by 8 cells.

    The last tiles overlap those before them, since masked stores are slow.
    """
    rows, width = out.shape
    ahead, pace = 6 * len(right) * 4, -(-24 // -(-width // 16))
    for first in range(0, rows, 6):
        row = min(first, rows - 6)
        coming = np.int64(left.ctypes.data) + first * len(right) * 4
        coming += 2 * ahead if along == 1 else along * len(right) * 4
        job, column = (left, row * across, across, along, right, out, row, coming, pace), 0
        while column < width:
            if width - column > 8 and width >= 16:
                _tile(zeros(16), 16, min(column, width - 16), job)
                column += 16
            else:
                _tile(zeros(8), 8, min(column, width - 8), job)
                column += 8


@njit(_SIGNATURE, nogil=True, cache=True)
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    assert len(out) >= 6 and left.shape[1] == len(right)
    _product(left.ravel(), left.shape[1], np.int64(1), right, out)


@njit(_SIGNATURE, nogil=True, cache=True)
def multiply_transposed(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """``out = left.T @ right``, by bands of rows that stay in the cache."""
    assert len(left) == len(right)
    part, cells = np.empty_like(out), left.ravel()
    sums, addends = out.ravel(), part.ravel()
    sums[:] = 0
    for start in range(0, len(left), _BAND):
        band = right[start : start + _BAND]
        _product(cells[start * left.shape[1] :], np.int64(1), left.shape[1], band, part)
        for cell in range(len(sums)):
            sums[cell] += addends[cell]
