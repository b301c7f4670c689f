"""The Numba kernels that find extremes among neighbours, and walk a `Forest`."""

import numpy as np
from numba import njit


@njit(nogil=True, cache=True)
def find_extremes(
    indptr: np.ndarray, indices: np.ndarray, x: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """The least of each column over a row's neighbours, then the greatest. Without any, zeros."""
    width = x.shape[1]
    for at in range(len(rows)):
        start, stop = indptr[rows[at]], indptr[rows[at] + 1]
        least, greatest = out[at, :width], out[at, width:]
        for column in range(width):
            least[column] = greatest[column] = x[indices[start], column] if stop > start else 0
        for entry in range(start + 1, stop):
            cells = x[indices[entry]]
            for column in range(width):
                least[column] = min(least[column], cells[column])
                greatest[column] = max(greatest[column], cells[column])


@njit(nogil=True, cache=True)
def sum_leaves(
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    """Tree ``t`` adds to the column ``t % width`` of ``out``.

    A block of rows goes down a tree level by level, so that no row waits for another's branch.
    """
    nodes = np.empty(len(table), np.uint32)
    for tree in range(len(roots)):
        nodes[:], moved = roots[tree], True
        while moved:
            moved = False
            for row in range(len(table)):
                node = nodes[row]
                side = np.uint32(table[row, np.uint32(columns[node])] > thresholds[node])
                nodes[row] = children[node, side]
                moved |= nodes[row] != node
        output = tree % out.shape[1]
        for row in range(len(table)):
            out[row, output] += values[nodes[row]]
