"""The `GraphView` of an exported program, which lets it run a network's own forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from paddle_gnn.backend import Tensor
from paddle_gnn.export.edges import Edges
from paddle_gnn.nn.engines import TensorGraph
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.tensor_maps import TensorMap, diffusion_map, joined_map
from paddle_gnn.propagation.sparse import Normalization
from paddle_gnn.training.context import Nodes, Propagation


@dataclass(frozen=True)
class ProgramView:
    """Of every node. ``features`` has ``width`` columns, and ``edges`` is None if none are read."""

    features: TensorMap
    width: int
    edges: Edges
    labels: Tensor | None = None

    def propagated(self, propagation: Propagation, nodes: Nodes, passes: int) -> TensorMap:
        spreads = [self._spread(propagation.normalization, c) for c in propagation.coefficients]
        return joined_map([(spread, self.features) for spread in spreads], self.width)

    def subgraph(
        self, normalization: Normalization, hops: int, engine: str, nodes: Nodes, passes: int
    ) -> Inputs:
        graph = TensorGraph.of_edges(self.edges.matrix(normalization))
        graph.labels = self.labels
        return Inputs([graph] * hops, self.features)

    def diffusion(
        self, normalization: Normalization, coefficients: Sequence[float], nodes: Nodes
    ) -> Inputs:
        return Inputs(self._spread(normalization, coefficients), self.features)

    def _spread(self, normalization: Normalization, coefficients: Sequence[float]) -> TensorMap:
        hops = len(coefficients) - 1
        return diffusion_map(
            [self.edges.matrix(normalization)] * hops if hops else [], coefficients
        )
