"""The tasks with classes, and which task a graph poses."""

from collections.abc import Callable
from typing import Any

import numpy as np

from paddle_gnn._runtime.threads import run_blocks
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.graph import Graph
from paddle_gnn.training.regression import Regression
from paddle_gnn.training.task import Task, row_bounds

F = paddle.nn.functional
FLOOR = 1e-6  # the least that a probability counts as
_LARGEST_SUM = 1e26
_WORTH_COMPILING = 65_000


class Multiclass(Task):
    """One class for each node: softmax and cross-entropy."""

    name, metric = "multiclass", "accuracy"

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None] == np.arange(self.outputs)

    def balanced_weights(self, labels: np.ndarray) -> np.ndarray:
        members = np.bincount(labels, minlength=self.outputs)
        even_share = len(labels) / np.count_nonzero(members)
        return (even_share / np.maximum(members, 1)).astype(np.float32)

    def loss_weights(self, labels: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        return class_weights[labels, None]

    def prior(self, labels: np.ndarray, class_weights: np.ndarray | None) -> np.ndarray:
        members = np.bincount(labels, minlength=self.outputs)
        weighted = (members if class_weights is None else members * class_weights) + 0.5
        return np.log(weighted / weighted.mean()).astype(np.float32)

    def loss(
        self, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, gradient: np.ndarray
    ) -> float:
        truth, weights = np.arange(0, logits.size, logits.shape[1]) + labels, weights[:, 0]
        # Measuring from the true class keeps each sum at 1 or more. The usual row maximum is
        # several times dearer.
        origins = logits.take(truth)
        sums = _softmax(logits, origins, weights, gradient)
        excess: Any = 0.0
        if sums.max() > _LARGEST_SUM:
            excess = logits.max(axis=1) - origins
            sums = _softmax(logits, logits.max(axis=1), weights, gradient)
        gradient.ravel()[truth] -= weights
        return float(weights @ (np.log(sums) + excess))

    def tensor_loss(self, logits: Tensor, indicators: Tensor) -> Tensor:
        return indicators * (paddle.logsumexp(logits, 1, keepdim=True) - logits)

    def link(self, logits: np.ndarray) -> None:
        # NumPy reduces short rows several times as fast where they lie side by side.
        tops = (np.asfortranarray(logits) if self.outputs < 32 else logits).max(axis=1)
        _softmax(logits, tops, np.ones(len(logits), logits.dtype), logits)

    def tensor_link(self, logits: Tensor) -> Tensor:
        return F.softmax(logits)

    def logits(self, probabilities: Any, log: Callable[[Any], Any] = np.log) -> Any:
        return log(probabilities.clip(min=FLOOR))

    def decide(self, scores: np.ndarray, threshold: float = 0.0) -> np.ndarray:
        return _likeliest(scores)

    def named(self, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return classes[labels]

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.max(axis=1)

    def margins(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        best = logits.argmax(axis=1)
        lead = logits[np.arange(len(best)), best] - np.einsum("ij->i", logits) / self.outputs
        return np.where(best == labels, lead, -lead)


class Multilabel(Task):
    """Several classes for each node, and at least its likeliest: a sigmoid for each class."""

    name, metric = "multilabel", "micro F1"

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, : self.outputs] == 1

    def balanced_weights(self, labels: np.ndarray) -> np.ndarray:
        members = np.maximum(labels.sum(axis=0), 1)
        return (np.maximum(len(labels) - members, 1) / members).astype(np.float32)

    def loss_weights(self, labels: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        return np.where(labels, class_weights, np.float32(1))

    def prior(self, labels: np.ndarray, class_weights: np.ndarray | None) -> np.ndarray:
        members = labels.sum(axis=0)
        weighted = (members if class_weights is None else members * class_weights) + 0.5
        return np.log(weighted / (len(labels) - members + 0.5)).astype(np.float32)

    def loss(
        self, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, gradient: np.ndarray
    ) -> float:
        np.multiply(_sigmoid(logits) - labels, weights, out=gradient)
        losses = np.maximum(logits, 0) - labels * logits + np.log1p(np.exp(-np.abs(logits)))
        return float((weights * losses).sum())

    def tensor_loss(self, logits: Tensor, indicators: Tensor) -> Tensor:
        return F.softplus(logits) - indicators * logits

    def link(self, logits: np.ndarray) -> None:
        logits[:] = _sigmoid(logits)

    def tensor_link(self, logits: Tensor) -> Tensor:
        return F.sigmoid(logits)

    def logits(self, probabilities: Any, log: Callable[[Any], Any] = np.log) -> Any:
        return log(probabilities.clip(min=FLOOR)) - log((1 - probabilities).clip(min=FLOOR))

    def decide(self, scores: np.ndarray, threshold: float = 0.0) -> np.ndarray:
        chosen = (scores > threshold).astype(np.int8)
        chosen[np.arange(len(scores)), _likeliest(scores)] = 1
        return chosen

    def named(self, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return labels

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return np.maximum(probabilities, 1 - probabilities)

    def margins(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", logits, 2 * labels - 1)


TASKS: dict[str, Callable[..., Task]] = {
    kind.name: kind for kind in (Multiclass, Multilabel, Regression)
}


def task_of(graph: Graph) -> Task:
    if graph.regression:
        return Regression.fit(np.asarray(graph.labels[graph.split.train]))
    return (Multilabel if graph.multilabel else Multiclass)(graph.num_classes)


def _softmax(
    logits: np.ndarray, origins: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """``out = weights * exp(logits - origins) / sums``; it returns each row's sum."""
    if logits.size > _WORTH_COMPILING and logits.dtype == np.float32 and out.flags.c_contiguous:
        from paddle_gnn.training.kernels import softmax

        given = logits.copy() if logits is out else np.ascontiguousarray(logits)
        return softmax(given, origins, np.ascontiguousarray(weights), out)
    np.subtract(logits, origins[:, None], out=out)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.exp(out, out=out) @ np.ones(out.shape[1], out.dtype)
        out *= (weights / sums)[:, None]
    return sums


def _likeliest(scores: np.ndarray) -> np.ndarray:
    blocks = run_blocks(lambda start, stop: scores[start:stop].argmax(1), row_bounds(scores))
    return np.concatenate(blocks)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-logits, 80)))
