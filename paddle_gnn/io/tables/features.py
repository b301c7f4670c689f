"""The numbers of several tables and matrices, side by side and in node order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.mapped import gather
from paddle_gnn.errors import InputError
from paddle_gnn.graph.columns import DenseRows


@dataclass(frozen=True)
class Block:
    """Columns ``kept`` of a matrix. ``rows`` has each node's row or -1; None if in order."""

    matrix: Any
    dtype: Any
    rows: np.ndarray | None
    names: list[str] | None
    kept: np.ndarray | None = None

    @property
    def width(self) -> int:
        return self.matrix.shape[1] if self.kept is None else len(self.kept)

    def take(self, nodes: np.ndarray | slice) -> np.ndarray:
        """Of a dense matrix. A node without a row has empty cells."""
        rows = nodes if self.rows is None else self.rows[nodes]
        if isinstance(rows, slice):
            block = self.matrix[rows]
        else:
            block = gather(self.matrix, np.maximum(rows, 0)).astype(self.dtype, copy=False)
            block[rows < 0] = np.nan
        return block if self.kept is None else block[:, self.kept]

    def as_sparse(self) -> sp.csr_array:
        if not sp.issparse(self.matrix):
            return sp.csr_array(self.take(slice(None)).astype(self.dtype, copy=False))
        if self.rows is None:
            return self.matrix
        nodes = np.flatnonzero(self.rows >= 0)
        ones, shape = np.ones(len(nodes), np.float32), (len(self.rows), self.matrix.shape[0])
        return sp.csr_array((ones, (nodes, self.rows[nodes])), shape=shape) @ self.matrix


def side_by_side(blocks: Sequence[Block], count: int) -> DenseRows | sp.csr_array:
    blocks = [block for block in blocks if block.width]
    dtype = np.result_type(np.float32, *(block.dtype for block in blocks))
    if any(sp.issparse(block.matrix) for block in blocks):
        parts = [block.as_sparse() for block in blocks]
        if len(parts) == 1 and blocks[0].rows is None:
            return parts[0]
        joined = sp.csr_array(sp.hstack(parts, "csr", dtype))
        joined.sum_duplicates()  # which sorts each row
        return joined

    def rows(start: int, stop: int) -> np.ndarray:
        parts = [block.take(slice(start, stop)) for block in blocks]
        if len(parts) == 1:
            return parts[0]
        return np.hstack([np.empty((stop - start, 0), dtype), *parts], dtype=dtype)

    return DenseRows((count, sum(block.width for block in blocks)), dtype, rows)


def feature_names(blocks: Sequence[Block]) -> list[str] | None:
    """None where no column has a name. Beside named ones, a matrix's are numbered."""
    if not any(block.names for block in blocks):
        return None
    names = [
        name
        for block in blocks
        for name in (block.names or [f"feature {n}" for n in range(block.width)])
    ]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"Two tables have a column {name!r}. Rename or remove one of them.")
    return names
