"""The baseline that ignores the graph."""

from dataclasses import dataclass

from paddle_gnn.graph.columns import Matrix
from paddle_gnn.models.precomputed import PrecomputedModel


@dataclass(kw_only=True, eq=False, repr=False)
class MLP(PrecomputedModel):
    """A multilayer perceptron on each node's own features X [N, F].

        Y = softmax(ReLU(X W0 + b0) W1 + b1),  with W0 [F, hidden] and W1 [hidden, C]

    The keywords are those of `PrecomputedModel`.
    """

    layers: int = 2
    optimizer: str = "adam"

    def propagate(self, adjacency: Matrix, features: Matrix) -> Matrix:
        return features
