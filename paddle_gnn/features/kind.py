"""What the encoder of every kind of column can do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from paddle_gnn.features.layout import take_columns
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.diffusion import Features

# A slice with a start and a stop, or the numbers of some nodes.
Rows = slice | np.ndarray
# From some rows, and their numeric columns in the order of training, to their features.
Reader = Callable[[Rows, Matrix], Features]


class Kind(Protocol):
    """A frozen dataclass whose fields are its saved state, made by a ``fit`` of its own.

    To add a kind, fit it in `Encoder.fit`, list it in `encoder.KINDS`, and restate it in
    ``export/features.py``.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    kind: ClassVar[str]

    @property
    def width(self) -> int:
        """The number of features that it makes."""

    def names(self, numeric: list[str]) -> list[str]:
        """A name for each feature, given those of the numeric columns."""

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        """Do once what all rows of ``graph`` share. What its user should know joins ``notes``."""


@dataclass(frozen=True, eq=False)
class NumericKind:
    """The base of the kinds that make one feature of each of some numeric ``columns``."""

    columns: np.ndarray

    @property
    def width(self) -> int:
        return len(self.columns)

    def names(self, numeric: list[str]) -> list[str]:
        return [numeric[column] for column in self.columns]

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        return lambda _, numbers: self.encode(take_columns(numbers, self.columns))

    def encode(self, block: Matrix) -> Features:
        raise NotImplementedError
