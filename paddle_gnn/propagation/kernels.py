"""The Numba CSR product. `SparseMap` checks its arguments and spreads it over threads.

Kernels are imported where they are called, since importing Numba takes longer than a small job.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, njit, types

from paddle_gnn._runtime.simd import add_scaled, halves, prefetch, store_scaled, zeros

_EDGES_AHEAD = 24
_BAND = 128
_CACHE_BYTES = 1 << 20
_OFFSETS, _INDICES, _FLOATS = (
    types.Array(dtype, 1, "C", readonly=True) for dtype in (types.int64, types.int32, types.float32)
)


@njit
def _multiply_columns(zero: Any, first_column: int, used: int, job: Any) -> None:
    indptr, indices, values, row_scale, column_scale, diagonal, x, out, start, stop = job
    x_base, x_stride = np.int64(x.ctypes.data) + x.itemsize * first_column, x.strides[0]
    out_base, out_stride = np.int64(out.ctypes.data) + out.itemsize * first_column, out.strides[0]
    scale_base = np.int64(column_scale.ctypes.data)
    one = np.float32(1)
    # The CPU cannot guess the next source, so ask for it early unless x is in cache anyway.
    prefetch_until = len(indices) - _EDGES_AHEAD if len(x) * x_stride > _CACHE_BYTES else 0
    for row in range(start, stop):
        total = zero
        for entry in range(indptr[row], indptr[row + 1]):
            position = np.uint64(entry)  # unsigned, so that Numba adds no wrap-around check
            if entry < prefetch_until:
                coming = indices[position + np.uint64(_EDGES_AHEAD)]
                address = x_base + coming * x_stride
                if x.itemsize == 2:  # a packed row is within one line
                    prefetch(address)
                else:
                    for line in range(address & -64, address + 4 * used, 64):
                        prefetch(line)
                if len(column_scale):
                    prefetch(scale_base + 4 * coming)
            source = indices[position]
            weight = values[position] if len(values) else one
            if len(column_scale):
                weight *= column_scale[np.uint64(source)]
            total = add_scaled(total, weight, x, x_base + source * x_stride, used)
        if diagonal >= 0:
            own = row + diagonal
            if out.itemsize < x.itemsize:  # a panel is being cut from long rows
                prefetch(x_base + (own + _EDGES_AHEAD) * x_stride)
                prefetch(x_base + (own + _EDGES_AHEAD) * x_stride + 64)
            weight = column_scale[own] if len(column_scale) else one
            total = add_scaled(total, weight, x, x_base + own * x_stride, used)
        scale = row_scale[row] if len(row_scale) else one
        store_scaled(total, scale, out, out_base + row * out_stride, used)


def _product_of(x: Any, out: Any) -> Any:
    arrays = types.Array(x, 2, "A", readonly=True), types.Array(out, 2, "A")
    matrix = _OFFSETS, _INDICES, *[_FLOATS] * 3, types.int64
    return njit(types.void(*matrix, *arrays, types.int64, types.int64), nogil=True, cache=True)


@_product_of(types.float32, types.float32)
def multiply_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    row_scale: np.ndarray,
    column_scale: np.ndarray,
    diagonal: int,
    x: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Rows ``start:stop`` of a `SparseMap` times ``x``. An empty array stands for ones."""
    job = (indptr, indices, values, row_scale, column_scale, diagonal, x, out, start, stop)
    for column in range(0, x.shape[1], 128):
        used = min(x.shape[1] - column, 128)
        if used <= 8:
            _multiply_columns(zeros(8), column, used, job)
        elif used <= 16:
            _multiply_columns(halves(16), column, used, job)
        elif used <= 32:
            _multiply_columns(halves(32), column, used, job)
        elif used <= 64:
            _multiply_columns(halves(64), column, used, job)
        else:
            _multiply_columns(halves(128), column, used, job)


@cache
def multiply_rows_of(x: np.dtype, out: np.dtype) -> Any:
    """`multiply_rows` for arrays of these types, of which int16 is packed."""
    if x == out == np.float32:
        return multiply_rows
    return _product_of(from_dtype(x), from_dtype(out))(_multiply_packed_rows)


def _multiply_packed_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    row_scale: np.ndarray,
    column_scale: np.ndarray,
    diagonal: int,
    x: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    job = (indptr, indices, values, row_scale, column_scale, diagonal, x, out, start, stop)
    used = min(x.shape[1], out.shape[1])
    if used <= 16:
        _multiply_columns(zeros(16), np.int64(0), used, job)
    else:
        _multiply_columns(zeros(32), np.int64(0), used, job)


@njit(inline="always")
def _find_nonzero(values: np.ndarray, start: int, stop: int, found: np.ndarray) -> int:
    count = 0
    for position in range(start, stop):
        found[count] = position
        count += values[np.uint64(position)] != 0
    return count


@njit
def _add_rows(some: int | None, job: Any) -> None:
    rows, weights, base, stride, place = job
    used, one = 64 if some is None else some, np.float32(1)
    total = add_scaled(zeros(64), one, weights, place, used)
    for row in rows:
        total = add_scaled(total, weights[np.uint64(row)], weights, base + row * stride, used)
    store_scaled(total, one, weights, place, used)


@njit(nogil=True, cache=True)
def combine_dense_rows(
    matrix: np.ndarray, shares: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    """`combine_rows` for a dense matrix, by bands of rows that stay in the cache."""
    senders, width = np.empty(_BAND, np.int64), out.shape[1]
    for first in range(0, len(matrix), _BAND):
        band, base = shares[first : first + _BAND], np.int64(matrix[first].ctypes.data)
        for target in range(start, stop):
            weights, place = band[:, target], np.int64(out[target].ctypes.data)
            rows = senders[: _find_nonzero(weights, 0, len(band), senders)]
            for column in range(0, width if len(rows) else 0, 64):
                job = rows, weights, base + 4 * column, 4 * width, place + 4 * column
                if width - column >= 64:
                    _add_rows(None, job)
                else:
                    _add_rows(width - column, job)


@njit(
    types.void(
        _OFFSETS,
        _INDICES,
        _FLOATS,
        *[types.Array(types.float32, 2, "C", readonly=True), types.float32[:, ::1]],
        *[types.int64] * 2,
    ),
    nogil=True,
    cache=True,
    fastmath={"contract"},
)
def combine_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Add rows ``start:stop`` of ``shares.T @ CSR`` to ``out``, skipping the shares that are 0."""
    width = out.shape[1]
    dense_row = np.zeros(width, np.float32)
    receivers = np.empty(stop - start, np.int64)
    for row in range(len(indptr) - 1):
        count = _find_nonzero(shares[row], start, stop, receivers)
        first, last = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        # Adding whole vectors beats adding single entries once a row is a sixth full.
        as_dense = count > 1 and 6 * (last - first) > width
        if as_dense:
            for column in range(width):
                dense_row[column] = 0
            for entry in range(first, last):
                dense_row[np.uint64(indices[entry])] = values[entry]
        for target in receivers[:count]:
            share, total = shares[row, target], out[target]
            if as_dense:
                for column in range(width):
                    total[column] += share * dense_row[column]
            else:
                for entry in range(first, last):
                    total[np.uint64(indices[entry])] += share * values[entry]
