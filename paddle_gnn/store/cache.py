"""Folders of finished blocks. They outlast an interrupted run, and go when it succeeds."""

import itertools
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from paddle_gnn.store.locks import remove_locked, try_lock

_FOLDER = re.compile(r"[a-z]+-[0-9a-f]{32}-\d+")
_ABANDONED_AFTER = 7 * 24 * 3600
_claimed: ContextVar[dict[Path, Any] | None] = ContextVar("claimed", default=None)


@contextmanager
def keeping_blocks() -> Iterator[None]:
    """Blocks that are made inside stay on disk until the outermost such scope ends well."""
    if _claimed.get() is not None:
        yield
        return
    claimed: dict[Path, Any] = {}
    token = _claimed.set(claimed)
    try:
        yield
        for folder in list(claimed):
            remove_locked(folder, claimed.pop(folder))
            with suppress(OSError):  # another run has blocks there
                folder.parent.rmdir()
    finally:
        _claimed.reset(token)
        for lock in claimed.values():
            lock.release()


def claim(cache: Path, kind: str, key: str, keep_earlier: bool = True) -> Path:
    """The folder for the blocks that ``key`` names, which no other process uses meanwhile."""
    claimed = _claimed.get()
    assert claimed is not None, "claim needs keeping_blocks"
    for folder in list(claimed):
        if folder.parent == cache and folder.name.startswith(f"{kind}-{key}"):
            return folder
        if folder.name.startswith(kind) and not keep_earlier:
            remove_locked(folder, claimed.pop(folder))
    names = (cache / f"{kind}-{key}-{copy}" for copy in itertools.count())
    folder, lock = next((name, lock) for name in names if (lock := try_lock(name)))
    claimed[folder] = lock
    for other in cache.iterdir():
        if _FOLDER.fullmatch(other.name) and _is_old(other) and (lock := try_lock(other)):
            remove_locked(other, lock)
    return folder


def _is_old(folder: Path) -> bool:
    try:
        return time.time() - folder.stat().st_mtime > _ABANDONED_AFTER
    except FileNotFoundError:
        return False
