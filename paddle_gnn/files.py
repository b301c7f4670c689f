"""Writing that never leaves half a result, and reading that never runs a pickle."""

import glob
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from paddle_gnn.errors import InputError

PathLike = str | os.PathLike[str]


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
    try:
        manifest = json.loads(path.read_bytes())
        found, version = manifest["format"], int(manifest["version"])
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path.parent} is not a {kind} folder: it has no {path.name}.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or is not a {kind}'s: {error!r}.") from error
    if found != kind:
        raise InputError(f"{path} describes a {found!r}, not a {kind}.")
    if version > newest:
        raise InputError(
            f"{path.parent} has format version {version}, and this release reads up to "
            f"{newest}. Upgrade paddle_gnn."
        )
    return manifest
