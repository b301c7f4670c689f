"""Simple Graph Convolution."""

from dataclasses import dataclass

from paddle_gnn.models.bounded import BoundedModel


@dataclass(kw_only=True, eq=False, repr=False)
class SGC(BoundedModel):
    """softmax(Â^K X W + b): one ``paddle.nn.Linear`` on propagated features (Wu et al. 2019).

    Args:
        hops: K. The other keywords are those of `NeuralModel`.
    """

    hops: int = 2

    def mixes(self) -> list[list[float]]:
        return [[0.0] * self.hops + [1.0]]
