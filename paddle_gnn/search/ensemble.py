"""Judging probabilities on held-out nodes, and averaging those of several models."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from paddle_gnn.calibration import fit_temperature
from paddle_gnn.losses import probabilities

_PICKS = 12


def brier(beliefs: np.ndarray, truth: np.ndarray) -> float:
    """The mean squared error of a node's probabilities. It follows accuracy, with less noise."""
    if truth.ndim == 2:
        return float(np.square(beliefs - truth).sum()) / len(truth)
    right = beliefs[np.arange(len(truth)), truth].sum(dtype=float)
    return float(np.vdot(beliefs, beliefs) - 2 * right) / len(truth) + 1


def calibrated(logits: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
    """Probabilities at the temperature that suits ``truth``, and that temperature."""
    temperature = fit_temperature(logits, truth)
    return probabilities(logits, truth.ndim == 2, temperature), temperature


def choose_shares(beliefs: Sequence[np.ndarray], truth: np.ndarray, start: int) -> dict[int, float]:
    """Greedy selection with replacement (Caruana et al. 2004), from the first ``start`` on."""
    picks = list(range(start))
    total = np.sum([beliefs[pick] for pick in picks], axis=0)
    best = brier(total / len(picks), truth)
    while len(picks) < _PICKS:
        losses = [brier((total + each) / (len(picks) + 1), truth) for each in beliefs]
        pick = int(np.argmin(losses))
        if losses[pick] > 0.999 * best:
            break
        picks.append(pick)
        total += beliefs[pick]
        best = losses[pick]
    return {pick: count / len(picks) for pick, count in Counter(picks).most_common()}
