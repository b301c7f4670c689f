"""Text files, Parquet, workbooks and data frames, each opened as a `Table`."""

import csv
import glob
import sys
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.readers import decoding, matrices, names
from paddle_gnn.readers.layout import Layout, data_rows, find_layout, find_separator, split_lines
from paddle_gnn.readers.options import ReadOptions
from paddle_gnn.readers.table import Database, Table

LIST_SEPARATOR = "\x1f"
_HEAD_BYTES = 1 << 18
_HEAD_ROWS = 200
_KEPT_TYPES = ("VARCHAR", "BOOLEAN", "FLOAT", "DOUBLE", "INTEGER", "BIGINT", "SMALLINT", "TINYINT")


def open_table(database: Database, source: Any, role: str, options: ReadOptions) -> Table:
    """``role`` is nodes, edges or features; it names the view, and picks a workbook's sheet."""
    if role == "edges" and (source is None or _is_blank_file(source)):
        no_edges = open_table(database, np.empty((0, 2), np.int64), role, options)
        return no_edges if source is None else replace(no_edges, origin=source.name)
    if not isinstance(source, Path):
        frame, header = _as_arrow(source, role)
        database.connection.register(f"{role}_frame", frame)
        return _typed_table(database, role, f"the {role[:-1]} table", f"{role}_frame", header)
    path = source
    if decoding.format_suffix(path) in names.WORKBOOKS:
        return _open_sheet(database, path, role, options)
    if decoding.format_suffix(path) in matrices.ARRAY_FILES:
        labels = np.squeeze(matrices.read_matrix(path, names.LABEL_ARRAYS))
        if labels.ndim != 1:
            raise InputError(f"{path} has shape {labels.shape}, not one label for each node.")
        return replace(open_table(database, {"label": labels}, role, options), origin=path.name)
    if decoding.format_suffix(path) in names.PARQUET or path.is_dir():
        files = _path_literal(path, "/*.parquet" if path.is_dir() else "")
        scan = f"read_parquet({files}, hive_partitioning = false)"
        try:
            header = [row[0] for row in database.rows(f"DESCRIBE FROM {scan}")]
        except duckdb.Error as error:
            raise InputError(f"{path} is not Parquet: {str(error).splitlines()[0]}") from error
        return _typed_table(database, role, path.name, scan, header)
    try:
        return _open_text(database, path, role, options)
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}. Is a quote left open?") from error


def _is_blank_file(source: Any) -> bool:
    is_tiny = isinstance(source, Path) and source.is_file() and source.stat().st_size < 8
    return is_tiny and not source.read_bytes().strip()


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _path_literal(path: Path, pattern: str = "") -> str:
    return _literal(glob.escape(str(path.absolute())) + pattern)


def _column_names(header: Sequence[str] | None, width: int, origin: str) -> list[str]:
    if header is None:
        return [f"column{number + 1}" for number in range(width)]
    header = [name.strip() for name in header]
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{origin} has two columns named {repeated[0]!r}. Rename one of them.")
    return header


def _layout(rows: Sequence[list[str]], origin: str, options: ReadOptions) -> Layout:
    roles = ("id", "label", "source", "target", "weight", "split")
    given = [getattr(options, role) or options.hint(role) for role in roles]
    named = {names.plain(name) for name in given if isinstance(name, str) and not name.isdigit()}
    return find_layout(rows[:_HEAD_ROWS], origin, named - {"", "none"}, options.header)


def _open_text(database: Database, path: Path, role: str, options: ReadOptions) -> Table:
    notes: list[str] = []
    encoding = options.encoding or decoding.find_encoding(path, notes, 2 * _HEAD_BYTES)
    with decoding.open_text(path, encoding) as text:
        lines = text.readlines(_HEAD_BYTES)
    lines[:1] = [line.lstrip("\ufeff") for line in lines[:1]]
    separator = find_separator(lines)
    rows = list(split_lines(lines[:_HEAD_ROWS], separator))
    layout = _layout(rows, path.name, options)
    if layout.header and separator in " \t" and len(rows[-1]) == layout.width + 1:
        layout = replace(layout, width=layout.width + 1, header=["", *layout.header])  # R's style

    def create_view(file: Path, separator: str, skip: int) -> None:
        columns = ", ".join(f"c{column}: 'VARCHAR'" for column in range(layout.width))
        database.connection.execute(
            f"CREATE OR REPLACE VIEW {role} AS FROM read_csv({_path_literal(file)}, "
            f"auto_detect = false, header = false, skip = {skip}, delim = {_literal(separator)}, "
            f"quote = '\"', escape = '\"', columns = {{{columns}}}, hive_partitioning = false)"
        )

    def tidy() -> None:
        copy = database.scratch / f"{role}.csv"
        whole_encoding = options.encoding or decoding.find_encoding(path, database.notes)
        with (
            decoding.open_text(path, whole_encoding) as text,
            copy.open("w", encoding="utf-8", newline="") as output,
        ):
            unmarked = (line.lstrip("\ufeff") for line in text)
            tidied = data_rows(split_lines(unmarked, separator), layout, path.name)
            try:
                csv.writer(output, lineterminator="\n").writerows(tidied)
            except csv.Error as error:
                raise InputError(f"{path}: {error}. Is a quote left open?") from error
        create_view(copy, ",", 0)

    head = "".join(lines).encode()
    size = path.stat().st_size
    if path.suffix.lower() in decoding.OPENERS:
        size = size * len(head) // len(zlib.compress(head))
    expected = len(lines) if len(head) < _HEAD_BYTES else size * len(lines) // len(head)
    header = _column_names(layout.header, layout.width, path.name)
    table = Table(database, role, path.name, header, bool(layout.header), False, expected, tidy)
    # DuckDB reads UTF-8 in place, and refuses what is irregular further down.
    plain_file = path.suffix == ".gz" or path.suffix.lower() not in decoding.OPENERS
    regular = all(len(row) == layout.width for row in rows[layout.skip :] if row)
    padded = any(f"{separator} " in line or line[0] == " " for line in lines[:3])
    if (
        encoding == decoding.UTF8
        and plain_file
        and regular
        and not padded
        and all(rows[: layout.skip])
    ):
        create_view(path, separator, layout.skip)
    else:
        table.tidy = None
        tidy()
    return table


