"""The numeric columns that a model was trained on, and where another graph has them."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.features.layout import take_columns
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix


@dataclass(frozen=True)
class Schema:
    """``count`` columns, whose ``given_names`` are None for a plain matrix.

    ``index_lists`` says that the features came as lists of their numbers, which do not say how
    many there are. A later graph's highest number may be lower or higher.
    """

    count: int
    given_names: list[str] | None
    index_lists: bool

    @classmethod
    def of(cls, graph: Graph) -> "Schema":
        names = list(graph.feature_names) if graph.feature_names else None
        return cls(graph.num_features, names, bool(graph.read_options.get("index_lists")))

    @property
    def names(self) -> list[str]:
        return self.given_names or [f"feature {index}" for index in range(self.count)]

    def find_in(self, graph: Graph) -> np.ndarray:
        """The graph's column for each of ours; one past its last for a number that no node has."""
        theirs = Schema.of(graph)
        if not self.count or (theirs.count, theirs.given_names) == (self.count, self.given_names):
            return np.arange(self.count)
        open_ended = self.index_lists and theirs.index_lists
        if open_ended or (self.given_names and (theirs.given_names or not theirs.count)):
            position = {name: index for index, name in enumerate(theirs.names)}
            for name in self.given_names or ():
                is_listed = open_ended and name.removeprefix("feature ").isdecimal()
                if name not in position and not is_listed:
                    raise missing_column(graph, name)
            return np.array([position.get(name, theirs.count) for name in self.names])
        if theirs.count != self.count:
            raise InputError(
                f"The model takes {self.count:,} features, and {graph.name} has "
                f"{theirs.count:,}. Give the features that it was trained on."
            )
        return np.arange(self.count)


def arranged(matrix: Matrix, columns: np.ndarray) -> Matrix:
    """The ``columns`` that `Schema.find_in` gave."""
    rows, width = matrix.shape
    if columns.max(initial=-1) == width:
        matrix = sp.csr_array(matrix)
        matrix = sp.csr_array((matrix.data, matrix.indices, matrix.indptr), (rows, width + 1))
    return take_columns(matrix, columns)


def missing_column(graph: Graph, name: str) -> InputError:
    if name in graph.text_columns:
        examples = ", ".join(repr(str(value)) for value in graph.text_columns[name].values[-3:])
        return InputError(
            f"The model needs numbers in the column {name!r}, but {graph.name} has text there "
            f"(its values include {examples})."
        )
    return InputError(f"The model needs the feature column {name!r}, which {graph.name} lacks.")
