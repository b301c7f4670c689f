"""From a raw edge list to products with Â, inside the exported program."""

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.features.edge_weights import EdgeWeights
from paddle_gnn.nn.tensor_maps import EdgeList
from paddle_gnn.propagation.sparse import Normalization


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
        self.keys, self.count = keys, count
        self.sources, self.targets = keys % count, keys // count
        self.is_loop = self.sources == self.targets
        if trained is not None:
            weights = weights / _unit(trained, paddle.where(self.is_loop, 0 * weights, weights))
        self.weights = paddle.where(self.is_loop, paddle.ones_like(weights), weights)

    def total(self, per_edge: Tensor) -> Tensor:
        """For each node, the sum over the edges that end at it."""
        return paddle.geometric.segment_sum(per_edge, self.targets)

    def round_trips(self, matrix: EdgeList) -> Tensor:
        """The diagonal of the matrix's square, as a column."""
        reverse = self.sources * self.count + self.targets
        places = paddle.searchsorted(self.keys, reverse)  # the last loop has the greatest key
        exists = (paddle.gather(self.keys, places) == reverse).astype("float32").unsqueeze(1)
        return self.total(matrix.values * paddle.gather(matrix.values, places) * exists)

    def matrix(self, normalization: Normalization = "symmetric") -> EdgeList:
        values = self.weights
        if normalization == "symmetric":
            scale = paddle.rsqrt(self.total(values))
            values = (
                values * paddle.gather(scale, self.sources) * paddle.gather(scale, self.targets)
            )
        elif normalization == "mean":
            values = values * (1 - self.is_loop.astype("float32"))
            values = values / paddle.gather(self.total(values), self.targets).clip(min=1e-30)
        return EdgeList(self.sources, self.targets, values.unsqueeze(1))


def _unit(trained: EdgeWeights, weights: Tensor) -> Tensor:
    """`EdgeWeights.unit_of`."""
    weights = weights.astype("float64")
    positive = (weights > 0).astype("float64")
    count, logs = positive.sum().clip(min=1), (weights + (1 - positive)).log()
    mean = logs.sum() / count
    deviation = (((logs - mean) * (logs - mean) * positive).sum() / count).sqrt()
    is_other = trained.is_other_unit(count, mean, deviation)
    return paddle.where(is_other, mean, 0 * mean + trained.mean).exp().astype("float32")
