"""How good predictions are. Labels are class numbers [n], or 0/1 matrices [n, C]."""

from typing import Any

import numpy as np

_BINS = 15


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The share of right labels; with several labels per node, micro F1."""
    if truth.ndim == 1:
        return int(np.count_nonzero(truth == predicted)) / len(truth)
    both = int(np.count_nonzero(truth) + np.count_nonzero(predicted))
    return 2 * int(np.count_nonzero(truth & predicted)) / max(both, 1)


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive outscores a negative, ties counting half."""
    negatives = np.sort(scores[~positive])
    if not 0 < len(negatives) < len(scores):
        return None
    below = sum(negatives.searchsorted(scores[positive], side).mean() for side in ("left", "right"))
    return float(below / 2 / len(negatives))


def reliability(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, list[float]]:
    """For each used bin of confidence: its size, mean confidence and share of right answers."""
    if truth.ndim == 1:
        confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    else:
        confidence, right = probabilities.ravel(), truth.ravel()
    bins = np.minimum((confidence * _BINS).astype(np.intp), _BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    return {
        "count": counts[used].tolist(),
        "confidence": (np.bincount(bins, confidence)[used] / counts[used]).tolist(),
        "accuracy": (np.bincount(bins, right)[used] / counts[used]).tolist(),
    }


def calibration_error(bins: dict[str, list[float]]) -> float:
    """The expected gap between confidence and accuracy."""
    gaps = np.abs(np.subtract(bins["confidence"], bins["accuracy"]))
    return float(np.average(gaps, weights=bins["count"]))


def majority_baseline(truth: np.ndarray, train_labels: np.ndarray) -> float:
    """The accuracy of always answering the commonest training class."""
    if truth.ndim == 1:
        return accuracy(truth, np.array(np.bincount(train_labels).argmax()))
    answer = np.zeros_like(truth)
    answer[:, train_labels.sum(axis=0).argmax()] = 1
    return accuracy(truth, answer)


def evaluation(
    truth: np.ndarray,
    predicted: np.ndarray,
    probabilities: np.ndarray,
    classes: list[Any],
    train_labels: np.ndarray,
) -> dict[str, Any]:
    """Every figure, as plain data. A true class of ``len(classes)`` is one that the model lacks."""
    count = len(classes)
    figures: dict[str, Any] = {"nodes": len(truth), "accuracy": accuracy(truth, predicted)}
    if truth.ndim == 1:
        right, actual, chosen = (
            np.bincount(labels, minlength=count)[:count]
            for labels in (truth[truth == predicted], truth, predicted)
        )
        if count <= 100:
            pairs = np.bincount(truth * count + predicted, minlength=count**2)[: count**2]
            figures["confusion"] = pairs.reshape(count, count).tolist()
        if count == 2:
            figures["roc_auc"] = roc_auc(truth == 1, probabilities[:, 1])
    else:
        right, actual, chosen = (each.sum(axis=0) for each in (truth & predicted, truth, predicted))
        figures["micro_f1"] = figures["accuracy"]
    f1 = 2 * right / np.maximum(actual + chosen, 1)
    bins = reliability(truth, probabilities)
    return figures | {
        "macro_f1": float(f1[actual + chosen > 0].mean()),
        "majority_baseline": majority_baseline(truth, train_labels) if len(train_labels) else None,
        "calibration_error": calibration_error(bins),
        "reliability": bins,
        "per_class": [
            {
                "class": name,
                "precision": float(right[index] / chosen[index]) if chosen[index] else None,
                "recall": float(right[index] / actual[index]) if actual[index] else None,
                "f1": float(f1[index]),
                "support": int(actual[index]),
            }
            for index, name in enumerate(classes)
        ],
    }
