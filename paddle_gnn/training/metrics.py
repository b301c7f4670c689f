"""How good predictions are. Labels are class numbers [n], or 0/1 matrices [n, C]."""

from typing import Any

import numpy as np

_BINS = 15
_FEW_CLASSES, _DOMINANT_SHARE = 5, 0.75


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The share of right labels; with several labels per node, micro F1."""
    if truth.ndim == 1:
        return int(np.count_nonzero(truth == predicted)) / len(truth)
    both = int(np.count_nonzero(truth) + np.count_nonzero(predicted))
    return 2 * int(np.count_nonzero(truth[:, : predicted.shape[1]] & predicted)) / max(both, 1)


def roc_auc(positive: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive outscores a negative, ties counting half."""
    negatives = np.sort(scores[~positive])
    if not 0 < len(negatives) < len(scores):
        return None
    below = sum(negatives.searchsorted(scores[positive], side).mean() for side in ("left", "right"))
    return float(below / 2 / len(negatives))


def average_precision(positive: np.ndarray, scores: np.ndarray) -> float:
    """The mean, over the positives, of the precision among all that score at least as high."""
    found = np.sort(scores[positive])
    above = len(scores) - np.sort(scores).searchsorted(found)
    return float(np.mean((len(found) - found.searchsorted(found)) / above))


def reliability(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, list[float]]:
    """For each used bin of confidence: its size, mean confidence and share of right answers."""
    if truth.ndim == 1:
        best = probabilities.argmax(axis=1)
        confidence, right = probabilities[np.arange(len(best)), best], best == truth
    else:
        confidence, right = probabilities.ravel(), truth[:, : probabilities.shape[1]].ravel()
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


def majority_baseline(truth: np.ndarray) -> float:
    """The best `accuracy` of one constant answer: a class, or a set of the commonest labels."""
    if truth.ndim == 1:
        return int(np.bincount(truth).max()) / len(truth)
    right = np.sort(truth.sum(axis=0))[::-1].cumsum()
    return float((2 * right / (len(truth) * np.arange(1, len(right) + 1) + right[-1])).max())


def rare_class(
    truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray, classes: list[Any]
) -> dict[str, Any] | None:
    """Figures for the rarest class, where accuracy would hide that it is missed.

    That is where it has under a quarter of an even share, and classes are few or one dominates.
    """
    count = probabilities.shape[1]
    shares = np.bincount(truth, minlength=count)[:count] / len(truth)
    rarest = int(np.where(shares > 0, shares, np.inf).argmin())
    is_hidden = count <= _FEW_CLASSES or shares.max() >= _DOMINANT_SHARE
    if not (is_hidden and 0 < shares[rarest] < 0.25 / count):
        return None
    positive, chosen = truth == rarest, predicted == rarest
    return {
        "class": classes[rarest],
        "average_precision": average_precision(positive, probabilities[:, rarest]),
        "baseline": float(shares[rarest]),
        "support": int(positive.sum()),
        "found": int((positive & chosen).sum()),
        "false_alarms": int((~positive & chosen).sum()),
    }


def evaluation(
    truth: np.ndarray, predicted: np.ndarray, probabilities: np.ndarray, classes: list[Any]
) -> dict[str, Any]:
    """Every figure, as plain data. ``classes`` may go on past those that the model has."""
    count = probabilities.shape[1]
    figures: dict[str, Any] = {"nodes": len(truth), "accuracy": accuracy(truth, predicted)}
    if truth.ndim == 1:
        right, actual, chosen = (
            np.bincount(labels, minlength=len(classes))
            for labels in (truth[truth == predicted], truth, predicted)
        )
        if count <= 100:
            pairs = np.bincount(truth * count + predicted, minlength=count**2)[: count**2]
            figures["confusion"] = pairs.reshape(count, count).tolist()
        if count == 2:
            figures["roc_auc"] = roc_auc(truth == 1, probabilities[:, 1])
        figures["rare_class"] = rare_class(truth, predicted, probabilities, classes)
    else:
        predicted = np.pad(predicted, ((0, 0), (0, len(classes) - count)))
        right, actual, chosen = (each.sum(axis=0) for each in (truth & predicted, truth, predicted))
        figures["micro_f1"] = figures["accuracy"]
    f1 = 2 * right / np.maximum(actual + chosen, 1)
    bins = reliability(truth, probabilities)
    return figures | {
        "macro_f1": float(f1[actual + chosen > 0].mean()),
        "majority_baseline": majority_baseline(truth),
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
            if index < count or actual[index]
        ],
    }
