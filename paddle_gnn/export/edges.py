"""From a raw edge list to products with Â, inside the exported program."""

from collections.abc import Sequence
from typing import Any

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.features.edge_weights import EdgeWeights


class Edges:
    """The edges as `Graph` cleans them: once each, and one self-loop.

    ``repeats`` says which weight an edge that is listed again gets: the ``max`` or the ``sum``.
    """

    def __init__(
        self,
        edges: Tensor,
        weights: Tensor,
        count: Tensor,
        directed: bool,
        repeats: str,
        trained: EdgeWeights | None,
    ) -> None:
        loops = paddle.arange(count, dtype="int64")
        sources, targets = edges[:, 0], edges[:, 1]
        keys = [targets * count + sources] + ([] if directed else [sources * count + targets])
        weights = paddle.concat([weights] * len(keys) + [paddle.ones_like(loops, "float32")])
        keys = paddle.concat([*keys, loops * count + loops])
        order = paddle.argsort(keys)
        keys, merged = paddle.unique_consecutive(paddle.gather(keys, order), return_inverse=True)
        merge = paddle.geometric.segment_sum if repeats == "sum" else paddle.geometric.segment_max
        weights = merge(paddle.gather(weights, order), merged)
        self.sources, self.targets = keys % count, keys // count
        self.is_loop = self.sources == self.targets
        if trained is not None:
            weights = weights / _unit(trained, paddle.where(self.is_loop, 0 * weights, weights))
        self.weights = paddle.where(self.is_loop, paddle.ones_like(weights), weights)
        scale = paddle.rsqrt(self.total(self.weights))
        self.normalized = (
            self.weights * paddle.gather(scale, self.sources) * paddle.gather(scale, self.targets)
        )

    def total(self, per_edge: Tensor) -> Tensor:
        """For each node, the sum over the edges that end at it."""
        return paddle.geometric.segment_sum(per_edge, self.targets)

    def hop(self, rows: Tensor, normalize: bool = True) -> Tensor:
        weights = (self.normalized if normalize else self.weights).unsqueeze(1)
        return paddle.geometric.send_ue_recv(rows, weights, self.sources, self.targets, "mul")


def _unit(trained: EdgeWeights, weights: Tensor) -> Tensor:
    """`EdgeWeights.unit_of`."""
    weights = weights.astype("float64")
    positive = (weights > 0).astype("float64")
    count, logs = positive.sum().clip(min=1), (weights + (1 - positive)).log()
    mean = logs.sum() / count
    deviation = (((logs - mean) * (logs - mean) * positive).sum() / count).sqrt()
    is_other = trained.is_other_unit(count, mean, deviation)
    return paddle.where(is_other, mean, 0 * mean + trained.mean).exp().astype("float32")


def diffuse(edges: Any, rows: Tensor, mix: Sequence[float], normalize: bool = True) -> Tensor:
    """Σ_k ``mix[k]`` Â^k ``rows``. With a single term, ``edges`` may be None."""
    total = rows * mix[-1]
    for coefficient in reversed(mix[:-1]):
        total = edges.hop(total, normalize)
        if coefficient:
            total = total + rows * coefficient
    return total
