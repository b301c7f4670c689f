"""`Graph.extend`: new nodes from arrays, or from tables that name new and old nodes by id."""

import os
import threading
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.features.schema import Schema, arranged
from paddle_gnn.graph import Graph
from paddle_gnn.graph.addition import Addition
from paddle_gnn.graph.builder import IN_MEMORY, Backend, RawGraph
from paddle_gnn.graph.edge_summary import EdgeRows
from paddle_gnn.graph.extended import Extended
from paddle_gnn.io.formats.options import ReadOptions

if TYPE_CHECKING:
    from paddle_gnn.io.tables.ids import NodeIndex

_IDS_AT_ONCE = 1 << 18
_indexes: "weakref.WeakKeyDictionary[Graph, NodeIndex]" = weakref.WeakKeyDictionary()
_indexing = threading.Lock()


def extend(graph: Graph, nodes: Any, edges: Any, features: Any, weights: Any) -> Extended:
    if graph.database:
        raise InputError("Linked tables cannot be extended. Add the rows, and load them again.")
    base = graph.base if isinstance(graph, Extended) else graph
    if nodes is not None and weights is not None:
        raise InputError("Beside a table of nodes, give the weights as a column of the edges.")
    if nodes is not None:
        added = _read_tables(graph, base, nodes, edges, features)
    elif isinstance(edges, str | os.PathLike) or hasattr(edges, "columns"):
        raise InputError("Beside a table of edges, give the new nodes as a table with their ids.")
    else:
        added = Addition.of_arrays(graph, features, edges, weights, base.ids is not None)
    if (
        base.weighted
        and added.weights is None
        and len(added.edges)
        and base.adjacency.weights is not None
        and base.read_options.get("repeats") != "sum"
    ):
        raise InputError(f"The edges of {graph.name} have weights. Give the new edges theirs too.")
    return Extended.of(graph, added)


def _read_tables(graph: Graph, base: Graph, nodes: Any, edges: Any, features: Any) -> Addition:
    """Each is read as the graph's own was, into a small graph of its own."""
    from paddle_gnn.io.loading import load, read_graph

    hints = {**graph.read_options, "directed": base.adjacency.directed, "same_ids": True}
    hints["edge_repeats"] = False
    if isinstance(nodes, dict) and np.ndim(next(iter(nodes.values()), [])) == 0:
        nodes = [nodes]
    new = load(
        nodes=nodes,
        edges=[],
        features=features,
        roles_hint=hints | {"edge_columns": []},
        quiet=True,
    )
    ids, numbers = new.node_ids(), graph.num_nodes + np.arange(new.num_nodes)
    columns = {*hints.get("number_columns", ()), *hints.get("text_columns", ())}
    if new.read_options.get("id") in columns - {hints.get("id")} or (
        "first_id" in new.read_options and base.ids is not None
    ):
        raise InputError("The new nodes have no column of ids. Give it, as for the other nodes.")
    ids = numbers if "first_id" in new.read_options else ids
    for each in ids[_find(graph, base, ids) >= 0][:1].tolist():
        raise InputError(
            f"{graph.name} has a node {each!r} already. Give each new node its own id."
        )

    pairs, weights = np.empty((0, 2), np.int64), None
    rows: list[EdgeRows] | None = []
    if _has_rows(edges):
        backend = _KeepingRows()
        links = read_graph(None, None, edges, None, ReadOptions(roles_hint=hints), backend, True)
        ends, own = links.node_ids(), dict(zip(map(str, ids.tolist()), numbers))
        found = np.array([*map(own.get, map(str, ends.tolist()), _find(graph, base, ends))])
        for each in ends[found < 0][:1].tolist():
            raise InputError(
                f"A new edge names {each!r}, which is neither new nor in {graph.name}."
            )
        entries = links.adjacency.to_scipy().tocoo()
        once = links.adjacency.directed | (entries.col < entries.row)
        pairs = found[np.column_stack([entries.col, entries.row])[once]]
        weights = entries.data[once] if links.weighted else None
        is_alike = links.edge_columns == base.edge_columns
        rows = [(found[listed], cells) for listed, cells in backend.rows] if is_alike else None
    texts = {
        name: np.append(values.astype(object), np.array([None]))[codes]
        for name, (codes, values) in new.text_columns.items()
        if name in base.text_columns
    }
    return Addition(
        arranged(new.features, Schema.of(base).find_in(new)), texts, ids, pairs, weights, rows
    )


class _KeepingRows(Backend):
    """Keeps the edges as they were listed, which the graph itself merges."""

    def reserve(self, raw: RawGraph) -> None:
        super().reserve(raw)
        self.rows = list(raw.edge_rows())


def _has_rows(edges: Any) -> bool:
    from paddle_gnn.io.tables.opening import open_edges

    if isinstance(edges, str | os.PathLike) and (path := Path(edges).expanduser()).is_file():
        return len(getattr(open_edges(path, ReadOptions(), []), "head", [0])) > 0
    return edges is not None and (isinstance(edges, os.PathLike) or len(edges) > 0)


def _find(graph: Graph, base: Graph, ids: np.ndarray) -> np.ndarray:
    """The node that has each id, or -1."""
    import pyarrow as pa

    cells = [*map(str, ids.tolist())]
    if base.ids is None:
        plain = (int(x) if x.isascii() and x.isdecimal() and len(x) < 11 else -1 for x in cells)
        numbers = np.array([each if each < base.num_nodes else -1 for each in plain])
    else:
        with _indexing:
            numbers = _index_of(base).find(pa.array(cells)).astype(np.int64)
    if isinstance(graph, Extended):
        added = {str(each): at for at, each in enumerate(graph.added.ids.tolist(), base.num_nodes)}
        numbers = np.array([added.get(cell, number) for cell, number in zip(cells, numbers)])
    return numbers


def _index_of(graph: Graph) -> "NodeIndex":
    """It is made once, and lasts as long as the graph."""
    import pyarrow as pa

    from paddle_gnn.io.tables.ids import NodeIndex

    if graph not in _indexes:
        index = NodeIndex(IN_MEMORY, False, graph.num_nodes)
        for start in range(0, graph.num_nodes, _IDS_AT_ONCE):
            ids = graph.node_ids(slice(start, start + _IDS_AT_ONCE))
            is_number = ids.dtype.kind in "iu"
            index.add(pa.array(ids if is_number else [*map(str, ids.tolist())]).cast(pa.string()))
        _indexes[graph] = index
    return _indexes[graph]
