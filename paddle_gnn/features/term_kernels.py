"""The Numba kernels that hash the terms of texts, and count those of a vocabulary."""

import numpy as np
from numba import njit

_SPACE, _SHORTEST_NGRAM = 32, 3


@njit(inline="always")
def _hash(characters: np.ndarray, start: int, stop: int) -> np.uint64:
    value = np.uint64(1)
    for at in range(start, stop):
        value = (value ^ np.uint64(characters[np.uint64(at)])) * np.uint64(0x9E3779B97F4A7C15)
        value ^= value >> np.uint64(29)
    return value


@njit(nogil=True, cache=True)
def hash_runs(characters: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(bounds) - 1, np.uint64)
    for run in range(len(hashes)):
        hashes[run] = _hash(characters, bounds[run], bounds[run + 1])
    return hashes


@njit(nogil=True, cache=True)
def split_terms(
    characters: np.ndarray, unspaced: np.ndarray, ends: np.ndarray, longest: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Terms`, where n-grams are up to ``longest``. Each text has a space before and at its end."""
    spans = np.empty((len(characters) * max(longest - 1, 2), 2), np.int32)
    indptr, count, at = np.zeros(len(ends) + 1, np.int64), 0, 0
    for text in range(len(ends)):
        while at < ends[text]:
            if characters[at] == _SPACE:
                at += 1
                continue
            start = at
            while characters[at] != _SPACE:
                at += 1
            first, stop, shortest, most = start, at, 1, 2
            if not unspaced[start]:
                first, stop, shortest, most = start - 1, at + 1, _SHORTEST_NGRAM, longest
                if stop - first > longest:  # or it is one of its own n-grams
                    spans[count, 0], spans[count, 1] = first, stop
                    count += 1
            for length in range(shortest, most + 1):
                for place in range(first, stop - length + 1):
                    spans[count, 0], spans[count, 1] = place, place + length
                    count += 1
        indptr[text + 1] = count
    hashes = np.empty(count, np.uint64)
    for term in range(count):
        hashes[term] = _hash(characters, spans[term, 0], spans[term, 1])
    return indptr, hashes, spans[:count]


@njit(nogil=True, cache=True)
def make_table(vocabulary: np.ndarray) -> np.ndarray:
    """Open addressing: each slot has a position in ``vocabulary``, or -1."""
    size = 2 ** int(np.log2(len(vocabulary) + 1) + 2.5)
    table = np.full(size, -1, np.int32)
    for position in range(len(vocabulary)):
        slot = np.int64(vocabulary[position] >> np.uint64(32)) & (size - 1)
        while table[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        table[slot] = position
    return table


@njit(nogil=True, cache=True)
def weigh_terms(
    indptr: np.ndarray,
    hashes: np.ndarray,
    vocabulary: np.ndarray,
    table: np.ndarray,
    idf: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSR values, indices and row lengths: (1 + ln count) × ``idf``, in rows of length 1."""
    values, indices = np.empty(len(hashes), np.float32), np.empty(len(hashes), np.int32)
    lengths, entry_of = np.empty(len(indptr) - 1, np.int32), np.full(len(vocabulary), -1, np.int32)
    count, last = 0, len(table) - 1
    for row in range(len(lengths)):
        first = count
        for value in hashes[indptr[row] : indptr[row + 1]]:
            slot = np.int64(value >> np.uint64(32)) & last
            while table[slot] >= 0 and vocabulary[table[slot]] != value:
                slot = (slot + 1) & last
            term = table[slot]
            if term >= 0 and entry_of[term] >= first:
                values[entry_of[term]] += 1
            elif term >= 0:
                entry_of[term], indices[count], values[count] = count, term, 1
                count += 1
        squares = 0.0
        for entry in range(first, count):
            repeats = values[entry]
            values[entry] = idf[indices[entry]] * (1 if repeats == 1 else 1 + np.log(repeats))
            squares += values[entry] ** 2
        for entry in range(first, count):
            values[entry] *= np.float32(1 / np.sqrt(squares))
        lengths[row] = count - first
    return values[:count].copy(), indices[:count].copy(), lengths
