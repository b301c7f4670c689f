"""Columns that may be keys or references, and how far the values of one are those of another."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.graph.builder import IN_MEMORY
from paddle_gnn.graph.dates import are_dates
from paddle_gnn.graph.spelling import MISSING
from paddle_gnn.io.tables.cells import Cells, as_text, is_list, matches
from paddle_gnn.io.tables.ids import NodeIndex, loosened
from paddle_gnn.io.tables.table import Table

MOSTLY = 0.9
_MOST_COMPARED, _LONGEST_ID = 2000, 200


def without_marks(cells: Cells) -> pa.Array:
    """As text, and null where a mark such as NULL stands for no value."""
    text = as_text(cells)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)


@dataclass(eq=False)
class Column:
    """It is judged on a sample. Only a key that something refers to is read in full."""

    owner: str
    table: Table
    position: int
    _indexes: dict[bool, tuple[NodeIndex, np.ndarray]] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}"

    @property
    def name(self) -> str:
        return self.table.names[self.position]

    @cached_property
    def is_typed_integer(self) -> bool:
        kind = self.table.head.schema.types[self.position]
        return bool(pa.types.is_integer(kind) and kind != pa.uint64())

    @cached_property
    def values(self) -> pa.Array:
        """Some distinct ones, from all over the table."""
        cells = self.table.filled([self.position])[self.position]
        distinct = without_marks(cells.unique() if not is_list(cells) else cells[:0]).drop_null()
        return distinct.take(np.arange(0, len(distinct), 1 + len(distinct) // _MOST_COMPARED))

    @cached_property
    def integers(self) -> np.ndarray | None:
        try:
            return loosened(self.values).cast(pa.int64()).to_numpy() if len(self.values) else None
        except pa.ArrowInvalid:
            return None

    @cached_property
    def lengths(self) -> np.ndarray:
        """The shortest, the usual and the longest."""
        return np.quantile(pc.utf8_length(self.values).to_numpy(), [0, 0.5, 1])

    @cached_property
    def may_hold_ids(self) -> bool:
        """Not dates, fractions or prose."""
        if not len(self.values) or self.integers is not None:
            return len(self.values) > 0
        is_fraction = matches(self.values, r"^-?\d*[.,]\d+(e-?\d+)?$").mean() > 0.5
        is_date = are_dates(self.values[:50].to_pylist())
        return not (is_fraction or is_date or self.lengths[1] > _LONGEST_ID)

    @cached_property
    def distinct_share(self) -> float:
        """Of the first rows. Rows that are blank throughout do not count."""
        cells = self.table.head.column(self.position)
        if is_list(cells) or not len(cells):
            return 0
        filled = as_text(cells).drop_null()
        rows = len(filled) if len(filled) > MOSTLY * len(cells) else len(cells)
        return len(filled.unique()) / rows

    @cached_property
    def step(self) -> int:
        """Between whole numbers such as 10, 20, 30."""
        assert self.integers is not None
        return max(int(np.gcd.reduce(self.integers - self.integers.min())), 1)

    @property
    def is_counter(self) -> bool:
        """Whether it has most of the numbers in its range, so that any count would be found."""
        if self.integers is None:
            return False
        span = float(self.integers.max()) - float(self.integers.min())
        return span / self.step < 2 * self.table.expected_rows

    def index(self, integers: bool) -> tuple[NodeIndex, np.ndarray]:
        """Its ids, and which of them each row has."""
        if (integers := integers and self.is_typed_integer) not in self._indexes:
            index = NodeIndex(IN_MEMORY, integers, self.table.expected_rows)
            cells = (batch.column(0) for batch in self.table.batches([self.position]))
            self._indexes[integers] = index, index.add_rows(cells, self.table.origin)
        return self._indexes[integers]

    def is_unique(self, share: float = 1) -> bool:
        """Over all its rows."""
        if self.distinct_share < share:
            return False
        index, rows = self.index(True)
        return len(index) >= share * int(np.count_nonzero(rows >= 0))

    def share_in(self, key: "Column", shift: int = 0) -> float:
        """Of its distinct values, or of those numbers with a ``shift``."""
        if not len(self.values):
            return 0
        if self.integers is not None and (shift or key.is_typed_integer):
            return float(np.mean(key.index(True)[0].find(pa.array(self.integers + shift)) >= 0))
        return float(np.mean(key.index(False)[0].find(self.values) >= 0))

    def covers(self, key: "Column") -> float:
        """The share of the ids in ``key`` that it names."""
        index = key.index(self.is_typed_integer)[0]
        named = np.zeros(len(index) + 1, bool)
        for batch in self.table.batches([self.position]):
            named[index.find(batch.column(0))] = True
        return float(named[:-1].sum() / max(len(index), 1))

    def spans(self, key: "Column", slack: float) -> bool:
        """Whether its numbers reach to both ends of the key's, but for a share of the range."""
        if self.integers is None or key.integers is None:
            return False
        low, high = float(key.integers.min()), float(key.integers.max())
        room = (high - low) * min(slack + 3 / len(self.integers), 0.5)
        return bool(self.integers.min() <= low + room and self.integers.max() >= high - room)

    def is_found_beyond_chance(self, key: "Column", least: float) -> bool:
        """Whether at least that share of its values are the key's, and unlike a count."""
        if len(self.values) < 3 or not key.may_hold_ids or key.is_counter:
            return False
        if self.integers is None:
            is_alike = key.lengths[0] - 2 <= self.lengths[1] <= key.lengths[2] + 2
            return is_alike and self.lengths[1] > 1 and self.share_in(key) >= least
        if key.integers is None or (found := self.share_in(key)) < least:
            return False
        count = len(self.integers)
        by_chance = (self.share_in(key, key.step) * count + 1) / (count + 2)
        return found > 1.5 * by_chance and by_chance ** (found * count) < 1e-4


class Columns:
    """One `Column` for each that is asked for, so that a key is indexed once."""

    def __init__(self, tables: dict[str, Table]) -> None:
        self.tables, self._made = tables, dict[tuple[str, int], Column]()

    def __call__(self, table: str, name: str) -> Column:
        position = self.tables[table].require(name, "a link")
        return self._made.setdefault((table, position), Column(table, self.tables[table], position))
