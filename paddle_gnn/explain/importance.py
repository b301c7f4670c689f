"""Which columns matter to a model as a whole.

A column's share is that of its contributions in the covariance between the logits and the true
labels of held-out nodes (Pratt 1987). What the model uses in vain gets none.
"""

from collections import defaultdict

import numpy as np

from paddle_gnn._runtime.threads import serial_blas
from paddle_gnn.explain.attribution import OTHER_NAMES
from paddle_gnn.explain.explaining import open_pass
from paddle_gnn.graph import Graph
from paddle_gnn.training.fitted import FittedModel

_MOST_MEMBERS = 3  # of an average, the heaviest: each takes a pass over the graph


def column_shares(
    model: FittedModel, graph: Graph, nodes: np.ndarray, truth: np.ndarray
) -> dict[str, float]:
    """For sorted ``nodes`` and their labels; the largest share first."""
    indicators = model.task.indicators(truth).astype(np.float32)
    members = sorted(model.weighted_members(), key=lambda pair: -pair[1])[:_MOST_MEMBERS]
    shares, known = defaultdict[str, float](float), model.known_labels(graph)
    for member, weight in members:
        with serial_blas():
            found = open_pass(member, graph, nodes, known).attribute(
                indicators - indicators.mean(0)
            )
        names, columns = np.unique([*member.encoder.columns, *OTHER_NAMES], return_inverse=True)
        totals = np.bincount(columns, found.by_feature.sum(axis=0)).clip(min=0)
        for column in np.flatnonzero(totals):
            shares[str(names[column])] += weight * totals[column] / totals.sum()
    total = sum(shares.values())
    return {name: float(shares[name] / total) for name in sorted(shares, key=lambda x: -shares[x])}
