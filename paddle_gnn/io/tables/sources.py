"""The files about nodes and edges, opened, with every column's role chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.graph.builder import Backend
from paddle_gnn.io.folders import Files
from paddle_gnn.io.formats import decoding, matrices, names
from paddle_gnn.io.formats.options import ReadOptions, is_off
from paddle_gnn.io.tables import roles
from paddle_gnn.io.tables.cells import as_text, is_text
from paddle_gnn.io.tables.columns import NodeColumns, choose_node_columns
from paddle_gnn.io.tables.ends import EdgeTable, choose_edge_columns, first_values
from paddle_gnn.io.tables.grids import EdgeMatrix
from paddle_gnn.io.tables.ids import NodeIndex
from paddle_gnn.io.tables.opening import open_edges, open_table
from paddle_gnn.io.tables.table import Table, stack
from paddle_gnn.io.tables.triplets import FeatureMatrix, is_triplets, read_triplets

_COLUMN_OPTIONS = ("id", "label", "split", "feature_columns", "drop_columns", "text_columns")
_APOC = ("_id", "_labels", "_start", "_end")
_BYTES_PER_ID = 40
_BYTES_PER_EDGE = 36
_BYTES_PER_CELL = 16


@dataclass(frozen=True)
class Sources:
    """The edges are in tables, or else in one ``adjacency`` matrix."""

    edges: list[EdgeTable]
    adjacency: EdgeMatrix | None
    tables: list[tuple[Table, NodeColumns]]
    matrix: FeatureMatrix | None

    @property
    def id_columns(self) -> list[pa.Array]:
        """The first cells of everything that holds ids, the node tables' first."""
        keyed = [table.head.column(own.id) for table, own in self.tables if own.id is not None]
        ends = [each.table.head.column(end) for each in self.edges for end in each.ends]
        matrices = [each.ids for each in (self.matrix, self.adjacency) if each]
        return keyed + ends + [pa.array(ids[:1]) for ids in matrices if ids is not None]

    @property
    def has_text_ids(self) -> bool:
        """Whether the ids are typed as text, so that "7" is not to come back as a number."""
        keyed = [table for table, columns in self.tables if columns.id is not None]
        tables = keyed or [each.table for each in self.edges]
        return bool(tables) and tables[0].typed and is_text(self.id_columns[0])


def open_sources(files: Files, options: ReadOptions, backend: Backend, notes: list[str]) -> Sources:
    opened = [_open_edge_table(source, options, notes) for source in files.edges]
    edge_tables = [each for each in opened if isinstance(each, EdgeTable)]
    adjacency = next((each for each in opened if isinstance(each, EdgeMatrix)), None)
    if adjacency and len(opened) > 1:
        raise InputError(f"{adjacency.origin} is a matrix, and cannot be joined to other edges.")
    some_ids = {*(adjacency and adjacency.ids or ())}
    some_ids = some_ids.union(*(each.some_ids() for each in edge_tables))
    tables, matrix = _open_about_nodes(files, some_ids, options, notes)
    if edge_tables and options.drop_columns is not None:  # some may name edge columns alone
        of_nodes = [
            name
            for name in edge_tables[0].table.split_names(options.drop_columns)
            if any(table.select(name) for table in tables)
            or not any(each.table.select(name) for each in edge_tables)
        ]
        options = replace(options, drop_columns=of_nodes or None)
    _prepare(tables, edge_tables, options, backend)
    return Sources(edge_tables, adjacency, _choose_roles(tables, some_ids, options, notes), matrix)


