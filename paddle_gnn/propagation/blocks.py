"""Σ_k Â^k X P_k for a graph that does not fit in memory, by Horner's rule.

Columns are independent, so they are taken a panel at a time. One hop of one panel holds only its
input in memory; the adjacency streams past, and each block of output rows becomes a file. Files
between hops are already scaled by D̃^-1/2, which saves the kernel a cache miss for each edge.
Panels and files are float32, or `packed`.
"""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.mapped import fetch, fetch_file, gather, open_array, release, windows
from paddle_gnn._runtime.threads import thread_count
from paddle_gnn.errors import InputError
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation import packed
from paddle_gnn.propagation.sparse import SparseMap, degree_scale, degrees_of, in_unit

BLOCK_BYTES = 1 << 24
NODES_FILE, BLOCK_FILES, PARTIAL = "nodes.npy", "[0-9]*", ".partial-"
_LINE = 16
_WIDEST_PANEL = 128
_MOST_BLOCKS_AT_ONCE = 4
_DEGREE_PER_SHARER = 16
_BLOCKS_AHEAD = 4

# P_k: a matrix, a multiple of the identity, or None for zero.
Term = np.ndarray | float | None
Tick = Callable[[int], object]


class Source(Protocol):
    """A graph and its encoded features X. It can be pickled for another machine."""

    @property
    def adjacency(self) -> Adjacency: ...

    @property
    def weight_unit(self) -> float:
        """What the edge weights are divided by."""

    def project(self, rows: slice, term: Term, columns: slice, out: np.ndarray) -> None:
        """Write these rows and columns of X ``term`` into ``out``."""

    def fetch(self, rows: slice) -> None:
        """Have the disk read what `project` will."""


def working_memory() -> int:
    """Bytes for the blocks in flight, beside the panel."""
    return (2 + 4 * _blocks_at_once()) * BLOCK_BYTES


def _blocks_at_once() -> int:
    return min(thread_count(), _MOST_BLOCKS_AT_ONCE)


def each_block(
    job: Callable[[int], object], blocks: Sequence[int], tick: Tick, fetch: Callable[[int], object]
) -> None:
    """A few blocks at once, while other threads ``fetch`` the next ones into the file cache."""

    def run(place: int) -> None:
        for coming in blocks[place + _BLOCKS_AHEAD : place + _BLOCKS_AHEAD + 1]:
            readers.submit(fetch, coming)
        job(blocks[place])

    pool, readers = ThreadPoolExecutor(_blocks_at_once()), ThreadPoolExecutor(_BLOCKS_AHEAD)
    try:
        for _ in pool.map(run, range(len(blocks))):
            tick(1)
    finally:
        pool.shutdown(cancel_futures=True)
        readers.shutdown(cancel_futures=True)


