"""The unit of a graph's edge weights: a typical edge weighs as much as a self-loop."""

import math
import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_gnn._runtime.mapped import windows
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import Adjacency

_ROUNDING = 1e-5
# Explaining a node reads only its surroundings, and should not measure every edge again.
_measured: "weakref.WeakKeyDictionary[Adjacency, EdgeWeights]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class EdgeWeights:
    """How many weights are above 0, and the mean and the deviation of their logarithms.

    ``required`` says that the weights were not all 1.
    """

    count: int
    mean: float
    deviation: float
    required: bool

    @classmethod
    def fit(cls, graph: Graph) -> "EdgeWeights":
        adjacency = graph.adjacency
        if adjacency.weights is None:
            return cls(len(adjacency.indices), 0.0, 0.0, False)
        if adjacency not in _measured:
            count, *sums = sum(map(_log_moments, windows(adjacency.weights)), np.zeros(3)).tolist()
            mean, square = (total / max(count, 1) for total in sums)
            _measured[adjacency] = cls(int(count), mean, math.sqrt(max(square - mean**2, 0)), True)
        return _measured[adjacency]

    @property
    def unit(self) -> float:
        """The geometric mean."""
        return math.exp(self.mean)

    def unit_of(self, graph: Graph, notes: list[str]) -> float:
        """What to divide the weights of ``graph`` by: the `unit` of training, or its own."""
        if not graph.num_edges:
            return 1.0
        if self.required and not graph.weighted and graph.adjacency.weights is None:
            raise InputError(
                f"The model was trained with edge weights, and {graph.name} has none. Give the "
                "weights, or train with --weight none."
            )
        theirs = EdgeWeights.fit(graph)
        if not self.is_other_unit(max(theirs.count, 1), theirs.mean, theirs.deviation):
            return self.unit
        if abs(theirs.mean - self.mean) > _ROUNDING:
            notes.append(
                f"a typical edge weighs {theirs.unit:.3g}, against "
                f"{self.unit:.3g} in training, so the weights are taken to be in "
                "another unit"
            )
        return theirs.unit

    def is_other_unit(self, count: Any, mean: Any, deviation: Any) -> Any:
        """Given another graph's figures, as numbers or as the exported program's tensors."""
        shift, stretch = abs(mean - self.mean), abs(deviation - self.deviation)
        rescaled = (count == self.count) & (stretch < _ROUNDING)
        # Five standard errors, where each edge may be counted from both its ends.
        chance = 5 * self.deviation * (2 / count + 2 / max(self.count, 1)) ** 0.5 + _ROUNDING
        shifted = (shift > chance) & (stretch < chance)
        # A few edges may well be lighter or heavier than most. Without weights there was no unit.
        far = math.log(3) + 3 * self.deviation / count**0.5 if self.required else -1.0
        return rescaled | shifted | (shift > far)


def _log_moments(weights: np.ndarray) -> np.ndarray:
    def job(start: int, stop: int) -> list[float]:
        some = weights[start:stop]
        logs = np.log(some if some.all() else some[some > 0]).astype(np.float64)
        return [len(logs), logs.sum(), float(logs @ logs)]

    return np.sum(run_blocks(job, even_bounds(len(weights), 0, 1 << 17)), axis=0)
