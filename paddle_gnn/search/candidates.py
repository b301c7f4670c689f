"""What a search needs of anything that it tries, and how networks and trees provide it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from itertools import product
from typing import Any, Protocol

import numpy as np

from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.structure import Structure
from paddle_gnn.features.text import Text
from paddle_gnn.features.words import Words
from paddle_gnn.graph.splits import Split
from paddle_gnn.models.message_passing import MessagePassingModel
from paddle_gnn.models.model import Model
from paddle_gnn.models.network import NetworkModel
from paddle_gnn.models.precomputed import PrecomputedModel
from paddle_gnn.models.settings import COMMON, effective
from paddle_gnn.models.sign import SIGN
from paddle_gnn.models.trees import Trees
from paddle_gnn.search.folds import Fold
from paddle_gnn.training.context import Context, Nodes
from paddle_gnn.training.job import Job
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.loop import Judge
from paddle_gnn.training.pace import Pace

Settings = dict[str, Any]
Step = tuple[str, int]  # a setting, and the direction in which it moves
Contexts = Callable[..., Context]  # the graph as some keywords of `Encoder.fit` encode it

_NOT_IN_TITLES = {*COMMON, "weight_decay", "scaling", "epochs"}
# Encoding, two hops of a node's columns and ten of the labels, in passes as wide as the classes.
_TREE_PASSES = 12
_SECONDS_TO_A_LEAF = 1e-8


class Candidate(Protocol):
    """A model with its settings. `fit` comes before `logits`, `next_steps` and `title`."""

    @property
    def model(self) -> Model: ...

    def prediction_seconds(self, pass_seconds: float) -> float:
        """Roughly, to label every node, given the seconds of one trip over the whole graph."""

    @property
    def title(self) -> str: ...

    def fit(self, contexts: Contexts, fold: Fold, pace: Pace, judge: Judge | None) -> None:
        """With a ``judge``, it may keep the epoch that does best on ``fold.held``."""

    @property
    def was_cut_short(self) -> bool: ...

    def logits(self, nodes: Nodes = None) -> np.ndarray: ...

    def clone(self, growth: float | None = None) -> "Candidate":
        """An unfitted one like it: for another fold, or for ``growth`` times as many nodes."""

    def next_steps(self) -> Iterator[tuple[Step, "Candidate"]]:
        """Unfitted ones that differ in one setting."""


@dataclass(eq=False)
class NetworkCandidate:
    """``search_space`` has the values of each setting, in order. Decay is always searched."""

    model: NetworkModel
    search_space: dict[str, tuple[Any, ...]]
    was_cut_short: bool = False
    _context: Context = field(init=False, repr=False)
    _known: KnownLabels | None = field(init=False, repr=False)

    def prediction_seconds(self, pass_seconds: float) -> float:
        settings = self.model.settings
        hops, layers = settings.get("hops", 0), (settings["layers"] - 1) * settings["hidden"] / 32
        if isinstance(self.model, SIGN):
            return (hops + 1) * (hops + 2) / 2 * max(layers, 1) * pass_seconds
        return (
            1 + hops + layers * (1 + isinstance(self.model, MessagePassingModel))
        ) * pass_seconds

    @property
    def title(self) -> str:
        model = self.model
        fitted = f"scaling {model.encoder.scaling}", f"L2 {model.recipe.l2:.1g}"
        return ", ".join([*_words(model), *fitted, f"{model.epochs_run} epochs"])

    def fit(self, contexts: Contexts, fold: Fold, pace: Pace, judge: Judge | None) -> None:
        model = self.model
        self._context = model.prepare(contexts(**model.encoding))
        job = _job(model, self._context, fold, pace, None if model.is_linear else judge)
        model.fit_network(job)
        self._known = job.known if model.reads_labels else None
        self.was_cut_short = model.epochs_run < model.recipe.epochs
        model.epochs = model.epochs_run

    def logits(self, nodes: Nodes = None) -> np.ndarray:
        return self.model.outputs(self._context, self._known, nodes)

    def clone(self, growth: float | None = None) -> "NetworkCandidate":
        decay = self.model.recipe.l2 / growth if growth else self.model.weight_decay
        return NetworkCandidate(replace(self.model, weight_decay=decay), self.search_space)

    def next_steps(self) -> Iterator[tuple[Step, "NetworkCandidate"]]:
        model, kind = self.model, type(self.model)
        now = model.settings | {"scaling": model.encoder.scaling}

        def changed(**settings: Any) -> NetworkCandidate:
            return NetworkCandidate(kind(**effective(kind, now | settings)), self.search_space)

        for direction in (-1, 1):
            half_decades = round(2 * math.log10(max(model.recipe.l2, 1e-9))) + direction
            decay = float(f"{10 ** (half_decades / 2):.1g}")
            if 1e-8 < decay < 1:
                yield ("weight_decay", direction), changed(weight_decay=decay)
        for step, value in _neighbouring(self.search_space, now):
            yield step, changed(**{step[0]: value})
        if self._context.graph.database:
            return
        if not model.encoder.parts_of(Structure) or model.structure:
            yield ("structure", 0), changed(structure=not model.structure)
        for scaling in _scalings(model.encoder):
            if scaling != now["scaling"]:
                # Only these models rescale their inputs, so that the same decay still suits.
                kept = model.weight_decay if isinstance(model, PrecomputedModel) else None
                yield ("scaling", 0), changed(scaling=scaling, weight_decay=kept)


@dataclass(eq=False)
class TreeCandidate:
    model: Trees
    was_cut_short: bool = False
    _job: Job | None = field(default=None, repr=False)

    def prediction_seconds(self, pass_seconds: float) -> float:
        leaves = (
            self._job.context.graph.num_nodes * len(self.model.forest.roots) if self._job else 0
        )
        return _TREE_PASSES * pass_seconds + leaves * _SECONDS_TO_A_LEAF

    @property
    def title(self) -> str:
        return ", ".join([*_words(self.model), f"{self.model.epochs_run} rounds"])

    def fit(self, contexts: Contexts, fold: Fold, pace: Pace, judge: Judge | None) -> None:
        context = self.model.prepare(contexts(**self.model.encoding))
        self.model.fit_forest(job := _job(self.model, context, fold, pace, judge))
        self._job, self.was_cut_short = job, pace.is_over

    def logits(self, nodes: Nodes = None) -> np.ndarray:
        assert self._job is not None
        return self.model.outputs(self._job.context, self._job.known, nodes)

    def clone(self, growth: float | None = None) -> "TreeCandidate":
        return TreeCandidate(
            replace(self.model, epochs=self.model.epochs_run if growth else self.model.epochs)
        )

    def next_steps(self) -> Iterator[tuple[Step, "TreeCandidate"]]:
        assert self._job is not None
        now = self.model.settings
        space: dict[str, tuple[Any, ...]] = {
            "leaves": (4, 12, 24, 64),
            "lr": (0.03, 0.08),
            "hops": (0, 1, 2),
            "neighbour_labels": (False, True),
        }
        if self._job.context.graph.database:
            del space["hops"], space["neighbour_labels"]
        if now["max_rows"] < len(self._job.split.train):
            space["max_rows"] = (4 * now["max_rows"],)
        for step, value in _neighbouring(space, now):
            yield step, TreeCandidate(Trees(**effective(Trees, now | {step[0]: value})))


def _job(model: Model, context: Context, fold: Fold, pace: Pace, judge: Judge | None) -> Job:
    split = Split(fold.train, fold.held if judge else fold.held[:0], fold.held[:0])
    return Job(context, split, fold.labels, (), bool(model.class_weight), pace, judge)


def _words(model: Model) -> list[str]:
    """Its kind, and the keywords that set it apart."""
    words = [type(model).__name__]
    for each in fields(model):
        value, name = getattr(model, each.name), each.name.replace("_", " ")
        if each.name not in _NOT_IN_TITLES and (value != each.default or name == "hops"):
            words.append(
                name if value is True else f"no {name}" if value is False else f"{name} {value}"
            )
    return words


def _neighbouring(space: dict[str, tuple[Any, ...]], now: Settings) -> Iterator[tuple[Step, Any]]:
    """The next value of each setting, in each direction."""
    for direction, (name, values) in product((-1, 1), space.items()):
        least = now[name] / 3 if name == "epochs" else 0  # a deadline leaves any number of them
        if beyond := [value for value in values if direction * (value - now[name]) > least]:
            yield (name, direction), beyond[0 if direction > 0 else -1]


def _scalings(encoder: Encoder) -> tuple[str, ...]:
    """Those that suit the columns. Dividing whole rows would divide words by measurements."""
    if len(encoder.parts) > 1 and len(encoder.parts_of(Structure)) or len(encoder.parts_of(Text)):
        return ()
    if encoder.parts_of(Measurements):
        return ("standard",) if encoder.parts_of(Words) else ("standard", "none")
    if encoder.parts_of(Words) or encoder.normalizes_rows:
        return ("row", "tfidf", "none")
    return ("standard",) if encoder.schema.count else ()
