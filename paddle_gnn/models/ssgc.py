"""Simple Spectral Graph Convolution."""

from dataclasses import dataclass

from paddle_gnn.graph.columns import Matrix
from paddle_gnn.models.precomputed import PrecomputedModel


@dataclass(kw_only=True, eq=False, repr=False)
class SSGC(PrecomputedModel):
    """Zhu and Koniusz 2021, "Simple Spectral Graph Convolution".

        Y = softmax((α X + (1 - α) / K Σ_k=1..K Â^k X) W + b)

    The mean of many hops reaches far without drowning what is near. X is [N, F] and W [F, C].

    Args:
        hops: K.
        alpha: the share of the node's own features. The rest are as in `PrecomputedModel`.
    """

    hops: int = 16
    alpha: float = 0.15

    def propagate(self, adjacency: Matrix, features: Matrix) -> Matrix:
        hop, total = features, self.alpha * features
        for _ in range(self.hops):
            hop = adjacency @ hop
            total = total + (1 - self.alpha) / self.hops * hop
        return total if self.hops else features
