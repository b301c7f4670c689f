"""The baseline that ignores the graph."""

from dataclasses import dataclass

from paddle_gnn.models.hops import HopModel


@dataclass(kw_only=True, eq=False, repr=False)
class MLP(HopModel):
    """A perceptron on each node's own features. The keywords are those of `NeuralModel`."""

    layers: int = 2
    optimizer: str = "adam"

    def mixes(self) -> list[list[float]]:
        return [[1.0]]
