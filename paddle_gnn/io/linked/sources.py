"""Linked tables by name: from a folder, a workbook, a database file, a dict or a list of files."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from paddle_gnn.errors import InputError
from paddle_gnn.io import folders
from paddle_gnn.io.folders import Files
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.decoding import format_suffix, open_workbook
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.linked.schema import Schema, table_named
from paddle_gnn.io.linked.sql import open_database
from paddle_gnn.io.tables.opening import open_table
from paddle_gnn.io.tables.sources import with_parts
from paddle_gnn.io.tables.table import Table, stack

_MAY_BE_PROSE = (".txt", ".dat", ".json")


def open_tables(
    data: Any, files: Files, options: ReadOptions, notes: list[str]
) -> tuple[dict[str, Table], Schema]:
    """With the keys that a database declares. For a model, only the tables that it learned from."""
    trained = options.hint("linked")
    options = replace(options, header=True) if trained else options  # there may be no other line
    tables: dict[str, Table] = {}
    declared, is_folder = Schema(), isinstance(data, Path) and data.is_dir()

    def is_wanted(name: str) -> bool:
        return not trained or bool(names.part_of(name) or table_named(name, trained["tables"]))

    def add(name: str, table: Table) -> None:
        if name in tables:
            raise InputError(
                f"{tables[name].origin} and {table.origin} would both be the table {name!r}. "
                "Rename or move one of them."
            )
        tables[name] = table

    for name, source in _sources(data, files):
        suffix = format_suffix(source) if isinstance(source, Path) else ""
        if suffix in names.DATABASES:
            found, own = open_database(source, is_wanted)
            declared = Schema(declared.keys | own.keys, declared.references + own.references)
            for each in found.items():
                add(*each)
            continue
        for own_name, opened in _openers(name, source, suffix, options, notes):
            try:
                if is_wanted(own_name):
                    add(own_name, opened())
            except InputError as error:
                if not (is_folder and suffix in _MAY_BE_PROSE) or trained:
                    raise
                notes.append(f"not read: {error}")
    if not tables:
        raise InputError(f"{data} has no table{' that the model learned from' * bool(trained)}.")
    return _parts_stacked(tables, options), declared


def _sources(data: Any, files: Files) -> Iterator[tuple[str, Any]]:
    if isinstance(data, Mapping):
        for name, source in data.items():
            is_path = isinstance(source, str | os.PathLike)
            if is_path and not (source := Path(source).expanduser()).exists():
                raise InputError(f"There is no file or folder {source}, for the table {name!r}.")
            yield str(name), source
    elif isinstance(data, Path) and data.is_dir():
        yield from ((folders.table_name(path), path) for path in folders.linked_files(data))
    elif data is not None and files.nodes:
        files = files._replace(edges=(data, *files.edges))
    elif data is not None:
        files = files._replace(nodes=(data,))
    for role, sources in (("nodes", files.nodes), ("edges", files.edges)):
        for number, source in enumerate(sources, 1):
            unnamed = role + str(number) * (len(sources) > 1)
            yield folders.table_name(source) if isinstance(source, Path) else unnamed, source


def _openers(
    name: str, source: Any, suffix: str, options: ReadOptions, notes: list[str]
) -> Iterator[tuple[str, Callable[[], Table]]]:
    """Each sheet of a workbook that has several is a table."""
    sheets = []
    if suffix in names.WORKBOOKS:
        with open_workbook(source) as book:
            sheets = list(book)
    for own in sheets if len(sheets) > 1 else [name]:
        chosen = replace(options, node_sheet=own) if len(sheets) > 1 else options
        yield own, partial(open_table, source, "nodes", chosen, notes, own)


def _parts_stacked(tables: dict[str, Table], options: ReadOptions) -> dict[str, Table]:
    """``train.csv`` and ``test.csv`` are one table, under the name of the first."""
    groups = defaultdict(list)
    for name in sorted(tables, key=lambda each: names.part_of(each) != "train"):
        rest = tuple(word for word in names.words(name) if not names.part_of(word))
        groups[rest].extend([name] if names.part_of(name) else [])
    for first, *others in filter(None, groups.values()):
        others = [each for each in others if {*tables[each].names} <= {"", *tables[first].names}]
        if others and names.part_of(first) == "train":
            parts = [tables[first], *map(tables.pop, others)]
            label = [
                n for n in parts[0].names if f"{first}.{n}" == options.label or n == options.label
            ]
            parts = with_parts(
                parts, ReadOptions(label=label or None, roles_hint=options.roles_hint)
            )
            tables[first] = stack(parts, " and ".join(each.origin for each in parts))
    return tables
