"""From tables to a `RawGraph`: number the nodes, read their cells, and join the edges to them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from paddle_gnn.builder import Backend, RawGraph
from paddle_gnn.edges import EdgeStream, checked_chunks, edges_of_matrix
from paddle_gnn.errors import InputError
from paddle_gnn.limits import require_mentioned
from paddle_gnn.readers import names
from paddle_gnn.readers.options import ReadOptions, is_off
from paddle_gnn.readers.tables import sources
from paddle_gnn.readers.tables.assembling import assemble
from paddle_gnn.readers.tables.cells import is_text
from paddle_gnn.readers.tables.columns import NodeColumns
from paddle_gnn.readers.tables.edges import Survey, edge_chunks, refuse_two_id_spaces
from paddle_gnn.readers.tables.ends import EdgeTable
from paddle_gnn.readers.tables.grids import EdgeMatrix
from paddle_gnn.readers.tables.ids import NodeIndex
from paddle_gnn.readers.tables.nodes import NodeTable
from paddle_gnn.readers.tables.rows import RowMatcher
from paddle_gnn.readers.tables.table import Table
from paddle_gnn.readers.tables.triplets import FeatureMatrix

_BYTES_PER_ID = 40
_BYTES_PER_EDGE = 36
_BYTES_PER_CELL = 16
_UNIT = re.compile(r"[-–—#]+|\(.*\)|\[.*\]|units?", re.IGNORECASE)
_ABOUT_NODES = ("id", "split", "feature_columns", "drop_columns", "text_columns")
_ADD_OR_DROP = (
    "Give any other table of nodes with a second --nodes. Or pass --unknown-nodes add to make "
    "them nodes without features, or --unknown-nodes drop to leave those edges out."
)


def read_tables(
    nodes: Sequence[Any],
    edges: Sequence[Any],
    features: Any,
    options: ReadOptions,
    backend: Backend,
    name: str,
    notes: list[str],
) -> RawGraph:
    """Each of ``nodes``, ``edges`` and ``features`` is a path or an object in memory."""
    opened = [sources.open_edge_table(source, options, notes) for source in edges]
    lists = [each for each in opened if isinstance(each, EdgeTable)]
    adjacency = next((each for each in opened if isinstance(each, EdgeMatrix)), None)
    if adjacency and len(opened) > 1:
        raise InputError(f"{adjacency.origin} is a matrix, and cannot be joined to other edges.")
    tables, matrix = sources.open_node_sources(nodes, features, options, notes)
    _prepare(tables, lists, options, backend)
    some_ids = {*(adjacency and adjacency.ids or ())}.union(*(each.some_ids() for each in lists))
    chosen = sources.choose_roles(tables, some_ids, options, notes)

    keys = [table.head.column(columns.id) for table, columns in chosen if columns.id is not None]
    keys += [pa.array(each.ids) for each in (matrix, adjacency) if each and each.ids is not None]
    keys += [each.table.head.column(end) for each in lists for end in each.ends]
    expected = max((table.expected_rows for table in tables), default=0)
    index = NodeIndex(backend, all(map(_fits_int64, keys)), expected)
    keyed = _Keyed(index, notes)
    node_tables = {
        t: keyed.add_table(t, columns) for t, columns in chosen if columns.id is not None
    }
    listed = [each and each.ids is not None and keyed.add(each) for each in (matrix, adjacency)]

    lists = [sources.check_header(*each, index, options, notes) for each in zip(edges, lists)]
    notes.extend(each.describe() for each in lists)
    id_name = next((t.names[c.id] for t, c in chosen if c.id is not None), None)
    for each in () if options.same_ids or options.hint("same_ids") else lists:
        refuse_two_id_spaces(each, index, id_name)

    matcher = RowMatcher(index, lists, keyed.order(options), options, notes)
    for table, columns in chosen:
        if columns.id is None:
            node_tables[table] = NodeTable(
                table, columns, matcher.nodes_of(table.num_rows, table.origin)
            )
    matrix_nodes, adjacency_nodes = listed
    if adjacency and adjacency.ids is None:
        if not len(index) and not matrix:
            require_mentioned(adjacency.matrix.shape[0], 2 * adjacency.matrix.nnz, adjacency.origin)
        usual = None if adjacency.origin.endswith((".mtx", ".mat")) else 0
        adjacency_nodes = matcher.nodes_of(adjacency.matrix.shape[0], adjacency.origin, usual)
    if matrix and matrix.ids is None:
        matrix_nodes = matcher.nodes_of(matrix.matrix.shape[0], matrix.origin)
    if not matcher.matched and not matrix:
        options.refuse("rows that have ids", "first_id", "feature_rows")

    placed = [node_tables[table] for table, _ in chosen]
    _add_ends(lists, index, placed, bool(matrix), options, backend, notes)
    if not len(index):
        raise InputError(f"{lists[0].table.origin} has no edges, and there is no node table.")
    _refuse_stray_rows(placed, lists, index)
    if adjacency:
        stream = _matrix_stream(adjacency, adjacency_nodes, index, options, backend)
    else:
        stream = _table_stream(lists, index, options)
    raw = assemble(stream, placed, matrix, matrix_nodes, len(index), options, backend, notes)
    hints = options.remembered() | _edge_roles(lists) | dict(raw.read_options)
    hints |= {} if matcher.first_id is None else {"first_id": matcher.first_id}
    first = next((t for t, c in chosen if c.id is not None), lists[0].table if lists else None)
    keeps_text = first is not None and first.typed and bool(keys) and is_text(keys[0])
    return replace(raw, ids=index.graph_ids(keeps_text), name=name, read_options=hints)


def _prepare(
    tables: Sequence[Table], edges: Sequence[EdgeTable], options: ReadOptions, backend: Backend
) -> None:
    """Refuse at once what cannot work, and hold the tables that are read more than once."""
    if not tables:
        for each in edges:
            sources.refuse_apoc(each)
        if options.label is not None and not is_off(options.label):
            raise InputError(f"--label {options.label} needs a node table: give one with --nodes.")
        unused = [name for name in _ABOUT_NODES if not is_off(getattr(options, name))]
        options.refuse("a graph without a node table", *unused)
    if len({each.weight is None for each in edges if len(each.table.head)}) > 1:
        raise InputError("Only some files of edges have weights. Give all some, or --weight none.")
    rows = sum(each.table.expected_rows * (1 if each.weight is None else 2) for each in edges)
    ids = _BYTES_PER_ID * max((table.expected_rows for table in tables), default=0)
    job = f"Reading about {sum(each.table.expected_rows for each in edges):,} edges"
    backend.require(ids, job, _BYTES_PER_EDGE * rows)
    for table in tables or [each.table for each in edges]:
        if not table.typed and backend.can_hold(
            _BYTES_PER_CELL * table.expected_rows * len(table.names)
        ):
            table.hold()


def _fits_int64(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(cells.type) and cells.type != pa.uint64())


class _Keyed:
    """Adds the nodes of tables and matrices that have ids, which must bear each other out."""

    def __init__(self, index: NodeIndex, notes: list[str]) -> None:
        self._index, self._notes = index, notes
        self._tables: list[NodeTable] = []
        self._matrices: list[np.ndarray] = []

    def add_table(self, table: Table, columns: NodeColumns) -> NodeTable:
        ids = (batch.column(0) for batch in table.batches([columns.id or 0]))
        self._tables.append(NodeTable(table, columns, self._add(ids, table.origin)))
        return self._tables[-1]

    def add(self, matrix: FeatureMatrix | EdgeMatrix) -> np.ndarray:
        nodes = self._add([pa.array(matrix.ids)], matrix.origin)
        if nodes.min(initial=0) < 0 or len(np.unique(nodes)) < len(nodes):
            raise InputError(
                f"{matrix.origin} has an id twice, or an empty one. Give each row its own."
            )
        self._matrices.append(nodes)
        return nodes

    def _add(self, ids: Any, origin: str) -> np.ndarray:
        index, before = self._index, len(self._index)
        nodes = index.add_rows(ids, origin)
        if not before:
            return nodes
        is_listed = np.zeros(len(index) + 1, bool)
        is_listed[nodes] = True
        shared, added = int(is_listed[:before].sum()), len(index) - before
        if 2 * shared < min(before, shared + added) or self._is_shifted(is_listed, before):
            raise InputError(
                f"{origin} has a row for only {shared:,} of the {before:,} nodes, and {added:,} "
                f"other id(s), such as {index.id_of(before)!r}. Write and count the ids in the "
                "same way in every file, or name their column with --id."
            )
        self._notes += [f"{origin} has no row for {before - shared:,} node(s)"] * bool(
            before - shared
        )
        self._notes += [f"added {added:,} node(s) that only {origin} has"] * bool(added)
        return nodes

    def _is_shifted(self, is_listed: np.ndarray, before: int) -> bool:
        """Whether one table counts from 0 and the other from 1."""
        lacking = np.flatnonzero(~is_listed[:before])
        if len(lacking) != 1 or len(self._index) != before + 1 or before < 4:
            return False
        ids = self._index.as_integers()
        return ids is not None and {ids[lacking[0]], ids[-1]} == {0, before} == {
            ids.min(),
            ids.max(),
        }

    def order(self, options: ReadOptions) -> np.ndarray | None:
        """The nodes in the order of the one table that lists them all; a node table's first."""
        tables = sorted(self._tables, key=lambda t: names.file_role(t.table.origin) != "nodes")
        whole = [t.nodes for t in tables if not t.table.parts or options.feature_rows == "table"]
        for nodes in (*whole, *self._matrices):
            nodes = nodes[nodes >= 0]
            if len(nodes) > len(self._index):  # some rows are repeated
                nodes = nodes[np.sort(np.unique(nodes, return_index=True)[1])]
            if len(nodes) == len(self._index):
                return nodes
        return None


