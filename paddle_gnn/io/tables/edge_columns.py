"""The further columns of edge tables: which hold amounts, times or kinds, and their cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.errors import InputError
from paddle_gnn.graph.dates import are_dates, find_order, parse_dates
from paddle_gnn.graph.edge_summary import EdgeColumn, EdgeRows
from paddle_gnn.graph.spelling import MISSING, fold
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.cells import (
    as_seconds,
    as_text,
    counts_of,
    is_list,
    is_moment,
    text_column,
)
from paddle_gnn.io.tables.ends import EdgeTable
from paddle_gnn.io.tables.ids import NodeIndex
from paddle_gnn.io.tables.numbers import decimal_marks, parse_numbers
from paddle_gnn.io.tables.table import Table

_MOST_COLUMNS, _MOST_KINDS = 16, 32
TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "at", "created", "时间", "日期"}
_KIND_WORDS = {"type", "kind", "relation", "category", "channel", "code", "类型", "关系"}
_UNIX_SECONDS = (3e8, 4e9)


@dataclass(frozen=True)
class Reading:
    """An `EdgeColumn`, and how it is ``spelled``: a decimal mark, a date order, or a Unix unit."""

    name: str
    kind: str
    values: list[str] = field(default_factory=list)
    spelled: Any = None

    @property
    def column(self) -> EdgeColumn:
        return EdgeColumn(self.name, self.kind, self.values)

    def parse(self, cells: pa.ChunkedArray) -> np.ndarray:
        values = self.parsed(cells)
        if self.kind != "category" and np.isnan(values).all():
            written = [v for v in text_column(cells).values[:20] if v.casefold() not in MISSING]
            for cell in written[:1]:
                raise InputError(
                    f"The edge column {self.name!r} has {cell!r} where a {self.kind} belongs. "
                    "Write it as in the other rows, or as in training."
                )
        return values

    def parsed(self, cells: pa.ChunkedArray) -> np.ndarray:
        if self.kind == "number":
            return parse_numbers(cells, self.spelled)
        if self.kind == "time" and is_moment(cells):
            return as_seconds(cells)
        if self.kind == "time" and isinstance(self.spelled, int):
            return parse_numbers(cells, ".") / self.spelled
        if self.kind == "time":
            return parse_dates(as_text(cells), self.spelled)
        coded, position = text_column(cells), {fold(v): n for n, v in enumerate(self.values)}
        return np.array([*(position.get(fold(each), -1) for each in coded.values), -1])[coded.codes]


def choose_readings(edges: Sequence[EdgeTable], options: ReadOptions) -> list[Reading]:
    """For a model's later graph, those that it was trained with, as far as the tables have them."""
    if options.roles_hint is not None:
        trained = (Reading(**each) for each in options.hint("edge_columns") or ())
        return [r for r in trained if any(each.table.find(r.name) is not None for each in edges)]
    found: dict[str, Reading] = {}
    for each in edges:
        table = each.table
        taken = {
            *each.ends,
            each.kind,
            *(n for name in table.split_names(options.drop_columns) for n in table.select(name)),
        }
        # A column named weight has had its say, in Â, unless --weight names another.
        taken |= {*names.matching(table.names, (*names.WEIGHT, *names.EDGE_ID))}
        taken |= set() if table.has_header else {each.weight}
        wanted = [n for n in table.columns if n not in taken and table.names[n] not in found]
        for column, cells in table.filled(wanted).items() if wanted else ():
            if reading := _reading(table, column, cells, options):
                found[reading.name] = reading
    return list(found.values())[:_MOST_COLUMNS]


def _reading(table: Table, column: int, cells: pa.Array, options: ReadOptions) -> Reading | None:
    name, words = table.names[column], {*names.words(table.names[column])}
    if is_list(cells) or len((coded := text_column(cells)).values) < 2:
        return None
    if reading := time_reading(table, column, cells, options):
        return reading
    mark = decimal_marks({column: cells}, table, options).get(column)
    if mark and not (words & _KIND_WORDS and len(coded.values) <= _MOST_KINDS):
        numbers = parse_numbers(cells, mark)
        is_serial = len(cells) > 20 and np.mean(np.abs(np.diff(numbers)) == 1) > 0.9
        is_serial &= len(coded.values) > 0.9 * len(cells)
        return None if "id" in words or is_serial else Reading(name, "number", spelled=mark)
    usual: dict[str, str] = {}
    totals: dict[str, int] = {}
    for count, value in sorted(zip(counts_of(coded).tolist(), coded.values), key=_commonest_first):
        if value.casefold() not in MISSING:
            spelling = usual.setdefault(fold(value), value)
            totals[spelling] = totals.get(spelling, 0) + count
    common = sorted(((n, value) for value, n in totals.items() if n > 1), key=_commonest_first)
    common = common[:_MOST_KINDS]
    if 2 * sum(count for count, _ in common) < len(cells):
        return None  # ids or remarks
    return Reading(name, "category", sorted(value for _, value in common))


def time_reading(
    table: Table, column: int, cells: pa.Array, options: ReadOptions, is_time: bool = False
) -> Reading | None:
    """For dates; and for Unix times, where the user or the column's name says that it is one."""
    name = table.names[column]
    if is_moment(cells):
        return Reading(name, "time")
    values = text_column(cells).values
    if are_dates(values[:: 1 + len(values) // 100]):
        batches = (as_text(batch.column(0)) for batch in table.batches([column]))
        is_iso = pc.all(pc.match_substring_regex(as_text(cells), r"^\d{4}")).as_py()
        order = find_order(() if is_iso else batches, options.date_order, table.describe(column))
        return Reading(name, "time", spelled=order)
    if len(values) and (is_time or TIME_WORDS & {*names.words(name)} or not table.has_header):
        typical = np.median(np.nan_to_num(parse_numbers(pa.array(values), "."), posinf=0))
        for unit in (1, 1000, 10**6, 10**9):
            if _UNIX_SECONDS[0] < typical / unit < _UNIX_SECONDS[1]:
                return Reading(name, "time", spelled=unit)
    return None


def _commonest_first(pair: tuple[int, str]) -> tuple[int, str]:
    return -pair[0], pair[1]


def edge_rows(
    edges: Sequence[EdgeTable], readings: Sequence[Reading], index: NodeIndex
) -> Iterator[EdgeRows]:
    """Of the edges between two nodes. A table that lacks a column has empty cells there."""
    for each in edges:
        places = [each.table.find(reading.name) for reading in readings]
        for batch in each.table.batches([*each.ends, *(n for n in places if n is not None)]):
            pairs = np.column_stack([index.find(cells) for cells in batch.columns[:2]])
            present, blank = iter(batch.columns[2:]), pa.nulls(len(batch), pa.string())
            cells = [
                r.parse(blank if n is None else next(present)) for r, n in zip(readings, places)
            ]
            if pairs.min(initial=0) < 0:
                kept = pairs.min(axis=1) >= 0
                pairs, cells = pairs[kept], [column[kept] for column in cells]
            yield pairs, cells
