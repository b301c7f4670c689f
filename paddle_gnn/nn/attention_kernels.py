"""The Numba kernels of `FusedAttention`. The first axis of each float array is the head.

``scores`` is [heads, 2, sources], for a node as a source and as a target. ``alpha`` is [heads,
edges]. Dropout numbers an edge's heads from ``counter``, and the edges ``stride`` apart.
"""

from typing import Any

import numpy as np
from numba import njit, types

from paddle_gnn._runtime.simd import add_scaled, dot, prefetch, store_scaled, zeros
from paddle_gnn.nn.kernels import is_kept

_LANES, _EDGES_AHEAD = 8, 24
_OFFSETS, _INDICES, _FLOATS = (
    types.Array(dtype, 1, "C", readonly=True) for dtype in (types.int64, types.int32, types.float32)
)
_ALPHA, _HEADS = types.float32[:, ::1], types.float32[:, :, ::1]
_FLOAT, _DROPOUT = types.float32, (types.float32, types.int64, types.int64)
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy"}


@njit(types.void(_OFFSETS, _INDICES, _FLOATS, _INDICES, _HEADS, _FLOAT, _ALPHA), **_OPTIONS)
def score_edges(
    indptr: np.ndarray,
    indices: np.ndarray,
    log_weights: np.ndarray,
    own: np.ndarray,
    scores: np.ndarray,
    slope: float,
    alpha: np.ndarray,
) -> None:
    """Each edge's score, less the largest at its target."""
    for head in range(len(alpha)):
        as_source, as_target, out = scores[head, 0], scores[head, 1], alpha[head]
        for row in range(len(own)):
            start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
            target, largest = as_target[own[row]], np.float32(-np.inf)
            for edge in range(start, stop):
                score = as_source[np.uint64(indices[edge])] + target
                score = slope * score if slope * score > score else score
                if len(log_weights):
                    score += log_weights[edge]
                out[edge] = score
                largest = score if score > largest else largest
            for edge in range(start, stop):
                out[edge] = max(out[edge] - largest, np.float32(-60))  # denormals are slow


@njit(inline="always")
def _after_dropout(
    alpha: np.ndarray, dropout: float, counter: int, stride: int, out: np.ndarray
) -> None:
    scale, zero = np.float32(1 / (1 - dropout)), np.float32(0)
    for edge in range(len(alpha)):
        out[edge] = alpha[edge] * (scale if is_kept(counter + edge * stride, dropout) else zero)


@njit
def _coming(indices: np.ndarray, edge: Any) -> Any:
    """A source that will soon be read, which the CPU cannot guess."""
    return indices[min(edge + np.uint64(_EDGES_AHEAD), np.uint64(len(indices) - 1))]


@njit(types.void(_OFFSETS, _INDICES, _ALPHA, _HEADS, *_DROPOUT, _HEADS), **_OPTIONS)
def sum_messages(
    indptr: np.ndarray,
    indices: np.ndarray,
    alpha: np.ndarray,
    z: np.ndarray,
    dropout: float,
    counter: int,
    stride: int,
    out: np.ndarray,
) -> None:
    """Scale ``alpha`` to sum to 1 at each target, and sum the messages that dropout keeps."""
    units, kept = z.shape[2], np.empty(len(indices), np.float32)
    for head in range(len(alpha)):
        weights = alpha[head]
        base, sums_at = np.int64(z[head].ctypes.data), np.int64(out[head].ctypes.data)
        _after_dropout(weights, dropout, counter + head, stride, kept)
        for row in range(out.shape[1]):
            start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
            for column in range(0, units, _LANES):
                used, sums, total = min(units - column, _LANES), zeros(_LANES), np.float32(0)
                for edge in range(start, stop):
                    prefetch(base + 4 * (_coming(indices, edge) * units + column))
                    there = base + 4 * (indices[edge] * units + column)
                    sums = add_scaled(sums, kept[edge], z, there, used)
                    total += weights[edge]
                scale = np.float32(1) / total
                store_scaled(sums, scale, out, sums_at + 4 * (row * units + column), used)
            for edge in range(start, stop):
                weights[edge] *= scale


@njit(
    types.void(_OFFSETS, _INDICES, _INDICES, _ALPHA, _FLOAT, *_DROPOUT, *[_HEADS] * 6), **_OPTIONS
)
def add_gradients(
    indptr: np.ndarray,
    indices: np.ndarray,
    own: np.ndarray,
    alpha: np.ndarray,
    slope: float,
    dropout: float,
    counter: int,
    stride: int,
    z: np.ndarray,
    scores: np.ndarray,
    out: np.ndarray,
    gradient: np.ndarray,
    grad_z: np.ndarray,
    grad_scores: np.ndarray,
) -> None:
    """With g for a target's gradient, an edge's score gets α (g · its message − g · the sum)."""
    units, one, kept = z.shape[2], np.float32(1), np.empty(len(indices), np.float32)
    slopes = np.array([slope, one], np.float32)  # a branch here would often be mispredicted
    for head in range(len(alpha)):
        weights, as_source, grad_source = alpha[head], scores[head, 0], grad_scores[head, 0]
        z_at, of_z_at = np.int64(z[head].ctypes.data), np.int64(grad_z[head].ctypes.data)
        out_at, g_at = np.int64(out[head].ctypes.data), np.int64(gradient[head].ctypes.data)
        _after_dropout(weights, dropout, counter + head, stride, kept)
        for row in range(len(own)):
            target, grad_target = scores[head, 1, own[row]], np.float32(0)
            for column in range(0, units, _LANES):
                used, here = min(units - column, _LANES), 4 * (row * units + column)
                g = add_scaled(zeros(_LANES), one, gradient, g_at + here, used)
                usual = dot(g, out_at + here, used)
                for edge in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                    ahead = 4 * (_coming(indices, edge) * units + column)
                    prefetch(z_at + ahead)
                    prefetch(of_z_at + ahead)
                    source, there = np.uint64(indices[edge]), 4 * (indices[edge] * units + column)
                    change = kept[edge] * dot(g, z_at + there, used) - weights[edge] * usual
                    change *= slopes[np.uint64(as_source[source] + target > 0)]
                    grad_source[source] += change
                    grad_target += change
                    sums = add_scaled(zeros(_LANES), one, grad_z, of_z_at + there, used)
                    sums = add_scaled(sums, kept[edge], gradient, g_at + here, used)
                    store_scaled(sums, one, grad_z, of_z_at + there, used)
            grad_scores[head, 1, own[row]] += grad_target
