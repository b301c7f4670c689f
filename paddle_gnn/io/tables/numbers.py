"""Which columns hold numbers, however people write them, and their values."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.errors import InputError
from paddle_gnn.graph.spelling import MISSING
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.cells import Cells, is_list, is_moment, is_text, rewritten
from paddle_gnn.io.tables.table import Table

_REWRITES = (
    ("^true$", "1"),
    ("^false$", "0"),
    ("−", "-"),
    (r" ?[$€£¥%] ?|^\+", ""),
    (r"^\((.*\d)\)$|^(.*\d)-$", r"-\1\2"),
    (r"(\d)[ '’](\d\d\d)", r"\1\2"),
    (r"(\d)[ '’](\d\d\d)", r"\1\2"),  # matches do not overlap, so millions take two rounds
)
_THOUSANDS = {".": ",", ",": "."}
_PATTERNS = {
    mark: rf"^-?((\d+|[1-9]\d?\d?([{other}]\d\d\d)+)([{mark}]\d*)?|[{mark}]\d+|inf(inity)?)"
    r"(e[-+]?\d+)?$"
    for mark, other in _THOUSANDS.items()
}
_STRAY_SHARE = 0.05


def _normalised(cells: pa.Array) -> pa.Array:
    """Without currency signs and other ways to write a minus; null where a value is missing."""
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC")))
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING, cells.type)), None, cells)
    if pc.any(pc.match_substring_regex(cells, r"[^\d.,e-]|-$")).as_py():
        cells = rewritten(cells, _REWRITES)
    return cells


def _is_plain(cells: pa.Array) -> bool:
    try:
        return not is_text(cells) or cells.cast(pa.float64()) is not None
    except pa.ArrowInvalid:
        return False


def _plain_marks(cells: pa.Array) -> str:
    """1.234 could be a thousand and more."""
    fits = is_text(cells) and pc.all(pc.match_substring_regex(cells[:200], _PATTERNS[","])).as_py()
    return ".," if fits else "."


def _possible_marks(cells: pa.Array) -> str:
    """The decimal marks under which a column is numbers, but for a few strays; none for text."""
    cells = _normalised(cells[:: len(cells) // 2000 + 1]).drop_null()
    strays = {
        mark: len(cells) - pc.match_substring_regex(cells, pattern).true_count
        for mark, pattern in _PATTERNS.items()
    }
    fewest = min(strays.values())
    # Beside 0, 1 and 2, a "3+" that comes again is a category.
    is_category = fewest > 1 and len(cells.unique()) <= 10
    if fewest > max(1, _STRAY_SHARE * len(cells)) or 2 * fewest >= len(cells) or is_category:
        return ""
    return "".join(mark for mark in strays if strays[mark] == fewest)


def decimal_marks(
    samples: Mapping[int, pa.Array], table: Table, options: ReadOptions
) -> dict[int, str]:
    """The decimal mark of each of these columns that holds numbers.

    Where a column fits both, the option decides; or its mark in training; or the other columns.
    """
    samples = {
        column: cells
        for column, cells in samples.items()
        if not (is_list(cells) or is_moment(cells))
    }
    odd = {n: _possible_marks(cells) for n, cells in samples.items() if not _is_plain(cells)}
    commas = options.hint("decimal_commas")
    has_commas = options.decimal == "," or commas or any("," in marks for marks in odd.values())
    possible = {
        column: odd[column] if column in odd else _plain_marks(cells) if has_commas else "."
        for column, cells in samples.items()
    }
    certain = {marks for marks in possible.values() if len(marks) == 1}
    usual = certain.pop() if len(certain) == 1 else None
    for column in (column for column, marks in possible.items() if len(marks) == 2):
        trained = None if commas is None else "," if table.names[column] in commas else "."
        mark, cells = options.decimal or trained or usual, samples[column]
        for unclear in () if mark else cells.filter(pc.match_substring(cells, ",")):
            raise InputError(
                f"{table.describe(column)} has {unclear.as_py()!r}, where the comma may mark "
                "decimals or thousands. Pass --decimal , or --decimal . to say which is the "
                "decimal mark."
            )
        possible[column] = mark or "."
    return {column: mark for column, mark in possible.items() if mark}


def parse_numbers(cells: Cells, mark: str) -> np.ndarray:
    """Float64: NaN where a value is missing, and infinity where it is not a finite number."""
    if is_list(cells) or is_moment(cells):
        return np.full(len(cells), np.inf)
    try:
        if mark == "," and is_text(cells):
            raise pa.ArrowInvalid
        numbers = pc.cast(cells, pa.float64(), safe=False)
    except pa.ArrowInvalid:
        cells = _normalised(cells)
        cells = pc.if_else(pc.match_substring_regex(cells, _PATTERNS[mark]), cells, "inf")
        cells = pc.replace_substring(pc.replace_substring(cells, _THOUSANDS[mark], ""), mark, ".")
        numbers = pc.cast(cells, pa.float64())
    return numbers.to_numpy(zero_copy_only=False)
