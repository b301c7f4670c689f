"""Scalable Inception Graph Networks."""

from dataclasses import dataclass

import numpy as np

from paddle_gnn.graph.columns import Matrix
from paddle_gnn.models.precomputed import PrecomputedModel


@dataclass(kw_only=True, eq=False, repr=False)
class SIGN(PrecomputedModel):
    """Frasca et al. 2020, "SIGN: Scalable Inception Graph Neural Networks".

        Y = softmax([X, Â X, ..., Â^K X] W + b)

    X is [N, F] and W [(K + 1) F, C]. Each hop has weights of its own, so neighbours that tend to
    differ can count against a class.

    Args:
        hops: K. With ``layers=2`` it has the paper's hidden layer. The rest are as in
            `PrecomputedModel`.
    """

    hops: int = 2

    def propagate(self, adjacency: Matrix, features: Matrix) -> Matrix:
        hops = [features]
        for _ in range(self.hops):
            hops.append(adjacency @ hops[-1])
        return np.hstack(hops)
