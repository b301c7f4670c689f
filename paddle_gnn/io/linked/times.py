"""The dates of linked tables, and which of them says when a row came to be."""

import re
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.errors import InputError
from paddle_gnn.graph.dates import DAY, parse_dates
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import ReadOptions, is_off
from paddle_gnn.io.linked.keys import without_marks
from paddle_gnn.io.linked.schema import Tables, as_list, columns_named, qualified
from paddle_gnn.io.tables.cells import as_mask, as_text, is_list, is_moment, matches
from paddle_gnn.io.tables.edge_columns import TIME_WORDS, Reading, time_reading
from paddle_gnn.io.tables.numbers import parse_numbers
from paddle_gnn.io.tables.table import Table

_DIGITS = {
    "Y": r"^([12]\d{3})(?:\.0)?$",
    "M": r"^([12]\d{3})(0[1-9]|1[0-2])$",
    "D": r"^([12]\d{3})(0[1-9]|1[0-2])([0-3]\d)$",
}
_AS_ISO = {"Y": r"\1-01-01", "M": r"\1-\2-01", "D": r"\1-\2-\3"}
_PERIODS = ("Y", "M", "D", "")  # coarsest first
_NOT_A_BEGINNING = {"updated", "modified", "deleted", "update", "last", "end", "birth", "born"}
_MOST_DATES = 100
_SERIAL_OF_1970, _SERIALS = 25_569, (20_000, 60_000)


@dataclass(frozen=True)
class Dated:
    """How a column's cells give seconds.

    Attributes:
        spelled: as for `Reading`; or Y, M or D for digits such as 202103; ``serial`` for a
            spreadsheet's number of a day; or ``steps`` of a day.
        period: Y, M or D, where the cells are no finer than that.
        at_end: whether such a cell stands for the last moment of its period.
    """

    spelled: Any
    period: str = ""
    at_end: bool = False

    def seconds(self, cells: pa.ChunkedArray) -> np.ndarray:
        if self.spelled == "steps":
            found = parse_numbers(cells, ".") * DAY
        elif self.spelled == "serial" and not is_moment(cells):
            found = (parse_numbers(cells, ".") - _SERIAL_OF_1970) * DAY
        elif self.spelled in _DIGITS and not is_moment(cells):
            rewrite = _DIGITS[self.spelled], _AS_ISO[self.spelled]
            found = parse_dates(pc.replace_substring_regex(as_text(cells), *rewrite), None)
        else:
            found = Reading("", "time", spelled=self.spelled).parsed(cells)
        found = np.where(np.isfinite(found), found, np.nan)
        if self.at_end:
            periods = found[known := ~np.isnan(found)].astype("M8[s]").astype(f"M8[{self.period}]")
            ends = periods + np.ones(1, f"m8[{self.period}]")
            found[known] = ends.astype("M8[s]").astype(float) - 1e-3
        return found

    def read(self, table: Table, column: int, is_time: bool) -> np.ndarray:
        """A date that cannot be read is unknown. A time that cannot is an error."""
        pieces: list[np.ndarray] = []
        for batch in table.batches([column]):
            blank = np.isnan(found := self.seconds(cells := batch.column(0)))
            if is_time and blank.any():
                written = as_mask(without_marks(cells.filter(blank)).is_valid())
                for row in np.flatnonzero(blank)[written][:1]:
                    raise InputError(
                        f"{table.place(sum(map(len, pieces)) + row)}: {table.names[column]!r} is "
                        f"the time, and {cells[int(row)].as_py()!r} is not one. Mend or empty it."
                    )
            pieces.append(found)
        return np.concatenate(pieces)


def find_dates(table: Table, skipped: Container[str], options: ReadOptions) -> dict[str, Dated]:
    columns = [n for n in table.columns[:_MOST_DATES] if table.names[n] not in skipped]
    found = {n: _dated(table, n, cells, options) for n, cells in table.filled(columns).items()}
    return {table.names[column]: dated for column, dated in found.items() if dated}


