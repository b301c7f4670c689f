"""Any source of a table, opened as one."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from paddle_gnn.errors import InputError, NotOneGraphError
from paddle_gnn.io import folders
from paddle_gnn.io.formats import decoding, json_files, matrices, names
from paddle_gnn.io.formats.archives import oriented
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables import grids, typed
from paddle_gnn.io.tables.cells import cell_text
from paddle_gnn.io.tables.delimited import TextFile, batches_of_rows
from paddle_gnn.io.tables.grids import EdgeMatrix
from paddle_gnn.io.tables.layout import HEAD_ROWS, Layout, Row, column_names, data_rows, find_layout
from paddle_gnn.io.tables.table import Table, stack

_COLUMN_WORDS = {*names.HEADER_WORDS, "columns"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def open_table(
    source: Any, role: str, options: ReadOptions, notes: list[str], linked_as: str = ""
) -> Table:
    """``role`` is nodes or features. It picks a workbook's sheet. A linked table may be empty."""
    table = _open(source, role, options, notes)
    assert isinstance(table, Table)
    if linked_as and not isinstance(source, Path):
        table.origin = linked_as
    if not linked_as and not len(table.head):
        raise InputError(f"{table.origin} has no rows.")
    return table


def open_edges(source: Any, options: ReadOptions, notes: list[str]) -> Table | EdgeMatrix:
    """A table with a row for each edge, even if it came with a column for each; or a matrix."""
    is_tiny = isinstance(source, Path) and source.is_file() and source.stat().st_size < 8
    if is_tiny and not source.read_bytes().strip():
        return typed.open_object([], source.name, edges=True)
    return _open(source, "edges", options, notes)


def _open(source: Any, role: str, options: ReadOptions, notes: list[str]) -> Table | EdgeMatrix:
    edges = role == "edges"
    if not isinstance(source, Path):
        return _open_object(source, f"the {role[:-1]} table", edges, options)
    path, suffix = source, decoding.format_suffix(source)
    if path.is_dir():
        return _open_parts(path, role, options, notes)
    if suffix in names.PARQUET:
        return _unless_grid(typed.open_parquet(path, edges), edges, options)
    if suffix in names.WORKBOOKS:
        return _open_sheet(path, role, options)
    if suffix in names.JSON:
        return _open_object(_read_json(path, edges, options, notes), path.name, edges, options)
    if suffix not in matrices.ARRAY_FILES + matrices.PICKLE_FILES:
        file = TextFile(path, options, notes, edges)
        found = edges and grids.read_grid(file.head, file.rows, path.name, options)
        return found or _text_table(file, options)
    if edges:
        array = matrices.read_matrix(path, names.EDGE_ARRAYS)
        return _open_object(oriented(array, path.stem), path.name, edges, options)
    labels = matrices.read_matrix(path, names.LABEL_ARRAYS)
    labels = np.atleast_1d(np.squeeze(labels.toarray() if hasattr(labels, "toarray") else labels))
    if labels.ndim == 2 and np.isin(labels, (0, 1)).all():  # a column for each class
        labels = [np.flatnonzero(row) for row in labels]
    elif labels.ndim != 1:
        raise InputError(f"{path} has shape {labels.shape}, not one label for each node.")
    return typed.open_object({"label": labels}, path.name, edges)


def _open_object(source: Any, origin: str, edges: bool, options: ReadOptions) -> Table | EdgeMatrix:
    if isinstance(source, dict):
        source = _from_mapping(source, edges)
    if edges and (found := grids.read_array(source, origin)):
        return found
    if not hasattr(source, "__iter__") and not hasattr(source, "__arrow_c_stream__"):
        raise InputError(f"{origin} cannot be read from a {type(source).__name__}.")
    return _unless_grid(typed.open_object(source, origin, edges), edges, options)


def _unless_grid(table: Table, edges: bool, options: ReadOptions) -> Table | EdgeMatrix:
    if not edges or len(table.names) < 3 or table.expected_rows > len(table.names) + 1:
        return table

    def rows() -> Iterator[Row]:
        yield from [table.names] * table.has_header
        for batch in table.batches(table.columns):
            yield from ([*map(cell_text, row)] for row in zip(*(c.to_pylist() for c in batch)))

    return grids.read_grid([*islice(rows(), 4)], rows, table.origin, options) or table


def _read_json(path: Path, edges: bool, options: ReadOptions, notes: list[str]) -> Any:
    if decoding.format_suffix(path) != ".json":
        with decoding.parsing(path, "cannot be read as JSON lines"):
            return [*map(json.loads, decoding.filled_lines(path, options, notes))]
    stored = decoding.read_json(path, options, notes)
    is_features = isinstance(stored, dict) and not edges and _is_by_id(stored, list)
    if is_features or not isinstance(stored, dict | list) or json_files.graph_parts(stored):
        raise json_files.misplaced(path, stored)
    return stored


