"""The softmax of many rows in Numba. NumPy pays for each short row, several times over."""

import numpy as np
from numba import njit, types

_INPUT = types.Array(types.float32, 2, "C", readonly=True)
_VECTOR = types.Array(types.float32, 1, "C", readonly=True)
_CACHED_CELLS = 2048


@njit(fastmath={"contract"})
def _exponentiate(values: np.ndarray) -> None:
    """In place: e^x = 2^n e^r, with Taylor's series for the small r. It saturates at e^±70."""
    real = np.float32
    for cell in range(len(values)):
        x = real(-70) if values[cell] < real(-70) else values[cell]
        x = real(70) if x > real(70) else x
        n = np.rint(x * real(1.442695041))
        r = x - n * real(0.693359375) + n * real(2.12194440e-4)  # log 2, in two parts
        tail = real(1 / 24) + r * (real(1 / 120) + r * real(1 / 720))
        series = real(1) + r * (real(1) + r * (real(1 / 2) + r * (real(1 / 6) + r * tail)))
        biased = real(n + real(2**23 + 127)).view(np.int32)
        values[cell] = series * np.int32(biased << 23).view(real)


@njit(
    types.float32[::1](_INPUT, _VECTOR, _VECTOR, types.float32[:, ::1]),
    nogil=True,
    cache=True,
    error_model="numpy",
    fastmath={"reassoc"},
)
def softmax(
    logits: np.ndarray, origins: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """`tasks._softmax`. ``out`` must not be ``logits``, or no loop is vectorised."""
    rows, width = logits.shape
    sums, step = np.empty(rows, np.float32), 1 + _CACHED_CELLS // width
    for first in range(0, rows, step):
        band = range(np.uint64(first), np.uint64(min(first + step, rows)))
        for row in band:
            origin = origins[row]
            for column in range(width):
                out[row, column] = logits[row, column] - origin
        _exponentiate(out[first : first + step].ravel())
        for row in band:
            total = np.float32(0)
            for column in range(width):
                total += out[row, column]
            sums[row] = total
        for row in band:
            share = weights[row] / sums[row]
            for column in range(width):
                out[row, column] *= share
    return sums
