"""Writing a label for every node, block by block, to CSV or Parquet."""

import csv
import gzip
import io
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from paddle_gnn._runtime.files import PathLike, atomic_path, check_output, remove_partial
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.threads import in_order, serial_blas
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.models.model import Model

_ENDINGS = (".csv", ".csv.gz", ".tsv", ".parquet")
_CELLS_AT_ONCE, _CELLS_OF_TEXT = 1_000_000, 16
# What a spreadsheet would run as a formula. A plain signed number is harmless.
_FORMULA, _NUMBER = r"^\s*[=+\-@]|^[\t\r]", r"^[+-]\d+(\.\d+)?$"


def check_destination(path: PathLike, inputs: Sequence[Path] = ()) -> Path:
    path = Path(os.path.expanduser(path))
    check_output(path, inputs)
    if not path.name.lower().endswith(_ENDINGS):
        raise InputError(f"Cannot write predictions to {path}: name a {', '.join(_ENDINGS)} file.")
    return path


def write_predictions(
    model: Model,
    graph: Graph,
    path: PathLike,
    probabilities: bool = False,
    embeddings: bool = False,
    first: int = 0,
) -> None:
    """Write ``id,label,probability``, or for a number ``id,value,low,high``.

    The probability of a rare class follows. On request, a column for each class or for each
    embedding unit does. Nodes before the ``first`` are left out.
    """
    if probabilities and model.regression:
        raise InputError("This model predicts a number, which has no probabilities.")
    name = check_destination(path).name.lower()
    table, bounds = _tables(model, graph, probabilities, embeddings, first)
    remove_partial(path)
    shown = True if graph.store else None
    with atomic_path(path) as scratch, progress_bar(bounds[-1], "writing", "node", shown) as bar:

        def blocks(encode: Callable[[pa.Table, bool], Any]) -> Iterator[Any]:
            made = in_order(lambda start, stop: encode(table(start, stop), not start), bounds)
            for block, rows in zip(made, np.diff(bounds).tolist()):
                yield block
                bar.update(rows)

        if name.endswith(".parquet"):
            _write_parquet(blocks(lambda rows, _: rows), scratch)
            return
        with gzip.open(scratch, "wb", 1) if name.endswith(".gz") else scratch.open("wb") as out:
            out.writelines(blocks(partial(_text, "\t" if name.endswith(".tsv") else ",")))


def _tables(
    model: Model, graph: Graph, every_class: bool, embeddings: bool, first: int
) -> tuple[Callable[[int, int], pa.Table], list[int]]:
    """What makes the table of some rows, on any thread, and where to cut the rows."""
    wanted, count = slice(first, graph.num_nodes), graph.num_nodes - first
    classes, sought, calibration = model.classes.tolist(), model.sought, model.calibration
    logits = model.logits_of(graph, wanted) if first else model.logits(graph)
    embedded = model.embed(graph, wanted if first else None) if embeddings else np.empty((0, 0))
    names = _column(model.classes)

    @serial_blas()
    def table(start: int, stop: int) -> pa.Table:
        block, nodes = logits[start:stop], slice(first + start, first + stop)
        probabilities, chosen = model.task.probabilities(block, *calibration), model.decide(block)
        columns = {"id": _column(graph.node_ids(nodes))}
        if model.regression:
            low, high = model.predict_interval(graph, nodes).T
            columns |= {"value": chosen, "low": low, "high": high}
        elif model.multilabel:
            columns["label"] = _joined(chosen, classes)
            columns["probability"] = np.where(chosen, probabilities, 1).min(axis=1)
        else:
            columns["label"] = names.take(chosen)
            columns["probability"] = probabilities[np.arange(len(chosen)), chosen]
        if sought is not None and not every_class:
            columns[f"probability_{classes[sought]}"] = probabilities[:, sought]
        if every_class:
            columns |= {f"probability_{c}": p for c, p in zip(classes, probabilities.T)}
        columns |= {f"embedding_{unit}": each for unit, each in enumerate(embedded[start:stop].T)}
        return pa.table(columns)

    step = 1 + _CELLS_AT_ONCE // (_CELLS_OF_TEXT + len(classes) + embedded.shape[1])
    return table, [*range(0, count, step), count]


def _column(values: np.ndarray) -> pa.Array:
    if values.dtype == object and not all(isinstance(value, str) for value in values[:100]):
        values = np.array([str(value) for value in values], object)
    return pa.array(values)


def _joined(chosen: np.ndarray, classes: list[Any]) -> pa.Array:
    offsets = np.append(0, chosen.sum(axis=1).cumsum()).astype(np.int32)
    names = pa.array(map(str, classes)).take(chosen.nonzero()[1])
    return pc.binary_join(pa.ListArray.from_arrays(offsets, names), "|")


def _write_parquet(tables: Iterator[pa.Table], path: Path) -> None:
    from pyarrow import parquet

    first = next(tables)
    with parquet.ParquetWriter(path, first.schema, use_dictionary=["label"]) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _text(delimiter: str, table: pa.Table, with_header: bool) -> bytes:
    header, out = io.StringIO(), pa.BufferOutputStream()
    if with_header:
        csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(table.column_names)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    columns = [_as_text(column) for column in table.columns]
    pyarrow.csv.write_csv(pa.table(columns, table.column_names), out, options)
    return header.getvalue().encode() + out.getvalue().to_pybytes()


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if not pa.types.is_string(column.type):
        return column
    risky = pc.match_substring_regex(column, _FORMULA)
    if not pc.any(risky).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
