"""How wide a number's 90% interval is, on the scale of the logits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.training.calibration import FEWEST_NODES
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.regression import Regression

_ENOUGH_NEAR = 200  # validation nodes with a labelled neighbour, for a width of their own


class Intervals(NamedTuple):
    """A model that reads known labels takes ``lone_half_width`` where none is next to a node."""

    half_width: float = 0.0
    lone_half_width: float = 0.0

    @classmethod
    def fit(
        cls,
        task: Regression,
        graph: Graph,
        held_out: tuple[np.ndarray, np.ndarray] | None,
        predict: Callable[[KnownLabels], np.ndarray] | None,
        logits: np.ndarray | None,
        notes: list[str],
    ) -> "Intervals":
        """From ``held_out`` logits and labels.

        A model that reads labels also gives ``predict``, and every node's ``logits`` unless it
        has trained on the validation nodes.
        """
        train, val = graph.split.train, graph.split.val
        if held_out is None or len(held_out[1]) < FEWEST_NODES:
            # Errors on the training nodes would make it too narrow, so a constant's stand in.
            held_out = np.zeros((len(train), 1)), graph.labels[train]
            notes.append("too few validation nodes, so intervals are as wide as the labels")
        usual = task.half_width(*held_out)
        if predict is None:
            return cls(usual, usual)
        known = KnownLabels.of(task, train, graph.labels[train], graph.num_nodes)
        near = val[known.are_near(graph.adjacency)[val]]
        if logits is not None and len(near) >= _ENOUGH_NEAR:
            usual = task.half_width(logits[near], graph.labels[near])
        nodes = val if len(val) >= FEWEST_NODES else train
        lone = predict(KnownLabels(train[:0], known.indicators[:0], graph.num_nodes))
        return cls(usual, max(usual, task.half_width(lone[nodes], graph.labels[nodes])))

    def on(self, graph: Graph, known: KnownLabels | None) -> np.ndarray:
        """Each node's half width."""
        if known is None:
            return np.broadcast_to(self.half_width, graph.num_nodes)
        return np.where(known.are_near(graph.adjacency), *self)
