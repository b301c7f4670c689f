"""Estimates of the memory that training needs beyond the graph itself."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.memory import is_available


def network_memory(graph: Graph, sizes: Sequence[int]) -> int:
    """Bytes for layers of these ``sizes``, inputs first, when every node is in reach."""
    scaled_copy = _copy_of_features(graph)
    hidden, classes = sum(sizes[1:-1]), sizes[-1]
    # Each layer's outputs before and after a hop, and for hidden ones their gradients too.
    activations = 4 * graph.num_nodes * (4 * hidden + 3 * classes)
    parameters = _parameters(sizes)
    if hidden:
        return scaled_copy + activations + parameters
    return max(scaled_copy, activations) + parameters


def layerwise_memory(graph: Graph, sizes: Sequence[int], rescaled: bool) -> int:
    """Bytes for training on sampled batches, and then predicting one layer at a time."""
    dense = isinstance(graph.features, np.ndarray)
    in_place = dense and graph.features.dtype == np.float32 and not rescaled
    widest = max(map(sum, pairwise([0 if dense else 2 * sizes[1], *sizes[1:]])))
    copy = 0 if in_place else _copy_of_features(graph)
    return copy + 4 * graph.num_nodes * (widest + 8) + _parameters(sizes)


def fits(graph: Graph, needed: int) -> bool:
    """Whether the whole graph and ``needed`` bytes more can be in memory at once."""
    if graph.store is not None:
        return graph.store.nbytes + needed <= graph.store.spare_memory()
    return is_available(needed)


def _copy_of_features(graph: Graph) -> int:
    features = graph.features
    return 4 * features.size if isinstance(features, np.ndarray) else 20 * features.nnz


def _parameters(sizes: Sequence[int]) -> int:
    # A weight has a gradient, two moments and a copy or two in passing.
    return 24 * sum(inputs * outputs for inputs, outputs in pairwise(sizes))


def training_memory(graph: Graph) -> dict[str, int]:
    """Bytes for the default SGC and GCN."""
    inputs, classes = graph.num_features or min(graph.num_nodes, 100_000), graph.num_classes
    return {
        "sgc": network_memory(graph, [inputs, classes]),
        "gcn": network_memory(graph, [inputs, 64, classes]),
    }
