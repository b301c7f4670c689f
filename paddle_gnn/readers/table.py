"""A table as a DuckDB view, with its column names and a sample of its rows.

The view's columns are ``c0``, ``c1`` and so on, so that no user's text ever reaches SQL.
"""

import errno
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.readers.names import listed, plain
from paddle_gnn.readers.numbers import is_text
from paddle_gnn.readers.options import Names
from paddle_gnn.threads import thread_count

_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 4_000_000
_HELD_CELLS = 30_000_000
_BATCH_CELLS = 1_000_000
_FULL_DISK = ("No space left on device", "Disk quota exceeded", "failed to offload data block")
_ROWS_PER_THREAD = 1 << 15  # so that edges are still in the cache when their ids are looked up


@dataclass(frozen=True)
class Database:
    """A connection, a folder for its scratch files, and the notes made while reading."""

    connection: Any
    scratch: Path
    notes: list[str] = field(default_factory=list)

    def rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()

    def show(self, view: str, rows: pa.Table) -> None:
        self.connection.register(f"{view}_rows", rows)
        self.connection.execute(f"CREATE OR REPLACE VIEW {view} AS FROM {view}_rows")

    def arrow(self, query: str) -> pa.Table:
        return self.connection.sql(query).to_arrow_table()


@contextmanager
def open_database(scratch: Path | None = None, memory: int | None = None) -> Iterator[Database]:
    """Beyond ``memory`` bytes, DuckDB spills into a temporary folder inside ``scratch``."""
    with tempfile.TemporaryDirectory(prefix="paddle_gnn-", dir=scratch) as folder:
        settings: dict[str, Any] = {
            "threads": thread_count(),
            "temp_directory": folder,
            "autoinstall_known_extensions": False,
            **({"memory_limit": f"{memory}B"} if memory else {}),
        }
        with duckdb.connect(config=settings) as connection:
            # The ids are always the side to hash, whatever DuckDB guesses of a file's length.
            connection.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
            with suppress(duckdb.InvalidInputException):  # a notebook without widgets has no bar
                connection.execute("SET enable_progress_bar = false")
            connection.execute("SET arrow_large_buffer_size = true")
            try:
                yield Database(connection, Path(folder))
            except duckdb.OutOfMemoryException as error:
                _raise_if_disk_is_full(error, Path(folder))
                raise InputError(f"The tables do not fit in memory: {error}") from error
            except duckdb.IOException as error:
                _raise_if_disk_is_full(error, Path(folder))
                raise


def _raise_if_disk_is_full(error: Exception, scratch: Path) -> None:
    """DuckDB and Arrow say so only in words, and it must not pass for a fault in the table."""
    if any(words in str(error) for words in _FULL_DISK):
        raise OSError(errno.ENOSPC, _FULL_DISK[0], str(scratch.parent)) from error


@dataclass(eq=False)
class Table:
    """Attributes:
    origin: what messages call it.
    typed: whether the source has types; otherwise every cell is text.
    expected_rows: exact, or estimated from the size of a text file.
    tidy: points the view at a tidied copy of a text file that DuckDB refuses.
    """

    database: Database
    view: str
    origin: str
    names: list[str]
    has_header: bool
    typed: bool
    expected_rows: int
    tidy: Callable[[], None] | None = None
    _held: pa.Table | None = None

    def hold(self) -> None:
        """Parse a text file of moderate size once, for all the scans to come."""
        if not self.typed and self.expected_rows * len(self.names) <= _HELD_CELLS:
            whole = self.head if self.is_sampled_whole else self.arrow(f"FROM {self.view}")
            self._held = whole
            self.database.show(self.view, whole)

    def retrying(self, job: Callable[[], Any]) -> Any:
        """Run a ``job`` that scans the view; again, from its start, if the file needs tidying."""
        try:
            return job()
        except (duckdb.OutOfMemoryException, pa.ArrowMemoryError):
            raise
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            _raise_if_disk_is_full(error, self.database.scratch)
            if self.tidy is None:
                reason = str(error).splitlines()[0]
                raise InputError(f"{self.origin} cannot be read: {reason}") from error
        tidy, self.tidy = self.tidy, None
        tidy()
        return self.retrying(job)

    def rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.retrying(lambda: self.database.rows(query, *parameters))

    def arrow(self, query: str) -> pa.Table:
        return self.retrying(lambda: self.database.arrow(query))

    def batches(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """These columns of every row, in order. Consume them inside `retrying`."""
        rows = min(max(_BATCH_CELLS // len(columns), 2048), _ROWS_PER_THREAD * thread_count())
        wanted = [f"c{column}" for column in columns]
        if (whole := self.head if self.is_sampled_whole else self._held) is not None:
            return iter(whole.select(wanted).to_batches(rows))
        query = f"SELECT {', '.join(wanted)} FROM {self.view}"
        return iter(self.database.connection.sql(query).to_arrow_reader(rows))

    @property
    def _sample_rows(self) -> int:
        return min(max(_SAMPLE_CELLS // len(self.names), 3000), _SAMPLE_ROWS)

    @cached_property
    def head(self) -> pa.Table:
        """The first rows: all, of a small table."""
        return self.arrow(f"FROM {self.view} LIMIT {3 * self._sample_rows}").combine_chunks()

    @property
    def is_sampled_whole(self) -> bool:
        return len(self.head) < 3 * self._sample_rows

    @cached_property
    def sample(self) -> pa.Table:
        """Rows from all over the table, which may be sorted by class; the same ones every time."""
        if self.is_sampled_whole:
            return self.head
        if self._held is not None:
            share = self._sample_rows / len(self._held)
            drawn = np.random.default_rng(0).random(len(self._held)) < share
            return self._held.filter(drawn).combine_chunks()
        ends = sorted({0, min(1, len(self.names) - 1), len(self.names) - 1})
        stride = max(self.expected_rows // self._sample_rows, 1)
        picked = f"hash({', '.join(f'c{column}' for column in ends)}) % {stride} = 0"
        spread = self.rows_where(picked)
        return spread if len(spread) > self._sample_rows // 10 else self.head

    def rows_where(self, condition: str) -> pa.Table:
        query = f"FROM {self.view} WHERE {condition} LIMIT {3 * self._sample_rows}"
        return self.arrow(query).combine_chunks()

    def is_text(self, column: int) -> bool:
        return is_text(self.head.column(column))

    def is_integer(self, column: int) -> bool:
        return bool(pa.types.is_integer(self.head.schema.types[column]))

    def text(self, column: int) -> str:
        """SQL for a cell as it is written, without spaces around it; NULL where it is empty."""
        cell = f"c{column}"
        if pa.types.is_floating(self.head.schema.types[column]):  # whole numbers beside a NaN
            whole = f"coalesce(try_cast({cell} AS BIGINT)::VARCHAR, {cell}::VARCHAR)"
            return f"CASE WHEN {cell} % 1 = 0 THEN {whole} ELSE nullif({cell}, 'nan')::VARCHAR END"
        return f"nullif(trim({cell}::VARCHAR), '')"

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

    def split_names(self, names: Names) -> list[Any]:
        """A list of names, from a list or from text with commas."""
        if isinstance(names, str) and self.find(names) is None:
            return [name.strip() for name in names.split(",") if name.strip()]
        return [] if names is None else [names] if isinstance(names, str | int) else list(names)

    def place(self, row: int) -> str:
        """Where the view's row of this number from 0 is, for a message."""
        return f"{self.origin}, row {row + 1:,}{' below the header' if self.has_header else ''}"

    def describe(self, column: int) -> str:
        return f"{self.origin}: column {self.names[column]!r}"
