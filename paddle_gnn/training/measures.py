"""The one figure by which a model is chosen and reported, and how far chance could move it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.training import metrics

TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "average_precision": "average precision",
    "roc_auc": "ROC AUC",
    "r2": "R²",
    "mae": "MAE",
}
RANKINGS = ("average_precision", "roc_auc")
_OF_NUMBERS = ("r2", "mae")
_UNEVEN = 1 / 3  # of two classes: with a smaller share, accuracy says little
_GROUPS = 30


class Scored(NamedTuple):
    """Some nodes' true labels, those that a model gave them, and its probabilities."""

    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray

    def take(self, rows: np.ndarray) -> "Scored":
        return Scored(*(each[rows] for each in self))


@dataclass(frozen=True)
class Measure:
    """``positive`` is the class that is sought: a ``rare`` one, or the smaller of two.

    Without one, average precision and ROC AUC are means over the classes.
    """

    name: str
    positive: int | None = None
    rare: bool = False

    @classmethod
    def choose(cls, labels: np.ndarray, outputs: int, asked: str | None = None) -> "Measure":
        """The one that was ``asked`` for, or else the one that suits these labels."""
        is_number = labels.dtype.kind == "f"
        if asked and is_number != (asked in _OF_NUMBERS):
            suited = (name for name in TITLES if is_number == (name in _OF_NUMBERS))
            raise InputError(
                f"metric is {asked!r}, but the label is a {'number' if is_number else 'class'}. "
                f"Choose one of {', '.join(suited)}."
            )
        if is_number or labels.ndim > 1:
            return cls(asked or ("r2" if is_number else "accuracy"))
        if (rare := metrics.rare_among(labels, outputs)) is not None:
            return cls(asked or "average_precision", rare, True)
        if outputs > 2:
            return cls(asked or "accuracy")
        smaller = int(np.mean(labels == 1) <= 0.5)
        return cls(
            asked or ("roc_auc" if np.mean(labels == smaller) < _UNEVEN else "accuracy"), smaller
        )

    @property
    def sign(self) -> int:
        """-1 where less is better."""
        return -1 if self.name == "mae" else 1

    def of(self, scored: Scored) -> float:
        """NaN where these nodes do not define it."""
        truth, predicted, probabilities = scored
        if self.name in RANKINGS:
            rank = metrics.roc_auc if self.name == "roc_auc" else metrics.average_precision
            cases = self._cases(truth, probabilities.shape[1])
            return _mean([rank(each, probabilities[:, at]) for at, each in cases.items()])
        return _OF_LABELS[self.name](truth, predicted)

    def baseline(self, truth: np.ndarray, outputs: int) -> float:
        """What ignoring the data gives: the best constant answer, or a ranking by chance."""
        if self.name == "average_precision":
            return _mean([each.mean() for each in self._cases(truth, outputs).values()])
        if self.name == "accuracy":
            return metrics.majority_baseline(truth)
        if self.name == "mae":
            return metrics.mean_absolute_error(truth, np.median(truth))
        if self.name == "macro_f1":
            constant = np.bincount(truth).argmax() if truth.ndim == 1 else 1
            return metrics.macro_f1(truth, np.full_like(truth, constant))
        return 0.5 if self.name == "roc_auc" else 0.0

    def _cases(self, truth: np.ndarray, outputs: int) -> dict[int, np.ndarray]:
        """Which nodes have each class that is ranked, where some do and some do not."""
        classes = range(outputs) if self.positive is None else [self.positive]
        cases = {at: truth == at if truth.ndim == 1 else truth[:, at] == 1 for at in classes}
        return {at: each for at, each in cases.items() if each.any() and not each.all()}


_OF_LABELS: dict[str, Callable[..., float]] = {
    "accuracy": metrics.accuracy,
    "macro_f1": metrics.macro_f1,
    "r2": metrics.r_squared,
    "mae": metrics.mean_absolute_error,
}


def measure_for(graph: Graph, asked: str | None) -> Measure:
    """By the labels of its training and validation nodes."""
    nodes = np.append(graph.split.train, graph.split.val)
    labels = graph.labels[nodes if graph.labels.ndim == 1 else nodes[:1]]
    return Measure.choose(np.asarray(labels), graph.num_classes, asked)


def _mean(figures: list) -> float:
    return float(np.mean(figures)) if figures else np.nan


def standard_error(figure: Callable[[np.ndarray], float], count: int) -> float:
    """Of a ``figure`` of ``count`` nodes, by the jackknife, which leaves out groups in turn.

    It is NaN where one group decides whether there is a figure at all.
    """
    if (groups := min(count, _GROUPS)) < 2:
        return np.nan
    group = np.random.default_rng(0).permutation(count) % groups
    figures = [figure(np.flatnonzero(group != each)) for each in range(groups)]
    return float(np.sqrt((groups - 1) * np.var(figures)))


def advantage(measure: Measure, ours: Scored, theirs: Scored) -> tuple[float, float]:
    """How much better ``ours`` is on the same nodes, and the standard error of that."""

    def gap(rows: np.ndarray) -> float:
        return measure.sign * (measure.of(ours.take(rows)) - measure.of(theirs.take(rows)))

    return gap(np.arange(len(ours.truth))), standard_error(gap, len(ours.truth))
