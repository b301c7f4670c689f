"""Temperature scaling (Guo et al. 2017): one number that makes confidence match accuracy."""

import math

import numpy as np

from paddle_gnn.losses import probabilities

FEWEST_NODES = 10
_MOST_CELLS = 200_000
_SHARPNESS_RANGE = (1e-3, 1e3)


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature with the least squared error on held-out ``labels``; 1 if they are too few.

    The likelihood would let a few wrong hubs, whose logits are large, make every node timid.
    """
    if len(labels) < FEWEST_NODES:
        return 1.0
    step = 1 + logits.size // _MOST_CELLS
    logits, labels = np.asarray(logits[::step]), labels[::step]
    multilabel, classes = labels.ndim == 2, logits.shape[1]
    ones = np.ones(classes, np.float32)
    if not multilabel:
        logits = logits - (logits @ ones)[:, None] / np.float32(classes)
    # One imagined mistake keeps a perfect score from asking for certainty.
    doubt = np.float32(1 / (labels.size + 2))
    truth = labels if multilabel else labels[:, None] == np.arange(classes)
    target = (1 - doubt) * truth + doubt / (2 if multilabel else classes)
    # Gauss-Newton on the logarithm of 1 / T, from where no probability is saturated.
    sharpness = min(2 / max(float(np.abs(logits).mean()), 1e-9), _SHARPNESS_RANGE[1])
    for _ in range(30):
        beliefs = probabilities(logits, multilabel, 1 / sharpness)
        weighted = beliefs * logits
        slopes = weighted - beliefs * (weighted if multilabel else (weighted @ ones)[:, None])
        curvature = sharpness * float(np.vdot(slopes, slopes))
        change = float(np.vdot(target - beliefs, slopes)) / max(curvature, 1e-30)
        previous, sharpness = sharpness, sharpness * math.exp(min(max(change, -1), 1))
        sharpness = min(max(sharpness, _SHARPNESS_RANGE[0]), _SHARPNESS_RANGE[1])
        if abs(sharpness - previous) < 0.01 * previous:
            break
    # Squared error can also favour plain 0 and 1 over a few mistakes. Leave room for those.
    mistakes = np.count_nonzero(truth != (logits > 0) if multilabel else labels != logits.argmax(1))
    most = 1 - (mistakes + 1) / (labels.size + 2) / 2
    while _confidence(beliefs, multilabel) > most and sharpness > _SHARPNESS_RANGE[0]:
        sharpness *= 0.8
        beliefs = probabilities(logits, multilabel, 1 / sharpness)
    return 1 / sharpness


def _confidence(beliefs: np.ndarray, multilabel: bool) -> float:
    if multilabel:
        return float(np.maximum(beliefs, 1 - beliefs).mean())
    return float(beliefs[np.arange(len(beliefs)), beliefs.argmax(axis=1)].mean())
