"""A weight for each kind of edge, by how often its two ends share a label."""

from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.features.edge_leaks import gives_label_away
from paddle_gnn.features.evidence import CERTAIN, Sample, standard_score
from paddle_gnn.graph import Graph
from paddle_gnn.graph.edge_kinds import kind_columns

_LIGHTEST = 0.05  # so that a node with no other edge still hears of its neighbours
_WORTH_WEIGHING = 0.6  # the lightest kind, at most
_LEAST_EXCESS = 0.1  # over chance, in the best kind; less is no ground for ratios
_MORE_OTHERS = 0.05
_PRIOR_EDGES = 10  # a kind with so many edges is halfway between its own share and that of all
_MOST_COMPARED = 200_000


@dataclass(frozen=True)
class KindWeights:
    """An edge weighs as the heaviest of its kinds in ``column``, or else as the ``other``.

    ``other_share`` is the share of such edges in training.
    """

    column: str
    weights: dict[str, float]
    other: float
    other_share: float

    @classmethod
    def fit(cls, graph: Graph) -> "KindWeights | None":
        """By the edges between training nodes. None unless the kinds differ beyond doubt."""
        if graph.edge_kinds is None or graph.adjacency.weights is not None:
            return None
        train, adjacency = Sample.training(graph), graph.adjacency
        is_train = np.zeros(graph.num_nodes, bool)
        is_train[train.nodes] = True
        sources, targets = adjacency.indices, adjacency.targets()
        is_first = adjacency.directed | (sources < targets)
        entries = np.flatnonzero(is_train[sources] & is_train[targets] & is_first)
        if not len(entries := entries[:: 1 + len(entries) // _MOST_COMPARED]):
            return None
        ours, theirs = train.members(targets[entries]), train.members(sources[entries])
        agree = (ours & theirs).any(axis=1)
        chance = min(float(ours.mean(axis=0) @ theirs.mean(axis=0)), 1)
        usual, columns, found = agree.mean(), graph.edge_columns, {}
        for position, first in kind_columns(columns):
            column, bits = columns[position], np.asarray(graph.edge_kinds)[entries, None]
            has = bits >> (first + np.arange(len(column.values))) & 1
            counts, shared = has.sum(axis=0), agree @ has
            statistic = np.sum((shared - usual * counts) ** 2 / np.maximum(counts, 1))
            score = standard_score(statistic / max(usual * (1 - usual), 1e-9), len(counts))
            excess = np.append((shared + _PRIOR_EDGES * usual) / (counts + _PRIOR_EDGES), usual)
            excess -= chance
            weights = (excess / max(excess.max(), 1e-9)).clip(_LIGHTEST).round(2).tolist()
            is_telling = score > CERTAIN and excess.max() > _LEAST_EXCESS
            is_telling &= min(weights) < _WORTH_WEIGHING
            if is_telling and not gives_label_away(graph, column):
                others = float(np.mean(graph.edge_kinds & _mask(first, len(counts)) == 0))
                by_kind = dict(zip(column.values, weights))
                found[score] = cls(column.name, by_kind, weights[-1], others)
        return found[max(found)] if found else None

    def __str__(self) -> str:
        lightest = sorted(self.weights, key=self.weights.__getitem__)[:8]
        listed = ", ".join(f"{value} {self.weights[value]:g}" for value in lightest)
        return f"edges are weighed by their {self.column}: {listed}; any other {self.other:g}"

    def applied(self, graph: Graph, notes: list[str]) -> Graph:
        columns, kinds = graph.edge_columns, graph.edge_kinds
        firsts = [each for each in kind_columns(columns) if columns[each[0]].name == self.column]
        if kinds is None or not firsts:
            raise InputError(
                f"The model weighs edges by their {self.column!r}, which {graph.name} lacks, or "
                "has too many edges to keep. Give edges with that column. Convert them with "
                "--for-model; in Python, load them with roles_hint=model.read_options."
            )
        (position, first), weights = firsts[0], np.zeros(len(kinds), np.float32)
        for bit, value in enumerate(columns[position].values, first):
            has = (kinds & np.uint32(1 << bit)) > 0
            np.maximum(weights, self.weights.get(value, self.other), out=weights, where=has)
        others = np.count_nonzero(weights == 0) / max(len(weights), 1)
        if others > self.other_share + _MORE_OTHERS:
            problem = (
                f"{others:.0%} of the edges have an empty {self.column!r}, or one that training "
                f"never saw, against {self.other_share:.0%} there"
            )
            if others == 1 and self.other_share < 0.5:
                raise InputError(f"{problem}. Write the kinds as in training.")
            notes.append(f"{problem}; they weigh {self.other:g}, so predictions may be off")
        weights[weights == 0] = self.other
        return replace(graph, adjacency=replace(graph.adjacency, weights=weights))


def _mask(first: int, count: int) -> np.uint32:
    return np.uint32(((1 << count) - 1) << first)
