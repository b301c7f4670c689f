"""Node, edge and feature tables, opened, checked and joined by id, with no cell fetched yet."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.memory import require_memory
from paddle_gnn.readers import matrices, names, roles
from paddle_gnn.readers.classes import text_column
from paddle_gnn.readers.columns import NodeColumns, choose_node_columns
from paddle_gnn.readers.joining import NodeIndex
from paddle_gnn.readers.opening import open_table
from paddle_gnn.readers.options import ReadOptions
from paddle_gnn.readers.table import Database, Table

_BYTES_PER_NODE = 150
_BYTES_PER_EDGE = 36


@dataclass(frozen=True)
class NodeTable:
    """``nodes`` has the node of each row, or -1 for a row that is empty or repeated."""

    table: Table
    columns: NodeColumns
    nodes: np.ndarray


@dataclass(frozen=True)
class Joined:
    """Attributes:
    node_tables: the node table, then the table of features, of those that there are.
    matrix: features from a matrix or from JSON. ``matrix_nodes`` has the node of each row.
    integer_ids: whether the ids come back as integers.
    """

    index: NodeIndex
    edges: Table
    edge_columns: roles.EdgeColumns
    node_tables: list[NodeTable]
    matrix: Any
    matrix_nodes: np.ndarray | None
    integer_ids: bool
    read_options: dict[str, Any]


def join_tables(
    database: Database,
    nodes: Any,
    edges: Any,
    features: Any,
    options: ReadOptions,
    *,
    in_memory: bool,
    numbered: int | None = None,
) -> Joined:
    """Choose the columns and number the nodes.

    Args:
        nodes, edges, features: paths or objects in memory; all but ``edges`` may be None.
        in_memory: refuse at once what would not fit in memory.
        numbered: without a node table, the nodes are 0 to this - 1.
    """
    edge_table = open_table(database, edges, "edges", options)
    ends = roles.choose_edge_columns(edge_table, options)
    matrix, matrix_ids = matrices.read_features(features, options, database.notes)
    sources = {"nodes": nodes, "features": features if matrix is None else None}
    chosen = _choose(database, sources, _some_ids(edge_table, ends), options, in_memory)
    if in_memory:
        _require_memory(edge_table, ends, chosen)

    keyed = [(table, columns.id) for table, columns in chosen if columns.id is not None]
    keyed += [(edge_table, ends.source), (edge_table, ends.target)]
    integers = matrix_ids is None and all(table.is_integer(column) for table, column in keyed)
    index = NodeIndex(database, integers)
    if numbered and nodes is None:
        index.add_numbered(numbered)
    node_tables = [_add_table(index, table, columns, options) for table, columns in chosen]
    matrix_nodes = None
    if matrix_ids is not None:
        table = replace(
            open_table(database, {"id": matrix_ids}, "keys", options), origin=features.name
        )
        matrix_nodes = _add_table(index, table, NodeColumns(0), options).nodes
    elif matrix is not None:
        matrix_nodes = nodes_of_rows(index, matrix.shape[0], "the feature matrix", options)

    if len(index) and _misjudged_header(edge_table, ends, index, options):
        other_way = replace(options, header=not edge_table.has_header)
        edge_table = open_table(database, edges, "edges", other_way)
        ends = roles.choose_edge_columns(edge_table, options)
    if edges is not None:
        database.notes.append(_describe_edges(edge_table, ends))
    if not len(index):
        index.add_ends(edge_table, ends)
    elif options.unknown_nodes == "add" and (added := index.add_ends(edge_table, ends)):
        database.notes.append(f"added {added:,} node(s) that only {edge_table.origin} mentions")

    first, column = keyed[0]
    typed_as_text = first.typed and first.is_text(column)
    integer_ids = not typed_as_text and index.ids_are_integers()
    recognised = _read_options(edge_table, ends, chosen, options)
    if matrices.is_json(features) and sp.issparse(matrix):
        recognised["index_lists"] = True
    return Joined(
        index, edge_table, ends, node_tables, matrix, matrix_nodes, integer_ids, recognised
    )


def _some_ids(table: Table, ends: roles.EdgeColumns) -> set[str]:
    rows = table.head[:5000]
    return {node for end in (ends.source, ends.target) for node in text_column(rows[end]).values}


def _choose(
    database: Database,
    sources: dict[str, Any],
    some_ids: set[str],
    options: ReadOptions,
    in_memory: bool,
) -> list[tuple[Table, NodeColumns]]:
    """Open the tables about nodes. With two, each gets the options that name its columns."""
    tables = [
        open_table(database, source, role, options)
        for role, source in sources.items()
        if source is not None
    ]
    if not tables and options.label not in (None, "none"):
        raise InputError(f"--label {options.label} needs a node table: give one with --nodes.")
    chosen: list[tuple[Table, NodeColumns]] = []
    for table in tables:
        if not len(table.head):
            raise InputError(f"{table.origin} has no rows.")
        if in_memory:
            table.hold()
        own = options
        for other in (other for other in tables if other is not table):
            own = _without_names_of(other, table, options)
            if chosen and chosen[0][1].labels:
                own = replace(own, label="none")
        if chosen and chosen[0][1].id is not None:
            some_ids = some_ids | {*text_column(tables[0].head[chosen[0][1].id][:5000]).values}
        chosen.append((table, choose_node_columns(table, own, some_ids)))
    return chosen


def _without_names_of(other: Table, table: Table, options: ReadOptions) -> ReadOptions:
    changes: dict[str, Any] = {}
    for option in ("id", "label", "split", "feature_columns", "drop_columns", "text_columns"):
        given = table.split_names(getattr(options, option))
        own = [name for name in given if table.select(name) or not other.select(name)]
        if own != given:
            changes[option] = own or {"label": "none", "feature_columns": []}.get(option)
    return replace(options, **changes)


def _require_memory(
    edges: Table, ends: roles.EdgeColumns, chosen: list[tuple[Table, NodeColumns]]
) -> None:
    needed = edges.expected_rows * _BYTES_PER_EDGE * (1 if ends.weight is None else 2)
    for table, columns in chosen:
        cells = 4 * len(columns.numbers) + 24 * len(columns.coded)
        needed += table.expected_rows * (_BYTES_PER_NODE + cells)
    require_memory(needed, f"Reading about {edges.expected_rows:,} edges", matrices.TOO_LARGE)


def _add_table(
    index: NodeIndex, table: Table, columns: NodeColumns, options: ReadOptions
) -> NodeTable:
    before = len(index)
    if before and columns.id is None:
        count = table.rows(f"SELECT count(*) FROM {table.view}")[0][0]
        return NodeTable(table, columns, nodes_of_rows(index, count, table.origin, options))
    nodes = index.add_rows(table, columns)
    if before:
        lacking = before - np.count_nonzero((nodes >= 0) & (nodes < before))
        if 2 * lacking > before:
            raise InputError(
                f"{table.origin} has a row for only {before - lacking:,} of the {before:,} nodes. "
                "Write the ids in the same way in every file, or name their column with --id."
            )
        if lacking:
            index.database.notes.append(f"{table.origin} has no row for {lacking:,} node(s)")
        if added := len(index) - before:
            index.refuse_stray_rows(table, len(index) - 1, lambda node: node < before)
            index.database.notes.append(f"added {added:,} node(s) that only {table.origin} has")
    return NodeTable(table, columns, nodes)


def nodes_of_rows(index: NodeIndex, count: int, origin: str, options: ReadOptions) -> np.ndarray:
    """The node of each of ``count`` rows without ids: in the node table's order, or by number."""
    in_order = np.arange(count, dtype=np.int32)
    if not len(index):
        index.add_numbered(count)
        return in_order
    by_table = len(index) == count and options.feature_rows != "id"
    ids = index.ids(True).to_numpy() if index.ids_are_integers() else np.array([-1])
    by_id = ids.min() >= 0 and ids.max() < count and options.feature_rows != "table"
    if by_table and (not by_id or np.array_equal(ids, in_order)):
        return in_order
    if by_table:
        raise InputError(
            f"The node table's ids are 0 to {count - 1:,} in another order, so row i of {origin} "
            "could belong to the table's row i or to the node whose id is i. Say which with "
            "--feature-rows table or --feature-rows id."
        )
    if not by_id:
        raise InputError(
            f"There are {count:,} rows in {origin} for {len(index):,} nodes. Give one row per "
            "node, in the node table's order, or number the nodes from 0."
        )
    index.add_numbered(count)
    return np.argsort(index.ids(True).to_numpy()).astype(np.int32)


