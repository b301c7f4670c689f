"""Folders that one process at a time works in. A lock ends with its process."""

import shutil
from pathlib import Path
from typing import Any


def try_lock(folder: Path) -> Any:
    """Make the folder and lock it, or return None if another process has."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def empty_folder(folder: Path) -> None:
    """Remove everything but the lock."""
    for entry in folder.iterdir():
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        elif entry.name != ".lock":
            entry.unlink(missing_ok=True)


def remove_locked(folder: Path, lock: Any) -> None:
    empty_folder(folder)
    lock.release()
    shutil.rmtree(folder, ignore_errors=True)
