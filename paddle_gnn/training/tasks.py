"""What is predicted. A task has the loss, the link from logits to probabilities, and the score."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.graph import Graph
from paddle_gnn.training import metrics

F = paddle.nn.functional
FLOOR = 1e-6  # the least that a probability counts as
_CACHED_CELLS = 1 << 17


@dataclass(frozen=True)
class Task(ABC):
    """``outputs`` is the number of logits. Labels are as in `Graph.labels`."""

    outputs: int
    name: ClassVar[str]
    metric: ClassVar[str]

    @abstractmethod
    def indicators(self, labels: np.ndarray) -> np.ndarray:
        """[n, outputs]: whether each node has each class."""

    @abstractmethod
    def balanced_weights(self, labels: np.ndarray) -> np.ndarray:
        """What a member of each class must weigh for rare classes to count as much as others."""

    @abstractmethod
    def loss_weights(self, labels: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        """[n, 1] or [n, outputs]: the weight of each node's loss, or of each cell's."""

    @abstractmethod
    def prior(self, labels: np.ndarray, class_weights: np.ndarray | None) -> np.ndarray:
        """The best logits that ignore the inputs. Starting there saves the epochs to find them."""

    @abstractmethod
    def loss(
        self, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, gradient: np.ndarray
    ) -> float:
        """The weighted sum of the losses. It fills in their ``gradient`` in the same pass."""

    @abstractmethod
    def tensor_loss(self, logits: Tensor, indicators: Tensor) -> Tensor:
        """The loss of each cell, in Paddle's operations."""

    @abstractmethod
    def link(self, logits: np.ndarray) -> None:
        """Turn them into probabilities, in place."""

    @abstractmethod
    def tensor_link(self, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def logits(self, probabilities: Any, log: Callable[[Any], Any] = np.log) -> Any:
        """The inverse of the link. With ``paddle.log``, it takes tensors."""

    @abstractmethod
    def decide(self, scores: np.ndarray, threshold: float = 0.0) -> np.ndarray:
        """Labels, from logits; or from probabilities, with a ``threshold`` of a half."""

    @abstractmethod
    def named(self, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """As `Model.predict` returns them."""

    @abstractmethod
    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """How sure each decision is: one for each node, or one for each node and class."""

    @abstractmethod
    def margins(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """How far each node's answer stands out, with a minus where it is wrong."""

    def probabilities(
        self, logits: np.ndarray, temperature: float = 1.0, label_noise: float = 0.0
    ) -> np.ndarray:
        """The link of ``logits / temperature``, with a share of ``label_noise`` spread evenly."""
        out = np.empty_like(logits, np.float32, subok=False)

        def fill(start: int, stop: int) -> None:
            block = np.multiply(logits[start:stop], np.float32(1 / temperature), out[start:stop])
            self.link(block)
            if label_noise:
                block *= np.float32(1 - label_noise)
                block += np.float32(label_noise / self.outputs)

        run_blocks(fill, row_bounds(logits))
        return out

    def score(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        """The ``metric``, from 0 to 1."""
        return metrics.accuracy(truth, predicted)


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
        out, weights = gradient, weights[:, 0]
        truth = np.arange(0, out.size, out.shape[1]) + labels
        # Measuring from the true class keeps each sum at 1 or more. The usual row maximum is
        # several times dearer in NumPy.
        np.subtract(logits, logits.take(truth)[:, None], out=out)
        excess: Any = 0.0
        if out.max() >= 60:
            excess = out.max(axis=1)
            out -= excess[:, None]
        np.exp(out, out=out)
        sums = out @ np.ones(out.shape[1], np.float32)
        out *= (weights / sums)[:, None]
        out.ravel()[truth] -= weights
        return float(weights @ (np.log(sums) + excess))

    def tensor_loss(self, logits: Tensor, indicators: Tensor) -> Tensor:
        return indicators * (paddle.logsumexp(logits, 1, keepdim=True) - logits)

    def link(self, logits: np.ndarray) -> None:
        # NumPy reduces short rows several times as fast where they lie side by side.
        logits -= (np.asfortranarray(logits) if self.outputs < 32 else logits).max(axis=1)[:, None]
        np.exp(logits, out=logits)
        logits /= np.einsum("ij->i", logits)[:, None]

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


TASKS: dict[str, Callable[[int], Task]] = {kind.name: kind for kind in (Multiclass, Multilabel)}


def task_of(graph: Graph) -> Task:
    return (Multilabel if graph.multilabel else Multiclass)(graph.num_classes)


def row_bounds(matrix: np.ndarray) -> list[int]:
    """Of blocks that stay in the cache."""
    return even_bounds(len(matrix), 0, 1 + _CACHED_CELLS // matrix.shape[1])


def _likeliest(scores: np.ndarray) -> np.ndarray:
    blocks = run_blocks(lambda start, stop: scores[start:stop].argmax(1), row_bounds(scores))
    return np.concatenate(blocks)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-logits, 80)))
