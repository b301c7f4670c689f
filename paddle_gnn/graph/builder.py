"""What every reader hands over, and the back end that keeps it in memory.

A reader makes a `RawGraph`, and `Graph.build` sends it through a `Backend`. The other back end is
`store.writing.OnDisk`. Every check and note belongs to the way there, so both give one graph.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.limits import MOST_NODES, require_mentioned, require_within
from paddle_gnn._runtime.memory import is_available, require_memory
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn.errors import InputError
from paddle_gnn.graph.adjacency import Adjacency, build_adjacency
from paddle_gnn.graph.columns import DenseRows, Matrix, TextColumn, checked_features
from paddle_gnn.graph.database import Database
from paddle_gnn.graph.edge_summary import EdgeRows, EdgeSummary
from paddle_gnn.graph.edges import (
    EdgeStream,
    as_pairs,
    checked_chunks,
    edges_of_matrix,
    node_numbers,
)
from paddle_gnn.graph.labels import Labels, encode_labels
from paddle_gnn.graph.splits import Split, make_split

TOO_LARGE = "Write it to disk first with `paddle-gnn convert`, which works in bounded memory."
_BYTES_PER_LABEL = 24
EdgeFacts = tuple[EdgeSummary | None, np.ndarray | None]  # a graph's summary and kinds of edges


@dataclass(frozen=True)
class RawGraph:
    """A graph as a reader found it. Its edges and dense features have yet to be read."""

    edges: EdgeStream
    features: DenseRows | sp.csr_array
    labels: Labels
    split: Split
    ids: Any = None
    feature_names: Sequence[str] | None = None
    text_columns: Mapping[str, TextColumn] = field(default_factory=dict)
    name: str = "graph"
    notes: Sequence[str] = ()
    read_options: Mapping[str, Any] = field(default_factory=dict)
    summarize_edges: Callable[[Adjacency], EdgeFacts] = lambda _: (None, None)
    database: Database | None = None
    edge_rows: Callable[[], Iterable[EdgeRows]] = tuple

    @property
    def num_nodes(self) -> int:
        return self.features.shape[0]


class TextSink:
    """Collects Arrow arrays of strings into one array of objects."""

    def __init__(self) -> None:
        self.pieces: list[Any] = []

    def append(self, strings: Any) -> None:
        self.pieces.append(strings)

    def finish(self) -> Any:
        pieces = [piece.to_numpy(zero_copy_only=False) for piece in self.pieces]
        return np.concatenate([np.empty(0, object), *pieces])


class Backend:
    """Where the large arrays of a graph go while it is built: here, into memory."""

    def require(self, needed: int, job: str, streamed: int = 0) -> None:
        """Refuse a ``job`` that needs too many bytes. On disk, the ``streamed`` ones are free."""
        require_memory(needed + streamed, job, TOO_LARGE)

    def can_hold(self, needed: int) -> bool:
        """Whether to spend so many bytes on not reading a file twice."""
        return is_available(4 * needed)

    def progress(self, total: int, title: str) -> Any:
        return progress_bar(total, title, "row")

    def pieces(self, array: np.ndarray) -> Iterable[np.ndarray]:
        """The rows of an array, which may be a map of a file."""
        return [array]

    def stack(self, blocks: Iterable[np.ndarray], dtype: Any, width: int) -> np.ndarray:
        """Blocks of rows as one array, for use while the graph is built."""
        rows = np.empty((0, width), dtype)
        for block in blocks:
            start = len(rows)
            rows.resize((start + len(block), width), refcheck=False)  # large ones are not copied
            rows[start:] = block
        return rows

    def unpack(self, archive: Path, names: Sequence[str]) -> dict[str, np.ndarray] | None:
        """These arrays of an .npz as maps of files; None if the caller may as well read them."""
        return None

    def text_sink(self) -> TextSink:
        return TextSink()

    def reserve(self, raw: RawGraph) -> None:
        edges = raw.edges
        needed = 12 * raw.num_nodes + 20 * edges.expected * (1 + edges.weighted)
        self.require(needed, f"Building {raw.name}")

    def sort_edges(self, edges: EdgeStream, num_nodes: int) -> tuple[Adjacency, list[str]]:
        """The adjacency, and notes on what was merged or dropped."""
        chunks = list(edges.chunks()) or [(np.empty((0, 2), np.int32), None)]
        pairs, weights = (
            each[0] if len(each) == 1 or each[0] is None else np.concatenate(each)
            for each in zip(*chunks)
        )
        del chunks
        if edges.summed and weights is None:
            weights = np.ones(len(pairs), np.float32)
        elif not edges.summed and weights is not None and np.all(weights == 1):
            weights = None
        adjacency, loops = build_adjacency(pairs, num_nodes, weights, edges.directed, edges.summed)
        return adjacency, edges.cleaning_notes(len(pairs), loops, adjacency.num_edges)

    def keep_features(self, features: DenseRows, names: Sequence[str] | None) -> Matrix:
        rows, columns = features.shape
        first = features.rows(0, 1)
        if first.dtype != features.dtype or first.base is None:  # otherwise it is not copied
            self.require(rows * columns * np.dtype(features.dtype).itemsize, "Reading the features")
        with np.errstate(over="ignore"):  # a model names the cell
            matrix = np.ascontiguousarray(features.rows(0, rows), features.dtype).view()
        matrix.flags.writeable = False
        return matrix


IN_MEMORY = Backend()


def from_arrays(
    backend: Backend,
    edges: Any,
    features: Any = None,
    labels: Any = None,
    *,
    train: Any = None,
    val: Any = None,
    test: Any = None,
    weights: Any = None,
    directed: bool = False,
    summed: bool = False,
    num_nodes: int | None = None,
    ids: Any = None,
    classes: Any = None,
    task: str | None = None,
    unlabelled: Sequence[str] | None = None,
    feature_names: Sequence[str] | None = None,
    name: str = "graph",
    split_name: str = "given",
    **about: Any,
) -> RawGraph:
    """Check the arguments of `Graph.from_arrays`. ``labels`` may also be encoded already."""
    if sp.issparse(edges):
        if weights is not None:
            raise InputError("An adjacency matrix holds its own weights. Give no others.")
        num_nodes = num_nodes or edges.shape[0]
        if features is None and labels is None:
            require_mentioned(num_nodes, 2 * edges.nnz, "The adjacency matrix")
        edges, weights = edges_of_matrix(edges)
    pairs = as_pairs(edges)
    if weights is not None and len(weights := np.reshape(weights, -1)) != len(pairs):
        raise InputError(f"There are {len(weights):,} weights for {len(pairs):,} edges.")
    if weights is not None and weights.dtype.kind not in "biuf":
        weights = checked_features(weights).rows(0, len(weights))[:, 0]
    features = None if features is None else checked_features(features)
    if labels is not None and not isinstance(labels, Labels):
        cells = int(np.prod(labels.shape)) if hasattr(labels, "shape") else 0
        backend.require(_BYTES_PER_LABEL * cells, "Reading the labels")
        labels = encode_labels(labels, classes, unlabelled, task)
    ids = None if ids is None else np.asarray(ids)
    per_node = {"features": features, "labels": labels and labels.codes, "ids": ids}
    count = _count_nodes(num_nodes, per_node)
    if count is None:
        ends = (node_numbers(piece).max() for piece in backend.pieces(pairs) if len(piece))
        count = 1 + int(max(ends, default=-1))
        require_mentioned(count, pairs.size, "The list of edges")
    require_within(count, MOST_NODES, "nodes", name)
    if count < 1:
        raise InputError(f"The graph has no nodes; it needs 1 to {MOST_NODES:,}.")
    backend.require(12 * count, f"Building a graph of {count:,} nodes")
    features = checked_features(np.empty((count, 0), "f4")) if features is None else features
    if feature_names is not None and len(feature_names) != features.shape[1]:
        raise InputError(f"{len(feature_names)} names for {features.shape[1]} features.")
    labels = labels or Labels.none(count)
    chunks = partial(checked_chunks, pairs, weights, count, ids, backend.pieces)
    stream = EdgeStream(chunks, len(pairs), weights is not None, directed, summed)
    split = make_split(labels.codes, train, val, test, split_name)
    return RawGraph(stream, features, labels, split, ids, feature_names, name=name, **about)


def _count_nodes(num_nodes: int | None, per_node: dict[str, Any]) -> int | None:
    counts = {name: (rows.shape or [0])[0] for name, rows in per_node.items() if rows is not None}
    if num_nodes is not None:
        counts["num_nodes"] = num_nodes
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} {count:,}" for name, count in counts.items())
        raise InputError(f"The numbers of nodes differ: {listed}. Give one row per node.")
    return next(iter(counts.values()), None)
