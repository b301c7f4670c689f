"""`Aggregates` and a `Forest`, inside the exported program."""

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.export.edges import Edges
from paddle_gnn.export.features import constant
from paddle_gnn.nn.tensor_maps import TensorMap
from paddle_gnn.training.fitted import FittedTrees
from paddle_gnn.trees.aggregates import STEPS, label_shares

_TREES_AT_ONCE = 128  # each takes some 50 bytes for each node
_FAR = 1e30


class TreeProgram(paddle.nn.Layer):
    def __init__(self, model: FittedTrees) -> None:
        super().__init__()
        self.aggregates, forest = model.aggregates, model.forest
        columns, prior = self.aggregates.columns, self.aggregates.prior
        self.picks = constant(np.arange(model.encoder.width)[:, None], "int64")
        self.chosen, self.scales = constant(columns, "int64"), constant(self.aggregates.scales)
        self.prior = None if prior is None else constant(prior)
        self.columns, self.roots = (
            constant(forest.columns, "int64"),
            constant(forest.roots, "int64"),
        )
        self.below = constant(forest.children.ravel(), "int64")
        self.thresholds, self.values = constant(forest.thresholds), constant(forest.values)
        self.heads = constant(np.tile(forest.heads, (len(forest.roots) // len(forest.heads), 1)))
        self.depth, self.trees = forest.depth, len(forest.roots)

    def forward(self, features: TensorMap, edges: Edges, labels: Tensor | None) -> Tensor:
        table, parts = self._table(features, edges, labels), []
        for start in range(0, self.trees, _TREES_AT_ONCE):
            some = slice(start, min(start + _TREES_AT_ONCE, self.trees))
            nodes = paddle.zeros_like(table[:, :1], "int64") + self.roots[some]
            for _ in range(self.depth):
                cells = paddle.index_sample(table, _at(self.columns, nodes))
                is_above = (cells > _at(self.thresholds, nodes)).astype("int64")
                nodes = _at(self.below, nodes + nodes + is_above)
            parts.append(_at(self.values, nodes) @ self.heads[some])
        return paddle.add_n(parts)

    def _table(self, features: TensorMap, edges: Edges, labels: Tensor | None) -> Tensor:
        """`Neighbourhoods.table`."""
        hops, detailed = self.aggregates.hops, self.aggregates.detailed
        groups = [own := features((self.picks == self.chosen).astype("float32")) * self.scales]
        if hops:
            mean, loops = edges.matrix("mean"), edges.is_loop.astype("float32").unsqueeze(1)
            counts = edges.total(1 - loops)
            groups.append(means := mean(own))
            if detailed:
                cells, ends = own[:, :detailed], (edges.sources, edges.targets)
                for far, extreme in ((_FAR, "min"), (-_FAR, "max")):
                    found = paddle.geometric.send_ue_recv(cells, loops * far, *ends, "add", extreme)
                    groups.append(found * counts.clip(max=1))
                groups.append(mean(cells * cells) - means[:, :detailed].square())
            groups += [counts.log1p(), mean(counts.log1p())] + [mean(means)] * (hops > 1)
        if self.prior is not None:
            groups += label_shares(near := mean(labels), self.prior)
            if hops > 1:
                groups += label_shares(mean(near) - edges.round_trips(mean) * labels, self.prior)
        return (paddle.concat(groups, axis=1) * STEPS).round()


def _at(values: Tensor, places: Tensor) -> Tensor:
    return paddle.gather(values, places.flatten()).reshape([-1, places.shape[1]])