def _is_by_id(source: dict[Any, Any], kind: Any) -> bool:
    """Whether the keys are ids and not the names of columns, with a ``kind`` of value for each."""
    is_named = any(names.plain(str(key)) in _COLUMN_WORDS for key in islice(source, 100))
    return not is_named and all(isinstance(value, kind) for value in source.values())


def _from_mapping(source: dict[Any, Any], edges: bool) -> Any:
    """Rows or columns, from the other forms in which pandas and NetworkX give a table."""
    if isinstance(source.get("columns"), list) and isinstance(source.get("data"), list):
        rows = [row if isinstance(row, list | tuple) else [row] for row in source["data"]]
        return dict(zip(map(str, source["columns"]), map(list, zip(*rows))))
    if edges and len(source) == 1:  # {"edge_index": [...]}
        ((name, array),) = source.items()
        return oriented(np.array(array, object), str(name))
    if not _is_by_id(source, object):
        return {k: [*v.values()] if isinstance(v, dict) else v for k, v in source.items()}
    has_rows = _is_by_id(source, dict)
    if has_rows and not (edges and _is_by_id(next(iter(source.values()), {}), dict)):
        return [row if edges else {"id": key} | row for key, row in source.items()]
    if edges and (has_rows or _are_neighbours(source)):
        return [(node, other) for node, others in source.items() for other in others or [node]]
    return source


def _are_neighbours(source: dict[Any, Any]) -> bool:
    """Whether lists are those of each key's neighbours, and not columns."""
    if not _is_by_id(source, list | tuple | set):
        return False
    listed = {str(other) for others in source.values() for other in islice(others, 10)}
    return len({*map(len, source.values())}) > 1 or not listed.isdisjoint(map(str, source))


def _open_parts(folder: Path, role: str, options: ReadOptions, notes: list[str]) -> Table:
    """A table in several files, as Spark writes it. A folder ``key=value`` is a column."""
    parts = []
    for path in folders.table_parts(folder):
        part = _open(path, role, options, notes)
        if not isinstance(part, Table):
            raise InputError(f"{path} holds a matrix, and not a part of a table.")
        part.origin = f"{folder.name}/{path.relative_to(folder).as_posix()}"
        for key, _, value in (each.partition("=") for each in path.relative_to(folder).parts[:-1]):
            if value and key not in part.names:
                part = part.with_constant(key, None if value == _HIVE_NULL else unquote(value))
                part.typed = False
        parts.append(part)
    if not parts:
        raise InputError(f"{folder} is a folder, with no Parquet or CSV file in it.")
    return stack(parts, folder.name)


def _layout(rows: Sequence[Row], origin: str, options: ReadOptions) -> Layout:
    roles = ("id", "label", "source", "target", "weight", "split")
    given = [getattr(options, role) or options.hint(role) for role in roles]
    named = {names.plain(name) for name in given if isinstance(name, str) and not name.isdigit()}
    return find_layout(rows[:HEAD_ROWS], origin, named - {"", "none"}, options.header)


def _untyped(origin: str, layout: Layout, rows: int, scan: Callable[..., Any]) -> Table:
    header = column_names(layout.header, layout.width, origin)
    return Table(origin, header, bool(layout.header), False, rows, scan)


def _text_table(file: TextFile, options: ReadOptions) -> Table:
    layout = _layout(file.head, file.path.name, options)
    if layout.header and file.separator in " \t" and len(file.head[-1]) == layout.width + 1:
        layout = replace(layout, width=layout.width + 1, header=["", *layout.header])  # R's style
    return _untyped(file.path.name, layout, file.expected_rows, partial(file.batches, layout))


def _open_sheet(path: Path, role: str, options: ReadOptions) -> Table | EdgeMatrix:
    with decoding.open_workbook(path) as sheets:
        name = _choose_sheet(list(sheets), path, role, options)
        rows = [[*map(cell_text, row)] for row in sheets[name].to_python()]
    origin, edges = f"{path.name}, sheet {name!r}", role == "edges"
    if found := edges and grids.read_grid(rows[:HEAD_ROWS], rows.__iter__, origin, options):
        return found
    layout = _layout(rows, origin, options)

    def scan(columns: Sequence[int]) -> Any:
        return batches_of_rows(data_rows(rows, layout, origin, edges), layout.width, columns)

    return _untyped(origin, layout, len(rows), scan)


def _choose_sheet(sheets: list[str], path: Path, role: str, options: ReadOptions) -> str:
    given = {"nodes": options.node_sheet, "edges": options.edge_sheet}.get(role)
    if given is not None:
        fitting = [name for name in sheets if name.casefold() == given.casefold()]
    else:
        fitting = [name for name in sheets if names.file_role(name) == role]
        fitting = fitting or [name for name in sheets if not names.file_role(name)] or sheets
    if len(fitting) != 1:
        raise NotOneGraphError(
            f"{path} has the filled sheet(s) {names.listed(sheets) or 'none'}. "
            f"Say which holds the {role} with --{'edge' if role == 'edges' else 'node'}-sheet."
        )
    return fitting[0]
