"""An edge list of any length, sorted into compressed rows on disk.

First it is cut into runs that are sorted in memory. Then each range of rows is collected from
every run. The ranges come from a sample of the keys, so they are even whatever the degrees.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.mapped import appending, open_array, release
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.graph.adjacency import edge_keys, rows_from_keys
from paddle_gnn.graph.edges import EdgeChunk, EdgeStream

MOST_KEYS = 1 << 24
BYTES_PER_KEY = 64
_RUNS_AT_ONCE = 4
_SAMPLES_PER_RANGE = 8192
RUN_FILES = ("run_keys.npy", "run_weights.npy", "run_sample.npy")


def _regrouped(stream: EdgeStream, size: int) -> Iterator[EdgeChunk]:
    """The same edges in chunks of ``size``, each valid until the next."""
    edges, weights = np.empty((size, 2), np.int32), np.empty(size, np.float32)
    filled, weighted = 0, stream.weighted or stream.summed
    for more, more_weights in stream.chunks():
        start = 0
        while start < len(more):
            count = min(size - filled, len(more) - start)
            edges[filled : filled + count] = more[start : start + count]
            if weighted:
                given = 1 if more_weights is None else more_weights[start : start + count]
                weights[filled : filled + count] = given
            filled, start = filled + count, start + count
            if filled == size:
                yield edges, weights if weighted else None
                filled = 0
    if filled:
        yield edges[:filled], weights[:filled] if weighted else None


def _sorted_runs(chunk: EdgeChunk, directed: bool, longest: int) -> list[EdgeChunk]:
    edges, weights = chunk

    def sort(start: int, stop: int) -> EdgeChunk:
        keys = edge_keys(edges[start:stop], directed)
        if weights is None:
            keys.sort()
            return keys[keys.searchsorted(0) :], None
        order = np.argsort(keys)[np.count_nonzero(keys < 0) :]
        return keys[order], weights[start:stop].take(order, mode="wrap")

    return run_blocks(sort, even_bounds(len(edges), 0, longest))


def write_runs(folder: Path, edges: EdgeStream, keys_at_once: int) -> dict[str, Any]:
    """Write `RUN_FILES`, and return what `write_rows` must know of them."""
    directed = edges.directed
    copies, stride = 1 if directed else 2, max(keys_at_once // _SAMPLES_PER_RANGE, 1)
    size, starts, given, weighted = keys_at_once // copies, [0], 0, edges.summed
    with (
        appending(folder / RUN_FILES[0], np.int64) as add_keys,
        appending(folder / RUN_FILES[1], np.float32) as add_weights,
        appending(folder / RUN_FILES[2], np.int32) as add_sample,
        progress_bar(edges.expected, "reading edges", "edge", shown=True) as bar,
    ):
        for chunk in _regrouped(edges, size):
            for keys, weights in _sorted_runs(chunk, directed, -(-size // _RUNS_AT_ONCE)):
                add_keys(keys)
                add_sample(keys[::stride] >> 32)
                starts.append(starts[-1] + len(keys))
                if weights is not None:
                    add_weights(weights)
                    weighted = weighted or bool(np.any(weights != 1))
            given += len(chunk[0])
            bar.update(len(chunk[0]))
    loops = given - starts[-1] // copies
    return {
        "starts": starts,
        "stride": stride,
        "weighted": weighted,
        "given": given,
        "loops": loops,
        "summed": edges.summed,
        "notes": edges.notes,
    }


def write_rows(
    folder: Path, runs: dict[str, Any], num_nodes: int, keys_at_once: int, out: Path
) -> None:
    """Write ``indptr``, ``indices`` and any ``weights`` into ``out``."""
    keys, weights, sample = (open_array(folder / name) for name in RUN_FILES)
    by_keys = np.sort(sample)[:: max(keys_at_once // runs["stride"], 1)]
    rows = np.unique([*by_keys, *range(0, num_nodes, keys_at_once), num_nodes]).astype(np.int64)
    cuts = np.empty((len(runs["starts"]) - 1, len(rows)), np.int64)
    for row, start, stop in zip(cuts, runs["starts"], runs["starts"][1:]):
        row[:] = start + keys[start:stop].searchsorted(rows << 32)
        release(keys[start:stop])

    written = 0
    with (
        appending(out / "indptr.npy", np.int64) as add_offsets,
        appending(out / "indices.npy", np.int32) as add_indices,
        appending(out / "weights.npy", np.float32) as add_weights,
        progress_bar(len(keys), "sorting edges", "entry", shown=True) as bar,
    ):
        add_offsets([0])
        for part, (first, stop) in enumerate(zip(rows.tolist(), rows[1:].tolist())):
            pieces = cuts[:, part : part + 2]
            values = _collected(weights, pieces) if runs["weighted"] else None
            indptr, indices, values = rows_from_keys(
                _collected(keys, pieces), values, first, stop, runs["summed"]
            )
            add_offsets(indptr[1:] + written)
            add_indices(indices)
            if values is not None:
                add_weights(values)
            written += len(indices)
            bar.update(int(np.diff(pieces).sum()))
    if not runs["weighted"]:
        (out / "weights.npy").unlink()


def _collected(array: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    ends = np.append(0, np.diff(pieces).cumsum())
    out = np.empty(ends[-1], array.dtype)

    def copy(first: int, stop: int) -> None:
        for piece in range(first, stop):
            stored = array[slice(*pieces[piece])]
            out[ends[piece] : ends[piece + 1]] = stored
            release(stored)

    run_blocks(copy, even_bounds(len(pieces), 8 * len(out)))
    return out
