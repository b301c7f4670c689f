"""Which column is the id, the label, the split, an end of an edge or its weight."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.readers import classes, names
from paddle_gnn.readers.numbers import decimal_marks, parse_numbers
from paddle_gnn.readers.options import ReadOptions
from paddle_gnn.readers.table import Table

_FRACTION = re.compile(r"-?\d*[.,]\d+")
_UNIX_TIMES = 1e8


@dataclass(frozen=True)
class EdgeColumns:
    source: int
    target: int
    weight: int | None
    decimal: str = "."


def cells_of(rows: pa.Table, column: int) -> pa.Array:
    return rows.column(column).combine_chunks()


def _is_off(given: Any) -> bool:
    return given is False or (isinstance(given, str) and given.casefold() == "none")


def _given_or_hinted(table: Table, role: str, options: ReadOptions) -> int | None:
    given = getattr(options, role)
    return table.find(options.hint(role)) if given is None else table.require(given, f"--{role}")


def _used_width(table: Table) -> int:
    """Without the empty column that a separator at the end of each line makes."""
    return len(table.names) - (not len(classes.text_column(table.head.columns[-1]).values))


def choose_edge_columns(table: Table, options: ReadOptions) -> EdgeColumns:
    if len(table.names) < 2:
        raise InputError(
            f"{table.origin} has one column, and edges need two: a source and a target, "
            "with a comma, a tab, a semicolon or a space between them."
        )
    ends = [_given_or_hinted(table, role, options) for role in ("source", "target")]
    pairs = (names.matching(table.names, pair) for pair in names.ENDS)
    aside = names.matching(table.names, (*names.ROW_NUMBER, *names.WEIGHT, "id", "type", "label"))
    rest = sorted(range(len(table.names)), key=lambda column: column in aside)
    likely = next((pair for pair in pairs if len(pair) == 2), rest[:2])
    for end in (0, 1):
        if ends[end] is None:
            ends[end] = next(column for column in (likely[end], *likely) if column not in ends)
    source, target = ends
    assert source is not None and target is not None
    if source == target:
        raise InputError(f"--source and --target both name {table.names[source]!r}.")

    if _is_off(options.hint("weight") if options.weight is None else options.weight):
        return EdgeColumns(source, target, None)
    weight = _given_or_hinted(table, "weight", options)
    if weight is None:
        weight = next((n for n in names.matching(table.names, names.WEIGHT) if n not in ends), None)
    by_position = weight is None and not table.has_header and _used_width(table) == 3
    by_position = by_position and max(source, target) < 3
    weight = 3 - source - target if by_position else weight
    if weight is None or not len(classes.text_column(table.head.column(weight)).values):
        return EdgeColumns(source, target, None if options.weight is None else weight)
    cells = cells_of(table.head, weight)
    mark = decimal_marks({weight: cells}, table.describe, options.decimal).get(weight)
    if by_position and (mark is None or np.all(parse_numbers(cells, mark) > _UNIX_TIMES)):
        return EdgeColumns(source, target, None)
    return EdgeColumns(source, target, weight, mark or ".")


def choose_id(table: Table, options: ReadOptions, some_ids: set[str]) -> int | None:
    """The id column; None where rows are numbered from 0. ``some_ids`` are known to be ids."""
    if (column := _given_or_hinted(table, "id", options)) is not None:
        return column
    named = names.matching(table.names, names.ID)
    if named and (not some_ids or not table.is_sampled_whole):
        return named[0]
    first = sorted(range(min(len(table.names), 3)), key=lambda n: not table.names[n])
    first = [n for n in first if n not in names.matching(table.names[:3], names.LABEL)]
    shares = {}
    for column in dict.fromkeys([*named, *first]):
        values = classes.text_column(table.head.column(column)).values
        distinct = len(values) > (0.5 if column == 0 else 0.9) * len(table.head)
        if column in named or (distinct and (some_ids or not _FRACTION.fullmatch(values[0]))):
            shares[column] = len(some_ids.intersection(values)) / max(len(some_ids), 1)
    best = max(shares, key=shares.__getitem__, default=None)
    if named:
        return best if shares[named[0]] == 0 else named[0]
    rows = len(table.head) if table.is_sampled_whole else 2 * table.expected_rows
    numbered = bool(some_ids) and all(n.isdecimal() and int(n) < rows for n in some_ids)
    unfit = best is None or shares[best] < (0.5 if table.is_sampled_whole else 1e-9)
    if (unfit and (numbered or table.view == "features")) or (best is None and not some_ids):
        return None
    return 0 if best is None else best


def likely_labels(table: Table, taken: set[int | None]) -> list[int]:
    """Columns whose values could be classes, words before numbers."""
    width = len(table.names)
    found = {}
    for column in sorted({*range(min(width, 30)), *range(max(width - 10, 0), width)} - taken):
        cells = classes.text_column(table.sample.column(column))
        if 1 < len(cells.values) <= 1000 and not classes.why_not_classes(cells):
            found[column] = not any(letter.isalpha() for letter in cells.values[0])
    return sorted(found, key=found.__getitem__)


def choose_labels(table: Table, options: ReadOptions, taken: set[int | None]) -> list[int]:
    """The label column; several, where each is a class of 0 and 1; or none."""

    def objection(column: int) -> str | None:
        cells = classes.text_column(table.sample.column(column))
        return classes.why_not_classes(cells, options.label_separator)

    if _is_off(options.label):
        return []
    if options.label is None and options.hint("label"):
        hinted = [table.find(name) for name in table.split_names(options.hint("label"))]
        return [] if None in hinted else [column for column in hinted if column is not None]
    named = [table.require(name, "--label") for name in table.split_names(options.label)]
    if len(named) > 1:
        return named
    if not named:
        named = [
            column for column in names.matching(table.names, names.LABEL) if column not in taken
        ]
        if table.find("x") is not None:  # then y is a coordinate
            named = [n for n in named if names.plain(table.names[n]) != "y" or not objection(n)]
    if usable := [column for column in named if not objection(column)]:
        return usable[:1]
    if options.roles_hint is not None and options.label is None:
        return []

    likely = likely_labels(table, taken)
    if not named and _is_label_by_position(table, likely, taken):
        return [max(likely)]
    advice = f"Likely columns for --label: {names.listed((table.names[n] for n in likely), 8)}."
    if not named:
        table.database.notes.append(
            f"{table.origin}: no label column. {advice * bool(likely)}".strip()
        )
        return []
    problem = f"{table.describe(named[0])} does not hold classes: it has {objection(named[0])}."
    if likely or options.label is not None or "measurement" in problem:
        none = "No other column looks like classes; --label none reads the graph without any."
        raise InputError(f"{problem} {advice if likely else none}")
    table.database.notes.append(f"{problem} The graph has no labels.")
    return []


def _is_label_by_position(table: Table, likely: list[int], taken: set[int | None]) -> bool:
    """Whether the last likely column is the label, although its name does not say so."""
    if not likely:
        return False
    others = [n for n, name in enumerate(table.names) if name and n not in taken]
    is_words = max(likely) not in decimal_marks(
        {max(likely): cells_of(table.sample, max(likely))}, table.describe, "."
    )
    if not table.has_header:
        is_linqs = ".content" in table.origin
        others = [n for n in others if n < _used_width(table)]
        return others[-1:] == [max(likely)] and (is_words or len(others) == 1 or is_linqs)
    in_label_file = names.file_role(table.origin) == "labels"
    return len(likely) == 1 and (in_label_file or (is_words and len(others) == 1))


def choose_split(table: Table, options: ReadOptions, taken: set[int | None]) -> dict[str, int]:
    """Under "split" a column of train, val and test; or under each part a column of 0 and 1."""
    if options.split is not None and not _is_off(options.split):
        return {"split": table.require(options.split, "--split")}
    if named := [n for n in names.matching(table.names, names.SPLIT) if n not in taken]:
        return {"split": named[0]}
    masks = {}
    for part, words in names.PART_WORDS.items():
        forms = [form.format(word) for word in words for form in ("{}mask", "is{}")]
        if found := names.matching(table.names, forms):
            masks[part] = found[0]
    if masks:
        return masks
    for column, cells in enumerate(table.sample.slice(0, 1).columns):
        first = cells[0].as_py() if len(cells) else 0
        may_be_word = first is None or (isinstance(first, str) and not first.strip()[:1].isdigit())
        if column in taken or not may_be_word:
            continue
        if classes.is_split(classes.text_column(table.sample.column(column)).values):
            return {"split": column}
    return {}


def uses_split(options: ReadOptions) -> bool:
    return not _is_off(options.split)
