"""The immutable, validated graph that every reader builds and every model takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from paddle_gnn._runtime.hooks import hook
from paddle_gnn._runtime.language import say
from paddle_gnn._runtime.markup import facts, listed
from paddle_gnn.errors import InputError
from paddle_gnn.graph import builder
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.graph.builder import IN_MEMORY, Backend, RawGraph
from paddle_gnn.graph.columns import DenseRows, Matrix, TextColumn
from paddle_gnn.graph.database import Database
from paddle_gnn.graph.edge_summary import EdgeColumn, EdgeSummary
from paddle_gnn.graph.splits import PARTS, Split, draw_split
from paddle_gnn.graph.store_handle import Store


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes, edges, raw features, labels and a split. Build one with `from_arrays` or `pg.load`.

    Attributes:
        features: [N, F] numbers, dense or CSR, unscaled; NaN is an empty cell. F may be 0. They
            are float32, or float64 where that would lose the differences within a column.
        labels: positions in ``classes``, [N]; or [N, C] of 0 and 1. -1 is unknown.
        ids: the user's id of each node, or None where the ids are 0 to N - 1.
        text_columns: columns that are not numbers. A model encodes the categorical ones.
        notes: what was recognised, merged or dropped on the way in.
        store: for a graph on disk, its folder and memory budget.
        read_options: the keywords of `pg.load` that read the same kind of tables again, such as
            the id and label columns; plain data, which `pg.load` takes as ``roles_hint``.
        weighted: whether the edges came with weights, even if all are 1.
        edge_summary: for each node, what the further columns and the repeats of an edge table say.
        edge_kinds: for each entry of the adjacency, a bit for each kind that its rows had.
        database: the linked tables, where the nodes are the rows of one. There are then no edges.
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
    store: Store | None = None
    read_options: Mapping[str, Any] = field(default_factory=dict)
    weighted: bool = False
    edge_summary: EdgeSummary | None = None
    edge_kinds: np.ndarray | None = None
    database: Database | None = None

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
        task: str | None = None,
        feature_names: Sequence[str] | None = None,
        text_columns: Mapping[str, TextColumn] | None = None,
        name: str = "graph",
        split_name: str = "given",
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
            task: ``regression`` or ``classification``. Labels with fractions mean regression.
        """
        given: dict[str, Any] = locals() | {"text_columns": text_columns or {}}
        del given["cls"]
        return cls.build(builder.from_arrays(IN_MEMORY, **given))

    @classmethod
    def build(cls, raw: RawGraph, backend: Backend = IN_MEMORY) -> "Graph":
        """Read and sort the edges and features of what a reader found, into ``backend``."""
        backend.reserve(raw)
        adjacency, edge_notes = backend.sort_edges(raw.edges, raw.num_nodes)
        features, names = raw.features, raw.feature_names
        summary, kinds = raw.summarize_edges(adjacency)
        raw.labels.codes.flags.writeable = False
        return cls(
            adjacency,
            backend.keep_features(features, names) if isinstance(features, DenseRows) else features,
            raw.labels.codes,
            raw.labels.classes,
            raw.split,
            raw.ids,
            None if names is None else tuple(map(str, names)),
            dict(raw.text_columns),
            raw.name,
            tuple(dict.fromkeys([*raw.notes, *raw.labels.notes, *edge_notes])),
            read_options=dict(raw.read_options),
            weighted=raw.edges.weighted or raw.edges.summed,
            edge_summary=summary,
            edge_kinds=kinds,
            database=raw.database,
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

    @property
    def regression(self) -> bool:
        """Whether ``labels`` are float64 numbers, with NaN for unknown, and not classes."""
        return self.labels.dtype.kind == "f"

    @property
    def times(self) -> np.ndarray | None:
        """In seconds, where each node sees only the linked rows from before its own."""
        return self.database.times if self.database else None

    @property
    def edge_columns(self) -> list[EdgeColumn]:
        """Those that ``edge_summary`` sums up."""
        read = self.read_options.get("edge_columns", ()) if self.edge_summary else ()
        return [EdgeColumn(each["name"], each["kind"], each["values"]) for each in read]

    @property
    def on_disk(self) -> Store:
        """``store``, for code that only runs on one."""
        assert self.store is not None
        return self.store

    def node_ids(self, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The user's ids of these nodes."""
        if self.ids is not None:
            return self.ids[nodes]
        return np.arange(*nodes.indices(self.num_nodes)) if isinstance(nodes, slice) else nodes

    def selected(self, nodes: Any) -> Any:
        """A user's node numbers, mask, slice or None, as checked numbers or a slice."""
        if nodes is None or isinstance(nodes, slice):
            return nodes or slice(None)
        nodes, count = np.asarray(nodes), self.num_nodes
        if nodes.dtype == bool and nodes.shape == (count,):
            return np.flatnonzero(nodes)
        if nodes.size and (
            nodes.dtype.kind not in "iu" or nodes.min() < -count or nodes.max() >= count
        ):
            raise InputError(f"nodes must be node numbers from 0 to {count - 1:,}, or a mask.")
        return nodes.astype(np.int64) % count

    def with_split(
        self, train_size: float | None = None, val_size: float | None = None, seed: int = 0
    ) -> "Graph":
        """The same graph with a new split: shares, or numbers of nodes per class.

        It is stratified, unless the nodes have a time.
        """
        return replace(self, split=draw_split(self.labels, train_size, val_size, seed, self.times))

    def extend(
        self, *, features: Any = None, edges: Any = None, weights: Any = None, nodes: Any = None
    ) -> "Graph":
        """The graph with further nodes, which come last. It copies none of this one's arrays.

        Args:
            features: a row for each new node.
            edges, weights: pairs of node numbers, where the first new node is ``num_nodes``.
            nodes: or else a table of the new nodes. ``edges`` is then a table too, which names new
                and old nodes by their ids.
        """
        return hook("extend")(self, nodes, edges, features, weights)

    def to_pgl(self) -> Any:
        """A ``pgl.Graph`` without self-loops, with ``feat``, ``label`` and any edge ``weight``."""
        from paddle_gnn.backend import import_pgl

        adjacency, features = self.adjacency, self.features
        dense = np.array(features) if isinstance(features, np.ndarray) else features.toarray()
        return import_pgl().Graph(
            np.column_stack([adjacency.indices, adjacency.targets()]).astype(np.int64),
            num_nodes=self.num_nodes,
            node_feat={
                "feat": dense,
                "label": self.labels.astype("f8" if self.regression else "i8"),
            },
            edge_feat={} if adjacency.weights is None else {"weight": np.array(adjacency.weights)},
        )

    def facts(self) -> dict[str, str]:
        """Only what is known without a pass over the graph."""
        adjacency = self.adjacency
        edges = [f"{self.num_edges:,}", say("directed" if adjacency.directed else "undirected")]
        edges += [say("weighted")] * (adjacency.weights is not None)
        columns = [say("{count:,} numeric", count=self.num_features)] * bool(self.num_features)
        if self.text_columns:
            columns.append(say("text: {names}", names=listed(list(self.text_columns))))
        classes = ", ".join([f"{self.num_classes:,}", *[say("several per node")] * self.multilabel])
        classes = f"{classes}: {listed(self.classes)}" if self.num_classes else say("none")
        return {
            "nodes": f"{self.num_nodes:,}",
            "edges": "" if self.database else ", ".join(edges),
            "tables": listed([*self.database.tables]) if self.database else "",
            "features": "; ".join(columns) or say("none"),
            "classes": say("none: the label is a number") if self.regression else classes,
            "split": str(self.split) if self.num_classes else "",
        }

    def _repr_html_(self) -> str:
        return facts(self.facts(), ("graph", self.name))

    def __sklearn_clone__(self) -> "Graph":
        return self  # it never changes

    def __reduce__(self) -> tuple[Any, ...]:
        """A store travels as its folder, with whatever was changed since it was opened."""
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        if self.store is None or not self.store.describes(self):
            return Graph, tuple((given | {"store": None}).values())
        changed = {name: given[name] for name in ("classes", "name", "notes")}
        if not np.may_share_memory(self.labels, self.store.arrays["labels"]):
            changed["labels"] = self.labels
        if any(getattr(self.split, part) is not self.store.arrays[part] for part in PARTS):
            changed["split"] = self.split
        return _reopened, (self.store.reopen, self.store.fingerprint, changed)

    def __repr__(self) -> str:
        labels = "a number to predict" if self.regression else f"{self.num_classes:,} classes"
        links = (
            f"{len(self.database.tables)} tables" if self.database else f"{self.num_edges:,} edges"
        )
        features = f"{self.num_features:,} features"
        return f"{self.name}: {self.num_nodes:,} nodes, {links}, {features}, {labels}"


def _reopened(reopen: Callable[[], Graph], fingerprint: str, changed: dict[str, Any]) -> Graph:
    graph = reopen()
    if graph.on_disk.fingerprint != fingerprint:
        raise InputError(f"The store {graph.on_disk.folder} has changed since it was pickled.")
    return replace(graph, **changed)
