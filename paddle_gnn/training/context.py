"""A graph as one model sees it."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from paddle_gnn.errors import notify
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.kind import Rows
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.graph import Graph
from paddle_gnn.propagation.dense import LinearMap
from paddle_gnn.propagation.diffusion import Features, Propagated
from paddle_gnn.propagation.sparse import SparseMap, propagation_matrix
from paddle_gnn.training.footprint import fits

Self = TypeVar("Self", bound="Context")
# Several networks may predict one graph, and each several times.
_said: weakref.WeakKeyDictionary[Graph, set[str]] = weakref.WeakKeyDictionary()


@dataclass(eq=False)
class Context:
    """Encoded features and Â, each made on first use. Models with equal settings can share one.

    ``read`` encodes some rows, and the edge weights are divided by ``weight_unit``.
    """

    graph: Graph
    encoder: Encoder
    read: Callable[[Rows], Features]
    weight_unit: float
    normalize_adjacency: bool = True

    @classmethod
    def for_training(cls: type[Self], graph: Graph, scaling: str = "auto", **rest: Any) -> Self:
        """With an encoder that is fitted to ``graph``."""
        numbers = Numbers(graph)
        encoder = Encoder.fit(graph, scaling, numbers)
        unit = encoder.edge_weights.unit if encoder.edge_weights else 1.0
        return cls(graph, encoder, encoder.reader(graph, numbers=numbers), unit, **rest)

    @classmethod
    def for_predicting(
        cls: type[Self], graph: Graph, encoder: Encoder, propagates: bool, **rest: Any
    ) -> Self:
        """Says once how ``graph`` differs from the one that ``encoder`` was fitted to."""
        notes: list[str] = []
        read = encoder.reader(graph, notes)
        unit = encoder.weight_unit(graph, notes) if propagates else 1.0
        said = _said.setdefault(graph, set())
        for note in notes:
            if note not in said:
                said.add(note)
                notify(note)
        return cls(graph, encoder, read, unit, **rest)

    @cached_property
    def features(self) -> Features:
        return self.read(slice(0, self.graph.num_nodes))

    @cached_property
    def matrix(self) -> SparseMap:
        return propagation_matrix(self.graph.adjacency, self.normalize_adjacency, self.weight_unit)

    def propagated(
        self, mixes: Sequence[Sequence[float]], nodes: np.ndarray | None, width: int, passes: int
    ) -> LinearMap:
        """`Propagated` features, in the form that suits ``passes`` products of that ``width``."""
        propagated = Propagated(self.matrix, self.features, mixes, nodes)
        return propagated.cheapest(width, passes, partial(fits, self.graph))
