"""What each column of a node table is for, decided on a sample before the rows are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.graph.precision import float_type
from paddle_gnn.graph.tags import find_separator
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import Names, ReadOptions, is_off
from paddle_gnn.io.tables import roles
from paddle_gnn.io.tables.cells import as_text, is_text, text_column
from paddle_gnn.io.tables.numbers import decimal_marks, parse_numbers
from paddle_gnn.io.tables.table import Table
from paddle_gnn.io.tables.vectors import parse_vectors, vector_length

_FEWEST_FOR_A_COUNTER = 10


@dataclass(frozen=True)
class NodeColumns:
    """Positions in a table.

    Attributes:
        numbers: the columns of numbers, each with its decimal mark.
        vectors: the columns with several numbers in a cell, each with how many.
        asked_for: features that the user named, or that a model was trained on.
    """

    id: int | None
    labels: list[int] = field(default_factory=list)
    label_separator: str | None = None
    split: dict[str, int] = field(default_factory=dict)
    numbers: dict[int, str] = field(default_factory=dict)
    vectors: dict[int, int] = field(default_factory=dict)
    texts: list[int] = field(default_factory=list)
    asked_for: frozenset[int] = frozenset()
    label_decimal: str | None = None  # only for regression

    @property
    def coded(self) -> list[int]:
        """The columns that are read as text."""
        return list(dict.fromkeys([*self.labels, *self.split.values(), *self.texts]))

    @property
    def numeric(self) -> list[int]:
        return sorted([*self.numbers, *self.vectors])

    @property
    def owners(self) -> list[int]:
        """For each numeric feature, the column that it comes from."""
        return [n for n in self.numeric for _ in range(self.vectors.get(n, 1))]

    def numeric_names(self, table: Table) -> list[str]:
        return [
            table.names[n] + f"[{item}]" * (n in self.vectors)
            for n in self.numeric
            for item in range(self.vectors.get(n, 1))
        ]

    def parse(self, column: int, cells: pa.Array) -> np.ndarray:
        """A numeric column as float64 [rows, features]."""
        if column in self.vectors:
            return parse_vectors(cells, self.vectors[column])
        return parse_numbers(cells, self.numbers[column])[:, None]

    def float_type(self, table: Table) -> type:
        """Short cells, such as those of many flags, need no look."""
        filled = table.filled(self.numeric)
        doubtful = (n for n, cells in filled.items() if cells.nbytes > 6 * len(cells))
        kinds = (
            float_type(self.parse(n, filled[n][:: len(filled[n]) // 500 + 1])) for n in doubtful
        )
        return np.float64 if np.float64 in kinds else np.float32


def choose_node_columns(
    table: Table,
    id_column: int | None,
    options: ReadOptions,
    notes: list[str],
    label_name: set[str],
) -> NodeColumns:
    """Choose every role, and note the choice. ``label_name`` has that of an earlier table's."""
    given_labels = {table.find(name) for name in table.split_names(options.label)}
    split = roles.choose_split(table, options, {id_column, *given_labels})
    ignored = [n for n in table.columns if names.is_ignored(table.names[n])]
    taken = {id_column, *split.values(), *ignored}
    labels = [] if label_name else roles.choose_labels(table, options, taken, notes)
    separator = options.label_separator or options.hint("label_separator")
    decimal = roles.measurement_mark(table, labels[0], options) if len(labels) == 1 else None
    if len(labels) > 1 and options.task == "regression":
        raise InputError("Regression predicts one column. Name only one with --label.")
    if len(labels) == 1 and not separator and not decimal:
        separator = find_separator(text_column(table.filled(labels)[labels[0]]).values)

    wanted = _select(table, options.feature_columns, "--feature-columns")
    hinted = {
        kind: _hinted(table, options, f"{kind}_columns") for kind in ("number", "vector", "text")
    }
    asked_for = frozenset(wanted).union(*hinted.values())
    taken |= {*labels, *_select(table, options.drop_columns, "--drop-columns")}
    candidates = table.columns if options.feature_columns is None else wanted
    samples = table.filled([n for n in candidates if n not in taken])
    samples = {n: cells if _has_values(cells) else cells[:0] for n, cells in samples.items()}
    as_texts = {*_select(table, options.text_columns, "--text-columns"), *hinted["text"]}
    as_texts |= {n for n in samples if names.is_typed_as_text(table.names[n])} - {*hinted["number"]}
    trained = options.hint("vector_columns")
    vectors = {n: trained[name] for n, name in hinted["vector"].items() if n in samples}
    typed = as_texts | {*vectors}
    untyped = {n: cells for n, cells in samples.items() if n not in typed and len(cells)}
    numbers = decimal_marks(untyped, table, options)
    numbers = dict.fromkeys({*hinted["number"]} & {*samples}, ".") | numbers
    lengths = {n: vector_length(cells) for n, cells in untyped.items() if n not in numbers}
    vectors |= {n: length for n, length in lengths.items() if length}

    # What the user asked for, or a model was trained on, is not second-guessed.
    left_out = {}
    for column in sorted(samples.keys() - asked_for):
        if not len(cells := samples[column]):
            left_out[column] = "it is empty"
        elif label_name and table.names[column] and names.plain(table.names[column]) in label_name:
            left_out[column] = "it restates the label"
        elif column in numbers and _numbers_the_rows(table, column, cells, numbers[column]):
            left_out[column] = "it is an id or a row number"
    kept = [column for column in samples if column not in left_out]
    chosen = NodeColumns(
        id_column,
        labels,
        separator,
        {} if is_off(options.split) else split,
        {column: numbers[column] for column in kept if column in numbers},
        {column: vectors[column] for column in kept if column in vectors},
        [column for column in kept if column not in numbers and column not in vectors],
        asked_for,
        decimal,
    )
    notes.append(_describe(table, chosen))
    notes.extend(left_out_note(table, n, why) for n, why in left_out.items() if table.names[n])
    return chosen


