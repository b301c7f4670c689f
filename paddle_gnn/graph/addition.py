"""New nodes and edges for a graph, checked."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.graph.columns import DenseRows, Matrix, checked_features
from paddle_gnn.graph.edge_summary import EdgeRows
from paddle_gnn.graph.edges import as_pairs, checked_chunks
from paddle_gnn.graph.graph import Graph


class Addition(NamedTuple):
    """A row for each new node, and edges between node numbers. ``texts`` has cells or None.

    ``rows`` has the edges as they were listed, with the cells of the graph's `edge_columns`; it is
    None if they lack some.
    """

    features: Matrix
    texts: dict[str, np.ndarray]
    ids: np.ndarray
    edges: np.ndarray
    weights: np.ndarray | None
    rows: list[EdgeRows] | None

    @classmethod
    def of_arrays(
        cls, graph: Graph, features: Any, edges: Any, weights: Any, named: bool
    ) -> "Addition":
        """Where the other nodes are ``named``, a new one is called as in ``new 2708``."""
        pairs, width = as_pairs([] if edges is None else edges), graph.num_features
        if features is None and not width:
            features = np.empty((max(int(pairs.max(initial=0)) + 1 - graph.num_nodes, 0), 0))
        if hasattr(features, "columns") and graph.feature_names:
            if lacking := {*graph.feature_names} - {*features.columns}:
                raise InputError(f"The new features lack the column {min(lacking)!r}.")
            features = features[[*graph.feature_names]]
        rows = _checked_rows([] if features is None else features, width)
        if (count := rows.shape[0]) == 0 or rows.shape[1] != width:
            raise InputError(f"Give one new node or more, with {width:,} features each.")
        if weights is not None and len(weights := np.ravel(weights)) != len(pairs):
            raise InputError(f"There are {len(weights):,} weights for {len(pairs):,} edges.")
        chunks = checked_chunks(pairs, weights, graph.num_nodes + count, None, lambda x: [x])
        pairs, weights = next(chunks, (pairs, None))
        numbers = np.arange(graph.num_nodes, graph.num_nodes + count)
        ids = np.array([f"new {each}" for each in numbers], object) if named else numbers
        listed: list[EdgeRows] = [(pairs := pairs.astype(np.int64), [])] if len(pairs) else []
        lacks_cells = listed and graph.read_options.get("edge_columns")
        return cls(rows, {}, ids, pairs, weights, None if lacks_cells else listed)

    def then(self, later: "Addition") -> "Addition":
        both, weights = (self, later), None
        if any(each.weights is not None for each in both):
            own = (np.ones(len(x.edges), "f4") if x.weights is None else x.weights for x in both)
            weights = np.concatenate([*own])
        return Addition(
            stacked(self.features, later.features),
            {x: np.append(self.texts[x], later.texts[x]) for x in self.texts if x in later.texts},
            joined_ids(self.ids, later.ids),
            np.concatenate([self.edges, later.edges]),
            weights,
            None if self.rows is None or later.rows is None else self.rows + later.rows,
        )


def _checked_rows(features: Any, width: int) -> Matrix:
    """A copy. One row may come as a vector."""
    is_one_row = not sp.issparse(features) and np.shape(features) == (width,)
    if is_one_row and getattr(features, "dtype", None) in (np.float32, np.float64):
        return np.array([features])
    rows = checked_features([features] if is_one_row else features)
    return (
        np.array(rows.rows(0, rows.shape[0]), float) if isinstance(rows, DenseRows) else rows.copy()
    )


def joined_ids(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    are_numbers = {first.dtype.kind, second.dtype.kind} == {"i"}
    return np.concatenate([first, second], dtype=np.int64 if are_numbers else object)


def stacked(old: Matrix, new: Matrix) -> Matrix:
    """In the form of the ``old`` rows, but never float16."""
    kind = np.promote_types(old.dtype, np.float32)
    if isinstance(old, np.ndarray):
        return np.concatenate(
            [old, new if isinstance(new, np.ndarray) else new.toarray()], dtype=kind
        )
    return sp.csr_array(sp.vstack([old, sp.csr_array(new)], "csr", kind))
