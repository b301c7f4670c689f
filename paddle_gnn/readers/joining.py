"""Node numbers for ids, and edges joined to them, all inside DuckDB, which can spill to disk.

The table ``node_ids`` has one row per node, in node order, so its ``rowid`` is the node number.
``id`` is the id as written, and ``key`` what it is matched by.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.readers.columns import NodeColumns
from paddle_gnn.readers.names import plain
from paddle_gnn.readers.numbers import parse_numbers
from paddle_gnn.readers.roles import EdgeColumns
from paddle_gnn.readers.table import Database, Table

EdgeBatch = tuple[np.ndarray, np.ndarray, np.ndarray | None]
_EDGE_BATCH = 1 << 20
_WORTH_COMPILING = 500_000
_UNIT = re.compile(r"[-–—#]+|\(.*\)|\[.*\]|units?", re.IGNORECASE)
_TOTALS = ("total", "totals", "grandtotal", "sum", "合计", "总计")


@dataclass
class NodeIndex:
    """``integers`` says that every table types its ids so, and none needs turning into text."""

    database: Database
    integers: bool = False

    def __post_init__(self) -> None:
        kind = "BIGINT" if self.integers else "VARCHAR"
        self.database.rows(f"CREATE OR REPLACE TABLE node_ids (id {kind}, key {kind})")

    def __len__(self) -> int:
        return int(self.database.rows("SELECT count(*) FROM node_ids")[0][0])

    def _id(self, table: Table, column: int | None) -> str:
        if column is None:
            return f"(row_number() OVER () - 1)::{'BIGINT' if self.integers else 'VARCHAR'}"
        return f"c{column}" if self.integers else table.text(column)

    def _key(self, cell: str) -> str:
        """An accent is the same whether it is stored with its letter or after it."""
        return cell if self.integers else f"nfc_normalize({cell})"

    def add_numbered(self, count: int) -> None:
        """Make a node of each number below ``count`` that is not one yet."""
        self.database.rows(
            f"INSERT INTO node_ids SELECT range, range FROM range({count}) "
            "ANTI JOIN node_ids ON range = key::BIGINT ORDER BY range"
        )

    def add_rows(self, table: Table, columns: NodeColumns) -> np.ndarray:
        """Make a node of each new id. Gives each row's node: -1 for an empty or repeated row."""
        rows, is_first = self.database.rows, len(self) == 0
        table.rows(
            f"CREATE OR REPLACE TABLE row_ids AS SELECT id, {self._key('id')} AS key "
            f"FROM (SELECT {self._id(table, columns.id)} AS id FROM {table.view})"
        )
        total, filled, distinct = rows(
            "SELECT count(*), count(key), count(DISTINCT key) FROM row_ids"
        )[0]
        if filled < total:
            self._refuse_rows_without_id(table, columns)
        if distinct < filled:
            self._refuse_disagreeing_rows(table, columns)
            self.database.notes.append(
                f"{table.origin}: merged {filled - distinct:,} repeated row(s)"
            )
        if is_first and distinct == total:
            rows("DROP TABLE node_ids")
            rows("ALTER TABLE row_ids RENAME TO node_ids")
            return np.arange(total, dtype=np.int32)
        firsts = (
            "(SELECT key, min(rowid) AS row, arg_min(id, rowid) AS id FROM row_ids "
            "WHERE key IS NOT NULL GROUP BY key)"
        )
        rows(
            f"INSERT INTO node_ids SELECT id, key FROM {firsts} "
            "ANTI JOIN node_ids USING (key) ORDER BY row"
        )
        found = self.database.arrow(
            f"SELECT row, n.rowid FROM {firsts} JOIN node_ids n USING (key)"
        )
        nodes = np.full(total, -1, np.int32)
        nodes[found.column(0).to_numpy()] = found.column(1).to_numpy()
        return nodes

    def _used_cells(self, table: Table, columns: NodeColumns) -> str:
        cells = [table.text(column) for column in (*columns.coded, *columns.numbers)]
        return f"[{', '.join(cells)}]::VARCHAR[]"

    def _refuse_rows_without_id(self, table: Table, columns: NodeColumns) -> None:
        cells = self._used_cells(table, columns)
        found = table.rows(
            f"SELECT row, cell FROM (SELECT row, list_any_value({cells}) "
            f"AS cell FROM (SELECT row_number() OVER () - 1 AS row, * FROM {table.view}) "
            f"WHERE {self._id(table, columns.id)} IS NULL) WHERE cell IS NOT NULL LIMIT 1"
        )
        if found:
            raise InputError(
                f"{table.place(found[0][0])} has {found[0][1]!r} but no id in column "
                f"{table.names[columns.id or 0]!r}. Give it one, or delete the row."
            )

    def _refuse_disagreeing_rows(self, table: Table, columns: NodeColumns) -> None:
        key = self._key(self._id(table, columns.id))
        found = table.rows(
            f"SELECT key, min(row), max(row) FROM (SELECT row_number() OVER () AS row, "
            f"{key} AS key, * FROM {table.view}) SEMI JOIN (SELECT key FROM row_ids "
            "GROUP BY key HAVING count(*) > 1) USING (key) GROUP BY key "
            f"HAVING count(DISTINCT {self._used_cells(table, columns)}) > 1 ORDER BY 2 LIMIT 1"
        )
        if found:
            node, first, last = found[0]
            raise InputError(
                f"{table.place(first - 1)} and row {last:,} both have the id {node!r}, with "
                f"different values. Keep one row per node, or name another column than "
                f"{table.names[columns.id or 0]!r} with --id."
            )

    def count_known(self, ids: Sequence[str]) -> int:
        query = "SELECT count(*) FROM node_ids WHERE list_contains(?::VARCHAR[], key::VARCHAR)"
        return int(self.database.rows(query, list(ids))[0][0])

    def _ends(self, table: Table, columns: EdgeColumns) -> str:
        weight = "" if columns.weight is None else f", c{columns.weight} AS weight"
        source, target = self._id(table, columns.source), self._id(table, columns.target)
        return f"SELECT {source} AS source, {target} AS target{weight} FROM {table.view}"

    def add_ends(self, table: Table, columns: EdgeColumns) -> int:
        """Make a node of each id that only the edges mention, in sorted order; how many."""
        return int(
            table.rows(
                f"INSERT INTO node_ids SELECT min(id), key "
                f"FROM (SELECT id, {self._key('id')} AS key "
                f"FROM (SELECT DISTINCT unnest([source, target]) AS id "
                f"FROM ({self._ends(table, columns)})) WHERE id IS NOT NULL) "
                "ANTI JOIN node_ids USING (key) GROUP BY key ORDER BY try_cast(key AS HUGEINT), key"
            )[0][0]
        )

    def _joined(self, ends: str, selected: str) -> str:
        return (
            f"SELECT {selected} FROM ({ends}) e "
            f"LEFT JOIN node_ids s ON {self._key('e.source')} = s.key "
            f"LEFT JOIN node_ids t ON {self._key('e.target')} = t.key "
        )

    def all_edges(self, table: Table, columns: EdgeColumns) -> list[EdgeBatch]:
        """What `edge_batches` gives; sooner, for many text ids that are all written exactly."""
        ends = [columns.source, columns.target]
        if table.expected_rows < _WORTH_COMPILING or not all(map(table.is_text, ends)):
            return list(self.edge_batches(table, columns))
        from paddle_gnn.readers import id_lookup

        ids = self.ids(as_integers=False).combine_chunks()
        if not 0 < id_lookup.longest(ids) <= id_lookup.LONGEST_ID:
            return list(self.edge_batches(table, columns))
        lookup = id_lookup.IdLookup(ids)
        batches: list[EdgeBatch] = []
        for batch in table.batches(ends if columns.weight is None else [*ends, columns.weight]):
            sources, targets = lookup.find(batch[0]), lookup.find(batch[1])
            if min(sources.min(initial=0), targets.min(initial=0)) < 0:
                return list(self.edge_batches(table, columns))
            weights = None if columns.weight is None else parse_numbers(batch[2], columns.decimal)
            batches.append((sources, targets, weights))
        return batches

    def edge_batches(self, table: Table, columns: EdgeColumns) -> Iterator[EdgeBatch]:
        """Sources, targets and weights, in no set order. An end that is no node is -1.

        Consume them inside ``table.retrying``, and run no other query meanwhile.
        """
        selected = "coalesce(s.rowid, -1)::INTEGER, coalesce(t.rowid, -1)::INTEGER"
        selected += "" if columns.weight is None else ", weight"
        query = self._joined(self._ends(table, columns), selected)
        query += "WHERE source IS NOT NULL OR target IS NOT NULL"
        for batch in self.database.connection.sql(query).to_arrow_reader(_EDGE_BATCH):
            weights = None if columns.weight is None else parse_numbers(batch[2], columns.decimal)
            yield batch[0].to_numpy(), batch[1].to_numpy(), weights

    def refuse_unknown_ends(self, table: Table, columns: EdgeColumns, unknown_nodes: str) -> None:
        """Call this once an end was -1. Only ids that may be dropped get past it."""
        numbered = f"SELECT row_number() OVER () - 1 AS row, * FROM ({self._ends(table, columns)})"
        unknown = "CASE WHEN s.key IS NULL THEN source ELSE target END"
        query = self._joined(numbered, f"min(row), arg_min_null({unknown}, row), count(*)")
        query += "WHERE (source IS NULL) != (target IS NULL)"
        if unknown_nodes != "drop":
            query += " OR (source IS NOT NULL AND (s.key IS NULL OR t.key IS NULL))"
        row, node, count = table.rows(query)[0]
        if count and node is None:
            raise InputError(f"{table.place(row)} has only one end. Fill in or delete that row.")
        if count:
            raise InputError(
                f"{table.place(row)}: the id {node!r} is not among the nodes, whose first id is "
                f"{self.id_of(0)!r} ({count:,} such edge(s)). Pass --unknown-nodes drop to leave "
                "those edges out, or --unknown-nodes add to add their nodes; --id, --source and "
                "--target name other columns."
            )

    def refuse_bad_weight(self, table: Table, columns: EdgeColumns) -> None:
        """Call this once a weight was negative or not finite, to name the first such row."""
        assert columns.weight is not None
        first_row = 0
        for batch in table.batches([columns.source, columns.target, columns.weight]):
            weights = parse_numbers(batch[2], columns.decimal)
            for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0))).tolist():
                source, target, weight = (cells[row].as_py() for cells in batch.columns)
                if str(source or "").strip() or source == 0:
                    found = "no weight" if weight in (None, "") else f"weight {weight}"
                    raise InputError(
                        f"{table.place(first_row + row)}: the edge from {source} to {target} has "
                        f"{found}. Weights must be finite numbers and not negative; --weight none "
                        "ignores them."
                    )
            first_row += len(batch)

    def id_of(self, node: int) -> str:
        return str(self.database.rows(f"SELECT max(id) FROM node_ids WHERE rowid = {node}")[0][0])

    def refuse_stray_rows(self, table: Table, last: int, has_edge: Callable[[int], bool]) -> None:
        """A row of units below a node table's header, or of totals at its end, is no node."""
        if table.has_header and _UNIT.fullmatch(name := self.id_of(0)) and not has_edge(0):
            raise InputError(f"{table.place(0)} has the id {name!r}, like units. Delete that row.")
        if plain(name := self.id_of(last)) in _TOTALS and not has_edge(last):
            raise InputError(f"{table.origin} ends with a row of totals, {name!r}. Delete it.")

    def ids_are_integers(self) -> bool:
        """Whether every id is a whole number that would be written just so again."""
        if self.integers:
            return True
        other = "try_cast(id AS BIGINT)::VARCHAR IS DISTINCT FROM id"
        return not self.database.rows(f"SELECT 1 FROM node_ids WHERE {other} LIMIT 1")

    def ids(self, as_integers: bool) -> pa.ChunkedArray:
        cell = "id::BIGINT" if as_integers else "id"
        return self.database.arrow(f"SELECT {cell} FROM node_ids").column(0)
