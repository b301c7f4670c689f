"""What the rows of a linked table hand on along a path: a column as numbers, a key, or labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.features import layout
from paddle_gnn.features.categories import Categories
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.features.tags import Tags
from paddle_gnn.features.text import Text
from paddle_gnn.features.words import Words
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix, TextColumn
from paddle_gnn.graph.database import Database
from paddle_gnn.graph.dates import DAY

NARROW = 12  # columns, each of which is worth figures of its own
_MOST_NUMBERS, _NUMBERS_AT_ONCE = 32, 8
_MOST_DENSE, _MOST_DENSE_CELLS = 64, 1 << 26
_MOST_KEYS, _MOST_FITTED_ROWS = 20_000, 100_000
_ENCODERS = {each.kind: each for each in (Categories, Tags, Text, Words, Measurements)}


class Values(NamedTuple):
    """Row ``r`` of a table has row ``codes[r]`` of the ``matrix``, from the time ``dated[r]``."""

    matrix: Matrix | None
    codes: np.ndarray | None = None
    dated: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Carried:
    """``sort`` is rows, numbers, date, key, labels, or the kind of the saved ``encoder``."""

    table: str
    sort: str
    columns: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    encoder: Any = None

    @property
    def is_narrow(self) -> bool:
        return len(self.names) <= NARROW and self.sort != "text"

    @property
    def part(self) -> Any:
        return _ENCODERS[self.sort](**self.encoder)

    def origin(self, position: int) -> str:
        """The user's column behind one of the ``names``."""
        if self.sort == "numbers":
            return self.columns[position]
        return self.columns[0] if len(self.columns) == 1 else self.sort.replace("words", "columns")

    def values(self, database: Database, notes: list[str]) -> Values:
        """Of any sort but labels. Rows alone have no matrix, and are only counted."""
        table, name = database.tables[self.table], (self.columns or [""])[0]
        if self.sort == "rows":
            return Values(None)
        if self.sort == "key":
            assert table.ids is not None
            position = {key: at for at, key in enumerate(self.encoder)}
            codes = np.array([position.get(str(key), len(position)) for key in table.ids.tolist()])
            matrix = sp.eye_array(len(position) + 1, len(position), dtype="f4", format="csr")
            return Values(_dense_if_narrow(matrix), codes.astype(np.int32))
        for column in {*self.columns} - {*table.number_names, *table.texts, *table.dates}:
            raise InputError(f"The model needs the column {column!r}, which {self.table} lacks.")
        if self.sort == "date":
            seconds = table.dates[name]
            return Values((seconds[:, None] / DAY).astype(np.float32), None, seconds)
        if name in table.texts:
            codes, cells = table.texts[name]
            graph = _as_graph(
                len(cells), text_columns={name: TextColumn(np.arange(len(cells)), cells)}
            )
            encoded = self.part.reader(graph, notes)(np.arange(len(cells)), np.empty(0))
            return Values(_dense_if_narrow(layout.as_matrix(encoded), self.sort == "text"), codes)
        position = {column: at for at, column in enumerate(table.number_names)}
        block = layout.take_columns(table.numbers, np.array([*map(position.get, self.columns)]))
        if self.sort == "numbers":
            return Values(block)
        block = layout.take_columns(layout.sparse_if_mostly_zero(block), self.part.columns)
        return Values(layout.as_matrix(self.part.encode(block)))


def offered_by(database: Database, name: str, until: float) -> Iterator[Carried]:
    """With encoders that are fitted to the table's rows up to a time."""
    table = database.tables[name]
    rows: Any = slice(None) if table.times is None else table.times <= until
    yield Carried(name, "rows")
    numeric = list(table.number_names)
    if len(numeric) > _MOST_NUMBERS:
        yield from _many_numbers(name, numeric, table.numbers[rows])
    for start in range(0, len(numeric) * (len(numeric) <= _MOST_NUMBERS), _NUMBERS_AT_ONCE):
        yield Carried(name, "numbers", *[numeric[start : start + _NUMBERS_AT_ONCE]] * 2)
    yield from (Carried(name, "date", [each], [each]) for each in table.dates if each != table.time)
    for column, (codes, cells) in table.texts.items():
        text = TextColumn(codes[rows], cells)
        part: Any = Tags.fit(column, text) or Categories.fit(column, text)
        if not part or (type(part) is Categories and part.misses_many(text)):
            part = Text.fit(column, text) or part
        if part:
            yield Carried(name, part.kind, [column], part.names([]), vars(part))
    if name != database.target and (keys := _usual_keys(database, name, until)):
        yield Carried(name, "key", [str(table.key)], [f"{table.key}={each}" for each in keys], keys)


def _many_numbers(table: str, names: list[str], matrix: np.ndarray) -> Iterator[Carried]:
    """Word counts or an embedding, of which only the means are worth having."""
    matrix = matrix[:: 1 + len(matrix) // _MOST_FITTED_ROWS]
    numbers = Numbers(_as_graph(len(matrix), features=matrix))
    words = Words.fit(numbers) if len(matrix) else None
    rest = np.delete(np.arange(len(names)), words.columns if words else [])
    measurements = Measurements.fit(numbers, rest) if len(rest) and len(matrix) else None
    for part in (each for each in (words, measurements) if each):
        yield Carried(table, part.kind, names, part.names(names), vars(part))


def _usual_keys(database: Database, name: str, until: float) -> list[str]:
    """Those that are named most often, and at least twice."""
    table = database.tables[name]
    counts = np.zeros(table.num_rows, np.int64)
    for link, rows in database.links.items():
        if link.parent == name:
            times = database.tables[link.table].times
            rows = rows if times is None else rows[times <= until]
            counts += np.bincount(rows + 2, minlength=table.num_rows + 2)[2:]
    # Keys that tie at the cut all stay out, since only the order of the rows could part them.
    least = np.sort(counts)[-_MOST_KEYS - 1] if len(counts) > _MOST_KEYS else 1
    usual = [] if table.ids is None else table.ids[counts > max(least, 1)].tolist()
    return sorted(map(str, usual)) if len(usual) > 1 else []


def _dense_if_narrow(matrix: Matrix, never: bool = False) -> Matrix:
    """Dense columns pass through a hub at any time, where sparse ones would multiply out."""
    rows, width = matrix.shape
    is_narrow = width <= _MOST_DENSE and rows * width <= _MOST_DENSE_CELLS and not never
    return layout.to_dense(matrix) if is_narrow or width <= NARROW else sp.csr_array(matrix)


def _as_graph(count: int, **columns: Any) -> Graph:
    """Rows without edges or labels, for an encoder to read."""
    if not count:  # a graph needs a node
        return _as_graph(1, text_columns=columns.get("text_columns"))
    return Graph.from_arrays([], num_nodes=count, **columns)
