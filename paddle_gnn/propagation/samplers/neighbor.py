"""Neighbour sampling, as in GraphSAGE."""

import numpy as np

from paddle_gnn.propagation.samplers.sampler import LayerSampler
from paddle_gnn.propagation.sparse import SparseMap


class NeighborSampler(LayerSampler):
    """Hamilton et al. 2017: each node of each layer gets ``fanout`` of its neighbours.

    The paper draws them with replacement and takes their mean. Ours are distinct, and keep the
    weights of Â.
    """

    usual_fanout = 10

    def rows(self, targets: np.ndarray) -> SparseMap:
        return sample_rows(self.matrix, targets, self.fanout, self.rng)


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
