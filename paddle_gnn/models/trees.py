"""Gradient-boosted trees on neighbourhood aggregates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import PARTS, Split
from paddle_gnn.models.model import Model
from paddle_gnn.training import footprint
from paddle_gnn.training.context import Context, Nodes
from paddle_gnn.training.job import Job
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.trees.aggregates import Aggregates, Neighbourhoods
from paddle_gnn.trees.boosting import Examples, Growth, grow
from paddle_gnn.trees.forest import Forest

MOST_ROUNDS = 1000
_MOST_WATCHED = 20_000
_CELLS_AT_ONCE = 1 << 23
# One training node in so many is also shown without any label around it, as on a new graph.
_WITHOUT_LABELS = 6


@dataclass(kw_only=True, eq=False, repr=False)
class Trees(Model):
    """LightGBM on a table with a row for each node.

    It has the node's own columns; their mean, least, greatest and variance over its neighbours;
    their mean two hops away; degrees; and the known labels one and two hops away.

    Args:
        hops: 0 reads the node's own columns alone, and 1 adds its neighbours.
        neighbour_labels: read the labels of `known_nodes`. No node reads its own.
        epochs: the most rounds of boosting. It keeps the one with the best validation loss.
            Without validation nodes, None lets a fifth of the training nodes decide.
        lr, leaves: of each tree.
        random_splits: try one random threshold in each column (Geurts et al. 2006).
        max_rows: train on a sample of so many nodes at most.
        weigh_edge_kinds: as in `NetworkModel`.

    Attributes after `fit`:
        aggregates, forest: the table's columns, and the trees.
    """

    hops: int = 2
    neighbour_labels: bool = True
    epochs: int | None = None
    lr: float = 0.08
    leaves: int = 12
    random_splits: bool = False
    max_rows: int = 200_000
    weigh_edge_kinds: bool = False

    @property
    def encoding(self) -> dict[str, Any]:
        return {"text_model": self.text_model, "weigh_edge_kinds": self.weigh_edge_kinds}

    def weighted_members(self) -> list[tuple["Trees", float]]:
        return [(self, 1.0)]

    def _fit(self, graph: Graph, history: bool | str, progress: bool | None) -> np.ndarray:
        grown: Context | None = vars(self).pop("grown_in", None)
        with self._timed("prepare"):
            context = self.prepare(grown or Context.for_training(graph, **self.encoding), progress)
        self.notes = list(self.encoder.notes)
        job = Job(context, graph.split, graph.labels, balanced=bool(self.class_weight))
        if grown is None:
            self.fit_forest(job)
        self.epochs_run = len(self.forest.roots) // len(self.forest.heads)
        for part in PARTS[: 2 * bool(history) + (history == "test")]:
            if len(nodes := getattr(graph.split, part)):
                self._record(part, self._examples(job, nodes))
        with self._timed("predict"):
            return self.outputs(context, job.known)

    def prepare(self, context: Context, progress: bool | None = False) -> Context:
        self._adopt_labels(graph := context.graph)
        self.encoder = context.encoder
        needed = footprint.trees_memory(graph, min(len(graph.split.train), self.max_rows))
        footprint.require_whole(graph, needed, f"{self!r} on {graph.name}")
        require_memory(needed, f"{self!r} on {graph.num_nodes:,} nodes", "Train SGC instead.")
        return replace(context, progress=progress)

    def fit_forest(self, job: Job) -> None:
        """Train on ``job.split``, and leave the test labels unread."""
        split, rng = job.split, np.random.default_rng(self.seed)
        rounds, context = self.epochs, job.context
        if rounds is None and not len(split.val) and len(split.train) >= 10:
            val, rest = np.split(rng.permutation(split.train), [len(split.train) // 5])
            self.fit_forest(replace(job, split=Split(np.sort(rest), np.sort(val), val[:0])))
            rounds = self.epochs_run
        with self._timed("prepare"):
            known = job.known if self.neighbour_labels else None
            self.aggregates = Aggregates.fit(
                context, self.hops * (context.graph.num_edges > 0), known
            )
            around = self.neighbourhoods(context)
            rows = np.sort(rng.permutation(len(split.train))[: self.max_rows])
            labels = around.labels_out_of_fold(known, rows, rng)
            bare = rng.permutation(rows)[: len(rows) // _WITHOUT_LABELS * bool(labels)]
            labels = [np.pad(each, [(0, len(bare)), (0, 0)]) for each in labels]
            nodes = split.train[np.append(rows, bare)]
            train = Examples(around.table(nodes, labels), job.targets(nodes))
            watched = self._examples(job, split.val) if len(split.val) else None
        with self._timed("train"):
            rounds = rounds or (MOST_ROUNDS if watched else 100)
            growth = Growth(rounds, self.lr, self.leaves, self.random_splits, self.seed)
            self.forest = grow(train, watched, growth, job.pace, context.progress)
            self.epochs_run = len(self.forest.roots) // len(self.forest.heads)

    def _examples(self, job: Job, nodes: np.ndarray) -> Examples:
        nodes, around = nodes[:: 1 + len(nodes) // _MOST_WATCHED], self.neighbourhoods(job.context)
        labels = [hop[nodes] for hop in around.label_hops(job.known)]
        return Examples(around.table(nodes, labels), job.targets(nodes))

    def keep_for_fit(self, context: Context) -> None:
        """The next `fit` is on this graph and split, so it need not grow the same trees again."""
        self.grown_in = context

    def _record(self, part: str, examples: Examples) -> None:
        (table, targets), logits = examples, np.float32(0)
        losses = self.history[f"{part}_loss"] = []
        scores = self.history[f"{part}_accuracy"] = []
        for trees in self.forest.rounds():
            logits = logits + trees.logits(table)
            losses.append(targets.loss(logits)[0])
            scores.append(self.task.score(targets.labels, self.task.decide(logits)))

    def context(self, graph: Graph, known: KnownLabels | None = None) -> Context:
        footprint.require_whole(graph, footprint.trees_memory(graph, 0), f"Trees on {graph.name}")
        return Context.for_predicting(graph, self.encoder, self.aggregates.hops > 0, known)

    def neighbourhoods(self, context: Context) -> Neighbourhoods:
        """The models of a search share their sums over the graph."""
        around = Neighbourhoods(self.aggregates, context)
        shared = context.cache.get("neighbourhoods")
        if shared is not None:
            vars(around).update(vars(shared) | {"aggregates": self.aggregates})
        context.cache["neighbourhoods"] = around
        return around

    def outputs(
        self, context: Context, known: KnownLabels | None, nodes: Nodes = None
    ) -> np.ndarray:
        nodes = np.arange(context.graph.num_nodes) if nodes is None else nodes
        assert known is not None or not self.reads_labels
        around = self.neighbourhoods(context)
        hops, pieces = (
            around.label_hops(known),
            1 + len(nodes) * self.aggregates.width // _CELLS_AT_ONCE,
        )
        tables = (around.table(x, [hop[x] for hop in hops]) for x in np.array_split(nodes, pieces))
        return np.vstack(list(map(self.forest.logits, tables)))

    def raw_logits(self, graph: Graph, known: KnownLabels | None) -> np.ndarray:
        return self.outputs(self.context(graph, known), known)

    def _embed(self, graph: Graph, nodes: Nodes, known: KnownLabels | None) -> np.ndarray:
        return self.outputs(self.context(graph, known), known, nodes)

    @property
    def reads_labels(self) -> bool:
        return self.aggregates.prior is not None or super().reads_labels

    @property
    def depth(self) -> int:
        return self.aggregates.hops

    def describe(self) -> dict[str, str]:
        self._require_fitted()
        words = [f"hops {self.aggregates.hops}", f"{self.aggregates.width:,} columns"]
        words += ["neighbour labels"] * (self.aggregates.prior is not None)
        words += ["weigh edge kinds"] * self.weigh_edge_kinds
        return {
            "inputs": str(self.encoder),
            "model": ", ".join(["Trees", *words]),
            "training": f"LightGBM, {self.epochs_run} rounds, lr {self.lr:g}, {self.leaves} leaves"
            f"{', random splits' * self.random_splits}, seed {self.seed}",
        }

    def _state(self) -> dict[str, Any]:
        return {
            "encoder": self.encoder.state(),
            "aggregates": vars(self.aggregates),
            "forest": vars(self.forest),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.encoder = Encoder.from_state(state["encoder"])
        self.aggregates, self.forest = Aggregates(**state["aggregates"]), Forest(**state["forest"])
        self.forest.check(self.aggregates.width)
