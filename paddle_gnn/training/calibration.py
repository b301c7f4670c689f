"""Making confidence match accuracy: temperature scaling (Guo et al. 2017), and label noise.

Where some labels have nothing to do with the logits, no temperature fits. It could doubt the
surest nodes only by doubting all others far too much. A share of the probability is then spread
evenly over the classes.
"""

import math
from typing import NamedTuple

import numpy as np

from paddle_gnn.training.losses import probabilities
from paddle_gnn.training.metrics import calibration_error, reliability

FEWEST_NODES = 10
_MOST_CELLS = 200_000
_LEAST_SAMPLE = 1000
_CELLS_AT_ONCE = 1 << 20
_SHARPNESS_RANGE = (1e-3, 1e3)


class Calibration(NamedTuple):
    temperature: float = 1.0
    label_noise: float = 0.0


def fit_calibration(
    logits: np.ndarray, labels: np.ndarray, nodes: np.ndarray | None = None
) -> Calibration:
    """For the held-out ``nodes``, by default all rows. Noise is added only where it is needed."""
    logits, labels = _representative(logits, labels, nodes)
    plain = Calibration(fit_temperature(logits, labels))
    if labels.ndim == 2 or len(labels) < FEWEST_NODES:
        return plain

    def error(calibration: Calibration) -> float:
        return calibration_error(reliability(labels, probabilities(logits, False, *calibration)))

    by_chance = 1.5 / math.sqrt(len(labels))
    if (before := error(plain)) < by_chance:
        return plain
    noisy = _fit_with_noise(logits, labels, plain.temperature)
    return noisy if error(noisy) < before - by_chance / 2 else plain


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature with the least squared error on held-out ``labels``; 1 if they are too few.

    The likelihood would let a few wrong hubs, whose logits are large, make every node timid.
    """
    if len(labels) < FEWEST_NODES:
        return 1.0
    logits, labels = _representative(logits, labels)
    multilabel, classes = labels.ndim == 2, logits.shape[1]
    ones = np.ones(classes, np.float32)
    if not multilabel:
        logits = logits - (logits @ ones)[:, None] / np.float32(classes)
    # One imagined mistake keeps a perfect score from asking for certainty.
    doubt = np.float32(1 / (labels.size + 2))
    truth = labels if multilabel else (labels == np.arange(classes)[:, None]).T
    target = (1 - doubt) * truth + doubt / (2 if multilabel else classes)
    # Gauss-Newton on the logarithm of 1 / T, from where no probability is saturated.
    sharpness = min(2 / max(float(np.abs(logits).mean()), 1e-9), _SHARPNESS_RANGE[1])
    for _ in range(30):
        beliefs = probabilities(logits, multilabel, 1 / sharpness)
        weighted = beliefs * logits
        slopes = weighted - beliefs * (weighted if multilabel else (weighted @ ones)[:, None])
        curvature = sharpness * float(np.vdot(slopes.T, slopes.T))
        change = float(np.vdot((target - beliefs).T, slopes.T)) / max(curvature, 1e-30)
        previous, sharpness = sharpness, _stepped(sharpness, change)
        if abs(sharpness - previous) < 0.01 * previous:
            break
    # Squared error can also favour plain 0 and 1 over a few mistakes. Leave room for those.
    mistakes = np.count_nonzero(truth != (logits > 0) if multilabel else labels != logits.argmax(1))
    most = 1 - (mistakes + 1) / (labels.size + 2) / 2
    while _confidence(beliefs, multilabel) > most and sharpness > _SHARPNESS_RANGE[0]:
        sharpness *= 0.8
        beliefs = probabilities(logits, multilabel, 1 / sharpness)
    return 1 / sharpness


def _fit_with_noise(logits: np.ndarray, labels: np.ndarray, temperature: float) -> Calibration:
    """The likeliest mixture of a softmax and noise, by a Newton step on each in turn."""
    classes, sharpness, noise = logits.shape[1], 1 / temperature, 0.1
    # Each class is measured from the true one, whose own logit is then 0.
    logits = logits - logits[np.arange(len(labels)), labels][:, None]
    for _ in range(30):
        before = sharpness, noise
        beliefs = probabilities(logits, False, 1 / sharpness)
        own = beliefs[np.arange(len(labels)), labels].astype(float)
        slopes = (1 / classes - own) / ((1 - noise) * own + noise / classes)
        noise += float(slopes.sum() / max(slopes @ slopes, 1e-30))
        noise = min(max(noise, before[1] / 10, 1e-6), 0.99)
        genuine = own / (own + noise / (1 - noise) / classes)
        weighted = beliefs * logits
        mean = weighted.sum(axis=1)
        variance = np.einsum("ij,ij->i", weighted, logits) - mean**2
        change = -(genuine @ mean) / max(sharpness * (genuine @ variance), 1e-30)
        sharpness = _stepped(sharpness, change)
        if abs(sharpness / before[0] - 1) < 0.002 and abs(noise - before[1]) < 0.0005:
            break
    return Calibration(1 / sharpness, noise)


def _stepped(sharpness: float, change: float) -> float:
    sharpness *= math.exp(min(max(change, -1), 1))
    return min(max(sharpness, _SHARPNESS_RANGE[0]), _SHARPNESS_RANGE[1])


def _representative(
    logits: np.ndarray, labels: np.ndarray, nodes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of ``nodes``. Of many, evenly spaced ones from surely wrong to surely right.

    Such a sample does not depend on the order of the rows, and has the accuracy of them all.
    """
    nodes = np.arange(len(labels)) if nodes is None else nodes
    count = max(_MOST_CELLS // logits.shape[1], _LEAST_SAMPLE)
    if len(nodes) > count:
        pieces = np.array_split(nodes, 1 + len(nodes) * logits.shape[1] // _CELLS_AT_ONCE)
        merits = np.concatenate([_merit(logits[each], labels[each]) for each in pieces])
        nodes = nodes[merits.argsort()[(2 * np.arange(count) + 1) * len(nodes) // (2 * count)]]
    # NumPy works on short rows several times as fast where they lie side by side.
    return np.asfortranarray(logits[nodes]), np.asfortranarray(labels[nodes])


def _merit(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How far each answer stands out, with a minus where it is wrong."""
    if labels.ndim == 2:
        return np.einsum("ij,ij->i", logits, 2 * labels - 1)
    best = logits.argmax(axis=1)
    lead = logits[np.arange(len(best)), best] - np.einsum("ij->i", logits) / logits.shape[1]
    return np.where(best == labels, lead, -lead)


def _confidence(beliefs: np.ndarray, multilabel: bool) -> float:
    return float((np.maximum(beliefs, 1 - beliefs) if multilabel else beliefs.max(axis=1)).mean())
