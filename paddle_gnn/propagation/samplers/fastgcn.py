"""FastGCN."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from paddle_gnn.propagation.samplers.sampler import LayerSampler
from paddle_gnn.propagation.sparse import SparseMap


class FastGCNSampler(LayerSampler):
    """Chen, Ma and Xiao 2018: each layer has ``fanout`` nodes for each of the next one's, in all.

    Node u is drawn with a chance in proportion to |Â[:, u]|², and its column is divided by that
    chance. As in the authors' code, only neighbours of the next layer are drawn, and the first
    layer is exact. Unlike there, each node is drawn by itself, so that the division is exactly
    unbiased; and a layer keeps the next one's nodes.
    """

    usual_fanout, exact_first = 4, True

    @cached_property
    def importance(self) -> np.ndarray:
        factors = ("values", "row_scale", "column_scale")
        squares = {
            x: np.square(own) for x in factors if (own := getattr(self.matrix, x)) is not None
        }
        ones = np.ones((self.matrix.shape[0], 1), np.float32)
        return replace(self.matrix, **squares).multiply_transposed(ones)[:, 0] + np.float32(1e-30)

    def rows(self, targets: np.ndarray) -> SparseMap:
        rows = self.matrix.take_rows(targets)
        is_near = np.zeros(rows.num_columns, bool)
        is_near[rows.indices], is_near[targets] = True, False
        near, wanted = np.flatnonzero(is_near), self.fanout * len(targets)
        chances = self.importance[near] * (wanted / (self.importance[near].sum(dtype=float) or 1))
        chances = np.ones(len(near)) if len(near) <= wanted else chances.clip(max=1)
        is_drawn = self.rng.random(len(near)) < chances

        factors = np.zeros(rows.num_columns, np.float32)
        factors[near[is_drawn]], factors[targets] = 1 / chances[is_drawn], 1
        values = factors[rows.indices] * (1 if rows.values is None else rows.values)
        kept = np.flatnonzero(values)
        indptr = kept.searchsorted(rows.indptr)
        return replace(rows, indptr=indptr, indices=rows.indices[kept], values=values[kept])
