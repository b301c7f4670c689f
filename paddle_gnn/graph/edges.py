"""Edges on their way into a graph: checked, and handed on a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError

# Node numbers [n, 2], with their weights or None.
EdgeChunk = tuple[np.ndarray, np.ndarray | None]
Pieces = Callable[[np.ndarray], Iterable[np.ndarray]]


@dataclass(frozen=True)
class EdgeStream:
    """About ``expected`` checked edges, in any order. Reading ``chunks`` may add to ``notes``.

    Repeats of an edge keep the largest weight, unless they are ``summed``.
    """

    chunks: Callable[[], Iterable[EdgeChunk]]
    expected: int
    weighted: bool = False
    directed: bool = False
    summed: bool = False
    notes: list[str] = field(default_factory=list)

    def cleaning_notes(self, given: int, self_loops: int, kept: int) -> list[str]:
        """What sorting did to ``given`` edge rows."""
        notes, repeats = list(self.notes), given - self_loops - kept
        if not self.directed and repeats < kept:
            notes.append("edges are taken as undirected (--directed keeps their direction)")
        if repeats:
            merged = f"{repeats:,} repeated{'' if self.directed else ' or reversed'} edge(s)"
            notes.append(f"{'summed' if self.summed else 'merged'} {merged}")
        if self_loops:
            notes.append(f"dropped {self_loops:,} self-loop(s); every node gets exactly one")
        return notes


def edges_of_matrix(matrix: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """The pairs and weights of a sparse ``A[source, target]``, whose repeated entries add up."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix is square, not of shape {matrix.shape}.")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"An adjacency matrix holds real numbers, not {matrix.dtype}.")
    entries = sp.coo_array(matrix, dtype=bool if matrix.dtype == bool else np.float32)
    if not getattr(matrix, "has_canonical_format", False):
        entries = entries.tocsr().tocoo()
    stored = slice(None) if entries.data.all() else entries.data != 0
    weights = entries.data[stored]
    pairs = np.column_stack([entries.row[stored], entries.col[stored]])
    return pairs, None if np.all(weights == 1) else weights


def as_pairs(edges: Any) -> np.ndarray:
    try:
        edges = np.asarray(edges)
    except ValueError as error:
        raise InputError(f"edges must have shape [E, 2]: {error}.") from error
    if edges.size == 0:
        return np.empty((0, 2), np.int32)
    if edges.ndim != 2 or edges.shape[1] != 2:
        hint = " Pass edges.T." if edges.ndim == 2 and len(edges) == 2 else ""
        raise InputError(f"edges must have shape [E, 2], not {list(edges.shape)}.{hint}")
    return edges


def node_numbers(pairs: np.ndarray) -> np.ndarray:
    if pairs.dtype.kind == "f" and np.all((np.abs(pairs) < 2**62) & (pairs == np.trunc(pairs))):
        return pairs.astype(np.int64)
    if pairs.dtype.kind not in "iu":
        raise InputError(
            f"edges must be node numbers, not {pairs.dtype}. "
            "For other ids, pass tables to pg.load(nodes=..., edges=...)."
        )
    return pairs


def checked_chunks(
    pairs: np.ndarray, weights: np.ndarray | None, num_nodes: int, ids: Any, pieces: Pieces
) -> Iterator[EdgeChunk]:
    first = 0
    for piece in filter(len, pieces(pairs)):
        piece = node_numbers(piece)
        if (lowest := piece.min()) < 0 or (highest := piece.max()) >= num_nodes:
            row = np.flatnonzero(((piece < 0) | (piece >= num_nodes)).any(axis=1))[0]
            hint = " If they count from 1, subtract 1." * bool(lowest > 0 and highest == num_nodes)
            raise InputError(
                f"Edge {first + row} is {piece[row].tolist()}, but nodes are 0 to "
                f"{num_nodes - 1}.{hint}"
            )
        own = None if weights is None else np.array(weights[first : first + len(piece)], "f4")
        if own is not None and len(bad := bad_weights(own)):
            source, target = piece[bad[0]] if ids is None else ids[piece[bad[0]]]
            raise InputError(
                f"The edge from {source} to {target} has weight {own[bad[0]]:g}. Weights must be "
                "finite and not negative."
            )
        yield piece, own
        first += len(piece)


def bad_weights(weights: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
