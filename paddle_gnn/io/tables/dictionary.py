"""Numbers for distinct values that arrive in batches: ids, or the cells of a text column."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.io.tables.cells import Cells, whole

_WORTH_COMPILING = 1_000_000
_FEW = 1000
_FULLEST = 0.85


class Dictionary:
    """Numbers text or int64 values from 0, in order of arrival. A null is -1.

    Arrow looks them up at first, but builds its table anew for each batch. Once that has cost as
    much as loading our kernel, they move into one hash table, and are no longer held here.
    """

    def __init__(self, require_memory: Callable[[int], None], expected: int = 0) -> None:
        self._require_memory, self.expected = require_memory, expected
        self._values: pa.Array | None = None
        self._slots: np.ndarray | None = None
        self._size = self._work = 0

    def __len__(self) -> int:
        return self._size

    def find(self, cells: Cells) -> np.ndarray:
        if not self._size or not len(cells):
            return np.full(len(cells), -1, np.int32)
        if not self._is_hashed(len(cells)):
            return whole(pc.index_in(cells, self._values).fill_null(-1)).to_numpy().copy()
        numbers, first = np.empty(len(cells), np.int32), 0
        pieces = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
        for piece in filter(len, pieces):
            self._probe(piece, numbers[first : first + len(piece)], -1)
            first += len(piece)
        return numbers

    def add(self, cells: pa.Array) -> tuple[np.ndarray, pa.Array]:
        """Each cell's number, and the values that are new."""
        if not self._is_hashed(len(cells)):
            known = cells[:0] if self._values is None else self._values
            coded = pa.concat_arrays([known, cells]).dictionary_encode()
            self._values, self._size = coded.dictionary, len(coded.dictionary)
            numbers = coded.indices[len(known) :].fill_null(-1).to_numpy().copy()
            return numbers, coded.dictionary[len(known) :]
        numbers, before = np.empty(len(cells), np.int32), self._size
        self._make_room(before + len(cells))
        if len(cells):
            self._probe(cells, numbers, before)
        highest = np.maximum.accumulate(np.append(before - 1, numbers))
        self._size = int(highest[-1]) + 1
        is_new = highest[1:] > highest[:-1]
        return numbers, cells if is_new.all() else cells.filter(is_new)

    def _is_hashed(self, coming: int) -> bool:
        if self._slots is None and self._values is not None and self._size > _FEW:
            self._work += self._size + coming
            if self._work + 2 * self.expected > _WORTH_COMPILING:
                values, self._values = self._values, None
                self._make_room(max(self._size, self.expected))
                self._probe(values, np.empty(len(values), np.int32), 0)
        return self._slots is not None

    def _make_room(self, count: int) -> None:
        old = self._slots
        if old is None or count > _FULLEST * len(old):
            # Emptier tables are faster, as long as they are small.
            size = int(count * (3 if count < 2_000_000 else 1.35 if old is None else 2))
            self._require_memory(16 * size)
            self._slots = np.zeros((size, 2), np.uint64)
            if old is not None:
                from paddle_gnn.io.tables.dictionary_kernels import rehash

                rehash(old, self._slots)

    def _probe(self, cells: pa.Array, numbers: np.ndarray, size: int) -> None:
        from paddle_gnn.io.tables.dictionary_kernels import probe

        offsets, words = _offsets_and_words(cells)

        def job(start: int, stop: int) -> None:
            probe(self._slots, offsets[start : stop + 1], words, numbers[start:stop], size)

        run_blocks(job, even_bounds(len(cells), 0, 1 << 15 if size < 0 else None))


def _offsets_and_words(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell's bytes begin, and the word that starts at every byte. A null has none."""
    if pa.types.is_integer(cells.type):
        data = pa.py_buffer(cells.drop_null().to_numpy())
        offsets = np.append(0, 8 * cells.is_valid().to_numpy(zero_copy_only=False).cumsum())
    else:
        cells = cells.fill_null("") if cells.null_count else cells
        _, starts, data = cells.buffers()
        offsets = np.frombuffer(starts, np.int32, len(cells) + 1, 4 * cells.offset).astype(np.int64)
    data = data if data.size >= 16 else pa.py_buffer(data.to_pybytes().ljust(16))
    words = np.ndarray(data.size - 7, "<u8", data, strides=(1,))
    words.flags.writeable = False
    return offsets, words