def left_out_note(table: Table, column: int, reason: str) -> str:
    return f"{table.describe(column)} is left out: {reason} (--feature-columns keeps what it names)"


def _select(table: Table, given: Names, option: str) -> list[int]:
    """The columns that a list of names or of patterns such as ``word_*`` stands for."""
    wanted = [name for name in table.split_names(given) if name != "none" or table.select(name)]
    found = (table.select(name) or [table.require(name, option)] for name in wanted)
    return list(dict.fromkeys(column for columns in found for column in columns))


def _hinted(table: Table, options: ReadOptions, role: str) -> dict[int, str]:
    return {n: name for name in options.hint(role) or () if (n := table.find(name)) is not None}


def _has_values(cells: pa.Array) -> bool:
    is_blank = len(cells) and is_text(cells) and not cells[0].as_py().strip()
    return not is_blank or as_text(cells).null_count < len(cells)


def _numbers_the_rows(table: Table, column: int, cells: pa.Array, mark: str) -> bool:
    """Whether whole numbers, all different, are named like an id or count the rows in any order."""
    name = table.names[column]
    if names.plain(name) in ("", "unnamed0") and table.has_header:
        return True
    if len(cells[:50].unique()) < 0.5 * len(cells[:50]) or len(cells.unique()) < 0.95 * len(cells):
        return False
    values = parse_numbers(cells, mark)
    if not np.all(np.isfinite(values) & (values == np.floor(values))):
        return False
    if names.plain(name) in names.ROW_NUMBER or {"id", "uid", "编号"} & {*names.words(name)}:
        return True
    is_distinct = len(np.unique(values)) == len(values) >= _FEWEST_FOR_A_COUNTER
    if (
        not is_distinct
        or "rank" in name.casefold()
        or not 0 <= values.min() <= values.max() <= table.num_rows
    ):
        return False
    return bool(values.max() - values.min() + 1 >= (1 if table.is_small else 0.9) * table.num_rows)


def _describe(table: Table, chosen: NodeColumns) -> str:
    def named(columns: Sequence[int]) -> str:
        return names.listed((table.names[column] for column in columns), 4)

    parts = ["no id column"]
    if chosen.id is not None:
        parts = [f"id {named([chosen.id])}" if table.names[chosen.id] else "ids from the index"]
    several = f" (several, parted by {chosen.label_separator!r})" if chosen.label_separator else ""
    several += " (a number; --task classification makes classes)" * bool(chosen.label_decimal)
    parts += [f"label {named(chosen.labels)}{several}"] * bool(chosen.labels)
    parts += [f"split {named([*chosen.split.values()])}"] * bool(chosen.split)
    parts += [f"numbers {named([*chosen.numbers])}"] * bool(chosen.numbers)
    parts += [f"lists of numbers {named([*chosen.vectors])}"] * bool(chosen.vectors)
    parts += [f"text {named(chosen.texts)}"] * bool(chosen.texts)
    return f"{table.origin}: {'; '.join(parts)}"