def _dated(
    table: Table, column: int, cells: pa.Array, options: ReadOptions, is_time: bool = False
) -> Dated | None:
    """Years and steps are plain numbers, unless the user calls them the time."""
    if is_list(cells) or not len(
        text := without_marks(cells[:: 1 + len(cells) // 2000]).drop_null()
    ):
        return None
    is_named = is_time or bool({*names.words(table.names[column])} & {*TIME_WORDS, "dt", "day"})
    for period in _DIGITS if is_time else "D" * is_named:
        if matches(text, _DIGITS[period]).all():
            return Dated(period, period)
    if reading := time_reading(table, column, cells, options, is_time):
        is_daily = not np.nan_to_num(reading.parsed(cells) % DAY).any()
        is_monthly = matches(text, r"^(\d{4}\D+\d\d?\D*|\D+\d{4})$").all()
        return Dated(reading.spelled, "M" if is_monthly else "D" * is_daily)
    numbers = parse_numbers(text, ".")
    is_serial = numbers.min() > _SERIALS[0] and numbers.max() < _SERIALS[1]
    if is_serial and re.search("date|日期|_at$", table.names[column].casefold()):
        return Dated("serial", "" if (numbers % 1).any() else "D")
    return Dated("steps") if is_time and np.isfinite(numbers).all() else None


def choose_times(
    tables: Tables, dates: Mapping[str, dict[str, Dated]], target: str, options: ReadOptions
) -> dict[str, str]:
    """The time column of each table that has one. It joins the table's ``dates``."""
    if is_off(options.time) or any(map(is_off, given := as_list(options.time))):
        return {}
    named = [qualified(each, tables) for each in given]
    timeless = {table for table, column in named if table and is_off(column)}
    times: dict[str, str] = {}
    for (owner, column), name in sorted(zip(named, given), key=lambda each: bool(each[0][0])):
        if not (owner and is_off(column)):
            times |= {t: own[0] for t, own in columns_named([name], tables, "--time").items()}
    if target not in times and (shared := _shared_date(tables[target], dates, target)):
        times[target] = shared
    for name, table in tables.items() if target in times else ():
        if (position := table.find(times[target])) is not None and table.names[position] in dates[
            name
        ]:
            times.setdefault(name, table.names[position])
    times = {name: column for name, column in times.items() if name not in timeless}
    if times and target not in times:
        raise InputError(
            f"--time needs the time at which each row of {target} is predicted. Name that column "
            f"too, as --time {target}.{next(iter(dates[target]), 'COLUMN')}, or add one."
        )
    for name, column in times.items():
        table, position = tables[name], tables[name].require(column, "--time")
        cells = table.filled([position])[position]
        dated = dates[name].get(column) or _dated(table, position, cells, options, is_time=True)
        if not dated:
            raise InputError(
                f"{table.describe(position)} holds no dates or numbers, as --time needs."
            )
        dates[name][column] = dated
    _align(times, dates, target)
    return times


def _shared_date(table: Table, dates: Mapping[str, dict[str, Dated]], target: str) -> str | None:
    counts = Counter(names.plain(x) for name in dates if name != target for x in dates[name])
    shared = [each for each in dates[target] if counts[names.plain(each)]]
    shared = [x for x in shared if not _is_stamp(table, x)]
    shared = [x for x in shared if not _NOT_A_BEGINNING & {*names.words(x)}] or shared
    most = max((counts[names.plain(each)] for each in shared), default=0)
    if len(shared := [each for each in shared if counts[names.plain(each)] == most]) > 1:
        raise InputError(
            f"{target} shares the dates {names.listed(shared)} with other tables. Say which is "
            "the time of a row with --time COLUMN, or pass --time none."
        )
    return next(iter(shared), None)


def _is_stamp(table: Table, name: str) -> bool:
    """Such as one ``last_update`` for all rows. One day on which all are predicted is a time."""
    is_constant = len(table.sample.column(table.require(name, "--time")).unique()) < 2
    return is_constant and not _NOT_A_BEGINNING.isdisjoint(names.words(name))


def _align(times: dict[str, str], dates: Mapping[str, dict[str, Dated]], target: str) -> None:
    """A row that is dated by the day alone may be later than noon on that day."""
    own = dates[target][times[target]] if times else None
    for name, column in times.items() if own else ():
        assert own is not None
        dated = dates[name][column]
        if (dated.spelled == "steps") != (own.spelled == "steps"):
            raise InputError(
                f"Of {target}.{times[target]} and {name}.{column}, one holds dates and the other "
                "plain numbers, so they cannot be compared. Write both times in the same way."
            )
        if _PERIODS.index(dated.period) < _PERIODS.index(own.period):
            dates[name][column] = replace(dated, at_end=True)
