"""From tables to a `RawGraph`: open them, number the nodes, read their cells, stream the edges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from paddle_gnn.graph.builder import Backend, RawGraph
from paddle_gnn.graph.edges import EdgeStream, checked_chunks, edges_of_matrix
from paddle_gnn.io.folders import Files
from paddle_gnn.io.formats.options import ReadOptions, is_off
from paddle_gnn.io.tables.assembling import assemble
from paddle_gnn.io.tables.edges import edge_chunks
from paddle_gnn.io.tables.ends import EdgeTable
from paddle_gnn.io.tables.grids import EdgeMatrix
from paddle_gnn.io.tables.numbering import Numbered, number_nodes
from paddle_gnn.io.tables.sources import open_sources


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
    return replace(raw, ids=ids, name=name, read_options=hints)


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
