"""64-bit hashes of what a node is. None depends on the order of the graph's rows or columns."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.features.numbers import neighbours, pick
from paddle_gnn.features.schema import Schema
from paddle_gnn.graph import Graph
from paddle_gnn.graph.database import Database
from paddle_gnn.propagation.sparse import row_sums
from paddle_gnn.training.classes import class_names

_CELLS_AT_ONCE = 1 << 18
_HASHED_CHARACTERS = 32
_MOST_DIGITS = 19
_POWERS_OF_TEN = 10 ** np.arange(_MOST_DIGITS, dtype=np.uint64)
_STEP, _FIRST, _SECOND = map(
    np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def mix(values: np.ndarray) -> np.ndarray:
    """SplitMix64 (Steele et al. 2014)."""
    keys = values.astype(np.uint64) + _STEP
    for shift, factor in ((30, _FIRST), (27, _SECOND)):
        keys ^= keys >> np.uint64(shift)
        keys *= factor
    return keys ^ keys >> np.uint64(31)


def in_blocks(job: Callable[[Any], np.ndarray], items: Any, width: float = 1) -> np.ndarray:
    """The keys that ``job`` makes of ``items``, each of which takes ``width`` cells to work on."""
    keys, step = np.empty(len(items), np.uint64), 1 + int(_CELLS_AT_ONCE / max(width, 1))

    def fill(start: int, stop: int) -> None:
        keys[start:stop] = job(items[start:stop])

    if len(items):
        run_blocks(fill, even_bounds(len(items), 0, step))
    return keys


def id_keys(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """The same for 7 and "7"."""

    def job(block: np.ndarray) -> np.ndarray:
        ids = np.asarray(graph.node_ids(block))
        return ids if ids.dtype.kind in "iu" else _text_keys(ids.tolist())

    return in_blocks(job, nodes, 16)


def label_keys(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    if graph.regression:
        return mix(np.asarray(graph.labels[nodes], np.float32).view(np.uint32).astype(np.uint64))
    names = mix(_text_keys(class_names(graph.classes)))
    if not graph.multilabel:
        return names[graph.labels[nodes]]
    return in_blocks(lambda block: (graph.labels[block] == 1) @ names, nodes, len(names))


def feature_keys(
    graph: Graph, nodes: np.ndarray, numeric: Schema, texts: Sequence[str]
) -> np.ndarray:
    """Of these columns alone. The same for dense and sparse features."""
    features, names = graph.features, numeric.given_names
    columns = np.zeros(graph.num_features + 1, np.uint64)
    columns[numeric.find_in(graph)] = mix(_text_keys(names) if names else np.arange(numeric.count))
    columns = columns[:-1]

    def job(block: np.ndarray) -> np.ndarray:
        if isinstance(features, np.ndarray):
            return np.einsum("ij,j->i", _bits(pick(graph, features, block)), columns)
        rows = features[block]
        if graph.store is not None:
            graph.store.release()
        bits = _bits(rows.data).astype(np.uint64)
        return sp.csr_array((bits, rows.indices, rows.indptr), rows.shape) @ columns

    keys = in_blocks(job, nodes, features.size / graph.num_nodes)
    for name in graph.text_columns.keys() & texts:
        codes, values = graph.text_columns[name]
        used, positions = np.unique(pick(graph, codes, nodes), return_inverse=True)
        cell_keys = in_blocks(partial(_cell_keys, values), used, _HASHED_CHARACTERS)
        keys += mix(cell_keys ^ _text_keys([name]))[positions]
    if (database := graph.database) and database.tables[database.target].key is None:
        keys += _reference_keys(database, nodes)
    return keys


def _reference_keys(database: Database, nodes: np.ndarray) -> np.ndarray:
    """A row without a key is known by the rows that it names, and by its time."""
    times = np.zeros(len(nodes)) if database.times is None else database.times[nodes]
    keys = mix(times.view(np.uint64))
    for link, rows in database.links.items():
        if link.table == database.target and (ids := database.tables[link.parent].ids) is not None:
            used, positions = np.unique(rows[nodes], return_inverse=True)
            cell_keys = in_blocks(partial(_cell_keys, ids), used, _HASHED_CHARACTERS)
            keys += mix(cell_keys ^ _text_keys([link.column]))[positions]
    return keys


def _cell_keys(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Of sorted ``codes``, the first of which may be that of an empty cell."""
    cells = [str(cell)[:_HASHED_CHARACTERS] for cell in values[codes[codes >= 0]]]
    return _text_keys([""] * (len(codes) - len(cells)) + cells)


def degrees(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    indptr = graph.adjacency.indptr
    return pick(graph, indptr[1:], nodes) - pick(graph, indptr[:-1], nodes)


def neighbourhood_keys(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Of the neighbours' degrees."""

    def job(block: np.ndarray) -> np.ndarray:
        counts, others = neighbours(graph, block)
        return run_sums(mix(degrees(graph, others)), counts)

    return in_blocks(job, nodes, len(graph.adjacency.indices) / graph.num_nodes)


def run_sums(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The sums of consecutive runs of these ``lengths``, modulo 2^64."""
    return row_sums(np.append(0, lengths.cumsum()), values.astype(np.uint64, copy=False))


def _text_keys(values: Sequence[Any]) -> np.ndarray:
    """A text that spells a whole number in the usual way has that number as its key."""
    texts = list(map(str, values))
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    ends = lengths.cumsum()
    places = np.repeat(ends - 1, lengths) - np.arange(len(codes))
    keys = run_sums(mix(np.arange(lengths.max(initial=0))).take(places) * codes, lengths) + _STEP
    digits = codes - np.uint32(ord("0"))
    plain = (lengths > 0) & (lengths <= _MOST_DIGITS)
    first = digits[(ends - lengths)[plain]]
    plain[plain] = (first <= 9) & ((first > 0) | (lengths[plain] == 1))
    if plain.any():
        plain &= run_sums(digits > 9, lengths) == 0
        keys[plain] = run_sums(_POWERS_OF_TEN.take(places, mode="clip") * digits, lengths)[plain]
    return keys


def _bits(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.add(values, np.float32(0), dtype=np.float32).view(np.uint32)  # -0.0 becomes 0.0
