"""Single passes over a layer's output, its gradient and its weights."""

import numpy as np
from numba import njit, types

_MATRIX = types.Array(types.float32, 2, "C")
_INPUT = types.Array(types.float32, 2, "C", readonly=True)
_VECTOR = types.Array(types.float32, 1, "C", readonly=True)
_CELLS = types.float32[::1]
_LONGS = types.Array(types.int64, 1, "C", readonly=True)


@njit(inline="always")
def is_kept(counter: int, dropout: float) -> bool:
    """Whether dropout keeps the cell with this number, by a hash of it."""
    word = np.uint32
    # Numba widens each product to 64 bits; the casts let LLVM use 32-bit lanes.
    noise = word(word(counter) * word(0x9E3779B1))
    noise = word(word(noise ^ (noise >> word(16))) * word(0x85EBCA6B))
    noise = word(word(noise ^ (noise >> word(13))) * word(0xC2B2AE35))
    return noise >= word(dropout * 4294967295.0)  # type: ignore[return-value]


@njit(types.void(_MATRIX, _VECTOR, *[types.float32] * 2, types.uint32), nogil=True, cache=True)
def activate(x: np.ndarray, bias: np.ndarray, floor: float, dropout: float, counter: int) -> None:
    """``x = dropout(max(x + bias, floor))``, where the cells are numbered from ``counter``."""
    scale, zero = np.float32(1 / (1 - dropout)), np.float32(0)
    for row in range(x.shape[0]):
        first = np.uint32(counter + row * x.shape[1])
        for column in range(x.shape[1]):
            value = max(x[row, column] + bias[column], floor) * scale
            x[row, column] = value if is_kept(first + column, dropout) else zero


@njit(
    types.Array(types.float32, 1, "C")(_INPUT, _INPUT, types.float32, _MATRIX),
    nogil=True,
    cache=True,
)
def activation_gradient(
    gradient: np.ndarray, output: np.ndarray, dropout: float, out: np.ndarray
) -> np.ndarray:
    """Fill ``out`` and return its column sums. The output's zeros are the mask: none is stored."""
    sums = np.zeros(out.shape[1], np.float32)
    scale, zero = np.float32(1 / (1 - dropout)), np.float32(0)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            cell = output[row, column]
            slope = scale + min(cell, zero)  # only ELU goes below 0, where its slope is 1 + itself
            value = gradient[row, column] * (slope if cell != zero else zero)
            out[row, column] = value
            sums[column] += value
    return sums


@njit(
    (
        _LONGS,
        types.Array(types.int32, 1, "C", readonly=True),
        _VECTOR,
        _LONGS,
        types.float32,
        types.int64,
    ),
    nogil=True,
    cache=True,
)
def drop_entries(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    numbers: np.ndarray,
    dropout: float,
    counter: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The CSR entries that dropout keeps, scaled. Without ``numbers`` they count up in order."""
    starts = np.zeros(len(indptr), np.int64)
    columns, kept = np.empty(len(indices), np.int32), np.empty(len(indices), np.float32)
    count, scale = np.uint64(0), np.float32(1 / (1 - dropout))
    for row in range(len(indptr) - 1):
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            columns[count], kept[count] = indices[entry], values[entry] * scale
            number = numbers[entry] if len(numbers) else np.int64(entry)
            count += np.uint64(is_kept(counter + number, dropout))
        starts[row + 1] = count
    return starts, columns[:count], kept[:count]


@njit(types.void(_CELLS, types.float32, _CELLS), nogil=True, cache=True)
def add_multiple(total: np.ndarray, factor: float, addend: np.ndarray) -> None:
    for cell in range(len(total)):
        total[cell] += factor * addend[cell]


@njit(types.void(*[_CELLS] * 6, *[types.float32] * 4), nogil=True, cache=True, error_model="numpy")
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    beta1_power: np.ndarray,
    beta2_power: np.ndarray,
    rate: float,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> None:
    """Adam (Kingma and Ba 2015), on the state that Paddle's optimiser keeps."""
    one = np.float32(1)
    correction = np.sqrt(one - beta2_power[0])
    step, floor = rate * correction / (one - beta1_power[0]), epsilon * correction
    for cell in range(len(weights)):
        slope = gradient[cell]
        means[cell] = mean = beta1 * means[cell] + (one - beta1) * slope
        squares[cell] = square = beta2 * squares[cell] + (one - beta2) * slope * slope
        weights[cell] -= step * (mean / (np.sqrt(square) + floor))
    beta1_power[0] *= beta1
    beta2_power[0] *= beta2
