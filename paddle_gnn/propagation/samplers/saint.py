"""GraphSAINT."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np

from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation.samplers.induced import SubgraphSampler
from paddle_gnn.propagation.samplers.sampler import Sample

_MOST_EPOCHS = 50  # that are drawn; later ones repeat them
_MOST_WALKS = 16  # from one node, where the training nodes do not fill a batch
_NONE = np.empty(0, np.float32)


class SaintSampler(SubgraphSampler):
    """Zeng et al. 2020: a batch is the subgraph of random walks, with a step for each layer.

    The subgraphs are drawn first, and counted. A message from u to v is multiplied by
    C(v) / C(u, v), and the loss of v divided by C(v), which makes both unbiased. Unlike in the
    paper, an epoch's walks start once from each training node, and may pass unlabelled ones. And
    the edges of a node that no subgraph has leave their weight to its others.
    """

    @classmethod
    def memory(cls, adjacency: Adjacency, hidden: Sequence[int]) -> int:
        return 2 * len(adjacency.indices) + 40 * adjacency.num_nodes

    def prepare(self) -> None:
        from paddle_gnn.propagation.samplers.kernels import shares_seen

        matrix, count = self.matrix, min(self.epochs, _MOST_EPOCHS)
        self.drawn = [[*map(self._walks, self.shuffled())] for _ in range(count)]
        self._epochs = cycle(self.drawn)
        kind = np.min_scalar_type(max(count * self.num_steps, 2**16 - 1))
        self._node_counts = np.zeros(matrix.shape[0], np.float32)
        self._edge_counts = np.zeros(len(matrix.indices), kind)
        for nodes in (each for epoch in self.drawn for each in epoch):
            self._node_counts[nodes] += 1
            self._edge_counts[self.induced(nodes)[1]] += 1
        factors = (_NONE if x is None else x for x in (matrix.values, matrix.column_scale))
        self._seen = shares_seen(matrix.indptr, matrix.indices, *factors, self._edge_counts)

    def _walks(self, roots: np.ndarray) -> np.ndarray:
        repeats = min(max(self.batch_size // len(self.nodes), 1), _MOST_WALKS)
        indptr, visited = self.matrix.indptr, [roots.repeat(repeats)]
        for _ in range(self.layers):
            starts, degrees = indptr[visited[-1]], indptr[visited[-1] + 1] - indptr[visited[-1]]
            entries = starts + (self.rng.random(len(starts)) * degrees).astype(np.int64)
            visited.append(self.matrix.indices[entries[degrees > 0]])
        nodes = np.sort(np.concatenate(visited, dtype=np.int64))
        return nodes[np.diff(nodes, prepend=-1) > 0]

    def of_nodes(self, nodes: np.ndarray) -> Sample:
        whole, counts = self.matrix, self._node_counts[nodes]
        edges, entries = self.induced(nodes)
        factors = (counts / self._seen[nodes]).repeat(np.diff(edges.indptr))
        factors /= self._edge_counts[entries]
        matrix = replace(
            edges,
            values=factors if edges.values is None else factors * edges.values,
            row_scale=None if whole.row_scale is None else whole.row_scale[nodes],
            column_scale=None if whole.column_scale is None else whole.column_scale[nodes],
            diagonal=whole.diagonal,
            symmetric=False,
        )
        subgraphs = len(self.drawn) * self.num_steps
        return self.sample(nodes, matrix, subgraphs / len(self.nodes) / counts)

    def epoch(self) -> Iterator[Sample]:
        return map(self.of_nodes, next(self._epochs))
