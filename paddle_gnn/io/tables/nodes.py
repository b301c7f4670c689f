"""The cells of a node table, read in one pass and checked, with a row for each node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from paddle_gnn._runtime.mapped import gather
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.errors import InputError
from paddle_gnn.graph.builder import Backend
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.labels import Labels, encode_label_matrix
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables import classes
from paddle_gnn.io.tables.cells import as_text
from paddle_gnn.io.tables.columns import NodeColumns
from paddle_gnn.io.tables.dictionary import Dictionary
from paddle_gnn.io.tables.table import Table

Coded = dict[int, TextColumn]

_LARGEST = float(np.finfo(np.float32).max)
_COMPARED_CELLS = 1 << 21
# With fewer nodes than this in several rows, the rows are a mistake and not several labels.
_FEWEST_WITH_SEVERAL = 0.05


@dataclass(frozen=True)
class NodeTable:
    """``nodes`` has the node of each row, or -1 for a row without an id."""

    table: Table
    columns: NodeColumns
    nodes: np.ndarray


@dataclass(frozen=True)
class NodeCells:
    """``numbers`` is in the table's order, and ``rows`` has each node's row in it, or -1."""

    source: NodeTable
    rows: np.ndarray | None
    numbers: np.ndarray
    texts: Coded
    labels: Labels | None
    parts: dict[str, np.ndarray]


def rows_of_nodes(nodes: np.ndarray, count: int) -> np.ndarray | None:
    """Each node's first row, or -1; None where row and node are the same."""
    if len(nodes) == count and np.array_equal(nodes, np.arange(count, dtype=np.int32)):
        return None
    rows = np.full(count + 1, -1, np.int32)
    rows[nodes[::-1]] = np.arange(len(nodes), dtype=np.int32)[::-1]
    return rows[:-1]


def read_cells(
    source: NodeTable, count: int, options: ReadOptions, backend: Backend, notes: list[str]
) -> NodeCells:
    columns = source.columns
    numbers, coded = _scan(source, options, backend)
    rows = rows_of_nodes(source.nodes, count)

    def by_node(cells: np.ndarray, blank: float) -> np.ndarray:
        if rows is None:
            return cells
        placed = cells[rows]
        placed[rows < 0] = blank
        return placed

    labels = _read_labels(source, coded, options)
    several = False
    if rows is not None:
        _refuse_rows_without_id(source, numbers, coded)
        several = _check_repeats(source, rows, numbers, coded, labels, notes)
    if labels is not None:
        blank = np.nan if columns.label_decimal else -1
        codes = (
            _all_labels(labels, source.nodes, count) if several else by_node(labels.codes, blank)
        )
        labels = labels._replace(codes=codes)
    parts = {part: by_node(mask, False) for part, mask in _read_parts(source, coded).items()}
    texts = {n: TextColumn(by_node(coded[n].codes, -1), coded.pop(n).values) for n in columns.texts}
    return NodeCells(source, rows, numbers, texts, labels, parts)


def _scan(source: NodeTable, options: ReadOptions, backend: Backend) -> tuple[np.ndarray, Coded]:
    table, columns, count = source.table, source.columns, len(source.nodes)
    kind = np.float64 if options.hint("float64") else columns.float_type(table)
    width, job = len(columns.owners), f"Reading {table.origin}"
    streamed = count * width * np.dtype(kind).itemsize
    backend.require(4 * count * (len(columns.coded) + 3), job, streamed)
    codes = {column: np.empty(count, np.int32) for column in columns.coded}
    values = {column: backend.text_sink() for column in codes}
    seen = {column: Dictionary(lambda size: backend.require(size, job)) for column in codes}
    wanted = [*codes, *columns.numeric]

    def blocks() -> Iterator[np.ndarray]:
        first = 0
        with backend.progress(count, f"reading {table.origin}") as bar:
            for batch in table.batches(wanted) if wanted else ():
                cells = batch.columns
                for column, own in zip(codes, cells):
                    distinct = as_text(own).dictionary_encode()
                    numbers, new = seen[column].add(distinct.dictionary)
                    places = distinct.indices.fill_null(-1).to_numpy()
                    codes[column][first : first + len(batch)] = np.append(numbers, -1)[places]
                    values[column].append(new)
                yield _numbers(source, cells[len(codes) :], first, kind).reshape(len(batch), width)
                first += len(batch)
                bar.update(len(batch))

    numbers = backend.stack(blocks(), kind, width)
    return numbers, {n: TextColumn(codes[n], values[n].finish()) for n in codes}


def _numbers(
    source: NodeTable, cells: Sequence[pa.ChunkedArray], first: int, kind: type
) -> np.ndarray:
    table, columns = source.table, source.columns
    numeric, rows = columns.numeric, len(cells[0]) if cells else 0
    starts = np.cumsum([0, *(columns.vectors.get(n, 1) for n in numeric)])
    values = np.empty((starts[-1], rows), kind)

    def parse(start: int, stop: int) -> None:
        with np.errstate(over="ignore"):
            for n in range(start, stop):
                values[starts[n] : starts[n + 1]] = columns.parse(numeric[n], cells[n]).T

    # Threads only get in each other's way over short columns.
    run_blocks(parse, even_bounds(len(cells), 100 * values.size * (rows > 5000)))
    if values.size and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > _LARGEST:
        row, position = np.argwhere(np.abs(values.T) > _LARGEST)[0]
        column = columns.owners[position]
        length = columns.vectors.get(column)
        what = f"lists of {length:,} numbers" if length else "finite numbers"
        raise InputError(
            f"{table.place(first + row)}: column {table.names[column]!r} holds {what}, and "
            f"{str(table.row(first + row, [column])[0])[:60]!r} is not one. Mend or "
            "empty that cell, or name the column in --text-columns or --drop-columns."
        )
    return values.T


