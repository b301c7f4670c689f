"""From the best trials to one answer: average them, smooth if that helps, and label every node."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from paddle_gnn.graph.splits import Split
from paddle_gnn.models.model import Model
from paddle_gnn.search.candidates import Candidate
from paddle_gnn.search.folds import Fold, with_pseudo_labels
from paddle_gnn.search.trials import Trial
from paddle_gnn.search.tuning import SMOOTHING_PASSES, Tuner
from paddle_gnn.training.pace import Pace
from paddle_gnn.training.smoothing import Smoothing

_PSEUDO_LABELLED_SHARE = 0.9  # the least sure tenth is often wrong
_LATEST_SELF_TRAINING = 0.8  # of the budget: later, no time is left to learn from the guesses
_OVERTIME = 0.05  # of the budget, that combining may overrun it by
_MOST_LEADERS = 4
_SMOOTHINGS = (
    Smoothing(1, 0.6, correct_alpha=0.95, temperature=1.5),
    Smoothing(1, 0.6),
    Smoothing(0, 0.6),
    Smoothing(0.5, 0.3),
    Smoothing(0.5, 0.85),
)
_WORTH_SMOOTHING = 1.005  # it makes the model need labels, so a tie goes against it


@dataclass(frozen=True)
class Combination:
    """``logits`` are for every node, and ``held_logits`` for those held out by the folds."""

    weights: dict[Trial, float]
    members: list[Model]
    smoothing: Smoothing | None
    logits: np.ndarray
    held_logits: np.ndarray


def self_training_folds(tuner: Tuner, folds: list[Fold]) -> list[Fold] | None:
    """The folds with labels guessed by the best models so far, if the budget leaves room."""
    if tuner.budget.progress > _LATEST_SELF_TRAINING:
        return None
    weights = _affordable_weights(tuner, tuner.budget.left / 4, retraining=False)
    return [
        with_pseudo_labels(
            fold, _average(_in_fold(weights, index), weights), _PSEUDO_LABELLED_SHARE
        )
        for index, fold in enumerate(folds)
    ]


def combine(tuner: Tuner, split: Split, refit: bool) -> Combination:
    runner = tuner.runner
    task = runner.task
    seconds = tuner.budget.left + _OVERTIME * tuner.budget.total
    weights = _affordable_weights(tuner, seconds, tuner.retraining)
    known = np.union1d(split.train, split.val) if refit else split.train
    members = _in_fold(weights, 0)
    if tuner.retraining:
        members = [_retrained(tuner, trial, known) for trial in weights]
    logits = task.logits(_average(members, weights))
    held: Any = sum(np.float32(weight) * trial.probabilities for trial, weight in weights.items())
    smoothing, held_logits = _choose_smoothing(
        tuner, weights, task.logits(held), None if tuner.retraining else logits
    )
    if smoothing is not None:
        logits = runner.smooth(smoothing, replace(runner.folds[0], train=known), logits)
    return Combination(
        weights, [member.model for member in members], smoothing, logits, held_logits
    )


def _affordable_weights(tuner: Tuner, seconds: float, retraining: bool) -> dict[Trial, float]:
    """The best average, less the lightest members if there is no time to predict with them."""
    leaders = tuner.ranked()
    trials = leaders + [trial for trials in tuner.best.values() for trial in trials[1:]]
    # Starting from several near-equal leaders guards against luck on the held-out nodes.
    is_level = partial(tuner.runner.scorer.is_level, best=leaders[0].probabilities)
    start = 1 + len([*takewhile(lambda x: is_level(x.probabilities), leaders[1:_MOST_LEADERS])])
    weights: dict[Trial, float] = {}
    chosen = tuner.runner.scorer.ensemble_weights([each.probabilities for each in trials], start)
    for index, weight in chosen.items():
        trial = trials[index]
        seconds -= len(trial.folds) * tuner.prediction_seconds(trial.fitted[0])
        seconds -= retraining * trial.seconds / len(trial.folds)
        if weights and seconds < 0:
            break
        weights[trial] = weight
    return {trial: weight / sum(weights.values()) for trial, weight in weights.items()}


def _in_fold(weights: dict[Trial, float], fold: int) -> list[Candidate]:
    return [trial.fitted[fold] for trial in weights]


def _average(members: list[Candidate], weights: dict[Trial, float]) -> np.ndarray:
    logits = (member.logits() for member in members)
    return averaged(zip((member.model for member in members), logits, weights.values()))


def averaged(members: Iterable[tuple[Model, np.ndarray, float]]) -> np.ndarray:
    """The mean of the calibrated probabilities of models, each with its logits and its weight."""
    total: Any = 0
    for model, logits, weight in members:
        total += np.float32(weight) * model.task.probabilities(logits, model.temperature)
    return total


def _retrained(tuner: Tuner, trial: Trial, known: np.ndarray) -> Candidate:
    fold, earlier = trial.folds[0], trial.fitted[0]
    labels = fold.labels.copy()
    labels[known] = tuner.runner.graph.labels[known]
    train = np.union1d(fold.train, known) if trial.family.self_trained else known
    candidate = earlier.clone(len(train) / len(fold.train))
    candidate.fit(tuner.runner.context, replace(fold, train=train, labels=labels), Pace(), None)
    candidate.model.calibration = earlier.model.calibration
    return candidate


def _choose_smoothing(
    tuner: Tuner, weights: dict[Trial, float], held_logits: np.ndarray, first: np.ndarray | None
) -> tuple[Smoothing | None, np.ndarray]:
    """The step that does best on the held-out nodes, and its logits there.

    ``first`` has every node's logits in the first fold, if they are at hand.
    """
    runner, graph, folds = tuner.runner, tuner.runner.graph, tuner.runner.folds
    spare = tuner.budget.left + _OVERTIME * tuner.budget.total
    predicting = sum(tuner.prediction_seconds(model) for model in _in_fold(weights, 0))
    spare -= predicting * (len(folds) - (first is not None))
    each_try = SMOOTHING_PASSES * tuner.pass_seconds
    options = [
        option
        for count, option in enumerate(() if graph.regression or graph.database else _SMOOTHINGS, 1)
        if (count * len(folds) + 1) * each_try < spare
    ]
    held: dict[Smoothing | None, list[np.ndarray]] = {option: [] for option in options}
    for index, fold in enumerate(folds if options else []):
        logits = None if index else first
        if logits is None:
            logits = runner.task.logits(_average(_in_fold(weights, index), weights))
        for option in options:
            held[option].append(runner.smooth(option, fold, logits)[fold.held])
    stacked = {None: held_logits} | {option: np.vstack(parts) for option, parts in held.items()}
    losses = {
        option: runner.scorer.loss(runner.scorer.calibrated(logits)[0])
        * (_WORTH_SMOOTHING if option else 1)
        for option, logits in stacked.items()
    }
    best = min(losses, key=losses.__getitem__)
    return best, stacked[best]
