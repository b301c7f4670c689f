"""Text with a separator between its cells. Arrow parses what is regular, and `csv` the rest."""

import codecs
import csv
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from paddle_gnn._runtime.limits import LONGEST_LINE
from paddle_gnn._runtime.threads import thread_count
from paddle_gnn.errors import InputError
from paddle_gnn.io.formats import decoding
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.layout import (
    COMMENT,
    HEAD_ROWS,
    Layout,
    Row,
    data_rows,
    find_separator,
    split_lines,
)
from paddle_gnn.io.tables.table import as_batch, batch_rows

_HEAD_BYTES = 1 << 18
_BLOCK_BYTES = 1 << 22
_BYTES_PER_COLUMN = 4096  # Arrow's time for a block also grows with its columns
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[\[{])')
_COMMENT_LINE = re.compile(rb"(^|\n)[#%]+\s")
# What networkx.write_edgelist puts after the two ends.
_ATTRIBUTES = re.compile(r"[\s,;](\{('.*)?\})\s*$")


class _Irregular(Exception):
    """Arrow would refuse this part of a file, or read it otherwise than `csv` does."""


class TextFile:
    """``head`` has the first rows, titles and header included."""

    def __init__(self, path: Path, options: ReadOptions, notes: list[str], edges: bool) -> None:
        self.path, self._options, self._notes, self._edges = path, options, notes, edges
        self._encoding = options.encoding or decoding.find_encoding(path, [], 2 * _HEAD_BYTES)
        self._first_lines: list[str] = []
        size = 0
        for line in self._lines(self._encoding):
            self._first_lines.append(line)
            size += len(line)
            if size > _HEAD_BYTES and len(self._first_lines) > 3:
                break
        lines = self._first_lines[:HEAD_ROWS]
        if _JSON.match("".join(lines[:3])):
            raise InputError(f"{path} holds JSON. Give it a name that ends in .json or .jsonl.")
        content = [line for line in lines if line.strip() and not COMMENT.match(line)]
        self._networkx = edges and bool(content) and all(map(_ATTRIBUTES.search, content))
        ends = [_ATTRIBUTES.sub("", line) for line in content]
        self.separator = find_separator(ends if self._networkx else lines, path)
        self.head = list(islice(self._split(iter(lines), complete=False), HEAD_ROWS))

    @property
    def expected_rows(self) -> int:
        head, size = "".join(self._first_lines).encode(errors="replace"), self.path.stat().st_size
        if len(head) < _HEAD_BYTES:
            return len(self._first_lines)
        if self.path.suffix.lower() in decoding.OPENERS:
            size = size * len(head) // len(zlib.compress(head))
        return size * len(self._first_lines) // len(head)

    def _lines(self, encoding: str) -> Iterator[str]:
        with decoding.open_text(self.path, encoding) as text:
            yield from (line.lstrip("\ufeff") for line in decoding.read_lines(text, self.path))

    def rows(self) -> Iterator[Row]:
        encoding = self._options.encoding or decoding.find_encoding(self.path, self._notes)
        return self._split(self._lines(encoding))

    def _split(self, lines: Iterator[str], complete: bool = True) -> Iterator[Row]:
        if self._networkx:
            yield from self._networkx_rows(lines)
            return
        used: list[str] = []

        def remembered() -> Iterator[str]:
            for line in lines:
                used.append(line)
                yield line
            used.append("")  # a row that asks for more than the last line has a quote open

        number = 1
        try:
            for row in split_lines(remembered(), self.separator):
                if len(used) > 1 and complete:  # a cell of several lines, or a stray quote
                    list(split_lines(used, self.separator, strict=True))
                yield row
                number += len(used)
                used.clear()
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {number:,}: {error}. Is a quote left open?"
            ) from error

    def _networkx_rows(self, lines: Iterator[str]) -> Iterator[Row]:
        name = self._options.weight or self._options.hint("weight") or "weight"
        name = "weight" if name == "none" else name
        weight = re.compile(rf"'{re.escape(name)}': (?:np\.\w+\()?'?([^,)}}']*)")
        width = 3 if any(map(weight.search, self._first_lines)) else 2
        yield ["source", "target", name][:width]
        for line in lines:
            found = weight.search(line)
            for row in split_lines([_ATTRIBUTES.sub("", line)], self.separator):
                is_edge = len(row) == 2 and not COMMENT.match(line)
                yield [*row, found[1] if found else "1"][:width] if is_edge else row

    def batches(self, layout: Layout, columns: Sequence[int]) -> Iterator[pa.Table]:
        done = 0
        try:
            for batch in self._regular_batches(layout, columns):
                done += len(batch)
                yield batch
            if done:
                return
        except (_Irregular, pa.ArrowInvalid):
            pass
        rows = islice(data_rows(self.rows(), layout, self.path.name, self._edges), done, None)
        yield from batches_of_rows(rows, layout.width, columns)

    def _regular_batches(self, layout: Layout, columns: Sequence[int]) -> Iterator[pa.Table]:
        above = "".join(self._first_lines[: layout.skip])
        is_plain = self._encoding in (decoding.UTF8, "utf-8") and not self._networkx
        has_open_quote = any(line.count('"') % 2 for line in above.split("\n"))
        if not is_plain or layout.width == 1 or has_open_quote:
            raise _Irregular
        names, separator = [str(n) for n in range(layout.width)], self.separator.encode()
        wanted = [names[n] for n in columns]
        size = min(max(_BLOCK_BYTES, _BYTES_PER_COLUMN * layout.width), 4 * _BLOCK_BYTES)
        parts = 1 if size > _BLOCK_BYTES else min(thread_count(), 8)
        converting = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(wanted, pa.string()),
            include_columns=wanted,
            null_values=[""],
            strings_can_be_null=True,
        )
        with decoding.open_bytes(self.path) as stream:
            if any(b"\r" in stream.readline(LONGEST_LINE).rstrip() for _ in range(layout.skip)):
                raise _Irregular
            while block := _whole_rows(stream, size):
                if self._is_irregular(block, separator):
                    raise _Irregular
                reading = pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=parts > 1, block_size=len(block) // parts + 4096
                )
                parsing = pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=b'"' in block
                )
                batch = pyarrow.csv.read_csv(pa.py_buffer(block), reading, parsing, converting)
                yield batch.rename_columns([""] * len(wanted))

    def _is_irregular(self, block: bytes, separator: bytes) -> bool:
        if self._edges and (b"#" in block or b"%" in block) and _COMMENT_LINE.search(block):
            return True
        if separator == b" " and (b"\t" in block or _has_spare_spaces(block)):
            return True
        return b'"' in block and not _quotes_enclose_cells(block, separator)


