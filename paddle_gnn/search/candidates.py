"""What a search needs of anything that it tries, and how a network provides it."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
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
from paddle_gnn.models.network import Job, NetworkModel
from paddle_gnn.models.precomputed import PrecomputedModel
from paddle_gnn.models.settings import effective
from paddle_gnn.models.sign import SIGN
from paddle_gnn.search.folds import Fold
from paddle_gnn.training.context import Context, Nodes

Settings = dict[str, Any]
Step = tuple[str, int]  # a setting, and the direction in which it moves
Contexts = Callable[..., Context]  # the graph as some keywords of `Encoder.fit` encode it

_NOT_IN_TITLES = (
    "seed",
    "class_weight",
    "device",
    "text_model",
    "weight_decay",
    "scaling",
    "epochs",
)


class Candidate(Protocol):
    """A model with its settings. `fit` comes before `logits`, `next_steps` and `title`."""

    @property
    def model(self) -> Model: ...

    @property
    def cost(self) -> float:
        """Roughly how many trips over the whole graph it takes to label every node."""

    @property
    def title(self) -> str: ...

    def fit(self, contexts: Contexts, fold: Fold, seconds: float = math.inf) -> None:
        """It stops early when the ``seconds`` are up, and its settings then say so."""

    def logits(self, nodes: Nodes = None) -> np.ndarray: ...

    def clone(self, growth: float = 1) -> "Candidate":
        """An unfitted one like it, for ``growth`` times as many training nodes."""

    def next_steps(self) -> Iterator[tuple[Step, "Candidate"]]:
        """Unfitted ones that differ in one setting."""


@dataclass(eq=False)
class NetworkCandidate:
    """``search_space`` has the values of each setting, in order. Decay is always searched."""

    model: NetworkModel
    search_space: dict[str, tuple[Any, ...]]
    _context: Context = field(init=False, repr=False)

    @property
    def cost(self) -> float:
        settings = self.model.settings
        hops, hidden_layers = (
            settings.get("hops", 0),
            (settings["layers"] - 1) * settings["hidden"] / 32,
        )
        if isinstance(self.model, SIGN):
            return (hops + 1) * (hops + 2) / 2 * max(hidden_layers, 1)
        return 1 + hops + hidden_layers * (2 if isinstance(self.model, MessagePassingModel) else 1)

    @property
    def title(self) -> str:
        model = self.model
        words = [
            (each.name if value is True else f"{each.name} {value}").replace("_", " ")
            for each in fields(model)
            if each.name not in _NOT_IN_TITLES
            and ((value := getattr(model, each.name)) != each.default or each.name == "hops")
        ]
        words += [f"scaling {model.encoder.scaling}", f"L2 {model.recipe.l2:.1g}"]
        return ", ".join([type(model).__name__, *words, f"{model.epochs_run} epochs"])

    def fit(self, contexts: Contexts, fold: Fold, seconds: float = math.inf) -> None:
        model, deadline = self.model, time.perf_counter() + seconds
        self._context = model.prepare(contexts(**model.encoding))
        split, balanced = Split(fold.train, fold.held[:0], fold.held[:0]), bool(model.class_weight)
        model.fit_network(Job(self._context, split, fold.labels, (), balanced, deadline))
        model.epochs = model.epochs_run

    def logits(self, nodes: Nodes = None) -> np.ndarray:
        return self.model.outputs(self._context, nodes)

    def clone(self, growth: float = 1) -> "NetworkCandidate":
        decay = self.model.weight_decay if growth == 1 else self.model.recipe.l2 / growth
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
            for name, values in self.search_space.items():
                if beyond := [value for value in values if direction * (value - now[name]) > 0]:
                    yield (name, direction), changed(**{name: beyond[0 if direction > 0 else -1]})
        if not model.encoder.parts_of(Structure) or model.structure:
            yield ("structure", 0), changed(structure=not model.structure)
        for scaling in _scalings(model.encoder):
            if scaling != now["scaling"]:
                # Only these models rescale their inputs, so that the same decay still suits.
                kept = model.weight_decay if isinstance(model, PrecomputedModel) else None
                yield ("scaling", 0), changed(scaling=scaling, weight_decay=kept)


def _scalings(encoder: Encoder) -> tuple[str, ...]:
    """Those that suit the columns. Dividing whole rows would divide words by measurements."""
    if len(encoder.parts) > 1 and len(encoder.parts_of(Structure)) or len(encoder.parts_of(Text)):
        return ()
    if encoder.parts_of(Measurements):
        return ("standard",) if encoder.parts_of(Words) else ("standard", "none")
    if encoder.parts_of(Words) or encoder.normalizes_rows:
        return ("row", "tfidf", "none")
    return ("standard",) if encoder.schema.count else ()
