"""Bytes to text or cells: the standard library unpacks, and chardet and calamine decode."""

import bz2
import gzip
import io
import json
import lzma
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from paddle_gnn.errors import InputError
from paddle_gnn.limits import LONGEST_LINE
from paddle_gnn.readers.names import file_role
from paddle_gnn.readers.options import ReadOptions

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UTF8 = "utf-8-sig"
_USUAL = ("gb18030", "cp1252", "utf-16", "utf-16-le", "utf-32")
_OTHERS = ("big5", "cp932", "cp949", "euc-jp", "cp1251", "cp1250", "mac-roman")
_CONFIDENT = 0.15
_LEAD = 2.0
_EVIDENCE_BYTES = 100_000


def format_suffix(path: Path) -> str:
    """``.csv`` for ``Edges.CSV.gz``."""
    return (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile, lzma.LZMAError) as error:
        raise InputError(f"{path} is damaged or cut short: {error}. Copy it again.") from error


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    with open_bytes(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding)
        except LookupError:
            raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or gbk.") from None
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {encoding} text ({error}). "
                "Name its encoding with --encoding, or save it as UTF-8."
            ) from error


@contextmanager
def open_workbook(path: Path) -> Iterator[dict[str, Any]]:
    """The sheets by name, without empty ones; and without mere remarks, if others hold tables."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(str(path)) as book, warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*load_merged_cells")  # older releases lack it
            sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
            filled = {name: sheet for name, sheet in sheets.items() if sheet.start is not None}
            tables = {
                name: sheet
                for name, sheet in filled.items()
                if sheet.width > 1 or file_role(name) is not None
            }
            yield tables or filled
    except CalamineError as error:
        raise InputError(f"{path} is not a workbook that can be opened: {error}.") from error


def find_encoding(path: Path, notes: list[str], first_bytes: int | None = None) -> str:
    """The encoding of the file, or of its beginning. A guess is noted, with a line as it reads."""
    evidence = bytearray()
    with open_bytes(path) as stream:
        while len(evidence) < _EVIDENCE_BYTES and (lines := stream.readlines(1 << 16)):
            evidence += b"".join(line for line in lines if not line.isascii())
            if first_bytes and stream.tell() > first_bytes:
                break
    # Other encodings form valid UTF-8 only by accident, so this also claims damaged UTF-8.
    as_utf8 = evidence.decode("utf-8", "replace")
    invalid = as_utf8.count("\ufffd")
    if invalid * 2 <= sum(not letter.isascii() for letter in as_utf8) - invalid:
        return UTF8

    import chardet

    best, usual = (
        chardet.detect(
            evidence, include_encodings=among, prefer_superset=True, no_match_encoding=None
        )
        for among in (_USUAL + _OTHERS, _USUAL)
    )
    if best["encoding"] is None:
        raise InputError(f"{path} is not text, and its name does not end as a known format's does.")
    # A few words fit many encodings, so another one needs a clear lead, and then good evidence.
    if usual["encoding"] and _LEAD * usual["confidence"] >= best["confidence"]:
        best = usual
    elif best["confidence"] < _CONFIDENT:
        raise InputError(
            f"{path} is not UTF-8, and it may be {best['encoding']}. Name its encoding with "
            "--encoding, such as --encoding gbk, or save it as UTF-8."
        )
    encoding = str(best["encoding"])
    example = evidence[:200].decode(encoding, "ignore").splitlines()[0][:40]
    notes.append(f"{path.name}: read as {encoding}, as in {example!r} (--encoding names another)")
    return encoding


def read_text(path: Path, encoding: str | None, notes: list[str]) -> str:
    with open_text(path, encoding or find_encoding(path, notes)) as text:
        return text.read()


def read_lines(text: IO[str], origin: object) -> Iterator[str]:
    """The lines with their ends. No more than the longest allowed is ever held."""
    while line := text.readline(LONGEST_LINE + 1):
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{origin} has a line of over {LONGEST_LINE:,} characters, which is the limit. "
                "Give each row a line of its own."
            )
        yield line


def read_json(path: Path, options: ReadOptions, notes: list[str]) -> Any:
    try:
        return json.loads(read_text(path, options.encoding, notes))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from error
