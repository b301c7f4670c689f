"""Labels and splits from the cells of a table."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.errors import InputError
from paddle_gnn.graph import TextColumn
from paddle_gnn.readers.names import PART_WORDS, listed, plain
from paddle_gnn.readers.numbers import MISSING, is_text
from paddle_gnn.readers.opening import LIST_SEPARATOR

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_HUNDREDS = 200
_MOST_RESPELLED = 5000
_YES = {"1", "1.0", "true", "t", "yes", "y", "x"}
_NO = {"0", "0.0", "-1", "false", "f", "no", "n", *MISSING}
_NO_PART = {"unlabeled", "unlabelled", "unused", "other", "predict", "ignore", *MISSING}


def text_column(cells: pa.Array | pa.ChunkedArray) -> TextColumn:
    """The cells without spaces around them, with the values in order of first appearance."""
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    cells = pc.utf8_trim_whitespace(cells if is_text(cells) else pc.cast(cells, pa.large_string()))
    coded = pc.if_else(pc.equal(cells, ""), None, cells).dictionary_encode()
    codes = coded.indices.fill_null(-1).to_numpy()
    return TextColumn(codes, coded.dictionary.to_numpy(zero_copy_only=False))


def _counts(column: TextColumn) -> np.ndarray:
    return np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:]


def find_label_separator(column: TextColumn) -> str | None:
    """What parts several labels in a cell, where the parts also come in other combinations."""
    cells = set(column.values[:5000])
    if any(LIST_SEPARATOR in cell for cell in cells):
        return LIST_SEPARATOR
    for separator in ";|,":
        several = [_parts(cell, separator) for cell in cells if separator in cell]
        parts = Counter(part for labels in several for part in labels)
        alone = {
            part for cell in cells if separator not in cell for part in _parts(cell, separator)
        }
        # A comma is also the one in "Salem, Oregon" and in 1,5.
        shared = [part in alone or (separator != "," and parts[part] > 1) for part in parts]
        if shared and sum(shared) * 2 >= len(shared):
            return separator
    return None


def _parts(cell: str, separator: str) -> set[str]:
    """The labels in ``a;b``, or in a list as Python prints it."""
    if cell[0] + cell[-1] == "[]":
        cell = re.sub("['\"]", "", cell[1:-1])
    return {part.strip() for part in cell.split(separator)} - {""}


def why_not_classes(column: TextColumn, separator: str | None = None) -> str | None:
    """What speaks against these values as classes, if anything does."""
    values, rows, filled = column.values.tolist(), len(column.codes), int(_counts(column).sum())
    if separator := separator or find_label_separator(column):
        values = list(set().union(*(_parts(value, separator) for value in values)))
        rows = filled = max(rows, 10)
    count = len(values) - len(_unknown_marks(Counter(values)))
    numbers = [float(value.replace(",", ".")) for value in values if _NUMBER.fullmatch(value)]
    if count > 2 and len(numbers) >= 0.9 * count:
        whole = all(number.is_integer() for number in numbers)
        numbered = whole and max(numbers) <= 1.1 * count and filled >= 20 * count
        if (count >= _HUNDREDS and not numbered) or (count > 20 and not whole):
            return f"{count:,} distinct numbers, like a measurement"
    mostly_distinct = count > (10 if filled == rows else 50) and 2 * count > filled
    if mostly_distinct or 2 < count == rows:
        return f"{count:,} distinct values in {filled:,} rows, such as {values[0][:40]!r}"
    return None


def read_labels(
    column: TextColumn, kind: pa.DataType | None, separator: str | None, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and classes for `Graph.from_arrays`. ``kind`` is the cells' type, if they have one."""
    counts = _counts(column)
    cells = [_parts(value, separator) if separator else {value} for value in column.values]
    frequency: Counter[str] = Counter()
    for labels, count in zip(cells, counts):
        frequency.update(dict.fromkeys(labels, int(count)))
    unknown = _unknown_marks(frequency)
    if unknown:
        total = sum(frequency.pop(mark) for mark in unknown)
        notes.append(f"{total:,} node(s) labelled {listed(unknown)} are taken as unlabelled")
    spelling = _usual_spellings(frequency, notes)
    names, classes = _sorted_classes(set(spelling.values()), None if separator else kind)
    position = {name: number for number, name in enumerate(names)}
    numbers = [[position[spelling[name]] for name in labels - unknown] for labels in cells]
    if all(len(found) <= 1 for found in numbers):
        lookup = np.array([found[0] if found else -1 for found in numbers] + [-1], np.int32)
    else:
        lookup = np.zeros((len(numbers) + 1, len(names)), np.int8)
        for row, found in zip(lookup, numbers):
            row[found] = 1
    return lookup[column.codes], classes


def _unknown_marks(frequency: Counter[str]) -> set[str]:
    """Among numbered classes, -1 and NA mean no label. Of -1 and 1 alone, both are classes."""
    words = {name for name in frequency if not _NUMBER.fullmatch(name)}
    numbers = {name: float(name.replace(",", ".")) for name in frequency.keys() - words}
    minus_one = {name for name, number in numbers.items() if number == -1}
    if any(word.casefold() not in MISSING for word in words) or not numbers:
        return minus_one if len(minus_one) == len(numbers) else set()
    values = set(numbers.values())
    return words if values == {-1, 1} or min(values) < -1 else words | minus_one


def _usual_spellings(frequency: Counter[str], notes: list[str]) -> dict[str, str]:
    """``Sport`` and ``sport`` are one class. Codes such as ``Aa`` and ``AA`` are not."""
    usual: dict[str, str] = {}
    spelling = {}
    for name in sorted(frequency, key=lambda name: (-frequency[name], name)):
        key = unicodedata.normalize("NFKC", name)
        spelling[name] = usual.setdefault(
            key.casefold().rstrip(".") if len(key) > 2 and key[0].isalpha() else key, name
        )
    if merged := [f"{name!r} as {usual!r}" for name, usual in spelling.items() if name != usual]:
        notes.append(f"took the label {', '.join(merged[:5])}")
    return spelling


def respelled(column: TextColumn) -> TextColumn:
    """A column of categories, with each spelled in its most frequent way."""
    if len(column.values) > _MOST_RESPELLED:
        return column
    spelling = _usual_spellings(Counter(dict(zip(column.values, _counts(column).tolist()))), [])
    position: dict[str, int] = {}
    codes = [position.setdefault(spelling[value], len(position)) for value in column.values]
    return TextColumn(np.array([*codes, -1], np.int32)[column.codes], np.array([*position], object))


def _sorted_classes(names: set[str], kind: pa.DataType | None) -> tuple[list[str], np.ndarray]:
    """The names in order, and as the values that they were: 1 is a number, and 007 is text."""
    was_text = kind in (pa.string(), pa.large_string())
    if not was_text and all(map(_INTEGER.fullmatch, names)):
        ordered = sorted(names, key=int)
        return ordered, np.array(list(map(int, ordered)), np.int64)
    if kind is not None and pa.types.is_floating(kind):
        ordered = sorted(names, key=float)
        return ordered, np.array(list(map(float, ordered)))
    ordered = sorted(names)
    return ordered, np.array(ordered, str) == "True" if kind == pa.bool_() else np.array(ordered)


def read_flags(column: TextColumn, where: str) -> np.ndarray:
    """A column of 0 and 1, or of true and false, as booleans."""
    values = [value.casefold() for value in column.values]
    if other := [value for value in values if value not in _YES and value not in _NO]:
        raise InputError(f"{where} has {listed(other, 3)}, but it should hold only 0 and 1.")
    return np.array([value in _YES for value in values] + [False])[column.codes]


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
