"""The model folder: ``model.json``, and one ``.npz`` of arrays that is named by its checksum.

Replacing ``model.json`` is the single step that switches from an earlier model to the new one.
"""

import hashlib
import io
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn import __version__
from paddle_gnn.errors import InputError, notify
from paddle_gnn.features.version1 import upgrade_network
from paddle_gnn.files import PathLike, atomic_path, read_manifest

KIND = "paddle_gnn model"
VERSION = 2
MANIFEST = "model.json"
RESULTS = ("report.html", "metrics.json", "predictions.csv")
_ARRAY_FILE = re.compile(r"arrays-[0-9a-f]{16}\.npz")


def check_destination(folder: PathLike) -> Path:
    """Refuse any place but a new folder, an empty one or a model's."""
    path = Path(folder).expanduser()
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        try:
            read_manifest(path / MANIFEST, KIND, VERSION)
        except InputError as error:
            raise InputError(
                f"Will not write over {path}: {error} Choose another folder."
            ) from None
    return path


def save(folder: PathLike, state: dict[str, Any]) -> None:
    """`write_state`, with a word on an earlier model's results. They may be the user's, so stay."""
    path = Path(folder).expanduser()
    earlier = set(path.glob("arrays-*.npz"))
    write_state(path, state)
    stale = [name for name in RESULTS if (path / name).exists()]
    if stale and earlier != set(path.glob("arrays-*.npz")):
        notify(f"left in {path}, but older than the model now there: {', '.join(stale)}")


def write_state(folder: PathLike, state: dict[str, Any]) -> None:
    """Save a tree of JSON values and NumPy arrays."""
    path = check_destination(folder)
    if (path / MANIFEST).exists():
        current = _write(path, state)
        for file in path.iterdir():
            if _ARRAY_FILE.fullmatch(file.name) and file.name != current:
                file.unlink()
    elif path.exists():
        _write(path, state)
    else:
        with atomic_path(path) as scratch:
            _write(scratch, state)


def _write(folder: Path, state: dict[str, Any]) -> str:
    arrays: dict[str, Any] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"a{len(arrays)}"] = value
        return {"$array": name}

    tree = json.loads(json.dumps(state, default=refer))
    np.savez(packed := io.BytesIO(), **arrays)
    name = _file_name(packed.getvalue())
    manifest = {"format": KIND, "version": VERSION, "written_by": __version__, "arrays": name}
    text = json.dumps(manifest | {"model": tree}, indent=1, ensure_ascii=False)
    is_first = not (folder / MANIFEST).exists()
    try:
        for file, content in ((name, packed.getvalue()), (MANIFEST, text.encode())):
            with atomic_path(folder / file) as scratch, scratch.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
    except BaseException:
        if is_first and not (folder / MANIFEST).exists():
            (folder / name).unlink(missing_ok=True)
        raise
    return name


def _file_name(content: bytes) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.npz"


def read_state(folder: PathLike) -> dict[str, Any]:
    path = Path(folder).expanduser()
    manifest = read_manifest(path / MANIFEST, KIND, VERSION)
    name = str(manifest.get("arrays"))
    present = _ARRAY_FILE.fullmatch(name) and (path / name).is_file()
    content = (path / name).read_bytes() if present else b""
    if _file_name(content) != name:
        raise InputError(f"{path / name} is missing, cut short or changed. Copy or save it again.")
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        state = json.loads(
            json.dumps(manifest["model"]),
            object_hook=lambda node: arrays[node["$array"]] if set(node) == {"$array"} else node,
        )
    return _from_version1(state) if manifest["version"] == 1 else state


def _from_version1(state: dict[str, Any]) -> dict[str, Any]:
    state = state | {"provenance": None, "label_noise": 0.0}
    if "members" in state:
        return state | {"members": [_from_version1(member) for member in state["members"]]}
    return upgrade_network(state)