def _misjudged_header(
    table: Table, ends: roles.EdgeColumns, index: NodeIndex, options: ReadOptions
) -> bool:
    """With the ids at hand, the first row of edges need not be judged by its looks."""
    if table.typed or options.header is not None:
        return False
    if table.has_header:
        return index.count_known([table.names[ends.source], table.names[ends.target]]) == 2
    first = [
        str(cell).strip() for end in (ends.source, ends.target) for cell in table.head[end][:1]
    ]
    is_words = len(first) == 2 and not any(
        cell[-1:].isdigit() and cell[0].isdigit() for cell in first
    )
    return is_words and options.unknown_nodes != "add" and not index.count_known(first)


def _describe_edges(table: Table, ends: roles.EdgeColumns) -> str:
    if not len(table.head):
        return f"{table.origin} has no edges"
    used = {"source": ends.source, "target": ends.target, "weight": ends.weight}
    parts = [f"{role} {table.names[n]!r}" for role, n in used.items() if n is not None]
    if ends.weight is not None and not table.has_header:
        parts[-1] += " (--weight none ignores it)"
    unused = [name for n, name in enumerate(table.names) if name and n not in used.values()]
    return f"{table.origin}: " + "; ".join(
        parts + [f"not used: {names.listed(unused, 4)}"] * bool(unused)
    )


def _read_options(
    edges: Table,
    ends: roles.EdgeColumns,
    chosen: list[tuple[Table, NodeColumns]],
    options: ReadOptions,
) -> dict[str, Any]:
    """The roles by column name, as hints for reading the next tables of this kind."""
    found: dict[str, Any] = {"directed": options.keeps_direction}
    if edges.has_header:
        found |= {"source": edges.names[ends.source], "target": edges.names[ends.target]}
    found["weight"] = "none" if ends.weight is None else edges.names[ends.weight]
    for table, columns in chosen:
        if columns.id is not None and table.names[columns.id]:
            found.setdefault("id", table.names[columns.id])
        if labels := [table.names[column] for column in columns.labels]:
            found["label"] = labels if len(labels) > 1 else labels[0]
            found["label_separator"] = columns.label_separator
        found.setdefault("number_columns", []).extend(table.names[n] for n in columns.numbers)
        found.setdefault("text_columns", []).extend(table.names[n] for n in columns.texts)
    return found