def row_bounds(indptr: np.ndarray, widest: int) -> list[int]:
    """Blocks whose rows of ``widest`` floats, and whose entries, each take about `BLOCK_BYTES`."""
    nodes, cells = len(indptr) - 1, BLOCK_BYTES // 4
    coarse = np.append(np.arange(0, nodes, max(cells // max(widest, _LINE), 1)), nodes)
    offsets, bounds = gather(indptr, coarse), [coarse]
    for block in np.flatnonzero(np.diff(offsets) > cells):
        first, last = offsets[block : block + 2]
        cuts = np.linspace(first, last, (last - first) // cells + 2, dtype=np.int64)[1:-1]
        rows = indptr[coarse[block] : coarse[block + 1]]
        bounds.append(coarse[block] + rows.searchsorted(cuts))
        release(rows)
    return np.unique(np.concatenate(bounds)).tolist()


def panel_width(columns: int, most: int, workers: int, mean_degree: float) -> int:
    """The width, at most ``most``, that gathers the fewest cache lines and busies the workers.

    Workers can also share a panel by its rows. Each then loads all of it, which pays on a graph
    with many edges: the shares are even, and the edges are read once.
    """
    if most < _LINE:
        return min(1 << most.bit_length() - 1, padded(columns))
    most = min(most // _LINE * _LINE, _WIDEST_PANEL)
    sharing = max(int(mean_degree) // _DEGREE_PER_SHARER, 1)
    share = -(-columns // max(-(-columns // most), -(-workers // sharing)))
    return min(-(-share // _LINE) * _LINE, padded(columns))


def padded(width: int) -> int:
    """A row length at which rows do not straddle cache lines, where that is worth its zeros."""
    if width <= _LINE:
        return 1 << (width - 1).bit_length()
    return width + -width % _LINE if width % _LINE > _LINE // 2 else width


def are_valid_rows(indptr: np.ndarray, indices: np.ndarray, columns: int) -> bool:
    unsigned = indices.view(f"u{indices.itemsize}")
    return all(piece.max() < columns for piece in windows(unsigned)) and all(
        np.all(low <= high) for low, high in zip(windows(indptr[:-1]), windows(indptr[1:]))
    )


@dataclass(frozen=True, eq=False)
class Hop:
    """T_k = Â T_k+1 + X P_k on the columns of one panel, where k is ``level`` and T_K = X P_K.

    ``wanted`` has, for each of ``bounds``, how many nodes of `NODES_FILE` lie before it. Level 0
    is computed for those nodes alone, or for all where it is None.

    ``later`` has the columns of panels that come after this one. It writes their T_K as it makes
    its own, so the features are read once. With ``frees_input``, a hop's files take the room of
    those that it has loaded, which a resumed run must then make again.
    """

    source: Source
    folder: Path
    bounds: Sequence[int]
    wanted: Sequence[int] | None
    normalize: bool
    terms: Sequence[Term]
    columns: slice
    level: int
    packs: bool = False
    later: Sequence[slice] = ()
    frees_input: bool = False

    @property
    def used(self) -> int:
        return self.columns.stop - self.columns.start

    @property
    def blocks(self) -> range:
        return range(len(self.bounds) - 1)

    @property
    def input(self) -> "Hop":
        return replace(self, level=self.level + 1)

    @property
    def row_bytes(self) -> int:
        if self.packs:
            return 2 * packed.packed_width(self.used)
        return 4 * (padded(self.used) if self.level else self.used)

    def chosen_rows(self, block: int) -> np.ndarray | None:
        """The wanted rows of a block, counted from its first; None for all."""
        if self.level or self.wanted is None:
            return None
        nodes = open_array(self.folder / NODES_FILE)
        return nodes[self.wanted[block] : self.wanted[block + 1]] - self.bounds[block]

    def file(self, block: int) -> Path:
        columns, kind = f"{self.columns.start}-{self.columns.stop}", "i16" if self.packs else "f32"
        return self.folder / f"{columns}.{self.level}.{block}.{kind}"

    def rows_in(self, block: int) -> int:
        edges = self.bounds if self.level or self.wanted is None else self.wanted
        return edges[block + 1] - edges[block]

    def _empty(self, rows: int, memory: np.ndarray | None = None) -> np.ndarray:
        words = self.row_bytes // 4
        out = buffers.empty(rows, words) if memory is None else memory[: rows * words]
        return out.reshape(rows, words).view(np.int16 if self.packs else np.float32)

    def _is_finished(self, block: int) -> bool:
        file, rows = self.file(block), self.rows_in(block)
        return not rows or (file.exists() and file.stat().st_size == rows * self.row_bytes)

    def missing(self) -> list[int]:
        return [block for block in self.blocks if not self._is_finished(block)]

    def discard(self) -> None:
        for block in self.blocks:
            self.file(block).unlink(missing_ok=True)

    def read(self, block: int, out: np.ndarray, rows: np.ndarray | None = None) -> None:
        """Write a finished block, or some sorted ``rows`` of it, into ``out`` in float32."""
        if rows is None and len(self.terms) == 1:
            rows = self.chosen_rows(block)
        first, stop = (0, len(out)) if rows is None else (int(rows[0]), int(rows[-1]) + 1)
        if len(self.terms) == 1:  # with no hop there are no files
            start, stored = self.bounds[block], buffers.empty(stop - first, self.used)
            self.source.project(
                slice(start + first, start + stop), self.terms[0], self.columns, stored
            )
        else:
            stored = _read_into(self.file(block), self._empty(stop - first), first * self.row_bytes)
        if rows is not None and len(rows) < len(stored):
            stored = stored.take(rows - first, 0)
        packed.convert(stored, out)

    def _write(self, block: int, rows: np.ndarray, over: Path | None = None) -> None:
        """Writing ``over`` a file that has served is quicker than freeing it and making one."""
        scratch = self.folder / f"{PARTIAL}{uuid.uuid4().hex}"
        if over is None:
            scratch.touch()
        else:
            over.replace(scratch)
        with scratch.open("r+b") as file:
            file.write(rows.data)
            file.truncate()
        scratch.replace(self.file(block))

    def run(self, blocks: Sequence[int], memory: np.ndarray, tick: Tick) -> None:
        """Write these blocks. ``memory`` is flat float32, and has room for the panel."""
        given = self.input
        panel = given._empty(self.bounds[-1], memory)
        each_block(lambda block: given._load(block, panel), self.blocks, tick, given.fetch)
        each_block(lambda block: self._compute(block, panel), blocks, tick, self._fetch_edges)

    def fetch(self, block: int) -> None:
        """Have the disk read what this block will be loaded from."""
        if self.file(block).exists():
            fetch_file(self.file(block))
        else:
            self.source.fetch(slice(*self.bounds[block : block + 2]))

    def _fetch_edges(self, block: int) -> None:
        adjacency, (start, stop) = self.source.adjacency, self.bounds[block : block + 2]
        entries = slice(adjacency.indptr[start], adjacency.indptr[stop])
        weights = None if adjacency.weights is None else adjacency.weights[entries]
        fetch(adjacency.indptr[start:stop], adjacency.indices[entries], weights)

    def _load(self, block: int, panel: np.ndarray) -> None:
        rows = slice(*self.bounds[block : block + 2])
        if self.level + 1 < len(self.terms) or self._is_finished(block):
            _read_into(self.file(block), panel[rows])
            return
        first, stop = self.columns.start, (self.columns, *self.later)[-1].stop
        projected, scale = buffers.empty(rows.stop - rows.start, stop - first), None
        self.source.project(rows, self.terms[-1], slice(first, stop), projected)
        if self.normalize:
            indptr, _, weights = self._entries(rows)
            scale = degree_scale(degrees_of(indptr, weights))
            release(weights)
        packed.convert(projected[:, : self.used], panel[rows], scale)
        for columns in self.later:
            other = replace(self, columns=columns)
            own = projected[:, columns.start - first : columns.stop - first]
            if not other._is_finished(block):
                other._write(block, packed.convert(own, other._empty(len(own)), scale))

    def _entries(self, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        adjacency = self.source.adjacency
        offsets = adjacency.indptr[rows.start : rows.stop + 1]
        entries, indptr = slice(offsets[0], offsets[-1]), offsets - offsets[0]
        release(offsets)
        weights = None if adjacency.weights is None else adjacency.weights[entries]
        divided = in_unit(weights, indptr[-1], self.source.weight_unit)
        release(weights)
        return indptr, adjacency.indices[entries], divided

    def _compute(self, block: int, panel: np.ndarray) -> None:
        rows = slice(*self.bounds[block : block + 2])
        indptr, indices, weights = self._entries(rows)
        if indptr[-1] != len(indices) or not are_valid_rows(indptr, indices, len(panel)):
            raise InputError(f"The store is damaged from node {rows.start} on. Convert it again.")
        term, scale = self.terms[self.level], None
        if self.normalize:
            scale = degree_scale(degrees_of(indptr, weights))
        for_next = scale if self.level else None
        if term is None and for_next is not None:
            scale, for_next = for_next * for_next, None
        matrix = SparseMap(indptr, indices, weights, len(panel), scale, diagonal=rows.start)
        chosen = self.chosen_rows(block)
        matrix, out = matrix.take_rows(chosen), self._empty(self.rows_in(block))
        sums = out if term is None else buffers.empty(len(out), self.used)
        matrix.multiply_packed(panel if self.packs else panel[:, : sums.shape[1]], sums)
        release(indices, weights)
        if term is not None:
            share = buffers.empty(rows.stop - rows.start, self.used)
            self.source.project(rows, term, self.columns, share)
            sums += share if chosen is None else share[chosen]
            packed.convert(sums, out, for_next)
        is_spent = self.frees_input and (given := self.input.file(block)).exists()
        self._write(block, out, given if is_spent else None)


def read_panels(panels: Sequence[Hop], block: int) -> np.ndarray:
    """A finished block of each, side by side."""
    out = buffers.empty(panels[0].rows_in(block), panels[-1].columns.stop)
    for each in panels if len(out) else ():
        each.read(block, out[:, each.columns])
    return out


def _read_into(path: Path, out: np.ndarray, offset: int = 0) -> np.ndarray:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        if file.readinto(out.data) == out.nbytes:
            return out
    raise InputError(f"{path} is gone or was cut short. Run the command again.")
