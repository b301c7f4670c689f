"""Which kinds each merged edge had among the rows of an edge table."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from paddle_gnn.graph.adjacency import Adjacency, edge_keys
from paddle_gnn.graph.edge_summary import EdgeColumn, EdgeRows

MOST_ENTRIES, BYTES_PER_ENTRY = 20_000_000, 24
_BITS = 32


def kind_columns(columns: Sequence[EdgeColumn]) -> Iterator[tuple[int, int]]:
    """The position of each column whose kinds are kept, and the bit of its first value."""
    first = 0
    for position, column in enumerate(columns):
        if column.kind == "category" and first + len(column.values) <= _BITS:
            yield position, first
            first += len(column.values)


def entry_keys(adjacency: Adjacency) -> np.ndarray:
    """As `edge_keys` gives them. They are sorted."""
    return adjacency.targets().astype(np.int64) << 32 | adjacency.indices


def marking_kinds(
    rows: Iterable[EdgeRows], columns: Sequence[EdgeColumn], adjacency: Adjacency, kinds: np.ndarray
) -> Iterator[EdgeRows]:
    """The ``rows``. On the way, they set their bits in ``kinds``, one cell for each entry."""
    entries = entry_keys(adjacency)
    for pairs, cells in rows:
        bits = np.zeros(len(pairs), np.uint32)
        for position, first in kind_columns(columns):
            codes = cells[position]
            bits |= ((codes >= 0) << (first + codes.clip(min=0))).astype(np.uint32)
        keys = edge_keys(pairs, adjacency.directed)
        order = keys.argsort()[np.count_nonzero(keys < 0) :]  # sorted keys are found far faster
        np.bitwise_or.at(kinds, entries.searchsorted(keys[order]), bits.take(order, mode="wrap"))
        yield pairs, cells