def _add_ends(
    edges: Sequence[EdgeTable],
    index: NodeIndex,
    tables: Sequence[NodeTable],
    has_matrix: bool,
    options: ReadOptions,
    backend: Backend,
    notes: list[str],
) -> None:
    """Make nodes of the ids that only edges mention, where no table claims to list them all."""
    asked, before = options.unknown_nodes == "add", len(index)
    only = tables[0] if len(tables) == 1 and not has_matrix and not options.unknown_nodes else None
    is_partial = only is not None and _may_list_only_labels(only)
    if not edges or (before and not asked and not is_partial):
        return
    survey = Survey(edges, index)
    if not len(survey.unknown):
        return
    survey.require_consistent(strictly=not asked)
    if only is not None and is_partial:
        is_named = names.file_role(only.table.origin) == "labels"
        is_many = len(survey.unknown) >= max(3, before / 10)
        if survey.mentioned.mean() < 0.5 or not (is_named or is_many):
            return  # the edges will be refused
    survey.refuse_strays()
    origin = " and ".join(each.table.origin for each in edges)
    index.add_spellings(survey.unknown, origin)
    if before:
        notes.append(f"added {len(index) - before:,} node(s) that only {origin} mentions")


def _may_list_only_labels(source: NodeTable) -> bool:
    table, columns = source.table, source.columns
    if (
        not columns.labels
        or columns.id is None
        or table.sample.column(columns.labels[0]).null_count
    ):
        return False
    return names.file_role(table.origin) == "labels" or not (columns.numeric or columns.texts)


