"""A hidden folder in which a result is built stage by stage, and then moved into place whole."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddle_gnn._runtime.budget import bytes_in, explaining_full_disk, require_disk
from paddle_gnn._runtime.files import PathLike, atomic_path, read_manifest
from paddle_gnn.errors import InputError
from paddle_gnn.store.locks import empty_folder, remove_locked, try_lock
from paddle_gnn.store.opening import KIND, MANIFEST, VERSION


@dataclass(frozen=True)
class Workspace:
    """What is in ``result`` becomes the output; the rest of ``folder`` is scratch."""

    folder: Path

    @property
    def result(self) -> Path:
        return self.folder / "result"

    @property
    def scratch(self) -> Path:
        """For files that are of no use to a run that is resumed."""
        return self.folder / "scratch"

    def stage(self, name: str, job: Callable[[], Any]) -> Any:
        """What ``job`` returns, as JSON; it is not run again once it has finished."""
        record = self.folder / f"{name}.json"
        if not record.exists():
            outcome = json.dumps(job())
            with atomic_path(record) as scratch:
                scratch.write_text(outcome)
        return json.loads(record.read_text())

    def require_disk(self, needed: int, job: str) -> None:
        remedy = "Make room, put --out on another disk, or halve the features with --float16."
        require_disk(needed - bytes_in(self.folder), self.folder.parent, job, remedy)


def _check_destination(out: Path) -> None:
    """Refuse any place but a new folder, an empty one, or one that holds a store and no more."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        arrays = read_manifest(out / MANIFEST, KIND, VERSION).get("arrays", ())
        own = {MANIFEST, "cache", *(f"{name}.npy" for name in arrays)}
        if others := sorted({entry.name for entry in out.iterdir()} - own):
            raise InputError(f"it holds {others[0]}, which is no part of the store.")
    except InputError as error:
        raise InputError(f"Will not write over {out}: {error} Choose another folder.") from None


@contextmanager
def building(destination: PathLike, key: str) -> Iterator[Workspace]:
    """Stages that an interrupted run with the same ``key`` finished are kept."""
    assert re.fullmatch(r"\w+", key)
    out = Path(destination).expanduser().resolve()
    _check_destination(out)
    space = Workspace(out.with_name(f".{out.name}.partial"))
    if (lock := try_lock(space.folder)) is None:
        raise InputError(f"Another process is writing {out}. Wait for it, or choose another --out.")
    try:
        with explaining_full_disk(out.parent):
            if not (space.folder / key).exists() or not space.result.exists():
                empty_folder(space.folder)
                (space.folder / key).touch()
                space.result.mkdir()
            for leftover in (space.folder / "replaced", space.scratch):
                shutil.rmtree(leftover, ignore_errors=True)
            try:
                yield space
            except InputError:
                if not any(space.folder.glob("*.json")):  # nothing to go on from
                    remove_locked(space.folder, lock)
                raise
            _check_destination(out)
            if out.exists():
                os.replace(out, space.folder / "replaced")
            os.replace(space.result, out)
        remove_locked(space.folder, lock)
    finally:
        lock.release()
