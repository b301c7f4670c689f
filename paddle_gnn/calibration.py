"""Temperature scaling (Guo et al. 2017): one number that makes confidence match accuracy."""

import numpy as np

from paddle_gnn.losses import probabilities

FEWEST_NODES = 10
_MOST_CELLS = 200_000


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature with the best likelihood for held-out ``labels``; 1 if they are too few."""
    if len(labels) < FEWEST_NODES:
        return 1.0
    step = 1 + logits.size // _MOST_CELLS
    logits, labels = np.asarray(logits[::step]), labels[::step]
    multilabel = labels.ndim == 2
    # One imagined mistake keeps a perfect score from asking for certainty.
    doubt = 1 / (labels.size + 2)
    if multilabel:
        observed = float(np.vdot(logits, labels * (1 - 2 * doubt) + doubt))
    else:
        logits = logits - logits.mean(axis=1, keepdims=True)
        observed = (1 - doubt) * float(logits[np.arange(len(labels)), labels].sum())
    # The likelihood is concave in 1 / T and peaks where the expected logit is the observed one.
    low, high, sharpness = 0.02, 1000.0, 1.0
    for _ in range(30):
        weighted = probabilities(logits, multilabel, 1 / sharpness) * logits
        expected = weighted if multilabel else weighted.sum(axis=1)
        slope = float(expected.sum()) - observed
        curvature = float(np.vdot(weighted, logits) - np.vdot(expected, expected))
        low, high = (low, sharpness) if slope > 0 else (sharpness, high)
        newton = sharpness - slope / max(curvature, 1e-12)
        previous, sharpness = sharpness, newton if low <= newton <= high else (low * high) ** 0.5
        if abs(sharpness - previous) < 0.01 * previous:
            break
    return 1 / sharpness
