"""What is fitted to a training graph's columns, and applied to any later graph by name."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from paddle_gnn.errors import InputError, require_choice
from paddle_gnn.features import layout
from paddle_gnn.features.balance import balancing_factors
from paddle_gnn.features.categories import Categories
from paddle_gnn.features.dates import Dates
from paddle_gnn.features.edge_features import EdgeFeatures
from paddle_gnn.features.edge_leaks import gives_label_away
from paddle_gnn.features.edge_weights import EdgeWeights
from paddle_gnn.features.embeddings import Embeddings
from paddle_gnn.features.evidence import prefers_structure
from paddle_gnn.features.kind import Kind, Rows
from paddle_gnn.features.kind_weights import KindWeights
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.features.path_choice import fit_paths
from paddle_gnn.features.path_features import PathFigures, PathMeans, Routed
from paddle_gnn.features.schema import Schema, arranged
from paddle_gnn.features.structure import Structure
from paddle_gnn.features.tags import Tags
from paddle_gnn.features.text import Text
from paddle_gnn.features.text_evidence import text_tells
from paddle_gnn.features.total import Total
from paddle_gnn.features.unscaled import Unscaled
from paddle_gnn.features.words import FEWEST_WORDS, Words
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.diffusion import Features

Part = TypeVar("Part")
_OF_NUMBERS = (Words, Total, Measurements, Unscaled)
_OF_TEXT = (Dates, Tags, Categories, Text, Embeddings)
_OF_LINKS = (EdgeFeatures, Structure, PathFigures, PathMeans)
KINDS = {each.kind: each for each in (*_OF_NUMBERS, *_OF_TEXT, *_OF_LINKS)}
_DESCRIPTIONS = {
    "auto": "scaled by kind",
    "row": "row-normalised",
    "tfidf": "weighted by rarity and row-normalised",
    "standard": "standardised",
    "none": "unscaled",
}
PLACE = "the place in the graph"
SCALINGS = tuple(_DESCRIPTIONS)


@dataclass(frozen=True, eq=False)
class Encoder:
    """The features of its ``parts``, side by side.

    Attributes:
        scaling: the one that was asked for, or that ``auto`` comes to on this graph.
        schema: the numeric columns.
        normalizes_rows: whole rows are divided by their absolute sums.
        factors: one for each feature, where a vocabulary has other kinds beside it; see `balance`.
        edge_weights: None takes weights as they are.
        kind_weights: where the edges are weighed by their kinds.
        notes: what was decided, for the user.
    """

    scaling: str
    schema: Schema
    parts: list[Kind]
    normalizes_rows: bool = False
    factors: np.ndarray | None = None
    edge_weights: EdgeWeights | None = None
    notes: list[str] = field(default_factory=list)
    kind_weights: KindWeights | None = None

    @classmethod
    def fit(
        cls,
        graph: Graph,
        scaling: str = "auto",
        numbers: Numbers | None = None,
        structure: bool = False,
        text_model: str | None = None,
        derived: bool = True,
    ) -> "Encoder":
        """``numbers`` are the graph's, for a caller that goes on to encode them.

        ``structure`` adds degrees and identities to any other features. Without ``derived``, free
        text, dates, edge columns and linked tables are left out.
        """
        require_choice("scaling", scaling, SCALINGS)
        numbers = numbers or Numbers(graph)
        notes: list[str] = []
        parts = _numeric_parts(numbers, scaling, notes)
        empty = numbers.count_empty() if graph.num_features else 0
        parts += _text_parts(graph, text_model, derived, notes)
        parts += fit_paths(graph, notes) if derived and graph.database else []
        if is_bare := not parts:
            notes.append("no features, so they are made from the structure: degrees and identities")
        parts += [Structure.fit(graph)] if is_bare or structure else []
        parts += _edge_parts(graph, notes) if derived else []
        encoder = cls._of(graph, scaling, parts, notes)
        if empty:
            notes.append(f"filled {empty:,} empty feature cell(s) with {encoder._filler(numbers)}")
        weighs = scaling == "auto" or structure or any(isinstance(each, Text) for each in parts)
        if (is_bare and len(parts) == 1) or not weighs or not len(graph.split.train):
            return encoder
        return encoder._weighed(graph, numbers, scaling)

    @classmethod
    def _of(cls, graph: Graph, scaling: str, parts: list[Kind], notes: list[str]) -> "Encoder":
        return cls(
            _equal_scaling(parts, graph.num_features) if scaling == "auto" else scaling,
            Schema.of(graph) if type(parts[0]) in _OF_NUMBERS else Schema(0, None, False),
            parts,
            normalizes_rows=scaling in ("row", "tfidf"),
            edge_weights=EdgeWeights.fit(graph),
            notes=notes,
        )

    def _weighed(self, graph: Graph, numbers: Numbers, scaling: str) -> "Encoder":
        """With what the training labels say of the columns taken into account."""
        tags = sorted(self.parts_of(Tags), key=lambda part: (-part.width, part.column))
        vocabularies: list[Kind] = [*self.parts_of(Words), *self.parts_of(Text)]
        vocabularies += [*self.parts_of(Embeddings), *self.parts_of(Structure)]
        vocabularies += self.parts_of(PathMeans)
        if not vocabularies:
            vocabularies += [part for part in tags if part.width >= FEWEST_WORDS][:1]
        is_mixed = bool(vocabularies) and len(self.parts) > 1
        if not is_mixed and (vocabularies or self.width >= FEWEST_WORDS):
            return self
        encode = self.reader(graph, numbers=numbers)

        def read(nodes: np.ndarray) -> Matrix:
            return layout.as_matrix(encode(nodes))

        if is_mixed:
            factors = balancing_factors(graph, read, self.parts, vocabularies)
            return replace(self, scaling=scaling, factors=factors)
        if graph.database or not prefers_structure(
            graph, lambda nodes: layout.to_dense(read(nodes))
        ):
            return self
        note = (
            "no column tells the classes of the training nodes apart, so the features "
            "are made from the structure: degrees and identities"
        )
        earlier = [each for each in self.notes if each.startswith("left out")]
        return self._of(graph, "auto", [Structure.fit(graph)], [*earlier, note])

    def _filler(self, numbers: Numbers) -> str:
        if self.parts_of(Measurements):
            return "the column's mean" + ", or 0 among words" * len(self.parts_of(Words))
        return "the column's mean" if self.scaling == "none" and numbers.is_dense else "0"

    def parts_of(self, kind: type[Part]) -> list[Part]:
        return [part for part in self.parts if type(part) is kind]

    @property
    def routed(self) -> list[Routed]:
        """The parts that come from linked tables."""
        return [part for part in self.parts if isinstance(part, Routed)]

    @property
    def reads_labels(self) -> bool:
        return any(part.reads_labels for part in self.routed)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def names(self) -> list[str]:
        """A name for each feature."""
        numeric = self.schema.names
        return [name for part in self.parts for name in part.names(numeric)]

    @property
    def columns(self) -> list[str]:
        """For each feature, the user's column that it comes from."""
        numeric, columns = self.schema.names, list[str]()
        for part in self.parts:
            if one := getattr(part, "column", PLACE if isinstance(part, Structure) else ""):
                columns += [one] * part.width
            elif isinstance(part, PathFigures | PathMeans):
                columns += part.origins
            else:
                columns += [name.removesuffix(" (known or not)") for name in part.names(numeric)]
        return columns

    @property
    def copies_numbers(self) -> bool:
        """Whether dense float32 columns take their room a second time once they are encoded."""
        part, *others = self.parts
        as_given = self.scaling == "none" or (isinstance(part, Measurements) and part.is_affine)
        return bool(others) or part.width != self.schema.count or not as_given

    def __str__(self) -> str:
        if len(self.parts) == 1 and self.parts_of(Structure):
            return f"{self.width:,} structural features" + ", row-normalised" * self.normalizes_rows
        structure = ", with the structure" * len(self.parts_of(Structure))
        return f"{self.width:,} features, {_DESCRIPTIONS[self.scaling]}{structure}"

    def reader(
        self, graph: Graph, notes: list[str] | None = None, numbers: Numbers | None = None
    ) -> Callable[[Rows], Features]:
        """From some rows of ``graph`` to their features, which never depend on another row's cells.

        What the user should know of this graph joins ``notes``.
        """
        columns, numbers = self.schema.find_in(graph), numbers or Numbers(graph)
        readers = [part.reader(graph, [] if notes is None else notes) for part in self.parts]
        ends = np.cumsum([part.width for part in self.parts[:-1]], dtype=int)

        def read(rows: Rows) -> Features:
            block = arranged(numbers.take(rows), columns) if len(columns) else np.empty((0, 0))
            parts = [each(rows, block) for each in readers]
            if len(parts) == 1 and not self.normalizes_rows:
                return parts[0]
            if self.factors is not None:
                parts = list(map(layout.scaled, parts, np.split(self.factors, ends)))
            return layout.as_features(layout.side_by_side(parts), self.normalizes_rows)

        return read

    def encode(self, graph: Graph, numbers: Numbers | None = None) -> Features:
        return self.reader(graph, numbers=numbers)(slice(0, graph.num_nodes))

    def weighing_kinds(self, graph: Graph) -> "Encoder":
        """With weights for the kinds of edge, if those differ. They need no unit."""
        if (weights := KindWeights.fit(graph)) is None:
            return self
        notes = [*self.notes, str(weights)]
        return replace(self, kind_weights=weights, edge_weights=None, notes=notes)

    def weighed(self, graph: Graph, notes: list[str] | None = None) -> Graph:
        """The graph with the weights that messages carry."""
        weights = self.kind_weights
        return weights.applied(graph, [] if notes is None else notes) if weights else graph

    def weight_unit(self, graph: Graph, notes: list[str] | None = None) -> float:
        """What the weights of ``graph`` are divided by."""
        if self.edge_weights is None:
            return 1.0
        return self.edge_weights.unit_of(graph, [] if notes is None else notes)

    def state(self) -> dict[str, Any]:
        return vars(self) | {
            "schema": vars(self.schema),
            "parts": [{"kind": part.kind, **vars(part)} for part in self.parts],
            "edge_weights": self.edge_weights and vars(self.edge_weights),
            "kind_weights": self.kind_weights and vars(self.kind_weights),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoder":
        parts = list(map(dict, state["parts"]))
        restored: dict[str, Any] = {
            "schema": Schema(**state["schema"]),
            "parts": [KINDS[part.pop("kind")](**part) for part in parts],
            "edge_weights": state["edge_weights"] and EdgeWeights(**state["edge_weights"]),
            "kind_weights": state.get("kind_weights") and KindWeights(**state["kind_weights"]),
        }
        return cls(**state | restored)


def _numeric_parts(numbers: Numbers, scaling: str, notes: list[str]) -> list[Kind]:
    if not numbers.num_columns:
        return []
    if scaling not in ("auto", "standard"):
        return [Unscaled.fit(numbers, scaling)]
    words = Words.fit(numbers) if scaling == "auto" else None
    rest = np.delete(np.arange(numbers.num_columns), words.columns if words else [])
    measurements = Measurements.fit(numbers, rest) if len(rest) else None
    if constants := len(rest) - (len(np.unique(measurements.columns)) if measurements else 0):
        notes.append(f"left out {constants:,} numeric column(s) that are the same for every node")
    total = words and Total.fit(numbers, words.columns)
    return [part for part in (words, total, measurements) if part]


def _text_parts(graph: Graph, model: str | None, derived: bool, notes: list[str]) -> list[Kind]:
    """A column of text is of the first kind that fits it: dates, tags, categories or free text."""
    parts: list[Any] = []
    for name, column in graph.text_columns.items():
        dates = Dates.fit(graph, name) if derived else None
        part = dates or Tags.fit(name, column) or Categories.fit(name, column)
        may_be_text = derived and (
            not part or (type(part) is Categories and part.misses_many(column))
        )
        if may_be_text and (text := Text.fit(name, column)) and text_tells(graph, text):
            parts += [text, Embeddings.fit(name, model)] if model else [text]
        elif part:
            parts.append(part)
        else:
            reason = (
                "it says nothing of the labels" if len(column.values) > 1 else "it has one value"
            )
            notes.append(f"left out the text column {name!r}: {reason}")
    if model and not any(isinstance(part, Embeddings) for part in parts):
        raise InputError(
            f"text_model has no effect, as {graph.name} has no free text that tells its labels "
            "apart. Leave it out."
        )
    for kind in _OF_TEXT:
        if names := [part.column for part in parts if type(part) is kind]:
            notes.append(f"encoded as {kind.kind}: {', '.join(names)}")
    return parts


def _edge_parts(graph: Graph, notes: list[str]) -> list[Kind]:
    leaks = [each for each in graph.edge_columns if gives_label_away(graph, each)]
    notes += [f"left out the edge column {each.name!r}: it gives the label away" for each in leaks]
    part = EdgeFeatures.of(graph, leaks)
    columns = ", ".join(each.name for each in graph.edge_columns if each not in leaks)
    if part:
        notes.append(f"encoded from each node's edges: {columns or 'their repeats'}")
    elif columns:
        notes.append(
            f"left out each node's sums of the edge column(s) {columns}: they tell nothing"
        )
    return [part] if part else []


def _equal_scaling(parts: list[Kind], num_numeric: int) -> str:
    """The scaling that gives the same features as ``auto`` gave, if there is one."""
    if isinstance(parts[0], Words):
        return "row" if len(parts) == 1 and parts[0].width == num_numeric else "auto"
    return "standard" if isinstance(parts[0], Measurements) else "auto"
