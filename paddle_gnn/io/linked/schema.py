"""The keys of some tables and the references between them, and how users name their columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from paddle_gnn.errors import InputError
from paddle_gnn.io.formats.names import listed
from paddle_gnn.io.tables.table import Table

Tables = Mapping[str, Table]


class Reference(NamedTuple):
    """A ``column`` whose cells are those of ``parent``'s column ``key``.

    Without a key, the parent is no table of the user's, and has a row for each id that is named.
    """

    table: str
    column: str
    parent: str
    key: str | None

    def __str__(self) -> str:
        parent = f"{self.parent}.{self.key}" if self.key else f"{self.parent}, which has no table"
        return f"{self.table}.{self.column} -> {parent}"


@dataclass
class Schema:
    """``ids`` are the (table, column) of other ids, which refer to nothing and are no features."""

    keys: dict[str, str] = field(default_factory=dict)
    references: list[Reference] = field(default_factory=list)
    ids: list[tuple[str, str]] = field(default_factory=list)

    def reached_from(self, table: str) -> list[str]:
        found = [table]
        for name in found:  # which grows as it goes
            pairs = (each[::2] for each in self.references if name in each[::2])
            found += dict.fromkeys(each for pair in pairs for each in pair if each not in found)
        return found


def table_named(name: str, tables: Iterable[str]) -> str | None:
    fitting = [each for each in tables if each.casefold() == name.strip().casefold()]
    return name if name in fitting else next(iter(fitting), None)


def qualified(name: str, tables: Iterable[str]) -> tuple[str | None, str]:
    """The table and the column of ``orders.date``. Either may have a dot of its own."""
    for dot in [at for at, letter in enumerate(name) if letter == "."][::-1]:
        if table := table_named(name[:dot], tables):
            return table, name[dot + 1 :]
    return None, name


def as_list(given: Any) -> list[str]:
    if isinstance(given, str):
        return [each.strip() for each in given.split(",") if each.strip()]
    return [] if given is None else [*map(str, given)]


def columns_named(given: Any, tables: Tables, option: str) -> dict[str, list[str]]:
    """By table, for names such as ``date``, which any table may have, and ``orders.price_*``."""
    is_one = isinstance(given, str) and "*" not in given and _columns_of(given, tables)
    found: dict[str, list[str]] = {}
    for name in [given] if is_one else as_list(given):
        if not (columns := _columns_of(name, tables)):
            raise InputError(f"{option} {name}: {_lack(name, tables)}")
        for table, column in columns:
            found.setdefault(table, []).append(column)
    return found


def _columns_of(name: str, tables: Tables) -> list[tuple[str, str]]:
    table, column = qualified(name, tables)
    found = [(table, n) for n in tables[table].select(column)] if table else []
    found = found or [(own, n) for own, each in tables.items() for n in each.select(name)]
    return [(own, tables[own].names[n]) for own, n in found]


def _lack(name: str, tables: Tables) -> str:
    table, column = qualified(name, tables)
    if table:
        return f"{table} has no column {column!r}. It has {listed(tables[table].names)}."
    return f"no table has that column. Write TABLE.COLUMN; the tables are {listed(tables)}."
