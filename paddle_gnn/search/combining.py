"""From the best trials to one answer: average them, smooth if that helps, and label every node."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn.graph.splits import Split
from paddle_gnn.models.neural import NeuralModel
from paddle_gnn.search.ensemble import brier, calibrated, choose_shares
from paddle_gnn.search.folds import Fold, with_pseudo_labels
from paddle_gnn.search.trials import Trial
from paddle_gnn.search.tuning import Tuner
from paddle_gnn.training.losses import as_logits, probabilities
from paddle_gnn.training.smoothing import Smoothing

_TAUGHT_SHARE = 0.8
_SMOOTHINGS = (Smoothing(0, 0.6), Smoothing(1, 0.6), Smoothing(0.5, 0.3), Smoothing(0.5, 0.85))
_SMOOTHING_PASSES = 25


@dataclass(frozen=True)
class Combination:
    """``logits`` are for every node, and ``held_logits`` for those held out by the folds."""

    shares: dict[Trial, float]
    members: list[NeuralModel]
    smoothing: Smoothing | None
    logits: np.ndarray
    held_logits: np.ndarray


def teach(tuner: Tuner, folds: list[Fold]) -> list[Fold] | None:
    """The folds with labels guessed by the best models so far, if the allowance leaves room."""
    if tuner.allowance.progress > 0.8:
        return None
    shares = _affordable_shares(tuner, tuner.allowance.left / 4, retraining=False)
    return [
        with_pseudo_labels(fold, _average(tuner, _models(shares, index), shares), _TAUGHT_SHARE)
        for index, fold in enumerate(folds)
    ]


def combine(tuner: Tuner, split: Split, refit: bool) -> Combination:
    bench = tuner.bench
    graph, multilabel = bench.graph, bench.graph.multilabel
    seconds = tuner.allowance.left + 0.05 * tuner.allowance.total
    shares = _affordable_shares(tuner, seconds, tuner.retraining)
    known = np.union1d(split.train, split.val) if refit else split.train
    members = _models(shares, 0)
    if tuner.retraining:
        members = [_retrained(tuner, trial, known) for trial in shares]
    logits = as_logits(_average(tuner, members, shares), multilabel)
    beliefs: Any = sum(np.float32(share) * trial.beliefs for trial, share in shares.items())
    smoothing, held_logits = _choose_smoothing(
        tuner, shares, as_logits(beliefs, multilabel), None if tuner.retraining else logits
    )
    if smoothing is not None:
        unit = tuner.bench.context().weight_unit
        logits = smoothing.apply(graph, logits, known, graph.labels[known], unit)
    return Combination(shares, members, smoothing, logits, held_logits)


def _affordable_shares(tuner: Tuner, seconds: float, retraining: bool) -> dict[Trial, float]:
    """The best average, less the lightest members if there is no time to predict with them."""
    leaders = tuner.ranked()
    trials = leaders + [trial for trials in tuner.best.values() for trial in trials[1:]]
    # Starting from several near-equal leaders guards against luck on the held-out nodes.
    start = sum(trial.loss < 1.04 * leaders[0].loss for trial in leaders[:4]) or 1
    shares: dict[Trial, float] = {}
    beliefs = [trial.beliefs for trial in trials]
    chosen = choose_shares(beliefs, tuner.bench.truth, start, tuner.bench.balanced)
    for index, share in chosen.items():
        trial = trials[index]
        seconds -= len(trial.folds) * tuner.prediction_seconds(trial.models[0])
        seconds -= retraining * trial.seconds / len(trial.folds)
        if shares and seconds < 0:
            break
        shares[trial] = share
    return {trial: share / sum(shares.values()) for trial, share in shares.items()}


def _models(shares: dict[Trial, float], fold: int) -> list[NeuralModel]:
    return [trial.models[fold] for trial in shares]


def _average(tuner: Tuner, models: list[NeuralModel], shares: dict[Trial, float]) -> np.ndarray:
    total: Any = 0
    for model, share in zip(models, shares.values()):
        beliefs = probabilities(tuner.bench.logits(model), model.multilabel, model.temperature)
        total += np.float32(share) * beliefs
    return total


def _retrained(tuner: Tuner, trial: Trial, known: np.ndarray) -> NeuralModel:
    fold, earlier = trial.folds[0], trial.models[0]
    labels, train = fold.labels.copy(), np.union1d(fold.train, known)
    labels[known] = tuner.bench.graph.labels[known]
    if not trial.family.taught:
        train = known
    decay = earlier.recipe.l2 * len(fold.train) / len(train)
    model = replace(earlier, weight_decay=decay)
    tuner.bench.train(model, replace(fold, train=train, labels=labels))
    model.temperature = earlier.temperature
    return model


def _choose_smoothing(
    tuner: Tuner, shares: dict[Trial, float], held_logits: np.ndarray, first: np.ndarray | None
) -> tuple[Smoothing | None, np.ndarray]:
    """The step that does best on the held-out nodes, and its logits there.

    ``first`` has every node's logits in the first fold, if they are at hand.
    """
    bench, graph, folds = tuner.bench, tuner.bench.graph, tuner.bench.folds
    spare = tuner.allowance.left + 0.05 * tuner.allowance.total
    predicting = sum(tuner.prediction_seconds(model) for model in _models(shares, 0))
    spare -= predicting * (len(folds) - (first is not None))
    each_try = _SMOOTHING_PASSES * tuner.pass_seconds
    options = [
        option
        for count, option in enumerate(_SMOOTHINGS, 1)
        if (count * len(folds) + 1) * each_try < spare
    ]
    unit = bench.context().weight_unit
    held: dict[Smoothing | None, list[np.ndarray]] = {option: [] for option in options}
    for index, fold in enumerate(folds if options else []):
        logits = None if index else first
        if logits is None:
            logits = as_logits(_average(tuner, _models(shares, index), shares), graph.multilabel)
        for option in options:
            smoothed = option.apply(graph, logits, fold.train, fold.labels[fold.train], unit)
            held[option].append(smoothed[fold.held])
    stacked = {None: held_logits} | {option: np.vstack(parts) for option, parts in held.items()}
    losses = {
        option: brier(calibrated(logits, bench.truth)[0], bench.truth, bench.balanced)
        * (1.005 if option else 1)
        for option, logits in stacked.items()
    }
    best = min(losses, key=losses.__getitem__)
    return best, stacked[best]
