"""Predicting a number: squared error on a standardised scale, and a conformal interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor
from paddle_gnn.training import metrics
from paddle_gnn.training.task import Task

COVERAGE = 0.9
_UNBOUNDED = 1e30
_WILD = 50  # times the range of nearly all labels
_LEAST_GAIN = 0.15  # in log-likelihood for each label, for a logarithm to be worth taking


@dataclass(frozen=True)
class Regression(Task):
    """The one logit is ``(y - centre) / spread``, and the link is the identity.

    For a long tail, ``asinh(y / bend)`` stands for y: a logarithm that also takes 0 and negative
    numbers. A logit counts as ``lowest`` at least, and as ``highest`` at most.
    """

    name, metric = "regression", "R²"
    centre: float = 0.0
    spread: float = 1.0
    bend: float | None = None
    lowest: float = -_UNBOUNDED
    highest: float = _UNBOUNDED

    @classmethod
    def fit(cls, values: np.ndarray) -> "Regression":
        usual = _without_wild(values)
        has_wild, values, bend = len(usual) < len(values), usual, _choose_bend(usual)
        scaled = values if bend is None else np.arcsinh(values / bend)
        centre, spread = float(scaled.mean()), float(scaled.std()) or 1.0
        # Undoing a logarithm would blow up a slight overshoot, and a wild label must be bounded.
        reach = (
            float(np.abs(scaled - centre).max()) / spread + 1 if bend or has_wild else _UNBOUNDED
        )
        floor = 0.0 if bend is None else float(scaled.min()) / 2
        lowest = (floor - centre) / spread if values.min() >= 0 else -reach
        if bend is None and values.min() >= 0 and 0.9 < values.max() <= 1:  # shares
            reach = (1 - centre) / spread
        return cls(
            1, centre, spread, bend, lowest, -centre / spread if values.max() <= 0 else reach
        )

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        return self.scaled(labels).astype(np.float32)[:, None]

    def scaled(self, values: Any, asinh: Callable[[Any], Any] = np.arcsinh) -> Any:
        """The logits of some numbers. With ``paddle.asinh``, it takes tensors."""
        values = values if self.bend is None else asinh(values / self.bend)
        return ((values - self.centre) / self.spread).clip(self.lowest, self.highest)

    def in_units(self, logits: Any, sinh: Callable[[Any], Any] = np.sinh) -> Any:
        """The inverse of `indicators`. With ``paddle.sinh``, it takes tensors."""
        scaled = (
            logits.clip(self.lowest, self.highest).astype("float64") - self.zero
        ) * self.spread
        return scaled if self.bend is None else sinh(scaled) * self.bend

    @property
    def zero(self) -> float:
        """The logit of the number 0."""
        return -self.centre / self.spread

    def prior(self, labels: np.ndarray, class_weights: np.ndarray | None) -> np.ndarray:
        return self.indicators(labels).mean(axis=0)

    def loss(
        self, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, gradient: np.ndarray
    ) -> float:
        errors = logits - self.indicators(labels)
        return float(np.vdot(np.multiply(errors, weights, out=gradient), errors)) / 2

    def tensor_loss(self, logits: Tensor, indicators: Tensor) -> Tensor:
        return (logits - indicators).square() / 2

    def link(self, logits: np.ndarray) -> None:
        pass

    def tensor_link(self, logits: Tensor) -> Tensor:
        return logits

    def logits(self, probabilities: Any, log: Callable[[Any], Any] = np.log) -> Any:
        return probabilities

    def decide(self, scores: np.ndarray, threshold: float = 0.0) -> np.ndarray:
        return self.in_units(np.asarray(scores, float)[:, 0])

    def named(self, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return labels

    def margins(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return -np.abs(logits - self.indicators(labels))[:, 0]

    def score(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        return metrics.r_squared(truth, predicted)

    def half_width(self, logits: np.ndarray, labels: np.ndarray) -> float:
        """Of the interval around a logit, by split conformal prediction (Lei et al. 2018)."""
        errors = np.sort(-self.margins(logits, labels))
        return float(errors[min(math.ceil(COVERAGE * (len(errors) + 1)), len(errors)) - 1])

    def intervals(self, logits: np.ndarray, half_width: Any) -> np.ndarray:
        return self.in_units(np.asarray(logits, float) + np.array([-1, 1]) * half_width)

    def evaluation(self, truth: np.ndarray, logits: np.ndarray, half_width: Any) -> dict:
        """``baseline_mae`` is that of the best constant answer."""
        predicted, (low, high) = self.decide(logits), self.intervals(logits, half_width).T
        return {
            "nodes": len(truth),
            "r2": self.score(truth, predicted),
            "mae": metrics.mean_absolute_error(truth, predicted),
            "baseline_mae": metrics.mean_absolute_error(truth, np.median(truth)),
            "coverage": float(np.mean((low <= truth) & (truth <= high))),
        }


def _without_wild(values: np.ndarray) -> np.ndarray:
    low, high = (
        np.quantile(values, 0.01, method="higher"),
        np.quantile(values, 0.99, method="lower"),
    )
    far = _WILD * (high - low)
    return values[(values >= low - far) & (values <= high + far)] if far > 0 else values


def _choose_bend(values: np.ndarray) -> float | None:
    """The one under which the values are likeliest to be normal, as Box and Cox choose a power."""
    if not np.ptp(values):
        return None

    def likelihood(bend: float) -> float:
        return -np.log(np.arcsinh(values / bend).std()) - np.log(np.hypot(values, bend)).mean()

    # Where some values are 0, the likelihood would drive the bend down without end.
    ranks = [1, 10, 50] if values.min() > 0 else [10, 50]
    bend = max(np.percentile(np.abs(values[values != 0]), ranks).tolist(), key=likelihood)
    return bend if likelihood(bend) > _LEAST_GAIN - np.log(values.std()) else None
