"""Making confidence match accuracy: temperature scaling (Guo et al. 2017), and label noise.

Where some labels have nothing to do with the logits, no temperature fits. It could doubt the
surest nodes only by doubting all others far too much. A share of the probability is then spread
evenly over the classes.
"""

import math
from typing import NamedTuple

import numpy as np

from paddle_gnn._runtime.threads import run_blocks
from paddle_gnn.training.metrics import calibration_error, reliability
from paddle_gnn.training.regression import Regression
from paddle_gnn.training.task import Task, row_bounds
from paddle_gnn.training.tasks import Multiclass

FEWEST_NODES = 10
# A sample would move a temperature by some percent whenever rounding changed its members.
_MOST_CELLS = 4_000_000
_ENOUGH_TO_COMPARE = 200_000
_LEAST_SAMPLE = 1000
_CELLS_AT_ONCE = 1 << 20
_LOWEST, _HIGHEST = 1e-3, 1e3  # temperatures


class Calibration(NamedTuple):
    temperature: float = 1.0
    label_noise: float = 0.0


def fit_calibration(task: Task, logits: np.ndarray, labels: np.ndarray) -> Calibration:
    """For held-out nodes. Noise is added only where it is needed."""
    logits, labels = representative(task, logits, labels)
    plain = Calibration(fit_temperature(task, logits, labels, _MOST_CELLS))
    if not isinstance(task, Multiclass) or len(labels) < FEWEST_NODES:
        return plain

    def error(calibration: Calibration) -> float:
        return calibration_error(reliability(labels, task.probabilities(logits, *calibration)))

    by_chance = 1.5 / math.sqrt(len(labels))
    if (before := error(plain)) < by_chance:
        return plain
    noisy = _fit_with_noise(task, logits, labels, plain.temperature)
    return noisy if error(noisy) < before - by_chance / 2 else plain


def fit_temperature(
    task: Task, logits: np.ndarray, labels: np.ndarray, cells: int = _ENOUGH_TO_COMPARE
) -> float:
    """The temperature with the least squared error on held-out ``labels``; 1 if they are too few.

    That is the Brier score. Under the likelihood, a few confident mistakes would inflate it.
    """
    if len(labels) < FEWEST_NODES or isinstance(task, Regression):
        return 1.0
    from scipy.optimize import minimize_scalar

    logits, labels = representative(task, logits, labels, cells=cells)
    # Label smoothing of 1 / (n + 2) keeps a perfect score from asking for certainty.
    doubt, undecided = 1 / (labels.size + 2), task.probabilities(np.zeros_like(logits[:1]))
    indicators = np.asarray(task.indicators(labels), order="F" if np.isfortran(logits) else "C")

    def squared_error(log_temperature: float) -> float:
        def job(start: int, stop: int) -> float:
            # In float64, or rounding would move so flat a minimum.
            errors = np.divide(logits[start:stop], math.exp(log_temperature), dtype=float)
            task.link(errors)
            errors -= doubt * undecided
            np.subtract(errors, 1 - doubt, out=errors, where=indicators[start:stop])
            return float(np.einsum("ij,ij->", errors, errors))

        return sum(run_blocks(job, row_bounds(logits)))

    # Far below the logits' own size, every probability is 0 or 1 and the error is flat.
    size = float(np.abs(logits - logits.mean(axis=1, keepdims=True)).mean())
    bounds = math.log(min(max(size / 200, _LOWEST), 1)), math.log(_HIGHEST)
    temperature = math.exp(minimize_scalar(squared_error, None, bounds, options={"xatol": 1e-5}).x)
    # Squared error can also favour plain 0 and 1 over a few mistakes. Leave room for those.
    mistakes = np.count_nonzero(task.decide(logits) != labels)
    most = 1 - (mistakes + 1) * doubt / 2
    while task.confidence(task.probabilities(logits, temperature)).mean() > most:
        temperature *= 1.25
    return temperature


def _fit_with_noise(
    task: Task, logits: np.ndarray, labels: np.ndarray, temperature: float
) -> Calibration:
    """The likeliest mixture of a softmax and noise."""
    from scipy.optimize import minimize

    def negative_log_likelihood(point: np.ndarray) -> float:
        own = task.probabilities(logits, math.exp(point[0]))[np.arange(len(labels)), labels]
        return -float(np.log((1 - point[1]) * own + point[1] / task.outputs).mean(dtype=float))

    start = np.array([math.log(temperature), 0.1])
    bounds = [(math.log(_LOWEST), math.log(2 * _HIGHEST)), (1e-6, 0.99)]
    simplex = start + [[0, 0], [-1, 0], [0, 0.2]]
    options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-5}
    best = minimize(
        negative_log_likelihood, start, method="Nelder-Mead", bounds=bounds, options=options
    ).x
    return Calibration(math.exp(best[0]), float(best[1]))


def representative(
    task: Task,
    logits: np.ndarray,
    labels: np.ndarray,
    nodes: np.ndarray | None = None,
    cells: int = _MOST_CELLS,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of ``nodes``. Of many, evenly spaced ones from surely wrong to surely right.

    Such a sample does not depend on the order of the rows, and has the accuracy of them all.
    """
    nodes = np.arange(len(labels)) if nodes is None else nodes
    count = max(cells // task.outputs, _LEAST_SAMPLE)
    if len(nodes) > count:
        pieces = np.array_split(nodes, 1 + len(nodes) * task.outputs // _CELLS_AT_ONCE)
        margins = np.concatenate([task.margins(logits[each], labels[each]) for each in pieces])
        nodes = nodes[margins.argsort()[(2 * np.arange(count) + 1) * len(nodes) // (2 * count)]]
    # NumPy works on short rows several times as fast where they lie side by side.
    lay_out = np.asfortranarray if len(nodes) * task.outputs <= _ENOUGH_TO_COMPARE else np.asarray
    return lay_out(logits[nodes]), lay_out(labels[nodes])
