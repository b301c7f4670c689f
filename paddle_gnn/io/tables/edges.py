"""The rows of edge tables, joined to the nodes; and what to say where they do not fit."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.errors import InputError, NotOneGraphError
from paddle_gnn.graph.edges import EdgeChunk, bad_weights
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.cells import as_mask, as_text, is_text, matches, whole
from paddle_gnn.io.tables.ends import EdgeTable
from paddle_gnn.io.tables.id_spaces import has_unlisted_kind
from paddle_gnn.io.tables.ids import NodeIndex, refuse_rounded, tidied
from paddle_gnn.io.tables.numbers import parse_numbers

_ENOUGH_IDS = 10
_NO_END = r"^(NA|N/A|n/a|#N/A|<NA>|nan|NaN|NULL|null|None|\\N|\?|-+|[uU]nknown|UNKNOWN|未知)$"
_ADD_OR_DROP = (
    "Give any other table of nodes with a second --nodes. Or pass --unknown-nodes add to make "
    "them nodes without features, or --unknown-nodes drop to leave those edges out. To label new "
    "nodes of a known graph, give predict that graph, and these as --new-nodes and --new-edges."
)


class Survey:
    """One pass over the ends of all edges, held against the nodes that there are so far.

    ``unknown`` has the distinct ids that are no nodes, and ``mentioned`` which nodes have an edge.
    """

    def __init__(self, edges: Sequence[EdgeTable], index: NodeIndex) -> None:
        self.edges, self.index, seen = edges, index, index.new_dictionary()
        mentioned, pieces = np.zeros(len(index) + 1, bool), [pa.nulls(0, index.kind)]
        for each in edges:
            for batch in each.table.batches(each.ends):
                for cells in batch.columns:
                    mentioned[nodes := index.find_exact(cells)] = True
                    missed = index.as_ids(cells.filter(nodes < 0) if len(index) else cells)
                    pieces.append(seen.add(missed)[1])
                    refuse_rounded(pieces[-1], each.table.origin)
        del seen
        for number, spellings in enumerate(pieces if len(index) else ()):
            mentioned[nodes := index.find(spellings)] = True
            pieces[number] = spellings.filter(nodes < 0)
        self.unknown, self.mentioned = index.joined(pieces), mentioned[:-1]

    def unknown_numbers(self) -> np.ndarray | None:
        """The unknown ids, if all are whole numbers."""
        try:
            ids = tidied(self.unknown) if is_text(self.unknown) else self.unknown
            return ids.cast(pa.int64()).to_numpy()
        except pa.ArrowInvalid:
            return None

    def first_row(self, ids: pa.Array) -> tuple[str, str, int]:
        """Where one of these ids is first an end, that id, and how many edges have one."""
        place, name, count = "", "", 0
        for each in self.edges:
            first = 0
            for batch in each.table.batches(each.ends):
                ends = [self.index.as_ids(cells) for cells in batch.columns]
                hits = [as_mask(pc.is_in(cells, ids)) for cells in ends]
                rows = np.flatnonzero(hits[0] | hits[1])
                if len(rows) and not count:
                    place = each.table.place(first + int(rows[0]))
                    name = str(ends[0 if hits[0][rows[0]] else 1][int(rows[0])].as_py())
                first, count = first + len(batch), count + len(rows)
        return place, name, count

    def refuse_strays(self) -> None:
        """Refuse to make a node of a mark for a missing end, a header, or a word among numbers."""
        ids = self.unknown.cast(pa.string())
        is_number = matches(ids, r"^[-+]?[\d.]+([eE][-+]?\d+)?$")
        is_negative = is_number & matches(ids, "^-")
        is_word = ~is_number & matches(ids, r"^\D{3,}$")
        are_codes = matches(ids, "^[A-Z][A-Z]$").mean() > 0.5 and len(ids) > 3  # NA is Namibia
        strays = matches(ids, _NO_END) & ~(are_codes & matches(ids, "^NA$"))
        for header in ([each.table.names[end] for end in each.ends] for each in self.edges):
            again = as_mask(pc.is_in(ids, pa.array(header))) & ~is_number
            strays |= again & (again.sum() == 2)
        if is_number.any() and np.sum(~is_number) <= max(2, len(ids) // 1000):
            is_total = as_mask(pc.is_in(pc.utf8_lower(ids), pa.array(names.TOTALS)))
            strays |= is_total | is_word & (len(ids) >= _ENOUGH_IDS and not len(self.index))
        if np.count_nonzero(is_negative) == 1:
            strays |= matches(ids, r"^-(1|9+)(\.0+)?$") & (len(ids) + len(self.index) > 3)
        if strays.any():
            place, name, _ = self.first_row(self.unknown.filter(strays))
            raise InputError(
                f"{place}: {name!r} looks like a missing end, or like part of a line that is no "
                "edge. Mend or delete that row; or, if it is a node, list it in a node table."
            )

    def mismatch(self) -> str | None:
        """Why the unknown ids must be the table's nodes, written or counted in another way."""
        index, mentioned = self.index, self.mentioned
        if not len(self.unknown) or not len(index):
            return None
        if not mentioned.any():
            return "No end of any edge is. Write the ids in the same way in every file"
        ids, extra = index.as_integers(), self.unknown_numbers()
        if ids is not None and extra is not None and len(extra) == 1 and mentioned.mean() > 0.7:
            low, high = int(ids.min()), int(ids.max())
            idle = {high + 1: ids.argmin(), low - 1: ids.argmax()}.get(int(extra[0]))
            if high - low + 1 == len(ids) > 3 and idle is not None and not mentioned[idle]:
                start = low + 1 if extra[0] > high else low - 1
                return (
                    f"The nodes count from {low}, and the edges seem to count from {start}. "
                    "Number them in the same way"
                )
        return None

    def _other_case(self) -> str | None:
        if self.index.integers or self.mentioned.all():
            return None
        ids = whole(self.index.ids.filter(~self.mentioned))
        for twin in ids.filter(pc.is_in(pc.utf8_lower(ids), pc.utf8_lower(self.unknown)))[:1]:
            return f"The node {twin.as_py()!r} has no edge, as letter case counts. Write ids alike"
        return None

    def require_consistent(self, strictly: bool = False) -> None:
        if reason := self.mismatch() or (strictly and self._other_case()):
            raise self.error(f"{reason}, or name other columns with --id, --source and --target.")

    def error(self, advice: str) -> InputError:
        place, name, count = self.first_row(self.unknown)
        return InputError(
            f"{place}: the id {name!r} is not among the nodes, whose first id is "
            f"{self.index.id_of(0)!r} ({count:,} such edge(s)). {advice}"
        )


