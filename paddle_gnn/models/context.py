"""A graph as one model sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph import Graph
from paddle_gnn.propagation.dense import LinearMap
from paddle_gnn.propagation.diffusion import Features, Propagated
from paddle_gnn.propagation.sparse import SparseMap, propagation_matrix


@dataclass(eq=False)
class Context:
    """Encoded features and Â, each made on first use. Models with equal settings can share one."""

    graph: Graph
    encoder: Encoder
    normalize_adjacency: bool = True
    notes: list[str] = field(default_factory=list)

    @cached_property
    def features(self) -> Features:
        return self.encoder.encode(self.graph, notes=self.notes)

    @cached_property
    def matrix(self) -> SparseMap:
        return propagation_matrix(self.graph.adjacency, self.normalize_adjacency)

    def propagated(
        self, mixes: Sequence[Sequence[float]], nodes: np.ndarray | None, width: int, passes: int
    ) -> LinearMap:
        """`Propagated` features, in the form that suits ``passes`` products of that ``width``."""
        return Propagated(self.matrix, self.features, mixes, nodes).cheapest(width, passes)