def _prepare(
    tables: Sequence[Table], edges: Sequence[EdgeTable], options: ReadOptions, backend: Backend
) -> None:
    """Refuse at once what cannot work, and hold the tables that are read more than once."""
    if not tables:
        for name in (each.table.origin for each in edges if {*_APOC} <= {*each.table.names}):
            raise InputError(
                f"{name} holds both nodes and edges, as APOC exports them. Give it twice: --nodes "
                f"{name} --edges {name} --drop-columns _start,_end,_type."
            )
        if options.label is not None and not is_off(options.label):
            raise InputError(f"--label {options.label} needs a node table: give one with --nodes.")
        unused = [name for name in _COLUMN_OPTIONS if not is_off(getattr(options, name))]
        options.refuse("a graph without a node table", *unused)
    if len({each.weight is None for each in edges if len(each.table.head)}) > 1:
        raise InputError("Only some files of edges have weights. Give all some, or --weight none.")
    rows = sum(each.table.expected_rows * (1 if each.weight is None else 2) for each in edges)
    ids = _BYTES_PER_ID * max((table.expected_rows for table in tables), default=0)
    job = f"Reading about {sum(each.table.expected_rows for each in edges):,} edges"
    backend.require(ids, job, _BYTES_PER_EDGE * rows)
    for table in tables or [each.table for each in edges]:
        cells = table.expected_rows * len(table.names)
        if not table.typed and backend.can_hold(_BYTES_PER_CELL * cells):
            table.hold()


def _open_edge_table(source: Any, options: ReadOptions, notes: list[str]) -> EdgeTable | EdgeMatrix:
    table = open_edges(source, options, notes)
    if isinstance(table, EdgeMatrix):
        options.refuse("an adjacency matrix", "source", "target", "same_ids")
        if options.weight is not None and not is_off(options.weight):
            options.refuse("an adjacency matrix, which holds its own weights", "weight")
        return table
    edges = choose_edge_columns(table, source, options)
    if options.header is None and not table.typed and not table.has_header and _has_counts(edges):
        notes.append(f"{table.origin}: the first line counts the nodes and edges, and is no edge")
        return _reopened(edges, options, notes)
    return edges


def _has_counts(edges: EdgeTable) -> bool:
    """Whether the first row is ``N E``, as many programs write it."""
    table = edges.table
    first = table.row(0, table.columns[:3]) if len(table.head) > 5 else []
    if not first or not all(cell and cell.isdecimal() for cell in first):
        return False
    nodes, rows = int(first[0] or 0), int(first[-1] or 0)
    if not table.expected_rows / 2 < rows < 2 * table.expected_rows or rows != table.num_rows - 1:
        return False
    ids = {n for end in edges.ends for n in as_text(table.head.column(end)[1:]).to_pylist() if n}
    highest = max(map(float, ids)) if all(name.isdecimal() for name in ids) else nodes + 1
    return highest <= nodes and (highest < rows or (str(nodes) not in ids and rows >= 10))


def _reopened(edges: EdgeTable, options: ReadOptions, notes: list[str]) -> EdgeTable:
    """With the first row taken the other way: as a header if it was not one, and the reverse."""
    table = open_edges(edges.given, replace(options, header=not edges.table.has_header), notes)
    assert isinstance(table, Table)
    if table.has_header and all(name[:1].isdigit() for name in table.names):
        table.names, table.has_header = edges.table.names, False  # they are counts, not names
    return choose_edge_columns(table, edges.given, options)


def check_header(
    edges: EdgeTable, index: NodeIndex, options: ReadOptions, notes: list[str]
) -> EdgeTable:
    """With the ids at hand, the first row of edges need not be judged by its looks."""
    table = edges.table
    if table.typed or options.header is not None or not len(index) or not table.names[0]:
        return edges
    if table.has_header:
        is_wrong = index.find_exact(pa.array([table.names[end] for end in edges.ends])).min() >= 0
    else:
        rows = [table.head.column(end)[:1000] for end in edges.ends]
        known = (index.find(cells) >= 0 for cells in rows)
        first = [str(cell) for cells in rows for cell in cells[:1]]
        is_words = len(first) == 2 and not any(c[-1:].isdigit() and c[0].isdigit() for c in first)
        is_wrong = is_words and all(not own[0] and own[1:].all() for own in known)
    return _reopened(edges, options, notes) if is_wrong else edges


