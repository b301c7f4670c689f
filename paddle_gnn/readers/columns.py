"""What each column of a node table is for, decided on a sample before any row is fetched."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from paddle_gnn.readers import classes, names, roles
from paddle_gnn.readers.numbers import decimal_marks, parse_numbers
from paddle_gnn.readers.options import Names, ReadOptions
from paddle_gnn.readers.table import Table

_ENOUGH_LABELS = 500
_FEWEST_FOR_A_LEAK = 20
_FEWEST_FOR_A_COUNTER = 10


@dataclass(frozen=True)
class NodeColumns:
    """Positions in a table. ``numbers`` gives each numeric feature's decimal mark."""

    id: int | None
    labels: list[int] = field(default_factory=list)
    label_separator: str | None = None
    split: dict[str, int] = field(default_factory=dict)
    numbers: dict[int, str] = field(default_factory=dict)
    texts: list[int] = field(default_factory=list)

    @property
    def coded(self) -> list[int]:
        """The columns that are read as text."""
        return list(dict.fromkeys([*self.labels, *self.split.values(), *self.texts]))


def choose_node_columns(table: Table, options: ReadOptions, some_ids: set[str]) -> NodeColumns:
    """Choose every role, and note the choice. ``some_ids`` are ids that other tables mention."""
    id_column = roles.choose_id(table, options, some_ids)
    given_labels = {table.find(name) for name in table.split_names(options.label)}
    split = roles.choose_split(table, options, {id_column, *given_labels})
    taken = {id_column, *split.values()}
    labels = roles.choose_labels(table, options, taken)
    separator = options.label_separator or options.hint("label_separator")
    if len(labels) == 1 and not separator:
        separator = classes.find_label_separator(
            classes.text_column(table.sample.column(labels[0]))
        )

    wanted = _select(table, options.feature_columns, "--feature-columns")
    hinted = _hinted(table, options, "number_columns") + _hinted(table, options, "text_columns")
    taken |= {*labels, *_select(table, options.drop_columns, "--drop-columns")}
    candidates = range(len(table.names)) if options.feature_columns is None else wanted
    samples = {n: _filled_sample(table, n) for n in candidates if n not in taken}
    as_text = {*_select(table, options.text_columns, "--text-columns")}
    as_text.update(_hinted(table, options, "text_columns"))
    numeric = {n: cells for n, cells in samples.items() if n not in as_text and len(cells)}
    numbers = decimal_marks(numeric, table.describe, options.decimal)
    numbers = (
        dict.fromkeys({*_hinted(table, options, "number_columns")} & {*samples}, ".") | numbers
    )

    # What the user asked for, or a model was trained on, is not second-guessed.
    doubtful = sorted(samples.keys() - {*wanted, *hinted})
    left_out = {n: "it is empty" for n in doubtful if not len(samples[n])}
    for column in doubtful:
        if column in numbers and _numbers_the_rows(table, column, samples[column], numbers[column]):
            left_out[column] = "it is an id or a row number"
    if len(labels) == 1:
        leaks = _restating(table, labels[0], [n for n in doubtful if n not in left_out], numbers)
        left_out.update(dict.fromkeys(leaks, "it restates the label"))
    kept = [column for column in samples if column not in left_out]
    chosen = NodeColumns(
        id_column,
        labels,
        separator,
        split if roles.uses_split(options) else {},
        {column: numbers[column] for column in kept if column in numbers},
        [column for column in kept if column not in numbers],
    )
    table.database.notes.append(_describe(table, chosen))
    table.database.notes.extend(
        f"{table.describe(column)} is left out: {reason} (--feature-columns keeps what it names)"
        for column, reason in left_out.items()
        if table.names[column]
    )
    return chosen


def _select(table: Table, given: Names, option: str) -> list[int]:
    """The columns that a list of names or of patterns such as ``word_*`` stands for."""
    wanted = [name for name in table.split_names(given) if name != "none" or table.select(name)]
    found = (table.select(name) or [table.require(name, option)] for name in wanted)
    return list(dict.fromkeys(column for columns in found for column in columns))


