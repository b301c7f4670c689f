"""A graph with further nodes, which shares the arrays of the graph that it grew from."""

from collections import deque
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.limits import MOST_NODES, require_within
from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.graph.addition import Addition, joined_ids, stacked
from paddle_gnn.graph.adjacency import Adjacency, take_rows
from paddle_gnn.graph.columns import Matrix, TextColumn
from paddle_gnn.graph.edge_kinds import entry_keys, marking_kinds
from paddle_gnn.graph.edge_summary import EdgeSummary, summarize_edges
from paddle_gnn.graph.graph import Graph
from paddle_gnn.graph.patched import Patched
from paddle_gnn.graph.splits import Split

_NO_SPLIT = Split(*np.empty((3, 0), np.int64))
_SHARED = ("classes", "split", "feature_names", "name", "notes", "read_options", "weighted")


class Extended(Graph):
    """``base`` with the nodes ``added``. A whole array is only put together if it is asked for."""

    base: Graph
    added: Addition
    patched: Patched

    def __new__(cls, *given: Any, **named: Any) -> Any:
        return Graph(*given, **named)  # a changed copy has all its arrays

    @classmethod
    def of(cls, graph: Graph, added: Addition) -> "Extended":
        if isinstance(graph, Extended):
            added, graph = graph.added.then(added), graph.base
        count = graph.num_nodes + len(added.ids)
        require_within(count, MOST_NODES, "nodes", graph.name)
        patched = Patched.of(
            graph.adjacency, count, added, graph.read_options.get("repeats") == "sum"
        )
        grown = object.__new__(cls)
        vars(grown).update({name: getattr(graph, name) for name in _SHARED})
        vars(grown).update(base=graph, added=added, patched=patched)
        return grown

    @property
    def num_nodes(self) -> int:
        return self.base.num_nodes + len(self.added.ids)

    @property
    def num_features(self) -> int:
        return self.base.num_features

    @property
    def num_edges(self) -> int:
        old, nodes = self.base.adjacency, self.patched.nodes
        more = len(self.patched.patch[1]) - old.lengths(nodes[nodes < old.num_nodes]).sum()
        return old.num_edges + int(more) // (1 if old.directed else 2)

    @property
    def multilabel(self) -> bool:
        return self.base.multilabel

    @property
    def regression(self) -> bool:
        return self.base.regression

    def node_ids(self, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        nodes = np.arange(*nodes.indices(self.num_nodes)) if isinstance(nodes, slice) else nodes
        is_new = (nodes := np.asarray(nodes)) >= self.base.num_nodes
        old, new = (
            self.base.node_ids(nodes[~is_new]),
            self.added.ids[nodes[is_new] - self.base.num_nodes],
        )
        ids = np.empty(nodes.shape, joined_ids(old[:0], new[:0]).dtype)
        ids[~is_new], ids[is_new] = old, new
        return ids

    def without_edges(self, nodes: np.ndarray) -> Graph:
        """The columns of sorted ``nodes``, as a graph of their own."""
        base, added, cut = self.base, self.added, nodes.searchsorted(self.base.num_nodes)
        old, new = nodes[:cut], nodes[cut:] - base.num_nodes
        texts = {
            name: _text_rows(base.text_columns[name], old, x[new])
            for name, x in added.texts.items()
        }
        features = stacked(_feature_rows(base.features, old), added.features[new])
        adjacency = Adjacency(np.zeros(len(nodes) + 1, np.int64), np.empty(0, np.int32))
        own: dict[str, Any] = {
            "feature_names": base.feature_names,
            "name": base.name,
            "read_options": base.read_options,
        }
        labels = np.full(len(nodes), -1, np.int32)
        return Graph(
            adjacency, features, labels, base.classes, _NO_SPLIT, nodes, text_columns=texts, **own
        )

    @cached_property
    def adjacency(self) -> Adjacency:  # type: ignore[override]
        self._require_room(40 * len(self.base.adjacency.indices))
        return Adjacency(
            *self.patched.rows(np.arange(self.num_nodes)), self.base.adjacency.directed
        )

    @cached_property
    def features(self) -> Matrix:  # type: ignore[override]
        self._require_room(12 * self.base.features.size)
        return stacked(self.base.features, self.added.features)

    @cached_property
    def labels(self) -> np.ndarray:  # type: ignore[override]
        old = self.base.labels
        unknown = np.full((len(self.added.ids), *old.shape[1:]), np.nan if self.regression else -1)
        return np.concatenate([old, unknown.astype(old.dtype)])

    @cached_property
    def ids(self) -> Any:  # type: ignore[override]
        is_numbered = np.array_equal(self.added.ids, np.arange(self.base.num_nodes, self.num_nodes))
        return None if self.base.ids is None and is_numbered else self.node_ids()

    @cached_property
    def text_columns(self) -> dict[str, TextColumn]:  # type: ignore[override]
        nodes, columns = np.arange(self.base.num_nodes), self.base.text_columns
        return {name: _text_rows(columns[name], nodes, x) for name, x in self.added.texts.items()}

    @cached_property
    def edge_summary(self) -> EdgeSummary | None:  # type: ignore[override]
        earlier, rows = self.base.edge_summary, self.added.rows
        if earlier is None or rows is None:
            return None
        self._require_room(14 * earlier.matrix.size)
        return summarize_edges(rows, self.base.edge_columns, self.adjacency.indptr, earlier)

    @cached_property
    def edge_kinds(self) -> np.ndarray | None:  # type: ignore[override]
        base, rows = self.base, self.added.rows
        if base.edge_kinds is None or rows is None:
            return None
        kinds = np.zeros(len(self.adjacency.indices), np.uint32)
        kinds[entry_keys(self.adjacency).searchsorted(entry_keys(base.adjacency))] = base.edge_kinds
        deque(marking_kinds(rows, base.edge_columns, self.adjacency, kinds), 0)
        return kinds

    def _require_room(self, needed: int) -> None:
        remedy = "Predict only some nodes, with a network that reads no known labels or structure."
        require_memory(needed, f"Putting all of {self.name} and its new nodes together", remedy)


def _feature_rows(features: Matrix, nodes: np.ndarray) -> Matrix:
    if isinstance(features, np.ndarray):
        return np.asarray(features)[nodes]
    offsets, columns, values = take_rows((features.indptr, features.indices, features.data), nodes)
    return sp.csr_array((values, columns, offsets), (len(nodes), features.shape[1]))


def _text_rows(column: TextColumn, nodes: np.ndarray, cells: np.ndarray) -> TextColumn:
    """Those of ``nodes``, and then further ``cells``."""
    used, codes = np.unique(np.append(-1, np.asarray(column.codes)[nodes]), return_inverse=True)
    numbers = {value: at for at, value in enumerate(column.values[used[1:]].tolist())}
    more = [-1 if cell is None else numbers.setdefault(cell, len(numbers)) for cell in cells]
    return TextColumn(np.append(codes[1:] - 1, more).astype(np.int32), np.array([*numbers], object))
