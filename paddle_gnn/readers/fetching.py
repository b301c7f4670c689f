"""Joined tables, fetched into the arrays of a `Graph` in memory."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph, Matrix, TextColumn
from paddle_gnn.readers import cells
from paddle_gnn.readers.classes import text_column
from paddle_gnn.readers.options import ReadOptions
from paddle_gnn.readers.table import open_database
from paddle_gnn.readers.tables import Joined, NodeTable, join_tables, nodes_of_rows


def read_tables(nodes: Any, edges: Any, features: Any, options: ReadOptions, name: str) -> Graph:
    """``edges`` may also be a SciPy matrix ``A[source, target]``."""
    with open_database() as database:
        if sp.issparse(edges):
            joined = join_tables(
                database, nodes, None, features, options, in_memory=True, numbered=edges.shape[0]
            )
            places = nodes_of_rows(joined.index, edges.shape[0], "the adjacency matrix", options)
            entries = sp.coo_array(edges)
            if edges.shape[0] == edges.shape[1]:
                ends = (places[entries.row], places[entries.col])
                entries = sp.coo_array((entries.data, ends), shape=edges.shape)
            arrays = {"edges": entries}
        else:
            joined = join_tables(database, nodes, edges, features, options, in_memory=True)
            arrays = _fetch_edges(joined, options)
        ids = joined.index.ids(joined.integer_ids).to_numpy()
        if not len(ids):
            raise InputError(f"{joined.edges.origin} has no edges, and there is no node table.")
        arrays |= _fetch_nodes(joined, len(ids))
    return Graph.from_arrays(
        **arrays,
        ids=None if joined.integer_ids and np.array_equal(ids, np.arange(len(ids))) else ids,
        num_nodes=len(ids),
        directed=options.keeps_direction,
        name=name,
        notes=list(dict.fromkeys(database.notes)),
        read_options=joined.read_options,
    )


def _fetch_edges(joined: Joined, options: ReadOptions) -> dict[str, Any]:
    index, table, columns = joined.index, joined.edges, joined.edge_columns
    batches = table.retrying(lambda: index.all_edges(table, columns))
    if not batches:
        return {"edges": np.empty((0, 2), np.int32)}
    sources, targets, weight_batches = zip(*batches)
    ends = np.empty((2, sum(map(len, sources))), np.int32)
    np.concatenate(sources, out=ends[0])
    np.concatenate(targets, out=ends[1])
    weights = None if columns.weight is None else np.concatenate(weight_batches)
    if weights is not None and not np.all(np.isfinite(weights) & (weights >= 0)):
        index.refuse_bad_weight(table, columns)
    if ends.min() < 0:
        index.refuse_unknown_ends(table, columns, options.unknown_nodes)
        known = ends.min(axis=0) >= 0
        index.database.notes.append(f"dropped {np.sum(~known):,} edge(s) to ids that are no nodes")
        ends, weights = ends[:, known], None if weights is None else weights[known]
    for source in joined.node_tables[:1]:
        index.refuse_stray_rows(source.table, int(source.nodes.max()), lambda node: node in ends)
    return {"edges": ends.T, "weights": weights}


def _fetch_cells(source: NodeTable, count: int) -> tuple[np.ndarray, dict[int, TextColumn]]:
    """The numeric features and the columns that are read as text, in node order."""
    table, columns = source.table, source.columns
    numbers = np.empty((count, len(columns.numbers)), np.float32)
    in_order = np.array_equal(source.nodes, np.arange(count))
    if not in_order:
        numbers.fill(np.nan)
    pieces: dict[int, list[pa.Array]] = {column: [] for column in columns.coded}
    first_row = 0
    for batch in table.batches([*pieces, *columns.numbers]) if pieces or columns.numbers else ():
        nodes = source.nodes[first_row : first_row + len(batch)]
        values = cells.numbers_in(batch, first_row, table, columns)
        if in_order:
            numbers[first_row : first_row + len(batch)] = values
        else:
            numbers[nodes[nodes >= 0]] = values[nodes >= 0]
        for column, found in pieces.items():
            found.append(batch.column(f"c{column}"))
        first_row += len(batch)
    coded = {}
    for column, found in pieces.items():
        codes, values = text_column(pa.chunked_array(found))
        coded[column] = TextColumn(in_node_order(codes, source.nodes, count, -1), values)
    return numbers, coded


def in_node_order(rows: Any, nodes: np.ndarray, count: int, blank: float) -> Any:
    """Row ``i`` moved to place ``nodes[i]``; nodes without a row get ``blank``."""
    if np.array_equal(nodes, np.arange(count)):
        return rows
    kept = np.flatnonzero(nodes >= 0)
    if sp.issparse(rows):
        ones = np.ones(len(kept), np.float32)
        return sp.csr_array((ones, (nodes[kept], kept)), shape=(count, len(nodes))) @ rows
    placed = np.full((count, *rows.shape[1:]), blank, rows.dtype)
    placed[nodes[kept]] = rows[kept]
    return placed


def feature_names(joined: Joined) -> list[str] | None:
    """The names of the tables' numeric columns, then of any matrix's."""
    names: list[str] = []
    for source in joined.node_tables:
        table = source.table
        if table.has_header or len(joined.node_tables) + (joined.matrix is not None) > 1:
            prefix = "" if table.has_header else f"{table.view} "
            names += [prefix + table.names[column] for column in source.columns.numbers]
    if names and joined.matrix is not None:
        names += [f"feature {n}" for n in range(joined.matrix.shape[1])]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two tables have a column {next(name for name in names if names.count(name) > 1)!r}. "
            "Rename or remove one of them."
        )
    return names or None


def _fetch_nodes(joined: Joined, count: int) -> dict[str, Any]:
    """The keywords of `Graph.from_arrays` that have a row for each node."""
    arrays: dict[str, Any] = {}
    blocks: list[Matrix] = []
    names = feature_names(joined)
    texts: dict[str, TextColumn] = {}
    for source in joined.node_tables:
        table, columns = source.table, source.columns
        numbers, coded = table.retrying(partial(_fetch_cells, source, count))
        if columns.labels:
            arrays["labels"], arrays["classes"] = cells.labels_in(coded, table, columns)
        arrays |= cells.split_in(coded, table, columns)
        texts |= {table.names[n]: coded[n] for n in columns.texts}
        blocks += [numbers] * bool(columns.numbers)
    if joined.matrix is not None and joined.matrix_nodes is not None:
        matrix = joined.matrix.astype(np.float32, copy=False)
        blocks.append(in_node_order(matrix, joined.matrix_nodes, count, np.nan))
    if len(blocks) > 1:
        is_sparse = any(map(sp.issparse, blocks))
        blocks = [sp.hstack([*map(sp.csr_array, blocks)]) if is_sparse else np.hstack(blocks)]
    features = blocks[0] if blocks else None
    return arrays | {"features": features, "feature_names": names, "text_columns": texts}
