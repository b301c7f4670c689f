"""Random edges, labels and features as functions of their position, with no state to keep.

Each run of C consecutive nodes (a row) holds one node of each community, rotated by a hash of the
row. So a node's community, and a community's node in any row, both take a few operations.
"""

import numpy as np
from numba import njit

_EDGES, _ROTATION, _SHUFFLE, _LABELLED, _MISLABELLED, _PART, _NOISE = range(7)
_MISLABELLED_SHARE = 0.15  # keeps even a dense graph from being solved perfectly
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SUM_MEAN, _SUM_DEVIATION = 2 * 65535, 65536 / 3**0.5  # of four uniform 16-bit numbers

kernel = njit(cache=True, nogil=True, error_model="numpy")


@kernel
def _bits(key: np.uint64, position: int) -> np.uint64:
    """Output number ``position`` of the SplitMix64 generator that starts at ``key``."""
    x = key + np.uint64(position) * _GOLDEN
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@kernel
def _uniform(key: np.uint64, position: int) -> float:
    return float(np.int64(_bits(key, position) >> np.uint64(11))) * 2.0**-53


@kernel
def _below(key: np.uint64, position: int, limit: int) -> int:
    return int(_uniform(key, position) * limit)


@kernel
def _community(keys: np.ndarray, node: int, classes: int) -> int:
    row = node // classes
    return (node - _below(keys[_ROTATION], row, classes)) % classes


@kernel
def _node_in_row(keys: np.ndarray, row: int, community: int, classes: int) -> int:
    column = community + _below(keys[_ROTATION], row, classes)
    return row * classes + (column if column < classes else column - classes)


@kernel
def _shuffled(key: np.uint64, position: int, length: int, bits: int) -> int:
    """A permutation of ``range(length)``: one of ``range(2**bits)``, repeated until in range."""
    mask, offset = (1 << bits) - 1, int(key >> np.uint64(33))
    while True:
        for multiplier in (0x2C1B3C6D, 0x297A2D39, 0x5BD1E995):
            position = (position * multiplier + offset) & mask
            position ^= position >> (bits // 2 + 1)
        if position < length:
            return position


@kernel
def fill_edges(
    out: np.ndarray, first: int, keys: np.ndarray, nodes: int, classes: int, homophily: float
) -> None:
    full_rows, bits = nodes // classes, 1
    while 1 << bits <= full_rows:
        bits += 1
    key = keys[_EDGES]
    for edge in range(len(out)):
        draw = 5 * (first + edge)
        community = _below(key, draw, classes)
        for end in range(2):
            if end == 1 and _uniform(key, draw + 1) >= homophily:
                community = _below(key, draw + 2, classes)
            size = full_rows + (_node_in_row(keys, full_rows, community, classes) < nodes)
            u = _uniform(key, draw + 3 + end)
            popularity_rank = int(size * u * u * np.sqrt(u))  # u ** synthetic.SKEW
            row = _shuffled(_bits(keys[_SHUFFLE], community), popularity_rank, size, bits)
            out[edge, end] = _node_in_row(keys, row, community, classes)


@kernel
def fill_features(out: np.ndarray, first: int, keys: np.ndarray, centres: np.ndarray) -> None:
    width, key = out.shape[1], keys[_NOISE]
    for row in range(len(out)):
        centre = centres[_community(keys, first + row, len(centres))]
        for column in range(width):
            x = np.int64(_bits(key, (first + row) * width + column))
            total = (x & 65535) + (x >> 16 & 65535) + (x >> 32 & 65535) + (x >> 48 & 65535)
            out[row, column] = centre[column] + (total - _SUM_MEAN) * (1 / _SUM_DEVIATION)


@kernel
def fill_labels(out: np.ndarray, first: int, keys: np.ndarray, classes: int, share: float) -> None:
    for node in range(first, first + len(out)):
        if _uniform(keys[_LABELLED], node) >= share:
            out[node - first] = -1
        elif _uniform(keys[_MISLABELLED], 2 * node) < _MISLABELLED_SHARE:
            out[node - first] = _below(keys[_MISLABELLED], 2 * node + 1, classes)
        else:
            out[node - first] = _community(keys, node, classes)


@kernel
def fill_parts(
    out: np.ndarray, first: int, keys: np.ndarray, share: float, train: float, val: float
) -> None:
    for node in range(first, first + len(out)):
        u = _uniform(keys[_PART], node)
        part = int(u >= train) + int(u >= train + val)
        out[node - first] = part if _uniform(keys[_LABELLED], node) < share else -1
