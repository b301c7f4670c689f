"""What is fitted to a training graph's columns, and applied to any later graph by name."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError, require_choice
from paddle_gnn.features import structure
from paddle_gnn.features.layout import as_features, is_finite, sparse_if_mostly_zero
from paddle_gnn.features.scaling import SCALINGS, ColumnScaler, choose_scaling, sample_rows
from paddle_gnn.graph import Graph, Matrix, TextColumn
from paddle_gnn.mapped import resident
from paddle_gnn.propagation.diffusion import Features

_MOST_CATEGORIES = 1000
_DESCRIPTIONS = {
    "row": "row-normalised",
    "tfidf": "weighted by rarity and row-normalised",
    "standard": "standardised",
    "none": "unscaled",
}
_SCALERS = {"standard": ColumnScaler.fit, "tfidf": ColumnScaler.by_rarity}


@dataclass(frozen=True, eq=False)
class Encoder:
    """Numeric columns, scaled; then a 0/1 column for each category. Or structural features.

    Attributes:
        scaling: ``row``, ``tfidf``, ``standard`` or ``none``.
        num_numeric, numeric_names: the numeric columns; names are None for a plain matrix.
        fill: what an empty numeric cell becomes where there is no ``scaler``.
        categories: the values that are encoded, for each categorical column.
        landmarks: see `structure`; None where the graph had features.
        notes: what was decided, for the user.
        index_lists: the features came as lists of their numbers, which do not say how many there
            are. A later graph's highest number may be lower or higher.
    """

    scaling: str
    num_numeric: int
    numeric_names: list[str] | None
    scaler: ColumnScaler | None
    fill: np.ndarray
    categories: dict[str, list[str]]
    landmarks: list[str] | None
    notes: list[str]
    index_lists: bool = False

    @classmethod
    def fit(cls, graph: Graph, scaling: str = "auto") -> "Encoder":
        require_choice("scaling", scaling, SCALINGS)
        notes, categories, landmarks = [], {}, None
        for name, column in graph.text_columns.items():
            if values := _categories(column):
                categories[name] = values
            else:
                notes.append(f"left out the text column {name!r}: it is not categorical")
        if categories:
            notes.append(f"encoded as categories: {', '.join(categories)}")
        numeric = graph.features
        if not graph.num_features and not categories:
            landmarks = structure.choose_landmarks(graph)
            notes.append("no features, so they are made from the structure: degrees and identities")
        if scaling == "auto" and landmarks is not None:
            scaling = "none"
        elif scaling == "auto":
            scaling = choose_scaling(numeric) if graph.num_features else "row"
        scaler = _SCALERS[scaling](numeric) if scaling in _SCALERS and graph.num_features else None
        fill = np.zeros(graph.num_features, np.float32)
        if scaling == "none" and isinstance(numeric, np.ndarray):
            sample = sample_rows(numeric, 100_000)
            present = np.isfinite(sample)
            fill[:] = sample.sum(axis=0, where=present) / np.maximum(present.sum(axis=0), 1)
        names = None if graph.feature_names is None else list(graph.feature_names)
        fitted = (scaling, graph.num_features, names, scaler, fill, categories, landmarks, notes)
        return cls(*fitted, index_lists=bool(graph.read_options.get("index_lists")))

    @property
    def width(self) -> int:
        if self.landmarks is not None:
            return len(structure.BAND_NAMES) + len(self.landmarks)
        return self.num_numeric + sum(map(len, self.categories.values()))

    @property
    def normalizes_rows(self) -> bool:
        return self.scaling in ("row", "tfidf")

    @property
    def names(self) -> list[str]:
        """A name for each encoded column."""
        if self.landmarks is not None:
            return structure.BAND_NAMES + [f"is node {name}" for name in self.landmarks]
        numeric = self.numeric_names or _numbered(self.num_numeric)
        flags = [f"{name}={value}" for name, values in self.categories.items() for value in values]
        return numeric + flags

    def __str__(self) -> str:
        kind = "features" if self.landmarks is None else "structural features"
        return f"{self.width:,} {kind}, {_DESCRIPTIONS[self.scaling]}"

    def encode(
        self, graph: Graph, rows: slice | None = None, notes: list[str] | None = None
    ) -> Features:
        """The encoded features of all nodes, or of ``rows``. What was filled joins ``notes``."""
        parts: list[Matrix] = []
        if self.landmarks is not None:
            parts.append(_take(structure.structural_features(graph, self.landmarks), rows))
        if self.num_numeric:
            parts.append(self._numeric(graph, rows, [] if notes is None else notes))
        for name, values in self.categories.items():
            parts.append(
                structure.one_hot([_category_codes(graph, name, values, rows)], len(values))
            )
        matrix = parts[0] if len(parts) == 1 else sp.hstack(list(map(sp.csr_array, parts)), "csr")
        return as_features(sparse_if_mostly_zero(matrix), self.normalizes_rows)

    def _numeric(self, graph: Graph, rows: slice | None, notes: list[str]) -> Matrix:
        matrix = resident(graph.features) if rows is None else graph.features[rows]
        matrix = matrix.astype(np.float32, copy=False)  # a store may have float16
        matrix = sparse_if_mostly_zero(self._match_columns(graph, matrix))
        if not is_finite(matrix):
            matrix = matrix.copy()
            values = matrix if isinstance(matrix, np.ndarray) else matrix.data
            if np.isinf(values).any():
                node, column = (where[0] for where in (abs(matrix) == np.inf).nonzero())
                name = graph.node_ids(np.array([node + (rows and rows.start or 0)]))[0]
                raise InputError(
                    f"Node {name} has an infinite value, or one past 3e38, in "
                    f"{self.names[column]}. Give a number or leave the cell empty."
                )
            empty = np.isnan(values)
            zero = self.normalizes_rows or sp.issparse(graph.features)
            filler = "0" if zero else "the column's mean"
            notes.append(f"filled {np.count_nonzero(empty):,} empty feature cell(s) with {filler}")
            if self.scaler is None:
                fill = self.fill if isinstance(matrix, np.ndarray) else self.fill[matrix.indices]
                np.copyto(values, fill, where=empty)
        return matrix if self.scaler is None else self.scaler.apply(matrix)

    def _match_columns(self, graph: Graph, matrix: Matrix) -> Matrix:
        names = graph.feature_names
        same = (names and list(names), graph.num_features) == (self.numeric_names, self.num_numeric)
        if self.index_lists and graph.read_options.get("index_lists") and not same:
            return self._match_index_lists(graph, sp.csr_array(matrix))
        if self.numeric_names is not None and (names is not None or not graph.num_features):
            if list(names or ()) == self.numeric_names:
                return matrix
            position = {name: index for index, name in enumerate(names or ())}
            for name in self.numeric_names:
                if name not in position:
                    raise _missing_column(graph, name)
            return matrix[:, [position[name] for name in self.numeric_names]]
        if graph.num_features != self.num_numeric:
            raise InputError(
                f"The model takes {self.num_numeric:,} features, and {graph.name} has "
                f"{graph.num_features:,}. Give the features that it was trained on."
            )
        return matrix

    def _match_index_lists(self, graph: Graph, matrix: sp.csr_array) -> sp.csr_array:
        """A number that no node has is a column of zeros; one that training lacked is ignored."""
        own = graph.feature_names or _numbered(graph.num_features)
        position = {name: index for index, name in enumerate(own)}
        columns = [position.get(name, len(own)) for name in self.names[: self.num_numeric]]
        for name, column in zip(self.numeric_names or (), columns):
            if column == len(own) and not name.removeprefix("feature ").isdecimal():
                raise _missing_column(graph, name)
        entries = (matrix.data, matrix.indices, matrix.indptr)
        return sp.csr_array(entries, shape=(matrix.shape[0], len(own) + 1))[:, columns]

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoder":
        return cls(**{**state, "scaler": state["scaler"] and ColumnScaler(**state["scaler"])})


def _numbered(count: int) -> list[str]:
    return [f"feature {index}" for index in range(count)]


def _take(matrix: Any, rows: slice | None) -> Any:
    return matrix if rows is None else matrix[rows]


def _categories(column: TextColumn) -> list[str]:
    """The values that recur, if most cells hold one; else the column is names or free text."""
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.values))
    common = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
    common = common[counts[common] >= 2]
    if 2 * counts[common].sum() <= counts.sum():
        return []
    return sorted(str(value) for value in column.values[common])


def _category_codes(graph: Graph, name: str, known: list[str], rows: slice | None) -> np.ndarray:
    """Positions in ``known``; -1 for an empty cell or a value that training never saw."""
    position: dict[Any, int] = {value: index for index, value in enumerate(known)}
    if name in graph.text_columns:
        codes, values = graph.text_columns[name]
        codes, cells = _take(codes, rows), [str(value) for value in values]
    elif name in (graph.feature_names or ()):
        # In this table the column happens to hold only numbers, or nothing.
        column = _take(graph.features, rows)[:, [(graph.feature_names or ()).index(name)]]
        column = column if isinstance(column, np.ndarray) else column.toarray()
        numbers, codes = np.unique(column.ravel(), return_inverse=True)
        cells = [np.format_float_positional(number, trim="-") for number in numbers]
    else:
        raise _missing_column(graph, name)
    return np.array([position.get(cell, -1) for cell in cells] + [-1])[codes]


def _missing_column(graph: Graph, name: str) -> InputError:
    if name in graph.text_columns:
        examples = ", ".join(repr(str(value)) for value in graph.text_columns[name].values[-3:])
        return InputError(
            f"The model needs numbers in the column {name!r}, but {graph.name} has text there "
            f"(its values include {examples})."
        )
    return InputError(f"The model needs the feature column {name!r}, which {graph.name} lacks.")
