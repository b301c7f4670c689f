"""The Numba kernels of `FusedAttention`. Each takes the heads from ``first`` that ``alpha`` has."""

import numpy as np
from numba import njit, types

from paddle_gnn._runtime.simd import add_scaled, dot, store_scaled, zeros
from paddle_gnn.nn.kernels import is_kept

_LANES = 16
_OFFSETS, _INDICES, _FLOATS = (
    types.Array(dtype, 1, "C", readonly=True) for dtype in (types.int64, types.int32, types.float32)
)
_IN, _OUT = (types.Array(types.float32, 2, "C", readonly=fixed) for fixed in (True, False))
_FLOAT, _INT = types.float32, types.int64
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy"}


@njit(types.void(_OFFSETS, _INDICES, _FLOATS, _INDICES, _IN, _FLOAT, _INT, _OUT), **_OPTIONS)
def score_edges(
    indptr: np.ndarray,
    indices: np.ndarray,
    log_weights: np.ndarray,
    own: np.ndarray,
    scores: np.ndarray,
    slope: float,
    first: int,
    alpha: np.ndarray,
) -> None:
    """Each edge's score, less the largest at its target."""
    for index in range(len(alpha)):
        as_source, as_target = scores[first + index], scores[len(scores) // 2 + first + index]
        out = alpha[index]
        for row in range(len(own)):
            start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
            target, largest = as_target[own[row]], np.float32(-np.inf)
            for edge in range(start, stop):
                score = as_source[np.uint64(indices[edge])] + target
                score = max(score, slope * score)
                if len(log_weights):
                    score += log_weights[edge]
                out[edge] = score
                largest = score if score > largest else largest
            for edge in range(start, stop):
                out[edge] = max(out[edge] - largest, np.float32(-60))  # denormals are slow


@njit(types.void(_OFFSETS, _INDICES, _OUT, _IN, _INT, _INT, _FLOAT, _INT, _OUT), **_OPTIONS)
def sum_messages(
    indptr: np.ndarray,
    indices: np.ndarray,
    alpha: np.ndarray,
    z: np.ndarray,
    heads: int,
    first: int,
    dropout: float,
    seed: int,
    out: np.ndarray,
) -> None:
    """Scale ``alpha`` to sum to 1 at each target, and sum the messages that dropout keeps."""
    width, units, zero = z.shape[1], z.shape[1] // heads, np.float32(0)
    for index in range(len(alpha)):
        head, weights = first + index, alpha[index]
        for row in range(len(out)):
            start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
            total = zero
            for edge in range(start, stop):
                total += weights[edge]
            scale = np.float32(1) / total
            for edge in range(start, stop):
                weights[edge] *= scale
            for column in range(head * units, (head + 1) * units, _LANES):
                used, sums = min((head + 1) * units - column, _LANES), zeros(_LANES)
                base = np.int64(z.ctypes.data) + 4 * column
                for edge in range(start, stop):
                    kept = is_kept(seed + np.int64(edge) * heads + head, dropout)
                    weight = weights[edge] * np.float32(kept)
                    sums = add_scaled(sums, weight, base + 4 * width * indices[edge], used)
                place = np.int64(out.ctypes.data) + 4 * (row * width + column)
                store_scaled(sums, np.float32(1 / (1 - dropout)), place, used)


@njit(
    types.void(
        _OFFSETS, *[_INDICES] * 2, *[_IN] * 3, _FLOAT, _INT, _FLOAT, _INT, _IN, _IN, _OUT, _OUT
    ),
    **_OPTIONS,
)
def add_gradients(
    indptr: np.ndarray,
    indices: np.ndarray,
    own: np.ndarray,
    alpha: np.ndarray,
    z: np.ndarray,
    scores: np.ndarray,
    slope: float,
    first: int,
    dropout: float,
    seed: int,
    out: np.ndarray,
    gradient: np.ndarray,
    of_z: np.ndarray,
    of_scores: np.ndarray,
) -> None:
    """With g for a target's gradient, an edge's score gets α (g · its message − g · the sum)."""
    heads, width, one = len(scores) // 2, z.shape[1], np.float32(1)
    units, scale = width // heads, np.float32(1 / (1 - dropout))
    for index in range(len(alpha)):
        head, weights = first + index, alpha[index]
        as_source, of_source = scores[head], of_scores[head]
        for row in range(len(own)):
            target, of_target = scores[heads + head, own[row]], np.float32(0)
            for column in range(head * units, (head + 1) * units, _LANES):
                used, place = min((head + 1) * units - column, _LANES), 4 * (row * width + column)
                here = np.int64(gradient.ctypes.data) + place
                g = add_scaled(zeros(_LANES), one, here, used)
                usual = dot(g, np.int64(out.ctypes.data) + place, used)
                for edge in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                    source = np.uint64(indices[edge])
                    there = 4 * (indices[edge] * width + column)
                    kept = is_kept(seed + np.int64(edge) * heads + head, dropout) * scale
                    change = kept * dot(g, np.int64(z.ctypes.data) + there, used) - usual
                    change *= weights[edge] * (one if as_source[source] + target > 0 else slope)
                    of_source[source] += change
                    of_target += change
                    there += np.int64(of_z.ctypes.data)
                    sums = add_scaled(zeros(_LANES), one, there, used)
                    sums = add_scaled(sums, weights[edge] * kept, here, used)
                    store_scaled(sums, one, there, used)
            of_scores[heads + head, own[row]] += of_target
