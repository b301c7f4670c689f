"""Which columns of an edge table are its ends and its weight, by their names and their values."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph.spelling import number_in
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import ReadOptions, is_off
from paddle_gnn.io.tables.cells import as_text, is_list, whole
from paddle_gnn.io.tables.grids import UNIX_TIMES
from paddle_gnn.io.tables.ids import loosened
from paddle_gnn.io.tables.numbers import decimal_marks, parse_numbers
from paddle_gnn.io.tables.table import Table

_LOOKED_AT_ROWS = 5000
_LOOKED_AT_COLUMNS = 8
_ENOUGH_ROWS = 10
_ALIKE = 0.6
_NAME_THEM = "Name the ends with --source and --target."


@dataclass(frozen=True)
class EdgeTable:
    """A table with the positions of its columns.

    ``kind`` says which edges are undirected. ``given`` is the path or object that it was read from.
    """

    table: Table
    source: int
    target: int
    weight: int | None = None
    decimal: str = "."
    kind: int | None = None
    given: Any = None

    @property
    def ends(self) -> list[int]:
        return [self.source, self.target]

    def some_ids(self) -> set[str]:
        return first_values(self.table, self.source) | first_values(self.table, self.target)

    def describe(self) -> str:
        table = self.table
        if not len(table.head):
            return f"{table.origin} has no edges"
        used = {"source": self.source, "target": self.target, "weight": self.weight}
        used["direction"] = self.kind
        parts = [f"{role} {table.names[n]!r}" for role, n in used.items() if n is not None]
        if self.weight is not None and not table.has_header:
            parts[2] += " (--weight none ignores it)"
        unused = [name for n, name in enumerate(table.names) if name and n not in used.values()]
        parts += [f"others: {names.listed(unused, 4)}"] * bool(unused)
        return f"{table.origin}: {'; '.join(parts)}"


def first_values(table: Table, column: int) -> set[str]:
    """Those of a column's first rows, `loosened` as ids are."""
    cells = as_text(table.head.column(column)[:_LOOKED_AT_ROWS]).drop_null().unique()
    return set(loosened(cells).to_pylist())


def choose_edge_columns(table: Table, given: Any, options: ReadOptions) -> EdgeTable:
    if len(table.names) < 2:
        raise InputError(
            f"{table.origin} has one column, and edges need two: a source and a target, "
            "with a comma, a tab, a semicolon or a space between them. An adjacency list "
            "needs a name that ends in .adjlist."
        )
    source, target = _choose_ends(table, options)
    weight, decimal = _choose_weight(table, options, [source, target])
    kinds = [n for n in names.matching(table.names, ["type"]) if options.keeps_direction]
    gephi = {"directed", "undirected", "mutual"}
    kind = next((n for n in kinds if {*map(str.lower, first_values(table, n))} <= gephi), None)
    return EdgeTable(table, source, target, weight, decimal, kind, given)


def _column_for(role: str, table: Table, options: ReadOptions) -> int | None:
    given = getattr(options, role)
    return table.find(options.hint(role)) if given is None else table.require(given, f"--{role}")


def _choose_ends(table: Table, options: ReadOptions) -> tuple[int, int]:
    source, target = _column_for("source", table, options), _column_for("target", table, options)
    if source is None or target is None:
        named = names.find_ends(table.names) if table.has_header else None
        if named and (source, target) == (None, None):
            _refuse_rival(table, named)
        likely = named or _likely_ends(table, options.weight, source, target)
        if source is None:
            source = next(n for n in likely if n != target)
        if target is None:
            target = next(n for n in likely[::-1] if n != source)
    if source == target:
        raise InputError(f"--source and --target both name {table.names[source]!r}.")
    for end in (source, target):
        if is_list(table.head.column(end)):
            raise InputError(f"{table.describe(end)} holds lists. Give each edge a row of its own.")
    return source, target


def _refuse_rival(table: Table, named: tuple[int, int]) -> None:
    """In ``caller,callee,start,end``, the last two are times."""
    is_vague = names.plain(table.names[named[0]]) in ("start", "from", "origin", "u")
    if is_vague and min(named) >= 2 and not any(map(names.describes_an_edge, table.names[:2])):
        values = first_values(table, 0), first_values(table, 1)
        if _overlap(*values) >= _ALIKE and table.names[0]:
            raise _question(table, (0, 1), named)


def _question(table: Table, one: tuple[int, int], other: tuple[int, int]) -> InputError:
    pairs = [" and ".join(repr(table.names[n]) for n in pair) for pair in (one, other)]
    return InputError(f"{table.origin}: the ends could be {pairs[0]}, or {pairs[1]}. {_NAME_THEM}")


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(len(one), len(other), 1)