def _whole_rows(stream: IO[bytes], size: int) -> bytes:
    """About ``size`` bytes, up to a line's end that is not within quotes."""
    pieces, extra = [stream.read(size)], 0
    letters = np.frombuffer(pieces[0], np.uint8)  # NumPy counts faster than `bytes` does
    quotes = int(np.count_nonzero(letters == ord('"'))) if b'"' in pieces[0] else 0
    while line := stream.readline(LONGEST_LINE):
        pieces.append(line)
        quotes, extra = quotes + line.count(b'"'), extra + len(line)
        if len(line) == LONGEST_LINE or (quotes % 2 and extra > size):
            raise _Irregular
        if not quotes % 2:
            break
    return b"".join(pieces).removeprefix(codecs.BOM_UTF8)


def _has_spare_spaces(block: bytes) -> bool:
    letters = np.frombuffer(block, np.uint8)
    is_space, is_blank = letters == ord(" "), letters <= ord(" ")
    is_spare = (is_space[1:] & is_blank[:-1]) | (is_space[:-1] & is_blank[1:])
    return bool(is_space[0] or is_spare.any())


def _quotes_enclose_cells(block: bytes, separator: bytes) -> bool:
    """Whether each quote opens a cell, closes one or is doubled. Parsers differ on any other."""
    letters = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(letters == ord('"'))
    is_border = np.isin(np.arange(256), list(separator + b'\r\n"'))
    borders = letters[quotes[::2] - 1], letters[quotes[1::2] + 1]
    return not len(quotes) % 2 and all(is_border.take(each).all() for each in borders)


def batches_of_rows(rows: Iterator[Row], width: int, columns: Sequence[int]) -> Iterator[pa.Table]:
    step = batch_rows(4 * width)
    while True:
        chosen = [[row[n] or None for n in columns] for row in islice(rows, step)]
        cells = pa.array(chain.from_iterable(zip(*chosen)), pa.string(), from_pandas=False)
        yield as_batch([cells.slice(n * len(chosen), len(chosen)) for n in range(len(columns))])
        if len(chosen) < step:
            return
