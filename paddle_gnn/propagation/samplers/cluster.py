"""Cluster-GCN."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation.samplers.induced import SubgraphSampler
from paddle_gnn.propagation.samplers.neighbor import sample_rows
from paddle_gnn.propagation.samplers.sampler import Sample
from paddle_gnn.propagation.sparse import SparseMap, degrees_of, normalized

_PARTS_IN_A_BATCH, _SMALLEST_PART = 4, 8
_MOST_NODES_PER_TARGET = 32
_BYTES_TO_PARTITION = 160
_MOST_PARTITIONED = 5_000_000  # entries, beyond which METIS sees only some of each node's edges


class ClusterSampler(SubgraphSampler):
    """Chiang et al. 2019: METIS cuts the graph into parts, and a batch is a few random ones.

    It has the edges between those parts too, and is normalised as a graph of its own. The paper's
    added weight on the diagonal, for deep networks, is left out.
    """

    @classmethod
    def memory(cls, adjacency: Adjacency, hidden: Sequence[int]) -> int:
        return _BYTES_TO_PARTITION * (
            adjacency.num_nodes * 5 + min(len(adjacency.indices), _MOST_PARTITIONED)
        )

    @classmethod
    def steps(cls, nodes: int, num_nodes: int, batch_size: int) -> int:
        """With few labels, a batch must still be much smaller than the graph."""
        return -(-max(nodes, num_nodes // _MOST_NODES_PER_TARGET) // batch_size)

    def prepare(self) -> None:
        count = min(_PARTS_IN_A_BATCH * self.num_steps, self.matrix.shape[0] // _SMALLEST_PART)
        owners = partition(self.matrix, count if self.num_steps > 1 else 1, self.rng)
        ends = np.bincount(owners).cumsum()[:-1]
        self.parts = np.split(np.argsort(owners, kind="stable"), ends)

    def of_parts(self, chosen: np.ndarray) -> Sample:
        nodes = np.sort(np.concatenate([self.parts[each] for each in chosen]))
        edges, _ = self.induced(nodes)
        degrees = degrees_of(edges.indptr, edges.values)
        return self.sample(nodes, normalized(edges, degrees, self.normalization))

    def epoch(self) -> Iterator[Sample]:
        order = self.rng.permutation(len(self.parts))
        samples = map(self.of_parts, np.array_split(order, min(self.num_steps, len(order))))
        return (each for each in samples if len(each.targets))


def partition(matrix: SparseMap, count: int, rng: np.random.Generator) -> np.ndarray:
    """The part of each node, with few edges between parts. Weights and directions do not count."""
    import pymetis

    nodes, edges = matrix.shape[0], replace(matrix, diagonal=-1)
    if count < 2:
        return np.zeros(nodes, np.int64)
    if edges.num_entries > _MOST_PARTITIONED:
        edges = sample_rows(edges, np.arange(nodes), max(_MOST_PARTITIONED // nodes // 2, 2), rng)
    pattern = sp.csr_array(
        (np.ones(len(edges.indices), bool), edges.indices, edges.indptr), edges.shape
    )
    pattern = pattern + pattern.T
    arrays = (each.astype(pymetis.zero_copy_dtype()) for each in (pattern.indptr, pattern.indices))
    options = pymetis.Options(seed=int(rng.integers(2**31)))
    found = pymetis.part_graph(count, pymetis.CSRAdjacency(*arrays), options=options)
    return np.asarray(found.vertex_part)