def _read_labels(source: NodeTable, coded: Coded, options: ReadOptions) -> Labels | None:
    table, columns = source.table, source.columns
    if len(columns.labels) > 1:
        flags = np.column_stack(
            [classes.read_flags(coded[n], table.describe(n)) for n in columns.labels]
        )
        # Where some rows are left empty for no label, a row of zeros says something else.
        has_blanks = bool((flags < 0).all(axis=1).any())
        return encode_label_matrix(flags, [table.names[n] for n in columns.labels], has_blanks)
    if not columns.labels:
        return None
    label = columns.labels[0]
    if decimal := columns.label_decimal:
        return classes.read_numbers(coded[label], decimal, options.marks, table.describe(label))
    kind = table.head.schema.types[label] if table.typed else None
    return classes.read_labels(coded[label], kind, columns.label_separator, options.marks)


def _read_parts(source: NodeTable, coded: Coded) -> dict[str, np.ndarray]:
    """Masks under train, val and test, for the parts that the table gives."""
    table, split = source.table, source.columns.split
    if (column := split.get("split")) is not None:
        return classes.read_split(coded[column], table.describe(column))
    return {part: classes.read_flags(coded[n], table.describe(n)) == 1 for part, n in split.items()}


def _refuse_rows_without_id(source: NodeTable, numbers: np.ndarray, coded: Coded) -> None:
    table, columns = source.table, source.columns
    for rows in _in_pieces(np.flatnonzero(source.nodes < 0), numbers):
        filled = ~np.isnan(gather(numbers, rows)).all(axis=1) if numbers.size else rows < 0
        for column in coded.values():
            filled |= column.codes[rows] >= 0
        for row in rows[filled][:1]:
            cell = next(filter(None, table.row(row, [*columns.coded, *columns.numeric])))
            raise InputError(
                f"{table.place(row)} has {cell!r} but no id in column "
                f"{table.names[columns.id or 0]!r}. Give it one, or delete the row."
            )


def _in_pieces(rows: np.ndarray, numbers: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, 1 + len(rows) * numbers.shape[1] // _COMPARED_CELLS)


def _check_repeats(
    source: NodeTable,
    first_rows: np.ndarray,
    numbers: np.ndarray,
    coded: Coded,
    labels: Labels | None,
    notes: list[str],
) -> bool:
    """Rows with one id must agree. Gives whether they differ in the label, to list several."""
    table, columns, nodes = source.table, source.columns, source.nodes
    is_first = first_rows[nodes] == np.arange(len(nodes), dtype="i4")
    if not len(repeats := np.flatnonzero((nodes >= 0) & ~is_first)):
        return False

    def refuse(rows: np.ndarray, remedy: str) -> None:
        for row in rows[:1]:
            first = int(first_rows[nodes[row]])
            raise InputError(
                f"{table.place(first)} and {table.place(row)} both have the id "
                f"{table.row(row, [columns.id or 0])[0]!r}, with different {remedy} name another "
                f"column than {table.names[columns.id or 0]!r} with --id."
            )

    for rows in _in_pieces(repeats, numbers):
        firsts = first_rows[nodes[rows]]
        differ = rows < 0
        if numbers.size:
            one, other = gather(numbers, rows), gather(numbers, firsts)
            differ = ((one != other) & ~(np.isnan(one) & np.isnan(other))).any(axis=1)
        for column in coded.keys() - {*columns.labels}:
            differ |= coded[column].codes[rows] != coded[column].codes[firsts]
        refuse(rows[differ], "values. Keep one row per node, or")
    if labels is not None:
        one, other = labels.codes[repeats], labels.codes[first_rows[nodes[repeats]]]
        differ = (one != other) & ~(np.isnan(one) & np.isnan(other))
        rows = repeats[differ.reshape(len(repeats), -1).any(axis=1)]
        if columns.label_decimal:
            refuse(rows, "labels. Keep one row per node, or")
        enough = max(2, _FEWEST_WITH_SEVERAL * np.count_nonzero(first_rows >= 0))
        if len(rows) and (columns.label_separator or len(np.unique(nodes[rows])) >= enough):
            notes.append(f"{table.origin}: an id in several rows has each of their labels")
            return True
        refuse(rows, "labels. Keep one row per node, pass --label-separator ';' if it has both, or")
    notes.append(f"{table.origin}: merged {len(repeats):,} repeated row(s)")
    return False


def _all_labels(labels: Labels, nodes: np.ndarray, count: int) -> np.ndarray:
    """For each node, the labels of all its rows."""
    rows, own = (
        np.nonzero(labels.codes == 1) if labels.codes.ndim == 2 else (slice(None), labels.codes)
    )
    known = (nodes[rows] >= 0) & (own >= 0)
    matrix = np.zeros((count, len(labels.classes)), np.int8)
    matrix[nodes[rows][known], own[known]] = 1
    return encode_label_matrix(matrix).codes
