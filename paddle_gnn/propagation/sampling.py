"""Rows of Â with only a few neighbours each, as in GraphSAGE (Hamilton et al. 2017)."""

import numpy as np

from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.propagation.subgraphs import Block, compact_block


def sample_rows(
    matrix: SparseMap, rows: np.ndarray, fanout: int, rng: np.random.Generator
) -> SparseMap:
    """These rows of Â with any self-loop and at most ``fanout`` neighbours; right on average.

    A longer row is cut into ``fanout`` equal stretches. One neighbour is drawn from each, and
    weighs as much as the whole stretch.
    """
    starts = matrix.indptr[rows]
    degrees = matrix.indptr[rows + 1] - starts
    drawn = np.minimum(degrees, fanout)
    counts = drawn + (matrix.diagonal >= 0)
    indptr = np.append(0, counts.cumsum())
    stretch = np.repeat(degrees / np.maximum(drawn, 1), counts)
    slots = np.arange(indptr[-1]) - np.repeat(indptr[:-1], counts)
    # Float32 draws stay far enough below 1 that no sum is rounded up into the next stretch.
    entries = ((slots + rng.random(len(slots), np.float32)) * stretch).astype(np.int64)
    entries += np.repeat(starts, counts)
    indices, values = np.empty(len(slots), np.int32), stretch.astype(np.float32)
    if len(matrix.indices):
        matrix.indices.take(entries, out=indices, mode="clip")
        if matrix.values is not None:
            values *= matrix.values.take(entries, mode="clip")
    if matrix.diagonal >= 0:
        indices[indptr[1:] - 1], values[indptr[1:] - 1] = rows, 1
    row_scale = None if matrix.row_scale is None else matrix.row_scale[rows]
    return SparseMap(indptr, indices, values, matrix.num_columns, row_scale, matrix.column_scale)


def sampled_blocks(
    matrix: SparseMap,
    targets: np.ndarray,
    hops: int,
    fanout: int,
    rng: np.random.Generator,
    gather: bool,
) -> list[Block]:
    """Like `k_hop_blocks`. Without ``gather``, the outermost block reads its sources in place."""
    blocks = []
    for hop in range(1, hops + 1):
        rows = sample_rows(matrix, targets, fanout, rng)
        block = compact_block(rows, targets) if gather or hop < hops else Block(rows, None, targets)
        blocks.append(block)
        if hop < hops:
            targets = np.arange(matrix.shape[0]) if block.sources is None else block.sources
    return blocks[::-1]
