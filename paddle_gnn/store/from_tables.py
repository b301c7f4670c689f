"""A store from tables. The readers choose the columns and join the ids; the cells stream past."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph, TextColumn
from paddle_gnn.mapped import WINDOW_BYTES, appending, gather, windows
from paddle_gnn.progress import progress_bar
from paddle_gnn.readers import cells
from paddle_gnn.readers.classes import text_column
from paddle_gnn.readers.fetching import feature_names, in_node_order
from paddle_gnn.readers.options import ReadOptions
from paddle_gnn.readers.table import open_database
from paddle_gnn.readers.tables import Joined, NodeTable, join_tables
from paddle_gnn.store.budget import require_spare
from paddle_gnn.store.from_arrays import add_labels
from paddle_gnn.store.sorting import EdgeChunk
from paddle_gnn.store.text import save_text
from paddle_gnn.store.writing import StoreWriter

MOST_TEXT_VALUES = 100_000
_LEAST_MEMORY = 600_000_000
_DATABASE_SHARE = 0.5
_IDS_AT_ONCE = 1 << 20


def write_tables(
    writer: StoreWriter, nodes: Any, edges: Any, features: Any, options: ReadOptions, name: str
) -> Graph:
    spare = require_spare(_LEAST_MEMORY, writer.memory, "Converting tables")
    if isinstance(edges, np.ndarray) and edges.nbytes > WINDOW_BYTES and edges.ndim == 2:
        edges = _as_parquet(edges, writer.space.folder / "edges.parquet")
    with open_database(writer.space.folder, int(_DATABASE_SHARE * spare)) as database:
        joined = join_tables(database, nodes, edges, features, options, in_memory=False)
        if not (count := len(joined.index)):
            raise InputError(f"{joined.edges.origin} has no edges, and there is no node table.")
        numeric = sum(len(source.columns.numbers) for source in joined.node_tables)
        width = numeric + (joined.matrix.shape[1] if isinstance(joined.matrix, np.ndarray) else 0)
        expected, weighted = joined.edges.expected_rows, joined.edge_columns.weight is not None
        writer.begin(count, expected, width, options.keeps_direction, weighted, 4 * count * numeric)
        _add_nodes(writer, joined)
        _add_ids(writer, joined)
        add_edges = partial(writer.add_edges, partial(_edges, joined, options), expected)
        joined.edges.retrying(add_edges)
    return writer.finish(name, database.notes, joined.read_options)


def _as_parquet(edges: np.ndarray, path: Path) -> Path:
    """The database would be handed a copy of an array, but it reads a file bit by bit."""
    from pyarrow import parquet

    names = ["source", "target", "weight"][: edges.shape[1]]
    with parquet.ParquetWriter(path, pa.table([*edges[:0].T], names).schema) as file:
        for piece in windows(edges):
            file.write_table(pa.table([*piece.T], names))
    return path


def _edges(joined: Joined, options: ReadOptions) -> Iterator[EdgeChunk]:
    index, table, columns = joined.index, joined.edges, joined.edge_columns
    last = int(joined.node_tables[0].nodes.max()) if joined.node_tables else -1
    unknown, bad_weight, lonely = 0, False, {0, last}
    # The refusals are queries, which must wait until this one is done.
    for sources, targets, weights in index.edge_batches(table, columns):
        if weights is not None and not np.all(np.isfinite(weights) & (weights >= 0)):
            bad_weight = True
            break
        ends, known = np.column_stack([sources, targets]), np.minimum(sources, targets) >= 0
        if not known.all():
            unknown += int(np.count_nonzero(~known))
            if options.unknown_nodes != "drop":
                break
            ends, weights = ends[known], None if weights is None else weights[known]
        lonely = {node for node in lonely if node not in ends}
        yield ends, weights
    if bad_weight:
        index.refuse_bad_weight(table, columns)
    if unknown:
        index.refuse_unknown_ends(table, columns, options.unknown_nodes)
        index.database.notes.append(f"dropped {unknown:,} edge(s) to ids that are no nodes")
    for source in joined.node_tables[:1]:
        index.refuse_stray_rows(source.table, last, lambda node: node not in lonely)


def _add_ids(writer: StoreWriter, joined: Joined) -> None:
    database, folder = joined.index.database, writer.space.result
    if joined.integer_ids and not database.rows("FROM node_ids WHERE id::BIGINT != rowid LIMIT 1"):
        return
    query = f"SELECT id::{'BIGINT' if joined.integer_ids else 'VARCHAR'} FROM node_ids"
    pieces = (batch[0] for batch in database.connection.sql(query).to_arrow_reader(_IDS_AT_ONCE))
    if not joined.integer_ids:
        save_text(folder, "ids", pieces)
        return
    with appending(folder / "ids.npy", np.int64) as append:
        for piece in pieces:
            append(piece.to_numpy())


def _scan(writer: StoreWriter, source: NodeTable) -> tuple[np.ndarray, dict[int, TextColumn]]:
    """A table's numbers, in a scratch file and in its own order; and its text, in node order."""
    table, columns = source.table, source.columns
    codes = {column: np.empty(len(source.nodes), np.int32) for column in columns.coded}
    seen: dict[int, dict[str, int]] = {column: {} for column in codes}
    path, first = writer.space.folder / f"numbers-{table.view}.npy", 0
    with (
        appending(path, np.float32, (len(columns.numbers),)) as append,
        progress_bar(len(source.nodes), f"reading {table.origin}", "row", shown=True) as bar,
    ):
        for batch in table.batches([*codes, *columns.numbers]) if codes or columns.numbers else ():
            append(cells.numbers_in(batch, first, table, columns))
            for column, known in list(seen.items()):
                own, values = text_column(batch.column(f"c{column}"))
                lookup = [known.setdefault(value, len(known)) for value in values]
                codes[column][first : first + len(batch)] = np.array([*lookup, -1])[own]
                if len(known) > MOST_TEXT_VALUES and column in columns.texts:
                    del seen[column], codes[column]
                    writer.notes.append(
                        f"{table.describe(column)} is left out: it is not categorical"
                    )
            first += len(batch)
            bar.update(len(batch))
    coded = {
        column: TextColumn(
            in_node_order(codes.pop(column), source.nodes, writer.num_nodes, -1),
            np.array(list(known), object),
        )
        for column, known in seen.items()
    }
    return np.load(path, mmap_mode="r"), coded


