"""Correct and Smooth (Huang et al. 2021): mending any model's predictions with known labels."""

from dataclasses import dataclass

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.propagation.diffusion import Diffusion, pagerank_coefficients
from paddle_gnn.propagation.sparse import propagation_matrix
from paddle_gnn.training.losses import as_logits, probabilities

_FLOOR = np.float32(1e-6)


@dataclass(frozen=True)
class Smoothing:
    """Spread the errors on known nodes and subtract them; then spread the predictions.

    ``correct`` is how much of the spread error is subtracted, and ``reach`` the share that a
    node takes from its neighbours at each step of smoothing.
    """

    correct: float = 1.0
    reach: float = 0.8
    steps: int = 10

    def apply(
        self,
        graph: Graph,
        logits: np.ndarray,
        nodes: np.ndarray,
        labels: np.ndarray,
        weight_unit: float = 1,
    ) -> np.ndarray:
        """New logits, given the ``labels`` of ``nodes``. An unknown class is ignored."""
        multilabel, classes = labels.ndim == 2, logits.shape[1]
        if not multilabel:
            nodes, labels = nodes[labels < classes], labels[labels < classes]
        truth = labels if multilabel else labels[:, None] == np.arange(classes)
        matrix = propagation_matrix(graph.adjacency, unit=weight_unit)

        def spread(values: np.ndarray, reach: float) -> np.ndarray:
            return Diffusion(matrix, pagerank_coefficients(1 - reach, self.steps)).multiply(values)

        beliefs = probabilities(logits, multilabel)
        if self.correct and len(nodes):
            errors = np.zeros_like(beliefs)
            errors[nodes] = truth - beliefs[nodes]
            typical = np.abs(errors[nodes]).sum(axis=1).mean()
            errors = spread(errors, 0.8)
            # Give each node a correction of typical size, unless next to nothing reached it.
            sizes = np.maximum(np.abs(errors).sum(axis=1, keepdims=True), typical / 100 + _FLOOR)
            beliefs = np.clip(beliefs + errors * (self.correct * typical / sizes), 0, 1)
        beliefs[nodes] = truth
        # Rows of Â do not sum to 1, so hubs would otherwise end up surer of every class.
        beliefs = spread(beliefs, self.reach) / spread(np.ones_like(beliefs[:, :1]), self.reach)
        return as_logits(beliefs, multilabel)
