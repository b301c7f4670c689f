"""Training one candidate on every fold, on features that are propagated once."""

import time
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.search.candidates import Candidate
from paddle_gnn.search.ensemble import Scorer
from paddle_gnn.search.families import Family
from paddle_gnn.search.folds import Fold
from paddle_gnn.training.calibration import Calibration
from paddle_gnn.training.context import Context, Nodes, Propagation
from paddle_gnn.training.footprint import load_kernels, require_whole, room_beside, smoothing_memory
from paddle_gnn.training.tasks import task_of

_PRUNE_RATIO = 1.2


@dataclass(eq=False)
class Trial:
    """A candidate for each fold, and their ``probabilities`` on the held-out nodes, end to end."""

    family: Family
    folds: list[Fold]
    fitted: list[Candidate]
    probabilities: np.ndarray
    loss: float
    accuracy: float
    first_loss: float
    seconds: float


class _CachingContext(Context):
    """Keeps the latest propagated features, within a share of the memory."""

    def propagated(self, propagation: Propagation, nodes: Nodes, passes: int) -> LinearMap:
        if "kept" not in self.cache:
            self.cache["kept"] = {}, max(min(room_beside(self.graph) // 16, 500_000_000), 0)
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

    def __init__(
        self, graph: Graph, folds: list[Fold], balanced: bool, text_model: str | None = None
    ) -> None:
        load_kernels()  # loading must not use up one candidate's seconds
        import_module("scipy.optimize")
        nobody, store = graph.split.test[:0], graph.store and graph.store.budget_only()
        self.graph = replace(
            graph, labels=folds[0].labels, split=replace(graph.split, test=nobody), store=store
        )
        self.folds, self.task = folds, task_of(graph)
        truths = [fold.labels[fold.held] for fold in folds]
        self.scorer = Scorer(self.task, np.concatenate(truths), balanced)
        self._first_scorer = Scorer(self.task, truths[0], balanced)
        self._text_model = text_model
        self._contexts: dict[tuple[str, bool], Context] = {}
        self._contexts[self.context().encoder.scaling, False] = self.context()

    def context(self, scaling: str = "auto", structure: bool = False, **_: object) -> Context:
        if (scaling, structure) not in self._contexts:
            more = {"structure": structure, "text_model": self._text_model}
            fitted = Context.for_training(self.graph, scaling, **more)
            self._contexts[scaling, structure] = _CachingContext(**vars(fitted))
        return self._contexts[scaling, structure]

    def run(
        self, family: Family, candidate: Candidate, folds: list[Fold], seconds: float, rival: float
    ) -> Trial | None:
        """None if, on the first of several folds, the loss is far above the ``rival`` one."""
        # What earlier candidates have left behind must leave room to finish the search.
        require_whole(self.graph, smoothing_memory(self.graph, self.task.outputs), "Auto")
        start = time.perf_counter()
        candidate.fit(self.context, folds[0], seconds / len(folds))
        fitted, logits = [candidate], [candidate.logits(folds[0].held)]
        probabilities, temperature = self._first_scorer.calibrated(logits[0])
        first_loss = self._first_scorer.loss(probabilities)
        if len(folds) > 1:
            if first_loss > _PRUNE_RATIO * rival:
                return None
            for fold in folds[1:]:
                fitted.append(other := candidate.clone())
                other.fit(self.context, fold)
                logits.append(other.logits(fold.held))
            probabilities, temperature = self.scorer.calibrated(np.vstack(logits))
        for each in fitted:
            each.model.calibration = Calibration(temperature)
        figures = self.scorer.loss(probabilities), self.scorer.score(probabilities), first_loss
        return Trial(family, folds, fitted, probabilities, *figures, time.perf_counter() - start)
