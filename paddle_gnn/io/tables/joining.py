"""From tables to a `RawGraph`: open them, number the nodes, read their cells, stream the edges."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from paddle_gnn.features.categories import batches_of, some_values
from paddle_gnn.graph import edge_kinds
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.graph.builder import Backend, EdgeFacts, RawGraph
from paddle_gnn.graph.dates import are_dates, find_order
from paddle_gnn.graph.edge_summary import summarize_edges, summary_names
from paddle_gnn.graph.edges import EdgeStream, checked_chunks, edges_of_matrix
from paddle_gnn.io.folders import Files
from paddle_gnn.io.formats.options import ReadOptions, is_off
from paddle_gnn.io.tables.assembling import assemble
from paddle_gnn.io.tables.edge_columns import Reading, choose_readings, edge_rows
from paddle_gnn.io.tables.edges import edge_chunks
from paddle_gnn.io.tables.ends import EdgeTable
from paddle_gnn.io.tables.grids import EdgeMatrix
from paddle_gnn.io.tables.numbering import Numbered, number_nodes
from paddle_gnn.io.tables.sources import open_sources

# Rows for each edge that differ from 1 or 2 by less are a few duplicates, and no count of events.
_ABOUT = 0.15


def read_tables(
    files: Files, options: ReadOptions, backend: Backend, name: str, notes: list[str]
) -> RawGraph:
    """Each of the ``files`` is a path or an object in memory."""
    sources = open_sources(files, options, backend, notes)
    numbered = number_nodes(sources, options, backend, notes)
    ids = numbered.index.finish(sources.has_text_ids)
    stream = _edge_stream(sources.adjacency, numbered, options, backend)
    raw = assemble(stream, numbered, options, backend, notes)
    hints = options.remembered() | _edge_roles(numbered.edges) | dict(raw.read_options)
    commas = [each.table.names[each.weight or 0] for each in numbered.edges if each.decimal == ","]
    hints["decimal_commas"] = [*hints.get("decimal_commas", ()), *commas]
    hints |= {} if numbered.first_id is None else {"first_id": numbered.first_id}
    readings = [] if sources.adjacency else choose_readings(numbered.edges, options)
    hints |= {"edge_columns": list(map(asdict, readings))} if readings else {}
    hints |= date_orders(raw, options)
    if readings:
        kinds = ", ".join(f"{each.name!r} ({each.kind})" for each in readings)
        notes.append(f"edge columns, summed up for each node: {kinds}")
    summarize = partial(_summarize, numbered, readings, options, backend)
    rows = partial(edge_rows, numbered.edges, readings, numbered.index)
    return replace(
        raw, ids=ids, name=name, read_options=hints, summarize_edges=summarize, edge_rows=rows
    )


def _summarize(
    numbered: Numbered,
    readings: list[Reading],
    options: ReadOptions,
    backend: Backend,
    adjacency: Adjacency,
) -> EdgeFacts:
    """None for a plain list of edges, which has each about once, or once in each direction."""
    tables, edges = numbered.edges, max(adjacency.num_edges, 1)
    if not readings and not options.hint("edge_repeats"):
        # Counting the rows of a large table would take a pass over it.
        rows = sum(
            each.table.num_rows if each.table.is_small else each.table.expected_rows
            for each in tables
        )
        is_mirrored = not adjacency.directed and abs(rows / edges - 2) < _ABOUT
        if rows / edges < 1 + _ABOUT or is_mirrored or options.roles_hint is not None:
            return None, None
    columns = [reading.column for reading in readings]
    backend.require(14 * adjacency.num_nodes * len(summary_names(columns)), "Summing the edges")
    cells, kinds, entries = (
        edge_rows(tables, readings, numbered.index),
        None,
        len(adjacency.indices),
    )
    has_room = backend.can_hold(edge_kinds.BYTES_PER_ENTRY * entries)
    if any(edge_kinds.kind_columns(columns)) and entries <= edge_kinds.MOST_ENTRIES and has_room:
        kinds = np.zeros(entries, np.uint32)
        cells = edge_kinds.marking_kinds(cells, columns, adjacency, kinds)
    return summarize_edges(cells, columns, adjacency.indptr), kinds


def date_orders(raw: RawGraph, options: ReadOptions) -> dict[str, Any]:
    """Whether the day or the month comes first, for each column of dates where that matters."""
    if options.roles_hint is not None and not options.date_order:
        return {}  # the model knows which columns it reads as dates, and how
    orders = {}
    for name, column in raw.text_columns.items():
        if are_dates(some_values(column)):
            where = f"The column {name!r}"
            orders[name] = find_order(batches_of(column), options.date_order, where)
    return {"date_orders": orders} if any(orders.values()) else {}


def _edge_stream(
    adjacency: EdgeMatrix | None, numbered: Numbered, options: ReadOptions, backend: Backend
) -> EdgeStream:
    index, tables = numbered.index, numbered.edges
    notes: list[str] = []
    if adjacency:
        pairs, weights = edges_of_matrix(adjacency.matrix)
        pairs = numbered.adjacency_nodes[pairs]
        if is_off(options.hint("weight") if options.weight is None else options.weight):
            weights = None
        ids = None if weights is None or weights.min() > 0 else index.ids.to_numpy()
        chunks = partial(checked_chunks, pairs, weights, len(index), ids, backend.pieces)
        count, weighted = len(pairs), weights is not None
    else:
        chunks = partial(edge_chunks, tables, index, options, notes)
        count = sum(each.table.expected_rows for each in tables)
        weighted = any(each.weight is not None for each in tables)
    return EdgeStream(chunks, count, weighted, options.keeps_direction, options.sums_repeats, notes)


def _edge_roles(edges: Sequence[EdgeTable]) -> dict[str, Any]:
    """By name, as hints for reading the next tables of this kind."""
    for each in edges:
        header = each.table.names
        ends = {"source": header[each.source], "target": header[each.target]}
        weight = "none" if each.weight is None else header[each.weight]
        return (ends if each.table.has_header else {}) | {"weight": weight}
    return {}