def _hinted(table: Table, options: ReadOptions, role: str) -> list[int]:
    return [n for n in map(table.find, options.hint(role) or ()) if n is not None]


def _filled_sample(table: Table, column: int) -> pa.Array:
    cells = roles.cells_of(table.sample, column).drop_null()
    if not len(cells) and not table.is_sampled_whole:
        query = f"SELECT c{column} FROM {table.view} WHERE c{column} IS NOT NULL LIMIT 1000"
        cells = roles.cells_of(table.arrow(query), 0)
    if len(cells) and not str(cells[0]).strip() and not len(classes.text_column(cells).values):
        return cells[:0]
    return cells


def _numbers_the_rows(table: Table, column: int, cells: pa.Array, mark: str) -> bool:
    """Whether whole numbers, all different, are named like an id or count the rows."""
    if len(cells[:50].unique()) < 0.9 * len(cells[:50]) or len(cells.unique()) < 0.95 * len(cells):
        return False
    values = parse_numbers(cells, mark)
    if not np.all(np.isfinite(values) & (values == np.floor(values))):
        return False
    name = table.names[column]
    if names.plain(name) in names.ROW_NUMBER or {"id", "uid", "编号"} & {*names.words(name)}:
        return True
    span = values.max() - values.min() + 1
    rows = len(cells) if table.is_sampled_whole else 2 * table.expected_rows
    in_order = bool(np.all(np.diff(values) >= 0))
    return in_order and span <= rows and len(cells) >= _FEWEST_FOR_A_COUNTER


def _restating(
    table: Table, label: int, columns: Sequence[int], numbers: dict[int, str]
) -> list[int]:
    """The columns that have one value for each class, and another for every other class."""
    rows = table.sample
    if len(rows) - rows.column(label).null_count < _ENOUGH_LABELS and not table.is_sampled_whole:
        rows = table.rows_where(f"c{label} IS NOT NULL")
    codes, found = classes.read_labels(classes.text_column(rows.column(label)), None, None, [])
    labelled = np.flatnonzero(codes >= 0)
    if len(labelled) < max(_FEWEST_FOR_A_LEAK, 3 * len(found)) or len(found) < 2:
        return []
    codes = codes[labelled]
    leaks = []
    for column in columns:
        cells = roles.cells_of(rows, column)
        if not len(found) <= len(cells.unique()) <= len(found) + 3:
            continue
        other = classes.text_column(cells).codes[labelled].astype(np.int64)
        pairs = np.unique(other[other >= 0] * len(found) + codes[other >= 0])
        one_to_one = len(pairs) == len({*pairs // len(found)}) == len({*pairs % len(found)})
        measured = column in numbers and np.any(
            parse_numbers(cells.unique(), numbers[column]) % 1 > 0
        )
        if one_to_one and len(pairs) == len(found) and not measured:
            leaks.append(column)
    return leaks


def _describe(table: Table, chosen: NodeColumns) -> str:
    def named(columns: Sequence[int]) -> str:
        return names.listed((table.names[column] for column in columns), 4)

    unnamed = chosen.id is None or not table.names[chosen.id]
    parts = ["ids from the index" if unnamed else f"id {named([chosen.id or 0])}"]
    if chosen.id is None:
        parts = ["no id column, so its rows are nodes 0, 1, 2 and so on"]
    several = f" (several, parted by {chosen.label_separator!r})" if chosen.label_separator else ""
    parts += [f"label {named(chosen.labels)}{several}"] * bool(chosen.labels)
    parts += [f"split {named([*chosen.split.values()])}"] * bool(chosen.split)
    parts += [f"numbers {named([*chosen.numbers])}"] * bool(chosen.numbers)
    parts += [f"text {named(chosen.texts)}"] * bool(chosen.texts)
    return f"{table.origin}: {'; '.join(parts)}"
