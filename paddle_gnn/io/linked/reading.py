"""From linked tables to a `RawGraph`, whose nodes are the target's rows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.errors import InputError
from paddle_gnn.features.path_choice import most_entries, most_figures
from paddle_gnn.graph.builder import IN_MEMORY, RawGraph
from paddle_gnn.graph.database import DANGLING, Database, Link, LinkedTable
from paddle_gnn.graph.dates import DAY
from paddle_gnn.graph.edges import EdgeStream
from paddle_gnn.io.folders import Files
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.linked.keys import Columns
from paddle_gnn.io.linked.plan import Plan, make_plan, own_options
from paddle_gnn.io.linked.references import follow, ids_of, number_ids
from paddle_gnn.io.linked.sources import open_tables
from paddle_gnn.io.linked.sql import FEWER_ROWS
from paddle_gnn.io.linked.time_notes import time_notes
from paddle_gnn.io.tables.assembling import assemble, remember_roles
from paddle_gnn.io.tables.cells import as_text, is_text
from paddle_gnn.io.tables.columns import choose_node_columns
from paddle_gnn.io.tables.features import Block
from paddle_gnn.io.tables.ids import NodeIndex
from paddle_gnn.io.tables.joining import date_orders
from paddle_gnn.io.tables.nodes import NodeTable, read_cells, rows_of_nodes
from paddle_gnn.io.tables.numbering import Numbered, refuse_stray_rows

_BYTES_PER_CELL, _BYTES_PER_TEXT_CELL = 6, 16
_MOST_NAMED = 500_000
_BYTES_TO_SORT = 110  # for each row of the longest table, while paths pass through it


def read_linked(data: Any, files: Files, options: ReadOptions) -> RawGraph:
    notes: list[str] = []
    tables, declared = open_tables(data, files, options, notes)
    rows = [each.expected_rows for each in tables.values()]
    cells = [each.expected_rows * len(each.names) for each in tables.values()]
    needed, job = (
        _BYTES_PER_CELL * sum(cells) + _BYTES_TO_SORT * max(rows),
        f"Linking {sum(rows):,} rows",
    )
    require_memory(needed, job, FEWER_ROWS)
    for table, count in zip(tables.values(), cells):
        if not table.typed and IN_MEMORY.can_hold(_BYTES_PER_TEXT_CELL * count + needed // 4):
            table.hold()
    plan = make_plan(column := Columns(tables), declared, options, notes)
    nodes = max(tables[plan.target].expected_rows, 1)
    require_memory(
        needed + 12 * nodes * (most_figures(nodes) + most_entries(nodes) // 2), job, FEWER_ROWS
    )
    raw = _Reader(column, plan, options, notes).read()
    name = data.resolve().name.split(".")[0] if isinstance(data, Path) else ""
    return replace(raw, name=name or plan.target)


class _Reader:
    """A table's rows with one key are one row. ``_distinct`` says which that is for each."""

    def __init__(self, column: Columns, plan: Plan, options: ReadOptions, notes: list[str]) -> None:
        self._column, self._plan, self._options, self._notes = column, plan, options, notes
        self._tables = {name: column.tables[name] for name in plan.tables}
        if not len(self._tables[plan.target].head):
            raise InputError(f"{self._tables[plan.target].origin} has no rows.")
        indexed = {plan.target, *(each.parent for each in plan.references)}
        self._distinct = {
            name: column(name, own.key).index(True)
            for name, own in plan.tables.items()
            if own.key is not None and name in indexed
        }

    def read(self) -> RawGraph:
        plan, notes = self._plan, self._notes
        notes.append(f"links: {'; '.join(map(str, plan.references))}")
        notes += [f"{x.origin} has no rows" for x in self._tables.values() if not len(x.head)]
        links, implied = self._links()
        tables = {name: self._dated(name) for name in plan.tables}
        raw, tables[plan.target] = self._target(tables[plan.target])
        tables |= {x: self._filled(x, tables[x]) for x in plan.tables if x != plan.target}
        database = Database(tables | implied, links, plan.target, plan.label_delay * DAY)
        notes.extend(
            time_notes(database, is_guess=not (self._options.time or self._options.hint("linked")))
        )
        hints = dict(raw.read_options) | {"linked": plan.state()}
        return replace(raw, read_options=hints, database=database, notes=notes)

    def _count(self, name: str) -> int:
        return (
            len(self._distinct[name][0]) if name in self._distinct else self._tables[name].num_rows
        )

    def _merged(self, name: str, column: str, cells: np.ndarray) -> np.ndarray:
        """For each distinct row."""
        ids = self._distinct[name][1] if name in self._distinct else None
        if ids is None or (first := rows_of_nodes(ids, self._count(name))) is None:
            return cells
        table, kept = self._tables[name], cells[first]
        for row in np.flatnonzero((ids >= 0) & (cells != kept[ids]) & ~np.isnan(cells))[:1]:
            raise InputError(
                f"{table.place(int(first[ids[row]]))} and {table.place(row)} both have the id "
                f"{self._distinct[name][0].id_of(ids[row])!r}, but differ in {column!r}. Keep one "
                f"row for each, or name another key with --id {name}.COLUMN."
            )
        return kept

    def _links(self) -> tuple[dict[Link, np.ndarray], dict[str, LinkedTable]]:
        column, references = self._column, self._plan.references
        found, implied = {}, {}
        for each in references:
            if each.key is not None:
                rows = self._distinct[each.parent][1] if each.parent in self._distinct else None
                found[each] = follow(column(*each[:2]), column(each.parent, each.key), rows)
            elif each.parent not in implied:
                group = [other for other in references if other.parent == each.parent]
                ids, named = number_ids([column(*other[:2]) for other in group])
                implied[each.parent] = LinkedTable(len(ids), each.column, ids)
                found |= dict(zip(group, named))
        for each in references:
            if len(lost := np.flatnonzero(found[each] == DANGLING)):
                own = column(*each[:2])
                self._notes.append(
                    f"{own}: {len(lost):,} row(s) name no row of {each.parent}, such as "
                    f"{own.table.row(int(lost[0]), [own.position])[0]!r}; they count as empty"
                )
        return {Link(*x[:3]): self._merged(*x[:2], found[x]) for x in references}, implied

    def _dated(self, name: str) -> LinkedTable:
        own, table = self._plan.tables[name], self._tables[name]
        dates = {
            column: self._merged(
                name, column, dated.read(table, table.require(column, "a date"), column == own.time)
            )
            for column, dated in own.dates.items()
        }
        return LinkedTable(self._count(name), own.key, dates=dates, time=own.time)

    def _source(self, name: str) -> tuple[NodeTable, ReadOptions]:
        """With the roles of the columns that are features."""
        own, table, is_target = (
            self._plan.tables[name],
            self._tables[name],
            name == self._plan.target,
        )
        options = own_options(self._options, name, self._column.tables, is_target)
        unused = [*own.unused, *(() if is_target else own.dates)]
        hints = options.roles_hint if is_target else own.hints
        options = replace(options, drop_columns=unused, roles_hint=hints)
        if not is_target and own.hints is not None:  # new columns are of no use to a model
            kinds = (f"{kind}_columns" for kind in ("number", "text", "vector"))
            trained = (each for kind in kinds for each in own.hints.get(kind, ()))
            options = replace(
                options, feature_columns=[x for x in trained if table.find(x) is not None]
            )
        columns = choose_node_columns(
            table, table.find(own.key), options, said := list[str](), set()
        )
        self._notes += [each for each in said if not each.endswith(": no id column")]
        rows = (
            self._distinct[name][1]
            if name in self._distinct
            else np.arange(table.num_rows, dtype="i4")
        )
        return NodeTable(table, columns, rows), options

    def _ids(self, name: str) -> np.ndarray | None:
        """Where nothing refers to them, they only serve to name a row in an explanation."""
        table, key = self._tables[name], self._plan.tables[name].key
        if name in self._distinct:
            return ids_of(self._distinct[name][0])
        if key is None or table.num_rows > _MOST_NAMED:
            return None
        cells = (batch.column(0) for batch in table.batches([table.require(key, "--id")]))
        return np.concatenate([as_text(each).to_numpy(zero_copy_only=False) for each in cells])

    def _filled(self, name: str, dated: LinkedTable) -> LinkedTable:
        source, options = self._source(name)
        cells = read_cells(source, dated.num_rows, options, IN_MEMORY, self._notes)
        remember_roles(hints := dict[str, Any](), source, ())
        self._plan.tables[name].hints = hints
        numbers = cells.numbers
        if numbers.size:
            numbers = Block(numbers, numbers.dtype, cells.rows, None).take(slice(None))
        return replace(
            dated,
            ids=self._ids(name),
            numbers=numbers.astype(np.float32, copy=False)
            if numbers.size
            else np.empty((dated.num_rows, len(source.columns.owners)), np.float32),
            number_names=source.columns.numeric_names(source.table),
            texts={source.table.names[n]: text for n, text in cells.texts.items()},
        )

    def _target(self, dated: LinkedTable) -> tuple[RawGraph, LinkedTable]:
        """Its columns reach other rows too, less those that give the label away."""
        name, count = self._plan.target, dated.num_rows
        source, options = self._source(name)
        if name in self._distinct:
            index = self._distinct[name][0]
            ids = index.finish(
                source.table.typed and is_text(source.table.head.column(source.columns.id))
            )
        else:
            (index := NodeIndex(IN_MEMORY, True, count)).add(pa.array(np.arange(count)))
            ids = None
        numbered = Numbered(index, [], [source], None, None, None, None)
        refuse_stray_rows(numbered)
        edges = EdgeStream(lambda: (), 0, directed=True)
        raw = assemble(edges, numbered, options, IN_MEMORY, self._notes, dated.times)
        hints = options.remembered() | dict(raw.read_options) | date_orders(raw, options)
        numeric = list(raw.feature_names or ())
        kept = {*raw.text_columns, *numeric, dated.time}
        own = [n for n, column in enumerate(numeric) if column not in dated.dates]
        table = replace(
            dated,
            ids=ids,
            numbers=raw.features.rows(0, count)[:, own].astype(np.float32, order="C"),
            number_names=[numeric[n] for n in own],
            texts={x: text for x, text in raw.text_columns.items() if x not in dated.dates},
            dates={column: seconds for column, seconds in dated.dates.items() if column in kept},
        )
        return replace(raw, ids=ids, read_options=hints), table
