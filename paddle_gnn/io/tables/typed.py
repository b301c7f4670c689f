"""Tables whose columns have types: data frames, dicts, arrays, JSON records and Parquet."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from paddle_gnn._runtime.mapped import release
from paddle_gnn.errors import InputError
from paddle_gnn.io.tables.cells import Cells, is_moment, whole
from paddle_gnn.io.tables.layout import column_names
from paddle_gnn.io.tables.table import Table, as_batch, batch_rows, scan_of


def _is_scalar(kind: pa.DataType) -> bool:
    is_float = kind in (pa.float32(), pa.float64())
    return is_float or pa.types.is_integer(kind) or kind in (pa.bool_(), pa.string())


def _is_list(kind: pa.DataType) -> bool:
    return "list" in str(kind).partition("<")[0]


def _plain(cells: Cells) -> Cells:
    """As numbers, true and false, text, moments, or lists of one of those."""
    kind = cells.type
    if _is_scalar(kind) or is_moment(cells):
        return cells
    if pa.types.is_dictionary(kind):
        return _plain(whole(cells).dictionary_decode())
    if pa.types.is_float16(kind):
        return cells.cast(pa.float32())
    if _is_list(kind) and not pa.types.is_nested(kind.value_type):
        cells = whole(cells)
        ends = np.append(0, cells.value_lengths().fill_null(0).to_numpy().cumsum())
        items, empty = _plain(cells.flatten()), cells.is_null()
        return pa.ListArray.from_arrays(ends.astype(np.int32), items, mask=empty)
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        written = [None if cell is None else str(cell) for cell in cells.to_pylist()]
        return pa.array(written, "string")


def _column(values: Any) -> Cells:
    """Python values as one column: as text, where their types are mixed."""
    if isinstance(values, np.ndarray) and values.ndim == 2:
        values = list(values)
    try:
        return _plain(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        cells = [None if v is None or str(v) in ("nan", "<NA>") else str(v) for v in values]
        return pa.array([cell and cell.encode(errors="replace") for cell in cells], pa.string())


def _held(columns: Sequence[Cells], header: Sequence[str] | None, origin: str) -> Table:
    if not columns or len(set(map(len, columns))) > 1:
        raise InputError(f"{origin} needs columns, all of the same length.")
    names = column_names(header, len(columns), origin)
    rows = as_batch(columns)
    return Table(origin, names, header is not None, True, len(rows), scan_of(rows))


def open_object(source: Any, origin: str, edges: bool) -> Table:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series):
        source = source.to_frame("label" if source.name is None else source.name)
    if pandas and isinstance(source, pandas.DataFrame):
        return _open_frame(source, origin, edges)
    if isinstance(source, list) and source and all(isinstance(row, dict) for row in source):
        keys = dict.fromkeys(key for row in source for key in row)
        source = {key: [row.get(key) for row in source] for key in keys}
    if isinstance(source, dict):
        if not any(isinstance(v, list | tuple | range) or np.ndim(v) for v in source.values()):
            source = {"id": list(source), "label": list(source.values())}
        elif not all(hasattr(values, "__len__") for values in source.values()):
            raise InputError(f"{origin} needs a list of cells for each column.")
        return _held([*map(_column, source.values())], [*map(str, source)], origin)
    if hasattr(source, "__arrow_c_stream__"):
        frame = pa.table(source)
        return _open_arrow(frame.schema, len(frame), scan_of(frame), origin, edges)
    return _open_array(source, origin)


def _open_array(source: Any, origin: str) -> Table:
    array = np.asarray(source) if hasattr(source, "shape") else np.array(list(source), object)
    array = array.reshape(0, 2) if array.size == 0 else array
    if array.ndim != 2:
        raise InputError(
            f"{origin} must be a path, a data frame or an array of rows, not a "
            f"{type(source).__name__} of shape {array.shape}."
        )
    if array.dtype.kind not in "iuf":
        return _held([_column(column) for column in array.T], None, origin)

    def scan(columns: Sequence[int]) -> Iterator[pa.Table]:
        """It may be a map of a file of any size."""
        step = batch_rows(array.shape[1])
        for start in range(0, len(array) or 1, step):
            rows = array[start : start + step]
            native = rows.dtype.newbyteorder("=")
            yield as_batch([_plain(pa.array(rows[:, n].astype(native))) for n in columns])
            release(rows)

    return Table(origin, column_names(None, array.shape[1], origin), False, True, len(array), scan)


def _open_frame(frame: Any, origin: str, edges: bool) -> Table:
    """An index that does more than count the rows comes first, as it may hold the ids."""
    index, header = frame.index, [str(name) for name in frame.columns]
    columns = [_column(column) for _, column in frame.items()]
    levels = [n for n, name in enumerate(index.names) if str(name or "") not in header]
    is_unnamed = index.names == [None]
    counts_rows = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
    is_matrix = len(index) == len(header) and set(index) == set(frame.columns)
    if is_unnamed and (counts_rows or (edges and not is_matrix)):
        return _held(columns, None if frame.columns.dtype.kind == "i" else header, origin)
    header = [str(index.names[level] or "") for level in levels] + header
    columns = [_column(index.get_level_values(level)) for level in levels] + columns
    return _held(columns, header, origin)


def _open_arrow(schema: pa.Schema, count: int, read: Any, origin: str, edges: bool) -> Table:
    """pandas keeps its index in the last columns, or as a range in the metadata."""
    stored, names = list(range(len(schema))), list(schema.names)
    counted = range(0)
    for index in (schema.pandas_metadata or {}).get("index_columns", [])[::-1]:
        if isinstance(index, dict):
            span = range(index["start"], index["stop"], index["step"])
            if len(span) == count and span != range(count) and not edges:
                counted, stored, names = span, [-1, *stored], [str(index["name"] or ""), *names]
        elif index in names:
            stored.insert(0, stored.pop(position := names.index(index)))
            name = names.pop(position)
            names.insert(0, "" if name.startswith("__index_level_") else name)

    def scan(columns: Sequence[int]) -> Iterator[pa.Table]:
        first = 0
        for batch in read([stored[n] for n in columns if stored[n] >= 0] or [0]):
            own, ids = iter(batch.columns), counted[first : first + len(batch)]
            index = pa.array(np.arange(ids.start, ids.stop, ids.step))
            yield as_batch([index if stored[n] < 0 else _plain(next(own)) for n in columns])
            first += len(batch)

    return Table(origin, column_names(names, len(names), origin), True, True, count, scan)


def open_parquet(path: Path, edges: bool) -> Table:
    from pyarrow import parquet

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            with parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
            if getattr(error, "errno", None) or isinstance(error, InputError):
                raise
            raise InputError(f"{path} is damaged or is not Parquet: {error}".strip()) from error

    def read(columns: Sequence[int]) -> Iterator[pa.Table]:
        with opened() as file:
            schema = file.schema_arrow
            names = [schema.field(n).name for n in columns]
            width = sum(256 if _is_list(schema.field(n).type) else 1 for n in columns)
            if not file.metadata.num_rows:
                yield schema.empty_table().select(columns)
            rows = 0
            for batch in file.iter_batches(batch_rows(width), columns=names):
                batch.validate(full=True)
                rows += len(batch)
                yield pa.Table.from_batches([batch]).select(names)
            if rows != file.metadata.num_rows:
                raise ValueError(f"it promises {file.metadata.num_rows:,} rows and has {rows:,}.")

    with opened() as file:
        return _open_arrow(file.schema_arrow, file.metadata.num_rows, read, path.name, edges)
