"""Which columns matter to a model as a whole.

A column's share is that of its contributions in the covariance between the logits and the true
labels of held-out nodes (Pratt 1987). What the model uses in vain gets none.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from paddle_gnn._runtime.threads import serial_blas
from paddle_gnn.explain.attribution import LABELS, OTHER_NAMES
from paddle_gnn.explain.explaining import open_pass
from paddle_gnn.graph import Graph
from paddle_gnn.training.fitted import FittedModel
from paddle_gnn.training.metrics import majority_baseline

_MOST_MEMBERS = 3  # of an average, the heaviest: each takes a pass over the graph


def column_shares(
    model: FittedModel, graph: Graph, nodes: np.ndarray, truth: np.ndarray
) -> dict[str, float]:
    """For sorted ``nodes`` and their labels; the largest share first."""
    indicators = model.task.indicators(truth).astype(np.float32)
    members = sorted(model.weighted_members(), key=lambda pair: -pair[1])[:_MOST_MEMBERS]
    shares, known = defaultdict[str, float](float), model.known_labels(graph)
    unsmoothed: Any = 0
    for member, weight in members:
        with serial_blas():
            forward = open_pass(member, graph, nodes, known)
            found = forward.attribute(indicators - indicators.mean(0))
        unsmoothed += weight / member.calibration.temperature * forward.logits
        names, columns = np.unique([*member.encoder.columns, *OTHER_NAMES], return_inverse=True)
        totals = np.bincount(columns, found.by_feature.sum(axis=0)).clip(min=0)
        for column in np.flatnonzero(totals):
            shares[str(names[column])] += weight * totals[column] / totals.sum()
    if model.smoothing:  # whose part is what it adds to the score, beyond the baseline
        task, baseline = model.task, majority_baseline(truth)
        before, after = (
            task.score(truth, task.decide(each)) - baseline
            for each in (unsmoothed, model.logits(graph)[nodes])
        )
        kept = float(np.clip(before / max(after, 1e-9), 0.01, 1))
        shares[OTHER_NAMES[LABELS]] += sum(shares.values()) * (1 / kept - 1)
    total = sum(shares.values()) or 1
    return {name: float(shares[name] / total) for name in sorted(shares, key=lambda x: -shares[x])}
