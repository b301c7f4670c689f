"""Every numeric column as it stands, for the scalings ``none``, ``row`` and ``tfidf``."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from paddle_gnn.features.kind import NumericKind
from paddle_gnn.features.layout import as_features, cells_of, filled, per_cell, with_cells
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.diffusion import Features


@dataclass(frozen=True, eq=False)
class Unscaled(NumericKind):
    """An empty cell becomes ``fill``. ``rarity`` multiplies each column, if it is given."""

    kind: ClassVar[str] = "unscaled"
    fill: np.ndarray
    rarity: np.ndarray | None = None

    @classmethod
    def fit(cls, numbers: Numbers, scaling: str) -> "Unscaled":
        columns, fill = np.arange(numbers.num_columns), np.zeros(numbers.num_columns, np.float32)
        if scaling == "tfidf":
            users = numbers.sums(lambda cells: np.abs(cells) > 0, columns)
            rarity = 1 + np.log((1 + numbers.num_rows) / (1 + users))
            return cls(columns, fill, rarity.astype(np.float32))
        if scaling == "none" and numbers.is_dense:
            totals, empty = numbers.sums(lambda cells: cells, columns), 0 * columns
            if len(gaps := np.flatnonzero(np.isnan(totals))):
                totals[gaps] = numbers.sums(np.nan_to_num, gaps)
                empty[gaps] = numbers.sums(np.isnan, gaps)
            fill[:] = totals / np.maximum(numbers.num_rows - empty, 1)
        return cls(columns, fill)

    def encode(self, block: Matrix) -> Features:
        block = filled(block, self.fill)
        if self.rarity is not None:
            block = with_cells(block, cells_of(block) * per_cell(block, self.rarity))
        return as_features(block)
