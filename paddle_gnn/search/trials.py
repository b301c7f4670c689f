"""Training one candidate on every fold, on features that are propagated once."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import Split
from paddle_gnn.models.neural import Job, NeuralModel
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.search.ensemble import brier, calibrated
from paddle_gnn.search.families import Family
from paddle_gnn.search.folds import Fold
from paddle_gnn.training.context import Context
from paddle_gnn.training.footprint import load_kernels, require_whole, room_beside, smoothing_memory
from paddle_gnn.training.losses import decide
from paddle_gnn.training.metrics import accuracy

_HOPELESS = 1.2


@dataclass(eq=False)
class Trial:
    """A model for each fold, and their calibrated ``beliefs`` on the held-out nodes, end to end."""

    family: Family
    folds: list[Fold]
    models: list[NeuralModel]
    beliefs: np.ndarray
    loss: float
    accuracy: float
    first_loss: float
    seconds: float


@dataclass(eq=False)
class _Remembering(Context):
    """Keeps the latest propagated features, within a share of the memory."""

    kept: dict[Any, tuple[np.ndarray | None, np.ndarray]] = field(default_factory=dict)

    @cached_property
    def room(self) -> int:
        return max(min(room_beside(self.graph) // 16, 500_000_000), 0)

    def propagated(
        self, mixes: Sequence[Sequence[float]], nodes: np.ndarray | None, width: int, passes: int
    ) -> LinearMap:
        key = (tuple(map(tuple, mixes)), id(nodes))
        if key not in self.kept:
            made = super().propagated(mixes, nodes, width, passes)
            if not isinstance(made, DenseMap) or made.matrix.nbytes > self.room:
                return made
            self.kept[key] = nodes, made.matrix  # holding the nodes keeps their id in use
        self.kept[key] = latest = self.kept.pop(key)
        while sum(matrix.nbytes for _, matrix in self.kept.values()) > self.room:
            del self.kept[next(iter(self.kept))]
        return DenseMap(latest[1].copy())  # training standardises it in place


class Workbench:
    """Trains models on one graph, which they see with its training and validation labels only."""

    def __init__(self, graph: Graph, folds: list[Fold], balanced: bool) -> None:
        load_kernels()  # compiling them must not use up one candidate's seconds
        nobody, store = graph.split.test[:0], graph.store and graph.store.budget_only()
        self.graph = replace(
            graph, labels=folds[0].labels, split=replace(graph.split, test=nobody), store=store
        )
        self.folds, self.balanced = folds, balanced
        self.truth = np.concatenate([fold.labels[fold.held] for fold in folds])
        usual = _Remembering.for_training(self.graph)
        self._contexts: dict[str, Context] = {"auto": usual, usual.encoder.scaling: usual}

    def context(self, scaling: str = "auto") -> Context:
        if scaling not in self._contexts:
            self._contexts[scaling] = _Remembering.for_training(self.graph, scaling)
        return self._contexts[scaling]

    def train(self, model: NeuralModel, fold: Fold, seconds: float = math.inf) -> NeuralModel:
        split = Split(fold.train, fold.held[:0], fold.held[:0])
        deadline = time.perf_counter() + seconds
        model.learn(Job(self.context(model.scaling), split, deadline=deadline, labels=fold.labels))
        model.epochs = model.epochs_run
        return model

    def logits(self, model: NeuralModel, nodes: np.ndarray | None = None) -> np.ndarray:
        return model.network_logits(self.context(model.scaling), nodes)

    def run(
        self, family: Family, model: NeuralModel, folds: list[Fold], seconds: float, rival: float
    ) -> Trial | None:
        """None if, on the first of several folds, the loss is far above the ``rival`` one."""
        # What earlier candidates have left behind must leave room to finish the search.
        require_whole(self.graph, smoothing_memory(self.graph, self.graph.num_classes), "Auto")
        start = time.perf_counter()
        models = [self.train(model, folds[0], seconds / len(folds))]
        logits = [self.logits(model, folds[0].held)]
        first_truth = self.truth[: len(folds[0].held)]
        beliefs, temperature = calibrated(logits[0], first_truth)
        first_loss = brier(beliefs, first_truth, self.balanced)
        if len(folds) > 1:
            if first_loss > _HOPELESS * rival:
                return None
            for fold in folds[1:]:
                models.append(self.train(family.kind(**model.settings), fold))
                logits.append(self.logits(models[-1], fold.held))
            beliefs, temperature = calibrated(np.vstack(logits), self.truth)
        for each in models:
            each.temperature = temperature
        figures = brier(beliefs, self.truth, self.balanced), self.accuracy(beliefs), first_loss
        return Trial(family, folds, models, beliefs, *figures, time.perf_counter() - start)

    def accuracy(self, beliefs: np.ndarray) -> float:
        return accuracy(self.truth, decide(beliefs, self.truth.ndim == 2, 0.5))
