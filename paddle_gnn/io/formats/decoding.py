"""Bytes to text or cells: the standard library unpacks, and chardet and calamine decode."""

import bz2
import gzip
import io
import json
import lzma
import re
import subprocess
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

from paddle_gnn._runtime.limits import DEEPEST_NESTING, LONGEST_LINE, MOST_COMPRESSION
from paddle_gnn._runtime.memory import available_memory, format_size
from paddle_gnn.errors import InputError
from paddle_gnn.io.formats.names import file_role
from paddle_gnn.io.formats.options import ReadOptions

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
UTF8 = "utf-8-sig"
_USUAL = ("utf-8", UTF8, "utf-16", "gb18030", "cp1252")
# Little, so that UTF-8 with damage further down is still taken for UTF-8, and then refused.
_SAMPLE_BYTES = 2000
_SHORT_LINE = re.compile(rb".{0,200}[^\n, ]*\n?")  # a long one is cut between characters
_WORKBOOK_BYTES, _WORKBOOK_GROWTH = 250_000_000, 500
_TRIAL = """
import contextlib, sys
_, allowed, path, *sys.path = sys.argv
from python_calamine import CalamineError, CalamineWorkbook
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (int(allowed), int(allowed)))
with contextlib.suppress(CalamineError):
    book = CalamineWorkbook.from_path(path)
    sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
"""


def format_suffix(path: Path) -> str:
    """``.csv`` for ``Edges.CSV.gz``."""
    return (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):  # the system's, and not gzip's or bz2's
            raise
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


@cache
def _try_opening(path: Path, modified: int, size: int) -> None:
    """Calamine ends the process if a sheet's range is too large to hold, so another tries first."""
    allowed = min(_WORKBOOK_BYTES + _WORKBOOK_GROWTH * size, available_memory())
    command = [sys.executable, "-I", "-S", "-c", _TRIAL, str(allowed), str(path), *sys.path]
    if subprocess.run(command, capture_output=True).returncode:
        raise InputError(
            f"{path} is damaged, or has a sheet whose range takes over {format_size(allowed)}. "
            "Delete any stray cells far from the table, or save it as CSV."
        )


@contextmanager
def open_workbook(path: Path) -> Iterator[dict[str, Any]]:
    """The sheets by name, without empty ones; and without mere remarks, if others hold tables."""
    from python_calamine import CalamineError, CalamineWorkbook

    _try_opening(path, path.stat().st_mtime_ns, path.stat().st_size)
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


def _sample(path: Path, first_bytes: int | None) -> bytes:
    """The first lines that are not plain ASCII, which reads the same in every encoding."""
    sample = b""
    with open_bytes(path) as stream:
        while block := stream.read(1 << 16) + stream.readline(LONGEST_LINE):
            for line in () if _is_plain(block) else _SHORT_LINE.findall(block):
                sample += b"" if _is_plain(line) else line
                if len(sample) > _SAMPLE_BYTES:
                    return sample
            if len(block) > LONGEST_LINE or (first_bytes and stream.tell() > first_bytes):
                break
    return sample


def _is_plain(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data


def find_encoding(path: Path, notes: list[str], first_bytes: int | None = None) -> str:
    """The encoding of the file, or of its beginning. A guess is noted, with a line as it reads."""
    if not (sample := _sample(path, first_bytes)):
        return UTF8
    import chardet

    found = chardet.detect_all(
        sample, max_bytes=len(sample), prefer_superset=True, compat_names=False
    )
    fitting = [guess["encoding"] for guess in found]
    encoding = next((name for name in fitting if name in _USUAL or len(fitting) == 1), None)
    if encoding is None:
        raise InputError(
            f"Cannot tell how {path} is encoded. If it is text, name its encoding with "
            "--encoding, such as --encoding big5, or save it as UTF-8."
        )
    if encoding.startswith("utf-8"):
        return UTF8
    example = sample[:200].decode(encoding, "ignore").partition("\n")[0].strip()[:40]
    notes.append(f"{path.name}: read as {encoding}, as in {example!r} (--encoding names another)")
    return encoding


def most_unpacked(path: Path) -> int:
    """The bytes that a file may unpack to, if it is to be held whole."""
    return max(LONGEST_LINE, MOST_COMPRESSION * path.stat().st_size)


def require_modest(path: Path) -> None:
    """Refuse a small compressed file that unpacks to a huge one, without holding any of it."""
    if path.suffix.lower() in OPENERS:
        with open_bytes(path) as stream:
            stream.seek(most_unpacked(path))
            if stream.read(1):
                raise InputError(
                    f"{path} unpacks to over {MOST_COMPRESSION} times its size, which is the "
                    "limit. If that is right, unpack it first."
                )


@contextmanager
def parsing(path: Path, complaint: str) -> Iterator[None]:
    """Whatever a parser raises over a damaged file becomes an InputError."""
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{path} is nested past the limit of {DEEPEST_NESTING} levels.") from None
    except MemoryError:
        raise InputError(f"{path} holds, or claims to hold, more than fits in memory.") from None
    except Exception as error:
        reason = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{path} {complaint}: {reason[:300].rstrip('.')}.") from error


def read_text(path: Path, encoding: str | None, notes: list[str]) -> str:
    require_modest(path)
    with open_text(path, encoding or find_encoding(path, notes)) as text:
        return text.read().removeprefix("\ufeff")


def read_lines(text: IO[str], origin: object) -> Iterator[str]:
    """The lines with their ends. No more than the longest allowed is ever held."""
    while line := text.readline(LONGEST_LINE + 1):
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{origin} has a line of over {LONGEST_LINE:,} characters, which is the limit. "
                "Give each row a line of its own."
            )
        yield line


def filled_lines(path: Path, options: ReadOptions, notes: list[str]) -> Iterator[str]:
    """The stripped lines of a file that will be held whole, without the empty ones."""
    require_modest(path)
    with open_text(path, options.encoding or find_encoding(path, notes)) as text:
        yield from filter(None, (line.lstrip("\ufeff").strip() for line in read_lines(text, path)))


def read_json(path: Path, options: ReadOptions, notes: list[str]) -> Any:
    def without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        by_key = dict(pairs)
        for key, value in pairs if len(by_key) < len(pairs) else ():
            if value != by_key[key]:
                raise InputError(f"{path} has {key!r} twice, with different values. Keep one.")
        return by_key

    with parsing(path, "is not JSON"):
        text = read_text(path, options.encoding, notes)
        return json.loads(text, object_pairs_hook=without_conflicts)
