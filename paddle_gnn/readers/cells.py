"""Features, labels and the split, from the fetched cells of a node table."""

import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.graph import TextColumn
from paddle_gnn.readers import classes
from paddle_gnn.readers.columns import NodeColumns
from paddle_gnn.readers.numbers import parse_numbers
from paddle_gnn.readers.table import Table


def numbers_in(
    batch: pa.RecordBatch, first_row: int, table: Table, columns: NodeColumns
) -> np.ndarray:
    """The numeric features of a batch from `Table.batches`, as float32 [rows, features]."""
    values = np.empty((len(columns.numbers), len(batch)), np.float32)
    for row, (column, mark) in zip(values, columns.numbers.items()):
        row[:] = parse_numbers(batch.column(f"c{column}"), mark)
    if np.isinf(values).any():
        row_number, position = np.argwhere(np.isinf(values.T))[0]
        column = list(columns.numbers)[position]
        raise InputError(
            f"{table.place(first_row + row_number)}: column {table.names[column]!r} holds numbers, "
            f"and {batch.column(f'c{column}')[row_number].as_py()!r} is not a finite one. Mend or "
            "empty that cell, or name the column in --text-columns or --drop-columns."
        )
    return values.T


def labels_in(
    coded: dict[int, TextColumn], table: Table, columns: NodeColumns
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Labels and classes, from the whole of each column in ``columns.coded``."""
    if len(columns.labels) > 1:
        flags = [classes.read_flags(coded[n], table.describe(n)) for n in columns.labels]
        return np.column_stack(flags), np.array([table.names[n] for n in columns.labels])
    if not columns.labels:
        return None, None
    label = columns.labels[0]
    kind = table.head.schema.types[label] if table.typed else None
    return classes.read_labels(coded[label], kind, columns.label_separator, table.database.notes)


def split_in(
    coded: dict[int, TextColumn], table: Table, columns: NodeColumns
) -> dict[str, np.ndarray]:
    """Masks under train, val and test, for the parts that the table gives."""
    if (column := columns.split.get("split")) is not None:
        return classes.read_split(coded[column], table.describe(column))
    return {
        part: classes.read_flags(coded[n], table.describe(n)) for part, n in columns.split.items()
    }
