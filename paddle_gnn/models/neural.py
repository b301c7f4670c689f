"""A model that is one Paddle network: prepare inputs once, run the loop, compute logits."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.backend import as_array, on_device, paddle
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import Split
from paddle_gnn.models.classifier import Classifier
from paddle_gnn.nn.layers import Network
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.training import smoothing
from paddle_gnn.training.context import Context
from paddle_gnn.training.footprint import (
    encoded_memory,
    network_memory,
    require_whole,
    smoothing_memory,
)
from paddle_gnn.training.loop import Batch, Batches, Recipe, train
from paddle_gnn.training.losses import Targets, balanced_weights, prior_logits


@dataclass(frozen=True)
class Job:
    """One run of training: the nodes, what to record, and when to give up."""

    context: Context
    split: Split
    history: bool | str = False
    progress: bool | None = False
    deadline: float = math.inf
    labels: np.ndarray | None = None  # in place of the graph's


@dataclass(kw_only=True, eq=False, repr=False)
class NeuralModel(Classifier):
    """Settings that all networks share.

    Args:
        epochs, lr: None picks what suits the optimiser.
        weight_decay: the strength of an L2 term on the weights, under every optimiser. None
            makes it fall as the number of training nodes grows.
        optimizer: ``adamw``, ``adam`` or ``lbfgs``.
        patience: stop after so many epochs without a better validation loss, and restore the
            best weights. None runs every epoch and skips the validation pass.
        scaling: of the features: ``row``, ``tfidf``, ``standard``, ``none`` or ``auto``.
        normalize_adjacency: False propagates with plain A + I.
        smooth: apply Correct and Smooth, with the labels of `known_nodes`.
        device: ``cpu`` or ``gpu``.
    """

    hidden: int = 64
    layers: int = 2
    dropout: float = 0.5
    epochs: int | None = None
    lr: float | None = None
    weight_decay: float | None = None
    optimizer: str = "adam"
    patience: int | None = None
    scaling: str = "auto"
    normalize_adjacency: bool = True
    smooth: bool = False
    device: str = "cpu"

    @abstractmethod
    def build(self, rng: np.random.Generator) -> Network:
        """A new network for ``encoder`` and ``classes``."""

    @abstractmethod
    def prepare(self, context: Context, nodes: np.ndarray | None, passes: int = 1) -> Any:
        """The parameter-free work: the inputs for ``nodes``, to be used ``passes`` times."""

    @property
    def smooths(self) -> bool:
        return self.smooth

    @property
    def depth(self) -> int:
        """How many hops away the features that reach a node may be."""
        return getattr(self, "hops", self.layers)

    def layer_sizes(self, inputs: int) -> list[int]:
        return [inputs, *[self.hidden] * (self.layers - 1), len(self.classes)]

    def default_recipe(self, job: Job) -> Recipe:
        """What suits this job. The keywords that were given override it."""
        # Short rows, such as many words normalised to sum to 1, need larger weights.
        l2 = min(5e-4, 0.07 / len(job.split.train)) * min(4 * self.input_length(job), 1) ** 2
        if self.optimizer == "lbfgs":
            return Recipe("lbfgs", 50, 1.0, l2)
        if self.optimizer == "adamw":
            return Recipe("adamw", 200, 0.02, l2, epsilon=max(2 * (self.weight_decay or l2), 1e-8))
        return Recipe("adam", 200, 0.02, l2)

    def input_length(self, job: Job) -> float:
        """The typical length of a row that the first layer reads."""
        nodes = job.split.train
        rows = job.context.features.take_rows(nodes[:: 1 + len(nodes) // 256])
        values = rows.matrix if isinstance(rows, DenseMap) else rows.to_scipy().data
        return float(np.linalg.norm(values)) / rows.shape[0] ** 0.5

    def _recipe(self, job: Job) -> Recipe:
        given = {"epochs": self.epochs, "lr": self.lr, "l2": self.weight_decay}
        chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return replace(self.default_recipe(job), patience=self.patience, **chosen)

    def _fit(self, graph: Graph, history: bool | str, progress: bool | None) -> np.ndarray:
        with self._timed("prepare"):
            context = Context.for_training(
                graph, self.scaling, normalize_adjacency=self.normalize_adjacency
            )
        self.learn(Job(context, graph.split, history, progress))
        with self._timed("predict"):
            logits = self._smoothed_logits(context)
        self.notes = list(context.encoder.notes)
        return logits

    def learn(self, job: Job) -> None:
        """Train a new network on ``job.split``, and leave the test labels unread."""
        graph = job.context.graph
        self.classes, self.multilabel = graph.classes, graph.multilabel
        self.encoder = job.context.encoder
        self._check_memory(graph)
        self.recipe = self._recipe(job)
        with on_device(self.device):
            with self._timed("prepare"):
                self.network = self.build(np.random.default_rng(self.seed))
                prior = prior_logits(self.targets(job, job.split.train), len(self.classes))
                self.network.output_bias().set_value(prior)
                batches = self.batches(job, self._watched_parts(job))
            with self._timed("train"):
                watched = {part: batches[part] for part in self._watched_parts(job)}
                self.epochs_run, self.history = train(
                    self.network, self.recipe, batches["fit"], watched, job.progress, job.deadline
                )

    @property
    def input_forms(self) -> int:
        """How many arrays as large as the features the network makes of them."""
        return 0

    def memory_needed(self, graph: Graph) -> int:
        sizes, copies = self.layer_sizes(self.encoder.width), self.encoder.copies_numbers
        return network_memory(graph, sizes, self.depth, copies, self.input_forms)

    def _check_memory(self, graph: Graph) -> None:
        needed = self.memory_needed(graph)
        if self.smooth:
            features = encoded_memory(graph, self.encoder.copies_numbers)
            needed = max(needed, features + smoothing_memory(graph, len(self.classes)))
        require_whole(graph, needed, f"{self!r} on {graph.name}")
        require_memory(
            needed,
            f"Training {type(self).__name__} on {graph.num_nodes:,} nodes",
            "Write a store with `paddle-gnn convert` and train SGC on that.",
        )

    def _watched_parts(self, job: Job) -> list[str]:
        wanted = {
            "train": job.history,
            "val": job.history or self.patience,
            "test": job.history == "test",
        }
        return [part for part, want in wanted.items() if want and len(getattr(job.split, part))]

    def batches(self, job: Job, watched: list[str]) -> dict[str, Batches]:
        """A source of batches to ``fit`` on, and one for each ``watched`` part of the split."""

        def whole(nodes: np.ndarray) -> Batches:
            inputs = self.prepare(job.context, nodes, 2 * self.recipe.epochs)
            batch = Batch(inputs, self.targets(job, nodes))
            return lambda: [batch]

        sources = {part: whole(getattr(job.split, part)) for part in {"train", *watched}}
        return sources | {"fit": sources["train"]}

    def targets(self, job: Job, nodes: np.ndarray) -> Targets:
        labels = job.context.graph.labels if job.labels is None else job.labels
        if self.class_weight is None:
            return Targets(labels[nodes])
        return Targets(labels[nodes], balanced_weights(labels[job.split.train], len(self.classes)))

    def context(self, graph: Graph, kind: type[Context] = Context) -> Context:
        propagates = self.depth > 0 or self.smooth
        return kind.for_predicting(
            graph, self.encoder, propagates, normalize_adjacency=self.normalize_adjacency
        )

    def network_logits(self, context: Context, nodes: np.ndarray | None = None) -> np.ndarray:
        """The network's own output, before any smoothing."""
        with on_device(self.device), paddle.no_grad():
            return as_array(self.network(self.prepare(context, nodes)))

    def _logits(self, graph: Graph) -> np.ndarray:
        if graph.store is not None:
            self._check_memory(graph)
        return self._smoothed_logits(self.context(graph))

    def _smoothed_logits(self, context: Context) -> np.ndarray:
        graph, logits = context.graph, self.network_logits(context)
        if not self.smooth:
            return logits
        nodes = self.known_nodes(graph)
        return smoothing.Smoothing().apply(
            graph, logits, nodes, self.labels_of(graph, nodes), context.weight_unit
        )

    def _embed(self, graph: Graph, nodes: np.ndarray | None) -> np.ndarray:
        if self.layers > 1:
            return self.hidden_states(self.context(graph), nodes)
        return np.array(self.logits(graph)[slice(None) if nodes is None else nodes])

    def hidden_states(self, context: Context, nodes: np.ndarray | None) -> np.ndarray:
        """What the last layer reads."""
        with on_device(self.device), paddle.no_grad():
            hidden = as_array(self.network.embed(self.prepare(context, None)))
        return np.array(hidden if nodes is None else hidden[nodes])

    def describe(self) -> dict[str, str]:
        shape = ["hops", "alpha", "engine", "residual", "self_weight", "smooth", "input_dropout"]
        shape += ["layers", "hidden", "dropout"] if self.layers > 1 else []
        words = [
            name if value is True else f"{name} {value}"
            for name in shape
            if (value := self.settings.get(name)) or (name == "hops" and value == 0)
        ]
        recipe = self.recipe
        if recipe.batch_size:
            words.append(f"batches of {recipe.batch_size}, fanout {self.settings['fanout']}")
        return {
            "inputs": f"{self.encoder}{'' if self.normalize_adjacency else '; plain A + I'}",
            "model": ", ".join([type(self).__name__, *words]).replace("_", " "),
            "training": f"{recipe.optimizer}, {self.epochs_run} epochs, lr {recipe.lr:g}, "
            f"L2 {recipe.l2:.2g}, seed {self.seed}, {self.device}",
        }

    def _state(self) -> dict[str, Any]:
        return {
            "encoder": self.encoder.state(),
            "recipe": vars(self.recipe),
            "weights": self.network.weights(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.device = "cpu"  # wherever it was trained, it opens on any machine
        self.encoder = Encoder.from_state(state["encoder"])
        self.recipe = Recipe(**state["recipe"])
        with on_device(self.device):
            self.network = self.build(np.random.default_rng(self.seed))
            self.network.set_weights(state["weights"])
        self.network.eval()

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[phase] = self.seconds.get(phase, 0.0) + time.perf_counter() - start
