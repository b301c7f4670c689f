"""The model folder: ``model.json``, and one ``.npz`` of arrays that is named by its checksum.

Replacing ``model.json`` is the single step that switches from an earlier model to the new one.
"""

import hashlib
import io
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.files import (
    LOCK,
    PathLike,
    atomic_path,
    check_output,
    read_manifest,
    read_sealed,
    sealed,
    sole_writer,
)
from paddle_gnn._runtime.version import __version__
from paddle_gnn.errors import InputError, notify
from paddle_gnn.models.version1 import upgrade

KIND = "paddle_gnn model"
VERSION = 2
MANIFEST = "model.json"
RESULTS = ("report.html", "metrics.json", "predictions.csv")
_ARRAY_FILE = re.compile(r"arrays-[0-9a-f]{16}\.npz")
# What a writer has in the folder meanwhile, and leaves there if it is killed.
_UNFINISHED = re.compile(rf"{_ARRAY_FILE.pattern}|{re.escape(LOCK)}|\..+\.partial-\w+")
_READ_ATTEMPTS = 100


def model_files(folder: PathLike) -> list[Path]:
    path = Path(folder).expanduser()
    return [path / MANIFEST, *path.glob("arrays-*.npz")]


def check_destination(folder: PathLike, inputs: Sequence[Path] = ()) -> Path:
    """Refuse any place but a new folder, an empty one or a model's, and any that has ``inputs``."""
    path = Path(os.path.expanduser(folder))
    is_empty = path.is_dir() and all(map(_UNFINISHED.fullmatch, os.listdir(path)))
    if path.exists() and not is_empty:
        try:
            read_manifest(path / MANIFEST, KIND, VERSION)
        except InputError as error:
            raise InputError(
                f"Will not write over {path}: {error} Choose another folder."
            ) from None
    check_output(path / MANIFEST, inputs)
    return path


def save(folder: PathLike, state: dict[str, Any]) -> None:
    """Save a model, with a word on an earlier one's results. They may be the user's, so stay."""
    with _writing(folder) as path:
        earlier = model_files(path)
        _write(path, state)
        stale = [name for name in RESULTS if (path / name).exists()]
        if stale and earlier != model_files(path):
            notify(f"left in {path}, but older than the model now there: {', '.join(stale)}")


@contextmanager
def saving_run(folder: PathLike, state: dict[str, Any]) -> Iterator[None]:
    """Save a model, and keep other writers out while the block adds its `RESULTS`."""
    with _writing(folder) as path:
        # Wherever this is cut short, an earlier run's results must not pass for this model's.
        for name in RESULTS:
            (path / name).unlink(missing_ok=True)
        _write(path, state)
        yield


@contextmanager
def _writing(folder: PathLike) -> Iterator[Path]:
    path = check_destination(folder)
    is_new = not path.exists()
    try:
        with sole_writer(path.resolve()):
            for name in (MANIFEST, "arrays-*.npz", *RESULTS):
                for leftover in path.glob(f".{name}.partial-*"):
                    shutil.rmtree(leftover, ignore_errors=True)
            yield path
    except BaseException:
        if is_new:
            with suppress(OSError):
                path.rmdir()
        raise


def _write(folder: Path, state: dict[str, Any]) -> None:
    """Save a tree of JSON values and NumPy arrays."""
    arrays: dict[str, Any] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"a{len(arrays)}"] = value
        return {"$array": name}

    tree = json.loads(json.dumps(state, default=refer))
    np.savez(packed := io.BytesIO(), **arrays)
    name = _file_name(packed.getbuffer())
    manifest = {"format": KIND, "version": VERSION, "written_by": __version__, "arrays": name}
    text = sealed(manifest | {"model": tree})
    is_first = not (folder / MANIFEST).exists()
    try:
        for file, content in ((name, packed.getbuffer()), (MANIFEST, text)):
            with atomic_path(folder / file) as scratch, scratch.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
    except BaseException:
        if is_first and not (folder / MANIFEST).exists():
            (folder / name).unlink(missing_ok=True)
        raise
    for old in folder.iterdir():
        if _ARRAY_FILE.fullmatch(old.name) and old.name != name:
            old.unlink()


def _file_name(content: bytes | memoryview) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.npz"


def read_state(folder: PathLike) -> dict[str, Any]:
    manifest, content = _read_files(Path(folder).expanduser())
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        state = json.loads(
            json.dumps(manifest["model"]),
            object_hook=lambda node: arrays[node["$array"]] if set(node) == {"$array"} else node,
        )
    return upgrade(state) if manifest["version"] == 1 else state


def _read_files(folder: Path) -> tuple[dict[str, Any], bytes]:
    for _ in range(_READ_ATTEMPTS):
        manifest = _read_manifest(folder / MANIFEST)
        file = folder / manifest["arrays"]
        try:
            content = file.read_bytes()
        except FileNotFoundError:
            continue  # a save may have replaced the model since we read its manifest
        if _file_name(content) == file.name:
            return manifest, content
        break
    raise InputError(f"{file} is missing, cut short or changed. Copy or save it again.")


def _read_manifest(path: Path) -> dict[str, Any]:
    manifest = read_sealed(path, KIND, VERSION)
    if not _ARRAY_FILE.fullmatch(str(manifest.get("arrays"))):
        raise InputError(f"{path} is damaged or was edited. Copy or save it again.")
    return manifest