def _open_about_nodes(
    files: Files, some_ids: set[str], options: ReadOptions, notes: list[str]
) -> tuple[list[Table], FeatureMatrix | None]:
    tables = [open_table(source, "nodes", options, notes) for source in files.nodes]
    if (features := files.features) is None:
        return tables, None
    matrix, ids = matrices.read_features(features, options, notes)
    if matrix is not None:
        is_json = isinstance(features, Path) and decoding.format_suffix(features) == ".json"
        hints = {"index_lists": True} if is_json and sp.issparse(matrix) else {}
        origin = getattr(features, "name", "the feature matrix")
        keys = None if ids is None else pa.array(ids, pa.string())
        return tables, FeatureMatrix(matrix, origin, keys, None, hints)
    table = open_table(features, "features", options, notes)
    if is_triplets(table, some_ids, options):
        return tables, read_triplets(table, options, notes)
    return [*tables, table], None


def _choose_roles(
    tables: Sequence[Table], some_ids: set[str], options: ReadOptions, notes: list[str]
) -> list[tuple[Table, NodeColumns]]:
    """Tables that list different nodes are stacked. Each gets the options that name its columns."""
    chosen: list[tuple[Table, NodeColumns]] = []
    label_name: set[str] = set()
    remarks: list[str] = []
    tables = _stacked(tables, some_ids, options)
    for table in tables:
        own = _own_options(table, tables, options)
        column = roles.choose_id(table, own, some_ids)
        columns = choose_node_columns(table, column, own, remarks, label_name)
        label_name |= {names.plain(table.names[n]) * table.has_header for n in columns.labels}
        if not some_ids and column is not None:
            some_ids = first_values(table, column)
        chosen.append((table, columns))
    notes.extend(note for note in remarks if not (label_name and ": no label column" in note))
    return chosen


def _own_options(table: Table, tables: Sequence[Table], options: ReadOptions) -> ReadOptions:
    changes: dict[str, Any] = {}
    for option in _COLUMN_OPTIONS:
        given = table.split_names(getattr(options, option))
        own = [n for n in given if table.select(n) or not any(each.select(n) for each in tables)]
        if own != given:
            changes[option] = own or {"label": "none", "feature_columns": []}.get(option)
    return replace(options, **changes)


def _stacked(tables: Sequence[Table], some_ids: set[str], options: ReadOptions) -> list[Table]:
    if len(tables) < 2:
        return list(tables)
    groups: list[list[Table]] = []
    ids = {}
    for table in tables:
        column = roles.choose_id(table, _own_options(table, tables, options), some_ids)
        own = ids[table] = set() if column is None else first_values(table, column)
        for group in groups:
            if own and all(ids[o] and _are_parts(table, o, own & ids[o]) for o in group):
                group.append(table)
                break
        else:
            groups.append([table])
    return [
        stack(with_parts(group, options), " and ".join(t.origin for t in group)) for group in groups
    ]


def _are_parts(one: Table, other: Table, shared_ids: set[str]) -> bool:
    """As ``train.csv`` and ``test.csv`` are: much the same columns, for other ids."""
    is_named = names.part_of(one.origin) and names.part_of(other.origin)
    fewer, more = sorted(({*map(names.plain, each.names)} for each in (one, other)), key=len)
    if is_named:
        return fewer <= more or not shared_ids
    return fewer <= more and one.has_header and other.has_header and not shared_ids


def with_parts(group: list[Table], options: ReadOptions) -> list[Table]:
    """The names of the files give the split, unless those beside train are the nodes to predict."""
    parts = [names.part_of(table.origin) for table in group]
    if "train" not in parts or None in parts or any(t.find("split") is not None for t in group):
        return group
    train = group[parts.index("train")]
    if len(train.names) > 1:  # lists of ids alone are always a split
        labels = roles.choose_labels(train, _own_options(train, group, options), {0}, [])
        others = [table for table, part in zip(group, parts) if part != "train"]
        if not any(_fills(table, train.names[n]) for table in others for n in labels):
            return group
    return [table.with_constant("split", part) for table, part in zip(group, parts)]


def _fills(table: Table, name: str) -> bool:
    column = table.find(name)
    return column is not None and len(table.filled([column])[column]) > 0
