"""Writing that never leaves half a result, and reading that never runs a pickle."""

import glob
import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from paddle_gnn.errors import InputError

PathLike = str | os.PathLike[str]
LOCK = ".writing"
_BLANK = "0" * 64


def check_output(path: PathLike, inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that is one of the ``inputs`` under any name, or that cannot be written."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.exists():
        for file in inputs:
            if file.exists() and target.samefile(file):
                raise InputError(f"{path} would replace an input, {file}. Choose another name.")
        if target.is_dir() or not os.access(target, os.W_OK):
            kind = "a folder" if target.is_dir() else "read-only"
            raise InputError(f"Cannot write {path}: it is {kind}. Choose another place.")
    check_writable(target.parent)


def check_writable(folder: PathLike) -> None:
    """Refuse a folder that takes no files, or that cannot be made."""
    path = Path(os.path.realpath(os.path.expanduser(folder)))
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    try:
        tempfile.TemporaryFile(dir=nearest, prefix=".probe.partial-").close()
    except OSError as error:
        raise InputError(
            f"Cannot write in {nearest}: {error.strerror}. Choose another place."
        ) from None


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Make the folder, and wait until no other process or thread is in such a block for it."""
    path = folder / LOCK
    if sys.platform == "win32":
        from filelock import FileLock

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path):
            yield
        return
    # Here filelock would leave its file behind, in a folder that users copy and hand on.
    import fcntl

    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
            if not _is_at(file.fileno(), path):
                continue  # the writer before us has removed it
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
            return


def _is_at(descriptor: int, path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), path.stat())
    return False


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A scratch path beside ``path``. The file written there takes its place on success."""
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.partial-", dir=target.parent))
    try:
        yield scratch / target.name
        os.replace(scratch / target.name, target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove_partial(path: PathLike) -> None:
    """Remove what `atomic_path` left of ``path`` in a process that was killed."""
    target = Path(path).expanduser().resolve()
    for leftover in target.parent.glob(f".{glob.escape(target.name)}.partial-*"):
        shutil.rmtree(leftover, ignore_errors=True)


def read_manifest(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """The JSON file that describes a stored folder, if this release can read that folder."""
    return _read_manifest(path, kind, newest)[0]


def _read_manifest(path: Path, kind: str, newest: int) -> tuple[dict[str, Any], bytes]:
    if not path.is_file():
        raise InputError(f"{path.parent} is not a {kind} folder: it has no {path.name}.")
    content = path.read_bytes()
    try:
        manifest = json.loads(content)
        found, version = manifest["format"], int(manifest["version"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        reason = f"{type(error).__name__}: {error}"
        raise InputError(f"{path} is damaged or is not a {kind}'s: {reason}.") from error
    if found != kind:
        raise InputError(f"{path} describes a {found!r}, not a {kind}.")
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to "
            f"{newest}. Upgrade paddle_gnn."
        )
    return manifest, content


def sealed(manifest: dict[str, Any]) -> bytes:
    """The manifest as JSON, with a checksum of that very text."""
    text = json.dumps({"checksum": _BLANK} | manifest, indent=1, ensure_ascii=False).encode()
    return text.replace(_BLANK.encode(), _checksum(text, _BLANK).encode(), 1)


def read_sealed(path: Path, kind: str, newest: int) -> dict[str, Any]:
    """`read_manifest` for what `sealed` wrote. Version 1 has no checksum."""
    manifest, text = _read_manifest(path, kind, newest)
    is_unchecked = manifest["version"] == 1 and "checksum" not in manifest
    if not is_unchecked and (written := str(manifest.get("checksum"))) != _checksum(text, written):
        raise InputError(f"{path} is damaged or was edited. Copy or write it again.")
    return manifest


def _checksum(text: bytes, written: str) -> str:
    """Of a manifest with zeros in place of its checksum. Git may have changed the line ends."""
    blanked = text.replace(written.encode(), _BLANK.encode(), 1).replace(b"\r\n", b"\n")
    return hashlib.sha256(blanked).hexdigest()
