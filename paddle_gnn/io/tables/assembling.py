"""The labels, the split and the features of all node tables, less the columns that leak."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.graph.builder import Backend, RawGraph
from paddle_gnn.graph.columns import TextColumn, checked_features
from paddle_gnn.graph.edges import EdgeStream
from paddle_gnn.graph.labels import Labels
from paddle_gnn.graph.leaks import find_leaks
from paddle_gnn.graph.spelling import MISSING, fold
from paddle_gnn.graph.splits import Split, draw_split, is_labelled, make_split
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.columns import left_out_note
from paddle_gnn.io.tables.features import Block, feature_names, side_by_side
from paddle_gnn.io.tables.nodes import NodeCells, NodeTable, read_cells, rows_of_nodes
from paddle_gnn.io.tables.numbering import Numbered

_MOST_FOLDED = 5000
_BYTES_TO_SPLIT = 48


def assemble(
    edges: EdgeStream,
    numbered: Numbered,
    options: ReadOptions,
    backend: Backend,
    notes: list[str],
    times: np.ndarray | None = None,
) -> RawGraph:
    """With the nodes' ``times``, a split that is drawn follows them."""
    tables, count = numbered.tables, len(numbered.index)
    matrix, matrix_nodes = numbered.matrix, numbered.matrix_nodes
    read = [read_cells(table, count, options, backend, notes) for table in tables]
    labels = next((each.labels for each in read if each.labels), None)
    if labels is None:
        options.refuse("a graph without labels", "label_separator", "unlabelled", "task")
        labels = Labels.none(count)
    parts: dict[str, Any] = next((each.parts for each in read if each.parts), {})
    backend.require(_BYTES_TO_SPLIT * int(np.sum(is_labelled(labels.codes))), "Splitting the nodes")
    split = final = make_split(labels.codes, **parts)
    if times is not None and not parts:
        split = final = draw_split(labels.codes, times=times)
    if options.redraws_split or (options.split_seed and not parts):
        sizes = options.train_size, options.val_size
        final, parts = draw_split(labels.codes, *sizes, options.split_seed, times), {}

    has_row = np.zeros(count + 1, bool)
    for nodes in (*(table.nodes for table in tables), *([matrix_nodes] if matrix else ())):
        has_row[nodes] = True
    leaks = _find_leaks(read, labels, final, parts.get("test"), has_row[:-1])
    hints: dict[str, Any] = dict(matrix.hints if matrix else {})
    blocks: list[Block] = []
    texts: dict[str, TextColumn] = {}
    for number, (cells, leaking) in enumerate(zip(read, leaks)):
        table = cells.source.table
        notes.extend(left_out_note(table, column, why) for column, why in leaking.items())
        blocks.append(_block(cells, leaking, number, len(read) + bool(matrix) == 1))
        texts |= {table.names[n]: text for n, text in cells.texts.items() if n not in leaking}
        remember_roles(hints, cells.source, leaking)
    if matrix:
        found = checked_features(matrix.matrix)
        stored = found if sp.issparse(found) else matrix.matrix
        blocks.append(Block(stored, found.dtype, rows_of_nodes(matrix_nodes, count), matrix.names))
    features, names = side_by_side(blocks, count), feature_names(blocks)
    hints |= {"float64": True} if features.dtype == np.float64 else {}
    return RawGraph(
        edges, features, labels, split, None, names, texts, notes=notes, read_options=hints
    )


def _block(cells: NodeCells, left_out: Container[int], number: int, is_alone: bool) -> Block:
    """The numeric features of the table with this number."""
    table, columns = cells.source.table, cells.source.columns
    own = [n for n, owner in enumerate(columns.owners) if owner not in left_out]
    kept = None if len(own) == len(columns.owners) else np.array(own, int)
    block = Block(cells.numbers, cells.numbers.dtype, cells.rows, None, kept)
    if is_alone and not table.has_header:
        return block
    # Columns without names are told apart by their table.
    prefix = "" if table.has_header else "features " if number else "nodes "
    names = columns.numeric_names(table)
    return replace(block, names=[prefix + names[n] for n in own])


def _find_leaks(
    read: Sequence[NodeCells], labels: Labels, split: Split, test: Any, has_row: np.ndarray
) -> list[dict[int, str]]:
    """For each table, the columns that give the labels away, with the reason."""
    # What is checked, as (table, column, is text): each table's numbers, then its texts.
    checked = [
        (number, column, is_text)
        for number, each in enumerate(read)
        for is_text, columns in ((False, each.source.columns.owners), (True, each.texts))
        for column in columns
    ]
    doubted = [column not in read[n].source.columns.asked_for for n, column, _ in checked]
    leaks: list[dict[int, str]] = [{} for _ in read]
    if not any(doubted):
        return leaks

    def values(nodes: np.ndarray) -> np.ndarray:
        parts = [np.empty((len(nodes), 0))]
        for each in read:
            if each.numbers.size:
                parts.append(Block(each.numbers, each.numbers.dtype, each.rows, None).take(nodes))
            parts += [_codes(text, nodes)[:, None] for text in each.texts.values()]
        return np.hstack(parts)

    are_text = np.array([is_text for *_, is_text in checked])
    found = find_leaks(values, are_text, labels.codes, split, test, has_row)
    for position in sorted(found):
        if doubted[position]:
            number, column, _ = checked[position]
            leaks[number][column] = found[position]
    return leaks


def _codes(text: TextColumn, nodes: np.ndarray) -> np.ndarray:
    """A number for each value, however it is spelled, and NaN for none."""
    codes = text.codes[nodes]
    if len(text.values) > _MOST_FOLDED:
        return np.where(codes < 0, np.nan, codes)
    numbers: dict[str, float] = dict.fromkeys(MISSING, np.nan)
    folded = [numbers.setdefault(fold(value), len(numbers)) for value in text.values]
    return np.array([*folded, np.nan])[codes]


def remember_roles(hints: dict[str, Any], source: NodeTable, left_out: Container[int]) -> None:
    """The roles by column name, for reading the next tables of this kind."""
    header, columns = source.table.names, source.columns
    if columns.id is not None and header[columns.id]:
        hints.setdefault("id", header[columns.id])
    if labels := [header[column] for column in columns.labels]:
        hints["label"] = labels if len(labels) > 1 else labels[0]
        hints["label_separator"] = columns.label_separator
    for role, own in (("number_columns", columns.numbers), ("text_columns", columns.texts)):
        hints.setdefault(role, []).extend(header[n] for n in own if n not in left_out)
    commas = [header[n] for n, mark in columns.numbers.items() if mark == ","]
    hints.setdefault("decimal_commas", []).extend(commas)
    for column, length in columns.vectors.items():
        if column not in left_out:
            hints.setdefault("vector_columns", {})[header[column]] = length
