"""The nodes of a graph: those that tables list, that rows number, and that edges name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from paddle_gnn._runtime.limits import require_mentioned
from paddle_gnn.errors import InputError
from paddle_gnn.graph.builder import Backend
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.columns import NodeColumns
from paddle_gnn.io.tables.edges import Survey
from paddle_gnn.io.tables.ends import EdgeTable
from paddle_gnn.io.tables.grids import EdgeMatrix
from paddle_gnn.io.tables.id_spaces import refuse_two_id_spaces
from paddle_gnn.io.tables.ids import NodeIndex
from paddle_gnn.io.tables.nodes import NodeTable
from paddle_gnn.io.tables.rows import RowMatcher
from paddle_gnn.io.tables.sources import Sources, check_header
from paddle_gnn.io.tables.table import Table
from paddle_gnn.io.tables.triplets import FeatureMatrix

_UNIT = re.compile(r"[-–—#]+|\(.*\)|\[.*\]|units?", re.IGNORECASE)


@dataclass(frozen=True)
class Numbered:
    """The sources, with the node of each row of every table and matrix.

    ``first_id`` is the id of the first row, where rows without ids were matched by number.
    """

    index: NodeIndex
    edges: list[EdgeTable]
    tables: list[NodeTable]
    matrix: FeatureMatrix | None
    matrix_nodes: Any
    adjacency_nodes: Any
    first_id: int | None


def number_nodes(
    sources: Sources, options: ReadOptions, backend: Backend, notes: list[str]
) -> Numbered:
    matrix, adjacency = sources.matrix, sources.adjacency
    expected = max((table.expected_rows for table, _ in sources.tables), default=0)
    index = NodeIndex(backend, all(map(_fits_int64, sources.id_columns)), expected)

    # First come the rows that have ids.
    keyed = _Keyed(index, sources.edges, notes)
    with_ids = [(table, columns) for table, columns in sources.tables if columns.id is not None]
    nodes = {table: keyed.add_table(table, columns) for table, columns in with_ids}
    matrix_nodes, adjacency_nodes = (
        keyed.add_matrix(each) if each and each.ids is not None else None
        for each in (matrix, adjacency)
    )
    edges = [check_header(each, index, options, notes) for each in sources.edges]
    notes.extend(each.describe() for each in edges)
    id_name = next((table.names[columns.id or 0] for table, columns in with_ids), None)
    for each in () if options.same_ids or options.hint("same_ids") else edges:
        refuse_two_id_spaces(each, index, id_name)

    # Then those that have none.
    matcher = RowMatcher(index, edges, keyed.order(options), options, notes)
    for table, columns in sources.tables:
        if columns.id is None:
            nodes[table] = matcher.nodes_of(table.num_rows, table.origin)
    if adjacency and adjacency.ids is None:
        count = adjacency.matrix.shape[0]
        rows = max(len(index), matrix.matrix.shape[0] if matrix else 0)
        require_mentioned(count, rows + 2 * adjacency.matrix.nnz, adjacency.origin)
        usual_first = None if adjacency.origin.endswith((".mtx", ".mat")) else 0
        adjacency_nodes = matcher.nodes_of(count, adjacency.origin, usual_first)
    if matrix and matrix.ids is None:
        matrix_nodes = matcher.nodes_of(matrix.matrix.shape[0], matrix.origin)
    if not matcher.matched and not matrix:
        options.refuse("rows that have ids", "first_id", "feature_rows")

    tables = [NodeTable(table, columns, nodes[table]) for table, columns in sources.tables]
    found = Numbered(index, edges, tables, matrix, matrix_nodes, adjacency_nodes, matcher.first_id)
    _add_ends(found, options, notes)
    if not len(index):
        raise InputError(f"{edges[0].table.origin} has no edges, and there is no node table.")
    refuse_stray_rows(found)
    return found


def _fits_int64(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(cells.type) and cells.type != pa.uint64())


class _Keyed:
    """Adds the nodes of tables and matrices that have ids, which must bear each other out."""

    def __init__(self, index: NodeIndex, edges: Sequence[EdgeTable], notes: list[str]) -> None:
        self._index, self._edges, self._notes = index, edges, notes
        self._tables: list[NodeTable] = []
        self._matrices: list[np.ndarray] = []

    def add_table(self, table: Table, columns: NodeColumns) -> np.ndarray:
        ids = (batch.column(0) for batch in table.batches([columns.id or 0]))
        self._tables.append(NodeTable(table, columns, self._add(ids, table.origin)))
        return self._tables[-1].nodes

    def add_matrix(self, matrix: FeatureMatrix | EdgeMatrix) -> np.ndarray:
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
        is_unrelated = 2 * shared < min(before, shared + added)
        if is_unrelated and not shared and self._edges:  # users beside items: the edges have both
            mentioned = Survey(self._edges, index).mentioned
            is_unrelated = not (mentioned[:before].any() and mentioned[before:].any())
        if is_unrelated or self._is_shifted(is_listed, before):
            raise InputError(
                f"{origin} has a row for only {shared:,} of the {before:,} nodes, and {added:,} "
                f"other id(s), such as {index.id_of(before)!r}. Write and count the ids in the "
                "same way in every file, or name their column with --id."
            )
        if before > shared:
            self._notes.append(f"{origin} has no row for {before - shared:,} node(s)")
        if added:
            self._notes.append(f"added {added:,} node(s) that only {origin} has")
        return nodes

    def _is_shifted(self, is_listed: np.ndarray, before: int) -> bool:
        """Whether one table counts from 0 and the other from 1."""
        lacking = np.flatnonzero(~is_listed[:before])
        if len(lacking) != 1 or len(self._index) != before + 1 or before < 4:
            return False
        if (ids := self._index.as_integers()) is None:
            return False
        return {ids[lacking[0]], ids[-1]} == {0, before} == {ids.min(), ids.max()}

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


def _add_ends(found: Numbered, options: ReadOptions, notes: list[str]) -> None:
    """Make nodes of the ids that only edges mention, where no table claims to list them all."""
    index, edges, tables = found.index, found.edges, found.tables
    asked, before = options.unknown_nodes == "add", len(index)
    only = tables[0] if len(tables) == 1 and not (found.matrix or options.unknown_nodes) else None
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
    labels = columns.labels
    if not labels or columns.id is None or table.sample.column(labels[0]).null_count:
        return False
    return names.file_role(table.origin) == "labels" or not (columns.numeric or columns.texts)


def refuse_stray_rows(found: Numbered) -> None:
    """A row of units, a row of totals and a second header have no edges, and are no nodes."""
    index, edges = found.index, found.edges
    for source in (each for each in found.tables if each.columns.id is not None):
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
