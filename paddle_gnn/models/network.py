"""A model that is one Paddle network: encode the graph, train the network, compute logits."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from paddle_gnn.backend import paddle
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.words import Words
from paddle_gnn.graph import Graph
from paddle_gnn.graph.extended import Extended
from paddle_gnn.models.model import Model
from paddle_gnn.models.nearby import nearby_context, reads_rows_alone
from paddle_gnn.nn.devices import as_array, on_device
from paddle_gnn.nn.network import Inputs, Network
from paddle_gnn.nn.weights import get_weights, set_weights
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.propagation.sparse import Normalization
from paddle_gnn.training import footprint, loop
from paddle_gnn.training.context import Context, GraphView, Nodes, Workload
from paddle_gnn.training.disk_context import choose_context
from paddle_gnn.training.job import Job
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.loop import Batch, Batches
from paddle_gnn.training.optimizers import Recipe
from paddle_gnn.training.smoothing import Smoothing

_DESCRIBED = ("hops", "alpha", "heads", "engine", "residual", "self_weight", "norm", "smooth")
# Rows that sum to 1 are shorter than this where they have over 40 words or so.
_SHORT_ROW = 0.16
_FEW_NEARBY = 1500


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkModel(Model):
    """The keywords that all networks share.

    Args:
        epochs, lr: None picks what suits the optimiser.
        weight_decay: the strength of an L2 term on the weights, under every optimiser. None
            makes it fall as the number of training nodes grows.
        optimizer: ``adamw``, ``adam`` or ``lbfgs``.
        patience: stop after so many epochs without a better validation loss, and restore the
            best weights. None runs every epoch and skips the validation pass.
        scaling: of the features: ``row``, ``tfidf``, ``standard``, ``none`` or ``auto``.
        structure: add degrees and node identities to the other features.
        weigh_edge_kinds: weigh each kind of edge by how often its ends share a label.
        smooth: apply Correct and Smooth, with the labels of `known_nodes`.

    Attributes after `fit`:
        network: the ``paddle.nn.Layer``.
        recipe: how it was optimised, with every default filled in.
    """

    epochs: int | None = None
    lr: float | None = None
    weight_decay: float | None = None
    optimizer: str = "adam"
    patience: int | None = None
    scaling: str = "auto"
    structure: bool = False
    weigh_edge_kinds: bool = False
    smooth: bool = False

    @abstractmethod
    def make_network(self, rng: np.random.Generator) -> paddle.nn.Layer:
        """A new one, from the ``encoder``'s width to the ``task``'s outputs."""

    @abstractmethod
    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs:
        """What the network is given for ``nodes``, to be used ``passes`` times."""

    @abstractmethod
    def workload(self, graph: Graph) -> Workload: ...

    @property
    @abstractmethod
    def depth(self) -> int | None:
        """How many hops away the features that reach a node may be; None if that is unknown."""

    @property
    def normalization(self) -> Normalization:
        return "symmetric" if getattr(self, "normalize_adjacency", True) else "none"

    @property
    def is_linear(self) -> bool:
        """Whether the logits are linear in the features."""
        return getattr(self, "layers", None) == 1

    @property
    def encoding(self) -> dict[str, Any]:
        """The keywords that decide the features."""
        return {
            name: getattr(self, name)
            for name in ("scaling", "structure", "text_model", "weigh_edge_kinds")
        }

    def weighted_members(self) -> list[tuple["NetworkModel", float]]:
        return [(self, 1.0)]

    def _fit(self, graph: Graph, history: bool | str, progress: bool | None) -> np.ndarray:
        with self._timed("prepare"):
            context = self.prepare(Context.for_training(graph, **self.encoding), progress)
        self.notes = list(self.encoder.notes)
        wanted = {"train": history, "val": history or self.patience, "test": history == "test"}
        watched = tuple(part for part in wanted if wanted[part] and len(getattr(graph.split, part)))
        job = Job(context, graph.split, graph.labels, watched, bool(self.class_weight))
        known = job.known if self.reads_labels else None
        with context.at_work():
            self.fit_network(job)
            with self._timed("predict"):
                return self._smoothed(graph, self.outputs(context, known), known)

    def prepare(self, context: Context, progress: bool | None = False) -> Context:
        """Take on its classes and encoder, and return the context to train in, if there is room."""
        graph = context.graph
        self._adopt_labels(graph)
        self.encoder = context.encoder
        self.smoothing = Smoothing() if self.smooth else None
        context = choose_context(context, self._whole_workload(graph), progress)
        context.require_room()
        return context

    def fit_network(self, job: Job) -> None:
        """Train a new network on ``job.split``, and leave the test labels unread."""
        if (gain := self.input_gain(job)) > 1:
            job = replace(job, context=job.context.amplified(gain))
        given = {"epochs": self.epochs, "lr": self.lr, "l2": self.weight_decay}
        chosen: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self.recipe = replace(self.default_recipe(job), patience=self.patience, **chosen)
        with on_device(self.device), self._timed("prepare"):
            self.network = self.make_network(np.random.default_rng(self.seed))
            if isinstance(self.network, Network):
                targets = job.targets(job.split.train)
                self.network.init_output_bias(
                    self.task.prior(targets.labels, targets.class_weights)
                )
            self.train_on_batches(job)
            for weight in self.network.input_weights() if gain > 1 else ():
                weight.set_value(as_array(weight) * np.float32(gain))

    def train_on_batches(self, job: Job) -> None:
        """By default, each part of the split is one batch."""

        def whole(nodes: np.ndarray) -> Batches:
            batch = Batch(self.inputs(job.context, nodes, self.passes), job.targets(nodes))
            return lambda: [batch]

        parts = {part: whole(getattr(job.split, part)) for part in job.parts}
        self.optimize(job, parts["train"], parts)

    def optimize(self, job: Job, batches: Batches, parts: dict[str, Batches]) -> None:
        watched = {part: parts[part] for part in job.watched}
        with self._timed("train"):
            judge = job.judge and partial(loop.judged, self.network, parts["val"], job.judge)
            self.epochs_run, self.history = loop.train(
                self.network, self.recipe, batches, watched, job.context.progress, job.pace, judge
            )

    @property
    def passes(self) -> int:
        """How many products the inputs are in: two in each epoch."""
        return 2 * self.recipe.epochs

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
        return _row_length(job.context.features.take_rows(_some(job.split.train)))

    def input_gain(self, job: Job) -> float:
        """What training multiplies the features by. It is folded into the weights afterwards."""
        return shortness(job)

    def layer_sizes(self, groups: int = 1) -> list[int]:
        """The inputs, of which there may be several ``groups``, then each layer's outputs."""
        hidden = [getattr(self, "hidden", 0)] * (getattr(self, "layers", 1) - 1)
        return [groups * self.encoder.width, *hidden, self.task.outputs]

    def _whole_workload(self, graph: Graph) -> Workload:
        workload = self.workload(graph)
        if not self.smooth:
            return workload
        features = footprint.encoded_memory(graph, self.encoder.copies_numbers)
        memory = max(
            workload.memory, features + footprint.smoothing_memory(graph, self.task.outputs)
        )
        return workload._replace(memory=memory, precomputed=False)

    def context(self, graph: Graph, known: KnownLabels | None = None) -> Context:
        """The context in which to predict ``graph``."""
        reads_edges = self.depth != 0 or self.smooth
        context = Context.for_predicting(graph, self.encoder, reads_edges, known)
        return choose_context(context, self._whole_workload(graph))

    def outputs(
        self, context: Context, known: KnownLabels | None, nodes: Nodes = None, hidden: bool = False
    ) -> np.ndarray:
        """The network's logits; or if ``hidden``, what its last layer reads."""
        with on_device(self.device), paddle.no_grad():
            return self.infer(context, nodes, hidden)

    def infer(self, context: Context, nodes: Nodes, hidden: bool) -> np.ndarray:
        if not hidden:
            return as_array(self.inputs(context, nodes).through(self.network))
        states = as_array(self.network.embed(*self.inputs(context, None)[:2]))
        return np.array(states if nodes is None else states[nodes])

    def for_explaining(self) -> "NetworkModel":
        """On the CPU: one node's neighbourhood is small, and its features are read there."""
        return self if self.device == "cpu" else self.from_state(self.state())

    def raw_logits(self, graph: Graph, known: KnownLabels | None) -> np.ndarray:
        return self._predicted(graph, known, None, hidden=False)

    def nearby_logits(self, graph: Extended, nodes: np.ndarray) -> np.ndarray | None:
        if self.depth is None or not reads_rows_alone(self.encoder):
            return None
        context, centre = nearby_context(graph, nodes, self.encoder, self.depth, self.normalization)
        if context.graph.num_nodes < _FEW_NEARBY:  # picking rows would cost more than it saves
            return self.outputs(context, None)[centre]
        return self.outputs(context, None, centre)

    def _embed(self, graph: Graph, nodes: Nodes, known: KnownLabels | None) -> np.ndarray:
        if len(self.layer_sizes()) > 2:
            return self._predicted(graph, known, nodes, hidden=True)
        logits = self.logits(graph)
        rows = logits[slice(None) if nodes is None else nodes]
        return rows.copy() if type(rows) is np.ndarray else rows  # those on disk stay there

    def _predicted(
        self, graph: Graph, known: KnownLabels | None, nodes: Nodes, hidden: bool
    ) -> np.ndarray:
        context = self.context(graph, known)
        context.require_room(training=False)
        with context.at_work():
            return self.outputs(context, known, nodes, hidden)

    @property
    def batching(self) -> str:
        """In words, where it trained on mini-batches."""
        return ""

    def describe(self) -> dict[str, str]:
        self._require_fitted()
        settings, recipe = self.settings, self.recipe
        shown = [
            *_DESCRIBED,
            "neighbour_labels",
            "weigh_edge_kinds",
            "input_dropout",
            "attention_dropout",
        ]
        shown += ["layers", "hidden", "dropout"] if len(self.layer_sizes()) > 2 else []
        words = [
            name if value is True else f"{name} {value}"
            for name in shown
            if (value := settings.get(name)) or (name == "hops" and value == 0)
        ]
        words += [self.batching] * bool(self.batching)
        plain = "" if settings.get("normalize_adjacency", True) else "; plain A + I"
        return {
            "inputs": f"{self.encoder}{plain}",
            "model": ", ".join([type(self).__name__, *words]).replace("_", " "),
            "training": f"{recipe.optimizer}, {self.epochs_run} epochs, lr {recipe.lr:g}, "
            f"L2 {recipe.l2:.2g}, seed {self.seed}, {self.device}",
        }

    def _state(self) -> dict[str, Any]:
        return {
            "encoder": self.encoder.state(),
            "recipe": vars(self.recipe),
            "weights": get_weights(self.network),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.encoder = Encoder.from_state(state["encoder"])
        self.recipe = Recipe(**state["recipe"])
        self.smoothing = Smoothing() if self.smooth else None
        with on_device(self.device):
            self.network = self.make_network(np.random.default_rng(self.seed))
            set_weights(self.network, state["weights"])
        self.network.eval()


def shortness(job: Job) -> float:
    """1, or up to what makes rows of length 1, where each is hundreds of words that sum to 1.

    No usual rate or L2 strength suits inputs as small as those, which reviews of products give.
    """
    encoder = job.context.encoder
    if not (encoder.normalizes_rows or encoder.parts_of(Words)):
        return 1.0
    length = _row_length(job.context.read(_some(job.split.train))) or 1.0
    return max(min((_SHORT_ROW / length) ** 4, 1 / length), 1.0)


def _some(nodes: np.ndarray) -> np.ndarray:
    return nodes[:: 1 + len(nodes) // 256]


def _row_length(rows: Features) -> float:
    values = rows.matrix if isinstance(rows, DenseMap) else rows.to_scipy().data
    return float(np.linalg.norm(values)) / rows.shape[0] ** 0.5
