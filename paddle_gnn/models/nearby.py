"""Predicting a few nodes of an extended graph from only the nodes that reach them."""

import numpy as np

from paddle_gnn.features.edge_features import EdgeFeatures
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.structure import Structure
from paddle_gnn.graph.extended import Extended
from paddle_gnn.propagation.sparse import Normalization
from paddle_gnn.propagation.surroundings import surroundings
from paddle_gnn.training.context import Context, notify_once


def reads_rows_alone(encoder: Encoder) -> bool:
    """Whether a node's features depend on nothing but its own cells."""
    reads_edges = any(isinstance(x, Structure | EdgeFeatures) for x in encoder.parts)
    return not (reads_edges or encoder.routed or encoder.kind_weights)


def nearby_context(
    graph: Extended, nodes: np.ndarray, encoder: Encoder, hops: int, normalization: Normalization
) -> tuple[Context, np.ndarray]:
    """A context of their surroundings, and where the sorted ``nodes`` stand in it."""
    notes: list[str] = []
    unit = encoder.weight_unit(graph.base, notes) if hops else 1.0
    around = surroundings(graph.patched, nodes, hops, normalization, unit)
    corner = graph.without_edges(around.nodes)
    context = Context(corner, encoder, encoder.reader(corner, notes), unit)
    context.cache[normalization] = around.matrix.for_reuse()
    notify_once(graph.base, notes)
    return context, around.centre
