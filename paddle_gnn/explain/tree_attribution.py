"""What the splits of boosted trees add to a logit, summed by node and by feature."""

import numpy as np

from paddle_gnn.explain.attribution import DEGREES, LABELS, Attribution
from paddle_gnn.graph import Graph
from paddle_gnn.propagation.surroundings import surroundings
from paddle_gnn.training.fitted import FittedTrees
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.trees.aggregates import Neighbourhoods


class TreePass:
    """`LocalPass` for trees. Their table is made from sums over the whole graph."""

    def __init__(
        self, model: FittedTrees, graph: Graph, nodes: np.ndarray, known: KnownLabels | None
    ) -> None:
        self._model, self._nodes, self._known = model, nodes, known
        self._around = around = Neighbourhoods(model.aggregates, model.context(graph, known))
        self._table = around.table(nodes, [each[nodes] for each in around.label_hops(known)])
        self.logits = model.forest.logits(self._table)

    def attribute(self, weights: np.ndarray) -> Attribution:
        """Only a single node's total is split among its neighbours."""
        aggregates = self._model.aggregates
        totals = self._model.forest.contributions(self._table, weights).sum(axis=0)
        names, widths = zip(*aggregates.layout)
        groups = dict(zip(names, np.split(totals, np.cumsum(widths[:-1]))))
        by_feature = np.zeros((2, self._model.encoder.width + 2))
        for name, values in groups.items():
            row = int(name not in ("own", "degree"))
            if name.endswith(("labels", "degree")):
                by_feature[row, LABELS if name.endswith("labels") else DEGREES] += values.sum()
            else:
                by_feature[row, aggregates.columns[: len(values)]] += values
        if len(self._nodes) > 1:
            return Attribution(self._nodes[:0], self._nodes[:0], np.zeros(0), by_feature)
        if not self._around.degrees[self._nodes[0]]:  # having no neighbours is all that counts
            by_feature[0, DEGREES], by_feature[1] = by_feature[0, DEGREES] + by_feature[1].sum(), 0
        absent = aggregates.columns[self._around.own[self._nodes[0]] == 0]
        return Attribution(*self._by_node(groups), by_feature, absent)

    def _by_node(self, groups: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An extreme is owed to the neighbours that have it, and a mean to those that pull it."""
        context, hops = self._around.context, self._model.aggregates.hops
        reach = surroundings(
            context.graph.adjacency, self._nodes, hops, "mean", context.weight_unit
        )
        is_centre = (reach.distances == 0).astype(np.float32)[:, None]
        near = reach.matrix.multiply_transposed(is_centre)
        far, cells = reach.matrix.multiply_transposed(near), self._around.own[reach.nodes]
        is_known = np.isin(reach.nodes, self._known.nodes if self._known else [])[:, None]
        is_known &= is_centre == 0
        deviations, by_node = cells - self._around.own.mean(axis=0), np.zeros(len(cells))
        for name, values in groups.items():
            pulls = far if name.startswith("far") else near
            if name in ("own", "degree"):
                pulls = is_centre
            elif name in ("mean", "far"):
                pulls = pulls * np.maximum(deviations * np.sign(pulls.T @ deviations), 0)
            elif name in ("least", "greatest"):
                signed = cells[:, : len(values)] * (1 if name == "greatest" else -1)
                pulls = (signed == np.where(near > 0, signed, -np.inf).max(axis=0)) & (near > 0)
            elif name.endswith("labels"):
                pulls = pulls * is_known
            # What no neighbour accounts for, such as having none, is the node's own.
            pulls = np.broadcast_to(pulls + 1e-20 * is_centre, (len(cells), len(values)))
            by_node += pulls / pulls.sum(axis=0, dtype=float) @ values
        return reach.nodes, reach.distances, by_node
