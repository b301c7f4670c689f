"""Simple Spectral Graph Convolution."""

from dataclasses import dataclass

from paddle_gnn.models.bounded import BoundedModel


@dataclass(kw_only=True, eq=False, repr=False)
class SSGC(BoundedModel):
    """A linear layer on α X + (1 - α) / K Σ_k=1..K Â^k X (Zhu and Koniusz 2021).

    Args:
        hops: K.
        alpha: the share of the node's own features. The rest are as in `NeuralModel`.
    """

    hops: int = 16
    alpha: float = 0.15

    def mixes(self) -> list[list[float]]:
        if not self.hops:
            return [[1.0]]
        return [[self.alpha] + [(1 - self.alpha) / self.hops] * self.hops]
