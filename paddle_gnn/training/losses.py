"""Cross-entropy with its gradient in one pass, and the probabilities that belong to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, run_blocks

_CACHED_CELLS = 1 << 17


def probabilities(
    logits: np.ndarray, multilabel: bool, temperature: float = 1.0, label_noise: float = 0.0
) -> np.ndarray:
    """The sigmoid of each cell; or each row's softmax, with ``label_noise`` of it spread evenly."""
    out = np.empty_like(logits, np.float32, subok=False)

    def fill(start: int, stop: int) -> None:
        block = np.multiply(logits[start:stop], np.float32(1 / temperature), out=out[start:stop])
        if multilabel:
            block[:] = _sigmoid(block)
            return
        # NumPy reduces short rows several times as fast where they lie side by side.
        block -= (np.asfortranarray(block) if block.shape[1] < 32 else block).max(axis=1)[:, None]
        np.exp(block, out=block)
        block /= np.einsum("ij->i", block)[:, None]
        if label_noise:
            block *= np.float32(1 - label_noise)
            block += np.float32(label_noise / block.shape[1])

    run_blocks(fill, _bounds(logits))
    return out


def as_logits(beliefs: np.ndarray, multilabel: bool) -> np.ndarray:
    """The logits that give these probabilities, which count as at least one in a million."""
    floor = np.float32(1e-6)
    logs = np.log(np.maximum(beliefs, floor))
    return logs - np.log(np.maximum(1 - beliefs, floor)) if multilabel else logs


def decide(scores: np.ndarray, multilabel: bool, threshold: float = 0.0) -> np.ndarray:
    """The best class of each row; or 0/1 for each class, where the best is always 1."""
    best = np.concatenate(
        run_blocks(lambda start, stop: scores[start:stop].argmax(1), _bounds(scores))
    )
    if not multilabel:
        return best
    chosen = (scores > threshold).astype(np.int8)
    chosen[np.arange(len(best)), best] = 1
    return chosen


def balanced_weights(labels: np.ndarray, num_classes: int) -> np.ndarray:
    """What a member of each class must weigh for rare classes to count as much as common ones."""
    if labels.ndim == 2:
        members = np.maximum(labels.sum(axis=0), 1)
        return (np.maximum(len(labels) - members, 1) / members).astype(np.float32)
    members = np.bincount(labels, minlength=num_classes)
    return (len(labels) / (np.count_nonzero(members) * np.maximum(members, 1))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Targets:
    """The labels of some nodes, and optionally a weight for the members of each class."""

    labels: np.ndarray
    class_weights: np.ndarray | None = None

    def loss(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss of a node, and its gradient with respect to ``logits``."""
        gradient = buffers.empty(*logits.shape)
        job = self._softmax if self.labels.ndim == 1 else self._sigmoid
        losses = run_blocks(
            lambda start, stop: job(logits[start:stop], gradient[start:stop], slice(start, stop)),
            _bounds(logits),
        )
        return sum(losses), gradient

    @cached_property
    def _weights(self) -> np.ndarray:
        share = np.full(len(self.labels), 1 / len(self.labels), np.float32)
        if self.class_weights is None or self.labels.ndim == 2:
            return share
        return share * self.class_weights[self.labels]

    def _softmax(self, logits: np.ndarray, out: np.ndarray, rows: slice) -> float:
        weights = self._weights[rows]
        truth = np.arange(0, out.size, out.shape[1]) + self.labels[rows]
        # Measuring from the true class keeps each sum at 1 or more. The usual row maximum is
        # several times dearer in NumPy.
        np.subtract(logits, logits.take(truth)[:, None], out=out)
        if out.max() < 60:
            excess: np.ndarray | float = 0.0
        else:
            excess = out.max(axis=1)
            out -= excess[:, None]
        np.exp(out, out=out)
        sums = out @ np.ones(out.shape[1], np.float32)
        out *= (weights / sums)[:, None]
        out.ravel()[truth] -= weights
        return float(weights @ (np.log(sums) + excess))

    def _sigmoid(self, logits: np.ndarray, out: np.ndarray, rows: slice) -> float:
        truth = self.labels[rows]
        weights = self._weights[rows, None]
        if self.class_weights is not None:
            weights = weights * np.where(truth, self.class_weights, np.float32(1))
        np.multiply(_sigmoid(logits) - truth, weights, out=out)
        losses = np.maximum(logits, 0) - truth * logits + np.log1p(np.exp(-np.abs(logits)))
        return float((weights * losses).sum())


def prior_logits(targets: Targets, num_classes: int) -> np.ndarray:
    """The best answer that ignores the inputs. Starting there saves the epochs to find it."""
    labels, weights = targets.labels, targets.class_weights
    members = labels.sum(axis=0) if labels.ndim == 2 else np.bincount(labels, minlength=num_classes)
    weighted = (members if weights is None else members * weights) + 0.5
    others = len(labels) - members + 0.5 if labels.ndim == 2 else weighted.mean()
    return np.log(weighted / others).astype(np.float32)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-logits, 80)))


def _bounds(matrix: np.ndarray) -> list[int]:
    return even_bounds(len(matrix), 0, 1 + _CACHED_CELLS // matrix.shape[1])
