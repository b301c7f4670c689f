"""Several numbers in one cell, such as ``[0.1, 0.2]``, ``0.1;0.2`` or a typed list."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.graph.spelling import MISSING
from paddle_gnn.graph.tags import has_repeats, repeats_by_chance
from paddle_gnn.io.tables.cells import Cells, as_text, is_list, is_text, matches, whole
from paddle_gnn.io.tables.numbers import parse_numbers

_BRACKETED = r"^(\w+\()?[\[{(]+\s*|\s*[\]})]+(, \w+=[^)]*\))?$|np\.\w+\(|\)"
_ONLY_NUMBERS = r"(?i)^([\d\s.,;|e+-]|nan|null|none|true|false)*$"
_FEWEST_ALIKE = 0.9


def _as_lists(cells: Cells) -> pa.ListArray:
    cells = whole(cells)
    if is_list(cells):
        return cells
    items = as_text(pc.replace_substring_regex(as_text(cells), _BRACKETED, ""))
    items = pc.if_else(pc.is_in(pc.utf8_lower(items), pa.array(MISSING)), None, items)
    # Beside another separator, a comma is a decimal mark.
    dotted = pc.replace_substring(items, ",", ".")
    items = pc.if_else(pc.match_substring_regex(items, "[;|]"), dotted, items)
    for separator in ";|":
        items = pc.replace_substring(items, separator, ",")
    if pc.any(pc.match_substring_regex(items, r"\s")).as_py():
        items = pc.replace_substring_regex(items, r"\s*,\s*|\s+", ",")
    return pc.split_pattern(items, ",")


def _lengths_and_values(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    lists = _as_lists(cells)
    return lists.value_lengths().fill_null(0).to_numpy(), parse_numbers(lists.flatten(), ".")


def vector_length(cells: pa.Array) -> int:
    """How many numbers each cell holds; 0 for text, and for lists of codes, which are tags."""
    cells = cells[:: len(cells) // 200 + 1]
    if is_text(cells):
        bare = pc.replace_substring_regex(as_text(cells), _BRACKETED, "")
        if np.mean(matches(bare.fill_null(""), _ONLY_NUMBERS)) < _FEWEST_ALIKE:
            return 0
    elif not is_list(cells) or is_text(cells.values):
        return 0
    lengths, values = _lengths_and_values(cells)
    if not len(values) or np.mean(np.isinf(values)) > 1 - _FEWEST_ALIKE:
        return 0
    lengths = lengths[lengths > 0]
    usual = int(np.bincount(lengths).argmax())
    has_fractions = np.any(values[np.isfinite(values)] % 1)
    if np.mean(lengths == usual) >= (_FEWEST_ALIKE if usual > 10 or has_fractions else 1):
        are_codes = not has_fractions and (usual == 1 or _never_repeat(values, usual))
        return 0 if are_codes else usual
    # Series of different lengths are padded, unless most of the cells would then be empty.
    return int(lengths.max()) if has_fractions and lengths.max() < 10 * lengths.mean() else 0


def _never_repeat(values: np.ndarray, length: int) -> bool:
    rows = values[: len(values) // length * length].reshape(-1, length)
    return not has_repeats(rows) and repeats_by_chance(rows) > 5


def parse_vectors(cells: Cells, length: int) -> np.ndarray:
    """[rows, ``length``], with NaN for what a list lacks. A longer list gives infinities."""
    lengths, values = _lengths_and_values(cells)
    if np.all(lengths == length):
        return values.reshape(len(cells), length)
    rows = np.repeat(np.arange(len(cells)), lengths)
    places = np.arange(len(rows)) - np.repeat(lengths.cumsum() - lengths, lengths)
    vectors = np.full((len(cells), length), np.nan)
    vectors[rows[places < length], places[places < length]] = values[places < length]
    vectors[lengths > length] = np.inf
    return vectors
