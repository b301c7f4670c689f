"""A table of any format: column names, and Arrow batches of the columns that are asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.io.formats.names import listed, plain
from paddle_gnn.io.formats.options import Names
from paddle_gnn.io.tables.cells import as_text, whole

Scan = Callable[[Sequence[int]], Iterator[pa.Table]]

_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 2_000_000
_BATCH_CELLS = 2_000_000
_BATCH_ROWS = 1 << 17
_ENOUGH_FILLED = 500


def batch_rows(width: int) -> int:
    return min(max(_BATCH_CELLS // max(width, 1), 128), _BATCH_ROWS)


def as_batch(columns: Sequence[pa.Array]) -> pa.Table:
    return pa.table(columns, [""] * len(columns))


def scan_of(rows: pa.Table) -> Scan:
    def scan(columns: Sequence[int]) -> Iterator[pa.Table]:
        chosen, step = rows.select(columns), batch_rows(len(columns))
        return (chosen.slice(start, step) for start in range(0, len(rows) or 1, step))

    return scan


@dataclass(eq=False)
class Table:
    """Attributes:
    origin: what messages call it.
    typed: whether the source has types; otherwise every cell is text.
    expected_rows: exact, or estimated from the size of a text file.
    batches: the given columns of every row, in order, in at least one batch.
    parts: the tables that it is stacked from.
    """

    origin: str
    names: list[str]
    has_header: bool
    typed: bool
    expected_rows: int
    batches: Scan
    parts: Sequence["Table"] = ()
    _counted: int | None = field(default=None, init=False)

    @property
    def columns(self) -> range:
        return range(len(self.names))

    @property
    def _sample_rows(self) -> int:
        return min(max(_SAMPLE_CELLS // len(self.names), 100), _SAMPLE_ROWS)

    def hold(self) -> None:
        """Parse the file once, for all the scans to come."""
        if not self.is_small and self._counted is None:
            self.batches = scan_of(pa.concat_tables(self.batches(self.columns)))

    @cached_property
    def head(self) -> pa.Table:
        """The first rows: all, of a small table."""
        found, most = [], 3 * self._sample_rows
        for batch in self.batches(self.columns):
            found.append(batch)
            if sum(map(len, found)) >= most and self.expected_rows > 2 * most:
                return pa.concat_tables(found).slice(0, most)
        rows = pa.concat_tables(found)
        self.batches, self._counted = scan_of(rows), len(rows)  # it is all read, so keep it
        return rows.slice(0, most)

    @property
    def is_small(self) -> bool:
        return len(self.head) < 3 * self._sample_rows

    @cached_property
    def sample(self) -> pa.Table:
        """Rows from all over the table, which may be sorted by class; the same ones every time."""
        if self.is_small:
            return self.head
        random, share = np.random.default_rng(0), self._sample_rows / max(self.expected_rows, 1)
        found, count = [], 0
        for batch in self.batches(self.columns):
            found.append(batch.take(np.flatnonzero(random.random(len(batch)) < share)))
            count += len(batch)
        self._counted = count
        return pa.concat_tables(found).combine_chunks()

    @property
    def num_rows(self) -> int:
        if not self.is_small and self._counted is None:
            self._counted = sum(map(len, self.batches([0])))
        return self._counted or 0

    def filled(self, columns: Sequence[int]) -> dict[int, pa.Array]:
        """A sample of each column's cells that are not null, however few they are."""
        found = {n: whole(self.sample.column(n)) for n in columns}
        found = {n: cells.drop_null() if cells.null_count else cells for n, cells in found.items()}
        enough = min(_ENOUGH_FILLED, len(self.sample) // 4)
        rare = [] if self.is_small else [n for n in columns if len(found[n]) < enough]
        found |= {column: found[column][:0] for column in rare}
        for batch in self.batches(rare) if rare else ():
            for column, cells in zip(rare, batch.columns):
                if cells.null_count < len(cells) and len(found[column]) < _SAMPLE_ROWS:
                    more = whole(cells).drop_null()
                    found[column] = pa.concat_arrays([found[column], more])[:_SAMPLE_ROWS]
        return found

    def row(self, number: int, columns: Sequence[int]) -> list[str | None]:
        for batch in self.batches(columns):
            if number < len(batch):
                return [as_text(cells[number : number + 1])[0].as_py() for cells in batch.columns]
            number -= len(batch)
        raise IndexError(number)

    @cached_property
    def _positions(self) -> dict[str, int]:
        numbered = list(enumerate(self.names))[::-1]
        return {plain(name): n for n, name in numbered} | {name: n for n, name in numbered}

    def find(self, name: object) -> int | None:
        """The column of this name, whatever its letter case and punctuation."""
        if name is None:
            return None
        return self._positions.get(str(name), self._positions.get(plain(str(name)) or "?"))

    def select(self, name: object) -> list[int]:
        """The column of this name, or those that fit a pattern such as ``word_*``."""
        if "*" in str(name) and name not in self.names:
            return [n for n, own in enumerate(self.names) if fnmatchcase(own, str(name))]
        return [] if (column := self.find(name)) is None else [column]

    def require(self, name: object, option: str) -> int:
        """The column of this name, or of this number from 1."""
        column = self.find(name)
        if column is None and str(name).isdecimal() and 0 < int(str(name)) <= len(self.names):
            return int(str(name)) - 1
        if column is None:
            raise InputError(
                f"{self.origin} has no column {name!r} for {option}. It has {listed(self.names)}."
            )
        return column

    def split_names(self, names: Names) -> list[str]:
        """A list of names, from a list or from text with commas."""
        if isinstance(names, str) and self.find(names) is None:
            return [name.strip() for name in names.split(",") if name.strip()]
        return [] if names is None else [names] if isinstance(names, str | int) else list(names)

    def place(self, row: int) -> str:
        """Where the row of this number from 0 is, for a message."""
        for part in self.parts:
            if row < part.num_rows:
                return part.place(row)
            row -= part.num_rows
        return f"{self.origin}, row {row + 1:,}{' below the header' if self.has_header else ''}"

    def describe(self, column: int) -> str:
        return f"{self.origin}: column {self.names[column]!r}"

    def with_constant(self, name: str, value: str | None) -> "Table":
        """The table with one more column, which holds ``value`` in every row."""
        width, inner = len(self.names), self.batches

        def scan(columns: Sequence[int]) -> Iterator[pa.Table]:
            for batch in inner([n for n in columns if n < width] or [0]):
                own, added = iter(batch.columns), pa.repeat(pa.scalar(value, "string"), len(batch))
                yield as_batch([next(own) if n < width else added for n in columns])

        facts = (self.has_header, self.typed, self.expected_rows)
        return Table(self.origin, [*self.names, name], *facts, scan)


def stack(parts: Sequence[Table], origin: str) -> Table:
    """The rows of several tables, with columns matched by name. Where types differ, as text."""
    if len(parts) == 1:
        return parts[0]
    names: list[str] = []
    kinds: list[set[pa.DataType]] = []
    places: list[dict[int, int]] = []
    positions: dict[str, int] = {}
    for part in parts:
        places.append({})
        for own, (name, kind) in enumerate(zip(part.names, _types(part))):
            key = name.casefold() if name.casefold() not in part.names else name
            if (column := positions.setdefault(key, len(names))) == len(names):
                names.append(name)
                kinds.append(set())
            places[-1][column] = own
            kinds[column].add(kind)
    types = [_common_type(each) for each in kinds]

    def scan(columns: Sequence[int]) -> Iterator[pa.Table]:
        for part, place in zip(parts, places):
            present = [n for n in columns if n in place]
            for batch in part.batches([place[n] for n in present] or [0]):
                found = dict(zip(present, batch.columns))
                yield as_batch([_cast(found.get(n), types[n], len(batch)) for n in columns])

    typed, rows = all(part.typed for part in parts), sum(part.expected_rows for part in parts)
    return Table(origin, names, parts[0].has_header, typed, rows, scan, parts)


def _types(table: Table) -> list[pa.DataType]:
    if not table.typed:
        return [pa.string()] * len(table.names)
    return next(table.batches(table.columns)).schema.types


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    if len(kinds) == 1:
        return kinds.pop()
    if all(map(pa.types.is_signed_integer, kinds)):
        return pa.int64()
    numeric_lists = (pa.types.is_list(k) and not pa.types.is_string(k.value_type) for k in kinds)
    return pa.list_(pa.float64()) if all(numeric_lists) else pa.string()


def _cast(cells: pa.ChunkedArray | None, kind: pa.DataType, length: int) -> pa.Array:
    if cells is None:
        return pa.nulls(length, kind)
    is_converted = kind == pa.string() and cells.type != kind
    return as_text(cells) if is_converted else cells.cast(kind, safe=False)
