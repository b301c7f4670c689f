"""The tables of a SQLite or DuckDB file, and the keys that it declares. The file is only read."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.errors import InputError, import_optional
from paddle_gnn.io.linked.schema import Reference, Schema, table_named
from paddle_gnn.io.tables import typed
from paddle_gnn.io.tables.table import Table, batch_rows, stack

_BYTES_PER_CELL = 16
FEWER_ROWS = "Linked tables are held in memory: leave out some rows, or use a larger machine."
Wanted = Callable[[str], bool]


def open_database(path: Path, wanted: Wanted) -> tuple[dict[str, Table], Schema]:
    """Views are not read, since they would run the file's own queries."""
    with path.open("rb") as file:
        is_duckdb = file.read(12)[8:] == b"DUCK"
    library = import_optional("duckdb", "Run `pip install duckdb`.") if is_duckdb else sqlite3
    try:
        return _open_duckdb(library, path, wanted) if is_duckdb else _open_sqlite(path, wanted)
    except library.Error as error:
        raise InputError(f"{path} cannot be read as a SQLite or DuckDB file: {error}") from error


def _quoted(*names: str) -> str:
    return ".".join('"{}"'.format(name.replace('"', '""')) for name in names)


def _require_room(connection: Any, source: str, width: int) -> None:
    ((rows,),) = connection.execute(f"SELECT count(*) FROM {source}").fetchall()
    require_memory(_BYTES_PER_CELL * rows * width, f"Reading the table {source}", FEWER_ROWS)


def _open_sqlite(path: Path, wanted: Wanted) -> tuple[dict[str, Table], Schema]:
    tables, keys, foreign = {}, [], []
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        ask = connection.execute
        ask("PRAGMA trusted_schema = OFF")
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
        for (name,) in ask(listing).fetchall():
            if name.startswith("sqlite_") or not wanted(name):
                continue
            about = ask("SELECT name, type, pk FROM pragma_table_xinfo(?)", [name]).fetchall()
            if not (columns := [column for column, kind, _ in about if kind.upper() != "BLOB"]):
                continue
            _require_room(connection, _quoted(name), len(columns))
            rows = ask(f"SELECT {', '.join(map(_quoted, columns))} FROM {_quoted(name)}")
            tables[name] = _fetched(rows, columns, name)
            keys.append((name, [column for column, _, is_key in about if is_key]))
            query = 'SELECT "from", "table", "to" FROM pragma_foreign_key_list(?) '
            single = ask(query + "GROUP BY id HAVING count(*) = 1", [name])
            foreign += [(name, *each) for each in single]
    return tables, _declared(tables, keys, foreign)


def _fetched(rows: sqlite3.Cursor, columns: list[str], name: str) -> Table:
    """In batches, since SQLite types each cell by itself."""
    parts = []
    while batch := rows.fetchmany(batch_rows(len(columns))):
        parts.append(typed.open_object(dict(zip(columns, zip(*batch))), name, False))
    table = stack(parts or [typed.open_object(dict.fromkeys(columns, ()), name, False)], name)
    table.parts = ()
    return table


def _open_duckdb(duckdb: Any, path: Path, wanted: Wanted) -> tuple[dict[str, Table], Schema]:
    tables = {}
    settings = {"enable_external_access": False, "autoinstall_known_extensions": False}
    with duckdb.connect(str(path), read_only=True, config=settings) as connection:
        listing = "SELECT schema_name, table_name, column_count FROM duckdb_tables() ORDER BY 2, 1"
        for space, own, width in connection.execute(listing).fetchall():
            if wanted(name := f"{space}.{own}" if own in tables else own):
                _require_room(connection, source := _quoted(space, own), width)
                rows = pa.table(connection.sql(f"SELECT * FROM {source}"))
                tables[name] = typed.open_object(rows, name, False)
        found = connection.execute(
            "SELECT constraint_type, table_name, constraint_column_names, referenced_table, "
            "referenced_column_names FROM duckdb_constraints()"
        ).fetchall()
    keys = [(table, own) for kind, table, own, *_ in found if kind == "PRIMARY KEY"]
    foreign = [
        (table, own[0], parent, theirs[0])
        for kind, table, own, parent, theirs in found
        if kind == "FOREIGN KEY" and len(own) == 1
    ]
    return tables, _declared(tables, keys, foreign)


def _declared(
    tables: dict[str, Table], keys: Iterable[tuple[str, list[str]]], foreign: Iterable[tuple]
) -> Schema:
    """Keys of one column. SQL's names ignore letter case."""

    def spelled(table: str | None, column: str | None) -> str | None:
        position = tables[table].find(column) if table in tables else None
        return None if position is None else tables[str(table)].names[position]

    schema = Schema({t: key for t, own in keys if len(own) == 1 and (key := spelled(t, own[0]))})
    for table, column, named, key in foreign:
        parent = table_named(named, tables) or ""
        column, key = spelled(table, column), spelled(parent, key) or schema.keys.get(parent)
        if column and key:
            schema.references.append(Reference(table, column, parent, key))
    return schema
