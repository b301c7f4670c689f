"""VR-GCN."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation.samplers.neighbor import sample_rows
from paddle_gnn.propagation.samplers.sampler import LayerSampler
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.propagation.subgraphs import Block


@dataclass(eq=False)
class VRGCNSampler(LayerSampler):
    """Chen, Zhu and Song 2018: a layer sums Â H̄ + S (H - H̄), where S has sampled neighbours.

    The ``history`` H̄ has each node's latest activations, so only their change is sampled, and the
    variance vanishes as they settle. The first layer is exact, as in the paper. This is its CV
    estimator, and not CVD: dropout's noise is in the history too.
    """

    history: dict[int, np.ndarray] = field(default_factory=dict)

    usual_fanout, exact_first = 2, True

    @classmethod
    def memory(cls, adjacency: Adjacency, hidden: Sequence[int]) -> int:
        return 4 * adjacency.num_nodes * sum(hidden)

    def rows(self, targets: np.ndarray) -> SparseMap:
        return sample_rows(self.matrix, targets, self.fanout, self.rng)

    def block(self, targets: np.ndarray, layer: int) -> Block:
        block = super().block(targets, layer)
        correction = partial(self._correction, block, targets, layer)
        return replace(block, correction=correction) if layer else block

    def _correction(
        self, block: Block, targets: np.ndarray, layer: int, h: np.ndarray
    ) -> np.ndarray:
        """Â H̄ - S H̄. The sources' activations ``h`` then become their history."""
        if layer not in self.history:
            self.history[layer] = np.zeros((self.matrix.shape[0], h.shape[1]), np.float32)
        history = self.history[layer]
        sources = slice(None) if block.sources is None else block.sources
        exact = self.matrix.take_rows(targets).for_reuse().multiply(history)
        exact -= block.matrix.for_reuse().multiply(history[sources])
        history[sources] = h
        return exact
