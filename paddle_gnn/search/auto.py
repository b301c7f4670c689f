"""A search over models and their settings, which ends as one model."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn.graph import Graph
from paddle_gnn.graph.extended import Extended
from paddle_gnn.models import display
from paddle_gnn.models.model import Model
from paddle_gnn.models.sgc import SGC
from paddle_gnn.search.combining import Combination, averaged, combine, self_training_folds
from paddle_gnn.search.families import KINDS, first_families, linked_families, self_trained_families
from paddle_gnn.search.folds import FEWEST_LABELS, make_folds
from paddle_gnn.search.trials import TrialRunner, leaderboard, shared_settings
from paddle_gnn.search.tuning import Budget, Tuner
from paddle_gnn.training.fitted import Member
from paddle_gnn.training.footprint import require_whole, search_memory, smoothing_memory
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.measures import TITLES
from paddle_gnn.training.smoothing import Smoothing
from paddle_gnn.training.tasks import Multiclass

_SELF_TRAINING_STARTS = 0.5  # of the budget, so that guessing and learning from it get a half each
_LATEST_START = 0.5  # from then on, tuning the leaders pays more than meeting new families
_MOST_FOR_SELF_TRAINING = 3000
_REFITTED = "refit: the validation nodes were trained on, so they are not scored"


@dataclass(kw_only=True, eq=False, repr=False)
class Auto(Model):
    """Searches models, hops, scaling and decay, and averages the best.

    Candidates train on the training labels and are judged on the validation labels. Where those
    are few, the two sets are also divided afresh several times.

    Args:
        budget: about how many seconds `fit` takes. How far it gets depends on the machine.
        trials: try so many candidates instead, which makes the result repeatable.
        refit: train the chosen models on the validation labels too. It usually predicts better,
            but there is then no validation accuracy.

    Attributes after `fit`:
        leaderboard: the best of each kind of model, with its held-out score and loss.
        members, ensemble_weights: the models whose calibrated probabilities are averaged.
    """

    budget: float = 30.0
    trials: int | None = None
    refit: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.members: list[Model] = []
        self.ensemble_weights: list[float] = []
        self.search = ""

    def weighted_members(self) -> list[tuple[Member, float]]:
        return [
            (network, weight)
            for member, weight in zip(self.members, self.ensemble_weights)
            for network, _ in member.weighted_members()
        ]

    @property
    def trains_on_validation(self) -> bool:
        return self.refit

    @property
    def reads_labels(self) -> bool:
        return super().reads_labels or any(member.reads_labels for member in self.members)

    def _fit(self, graph: Graph, history: bool | str, progress: bool | None) -> np.ndarray:
        budget = Budget(self.budget, self.trials)
        common = shared_settings(self.settings)
        if len(graph.split.train) + len(graph.split.val) < FEWEST_LABELS:
            split = graph.split
            if self.refit:
                split = replace(split, train=np.union1d(split.train, split.val), val=split.val[:0])
            only = SGC(**common).fit(replace(graph, split=split), history=history)
            only.provenance = None  # ours stands for it
            self.members, self.ensemble_weights, self.encoder = [only], [1.0], only.encoder
            self.search = f"none, since fewer than {FEWEST_LABELS} labels cannot tell models apart"
            self.notes = only.notes + [_REFITTED] * self.refit
            self.task, self.history, self.epochs_run = only.task, only.history, only.epochs_run
            return np.array(only.logits(graph))
        require_whole(graph, search_memory(graph), f"Auto on {graph.name}")

        tuner = self._tune(graph, budget, common, progress)
        searched = time.perf_counter()
        result = combine(tuner, graph.split, self.refit)
        self._adopt(tuner, result)
        self.notes += ["a search records no curves"] * bool(history)
        self.seconds = {
            "search": searched - budget.start,
            "combine": time.perf_counter() - searched,
        }
        if self.refit and self.encoder.reads_labels:  # the paths now carry more labels
            nodes = np.union1d(graph.split.train, graph.split.val)
            known = KnownLabels.of(self.task, nodes, graph.labels[nodes], graph.num_nodes)
            return self.raw_logits(graph, known)
        return result.logits

    def _tune(
        self, graph: Graph, budget: Budget, common: dict[str, Any], progress: bool | None
    ) -> Tuner:
        folds = make_folds(graph, np.random.default_rng(self.seed))
        train_size = len(folds[0].train)
        # Guessed labels add little where the real ones are many, or cover much of the graph.
        is_few = train_size < min(graph.num_nodes / 4, _MOST_FOR_SELF_TRAINING)
        self_training = isinstance(self.task, Multiclass) and is_few and graph.times is None
        with progress_bar(100, "searching", "%", progress) as bar:
            shown = 0

            def report() -> None:
                nonlocal shown
                done = min(int(100 * budget.progress), 100)
                bar.update(done - shown)
                shown = done

            runner = TrialRunner(graph, folds, self.settings)
            tuner = Tuner(runner, budget, common | runner.weighing, report)
            is_redivided = not np.isin(folds[0].held, graph.split.val).all()
            tuner.retraining = self.refit or is_redivided
            waiting = []
            families = linked_families if graph.database else first_families
            for family in families(runner.context().encoder, self.task.outputs, train_size):
                if budget.used_trials < 2:
                    tuner.begin(family, folds, required=True)
                elif budget.progress < _LATEST_START and tuner.is_promising(family):
                    tuner.begin(family, folds)
                else:
                    waiting.append(family)
            if self_training:
                tuner.climb(until=_SELF_TRAINING_STARTS)
                if guessed := self_training_folds(tuner, folds):
                    for family in self_trained_families(bool(graph.database)):
                        tuner.begin(family, guessed)
            tuner.climb(until=1)
            for family in waiting:
                tuner.begin(family, folds)
                tuner.climb(until=1)
        return tuner

    def _adopt(self, tuner: Tuner, result: Combination) -> None:
        runner = tuner.runner
        self.members, self.smoothing = result.members, result.smoothing
        self.encoder = self.members[0].encoder
        self.ensemble_weights = list(result.weights.values())
        self.leaderboard = leaderboard(tuner.ranked(), result.weights)
        self.epochs_run = self.members[0].epochs_run
        self.notes = [*runner.context(weigh_edge_kinds=True).encoder.notes, *tuner.notes]
        self._held_out = result.held_logits, runner.scorer.truth
        folds, measure = len(runner.folds), runner.scorer.measure
        held_out = measure.of(runner.scorer.scored(self.task.probabilities(result.held_logits)))
        self.search = (
            f"{tuner.budget.used_trials} trials, {TITLES[measure.name]} "
            f"{display.figure(measure.name, held_out)} on {len(runner.scorer.truth):,} "
            f"held-out nodes{f' in {folds} folds' if folds > 1 else ''}, seed {self.seed}"
        )
        if (sampled := len(runner.folds[0].train)) + len(runner.scorer.truth) < len(
            runner.graph.split.train
        ):
            self.notes.append(f"candidates learned from a sample of {sampled:,} training nodes")
        if self.refit:
            self.notes.append(_REFITTED)

    def raw_logits(self, graph: Graph, known: KnownLabels | None) -> np.ndarray:
        if self.smoothing is not None:
            needed = smoothing_memory(graph, self.task.outputs)
            require_whole(graph, needed, f"Smoothing on {graph.name}")
        logits = (member.raw_logits(graph, known) for member in self.members)
        return self.task.logits(averaged(zip(self.members, logits, self.ensemble_weights)))

    def nearby_logits(self, graph: Extended, nodes: np.ndarray) -> np.ndarray | None:
        logits: Any = [member.nearby_logits(graph, nodes) for member in self.members]
        if any(each is None for each in logits):
            return None
        return self.task.logits(averaged(zip(self.members, logits, self.ensemble_weights)))

    def _embed(
        self, graph: Graph, nodes: np.ndarray | None, known: KnownLabels | None
    ) -> np.ndarray:
        return self.members[0]._embed(graph, nodes, known)

    def describe(self) -> dict[str, str]:
        self._require_fitted()
        count = len(self.members)
        model = f"the average of {count} models" if count > 1 else "one model"
        return {
            "inputs": self.members[0].describe()["inputs"],
            "model": f"Auto, {model}{', then Correct and Smooth' if self.smoothing else ''}",
            "search": self.search,
        }

    def _state(self) -> dict[str, Any]:
        return {
            "members": [member.state() for member in self.members],
            "smoothing": self.smoothing and asdict(self.smoothing),
            **{name: getattr(self, name) for name in ("ensemble_weights", "search")},
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.members = [KINDS[each["name"]].from_state(each) for each in state["members"]]
        self.encoder = self.members[0].encoder
        self.smoothing = state["smoothing"] and Smoothing(**state["smoothing"])
        self.ensemble_weights, self.search = state["ensemble_weights"], state["search"]
