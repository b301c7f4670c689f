"""A store from arrays that may be maps of files much larger than memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph, checked_edges, checked_weights, count_nodes
from paddle_gnn.labels import encode_labels
from paddle_gnn.mapped import release, windows
from paddle_gnn.splits import PARTS, given_split, stratified_split
from paddle_gnn.store.budget import require_spare
from paddle_gnn.store.sorting import EdgeChunk
from paddle_gnn.store.writing import StoreWriter

_BYTES_PER_LABEL = 48


def write_arrays(
    writer: StoreWriter,
    edges: Any,
    features: Any = None,
    labels: Any = None,
    *,
    weights: Any = None,
    directed: bool = False,
    num_nodes: int | None = None,
    ids: Any = None,
    classes: Any = None,
    feature_names: Sequence[str] | None = None,
    name: str = "graph",
    split_name: str = "given",
    notes: Sequence[str] = (),
    read_options: Mapping[str, Any] | None = None,
    **parts: Any,
) -> Graph:
    """As `Graph.from_arrays`, for a list of edges and dense features."""
    if features is not None:
        features = features.reshape(-1, 1) if features.ndim == 1 else features
        if features.ndim != 2 or features.dtype.kind not in "biuf":
            raise InputError(
                f"features must be numbers of shape [N, F], not {features.dtype} {features.shape}."
            )
    if edges.ndim != 2 or edges.shape[1] != 2:
        edges = checked_edges(edges)
    if weights is not None and np.size(weights) != len(edges):
        raise InputError(f"There are {np.size(weights):,} weights for {len(edges):,} edges.")
    if num_nodes is None and features is None and labels is None and ids is None:
        num_nodes = 1 + max(
            (int(checked_edges(piece).max()) for piece in windows(edges)), default=-1
        )
    count = count_nodes(edges[:0], num_nodes, features=features, labels=labels, ids=ids)
    width = 0 if features is None else features.shape[1]
    writer.begin(count, len(edges), width, directed, weights is not None)
    add_labels(writer, labels, classes, parts, split_name)
    writer.add_edges(lambda: _checked_chunks(edges, weights, count, ids), len(edges))
    writer.add_matrix(features, feature_names)
    if ids is not None:
        writer.add_ids(ids)
    return writer.finish(name, notes, read_options or {})


def add_labels(
    writer: StoreWriter, given: Any, classes: Any, parts: Mapping[str, Any], split_name: str
) -> None:
    """Encode labels as users write them, and check or draw the split."""
    if given is None:
        labels, classes = np.full(writer.num_nodes, -1, np.int32), np.empty(0, np.int64)
    else:
        if not sp.issparse(given) and given.dtype.kind in "iuf":
            known = sum(np.count_nonzero(piece >= 0) for piece in windows(given))
            needed = given.nbytes + 8 * given.size + _BYTES_PER_LABEL * known // given[0].size
            require_spare(needed, writer.memory, f"Reading {len(given):,} labels")
        labels, classes = encode_labels(given, classes)
        release(given)
    if all(parts.get(part) is None for part in PARTS):
        split = stratified_split(labels)
    else:
        split = given_split(
            labels, parts.get("train"), parts.get("val"), parts.get("test"), split_name
        )
        release(*parts.values())
    writer.add_labels(labels, classes, split)


def _checked_chunks(edges: np.ndarray, weights: Any, nodes: int, ids: Any) -> Iterator[EdgeChunk]:
    first = 0
    for piece in windows(edges):
        piece = checked_edges(piece)
        if piece.min() < 0 or piece.max() >= nodes:
            row = np.flatnonzero(((piece < 0) | (piece >= nodes)).any(axis=1))[0]
            raise InputError(
                f"Edge {first + row} is {piece[row].tolist()}, but nodes are 0 to {nodes - 1}."
            )
        own = None if weights is None else np.reshape(weights, -1)[first : first + len(piece)]
        if own is not None:
            checked_weights(own, piece, ids)
        yield piece, own
        release(own)
        first += len(piece)
