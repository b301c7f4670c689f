"""Seeds for `Standardizer`'s random probes that do not depend on the order of the nodes."""

import numpy as np

from paddle_gnn.propagation.sparse import SparseMap, row_sums
from paddle_gnn.propagation.subgraphs import k_hop_blocks
from paddle_gnn.training.context import Context
from paddle_gnn.training.disk_context import DiskContext


def node_keys(context: Context, nodes: np.ndarray) -> np.ndarray:
    """A hash of each node's surroundings and sparse features, whatever their numbers or units."""
    if isinstance(context, DiskContext):  # which cannot hold a key for every node
        return hashed(nodes)
    adjacency, features = context.graph.adjacency, context.features
    keys = hashed(adjacency.neighbour_counts())
    if isinstance(features, SparseMap):
        contents = np.diff(features.indptr).astype(np.uint64)
        if adjacency.num_edges < len(keys):  # too few to tell nodes apart
            users = hashed(np.bincount(features.indices, minlength=features.num_columns))
            contents = row_sums(features.indptr, users.take(features.indices))
        keys = hashed(keys + contents)
    pattern = SparseMap(adjacency.indptr, adjacency.indices, None, len(keys), diagonal=0)
    few = 20 * len(nodes) < len(keys)
    blocks = k_hop_blocks(pattern, nodes if few else None, 2)
    keys = keys if blocks[0].sources is None else keys[blocks[0].sources]
    for block in blocks:
        around = row_sums(block.matrix.indptr, keys.take(block.matrix.indices))
        keys = hashed(around + hashed(keys if block.own is None else keys[block.own]))
    return keys if few else keys[nodes]


def hashed(numbers: np.ndarray) -> np.ndarray:
    bits = numbers.astype(np.uint64) + np.uint64(1)
    for _ in range(2):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return bits
