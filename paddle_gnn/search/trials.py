"""Training one candidate on every fold, on features that are propagated once."""

import math
import time
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.search.candidates import Candidate, Settings
from paddle_gnn.search.ensemble import Scorer
from paddle_gnn.search.families import Family
from paddle_gnn.search.folds import Fold
from paddle_gnn.training.calibration import Calibration
from paddle_gnn.training.context import Context, Nodes, Propagation
from paddle_gnn.training.footprint import load_kernels, require_whole, room_beside, smoothing_memory
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.measures import measure_for
from paddle_gnn.training.pace import Pace
from paddle_gnn.training.smoothing import Smoothing
from paddle_gnn.training.tasks import task_of

_PRUNE_RATIO = 1.2  # a first fold so far behind is not made up by the others
_CACHE_SHARE, _LARGEST_CACHE = 1 / 16, 500_000_000


@dataclass(eq=False)
class Trial:
    """A candidate for each fold, and their ``probabilities`` on the held-out nodes, end to end."""

    title: str
    family: Family
    folds: list[Fold]
    fitted: list[Candidate]
    probabilities: np.ndarray
    loss: float
    accuracy: float
    score: float
    first_loss: float
    seconds: float


class _CachingContext(Context):
    """Keeps the latest propagated features, within a share of the memory."""

    def propagated(self, propagation: Propagation, nodes: Nodes, passes: int) -> LinearMap:
        if "kept" not in self.cache:
            self.cache["kept"] = (
                {},
                np.clip(_CACHE_SHARE * room_beside(self.graph), 0, _LARGEST_CACHE),
            )
        (kept, room), key = self.cache["kept"], (repr(propagation[:2]), id(nodes))
        if key not in kept:
            made = super().propagated(propagation, nodes, passes)
            if not isinstance(made, DenseMap) or made.matrix.nbytes > room:
                return made
            kept[key] = nodes, made.matrix  # holding the nodes keeps their id in use
        kept[key] = latest = kept.pop(key)
        while sum(matrix.nbytes for _, matrix in kept.values()) > room:
            del kept[next(iter(kept))]
        return DenseMap(latest[1].copy())  # training standardises it in place


class TrialRunner:
    """Trains candidates on one graph, which has its training and validation labels only."""

    def __init__(self, graph: Graph, folds: list[Fold], settings: Settings) -> None:
        load_kernels()  # loading must not use up one candidate's seconds
        import_module("scipy.optimize")
        nobody, store = graph.split.test[:0], graph.store and graph.store.budget_only()
        self.graph = replace(
            graph, labels=folds[0].labels, split=replace(graph.split, test=nobody), store=store
        )
        self.folds, self.task = folds, task_of(graph)
        truths = [fold.labels[fold.held] for fold in folds]
        measure, balanced = measure_for(graph, settings["metric"]), bool(settings["class_weight"])
        self.scorer = Scorer(self.task, np.concatenate(truths), measure, balanced)
        self._first_scorer = self.scorer.of(truths[0])
        self._text_model = settings["text_model"]
        self._contexts: dict[tuple[str, bool, bool], Context] = {}
        self._contexts[self.context().encoder.scaling, False, False] = self.context()

    def context(
        self,
        scaling: str = "auto",
        structure: bool = False,
        weigh_edge_kinds: bool = False,
        **_: object,
    ) -> Context:
        if (key := (scaling, structure, weigh_edge_kinds)) in self._contexts:
            return self._contexts[key]
        if weigh_edge_kinds:
            fitted = self.context(scaling, structure).weighing_kinds()
        else:
            more: Settings = {"structure": structure, "text_model": self._text_model}
            fitted = Context.for_training(self.graph, scaling, **more)
        return self._contexts.setdefault(key, _CachingContext(**vars(fitted)))

    @property
    def weighing(self) -> Settings:
        """The keyword for candidates, where the kinds of edge differ."""
        differ = self.context(weigh_edge_kinds=True).encoder.kind_weights
        return {"weigh_edge_kinds": True} if differ else {}

    def run(
        self, family: Family, candidate: Candidate, folds: list[Fold], pace: Pace, rival: float
    ) -> Trial | None:
        """None if, on the first of several folds, the loss is far above the ``rival`` one.

        ``pace`` is for the first fold. The others get as many epochs.
        """
        # What earlier candidates have left behind must leave room to finish the search.
        require_whole(self.graph, smoothing_memory(self.graph, self.task.outputs), "Auto")
        start = time.perf_counter()
        # A self-trained model has learned from guesses at the held-out nodes' labels.
        judge = None if family.self_trained else self.scorer.judge
        candidate.fit(self.context, folds[0], pace, judge)
        fitted, logits = [candidate], [candidate.logits(folds[0].held)]
        probabilities, temperature = self._first_scorer.calibrated(logits[0])
        first_loss = self._first_scorer.loss(probabilities)
        if len(folds) > 1:
            if first_loss > _PRUNE_RATIO * rival:
                return None
            for fold in folds[1:]:
                fitted.append(other := candidate.clone())
                other.fit(self.context, fold, Pace(), judge)
                logits.append(other.logits(fold.held))
            probabilities, temperature = self.scorer.calibrated(np.vstack(logits))
        for each in fitted:
            each.model.calibration = Calibration(temperature)
        figures = *self._figures(probabilities), first_loss, time.perf_counter() - start
        title = candidate.title + ", self-trained" * family.self_trained
        return Trial(title, family, folds, fitted, probabilities, *figures)

    def _figures(self, probabilities: np.ndarray) -> tuple[float, float, float]:
        scored = self.scorer.scored(probabilities)
        accuracy = self.task.score(scored.truth, scored.predicted)
        return self.scorer.loss(probabilities), accuracy, self.scorer.measure.of(scored)

    def smooth(
        self, smoothing: Smoothing, fold: Fold, logits: np.ndarray, weighed: bool = True
    ) -> np.ndarray:
        """Every node's logits, with the labels of those that train in ``fold``."""
        known = KnownLabels.of(self.task, fold.train, fold.labels[fold.train], len(logits))
        context = self.context(weigh_edge_kinds=weighed)
        return smoothing.apply(self.task, context.graph, logits, known, context.weight_unit)

    def smoothed(self, trial: Trial) -> Trial:
        """What a network's ``trial`` would have been with ``smooth=True``."""
        pairs = zip(trial.folds, trial.fitted)
        weighed = trial.fitted[0].model.settings["weigh_edge_kinds"]
        logits = [
            self.smooth(Smoothing(), fold, each.logits(), weighed)[fold.held]
            for fold, each in pairs
        ]
        probabilities = self.scorer.calibrated(np.vstack(logits))[0]
        family = trial.family.given({"smooth": True})
        figures = *self._figures(probabilities), trial.first_loss, trial.seconds
        return Trial(f"{trial.title}, smooth", family, trial.folds, [], probabilities, *figures)


def shared_settings(settings: Settings) -> Settings:
    """Those of a search that its candidates take too."""
    return {name: settings[name] for name in ("seed", "class_weight", "text_model", "device")}


def leaderboard(trials: list[Trial], weights: dict[Trial, float]) -> list[dict[str, Any]]:
    """A row for each of the ``trials`` and each that has a weight, the lowest loss first."""
    return [
        {
            "model": trial.title,
            "accuracy": trial.accuracy,
            "score": trial.score if math.isfinite(trial.score) else None,
            "loss": trial.loss,
            "weight": weights.get(trial, 0.0),
        }
        for trial in sorted(dict.fromkeys([*trials, *weights]), key=lambda trial: trial.loss)
    ]
