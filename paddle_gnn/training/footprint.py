"""Estimates of the memory that models need beyond the graph itself. They err on the high side."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from paddle_gnn._runtime.mapped import WINDOW_BYTES
from paddle_gnn._runtime.memory import available_memory, is_available
from paddle_gnn.features.categories import some_values
from paddle_gnn.features.path_choice import most_entries, most_figures
from paddle_gnn.features.text import SHORT
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import TextColumn

# Freed blocks that the allocator keeps, and the libraries that write predictions and the report.
_OVERHEAD = 70_000_000
_LIGHTGBM = 100_000_000  # with the libraries that it imports
# A search also holds propagated features, and its best candidates so far.
_SEARCH_KEEPS = 1.2


def network_memory(
    graph: Graph,
    sizes: Sequence[int],
    hops: int = 2,
    copies: bool = True,
    forms: int = 0,
    groups: int = 1,
) -> int:
    """Bytes for layers of these ``sizes``, inputs first.

    ``copies`` says whether encoding copies dense float32 features, and ``forms`` how many more
    arrays of their size the network makes, as by a hop or by dropout. Each of several ``groups``
    of hops has its own copy of what is in reach.
    """
    hidden, classes = sum(sizes[1:-1]), sizes[-1]
    # Each layer's outputs before and after a hop, and for hidden ones their gradients too.
    # Sparse features are measured with random probes, which are columns of their own.
    other_columns = 8 if _is_dense(graph) else 40
    activations = 4 * graph.num_nodes * (4 * hidden + 4 * classes + other_columns)
    nodes, entries = _copied_shares(graph, len(graph.split.train), hops)
    nodes += _copied_shares(graph, len(graph.split.val), hops)[0]
    # A copied entry of Â or of sparse features is transposed too, for the gradient.
    blocks = max(groups - 1, 1) * entries * (len(graph.adjacency.indices) + graph.num_nodes)
    blocks *= 24 if graph.adjacency.weights is None else 32
    features = _features(graph) * (forms + groups - 1 + nodes + (0 if _is_dense(graph) else 2))
    return int(encoded_memory(graph, copies) + features + blocks) + activations + _parameters(sizes)


def layerwise_memory(graph: Graph, sizes: Sequence[int], copies: bool) -> int:
    """Bytes for training on sampled batches, and then predicting one layer at a time."""
    dense = _is_dense(graph)
    widest = max(map(sum, pairwise([0 if dense else 2 * sizes[1], *sizes[1:]])))
    batch = 8 * min(graph.num_nodes, 50_000) * sum(sizes if dense else sizes[1:])
    outputs = 4 * graph.num_nodes * (widest + 8)
    return encoded_memory(graph, copies) + outputs + batch + _parameters(sizes)


def layer_inputs_memory(graph: Graph, sizes: Sequence[int], copies: bool) -> int:
    """Bytes for L-GCN: Â X, a hidden layer before and after its hop, and the logits."""
    degree = 1 + len(graph.adjacency.indices) // graph.num_nodes
    sums = _features(graph) if _is_dense(graph) else min(2 * degree * _features(graph), 2 * 10**9)
    layers = 4 * graph.num_nodes * (3 * sizes[1] + sizes[-1] + 8)
    return encoded_memory(graph, copies) + sums + layers + _parameters(sizes)


def diffusion_memory(graph: Graph, columns: int) -> int:
    """Bytes for a weighted sum of hops of so many columns, or for its gradient."""
    return 4 * graph.num_nodes * 4 * columns


def smoothing_memory(graph: Graph, classes: int) -> int:
    """Bytes for Correct and Smooth, which holds logits, probabilities and errors as it spreads."""
    return 4 * graph.num_nodes * 3 * classes + diffusion_memory(graph, classes)


def trees_memory(graph: Graph, rows: int) -> int:
    """Bytes for the aggregates of `Trees`, and for a table of so many ``rows`` and its bins."""
    has_others = graph.text_columns or graph.edge_summary or graph.database
    columns, labels = 128 if has_others else min(graph.num_features, 128), graph.num_classes + 1
    per_node = 4 * (2 * columns + 2 * min(columns, 32) + 6 * labels)
    table = (
        12 * (3 * columns + 3 * min(columns, 32) + 2 * labels) * min(rows + 20_000, graph.num_nodes)
    )
    edges = 24 * len(graph.adjacency.indices)
    return encoded_memory(graph, True) + per_node * graph.num_nodes + table + edges + _LIGHTGBM


def search_memory(graph: Graph) -> int:
    """The least bytes in which `Auto` can try the linear models, and then smooth."""
    smoothing = encoded_memory(graph, True) + smoothing_memory(graph, graph.num_classes)
    return int(_SEARCH_KEEPS * max(training_memory(graph)["sgc"], smoothing))


def results_memory(graph: Graph, classes: int) -> int:
    """Bytes to score, write and draw predictions that are on disk, a window at a time."""
    return 2 * _OVERHEAD + min(3 * 4 * graph.num_nodes * classes, 5 * WINDOW_BYTES)


def scoring_step(graph: Graph, nodes: int, classes: int) -> int:
    """1, or how far apart the scored nodes of a store must lie for their figures to fit."""
    if graph.store is None:
        return 1
    return 1 + nodes * (12 * classes + 64) // max(graph.store.spare_memory(), 10**7)


def training_memory(graph: Graph) -> dict[str, int]:
    """Bytes for the default SGC and GCN."""
    inputs, classes = graph.num_features or min(graph.num_nodes, 100_000), graph.num_classes
    return {
        "sgc": network_memory(graph, [inputs, classes]),
        "gcn": network_memory(graph, [inputs, 64, classes], forms=1),
    }


def encoded_memory(graph: Graph, copies: bool) -> int:
    in_place = _is_dense(graph) and graph.features.dtype == np.float32 and not copies
    return 0 if in_place else _features(graph)


def room_beside(graph: Graph) -> int:
    """Bytes that can be had, within any budget, while the whole graph is in memory."""
    if graph.store is None:
        return available_memory()
    preload_numba(graph)
    return graph.store.spare_memory() - graph.store.nbytes - _OVERHEAD


def fits(graph: Graph, needed: int) -> bool:
    """Whether the whole graph and ``needed`` bytes more can be in memory at once."""
    return is_available(needed) if graph.store is None else needed <= room_beside(graph)


def works_in_blocks(graph: Graph, needed: int) -> bool:
    """Whether to take the on-disk path for a job that needs so many bytes beside the graph."""
    store = graph.store
    if store is None or not store.describes(graph):
        return False
    if store.memory is not None or store.scheduler is not None:
        return True
    return 2 * (store.nbytes + needed) > store.spare_memory()


def require_whole(graph: Graph, needed: int, job: str) -> None:
    """Refuse a ``job`` on a store unless it `fits`."""
    if graph.store is not None:
        preload_numba(graph)
        remedy = "SGC, SSGC, SIGN, MLP and LGCN work in blocks, given features and no smoothing."
        graph.store.require_memory(graph.store.nbytes + needed + _OVERHEAD, job, remedy)


def preload_numba(graph: Graph) -> None:
    """Numba takes over 100 MB, and more when it compiles. Loaded now, it counts as held."""
    if graph.on_disk.memory is not None:
        load_kernels()


def load_kernels() -> None:
    import paddle_gnn.nn.kernels
    import paddle_gnn.propagation.kernels  # noqa: F401


def _is_dense(graph: Graph) -> bool:
    has_array = isinstance(graph.features, np.ndarray) and graph.num_features > 0
    return has_array and not (graph.text_columns or graph.edge_summary or graph.database)


def stored_cells(graph: Graph) -> int:
    """About how many numbers the encoded features hold."""
    return _features(graph) // (4 if _is_dense(graph) else 12)


def _features(graph: Graph) -> int:
    """Bytes once encoded. A sparse array's size counts its entries; the structure gives three."""
    per_node = sum(map(_entries, graph.text_columns.values())) or (0 if graph.num_features else 3)
    per_node += len(graph.edge_summary.names) if graph.edge_summary else 0
    if graph.database:
        per_node += most_figures(graph.num_nodes) + most_entries(graph.num_nodes) // 2
    return (4 if _is_dense(graph) else 12) * (graph.features.size + graph.num_nodes * per_node)


def _entries(column: TextColumn) -> int:
    """For a cell: one category, or the terms of a free text."""
    if 20 * len(column.values) < len(column.codes) or not (some := some_values(column)):
        return 1
    characters = sum(map(len, some)) // len(some)
    return 3 * characters if characters < SHORT else characters // 4


def _copied_shares(graph: Graph, targets: int, hops: int) -> tuple[float, float]:
    """The shares of the features' rows and of Â that are copied for so many ``targets``."""
    degree = 1 + len(graph.adjacency.indices) / graph.num_nodes
    nodes = rows = targets / graph.num_nodes
    entries = float(graph.adjacency.directed)
    for _ in range(hops):
        entries += rows
        nodes = 1 - math.exp(-rows * degree)
        if nodes > 0.95:
            return 0, entries
        rows = min(2 * nodes, 1)  # hubs are the first to be reached
    return nodes, entries


def _parameters(sizes: Sequence[int]) -> int:
    # A weight has a gradient, two moments and a copy or two in passing.
    return 24 * sum(inputs * outputs for inputs, outputs in pairwise(sizes))
