"""Node numbers for millions of text ids.

A join spends its time waiting for memory. Here a slot holds the id itself, so there is one wait
per id, and a block of slots is asked for ahead of need, so the waits overlap.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from paddle_gnn.propagation.simd import prefetch
from paddle_gnn.threads import even_bounds, run_blocks

LONGEST_ID = 56
_AHEAD = 64
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)


def _offsets_and_words(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Cell ``i`` is bytes ``offsets[i]`` to ``offsets[i + 1]``. A word starts at every byte."""
    cells = cells.cast(pa.large_string())
    _, offsets, data = (cells.fill_null("") if cells.null_count else cells).buffers()
    data = data if data.size >= 8 else pa.py_buffer(data.to_pybytes().ljust(8))
    words = np.ndarray(data.size - 7, "<u8", data, strides=(1,))
    skipped = 0 if cells.null_count else 8 * cells.offset
    offsets = np.frombuffer(offsets, np.int64, len(cells) + 1, skipped)
    words.flags.writeable = offsets.flags.writeable = False
    return offsets, words


@njit(nogil=True, cache=True)
def _probe(
    slots: np.ndarray, offsets: np.ndarray, words: np.ndarray, nodes: np.ndarray, insert: bool
) -> None:
    """Find each cell's node, or insert it. A slot is ``length << 32 | node + 1``, then the id."""
    count, width = slots.shape
    keys = np.empty((_AHEAD, width), np.uint64)
    homes = np.empty(_AHEAD, np.uint64)
    table, last_word = np.int64(slots.ctypes.data), len(words) - 1
    for first in range(0, len(nodes), _AHEAD):
        block = np.uint64(min(_AHEAD, len(nodes) - first))
        for row in range(block):
            start, stop = offsets[np.uint64(first + row)], offsets[np.uint64(first + row + 1)]
            mixed = keys[row, 0] = np.uint64(stop - start)
            for part in range(1, width):
                word = np.uint64(0)
                if start < stop:
                    inside = min(start, last_word)  # never read past the buffer
                    word = words[np.uint64(inside)] >> np.uint64(8 * (start - inside))
                    word <<= np.uint64(8 * max(start + 8 - stop, 0))
                keys[row, part] = word
                mixed = (mixed ^ word) * _MIX
                mixed ^= mixed >> _HALF
                start += 8
            homes[row] = ((mixed * _MIX) >> _HALF) * np.uint64(count) >> _HALF
            address = table + 8 * width * np.int64(homes[row])
            prefetch(address)
            prefetch(address + 64)
        for row in range(block):
            slot = homes[row]
            while slots[slot, 0]:
                difference = (slots[slot, 0] >> _HALF) ^ keys[row, 0]
                for part in range(1, width):
                    difference |= slots[slot, part] ^ keys[row, part]
                if not difference:
                    break
                slot = slot + np.uint64(1) if np.int64(slot) + 1 < count else np.uint64(0)
            if insert:
                slots[slot, 0] = keys[row, 0] << _HALF | np.uint64(first + row + 1)
                for part in range(1, width):
                    slots[slot, part] = keys[row, part]
            nodes[np.uint64(first + row)] = np.int64(slots[slot, 0] & _LOW) - 1


def longest(ids: pa.Array) -> int:
    return int(pc.max(pc.binary_length(ids)).as_py() or 0)


class IdLookup:
    """A hash table of distinct ids. Its size grows with the longest one."""

    def __init__(self, ids: pa.Array) -> None:
        self._slots = np.zeros((3 * len(ids) + 1, 1 + -(-longest(ids) // 8)), np.uint64)
        _probe(self._slots, *_offsets_and_words(ids), np.empty(len(ids), np.int32), True)

    def find(self, cells: pa.Array) -> np.ndarray:
        """The position of each cell among the ids, or -1."""
        offsets, words = _offsets_and_words(cells)
        nodes = np.empty(len(cells), np.int32)

        def find_block(start: int, stop: int) -> None:
            _probe(self._slots, offsets[start : stop + 1], words, nodes[start:stop], False)

        run_blocks(find_block, even_bounds(len(cells), 0, 1 << 16))
        return nodes
