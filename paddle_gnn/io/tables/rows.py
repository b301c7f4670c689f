"""Which node a row without an id belongs to: that of a matrix, or of a table that has none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from paddle_gnn.errors import InputError
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.edges import Survey
from paddle_gnn.io.tables.ends import EdgeTable
from paddle_gnn.io.tables.ids import NodeIndex


@dataclass
class RowMatcher:
    """Rows follow the node table if it has as many, or else the ids, which must number them.

    Attributes:
        order: the nodes in the order of the node table, if one table lists them all.
        first_id: the id of the first row, 0 or 1, once it is known.
    """

    index: NodeIndex
    edges: Sequence[EdgeTable]
    order: np.ndarray | None
    options: ReadOptions
    notes: list[str]
    first_id: int | None = None
    matched: dict[int, np.ndarray] = field(default_factory=dict)

    def nodes_of(self, count: int, origin: str, usual_first: int | None = None) -> np.ndarray:
        """``usual_first`` is how the format counts, where the ids leave that open."""
        if not count:
            raise InputError(f"{origin} has no rows.")
        if count not in self.matched:
            self.matched[count] = self._match(count, origin, usual_first)
        return self.matched[count]

    def _match(self, count: int, origin: str, usual_first: int | None) -> np.ndarray:
        index, wish = self.index, self.options.feature_rows
        ids = index.as_integers()
        if self.order is not None and len(self.order) == count and wish != "id":
            if ids is None or wish == "table" or (first := ids.min()) not in (0, 1):
                return self.order
            if ids.max() != first + count - 1 or np.all(np.diff(ids[self.order]) > 0):
                return self.order
            raise InputError(
                f"The node table's ids are {first} to {ids.max():,} in another order, so the rows "
                f"of {origin} could follow the table's rows or those ids. Say which with "
                "--feature-rows table or --feature-rows id."
            )
        fits = ids is not None and not self.matched and (wish != "table" or not len(index))
        if ids is not None and fits:
            first = self.first_id = self._first_id(ids, count, origin, usual_first)
            fits = not len(ids) or first <= ids.min() <= ids.max() < first + count
        if ids is None or not fits:
            raise InputError(
                f"There are {count:,} rows in {origin} for {len(index):,} nodes. Give one row per "
                "node, in the order of one node table, or give the rows ids."
            )
        if first:
            self.notes.append(f"the ids count from 1, so node 1 has the first row of {origin}")
        nodes = np.full(count, -1, np.int32)
        nodes[ids - first] = np.arange(len(ids), dtype=np.int32)
        nodes[nodes < 0] = index.add(index.as_ids(pa.array(np.flatnonzero(nodes < 0) + first)))
        return nodes

    def _first_id(self, ids: np.ndarray, count: int, origin: str, usual: int | None) -> int:
        if self.options.first_id is not None:
            return self.options.first_id
        if 0 in ids or any("0" in each.some_ids() for each in self.edges):
            return 0
        ends = Survey(self.edges, self.index).unknown_numbers()
        if ends is None:
            raise InputError(
                f"{origin} has no ids, and those of the edges are not row numbers. Give a node "
                "table with the ids, or name their column with --id."
            )
        ids = np.append(ids, ends)
        if not len(ids) or ids.min() <= 0:
            return 0
        if ids.max() == count:
            return 1
        first = self.options.hint("first_id") if usual is None else usual
        if first is not None and ids.max() < count:
            return int(first)
        if ids.max() > count:
            raise InputError(
                f"There are {count:,} rows in {origin}, and the ids run from {ids.min():,} to "
                f"{ids.max():,}. Give a row for each node, or give the rows ids."
            )
        raise InputError(
            f"The ids run from {ids.min():,} to {ids.max():,}, so the first of the {count:,} rows "
            f"of {origin} could be node 0 or node 1. Say which with --first-id 0 or --first-id 1."
        )
