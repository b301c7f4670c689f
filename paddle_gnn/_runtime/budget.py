"""How much memory and disk a job may use, and refusing one that needs more."""

import ctypes
import errno
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from paddle_gnn._runtime.memory import available_memory, format_size
from paddle_gnn.errors import InputError

# Every block passes through the file cache. A budget that was asked for may squeeze it further.
_SHARE_FOR_CACHE, _LEAST_CACHE = 0.15, 250_000_000


def spare_memory(budget: int | None) -> int:
    """Bytes that this process can still take before its resident memory reaches ``budget``."""
    available = available_memory()
    for_cache = int(_SHARE_FOR_CACHE * available)
    if budget is None:
        return available - for_cache
    return min(available - min(for_cache, _LEAST_CACHE), budget - _resident())


def return_freed_memory() -> None:
    """Allocators keep freed blocks, which would count as in use."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _resident() -> int:
    return_freed_memory()
    return psutil.Process().memory_info().rss


def require_spare(needed: int, budget: int | None, job: str, remedy: str = "") -> int:
    """Refuse ``job`` unless ``needed`` more bytes fit; return how many do."""
    spare = spare_memory(budget)
    if needed > spare:
        held = _resident()
        by_budget = budget is not None and held + needed > budget
        limit = "the budget is {}. Raise --memory." if by_budget else "{} can be had."
        raise InputError(
            f"{job} needs about {format_size(held + needed)} of memory, and "
            f"{limit.format(format_size(budget if budget and by_budget else held + spare))} "
            f"{remedy}".strip()
        )
    return spare


def bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def require_disk(needed: int, folder: Path, job: str, remedy: str) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{job} needs about {format_size(needed)} of disk space in {folder}, and "
            f"{format_size(free)} is free. {remedy}"
        )


@contextmanager
def explaining_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"The disk that holds {folder} is full. Make room and run the same command again: "
            "it goes on from what is finished."
        ) from error
