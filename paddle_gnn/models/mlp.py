"""The baseline that ignores the graph."""

from dataclasses import dataclass

from paddle_gnn.models.bounded import BoundedModel


@dataclass(kw_only=True, eq=False, repr=False)
class MLP(BoundedModel):
    """A perceptron on each node's own features. The keywords are those of `NeuralModel`."""

    layers: int = 2
    optimizer: str = "adam"

    def mixes(self) -> list[list[float]]:
        return [[1.0]]
