"""Who sends to whom: an edge list cleaned and sorted into compressed rows."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.threads import even_bounds, run_blocks

_CACHED_KEYS = 1 << 17
_WORTH_COMPILING = 60_000

# Compressed rows: their offsets, their columns, and their values or None.
Rows = tuple[np.ndarray, np.ndarray, np.ndarray | None]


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

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None

    def lengths(self, nodes: np.ndarray) -> np.ndarray:
        return self.indptr[nodes + 1] - self.indptr[nodes]

    def rows(self, nodes: np.ndarray) -> Rows:
        return take_rows((self.indptr, self.indices, self.weights), nodes)

    def targets(self) -> np.ndarray:
        """The row of each entry of ``indices``."""
        return np.repeat(np.arange(self.num_nodes, dtype=np.int32), self.neighbour_counts())

    def to_scipy(self) -> sp.csr_array:
        """A, with ``A[target, source]`` the weight."""
        weights = np.ones(len(self.indices), np.float32) if self.weights is None else self.weights
        shape = (self.num_nodes, self.num_nodes)
        return sp.csr_array((weights, self.indices, self.indptr), shape=shape)


def distinct(*nodes: np.ndarray) -> np.ndarray:
    """``np.unique`` of them all, at a fraction of its fixed cost."""
    (every := np.concatenate(nodes)).sort()
    is_first = np.empty(len(every), bool)
    is_first[:1], is_first[1:] = True, every[1:] > every[:-1]
    return every[is_first]


def row_entries(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of some sparse rows once they are picked out, and their entries' places."""
    offsets = np.zeros(len(starts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets, (starts - offsets[:-1]).repeat(counts) + np.arange(offsets[-1])


def take_rows(whole: Rows, rows: np.ndarray) -> Rows:
    starts = whole[0][rows]
    offsets, places = row_entries(starts, whole[0][rows + 1] - starts)
    return offsets, whole[1][places], None if whole[2] is None else whole[2][places]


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
    keys: np.ndarray, weights: np.ndarray | None, first_row: int, stop_row: int, summed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """`compress_rows` for `edge_keys`: the halves of a key are an int32 source and target."""
    edges = keys.view(np.int32).reshape(-1, 2)
    return compress_rows(edges, weights, first_row, stop_row - first_row, False, summed)


def compress_rows(
    edges: np.ndarray,
    weights: np.ndarray | None,
    first_row: int,
    rows: int,
    mirrored: bool,
    summed: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """``indptr``, ``indices`` and weights of ``rows`` rows from ``first_row``: all the targets.

    ``mirrored`` adds each edge's reverse. Self-loops go, and repeats keep the largest weight or
    are ``summed``.
    """
    if len(edges) > _WORTH_COMPILING:
        from paddle_gnn.graph import adjacency_kernels

        return adjacency_kernels.compress_rows(edges, weights, first_row, rows, mirrored, summed)
    is_narrow = edges.max(initial=0) < 1 << 16
    kind, bits = (np.uint32, np.uint32(16)) if is_narrow else (np.uint64, np.uint64(32))
    sources, targets = edges.T.astype(kind)
    keys = targets << bits | sources
    keys = np.append(keys, sources << bits | targets) if mirrored else keys
    if weights is None:
        keys.sort()
    else:
        keys = keys.take(order := keys.argsort(kind="stable"))
    sources, targets = keys & ((kind(1) << bits) - kind(1)), keys >> bits
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    kept = is_first & (sources != targets)
    if weights is not None:
        merge = np.add if summed else np.maximum
        merged = merge.reduceat(weights.take(order, mode="wrap"), np.flatnonzero(is_first))
        weights = merged[kept[is_first]]
    lengths = np.bincount(targets[kept].astype(np.int64) - first_row, minlength=rows)
    return np.append(0, lengths.cumsum()), sources[kept].astype(np.int32), weights


def build_adjacency(
    edges: np.ndarray,
    num_nodes: int,
    weights: np.ndarray | None = None,
    directed: bool = False,
    summed: bool = False,
) -> tuple[Adjacency, int]:
    """The adjacency of checked ``edges`` [E, 2], and the number of self-loops left out."""
    self_loops = run_blocks(
        lambda start, stop: np.count_nonzero(edges[start:stop, 0] == edges[start:stop, 1]),
        even_bounds(len(edges), 4 * len(edges)),
    )
    arrays = compress_rows(edges, weights, 0, num_nodes, not directed, summed)
    for array in arrays:
        if array is not None:
            array.flags.writeable = False
    return Adjacency(*arrays, directed), int(sum(self_loops))
