"""A column of text whose values recur: a 0/1 feature for each of them."""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.mapped import gather, resident, windows
from paddle_gnn.features.kind import Reader, Rows
from paddle_gnn.features.layout import as_features
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.features.schema import missing_column
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.spelling import fold

_MOST_CATEGORIES = 1000
_MANY_VALUES, _MANY_NAMES = 2000, 100
_VALUES_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Categories:
    """``values`` has the usual spelling of each. Any other that folds alike is the same value."""

    kind: ClassVar[str] = "categories"
    column: str
    values: list[str]

    @classmethod
    def fit(cls, name: str, column: TextColumn) -> "Categories | None":
        """None for a constant, and for names or free text, where most cells are one of a kind."""
        counts = count_cells(column)
        if len(counts) > _MANY_VALUES:  # spare names the folding of every spelling
            commonest = np.sort(counts[counts > 1])[-3 * _MOST_CATEGORIES :]
            if 3 * commonest.sum() < counts.sum():
                return None
        spellings = Counter(dict(zip(cells_in(column), counts.tolist())))
        values = recurring(spellings, _MOST_CATEGORIES, len(column.codes))
        return cls(name, values) if values else None

    def misses_many(self, column: TextColumn) -> bool:
        """Whether a tenth of the cells have none of the values, as where shops share a name."""
        counts = count_cells(column)
        if len(counts) < _MANY_NAMES:
            return False
        known = set(map(fold, self.values))
        return bool(10 * (counts @ [fold(x) not in known for x in cells_in(column)]) > counts.sum())

    @property
    def width(self) -> int:
        return len(self.values)

    def names(self, numeric: list[str]) -> list[str]:
        return [f"{self.column}={value}" for value in self.values]

    def split(self, cell: str) -> list[str]:
        """The values in one cell."""
        return [cell]

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        column = as_text(graph, self.column)
        exact = {value: index for index, value in enumerate(self.values)}
        folded = {fold(value): index for value, index in exact.items()}
        positions, ends, unseen = array("i"), array("q", [0]), 0
        examples: list[str] = []
        for cell, count in zip(cells_in(column), count_cells(column).tolist()):
            found = set()
            for value in self.split(cell):
                if (index := exact[value] if value in exact else folded.get(fold(value), -1)) >= 0:
                    found.add(index)
                elif count:
                    unseen += count
                    examples += [value] * (len(examples) < 3 and value not in examples)
            positions.extend(sorted(found))
            ends.append(len(positions))
        if unseen:
            notes.append(
                f"ignored {unseen:,} unseen value(s) in {self.column!r}, such as "
                f"{', '.join(repr(value[:40]) for value in examples)}: training never saw them, "
                "or too rarely to learn from"
            )
        # A row for each of the column's values, and a last one for the code of an empty cell.
        entries = (np.ones(len(positions), np.float32), positions, np.append(ends, ends[-1]))
        by_code = sp.csr_array(entries, shape=(len(ends), self.width))

        return lambda rows, _: as_features(by_code[codes_of(column, rows)])


def count_cells(column: TextColumn) -> np.ndarray:
    """How many cells hold each value."""
    counts = np.zeros(len(column.values) + 1, np.int64)
    for codes in windows(column.codes):
        counts += np.bincount(codes + 1, minlength=len(counts))
    return counts[1:]


def codes_of(column: TextColumn, rows: Rows) -> np.ndarray:
    return resident(column.codes[rows]) if isinstance(rows, slice) else gather(column.codes, rows)


def batches_of(column: TextColumn) -> Iterator[np.ndarray]:
    """The distinct cells, in the order of the codes."""
    starts = range(0, len(column.values), _VALUES_AT_ONCE)
    return (column.values[start : start + _VALUES_AT_ONCE] for start in starts)


def cells_in(column: TextColumn) -> Iterator[str]:
    return map(str, chain.from_iterable(batches_of(column)))


def values_at(column: TextColumn, codes: np.ndarray) -> list[str]:
    """A store reads a run of values far faster than scattered ones."""
    if len(codes) and np.ptp(codes) < 8 * len(codes):
        first = codes.min()
        return column.values[first : codes.max() + 1][codes - first].tolist()
    return column.values[codes].tolist()


def some_values(column: TextColumn) -> list[str]:
    return list(map(str, column.values[:: 1 + len(column.values) // 100]))


def recurring(spellings: Counter[str], most: int, rows: int) -> list[str]:
    """The ``most`` frequent values that recur and vary, if those make up most of the column."""
    counts: Counter[str] = Counter()
    usual: dict[str, str] = {}
    # Ties go by the text, so that the order of the rows has no say.
    for value in sorted(spellings, key=lambda value: (-spellings[value], value)):
        counts[usual.setdefault(fold(value), value)] += spellings[value]
    common = sorted(counts, key=lambda value: (-counts[value], value))[:most]
    common = [value for value in common if counts[value] >= 2]
    if 2 * sum(counts[value] for value in common) <= counts.total():
        return []
    return sorted(value for value in common if counts[value] < rows)


def as_text(graph: Graph, name: str) -> TextColumn:
    if name in graph.text_columns:
        return graph.text_columns[name]
    if name not in (names := graph.feature_names or ()):
        raise missing_column(graph, name)
    # In this table the column happens to hold only numbers, or nothing.
    cells = np.hstack(list(Numbers(graph).scan_dense(np.ravel, np.array([names.index(name)]))))
    numbers, codes = np.unique(cells, return_inverse=True)
    values = [np.format_float_positional(number, trim="-") for number in numbers]
    return TextColumn(np.where(np.isnan(cells), -1, codes), np.array(values, object))
