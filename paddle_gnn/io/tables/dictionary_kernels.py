"""A hash table for millions of ids.

A join spends its time waiting for memory. Here a slot holds all that is compared, so there is one
wait per id, and a block of slots is asked for ahead of need, so the waits overlap. A slot is two
words: up to 8 bytes of an id and its length, or else 95 bits of hash; and then ``number + 1``.
"""

import numpy as np
from numba import njit

from paddle_gnn._runtime.simd import prefetch

_AHEAD = 64
_MIX = np.uint64(0x9E3779B97F4A7C15)
_OTHER_MIX = np.uint64(0xC2B2AE3D27D4EB4F)
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)
_HASHED = np.uint64(1 << 31)


@njit(inline="always")
def _home(first: np.uint64, second: np.uint64, count: int) -> np.uint64:
    mixed = (first ^ second) * _MIX
    return ((mixed ^ mixed >> _HALF) * _MIX >> _HALF) * np.uint64(count) >> _HALF


@njit(inline="always")
def _seek(slots: np.ndarray, slot: np.uint64, first: np.uint64, second: np.uint64) -> np.uint64:
    """The slot of this key, or the empty one where it belongs."""
    while slots[slot, 1] and (slots[slot, 0] != first or slots[slot, 1] >> _HALF != second):
        slot = slot + np.uint64(1) if np.int64(slot) + 1 < len(slots) else np.uint64(0)
    return slot


@njit(nogil=True, cache=True)
def probe(
    slots: np.ndarray, offsets: np.ndarray, words: np.ndarray, numbers: np.ndarray, size: int
) -> None:
    """Find each cell's number, or -1. With ``size`` at 0 or more, number the new ones from there.

    Cell ``i`` is bytes ``offsets[i]`` to ``offsets[i + 1]``, and one of ``words`` starts at each.
    """
    keys, homes = np.empty((_AHEAD, 2), np.uint64), np.empty(_AHEAD, np.uint64)
    table, last_word = np.int64(slots.ctypes.data), len(words) - 1
    for begin in range(0, len(numbers), _AHEAD):
        block = np.uint64(min(_AHEAD, len(numbers) - begin))
        for row in range(block):
            start, stop = offsets[np.uint64(begin + row)], offsets[np.uint64(begin + row + 1)]
            length = first = second = np.uint64(stop - start)
            word = np.uint64(0)
            for at in range(start, stop, 8):
                inside = min(at, last_word)  # never read past the buffer
                word = words[np.uint64(inside)] >> np.uint64(8 * (at - inside))
                word <<= np.uint64(8 * max(at + 8 - stop, 0))
                first = (first ^ word ^ word >> np.uint64(29)) * _MIX
                first ^= first >> _HALF
                second = (second + word + (word >> np.uint64(37))) * _OTHER_MIX
                second ^= second >> np.uint64(31)
            is_short = stop - start <= 8
            keys[row, 0] = word if is_short else first
            keys[row, 1] = length if is_short else second >> _HALF | _HASHED
            homes[row] = _home(keys[row, 0], keys[row, 1], len(slots))
            prefetch(table + 16 * np.int64(homes[row]))
            prefetch(table + 16 * np.int64(homes[row]) + 48)
        for row in range(block):
            slot = _seek(slots, homes[row], keys[row, 0], keys[row, 1])
            if size >= 0 and keys[row, 1] and not slots[slot, 1]:
                size += 1
                slots[slot, 0] = keys[row, 0]
                slots[slot, 1] = keys[row, 1] << _HALF | np.uint64(size)
            numbers[np.uint64(begin + row)] = np.int64(slots[slot, 1] & _LOW) - 1


@njit(nogil=True, cache=True)
def rehash(old: np.ndarray, slots: np.ndarray) -> None:
    for row in range(len(old)):
        if old[row, 1]:
            first, second = old[row, 0], old[row, 1] >> _HALF
            slot = _seek(slots, _home(first, second, len(slots)), first, second)
            slots[slot, 0], slots[slot, 1] = first, old[row, 1]
