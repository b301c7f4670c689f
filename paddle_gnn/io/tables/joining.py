"""From tables to a `RawGraph`: open them, number the nodes, read their cells, stream the edges."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from paddle_gnn.graph.builder import Backend, RawGraph
from paddle_gnn.graph.edges import EdgeStream, checked_chunks, edges_of_matrix
from paddle_gnn.io.formats.options import ReadOptions, is_off
from paddle_gnn.io.tables.assembling import assemble
from paddle_gnn.io.tables.edges import edge_chunks
from paddle_gnn.io.tables.ends import EdgeTable
from paddle_gnn.io.tables.grids import EdgeMatrix
from paddle_gnn.io.tables.ids import NodeIndex
from paddle_gnn.io.tables.numbering import number_nodes
from paddle_gnn.io.tables.sources import open_sources


def read_tables(
    nodes: Sequence[Any],
    edges: Sequence[Any],
    features: Any,
    options: ReadOptions,
    backend: Backend,
    name: str,
    notes: list[str],
) -> RawGraph:
    """Each of ``nodes``, ``edges`` and ``features`` is a path or an object in memory."""
    sources = open_sources(nodes, edges, features, options, backend, notes)
    numbered = number_nodes(sources, options, backend, notes)
    index, matrix = numbered.index, sources.matrix
    ids = index.finish(sources.has_text_ids)
    if sources.adjacency:
        stream = _matrix_stream(
            sources.adjacency, numbered.adjacency_nodes, index, options, backend
        )
    else:
        stream = _table_stream(numbered.edges, index, options)
    raw = assemble(stream, numbered, matrix, options, backend, notes)
    hints = options.remembered() | _edge_roles(numbered.edges) | dict(raw.read_options)
    commas = [each.table.names[each.weight or 0] for each in numbered.edges if each.decimal == ","]
    hints["decimal_commas"] = [*hints.get("decimal_commas", ()), *commas]
    hints |= {} if numbered.first_id is None else {"first_id": numbered.first_id}
    return replace(raw, ids=ids, name=name, read_options=hints)


def _table_stream(edges: Sequence[EdgeTable], index: NodeIndex, options: ReadOptions) -> EdgeStream:
    stream = EdgeStream(
        lambda: edge_chunks(edges, index, options, stream.notes),
        sum(each.table.expected_rows for each in edges),
        any(each.weight is not None for each in edges),
        options.keeps_direction,
        options.sums_repeats,
    )
    return stream


def _matrix_stream(
    adjacency: EdgeMatrix, nodes: Any, index: NodeIndex, options: ReadOptions, backend: Backend
) -> EdgeStream:
    pairs, weights = edges_of_matrix(adjacency.matrix)
    pairs = nodes[pairs]
    if is_off(options.hint("weight") if options.weight is None else options.weight):
        weights = None
    ids = None if weights is None or weights.min() > 0 else index.ids.to_numpy()
    return EdgeStream(
        lambda: checked_chunks(pairs, weights, len(index), ids, backend.pieces),
        len(pairs),
        weights is not None,
        options.keeps_direction,
        options.sums_repeats,
    )


def _edge_roles(edges: Sequence[EdgeTable]) -> dict[str, Any]:
    """By name, as hints for reading the next tables of this kind."""
    for each in edges:
        header = each.table.names
        ends = {"source": header[each.source], "target": header[each.target]}
        weight = "none" if each.weight is None else header[each.weight]
        return (ends if each.table.has_header else {}) | {"weight": weight}
    return {}