def _likely_ends(table: Table, weight: str | None, *given: int | None) -> tuple[int, int]:
    """Of the columns that could be ends, the first two; unless the values point to others."""
    weight_column = None if weight is None or is_off(weight) else table.require(weight, "--weight")
    columns = [
        n
        for n, name in enumerate(table.names)
        if n in given or not (n == weight_column or names.describes_an_edge(name))
    ]
    columns.sort(key=lambda n: (n not in given, names.plain(table.names[n]) in names.EDGE_ID))
    columns = columns[:_LOOKED_AT_COLUMNS]
    values = {n: first_values(table, n) for n in columns}
    rows = min(len(table.head), _LOOKED_AT_ROWS)
    columns = [n for n in columns if values[n] or not rows]
    if len(columns) < 2 or (not table.names[columns[1]] and _is_counter(values[columns[1]], rows)):
        raise InputError(
            f"{table.origin} has the columns {names.listed(table.names)}, of which fewer than two "
            f"look like the ends of edges. {_NAME_THEM}"
        )

    def overlap(pair: tuple[int, int]) -> float:
        return _overlap(*(values[n] for n in pair))

    first, second = pair = (columns[0], columns[1])
    best = max(combinations(columns, 2), key=overlap)
    if given == (None, None) and overlap(best) > max(1.3 * overlap(pair), _ALIKE / 2):
        passed_over = [n for n in pair if n not in best]
        if all(_is_no_end(table.names[n], values[n], values[best[1]], rows) for n in passed_over):
            return best
        if overlap(best) >= _ALIKE and rows >= _ENOUGH_ROWS:
            raise _question(table, pair, best)
    if problem := _why_not_ends(table, values, first, second, rows):
        raise InputError(f"{table.origin} {problem} {_NAME_THEM}")
    return min(pair), max(pair)


def _is_no_end(name: str, values: set[str], ids: set[str], rows: int) -> bool:
    """Whether a column is plainly an edge's id, kind or time, beside one that holds ``ids``."""
    numbers, are_numbered = [*map(number_in, values)], None not in map(number_in, ids)
    if len(values) == rows and {"id", "no", "number", "index", "编号"} & {*names.words(name)[-1:]}:
        return not values & ids or len(values) > 1.3 * len(ids)
    if None in numbers:
        return not values & ids and (are_numbered or len(values) <= len(ids) / 2)
    return not values & ids and (not are_numbered or min(n or 0 for n in numbers) > UNIX_TIMES)


def _is_counter(values: set[str], rows: int) -> bool:
    return any(values == {*map(str, range(first, rows + first))} for first in (0, 1))


def _why_not_ends(
    table: Table, values: dict[int, set[str]], first: int, second: int, rows: int
) -> str | None:
    def fractions(column: int) -> float:
        found = sum((number_in(value) or 0) % 1 != 0 for value in values[column])
        return found / max(len(values[column]), 1)

    shares = sorted(map(fractions, (first, second)))
    if shares[0] == 0 and shares[1] > 0.5:
        return "has one column of ids and one of fractions, and an edge needs two ends."
    if len(table.names) <= 3 or rows < 4:
        return None
    if len(values[first] | values[second]) <= 2 or len(values[second]) <= 2 < 8 < len(table.names):
        return "looks like a matrix, but does not have the same nodes in its rows and its columns."
    others = [values[n] for n in values if n != first]
    is_list = all(each <= values[first] and 2 * len(each) > rows for each in others)
    if is_list and len(values[first]) == rows and not table.has_header:
        return "looks like an adjacency list, which needs a name that ends in .adjlist."
    return None


def _choose_weight(table: Table, options: ReadOptions, ends: list[int]) -> tuple[int | None, str]:
    trained = options.hint("weight")
    if is_off(trained if options.weight is None else options.weight):
        return None, "."
    weight = _column_for("weight", table, options)
    if weight in ends:
        raise InputError(f"{table.describe(weight or 0)} cannot be both an end and the weight.")
    if weight is None:
        weight = next((n for n in names.matching(table.names, names.WEIGHT) if n not in ends), None)
    used = [] if table.has_header else [n for n in table.columns[:5] if first_values(table, n)]
    by_position = weight is None and used == [0, 1, 2] and ends[0] + ends[1] == 1
    weight = 2 if by_position else weight
    if weight is not None and options.weight is None and not first_values(table, weight):
        weight = weight if len(table.filled([weight])[weight]) and not table.is_small else None
    if weight is not None:
        cells = whole(table.head.column(weight))
        mark = decimal_marks({weight: cells.drop_null()}, table, options).get(weight)
        if not by_position or (mark and not np.all(parse_numbers(cells, mark) > UNIX_TIMES)):
            return weight, mark or "."
    if trained is not None and len(table.head):
        raise InputError(
            f"The model was trained with the edges' weights in {trained!r}, which {table.origin} "
            f"lacks: it has {names.listed(table.names)}. Name their column with --weight."
        )
    return None, "."
