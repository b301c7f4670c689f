"""Arrow columns of any type, as text."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.spelling import LIST_SEPARATOR

Cells: TypeAlias = pa.Array | pa.ChunkedArray
_EXACT_FLOATS = 2**53


def whole(cells: Cells) -> pa.Array:
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_list(cells: Cells) -> bool:
    return bool(pa.types.is_list(cells.type))


def is_moment(cells: Cells) -> bool:
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))


def as_seconds(moments: Cells) -> np.ndarray:
    """Since 1970, or NaN. A time without a zone counts as UTC."""
    micros = whole(moments).cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return micros.to_numpy(zero_copy_only=False) / 1e6


def as_text(cells: Cells) -> pa.Array:
    """The cells as they would be written, without spaces around them; null where they are empty."""
    cells = whole(cells)
    if is_list(cells):
        items = as_text(cells.values).fill_null("")
        lists = pa.ListArray.from_arrays(cells.offsets, items)
        cells = pc.binary_join(lists, LIST_SEPARATOR)
    elif pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    elif pa.types.is_floating(cells.type):  # whole numbers beside a NaN
        is_whole = pc.and_(pc.equal(pc.floor(cells), cells), pc.less(pc.abs(cells), 2.0**53))
        integers = pc.if_else(is_whole, cells, None).cast(pa.int64(), safe=False).cast(pa.string())
        others = pc.if_else(pc.or_(is_whole, pc.is_nan(cells)), None, cells).cast(pa.string())
        cells = pc.coalesce(integers, others)
    cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    is_empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(is_empty, None, cells) if is_empty.true_count else cells


def text_column(cells: Cells) -> TextColumn:
    """With the values in order of first appearance."""
    coded = as_text(cells).dictionary_encode()
    codes = coded.indices.fill_null(-1).to_numpy()
    return TextColumn(codes, coded.dictionary.to_numpy(zero_copy_only=False))


def counts_of(column: TextColumn) -> np.ndarray:
    return np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:]


def matches(cells: Cells, pattern: str) -> np.ndarray:
    return as_mask(pc.match_substring_regex(cells, pattern))


def rewritten(cells: Cells, rewrites: tuple[tuple[str, str], ...]) -> Cells:
    for pattern, replacement in rewrites:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def as_mask(flags: Cells) -> np.ndarray:
    return whole(flags.fill_null(False)).to_numpy(zero_copy_only=False)


def cell_text(cell: Any) -> str:
    """A workbook stores 7 as 7.0."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_FLOATS
    return "" if cell is None else str(int(cell) if is_whole else cell)
