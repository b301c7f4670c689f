"""Folders of finished blocks. They outlast an interrupted run, and go when it succeeds."""

import itertools
import os
import re
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

from paddle_gnn.store.locks import remove_locked, try_lock

_FOLDER = re.compile(r"[a-z]+-[0-9a-f]{32}-\d+")
_ABANDONED_AFTER = 7 * 24 * 3600
_claimed: ContextVar[dict[Path, Any] | None] = ContextVar("claimed", default=None)
_readers: dict[Path, weakref.WeakSet[object]] = {}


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
            remove = partial(_remove, folder, claimed.pop(folder), os.getpid())
            if readers := list(_readers.pop(folder, ())):
                _after_all(readers, remove)
            else:
                remove()
    finally:
        _claimed.reset(token)
        for folder, lock in claimed.items():
            _readers.pop(folder, None)
            lock.release()


def keep_while(reader: object, folder: Path) -> None:
    """Let a claimed folder outlast its scope, until ``reader`` is freed or the process ends."""
    _readers.setdefault(folder, weakref.WeakSet()).add(reader)


def _after_all(readers: list[object], remove: Callable[[], None]) -> None:
    left = [None] * len(readers)

    def one_fewer() -> None:
        left.pop()
        if not left:
            remove()

    for reader in readers:
        weakref.finalize(reader, one_fewer)


def _remove(folder: Path, lock: Any, process: int) -> None:
    if process == os.getpid():  # and not a fork of it
        with suppress(OSError):  # it is gone, or another run has blocks beside it
            remove_locked(folder, lock)
            folder.parent.rmdir()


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
