"""Following references: for each row, the row of the parent that it names."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from paddle_gnn.graph.builder import IN_MEMORY
from paddle_gnn.graph.database import DANGLING, EMPTY
from paddle_gnn.io.linked.keys import Column, without_marks
from paddle_gnn.io.tables.cells import Cells, as_mask
from paddle_gnn.io.tables.ids import NodeIndex, refuse_rounded, tidied


def _each_batch(column: Column, find: Callable[[Cells], np.ndarray]) -> np.ndarray:
    batches = column.table.batches([column.position])
    return np.concatenate([find(batch.column(0)) for batch in batches], dtype=np.int32)


def follow(column: Column, key: Column, rows_of_key: np.ndarray | None) -> np.ndarray:
    """``rows_of_key`` says which of the parent's distinct rows each row of its table is."""
    index, ids = key.index(column.is_typed_integer)
    rows = np.full(len(index) + 1, EMPTY, np.int32)
    rows[ids] = np.arange(len(ids)) if rows_of_key is None else rows_of_key
    rows[-1] = EMPTY

    def find(cells: Cells) -> np.ndarray:
        found = rows[index.find(cells)]
        if (lost := found < 0).any():
            written = without_marks(cells.filter(lost))
            refuse_rounded(written, column.table.origin)
            found[lost] = np.where(as_mask(written.is_valid()), DANGLING, EMPTY)
        return found

    return _each_batch(column, find)


def number_ids(columns: Sequence[Column]) -> tuple[np.ndarray, list[np.ndarray]]:
    """For ids without a table: the distinct ones, and which of them each column's rows name."""
    index = NodeIndex(IN_MEMORY, all(each.is_typed_integer for each in columns))

    def add(cells: Cells) -> np.ndarray:
        if index.integers:
            return index.add(index.as_ids(cells))
        coded = without_marks(cells).dictionary_encode()
        refuse_rounded(coded.dictionary, columns[0].table.origin)
        found = index.add(tidied(coded.dictionary))
        return np.append(found, EMPTY)[coded.indices.fill_null(-1).to_numpy()]

    rows = [_each_batch(each, add) for each in columns]
    return ids_of(index), rows


def ids_of(index: NodeIndex) -> np.ndarray:
    ids: pa.ChunkedArray = index.ids
    return ids.to_numpy()
