"""Rows in half their bytes, for hops over a graph that is too large for the processor's cache.

Such a hop waits for one cache line after another. So the columns are cut into panels of 32, whose
rows are one line each, in the format that `simd` describes. Sums are in float32.
"""

from functools import cached_property

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.sparse import SparseMap

PANEL = 32
FEWEST_NODES, MOST_HOPS = 100_000, 2
FEWEST_COLUMNS = 9  # fewer take no more than half a line in float32
_CACHED_CELLS = 400_000


def panel_columns(width: int, panel: int = PANEL) -> list[slice]:
    return [slice(start, min(start + panel, width)) for start in range(0, width, panel)]


def packed_width(columns: int) -> int:
    """Half a cache line, or a whole one."""
    return PANEL // 2 if columns <= PANEL // 2 else PANEL


def empty_panel(rows: int, columns: int) -> np.ndarray:
    return buffers.empty(rows, packed_width(columns) // 2).view(np.int16)


def load_kernels() -> None:
    """Compiling takes memory, which a budget must count before it is shared out."""
    from paddle_gnn.propagation.kernels import multiply_rows_of

    plain, packed = np.dtype(np.float32), np.dtype(np.int16)
    for types in ((plain, packed), (packed, packed), (packed, plain)):
        multiply_rows_of(*types)


def convert(rows: np.ndarray, out: np.ndarray, scale: np.ndarray | None = None) -> np.ndarray:
    """Copy ``rows`` times their ``scale`` to ``out``. Either may be packed; spare columns get 0."""
    if rows.dtype == out.dtype == np.float32:
        np.multiply(rows, 1 if scale is None else scale[:, None], out[:, : rows.shape[1]])
        out[:, rows.shape[1] :] = 0
        return out
    offsets, nothing = np.zeros(len(rows) + 1, np.int64), np.empty(0, np.int32)
    return SparseMap(offsets, nothing, None, len(rows), scale, diagonal=0).multiply_packed(
        rows, out
    )


class Packed(DenseMap):
    """A matrix, held as ``panels`` of its rows times ``scale``: the D̃^-1/2 of the next hop."""

    def __init__(self, panels: list[np.ndarray], width: int, scale: np.ndarray) -> None:
        self.panels, self.width, self.scale = panels, width, scale

    @classmethod
    def of(
        cls, features: DenseMap | SparseMap, weight: np.ndarray | None, scale: np.ndarray
    ) -> "Packed":
        """``features``, or their product with ``weight``, which is never whole in float32."""
        if isinstance(features, Packed) and weight is None:
            return cls(list(features.panels), features.width, scale)
        count, width = features.shape[0], (features if weight is None else weight).shape[1]
        columns = panel_columns(width)
        panels = [empty_panel(count, each.stop - each.start) for each in columns]

        def fill(start: int, stop: int) -> None:
            rows = features.row_range(start, stop)
            block = rows.to_array() if weight is None else rows.multiply(weight)
            for some, panel in zip(columns, panels):
                convert(block[:, some], panel[start:stop], scale[start:stop])

        widest = max(width, features.shape[1]) if isinstance(features, DenseMap) else width
        run_blocks(fill, even_bounds(count, 0, 1 + _CACHED_CELLS // widest))
        return cls(panels, width, scale)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.scale), self.width

    @cached_property
    def matrix(self) -> np.ndarray:  # type: ignore[override]
        return self.row_range(0, len(self.scale)).matrix

    def row_range(self, start: int, stop: int) -> DenseMap:
        out, scale = buffers.empty(stop - start, self.width), 1 / self.scale[start:stop]
        for columns, panel in zip(panel_columns(self.width), self.panels):
            convert(panel[start:stop], out[:, columns], scale)
        return DenseMap(out, len(self.scale))

    def take_rows(self, rows: np.ndarray | None) -> DenseMap:
        if rows is None:
            return self
        return Packed([each.take(rows, 0) for each in self.panels], self.width, self.scale[rows])


def mean_of(matrix: SparseMap) -> SparseMap:
    """D̃^-1 (A + I) for some rows of Â: the hop from rows that carry their D̃^-1/2 to others."""
    assert matrix.row_scale is not None
    return matrix.scaled(matrix.row_scale * matrix.row_scale)


@buffers.reusing_buffers()
def first_hop(matrix: SparseMap, features: DenseMap | SparseMap) -> Packed:
    """Â X for every node. Each panel takes the memory of the one that was read before it."""
    assert matrix.column_scale is not None
    x, hop = Packed.of(features, None, matrix.column_scale), mean_of(matrix)
    for place, columns in enumerate(panel_columns(x.width)):
        shape = x.shape[0], columns.stop - columns.start
        x.panels[place] = hop.multiply_packed(x.panels[place], empty_panel(*shape))
    return x
