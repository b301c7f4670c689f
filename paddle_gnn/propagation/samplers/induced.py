"""Samplers whose batch is a subgraph: some nodes, and all the edges between them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from paddle_gnn.propagation.samplers.sampler import Sample, Sampler
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.propagation.subgraphs import k_hop_blocks


class SubgraphSampler(Sampler):
    def induced(self, nodes: np.ndarray) -> tuple[SparseMap, np.ndarray]:
        """The edges among sorted ``nodes``, unscaled; and which entries of Â they are."""
        from paddle_gnn.propagation.samplers.kernels import induce

        whole = self.matrix
        indptr, indices, entries = induce(whole.indptr, whole.indices, nodes, *self._scratch)
        values = None if whole.values is None else whole.values[entries]
        edges = SparseMap(
            indptr, indices, values, len(nodes), symmetric=whole.symmetric, reused=True
        )
        return edges, entries

    def sample(
        self, nodes: np.ndarray, matrix: SparseMap, weights: np.ndarray | None = None
    ) -> Sample:
        """Each layer runs only for the part of the subgraph that reaches a loss."""
        own = np.flatnonzero(self.is_learned[nodes])
        blocks = [
            replace(each, sources=nodes if each.sources is None else nodes[each.sources])
            for each in k_hop_blocks(matrix, own, self.layers)
        ]
        return Sample(blocks, nodes[own], None if weights is None else weights[own])

    @cached_property
    def is_learned(self) -> np.ndarray:
        flags = np.zeros(self.matrix.shape[0], bool)
        flags[self.nodes] = True
        return flags

    @cached_property
    def _scratch(self) -> tuple[np.ndarray, np.ndarray]:
        count = self.matrix.shape[0]
        return np.zeros(count // 8 + 1, np.uint8), np.empty(count, np.int32)
