"""Writing a label for every node, block by block, to CSV or Parquet."""

import csv
import gzip
import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from paddle_gnn._runtime.files import PathLike, atomic_path, check_output, remove_partial
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.models.model import Model

_ENDINGS = (".csv", ".csv.gz", ".tsv", ".parquet")
_CELLS_AT_ONCE = 1_000_000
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
    tables = _tables(model, graph, probabilities, embeddings, first)
    remove_partial(path)
    with atomic_path(path) as scratch:
        if name.endswith(".parquet"):
            _write_parquet(tables, scratch)
        else:
            with gzip.open(scratch, "wb", 1) if name.endswith(".gz") else scratch.open("wb") as out:
                _write_text(tables, out, "\t" if name.endswith(".tsv") else ",")


def _tables(
    model: Model, graph: Graph, every_class: bool, embeddings: bool, first: int
) -> Iterator[pa.Table]:
    wanted, count = slice(first, graph.num_nodes), graph.num_nodes - first
    classes, sought = model.classes.tolist(), model.sought
    logits = model.logits_of(graph, wanted) if first else model.logits(graph)
    embedded = model.embed(graph, wanted if first else None) if embeddings else np.empty((0, 0))
    step = 1 + _CELLS_AT_ONCE // (len(classes) + embedded.shape[1])
    with progress_bar(count, "writing", "node", True if graph.store else None) as bar:
        for start in range(0, count, step):
            rows = slice(start, min(start + step, count))
            block, nodes = logits[rows], slice(first + rows.start, first + rows.stop)
            probabilities, chosen = model.calibrated(block), model.decide(block)
            columns = {"id": _column(graph.node_ids(nodes))}
            if model.regression:
                low, high = model.predict_interval(graph, nodes).T
                columns |= {"value": chosen, "low": low, "high": high}
            elif model.multilabel:
                columns["label"] = _joined(chosen, classes)
                columns["probability"] = np.where(chosen, probabilities, 1).min(axis=1)
            else:
                columns["label"] = _column(model.classes).take(chosen)
                columns["probability"] = probabilities[np.arange(len(chosen)), chosen]
            if sought is not None and not every_class:
                columns[f"probability_{classes[sought]}"] = probabilities[:, sought]
            if every_class:
                columns |= {f"probability_{c}": p for c, p in zip(classes, probabilities.T)}
            columns |= {f"embedding_{unit}": each for unit, each in enumerate(embedded[rows].T)}
            yield pa.table(columns)
            bar.update(len(chosen))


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


def _write_text(tables: Iterator[pa.Table], out: Any, delimiter: str) -> None:
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    for index, table in enumerate(tables):
        if index == 0:
            header = io.StringIO()
            csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(
                table.column_names
            )
            out.write(header.getvalue().encode())
        columns = [_as_text(column) for column in table.columns]
        pyarrow.csv.write_csv(pa.table(columns, table.column_names), out, options)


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
