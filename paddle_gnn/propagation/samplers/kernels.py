"""Numba kernels for the samplers of subgraphs."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def induce(
    indptr: np.ndarray, indices: np.ndarray, nodes: np.ndarray, bits: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``bits`` marks the nodes meanwhile, since it stays in the cache and ``places`` does not."""
    most = 0
    for place, node in enumerate(nodes):
        bits[node >> 3] |= 1 << (node & 7)
        places[node] = place
        most += min(indptr[node + 1] - indptr[node], len(nodes))
    starts, entries, count = np.zeros(len(nodes) + 1, np.int64), np.empty(most + 1, np.int64), 0
    for place, node in enumerate(nodes):
        for entry in range(indptr[node], indptr[node + 1]):
            source = np.uint64(indices[np.uint64(entry)])
            entries[np.uint64(count)] = entry
            count += (bits[source >> np.uint64(3)] >> (source & np.uint64(7))) & 1 == 1
        starts[place + 1] = count
    sources = np.empty(count, np.int32)
    for at in range(count):
        sources[at] = places[indices[entries[at]]]
    for node in nodes:
        bits[node >> 3] = 0
    return starts, sources, entries[:count]


@njit(nogil=True, cache=True)
def shares_seen(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    column_scale: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Of each row's weight, the share of the entries with a count. Empty arrays stand for ones."""
    shares = np.ones(len(indptr) - 1, np.float32)
    for row in range(len(shares)):
        seen = total = 0.0
        if counts[indptr[row] : indptr[row + 1]].any():
            for entry in range(indptr[row], indptr[row + 1]):
                weight = values[entry] if len(values) else 1.0
                weight *= column_scale[indices[entry]] if len(column_scale) else 1.0
                total, seen = total + weight, seen + weight * (counts[entry] > 0)
        shares[row] = seen / total if seen else 1
    return shares
