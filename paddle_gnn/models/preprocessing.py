"""``pg.propagate``: Â^K X on its own, without Paddle."""

from typing import Any

import numpy as np

from paddle_gnn._runtime.memory import require_memory
from paddle_gnn._runtime.threads import serial_blas
from paddle_gnn.errors import InputError
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.graph import Graph
from paddle_gnn.propagation.diffusion import Propagated
from paddle_gnn.propagation.sparse import propagation_matrix
from paddle_gnn.training.footprint import works_in_blocks


def propagate(
    graph: Graph,
    hops: int = 2,
    *,
    nodes: Any = None,
    normalize_rows: bool = False,
    normalize_adjacency: bool = True,
) -> np.ndarray:
    """Â^K X as a dense float32 array, where Â = D̃^-1/2 (A + I) D̃^-1/2.

    Args:
        hops: K.
        nodes: the numbers of the rows to compute; all by default.
        normalize_rows: divide each row of X by the sum of its absolute values first.
        normalize_adjacency: False uses plain A + I.
    """
    if not isinstance(graph, Graph):
        raise InputError(f"propagate takes a Graph, not a {type(graph).__name__}. Use pg.load.")
    if not isinstance(hops, int | float | np.number) or hops < 0 or hops % 1:
        raise InputError(f"hops is {hops}; give a whole number, 0 or more.")
    if nodes is not None:
        nodes = np.arange(graph.num_nodes, dtype=np.int32)[graph.selected(nodes)].ravel()
    scaling = "row" if normalize_rows else "none"
    if graph.num_features and works_in_blocks(graph, 12 * graph.num_nodes * graph.num_features):
        from paddle_gnn.store.diffusing import propagate_stored

        return propagate_stored(graph, scaling, int(hops), nodes, normalize_adjacency)
    numbers = Numbers(graph)
    encoder = Encoder.fit(graph, scaling, numbers, derived=False)
    rows = graph.num_nodes if nodes is None else len(nodes)
    remedy = "Ask for fewer rows with nodes=."
    require_memory(4 * rows * encoder.width * min(hops + 1, 3), "Propagating", remedy)
    matrix = propagation_matrix(graph.adjacency, "symmetric" if normalize_adjacency else "none")
    with serial_blas():
        last_hop = [0] * int(hops) + [1]
        return Propagated(matrix, encoder.encode(graph, numbers), [last_hop], nodes).to_array()