def edge_chunks(
    edges: Sequence[EdgeTable], index: NodeIndex, options: ReadOptions, notes: list[str]
) -> Iterator[EdgeChunk]:
    dropped = 0
    for each in edges:
        first = 0
        more = [column for column in (each.weight, each.kind) if column is not None]
        for batch in each.table.batches([*each.ends, *more]):
            pairs = np.column_stack([index.find(cells) for cells in batch.columns[:2]])
            kept, weights = np.ones(len(pairs), bool), None
            if pairs.min(initial=0) < 0:
                kept = pairs.min(axis=1) >= 0
                unknown = _count_filled(each, batch, first, index) - np.count_nonzero(kept)
                if unknown and options.unknown_nodes != "drop":
                    (survey := Survey(edges, index)).require_consistent(strictly=True)
                    survey.refuse_strays()
                    error = survey.error(_ADD_OR_DROP)
                    raise NotOneGraphError(error) if has_unlisted_kind(each, index) else error
                dropped += int(unknown)
            if each.weight is not None:
                with np.errstate(over="ignore"):
                    weights = parse_numbers(batch.column(2), each.decimal).astype(np.float32)
                for row in bad_weights(np.where(kept, weights, 0))[:1]:
                    raise _bad_weight(each, first + int(row))
            yield _rows(pairs, weights, kept)
            if each.kind is not None:
                both = kept & matches(as_text(batch.columns[-1]), "(?i)^(undirected|mutual)$")
                yield _rows(pairs[:, ::-1], weights, both)
            first += len(batch)
    if dropped:
        Survey(edges, index).require_consistent()
        notes.append(f"dropped {dropped:,} edge(s) to ids that are no nodes")


def _rows(pairs: np.ndarray, weights: np.ndarray | None, kept: np.ndarray) -> EdgeChunk:
    if kept.all():
        return pairs, weights
    return pairs[kept], None if weights is None else weights[kept]


def _count_filled(edges: EdgeTable, batch: pa.Table, first: int, index: NodeIndex) -> int:
    """How many rows are filled in. One with only one end is an error."""
    source, target = (as_mask(index.as_ids(cells).is_valid()) for cells in batch.columns[:2])
    for row in np.flatnonzero(source != target)[:1]:
        place = edges.table.place(first + int(row))
        raise InputError(f"{place} has only one end. Fill in or delete that row.")
    return int(np.count_nonzero(source))


def _bad_weight(edges: EdgeTable, row: int) -> InputError:
    source, target, weight = edges.table.row(row, [*edges.ends, edges.weight or 0])
    return InputError(
        f"{edges.table.place(row)}: the edge from {source} to {target} has "
        f"{'no weight' if weight is None else f'weight {weight}'}. Weights must be finite numbers "
        "and not negative; --weight none ignores them."
    )