def _refuse_stray_rows(
    tables: Sequence[NodeTable], edges: Sequence[EdgeTable], index: NodeIndex
) -> None:
    """A row of units, a row of totals and a second header have no edges, and are no nodes."""
    for source in (each for each in tables if each.columns.id is not None):
        table, nodes = source.table, source.nodes[source.nodes >= 0]
        if not len(nodes):
            raise InputError(f"{table.describe(source.columns.id or 0)} has no ids.")
        first, last = index.id_of(nodes[0]), index.id_of(nodes[-1])
        header = table.names[source.columns.id or 0]
        suspects = {}
        if table.has_header and _UNIT.fullmatch(first):
            suspects[nodes[0]] = f"{table.place(0)} has the id {first!r}, like units."
        if names.plain(last) in names.TOTALS:
            suspects[nodes[-1]] = f"{table.origin} ends with a row of totals, {last!r}."
        if not index.integers and (node := index.find_exact(pa.array([header]))[0]) >= 0:
            suspects[node] = f"{table.origin} has its header {header!r} again among its rows."
        mentioned = Survey(edges, index).mentioned if suspects and edges else ()
        for node, problem in suspects.items():
            if not len(mentioned) or not mentioned[node]:
                raise InputError(f"{problem} Delete that row.")


def _table_stream(edges: Sequence[EdgeTable], index: NodeIndex, options: ReadOptions) -> EdgeStream:
    stream = EdgeStream(
        lambda: edge_chunks(edges, index, options, stream.notes, _ADD_OR_DROP),
        sum(each.table.expected_rows for each in edges),
        any(each.weight is not None for each in edges),
        options.keeps_direction,
        options.sums_repeats,
    )
    return stream


def _matrix_stream(
    adjacency: EdgeMatrix, nodes: Any, index: NodeIndex, options: ReadOptions, backend: Backend
) -> EdgeStream:
    pairs, weights = edges_of_matrix(adjacency.matrix)
    pairs = nodes[pairs]
    if is_off(options.hint("weight") if options.weight is None else options.weight):
        weights = None
    ids = None if weights is None or weights.min() > 0 else index.ids.to_numpy()
    return EdgeStream(
        lambda: checked_chunks(pairs, weights, len(index), ids, backend.pieces),
        len(pairs),
        weights is not None,
        options.keeps_direction,
        options.sums_repeats,
    )


def _edge_roles(edges: Sequence[EdgeTable]) -> dict[str, Any]:
    """By name, as hints for reading the next tables of this kind."""
    for each in edges:
        header = each.table.names
        ends = {"source": header[each.source], "target": header[each.target]}
        weight = "none" if each.weight is None else header[each.weight]
        return (ends if each.table.has_header else {}) | {"weight": weight}
    return {}
