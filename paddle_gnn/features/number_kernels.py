"""Passes over many dense numbers, where NumPy's would take longer than reading them from disk."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def widen(halves: np.ndarray, out: np.ndarray) -> None:
    """The bits of float16 as those of float32, in operations that every processor has."""
    word = np.uint32
    for cell in range(len(out)):
        size, sign = word(halves[cell] & word(0x7FFF)), word(halves[cell] & word(0x8000))
        shifted = word(size << word(13))
        if size < 0x400:  # subnormal
            bits = np.float32(np.float32(np.int32(size)) * np.float32(2**-24)).view(word)
        else:
            bits = word(shifted + word((112 if size < 0x7C00 else 224) << 23))
        out[cell] = word(bits | word(sign << word(16)))


@njit(nogil=True, cache=True)
def power_sums(block: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """For each column, the sums of the first four powers of ``block - pivot``."""
    width = block.shape[1]
    first, second = np.zeros(width, block.dtype), np.zeros(width, block.dtype)
    third, fourth = np.zeros(width, block.dtype), np.zeros(width, block.dtype)
    for row in range(len(block)):
        for column in range(width):
            x = block[row, column] - pivot[column]
            first[column] += x
            second[column] += x * x
            third[column] += x * x * x
            fourth[column] += (x * x) * (x * x)
    sums = np.empty((4, width))
    for column in range(width):
        sums[0, column], sums[1, column] = first[column], second[column]
        sums[2, column], sums[3, column] = third[column], fourth[column]
    return sums
