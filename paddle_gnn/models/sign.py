"""Scalable Inception Graph Networks."""

from dataclasses import dataclass

from paddle_gnn.models.bounded import BoundedModel


@dataclass(kw_only=True, eq=False, repr=False)
class SIGN(BoundedModel):
    """A layer on [X, Â X, ..., Â^K X], side by side (Frasca et al. 2020).

    Each hop has weights of its own, so neighbours that tend to differ can count against a class.

    Args:
        hops: K.
        layers: 1 is linear; more put hidden layers on top. The rest are as in `NeuralModel`.
    """

    hops: int = 2

    def mixes(self) -> list[list[float]]:
        return [[0.0] * hop + [1.0] for hop in range(self.hops + 1)]
