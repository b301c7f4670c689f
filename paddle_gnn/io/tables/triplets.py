"""Features with a row for each node and feature: ``node_id,feature_id,value``."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from paddle_gnn._runtime.limits import MOST_FEATURES, require_within
from paddle_gnn.errors import InputError
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.cells import as_mask, as_text, is_list, matches, whole
from paddle_gnn.io.tables.numbers import decimal_marks, parse_numbers
from paddle_gnn.io.tables.table import Table

_KEYS = {"feature", "feat", "attribute", "attr", "word", "term", "token", "col", "variable", "key"}
_NUMBER = r"^\d{1,15}$"


class FeatureMatrix(NamedTuple):
    """With any ids of its rows and names of its columns, and how to read the next such matrix."""

    matrix: Any
    origin: str
    ids: pa.Array | None = None
    names: list[str] | None = None
    hints: dict[str, Any] = {}


def is_triplets(table: Table, some_ids: set[str], options: ReadOptions) -> bool:
    """Whether ids come again, each time with another key. ``some_ids`` are those of edges."""
    if len(table.names) not in (2, 3) or any(map(is_list, table.head.columns)):
        return False
    if names.matching(table.names, (*names.LABEL, *names.SPLIT)) or table.find(options.label):
        return False
    ids, keys = (as_text(cells) for cells in table.head.columns[:2])
    if matches(ids, r"^-?\d*\.\d+$").any() or matches(keys, r"^-?\d*[.,]\d+$|^-\d").any():
        return False
    distinct = len(ids.unique())
    pairs = len(pc.binary_join_element_wise(ids, keys, "\n").unique())
    repeat = pairs >= 1.5 * distinct and pairs >= 0.99 * len(ids)
    if not table.has_header:  # then only its length tells it from a small matrix
        rows = 1 + max((float(name) for name in some_ids if name.isdecimal()), default=-1)
        is_matrix = rows - 1 <= table.num_rows < 1.4 * rows
        return repeat and not is_matrix and not some_ids.isdisjoint(ids.to_pylist())
    first = table.names[0]
    is_id = names.plain(first) in (*names.ID, "row", "doc") or "id" in names.words(first)
    if is_id and names.stem(table.names[1]) in _KEYS:
        is_valued = names.plain(table.names[-1]) in ("value", "count")
        return pairs > distinct or is_valued or options.hint("triplets") is not None
    return is_id and repeat


def read_triplets(table: Table, options: ReadOptions, notes: list[str]) -> FeatureMatrix:
    rows = pa.concat_tables(table.batches(table.columns))
    ids, keys = (as_text(cells) for cells in rows.columns[:2])
    values = np.ones(len(rows))
    if len(table.names) == 3:
        cells = whole(rows.column(2))
        marks = decimal_marks({2: cells.drop_null()}, table, options)
        values = parse_numbers(cells, marks.get(2, "."))
    has_id, has_key = as_mask(ids.is_valid()), as_mask(keys.is_valid())
    for row in np.flatnonzero((has_id != has_key) | np.isinf(values))[:1]:
        raise InputError(f"{table.place(row)} needs an id, a feature and a finite number.")
    coded, keys, values = ids.drop_null().dictionary_encode(), keys.drop_null(), values[has_id]

    known: Any = options.hint("triplets")
    if not known and matches(keys, _NUMBER).all():
        known, columns = [], keys.cast(pa.int64()).to_numpy()
        width = int(columns.max(initial=-1)) + 1
        require_within(width, MOST_FEATURES, "features", table.origin)
    else:  # a model's own features come first, and are 0 where no node has them
        known = list(dict.fromkeys([*(known or ()), *sorted(keys.unique().to_pylist())]))
        columns, width = pc.index_in(keys, pa.array(known)).to_numpy(), len(known)
    places = coded.indices.to_numpy().astype(np.int64) * width + columns
    _, first, inverse = np.unique(places, return_index=True, return_inverse=True)
    for row in np.flatnonzero(np.nan_to_num(values) != np.nan_to_num(values[first][inverse]))[:1]:
        raise InputError(
            f"{table.origin} gives the feature {keys[row].as_py()!r} of {coded[row].as_py()!r} "
            "twice, with different values. Keep one."
        )
    entries = (values[first], np.divmod(places[first], width))
    matrix = sp.csr_array(entries, shape=(len(coded.dictionary), width))
    notes.append(f"{table.origin}: each row is taken as a node, one of its features and the value")
    hints = {"triplets": known} | ({} if known else {"index_lists": True})
    return FeatureMatrix(matrix, table.origin, coded.dictionary, known or None, hints)
