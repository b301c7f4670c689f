"""A row's total over its words, which dividing the row by it would erase."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from paddle_gnn.features.evidence import Sample, tells_much
from paddle_gnn.features.kind import NumericKind
from paddle_gnn.features.layout import as_features, cells_of, take_columns
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.propagation.sparse import row_sums

_FEW = 16  # picking a row out costs about as much as reading so many in order
_SETTING_UP = 500  # and starting to, as much as picking so many


@dataclass(frozen=True, eq=False)
class Total(NumericKind):
    """``total / (total + unit)``, which no wild cell takes past 1, centred and scaled."""

    kind: ClassVar[str] = "total"
    unit: float
    mean: float
    spread: float

    @classmethod
    def fit(cls, numbers: Numbers, columns: np.ndarray) -> "Total | None":
        """None unless it tells the classes of the training nodes apart."""
        train = Sample.training(numbers.graph)
        is_cheap_to_pick = numbers.is_dense and numbers.graph.store is None
        if (2 if is_cheap_to_pick else _FEW) * (len(train.nodes) + _SETTING_UP) < numbers.num_rows:
            blocks = (take_columns(numbers.take(each), columns) for each in train.batches())
            totals = np.concatenate([np.empty(0), *map(_totals, blocks)])
        else:
            totals = np.concatenate([*numbers.scan(_totals, columns)])[train.nodes]
        if not len(positive := np.sort(totals[totals > 0])):
            return None
        unit = float(positive[len(positive) // 2])
        squashed = totals / (totals + unit)
        if not tells_much(train, squashed):
            return None
        return cls(columns, unit, float(squashed.mean()), float(squashed.std()))

    @property
    def width(self) -> int:
        return 1

    def names(self, numeric: list[str]) -> list[str]:
        return [f"total of {len(self.columns):,} columns"]

    def encode(self, block: Matrix) -> Features:
        totals = _totals(block)[:, None]
        return as_features((totals / (totals + self.unit) - self.mean) / self.spread)


def _totals(block: Matrix) -> np.ndarray:
    sizes = cells_of(block)
    if not sizes.min(initial=0) >= 0:
        sizes = np.fmax(np.abs(sizes), 0)  # an empty cell is 0
    sums = sizes.sum(axis=1) if isinstance(block, np.ndarray) else row_sums(block.indptr, sizes)
    return sums.astype(np.float64)
