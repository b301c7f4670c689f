"""Estimates of the memory that training needs beyond the graph itself."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from paddle_gnn.graph import Graph


def network_memory(graph: Graph, sizes: Sequence[int]) -> int:
    """Bytes for layers of these ``sizes``, inputs first, when every node is in reach."""
    features = graph.features
    scaled_copy = 4 * features.size if isinstance(features, np.ndarray) else 20 * features.nnz
    hidden, classes = sum(sizes[1:-1]), sizes[-1]
    # Each layer's outputs before and after a hop, and for hidden ones their gradients too.
    activations = 4 * graph.num_nodes * (4 * hidden + 3 * classes)
    # A weight has a gradient, two moments and a copy or two in passing.
    parameters = 24 * sum(inputs * outputs for inputs, outputs in pairwise(sizes))
    if hidden:
        return scaled_copy + activations + parameters
    return max(scaled_copy, activations) + parameters


def training_memory(graph: Graph) -> dict[str, int]:
    """Bytes for the default SGC and GCN."""
    inputs, classes = graph.num_features or min(graph.num_nodes, 100_000), graph.num_classes
    return {
        "sgc": network_memory(graph, [inputs, classes]),
        "gcn": network_memory(graph, [inputs, 64, classes]),
    }
