"""The table that the trees read: a node's columns, its neighbours', and their known labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.features.layout import as_matrix, take_columns, to_dense
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.training.context import Context
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.trees.columns import choose_columns

# Cells are rounded to so many steps in a standard deviation. Sums that differ by rounding alone
# must not fall on two sides of a split. It is not round, so that no usual fraction falls halfway.
STEPS = 997.37
PRIOR_MASS = 1e-3
_FOLDS = 5
_ROWS_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class Aggregates:
    """What is fitted.

    Attributes:
        columns, scales: encoded features, and what gives each a standard deviation of 1.
        detailed: so many of the first also get their least, greatest and variance.
        hops: 0 for a node's own columns alone, 1 or 2.
        prior: the mean of the training labels' indicators; None where labels are not read.
    """

    columns: np.ndarray
    scales: np.ndarray
    detailed: int
    hops: int
    prior: np.ndarray | None

    @classmethod
    def fit(cls, context: Context, hops: int, known: KnownLabels | None) -> "Aggregates":
        if "tree columns" not in context.cache:
            columns, detailed = choose_columns(context)
            some = np.arange(0, (count := context.graph.num_nodes), 1 + count // _ROWS_AT_ONCE)
            spreads = _dense(context, some, columns).std(axis=0)
            scales = 1 / np.where(spreads > 1e-6, spreads, np.float32(1))
            context.cache["tree columns"] = columns, scales, detailed
        prior = known.indicators.mean(axis=0).astype(np.float32) if known and hops else None
        return cls(*context.cache["tree columns"], hops, prior)  # type: ignore[call-arg]

    @property
    def layout(self) -> list[tuple[str, int]]:
        """The table's groups of columns: what each is, and its width."""
        count, detailed = len(self.columns), self.detailed
        first = [("mean", count), ("least", detailed), ("greatest", detailed)]
        first += [("variance", detailed), ("degree", 1), ("mean degree", 1)]
        groups = [("own", count), *first * (self.hops > 0), *[("far", count)] * (self.hops > 1)]
        if self.prior is not None:
            groups += [
                (name, len(self.prior) + 1) for name in ("labels", "far labels")[: self.hops]
            ]
        return groups

    @property
    def width(self) -> int:
        return sum(width for _, width in self.layout)


def label_shares(sums: Any, prior: Any) -> list[Any]:
    """From means of `KnownLabels.signal`: the mean of the known labels, and the share known."""
    return [(sums[:, :-1] + PRIOR_MASS * prior) / (sums[:, -1:] + PRIOR_MASS), sums[:, -1:]]


class Neighbourhoods:
    """`Aggregates` on one graph. Any rows of the table can then be made."""

    def __init__(self, aggregates: Aggregates, context: Context) -> None:
        self.aggregates, self.context = aggregates, context

    @cached_property
    def own(self) -> np.ndarray:
        count, aggregates = self.context.graph.num_nodes, self.aggregates
        out = np.empty((count, len(aggregates.columns)), np.float32)
        for start in range(0, count, _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, count))
            out[rows] = _dense(self.context, rows, aggregates.columns) * aggregates.scales
        return out

    @cached_property
    def matrix(self) -> SparseMap:
        return self.context.matrix("mean").for_reuse()

    @cached_property
    def means(self) -> np.ndarray:
        return self.matrix.multiply(self.own)

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.log1p(self.context.graph.adjacency.neighbour_counts(), dtype=np.float32)[:, None]

    @cached_property
    def _detailed(self) -> tuple[np.ndarray, np.ndarray]:
        cells = np.ascontiguousarray(self.own[:, : self.aggregates.detailed])
        return cells, np.hstack([cells * cells, self.degrees])

    def table(self, nodes: np.ndarray, labels: list[np.ndarray]) -> np.ndarray:
        """``labels`` has these nodes' rows of `label_hops` or `labels_out_of_fold`."""
        from paddle_gnn.trees.kernels import find_extremes

        aggregates, groups = self.aggregates, [self.own[nodes]]
        if aggregates.hops:
            around, (cells, squares) = self.matrix.take_rows(nodes), self._detailed
            means, moments = self.means[nodes], around.multiply(squares)
            extremes = np.empty((len(nodes), 2 * aggregates.detailed), np.float32)
            edges = self.matrix.indptr, self.matrix.indices
            run_blocks(
                lambda at, end: find_extremes(*edges, cells, nodes[at:end], extremes[at:end]),
                even_bounds(len(nodes), 4 * around.num_entries * aggregates.detailed),
            )
            variances = moments[:, :-1] - means[:, : aggregates.detailed] ** 2
            groups += [means, extremes, variances, self.degrees[nodes], moments[:, -1:]]
            groups += [around.multiply(self.means)] if aggregates.hops > 1 else []
        groups += [each for sums in labels for each in label_shares(sums, aggregates.prior)]
        table = np.hstack(groups)
        return np.rint(np.multiply(table, STEPS, table), table)

    def label_hops(self, known: KnownLabels | None) -> list[np.ndarray]:
        """For every node, means of the labels at each hop. None has a trace of its own."""
        if known is None or self.aggregates.prior is None:
            return []
        hops = [self.matrix.multiply(signal := known.signal())]
        if self.aggregates.hops > 1:
            there = self.matrix.take_rows(known.nodes).to_scipy()
            back = self.matrix.to_scipy()[:, known.nodes].T
            hops.append(self.matrix.multiply(hops[0]))
            hops[1][known.nodes] -= there.multiply(back).sum(axis=1)[:, None] * signal[known.nodes]
        return hops

    def labels_out_of_fold(
        self, known: KnownLabels | None, chosen: np.ndarray, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """`label_hops` for the ``chosen`` of the known nodes, each without a whole fold's labels.

        Taking out a node's own label alone would leave a gap that gives it away, wherever nodes
        share their neighbours.
        """
        if known is None or self.aggregates.prior is None:
            return []
        shape = len(chosen), len(self.aggregates.prior) + 1
        hops = [np.empty(shape, np.float32) for _ in range(self.aggregates.hops)]
        folds = rng.permutation(len(known.nodes)) % _FOLDS
        for fold in range(_FOLDS):
            rows, sums = folds[chosen] == fold, known.signal(folds != fold)
            for out in hops:
                sums = self.matrix.multiply(sums)
                out[rows] = sums[known.nodes[chosen[rows]]]
        return hops


def _dense(context: Context, nodes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return to_dense(take_columns(as_matrix(context.features.take_rows(nodes)), columns))
