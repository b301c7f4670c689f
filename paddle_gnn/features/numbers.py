"""A graph's numeric columns, checked and read in blocks: the same in memory and on disk."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.buffers import read_only
from paddle_gnn._runtime.mapped import gather, release, resident, windows
from paddle_gnn._runtime.threads import even_bounds, one_ahead, run_blocks
from paddle_gnn.errors import InputError
from paddle_gnn.features.kind import Rows
from paddle_gnn.features.layout import (
    cached_bounds,
    cells_of,
    is_finite,
    sparse_if_mostly_zero,
    take_columns,
    to_dense,
    with_cells,
)
from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import row_entries
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.blocks import row_bounds

Result = TypeVar("Result")
_PANEL_BYTES = 1 << 28
_WORTH_COMPILING = 20_000_000  # cells
_FEWEST_BLOCK_ROWS = 256  # so that a result for each column is small beside its block


class Numbers:
    """``graph.features``, in float32 or float64."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.num_rows, self.num_columns = graph.features.shape
        self.is_dense = isinstance(graph.features, np.ndarray)
        self._empty: int | None = None  # of a store, once a pass has counted them
        self.are_many = graph.features.size > _WORTH_COMPILING

    def take(self, rows: Rows) -> Matrix:
        """Rows without an infinite cell."""
        if isinstance(rows, slice) and rows == slice(0, self.num_rows):
            return self._whole[0]
        return self._checked(self._read(rows), rows)[0]

    def count_empty(self) -> int:
        if self.graph.store is None:
            return self._whole[1]
        if self._empty is None:
            deque(self._windows(), 0)
        return self._empty or 0

    @cached_property
    def _whole(self) -> tuple[Matrix, int]:
        features = self.graph.features
        matrix = sparse_if_mostly_zero(self._loaded(features))
        return self._checked(matrix, slice(0, self.num_rows))

    def _read(self, rows: Rows) -> Matrix:
        features = self.graph.features
        if isinstance(features, np.ndarray):
            block = features[rows] if isinstance(rows, slice) else gather(features, rows)
            return sparse_if_mostly_zero(self._loaded(block))
        # SciPy's own indexing would first copy all of a store's indices to the type of its offsets.
        if isinstance(rows, slice):
            offsets = features.indptr[rows.start : rows.stop + 1]
            indptr, entries = offsets - offsets[0], slice(offsets[0], offsets[-1])
            values, indices = resident(features.data[entries]), resident(features.indices[entries])
        else:
            indptr, places = _row_entries(self.graph, features.indptr, rows)
            values, indices = gather(features.data, places), gather(features.indices, places)
        release(features.indptr)
        shape = (len(indptr) - 1, self.num_columns)
        return sp.csr_array((_widened(values), indices, indptr.astype(indices.dtype)), shape=shape)

    def _loaded(self, block: Matrix) -> Matrix:
        """In memory, and in float32 or float64."""
        if block.dtype != np.float16 or not (self.are_many and self.is_dense):
            return _widened(resident(block))
        from paddle_gnn.features.number_kernels import widen

        out, start = buffers.empty(*block.shape), 0
        for window in windows(block):
            halves = read_only(window.ravel().view(np.uint16))
            widen(halves, out[start : start + len(window)].ravel().view(np.uint32))
            start += len(window)
        return out

    def _checked(self, matrix: Matrix, rows: Rows) -> tuple[Matrix, int]:
        """The matrix, and the number of its empty cells."""
        if is_finite(matrix):
            return matrix, 0
        cells = cells_of(matrix)
        if (infinite := np.isinf(cells)).any():
            row, column = (where[0] for where in with_cells(matrix, infinite).nonzero())
            node = rows.start + row if isinstance(rows, slice) else rows[row]
            names = self.graph.feature_names
            raise InputError(
                f"Node {self.graph.node_ids(np.array([node]))[0]} has an infinite value, or one "
                f"past 3e38, in {names[column] if names else f'feature {column}'}. Give a number "
                "or leave the cell empty."
            )
        return matrix, int(np.count_nonzero(np.isnan(cells)))

    def _slices(self) -> list[slice]:
        features: Any = self.graph.features
        # Dense rows have no entries to count.
        indptr = np.broadcast_to(0, self.num_rows + 1) if self.is_dense else features.indptr
        bounds = row_bounds(indptr, self.num_columns if self.is_dense else 0)
        return [slice(*pair) for pair in pairwise(bounds)]

    def _windows(self) -> Iterator[Matrix]:
        if self.graph.store is not None:
            empty = 0
            read = (self._checked(self._read(rows), rows) for rows in self._slices())
            for window, count in one_ahead(read) if self.are_many else read:
                empty += count
                yield window
            self._empty = empty
        elif isinstance(whole := self._whole[0], np.ndarray):
            yield from (whole[rows] for rows in self._slices())
        else:
            yield whole

    def scan(self, job: Callable[[Matrix], Result], columns: np.ndarray) -> Iterator[Result]:
        """What ``job`` makes of these columns, for one block of rows after another."""
        for window in self._windows():
            in_blocks = _in_cache if isinstance(window, np.ndarray) else _in_pieces
            yield from in_blocks(window, job, columns)

    def scan_dense(self, job: Callable[[Any], Result], columns: np.ndarray) -> Iterator[Result]:
        """`scan`, with the zeros of sparse blocks filled in."""
        for window in self._windows():
            if isinstance(window, np.ndarray):
                yield from _in_cache(window, job, columns)
            else:
                narrow = take_columns(window, columns)
                for start, stop in pairwise(cached_bounds(narrow, _FEWEST_BLOCK_ROWS)):
                    yield job(to_dense(narrow[start:stop]))

    def sums(self, of: Callable[[np.ndarray], np.ndarray], columns: np.ndarray) -> np.ndarray:
        """For each column, the sum ``of`` its cells. A cell of 0 must add nothing."""
        total = np.zeros(len(columns))
        for part in self.scan(lambda block: column_sums(block, of(cells_of(block))), columns):
            total += part
        return total

    def sorted_columns(self, columns: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Positions in ``columns``, a sorted row for each, and how many zeros the row leaves out.

        A row holds enough of its zeros to have the column's median, and ends in NaN if it is short.
        """
        lengths = np.full(len(columns), self.num_rows)
        if not self.is_dense:
            filled = self.sums(lambda cells: cells != 0, columns).astype(np.int64)
            lengths = np.minimum(2 * filled + 1, lengths)
        store = self.graph.store
        room = _PANEL_BYTES if store is None else store.spare_memory() // 2
        cell_bytes = 14 if self.is_dense else 48
        sizes = np.frexp(lengths)[1]  # columns of like length share a panel
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            needed = cell_bytes * int(lengths[alike].max())
            if store is not None and needed > room:
                store.require_memory(needed, f"Reading the columns of {self.graph.name}")
            step = max(room // needed, 1)
            for some in np.split(alike, range(step, len(alike), step)):
                panel = self._panel(columns[some], lengths[some])
                _sort_rows(panel)
                yield some, panel, self.num_rows - lengths[some]

    def _panel(self, columns: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        dtype = np.promote_types(self.graph.features.dtype, np.float32)
        panel = np.zeros((len(columns), lengths.max()), dtype)
        if lengths.min() == self.num_rows:
            start = 0
            for block in self.scan_dense(np.transpose, columns):
                panel[:, start : start + block.shape[1]] = block
                start += block.shape[1]
            return panel
        stored = sp.vstack(list(self.scan(sp.csr_array, columns)), "csr").tocsc()
        stored.eliminate_zeros()
        places = np.arange(panel.shape[1])
        panel[places < np.diff(stored.indptr)[:, None]] = stored.data
        panel[places >= lengths[:, None]] = np.nan
        return panel


def pick(graph: Graph, array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """These ``rows`` of one of the graph's arrays, in memory or on disk."""
    return array.take(rows, axis=0) if graph.store is None else gather(array, rows)


def neighbours(graph: Graph, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's number of neighbours, and all of those, end to end."""
    offsets, places = _row_entries(graph, graph.adjacency.indptr, nodes)
    return np.diff(offsets), pick(graph, graph.adjacency.indices, places)


def _row_entries(graph: Graph, indptr: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    starts = pick(graph, indptr, rows)
    return row_entries(starts, pick(graph, indptr, rows + 1) - starts)


def column_sums(block: Matrix, cells: np.ndarray) -> np.ndarray:
    """Of ``block`` with other ``cells``."""
    if cells.dtype == bool:
        if not isinstance(block, np.ndarray) and 8 * np.count_nonzero(cells) < len(cells):
            return np.bincount(block.indices[np.flatnonzero(cells)], minlength=block.shape[1])
        # Float32 counts exactly to 2^24.
        cells = cells.astype(np.float32 if block.shape[0] <= 2**24 else np.float64)
    if isinstance(block, np.ndarray):
        return np.ones(len(block), cells.dtype) @ cells
    # As one long row, whose repeated columns add up, the entries are read fastest.
    ends = np.array([0, len(cells)], block.indptr.dtype)
    return sp.csr_array((cells, block.indices, ends), (1, block.shape[1])).toarray()[0]


def _in_cache(
    window: np.ndarray, job: Callable[[Matrix], Result], columns: np.ndarray
) -> list[Result]:
    bounds = cached_bounds(window, _FEWEST_BLOCK_ROWS)
    return run_blocks(lambda start, stop: job(take_columns(window[start:stop], columns)), bounds)


def _in_pieces(
    window: sp.csr_array, job: Callable[[Matrix], Result], columns: np.ndarray
) -> list[Result]:
    def piece(start: int, stop: int) -> Result:
        offsets = window.indptr[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        rows = sp.csr_array((stop - start, window.shape[1]))
        # SciPy's constructor would copy a slice of a larger array.
        rows.data, rows.indices = window.data[entries], window.indices[entries]
        rows.indptr = offsets - offsets[0]
        return job(take_columns(rows, columns))

    # A result for each column must stay small beside its piece.
    bounds = even_bounds(window.shape[0], 10 * (window.nnz - 20 * window.shape[1]))
    return run_blocks(piece, bounds) if len(bounds) > 2 else [job(take_columns(window, columns))]


def _sort_rows(panel: np.ndarray) -> None:
    run_blocks(lambda start, stop: panel[start:stop].sort(axis=1), cached_bounds(panel))


def _widened(matrix: Matrix) -> Matrix:
    return matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix
