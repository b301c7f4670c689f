"""How good predictions are. Labels are class numbers [n], or 0/1 matrices [n, C]."""

from typing import Any

import numpy as np

_BINS = 15
_FEW_CLASSES, _DOMINANT_SHARE = 5, 0.75
_ENOUGH_CASES = 30
_CURVE_POINTS = 200


def accuracy(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The share of right labels; with several labels per node, micro F1."""
    if truth.ndim == 1:
        return int(np.count_nonzero(truth == predicted)) / len(truth)
    both = int(np.count_nonzero(truth) + np.count_nonzero(predicted))
    return 2 * int(np.count_nonzero(truth[:, : predicted.shape[1]] & predicted)) / max(both, 1)


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean over the classes that some node has or is given."""
    count = max(truth.max(), predicted.max()) + 1 if truth.ndim == 1 else truth.shape[1]
    right, actual, chosen = _class_counts(truth, predicted, count)
    return float((2 * right / np.maximum(actual + chosen, 1))[actual + chosen > 0].mean())


def _class_counts(truth: np.ndarray, predicted: np.ndarray, count: int) -> list[np.ndarray]:
    """For each class: the nodes that rightly got it, those that have it, and those that got it."""
    if truth.ndim == 1:
        parts = truth[truth == predicted], truth, predicted
        return [np.bincount(labels, minlength=count) for labels in parts]
    predicted = np.pad(predicted, ((0, 0), (0, count - predicted.shape[1])))
    return [each.sum(axis=0) for each in (truth & predicted, truth, predicted)]


def r_squared(truth: np.ndarray, predicted: np.ndarray) -> float:
    errors, variance = float(np.mean((truth - predicted) ** 2)), float(truth.var())
    return 1 - errors / variance if variance else float(not errors)


def mean_absolute_error(truth: np.ndarray, predicted: Any) -> float:
    return float(np.abs(truth - predicted).mean())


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


def precision_recall(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each distinct score, the highest first, and both figures for all that reach it."""
    cuts, found = np.unique(scores)[::-1], np.sort(scores[positive])
    right, flagged = (len(each) - each.searchsorted(cuts) for each in (found, np.sort(scores)))
    return cuts, right / flagged, right / len(found)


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


def rare_among(labels: np.ndarray, count: int) -> int | None:
    """The rarest class, where accuracy would hide that it is missed.

    It has under a quarter of an even share. Either one class dominates, or it is the only such
    among a few, and has enough nodes to be no stray label.
    """
    sizes = np.bincount(labels, minlength=count)[:count]
    rare = np.flatnonzero((sizes > 0) & (sizes < 0.25 / count * len(labels)))
    stands_out = count <= _FEW_CLASSES and len(rare) == 1 and sizes[rare[0]] >= _ENOUGH_CASES
    if len(rare) and (stands_out or sizes.max() >= _DOMINANT_SHARE * len(labels)):
        return int(rare[sizes[rare].argmin()])
    return None


def class_figures(positive: np.ndarray, chosen: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    """Of one class: which nodes have it, which were given it, and its probabilities."""
    _, precisions, recalls = precision_recall(positive, scores)
    steps = np.unique(recalls.searchsorted(np.linspace(1e-9, 1, _CURVE_POINTS)))
    return {
        "average_precision": average_precision(positive, scores),
        "baseline": float(positive.mean()),
        "support": int(positive.sum()),
        "found": int((positive & chosen).sum()),
        "false_alarms": int((~positive & chosen).sum()),
        "curve": {"precision": precisions[steps].tolist(), "recall": recalls[steps].tolist()},
    }


def evaluation(
    truth: np.ndarray,
    predicted: np.ndarray,
    probabilities: np.ndarray,
    classes: list[Any],
    sought: int | None = None,
) -> dict[str, Any]:
    """Every figure, as plain data. ``classes`` may go on past those that the model has.

    ``rare_class`` is about the ``sought`` one, or else one that is rare among these nodes.
    """
    count = probabilities.shape[1]
    figures: dict[str, Any] = {"nodes": len(truth), "accuracy": accuracy(truth, predicted)}
    right, actual, chosen = _class_counts(truth, predicted, len(classes))
    if truth.ndim == 1:
        if count <= 100:
            pairs = np.bincount(truth * count + predicted, minlength=count**2)[: count**2]
            figures["confusion"] = pairs.reshape(count, count).tolist()
        if count == 2:
            figures["roc_auc"] = roc_auc(truth == 1, probabilities[:, 1])
        rare, figures["rare_class"] = rare_among(truth, count) if sought is None else sought, None
        if rare is not None and actual[rare]:
            found = class_figures(truth == rare, predicted == rare, probabilities[:, rare])
            figures["rare_class"] = {"class": classes[rare], **found}
    else:
        figures["micro_f1"] = figures["accuracy"]
    f1 = 2 * right / np.maximum(actual + chosen, 1)
    bins = reliability(truth, probabilities)
    return figures | {
        "macro_f1": macro_f1(truth, predicted),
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