def _open_sheet(database: Database, path: Path, role: str, options: ReadOptions) -> Table:
    with decoding.open_workbook(path) as sheets:
        name = _choose_sheet(list(sheets), path, role, options)
        cells = sheets[name].to_python()
    origin = f"{path.name}, sheet {name!r}"
    rows = [[_cell_text(cell) for cell in row] for row in cells]
    layout = _layout(rows, origin, options)
    columns = list(zip(*data_rows(rows, layout, origin))) or [()] * layout.width
    frame = pa.table({f"c{n}": pa.array(column, pa.string()) for n, column in enumerate(columns)})
    database.show(role, frame)
    header = _column_names(layout.header, layout.width, origin)
    return Table(database, role, origin, header, bool(layout.header), False, len(frame))


def _choose_sheet(sheets: list[str], path: Path, role: str, options: ReadOptions) -> str:
    given = {"nodes": options.node_sheet, "edges": options.edge_sheet}.get(role)
    if given is not None:
        fitting = [name for name in sheets if name.casefold() == given.casefold()]
    else:
        fitting = [name for name in sheets if names.file_role(name) == role] or sheets
    if len(fitting) != 1:
        raise InputError(
            f"{path} has the filled sheet(s) {names.listed(sheets) or 'none'}. "
            f"Say which holds the {role} with --{'edge' if role == 'edges' else 'node'}-sheet."
        )
    return fitting[0]


def _cell_text(cell: object) -> str:
    """A workbook stores 7 as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def arrow_column(values: Any) -> pa.Array:
    """Python values as one column: as text, where their types are mixed."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return pa.array(
            [None if v is None or str(v) in ("nan", "<NA>") else str(v) for v in values]
        )


def _as_arrow(source: Any, role: str) -> tuple[pa.Table, list[str] | None]:
    """The table with plain column names, and the names that it had."""
    pandas = sys.modules.get("pandas")
    header: list[str] | None
    if pandas and isinstance(source, pandas.Series):
        source = source.to_frame("label" if source.name is None else source.name)
    if pandas and isinstance(source, pandas.DataFrame):
        header = [str(name) for name in source.columns]
        columns = [arrow_column(column) for _, column in source.items()]
        index = source.index
        if index.names[0] is not None or (role != "edges" and source.columns.dtype.kind != "i"):
            levels = [n for n, name in enumerate(index.names) if str(name or "") not in header]
            header = [str(index.names[level] or "") for level in levels] + header
            columns = [arrow_column(index.get_level_values(level)) for level in levels] + columns
        elif source.columns.dtype.kind == "i":
            header = None
    elif isinstance(source, dict):
        header, columns = list(map(str, source)), list(map(arrow_column, source.values()))
    elif hasattr(source, "__arrow_c_stream__"):
        frame = pa.table(source)
        header, columns = frame.column_names, frame.columns
    else:
        array = source if isinstance(source, np.ndarray) else np.array(source, object)
        array = array.reshape(0, 2) if array.size == 0 else array
        if array.ndim != 2 or (role == "edges" and array.shape[1] > 3):
            raise InputError(
                f"{role} must be a path, a data frame or an array with one row for each of the "
                f"{role}, not a {type(source).__name__} of shape {array.shape}."
            )
        header, columns = None, [arrow_column(column) for column in array.T]
    if not columns or len(set(map(len, columns))) > 1:
        raise InputError(f"The {role[:-1]} table needs columns, all of the same length.")
    return pa.table(columns, [f"c{number}" for number in range(len(columns))]), header


def _typed_table(
    database: Database, role: str, origin: str, scan: str, header: list[str] | None
) -> Table:
    """A view of text and numbers: a list of floats becomes columns, any other list one text."""
    types = [row[1] for row in database.rows(f"DESCRIBE FROM {scan}")]
    scan = f"{scan} AS given({', '.join(f'g{number}' for number in range(len(types)))})"
    cells: list[tuple[str, str]] = []
    for number, (name, kind) in enumerate(zip(_column_names(header, len(types), origin), types)):
        cell = f"g{number}"
        if kind.startswith(("FLOAT[", "DOUBLE[")):
            length = database.rows(f"SELECT max(len({cell})) FROM {scan}")[0][0] or 0
            cells += [(f"{name}[{index}]", f"{cell}[{index + 1}]") for index in range(length)]
        elif kind.endswith("]"):
            cells.append((name, f"array_to_string({cell}::VARCHAR[], '{LIST_SEPARATOR}')"))
        elif kind.removeprefix("U") in _KEPT_TYPES:
            cells.append((name, cell))
        else:
            cells.append((name, f"{cell}::VARCHAR"))
    selected = ", ".join(f"{cell} AS c{number}" for number, (_, cell) in enumerate(cells))
    database.connection.execute(f"CREATE OR REPLACE VIEW {role} AS SELECT {selected} FROM {scan}")
    count = database.rows(f"SELECT count(*) FROM {role}")[0][0]
    return Table(database, role, origin, [name for name, _ in cells], bool(header), True, count)
