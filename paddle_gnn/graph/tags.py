"""Several tags or labels in one cell: ``a;b``, ``a|b``, ``a, b`` or ``['a', 'b']``."""

import heapq
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import tee

import numpy as np

from paddle_gnn.graph.spelling import LIST_SEPARATOR

_JUDGED_CELLS = 2000
_BRACKETS = ("[]", "{}")
_QUOTED = re.compile(r"""(['"])(.*?)\1""")


def split_tags(cell: str, separator: str) -> list[str]:
    """The distinct tags in ``a;b``, or in a list as Python, NumPy or JSON prints it."""
    parts = cell.replace(LIST_SEPARATOR, separator).split(separator)
    if _is_list(cell):
        quoted = [tag for _, tag in _QUOTED.findall(cell)]
        parts = quoted or cell[1:-1].split(separator)
    return [tag for tag in dict.fromkeys(map(str.strip, parts)) if tag]


def find_separator(values: Iterable[str]) -> str | None:
    """What parts the tags in these distinct cells, if the tags come in other combinations too."""
    # Chosen by their text, so that the order of the rows has no say.
    values, hashed = tee(values)
    hashes = map(zlib.crc32, map(str.encode, hashed))
    cells = [cell for _, cell in heapq.nsmallest(_JUDGED_CELLS, zip(hashes, values))]
    text = "".join(cells)
    if LIST_SEPARATOR in text:
        return LIST_SEPARATOR
    for separator in ";|,":
        if separator in text and _recombines(cells, separator):
            return separator
    return "," if cells and all(map(_is_list, cells)) else None


def _is_list(cell: str) -> bool:
    return cell[:1] + cell[-1:] in _BRACKETS


def _recombines(cells: list[str], separator: str) -> bool:
    lists = [split_tags(cell, separator) for cell in cells if separator in cell or cell[:1] in "[{"]
    uses = Counter(tag for tags in lists if len(tags) > 1 for tag in tags)
    alone = {tags[0] for tags in lists if len(tags) == 1}.union(cells)
    if separator != ",":
        shared = sum(count for tag, count in uses.items() if count > 1 or tag in alone)
        return 2 * shared >= uses.total() > 0
    # In "Salem, Oregon" and in 1,5 each part keeps its place. A tag moves, or stands alone.
    places = defaultdict(set)
    for tags in lists:
        for place, tag in enumerate(tags):
            places[tag].add(place)
    shared = sum(count for tag, count in uses.items() if len(places[tag]) > 1 or tag in alone)
    return 2 * shared > uses.total()


def has_repeats(rows: np.ndarray) -> bool:
    """Of equally long lists of whole numbers: values repeat within a row, and tags never do."""
    return bool((np.diff(np.sort(rows), axis=1) == 0).any())


def repeats_by_chance(rows: np.ndarray) -> float:
    """How many repeats to expect within these rows, if each place holds a value of its own."""

    def equal_pairs(numbers: np.ndarray) -> int:
        return int(np.square(np.unique(numbers, return_counts=True)[1]).sum())

    return (equal_pairs(rows) - sum(map(equal_pairs, rows.T))) / (2 * len(rows))
