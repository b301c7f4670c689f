"""Correct and Smooth (Huang et al. 2021): mending any model's predictions with known labels."""

from dataclasses import dataclass

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.propagation.diffusion import Diffusion, pagerank_coefficients
from paddle_gnn.propagation.sparse import propagation_matrix
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.task import Task
from paddle_gnn.training.tasks import FLOOR


@dataclass(frozen=True)
class Smoothing:
    """Spread the errors on known nodes and subtract them; then spread the predictions.

    ``correct`` is how much of the spread error is subtracted, and ``alpha`` the share that a
    node takes from its neighbours at each step of smoothing, as in the paper. In APPNP, α is the
    share that it keeps. ``correct_alpha`` is the same for spreading the errors. A ``temperature``
    above 1 leaves errors to spread where a model is sure of all its training nodes.
    """

    correct: float = 1.0
    alpha: float = 0.8
    steps: int = 10
    correct_alpha: float = 0.8
    temperature: float = 1.0

    def apply(
        self,
        task: Task,
        graph: Graph,
        logits: np.ndarray,
        known: KnownLabels,
        weight_unit: float = 1,
    ) -> np.ndarray:
        """New logits."""
        nodes, truth = known.nodes, known.indicators
        matrix = propagation_matrix(graph.adjacency, unit=weight_unit)

        def spread(values: np.ndarray, alpha: float) -> np.ndarray:
            return Diffusion(matrix, pagerank_coefficients(1 - alpha, self.steps)).multiply(values)

        predicted = task.probabilities(logits, self.temperature)
        if self.correct and len(nodes):
            errors = np.zeros_like(predicted)
            errors[nodes] = truth - predicted[nodes]
            typical = np.abs(errors[nodes]).sum(axis=1).mean()
            errors = spread(errors, self.correct_alpha)
            # Give each node a correction of typical size, unless next to nothing reached it.
            sizes = np.maximum(np.abs(errors).sum(axis=1, keepdims=True), typical / 100 + FLOOR)
            predicted = np.clip(predicted + errors * (self.correct * typical / sizes), 0, 1)
        predicted[nodes] = truth
        # Rows of Â do not sum to 1, so hubs would otherwise end up surer of every class.
        totals = spread(np.ones_like(predicted[:, :1]), self.alpha)
        return task.logits(spread(predicted, self.alpha) / totals)
