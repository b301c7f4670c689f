"""Who sends to whom: an edge list cleaned and sorted into compressed rows."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from paddle_gnn.threads import even_bounds, run_blocks, thread_count

MAX_NODES = 2**31 - 1
_CACHED_KEYS = 1 << 17


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Row ``t`` lists the sources that send to target ``t``: sorted, once each, never ``t``.

    ``indptr`` is int64 and ``indices`` int32. ``weights`` is float32, or None where all are 1.
    An undirected edge stands in both of its rows.
    """

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None = None
    directed: bool = False

    @property
    def num_nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def num_edges(self) -> int:
        return len(self.indices) // (1 if self.directed else 2)

    def neighbour_counts(self) -> np.ndarray:
        return np.diff(self.indptr)

    def targets(self) -> np.ndarray:
        """The row of each entry of ``indices``."""
        return np.repeat(np.arange(self.num_nodes, dtype=np.int32), self.neighbour_counts())

    def to_scipy(self) -> sp.csr_array:
        """A, with ``A[target, source]`` the weight."""
        weights = np.ones(len(self.indices), np.float32) if self.weights is None else self.weights
        shape = (self.num_nodes, self.num_nodes)
        return sp.csr_array((weights, self.indices, self.indptr), shape=shape)


def edge_keys(edges: np.ndarray, directed: bool) -> np.ndarray:
    """``target << 32 | source`` for each edge, then for each reverse; -1 for a self-loop."""
    keys = np.empty((1 if directed else 2, len(edges)), np.int64)

    def fill(start: int, stop: int) -> None:
        source, target = edges[start:stop].T.astype(np.int64, copy=False)
        loops = np.flatnonzero(source == target)
        for block, high, low in zip(keys[:, start:stop], (target, source), (source, target)):
            np.left_shift(high, 32, out=block)
            block |= low
            block[loops] = -1

    run_blocks(fill, even_bounds(len(edges), 0, _CACHED_KEYS))
    return keys.ravel()


def rows_from_keys(
    keys: np.ndarray, weights: np.ndarray | None, first_row: int, stop_row: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """``indptr``, ``indices`` and weights of a range of rows. Reorders ``keys`` in place.

    An edge that is given more than once keeps its largest weight.
    """
    if weights is None:
        _sort_in_threads(keys)
    else:
        order = np.argsort(keys)
        keys, weights = keys[order], weights[order]
    loops = int(np.searchsorted(keys, 0))
    keys = keys[loops:]
    bounds = even_bounds(len(keys), 0, _CACHED_KEYS)
    is_first = np.ones(len(keys), bool)

    def mark(start: int, stop: int) -> int:
        second = max(start, 1)
        if second < stop:
            np.not_equal(keys[second:stop], keys[second - 1 : stop - 1], out=is_first[second:stop])
        return int(np.count_nonzero(is_first[start:stop]))

    ends = np.cumsum([0, *run_blocks(mark, bounds)])
    offsets = dict(zip(bounds, ends))
    indices = np.empty(ends[-1], np.int32)
    indptr = np.full(stop_row - first_row + 1, ends[-1], np.int64)

    def compact(start: int, stop: int) -> None:
        kept = keys[start:stop][is_first[start:stop]]
        indices[offsets[start] : offsets[stop]] = kept  # the cast keeps the low half
        # A block fills in the rows that begin in it.
        low = (keys[start - 1] >> 32) + 1 if start else first_row
        high = (keys[stop - 1] >> 32) + 1
        begins = np.searchsorted(kept, np.arange(low, high, dtype=np.int64) << 32)
        indptr[low - first_row : high - first_row] = offsets[start] + begins

    if len(keys):
        run_blocks(compact, bounds)
    if weights is not None:
        weights = np.maximum.reduceat(weights[loops:], np.flatnonzero(is_first))
    return indptr, indices, weights


def _sort_in_threads(keys: np.ndarray) -> None:
    bounds = [0, len(keys)]
    while len(bounds) <= thread_count() and bounds[1] > _CACHED_KEYS:
        run_blocks(lambda start, stop: keys[start:stop].partition((stop - start) // 2), bounds)
        bounds = sorted(bounds + [(a + b) // 2 for a, b in zip(bounds, bounds[1:])])
    run_blocks(lambda start, stop: keys[start:stop].sort(), bounds)


def build_adjacency(
    edges: np.ndarray, num_nodes: int, weights: np.ndarray | None = None, directed: bool = False
) -> tuple[Adjacency, int]:
    """The adjacency of checked ``edges`` [E, 2], and the number of self-loops left out."""
    keys = edge_keys(edges, directed)
    self_loops = int(np.count_nonzero(keys[: len(edges)] < 0))
    if weights is not None and not directed:
        weights = np.tile(weights, 2)
    arrays = rows_from_keys(keys, weights, 0, num_nodes)
    for array in arrays:
        if array is not None:
            array.flags.writeable = False
    return Adjacency(*arrays, directed), self_loops
