"""Labels and splits from the cells of a table."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.labels import (
    Labels,
    is_no_label,
    number_labels,
    unlabelled_marks,
    unlabelled_note,
)
from paddle_gnn.graph.spelling import INTEGER, MISSING, fold, number_in
from paddle_gnn.graph.tags import find_separator, split_tags
from paddle_gnn.io.formats.names import PART_WORDS, listed, plain
from paddle_gnn.io.tables.cells import counts_of
from paddle_gnn.io.tables.numbers import parse_numbers

_HUNDREDS = 200
_YES = {"1", "1.0", "true", "t", "yes", "y", "x"}
_NO = {"0", "0.0", "false", "f", "no", "n"}
_UNKNOWN = {"-1", "-1.0", *MISSING}
_NO_PART = {"unlabeled", "unlabelled", "unused", "other", "predict", "ignore", *MISSING}


def why_not_classes(column: TextColumn, separator: str | None = None) -> str | None:
    """What speaks against these values as classes, if anything does."""
    values, rows, filled = column.values.tolist(), len(column.codes), int(counts_of(column).sum())
    if separator := separator or find_separator(values):
        values = list(set().union(*(split_tags(value, separator) for value in values)))
        rows = filled = max(rows, 10)
    count = len(values) - len(unlabelled_marks(values, None))
    numbers = [number for number in map(number_in, values) if number is not None]
    if count > 2 and len(numbers) >= 0.9 * count:
        whole = all(number.is_integer() for number in numbers)
        numbered = whole and max(numbers) <= 1.1 * count and filled >= 20 * count
        counts_up = whole and min(numbers) <= 1 and max(numbers) <= 1.25 * count
        step = math.gcd(*map(int, numbers)) if whole else 1
        is_rounded = step > 1 and count > 12 and max(numbers) - min(numbers) < 2 * step * count
        if (count >= _HUNDREDS and not numbered) or (count > 20 and not counts_up) or is_rounded:
            return f"{count:,} distinct numbers, like a measurement"
    mostly_distinct = count > (10 if filled == rows else 50) and 2 * count > filled
    if mostly_distinct or 2 < count == rows:
        return f"{count:,} distinct values in {filled:,} rows, such as {values[0][:40]!r}"
    return None


def read_labels(
    column: TextColumn, kind: pa.DataType | None, separator: str | None, marks: Sequence[str] | None
) -> Labels:
    """``kind`` is the cells' type, if they have one, and ``marks`` stand for no label."""
    cells = [{*split_tags(value, separator)} if separator else {value} for value in column.values]
    frequency: Counter[str] = Counter()
    for labels, count in zip(cells, counts_of(column)):
        frequency.update(dict.fromkeys(labels, int(count)))
    notes = []
    if unknown := unlabelled_marks(frequency, marks):
        notes.append(unlabelled_note(unknown, sum(frequency.pop(mark) for mark in unknown)))
    spelling = _usual_spellings(frequency)
    if merged := [f"{name!r} as {usual!r}" for name, usual in spelling.items() if name != usual]:
        notes.append(f"took the label {', '.join(merged[:5])}")
    names, classes = _sorted_classes(set(spelling.values()), None if separator else kind)
    position = {name: number for number, name in enumerate(names)}
    numbers = [[*{position[spelling[name]] for name in labels - unknown}] for labels in cells]
    if all(len(found) <= 1 for found in numbers):
        lookup = np.array([found[0] if found else -1 for found in numbers] + [-1], np.int32)
    else:
        lookup = np.zeros((len(numbers) + 1, len(names)), np.int8)
        for row, found in zip(lookup, [*numbers, []]):
            row[found or slice(None)] = 1 if found else -1
    return Labels(lookup[column.codes], classes, tuple(notes))


def read_numbers(
    column: TextColumn, decimal: str, marks: Sequence[str] | None, where: str
) -> Labels:
    """The labels of regression."""
    texts = column.values.tolist()
    numbers = np.append(parse_numbers(pa.array(texts, pa.string()), decimal), np.nan)
    for position in np.flatnonzero(~np.isfinite(numbers[:-1])).tolist():
        if not is_no_label(texts[position]) and texts[position] not in (marks or ()):
            raise InputError(
                f"{where} is a number to predict, and {texts[position][:60]!r} is not one. Mend "
                "or empty that cell, or pass --task classification."
            )
        numbers[position] = np.nan
    return number_labels(numbers[column.codes], marks)


def _usual_spellings(frequency: Counter[str]) -> dict[str, str]:
    """``Sport`` and ``sport`` are one class, and so are ``1`` and ``1.0``."""

    def key(name: str) -> str | float:
        number = number_in(name)
        # Two long codes may round to one number.
        return fold(name) if number is None or abs(number) > 2**53 else number

    usual: dict[str | float, str] = {}
    order = sorted(frequency, key=lambda n: (not INTEGER.fullmatch(n), -frequency[n], n))
    spelling = {name: usual.setdefault(key(name), name) for name in order}
    for name, other in spelling.items():
        if name != other and name.rstrip("0") == other.rstrip("0") and (number_in(name) or 0) % 1:
            raise InputError(
                f"The labels {other!r} and {name!r} may be one number or two classes. Write them "
                "alike, or rename one."
            )
    is_only_number = len(usual) == 1 and not isinstance(next(iter(usual)), str)
    return {name: name for name in order} if is_only_number else spelling


def _sorted_classes(names: set[str], kind: pa.DataType | None) -> tuple[list[str], np.ndarray]:
    """The names in order, and as the values that they were: 1 is a number, and 007 is text."""
    was_text = kind in (pa.string(), pa.large_string())
    if not was_text and all(map(INTEGER.fullmatch, names)):
        ordered = sorted(names, key=int)
        return ordered, np.array(list(map(int, ordered)), np.int64)
    if kind is not None and pa.types.is_floating(kind):
        ordered = sorted(names, key=float)
        return ordered, np.array(list(map(float, ordered)))
    ordered = sorted(names)
    return ordered, np.array(ordered, str) == "True" if kind == pa.bool_() else np.array(ordered)


def are_flags(values: np.ndarray) -> bool:
    return len(values) < 10 and {value.casefold() for value in values} <= _YES | _NO | _UNKNOWN


def read_flags(column: TextColumn, where: str) -> np.ndarray:
    """A column of 0 and 1, or of true and false, as int8. An empty cell is -1."""
    values = [value.casefold() for value in column.values]
    if other := [value for value in values if value not in _YES | _NO | _UNKNOWN]:
        raise InputError(f"{where} has {listed(other, 3)}, but it should hold only 0 and 1.")
    flags = [-1 if value in _UNKNOWN else value in _YES for value in values]
    return np.array([*flags, -1], np.int8)[column.codes]


def is_split(values: np.ndarray) -> bool:
    parts = [_part(value) for value in values[:20]]
    return "train" in parts and bool({"val", "test"} & set(parts)) and None not in parts


def _part(value: str) -> str | None:
    if value.casefold() in _NO_PART:
        return ""
    return next((part for part, words in PART_WORDS.items() if plain(value) in words), None)


def read_split(column: TextColumn, where: str) -> dict[str, np.ndarray]:
    """A mask for each part that the column names."""
    parts = [_part(value) for value in column.values]
    if None in parts:
        raise InputError(
            f"{where} has {column.values[parts.index(None)]!r}. A split column holds train, val, "
            "test or nothing; --split none ignores it."
        )
    of_value = np.array([*parts, ""])
    return {part: (of_value == part)[column.codes] for part in PART_WORDS if part in parts}