def _add_nodes(writer: StoreWriter, joined: Joined) -> None:
    count, labels, classes = writer.num_nodes, None, None
    parts: dict[str, Any] = {}
    texts: dict[str, TextColumn] = {}
    names = feature_names(joined)
    matrices: list[tuple[Any, Any]] = []
    for source in joined.node_tables:
        table, columns = source.table, source.columns
        needed = 4 * count * (len(columns.coded) + 4)
        require_spare(needed, writer.memory, f"Reading the labels and text of {table.origin}")
        numbers, coded = table.retrying(partial(_scan, writer, source))
        if columns.labels:
            labels, classes = cells.labels_in(coded, table, columns)
        parts |= cells.split_in(coded, table, columns)
        texts |= {table.names[n]: coded[n] for n in columns.texts if n in coded}
        matrices += [(numbers, source.nodes)] * bool(columns.numbers)
    if joined.matrix is not None:
        matrices.append((joined.matrix, joined.matrix_nodes))
    add_labels(writer, labels, classes, parts, "given")
    writer.add_text_columns(texts)
    if any(sp.issparse(matrix) for matrix, _ in matrices):  # such a matrix is in memory already
        placed = [sp.csr_array(in_node_order(*each, count, np.nan)) for each in matrices]
        writer.add_matrix(sp.hstack(placed, "csr").sorted_indices(), names)
    elif matrices:
        width = sum(matrix.shape[1] for matrix, _ in matrices)
        # Rows in another order are gathered from all over their file, so take many at once.
        step = max(min(writer.spare_memory() // 10, 8 * WINDOW_BYTES) // (4 * width + 16), 1)
        writer.add_features(_side_by_side(matrices, count, step), width, names)
    else:
        writer.add_matrix(None, None)
    for scratch in writer.space.folder.glob("numbers-*.npy"):
        scratch.unlink()


def _side_by_side(matrices: list[tuple[Any, Any]], count: int, step: int) -> Iterator[np.ndarray]:
    """Blocks of features in node order, from matrices with the node of each of their rows."""
    row_numbers = [
        in_node_order(np.arange(len(nodes), dtype=np.int32), nodes, count, -1)
        for _, nodes in matrices
    ]
    for start in range(0, count, step):
        blocks = []
        for (matrix, _), rows in zip(matrices, row_numbers):
            rows = rows[start : start + step]
            blocks.append(gather(matrix, np.maximum(rows, 0)).astype(np.float32, copy=False))
            blocks[-1][rows < 0] = np.nan
        yield np.hstack(blocks) if len(blocks) > 1 else blocks[0]
