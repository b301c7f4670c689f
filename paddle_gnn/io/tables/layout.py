"""Where the table is in a text file or a sheet: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from paddle_gnn._runtime.limits import LONGEST_LINE, MOST_COLUMNS, require_within
from paddle_gnn.errors import InputError
from paddle_gnn.io.formats.names import HEADER_WORDS, is_ignored, plain

Row = list[str]
HEAD_ROWS = 200
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
COMMENT = re.compile(r"[#%]+(\s|$)|//\s|sep=|```")


@dataclass(frozen=True)
class Layout:
    """``skip`` rows come before the data, with the header, if there is one, among them."""

    skip: int
    width: int
    header: Row | None


def split_lines(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_separator(lines: Sequence[str], origin: object) -> str:
    """The one that cuts most lines into equally many cells."""
    lines = [line for line in lines[:100] if line.strip() and not COMMENT.match(line)]
    most_cells = max((line.count(mark) for line in lines for mark in "\t;,| "), default=0)
    require_within(most_cells, MOST_COLUMNS * 10, "cells in a row", origin)

    def agreeing(separator: str) -> int:
        widths = Counter(len(row) for row in split_lines(lines, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    best = max("\t;,|", key=agreeing)
    spaced = lines and len(lines[0].split()) > 1 and agreeing(" ") > 2 * agreeing(best)
    return " " if spaced else best


def column_names(header: Sequence[str] | None, width: int, origin: str) -> list[str]:
    require_within(width, MOST_COLUMNS, "columns", origin)
    if header is None:
        return [f"column{number + 1}" for number in range(width)]
    header = [name.strip() for name in header]
    if width == 2 and header[0] == header[1]:  # the two ends of an edge
        return [f"{header[0]} 1", f"{header[1]} 2"]
    for name, count in Counter(header).items():
        if name and count > 1 and not is_ignored(name):
            raise InputError(f"{origin} has two columns named {name!r}. Rename one of them.")
    return header


def find_layout(
    rows: Sequence[Row], origin: str, named: Collection[str], header: bool | None
) -> Layout:
    """Look at the first ``rows``. ``named`` holds the plain column names that the user gave."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [number for number, row in enumerate(rows) if any(row)]
    content = [number for number in filled if not COMMENT.match(" ".join(rows[number][:2]))]
    if not filled:
        raise InputError(f"{origin} is empty.")
    widths = Counter(len(rows[number]) for number in reversed(content or filled))
    width = widths.most_common(1)[0][0]
    known = HEADER_WORDS.union(named)
    # The option is for all tables, of which some may plainly have a header.
    if header is not False or sum(plain(cell) in known for cell in {*rows[filled[0]][:20]}) > 1:
        top = filled[:_MOST_TITLE_ROWS]
        found = _header_by_name(rows, top, width, known)
        if found is None:
            filled_in = {n: 1 + sum(map(bool, rows[n][1:])) for n in top}  # an index has no name
            wide = (n for n in content if filled_in.get(n, 0) > max(width // 2, width > 1))
            found = next(wide, top[0])
            body = [row for row in rows[found + 1 :] if len(row) == width]
            if not (header or _stands_out(rows[found], body)):
                found = None
        if found is not None:
            names = rows[found]
            if len(names) == width + 1 and names[0] in ("#", "%"):  # as numpy.savetxt writes it
                names = names[1:]
            if len(names) < width and not any(any(row[len(names) :]) for row in rows[found:]):
                names = names + [""] * (width - len(names))  # data rows end with a separator
            return Layout(found + 1, len(names), names)
    return Layout(next((n for n in content if not _is_title(rows, n)), len(rows)), width, None)


def _is_title(rows: Sequence[Row], number: int) -> bool:
    """A lone cell of words in a wider table, above an empty row or above a column of numbers."""
    first, *rest = rows[number]
    below = [row for row in rows[number + 1 :] if sum(map(bool, row)) > 1]
    if any(rest) or not below or _NUMBER.fullmatch(first):
        return False
    is_apart = not any(rows[number + 1]) and " " in first
    return is_apart or all(_NUMBER.fullmatch(row[0]) for row in below)


def _header_by_name(
    rows: Sequence[Row], top: Sequence[int], width: int, known: Collection[str]
) -> int | None:
    """The row with most known names, of those that are about as wide as the table."""

    def known_names(number: int) -> int:
        row = rows[number]
        if not width - 1 <= len(row) <= width + 1 or (width > 1 and sum(map(bool, row)) < 2):
            return 0
        ends = {*range(min(len(row), 20)), len(row) - 1}
        # A word that comes again in its column is a value, such as the class "target".
        return sum(
            plain(row[column]) in known
            and not any(below[column : column + 1] == [row[column]] for below in rows[number + 1 :])
            for column in ends
        )

    best = max(top, key=known_names)
    looks_like_data = any(_NUMBER.fullmatch(cell) for cell in rows[best][:1])
    above_is_data = any(rows[n][:1] and _NUMBER.fullmatch(rows[n][0]) for n in top if n < best)
    needed = 2 if looks_like_data or above_is_data or best - top[0] > 5 else 1
    if known_names(best) >= needed:
        return rows.index(rows[best])  # files that were joined end to end repeat their header
    return top[0] if sum(plain(cell) in known for cell in set(rows[top[0]][:20])) > 1 else None


def _stands_out(first: Row, body: Sequence[Row]) -> bool:
    """Whether a row of unknown words is a header: it is unlike the rows below it."""
    counting = [str(number) for number in range(len(first))]
    unlike_ids = bool(body) and not any(re.fullmatch(r"\d\d?", row[0]) for row in body)
    if first == counting and (len(first) > 3 or unlike_ids):
        return True  # pandas numbers the columns that have no names
    if not first[0] and all(first[1:]) and body and all(row[0] for row in body):
        return True  # and gives its index none
    numbers = [cell for cell in first if _NUMBER.fullmatch(cell)]
    if not body or _NUMBER.fullmatch(first[0]) or len(set(numbers)) < len(numbers):
        return False
    columns = [[cell for cell in column if cell] for column in zip(*body)]
    for name, cells in zip(first, columns):
        if name and cells and not _NUMBER.fullmatch(name) and all(map(_NUMBER.fullmatch, cells)):
            return name.casefold() not in ("na", "nan", "n/a", "null", "?")
    counts = Counter(cell for cells in columns for cell in cells)
    if any(name in counts or _NUMBER.fullmatch(name) for name in first):
        return False
    numbered = all(re.search(r"\d", cell) for cell in columns[0]) and not re.search(r"\d", first[0])
    repeating = sum(any(counts[cell] > 1 for cell in row) for row in body)
    return numbered or (len(body) > 3 and repeating == len(body))


def data_rows(rows: Iterable[Row], layout: Layout, origin: str, edges: bool) -> Iterator[Row]:
    """The rows below the header, each as wide as the table, without empty lines and comments.

    Two words look like a row of ``edges``, so there a comment is one however wide it is.
    """
    width = layout.width
    for number, row in enumerate(rows, 1):
        row = row or [""]  # in a table of one column, that is an empty cell
        if number <= layout.skip or (len(row) != width and not any(map(str.strip, row))):
            continue
        is_ragged = len(row) < width or (len(row) > width and any(map(str.strip, row[width:])))
        if (is_ragged or edges) and row[0][:1] in "#%/s`" and COMMENT.match(" ".join(row[:2])):
            continue
        if is_ragged:
            raise InputError(
                f"{origin}, line {number:,}: {len(row)} cell(s) where the table has {width}, in "
                f"{', '.join(row)[:80]!r}. Give every row the same columns, with quotes around a "
                "cell that holds the separator, and keep titles and remarks out of the table."
                + " An adjacency list needs a name that ends in .adjlist."
                * edges
            )
        yield row[:width]
