"""Simple Graph Convolution."""

from dataclasses import dataclass

from paddle_gnn.graph.columns import Matrix
from paddle_gnn.models.precomputed import PrecomputedModel


@dataclass(kw_only=True, eq=False, repr=False)
class SGC(PrecomputedModel):
    """Wu et al. 2019, "Simplifying Graph Convolutional Networks".

        Y = softmax(Â^K X W + b),  where Â = D̃^-1/2 (A + I) D̃^-1/2

    X [N, F] is the encoded features; word counts are row-normalised. Â^K X is computed once, on
    sparse matrices. W [F, C] and b [C] are one ``paddle.nn.Linear``, trained with AdamW.

    `fit` starts in ``model.py``, builds the layer in ``network.py``, gets Â^K X in
    ``precomputed.py`` and steps the optimiser in ``training/loop.py``. `paddle_gnn.reference`
    has the same model on one screen.

    Args:
        hops: K. The other keywords are those of `PrecomputedModel`.
    """

    hops: int = 2

    def propagate(self, adjacency: Matrix, features: Matrix) -> Matrix:
        # `PrecomputedModel` turns this formula into products with only the rows that it needs.
        for _ in range(self.hops):
            features = adjacency @ features
        return features
