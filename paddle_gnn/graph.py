"""The immutable, validated graph that every reader builds and every model takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from paddle_gnn.adjacency import MAX_NODES, Adjacency, build_adjacency
from paddle_gnn.display import graph_html
from paddle_gnn.errors import INSTALL_PGL, InputError, import_optional
from paddle_gnn.labels import encode_labels
from paddle_gnn.precision import needs_float64
from paddle_gnn.splits import Split, given_split, stratified_split

Matrix: TypeAlias = np.ndarray | sp.csr_array


class TextColumn(NamedTuple):
    """A column of text: node ``i`` has ``values[codes[i]]``, or an empty cell where it is -1."""

    codes: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes, edges, raw features, labels and a split. Build one with `from_arrays` or `pg.load`.

    Attributes:
        features: [N, F] numbers, dense or CSR, unscaled; NaN is an empty cell. F may be 0.
        labels: positions in ``classes``, [N]; or [N, C] of 0 and 1. -1 is unknown.
        ids: the user's id of each node, or None where the ids are 0 to N - 1.
        text_columns: columns that are not numbers. A model encodes the categorical ones.
        notes: what was recognised, merged or dropped on the way in.
        store: for a graph on disk, a `store.handle.Store`: its folder and memory budget.
        read_options: the keywords of `pg.load` that read the same kind of tables again, such as
            the id and label columns; plain data, which `pg.load` takes as ``roles_hint``.
    """

    adjacency: Adjacency
    features: Matrix
    labels: np.ndarray
    classes: np.ndarray
    split: Split
    ids: Any = None
    feature_names: tuple[str, ...] | None = None
    text_columns: Mapping[str, TextColumn] = field(default_factory=dict)
    name: str = "graph"
    notes: tuple[str, ...] = ()
    store: Any = None
    read_options: Mapping[str, Any] = field(default_factory=dict)
    weighted: bool = False

    @classmethod
    def from_arrays(
        cls,
        edges: Any,
        features: Any = None,
        labels: Any = None,
        *,
        train: Any = None,
        val: Any = None,
        test: Any = None,
        weights: Any = None,
        directed: bool = False,
        num_nodes: int | None = None,
        ids: Any = None,
        classes: Any = None,
        feature_names: Sequence[str] | None = None,
        text_columns: Mapping[str, TextColumn] | None = None,
        name: str = "graph",
        split_name: str = "given",
        notes: Sequence[str] = (),
        read_options: Mapping[str, Any] | None = None,
    ) -> "Graph":
        """Check the arrays and build a graph. They are never changed.

        Args:
            edges: [E, 2] node numbers as source, target; or a SciPy matrix ``A[source, target]``.
            features: [N, F], dense or SciPy sparse. Float32 is shared, not copied: build a new
                graph after changing it.
            labels: one per node, with -1, NaN, None or blank for unknown; or a 0/1 matrix.
            train, val, test: node numbers or masks. With none, a stratified split is drawn.
            weights: one per edge, finite and not negative.
            directed: send messages from source to target only.
            classes: class names, where ``labels`` are positions in them.
        """
        if sp.issparse(edges):
            num_nodes = num_nodes or edges.shape[0]
            edges, weights = _edges_of_matrix(edges)
        edges = checked_edges(edges)
        features = None if features is None else _checked_features(features)
        labels, classes = (None, None) if labels is None else encode_labels(labels, classes)
        ids = None if ids is None else np.asarray(ids)
        num_nodes = count_nodes(edges, num_nodes, features=features, labels=labels, ids=ids)
        if features is None:
            features = np.empty((num_nodes, 0), np.float32)
        if feature_names is not None and len(feature_names) != features.shape[1]:
            raise InputError(f"{len(feature_names)} names for {features.shape[1]} features.")
        if labels is None:
            labels, classes = np.full(num_nodes, -1, np.int32), np.empty(0, np.int64)
        labels.flags.writeable = False
        weighted = weights is not None
        if weighted:
            weights = checked_weights(weights, edges, ids)
            notes = (*notes, *_weight_notes(weights))
        if train is None and val is None and test is None:
            split = stratified_split(labels)
        else:
            split = given_split(labels, train, val, test, split_name)
        adjacency, self_loops = build_adjacency(edges, num_nodes, weights, directed)
        return cls(
            adjacency,
            features,
            labels,
            classes,
            split,
            ids,
            None if feature_names is None else tuple(map(str, feature_names)),
            dict(text_columns or {}),
            name,
            (*notes, *edge_notes(len(edges), self_loops, adjacency.num_edges, directed)),
            read_options=dict(read_options or {}),
            weighted=weighted,
        )

    @property
    def num_nodes(self) -> int:
        return self.adjacency.num_nodes

    @property
    def num_edges(self) -> int:
        """Without self-loops; an undirected edge counts once."""
        return self.adjacency.num_edges

    @property
    def num_features(self) -> int:
        return self.features.shape[1]

    @property
    def num_classes(self) -> int:
        return len(self.classes)

    @property
    def multilabel(self) -> bool:
        return self.labels.ndim == 2

    def node_ids(self, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The user's ids of these nodes."""
        if self.ids is not None:
            return self.ids[nodes]
        return np.arange(*nodes.indices(self.num_nodes)) if isinstance(nodes, slice) else nodes

    def with_split(
        self, train_size: float | None = None, val_size: float | None = None, seed: int = 0
    ) -> "Graph":
        """The same graph with a new stratified split: shares, or numbers of nodes per class."""
        return replace(self, split=stratified_split(self.labels, train_size, val_size, seed))

    def to_pgl(self) -> Any:
        """A ``pgl.Graph`` without self-loops, with ``feat``, ``label`` and any edge ``weight``."""
        import_optional("paddle_gnn.backend", "")  # it owns the side effects of importing Paddle
        pgl = import_optional("pgl", INSTALL_PGL)
        adjacency, features = self.adjacency, self.features
        dense = np.array(features) if isinstance(features, np.ndarray) else features.toarray()
        return pgl.Graph(
            np.column_stack([adjacency.indices, adjacency.targets()]).astype(np.int64),
            num_nodes=self.num_nodes,
            node_feat={"feat": dense, "label": self.labels.astype(np.int64)},
            edge_feat={} if adjacency.weights is None else {"weight": np.array(adjacency.weights)},
        )

    def _repr_html_(self) -> str:
        return graph_html(self)

    def __repr__(self) -> str:
        return (
            f"{self.name}: {self.num_nodes:,} nodes, {self.num_edges:,} edges, "
            f"{self.num_features:,} features, {self.num_classes:,} classes"
        )


def edge_notes(given: int, self_loops: int, kept: int, directed: bool) -> list[str]:
    """What cleaning did to ``given`` edge rows."""
    notes = []
    repeats = given - self_loops - kept
    if not directed and repeats < kept:
        notes.append("edges are taken as undirected (--directed keeps their direction)")
    if repeats:
        notes.append(f"merged {repeats:,} repeated{'' if directed else ' or reversed'} edge(s)")
    if self_loops:
        notes.append(f"dropped {self_loops:,} self-loop(s); every node gets exactly one")
    return notes


def _weight_notes(weights: np.ndarray | None) -> list[str]:
    if weights is None:
        return []
    sample = weights[:: 1 + len(weights) // 10_000]
    typical = float(np.median(sample[sample > 0])) if sample.any() else 1
    if 0.05 <= typical <= 20:
        return []
    faint = "its neighbours" if typical < 1 else "its own features"
    return [
        f"a typical edge weighs {typical:.2g} and a self-loop 1, so a node barely sees {faint}. "
        "Rescale the weights to about 1, or try --weight none"
    ]


def _edges_of_matrix(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"An adjacency matrix is square, not of shape {matrix.shape}.")
    entries = sp.coo_array(matrix)
    stored = entries.data != 0
    return np.column_stack([entries.row[stored], entries.col[stored]]), entries.data[stored]


def checked_edges(edges: Any) -> np.ndarray:
    edges = np.asarray(edges)
    if edges.size == 0:
        return np.empty((0, 2), np.int32)
    if edges.ndim != 2 or edges.shape[1] != 2:
        hint = " Pass edges.T." if edges.ndim == 2 and len(edges) == 2 else ""
        raise InputError(f"edges must have shape [E, 2], not {list(edges.shape)}.{hint}")
    if edges.dtype.kind == "f" and np.all(np.isfinite(edges) & (edges == np.trunc(edges))):
        return edges.astype(np.int64)
    if edges.dtype.kind not in "iu":
        raise InputError(
            f"edges must be node numbers, not {edges.dtype}. "
            "For other ids, pass tables to pg.load(nodes=..., edges=...)."
        )
    return edges


def _checked_features(features: Any) -> Matrix:
    try:
        if sp.issparse(features):
            matrix = sp.csr_array(features)
            matrix = matrix.astype(_float_type(matrix.data[matrix.data > 2**24, None]), copy=False)
            matrix.check_format()  # the kernels trust its indices
            if not matrix.has_canonical_format:
                matrix = matrix.copy()
                matrix.sum_duplicates()
        else:
            matrix = np.asarray(features)
            matrix = matrix if matrix.dtype.kind in "biuf" else matrix.astype(np.float64)
            kind = _float_type(matrix.reshape(len(matrix), -1) if matrix.size else matrix)
            matrix = np.ascontiguousarray(matrix, kind).view()
            matrix.flags.writeable = False
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be a matrix of numbers: {error}.") from error
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else _two_dimensional(matrix)


def _float_type(matrix: np.ndarray) -> type:
    return np.float64 if needs_float64(matrix) else np.float32


def _two_dimensional(matrix: Matrix) -> Matrix:
    if matrix.ndim != 2:
        raise InputError(f"features must have shape [N, F], not {list(matrix.shape)}.")
    return matrix


def count_nodes(edges: np.ndarray, num_nodes: int | None, **per_node: Any) -> int:
    counts = {name: rows.shape[0] for name, rows in per_node.items() if rows is not None}
    if num_nodes is not None:
        counts["num_nodes"] = num_nodes
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} {count:,}" for name, count in counts.items())
        raise InputError(f"The numbers of nodes differ: {listed}. Give one row per node.")
    lowest, highest = (int(edges.min()), int(edges.max())) if len(edges) else (0, -1)
    count = next(iter(counts.values()), highest + 1)
    if not 0 < count <= MAX_NODES:
        raise InputError(f"The graph has {count:,} nodes; it needs 1 to {MAX_NODES:,}.")
    if lowest < 0 or highest >= count:
        row = np.flatnonzero(((edges < 0) | (edges >= count)).any(axis=1))[0]
        raise InputError(f"Edge {row} is {edges[row].tolist()}, but nodes are 0 to {count - 1}.")
    return count


def checked_weights(weights: Any, edges: np.ndarray, ids: np.ndarray | None) -> np.ndarray | None:
    weights = np.asarray(weights, np.float32).ravel()
    if len(weights) != len(edges):
        raise InputError(f"There are {len(weights):,} weights for {len(edges):,} edges.")
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(bad):
        source, target = edges[bad[0]] if ids is None else ids[edges[bad[0]]]
        raise InputError(
            f"The edge from {source} to {target} has weight {weights[bad[0]]:g} "
            f"({len(bad):,} such edge(s)). Weights must be finite and not negative."
        )
    return None if np.all(weights == 1) else weights
