"""Judging probabilities on held-out nodes, and averaging those of several models."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from paddle_gnn.training.calibration import fit_temperature
from paddle_gnn.training.losses import balanced_weights, probabilities

_PICKS = 12


def brier(beliefs: np.ndarray, truth: np.ndarray, balanced: bool = False) -> float:
    """The mean squared error of a node's probabilities. It follows accuracy, with less noise.

    If ``balanced``, rare classes count as much as common ones.
    """
    if balanced:
        classes = beliefs.shape[1]
        weights = balanced_weights(truth, classes)
        if truth.ndim == 2:
            return float((np.square(beliefs - truth) * np.where(truth, weights, 1)).sum(1).mean())
        errors = np.square(beliefs - (truth[:, None] == np.arange(classes))).sum(axis=1)
        return float(errors @ weights[truth]) / len(truth)
    if truth.ndim == 2:
        return float(np.square(beliefs - truth).sum()) / len(truth)
    right = beliefs[np.arange(len(truth)), truth].sum(dtype=float)
    return float(np.vdot(beliefs, beliefs) - 2 * right) / len(truth) + 1


def calibrated(logits: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
    """Probabilities at the temperature that suits ``truth``, and that temperature."""
    temperature = fit_temperature(logits, truth)
    return probabilities(logits, truth.ndim == 2, temperature), temperature


def choose_shares(
    beliefs: Sequence[np.ndarray], truth: np.ndarray, start: int, balanced: bool = False
) -> dict[int, float]:
    """Greedy selection with replacement (Caruana et al. 2004), from the first ``start`` on."""
    picks = list(range(start))
    total = np.sum([beliefs[pick] for pick in picks], axis=0)
    best = brier(total / len(picks), truth, balanced)
    while len(picks) < _PICKS:
        losses = [brier((total + each) / (len(picks) + 1), truth, balanced) for each in beliefs]
        pick = int(np.argmin(losses))
        if losses[pick] > 0.999 * best:
            break
        picks.append(pick)
        total += beliefs[pick]
        best = losses[pick]
    return {pick: count / len(picks) for pick, count in Counter(picks).most_common()}
