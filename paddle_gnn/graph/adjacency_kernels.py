"""Sorting a large edge list into rows: deal it into buckets of rows, then sort each in cache."""

import numpy as np
from numba import njit

from paddle_gnn._runtime.buffers import read_only
from paddle_gnn._runtime.threads import even_bounds, run_blocks

_ENTRIES_PER_BUCKET = 16_000
_MOST_BUCKETS = 2048  # more write streams than this fall out of the cache
_DIGIT_BITS = 11
_NO_WEIGHTS = np.empty(0, np.float32)


def compress_rows(
    edges: np.ndarray,
    weights: np.ndarray | None,
    first_row: int,
    rows: int,
    mirrored: bool,
    summed: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """As `adjacency.compress_rows`, with 2 bytes of scratch memory per entry."""
    edges = read_only(np.ascontiguousarray(edges, np.int32 if edges.itemsize <= 4 else np.int64))
    given = read_only(_NO_WEIGHTS if weights is None else np.ascontiguousarray(weights))
    wanted = min(len(edges) * (1 + mirrored) // _ENTRIES_PER_BUCKET + 1, _MOST_BUCKETS)
    shift = min((rows // wanted).bit_length(), 16)
    chunks = even_bounds(len(edges), 16 * len(edges))
    chunk_at = {start: chunk for chunk, start in enumerate(chunks)}
    cursors = np.zeros((len(chunks) - 1, (rows >> shift) + 1), np.int64)

    def deal(*outputs: np.ndarray) -> list[int]:
        def job(start: int, stop: int) -> int:
            layout = (first_row, shift, mirrored, cursors[chunk_at[start]])
            return _deal(edges[start:stop], given[start:stop], *layout, *outputs)

        return run_blocks(job, chunks)

    source_bits = max(deal(np.empty(0, np.int32), np.empty(0, np.uint16), _NO_WEIGHTS)).bit_length()
    starts = np.append(0, cursors.sum(axis=0).cumsum())
    cursors[:] = starts[:-1] + cursors.cumsum(axis=0) - cursors
    sources, places = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.uint16)
    dealt = np.empty(0 if weights is None else starts[-1], np.float32)
    deal(sources, places, dealt)

    indptr = np.zeros(rows + 1, np.int64)
    key_type = np.uint32 if source_bits + shift <= 32 else np.int64

    def sort(first: int, stop: int) -> tuple[int, int]:
        arrays = (starts[first : stop + 1], sources, places, dealt, indptr[1 + (first << shift) :])
        keys = np.empty((2, np.diff(arrays[0]).max()), key_type)
        return starts[first], _sort_buckets(*arrays, keys, shift, source_bits, summed)

    kept = 0
    for start, stop in run_blocks(sort, even_bounds(len(starts) - 1, 32 * len(sources))):
        for array in (sources, dealt) if start > kept else ():
            array[kept : kept + stop - start] = array[start:stop]
        kept += stop - start
    for array in (sources, dealt):
        array.resize(min(kept, len(array)), refcheck=False)
    return np.cumsum(indptr, out=indptr), sources, None if weights is None else dealt


@njit(nogil=True, cache=True)
def _deal(
    edges: np.ndarray,
    weights: np.ndarray,
    first_row: int,
    shift: int,
    mirrored: bool,
    cursors: np.ndarray,
    sources: np.ndarray,
    places: np.ndarray,
    dealt_weights: np.ndarray,
) -> np.int64:
    """Put each entry at its bucket's cursor; with no outputs, only count. Gives the sources' OR."""
    bits = np.int64(0)
    for edge in range(len(edges)):
        source, target = np.int64(edges[edge, 0]), np.int64(edges[edge, 1])
        if source == target:
            continue
        for _ in range(1 + mirrored):
            bits |= source
            bucket = np.uint64((target - first_row) >> shift)
            position = np.uint64(cursors[bucket])
            cursors[bucket] += 1
            if len(sources):
                sources[position] = source
                places[position] = (target - first_row) & ((1 << shift) - 1)
                if len(weights):
                    dealt_weights[position] = weights[edge]
            source, target = target, source
    return bits


@njit(nogil=True, cache=True)
def _sort_buckets(
    starts: np.ndarray,
    sources: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    row_lengths: np.ndarray,
    room: np.ndarray,
    shift: int,
    source_bits: int,
    summed: bool,
) -> int:
    """Radix-sort buckets, merge repeats and close the gaps. Gives the end of what is kept."""
    keys, spare_keys, weighted = room[0], room[1], len(weights) > 0
    values, spare_values = np.empty(len(keys), np.float32), np.empty(len(keys), np.float32)
    passes = -(-max(source_bits + shift, 1) // _DIGIT_BITS)
    digit_bits = -(-(source_bits + shift) // passes)
    cursors, counts = np.empty(1 << digit_bits, np.int64), np.empty(1 << digit_bits, np.int64)
    mask, end = (1 << digit_bits) - 1, starts[0]
    for bucket in range(len(starts) - 1):
        first, count = starts[bucket], starts[bucket + 1] - starts[bucket]
        counts[:] = 0
        for entry in range(count):
            position = np.uint64(first + entry)
            keys[entry] = key = np.int64(places[position]) << source_bits | sources[position]
            counts[np.uint64(key & mask)] += 1
        if weighted:
            for entry in range(count):
                values[entry] = weights[first + entry]
        for low_bit in range(0, passes * digit_bits, max(digit_bits, 1)):
            total = 0
            for digit in range(len(cursors)):
                cursors[digit], total, counts[digit] = total, total + counts[digit], 0
            for entry in range(count):
                key = keys[entry]
                slot = np.uint64(key >> low_bit & mask)
                position = np.uint64(cursors[slot])
                cursors[slot] += 1
                spare_keys[position] = key
                counts[np.uint64(key >> low_bit >> digit_bits & mask)] += 1  # for the next pass
                if weighted:
                    spare_values[position] = values[entry]
            keys, spare_keys, values, spare_values = spare_keys, keys, spare_values, values
        previous = -1
        for entry in range(count):
            if keys[entry] != previous:
                previous = keys[entry]
                sources[np.uint64(end)] = previous & ((1 << source_bits) - 1)
                row_lengths[np.uint64((bucket << shift) + (previous >> source_bits))] += 1
                if weighted:
                    weights[end] = values[entry]
                end += 1
            elif summed:
                weights[end - 1] += values[entry]
            elif weighted:
                weights[end - 1] = max(weights[end - 1], values[entry])
    return end
