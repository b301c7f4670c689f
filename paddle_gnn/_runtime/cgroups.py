"""The limits that Linux's control groups set, as containers, systemd and Slurm use them."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
# Each limit's file, with the line of memory.stat that counts what cannot be reclaimed.
_MEMORY_LIMITS = {"memory.max": "anon", "memory.high": "anon", "memory.limit_in_bytes": "total_rss"}
_CPU_QUOTAS = (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
_UNLIMITED = 2**62  # version 1 writes a huge number
_NO_LIMIT = (OSError, ValueError, KeyError)  # no such file, or the word "max"


def memory_left(root: Path = ROOT) -> Iterator[int]:
    """The bytes left under each limit that binds this process."""
    for file in _memory_limit_files(root):
        with suppress(*_NO_LIMIT):
            if (limit := int(file.read_text())) < _UNLIMITED:
                lines = file.with_name("memory.stat").read_text().splitlines()
                yield limit - int(dict(map(str.split, lines))[_MEMORY_LIMITS[file.name]])


@cache
def _memory_limit_files(root: Path) -> list[Path]:
    files = (group / name for group in _groups(root, "memory") for name in _MEMORY_LIMITS)
    return list(filter(os.path.exists, files))


def cpu_quotas(root: Path = ROOT) -> Iterator[int]:
    """The cores, rounded up, that each quota on this process allows."""
    for group in _groups(root, "cpu"):
        for files in _CPU_QUOTAS:
            with suppress(*_NO_LIMIT):
                text = " ".join((group / file).read_text() for file in files)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's group and all its ancestors, in versions 2 and 1."""
    paths: dict[str, str] = {}
    with suppress(OSError):
        for line in MEMBERSHIP.read_text(errors="surrogateescape").splitlines():
            _, controllers, path = line.split(":", 2)
            paths |= dict.fromkeys(controllers.split(","), path)
    for hierarchy in ("", controller):
        top, parts = root / hierarchy, Path(paths.get(hierarchy, "/")).parts[1:]
        # A container may mount only its own part of the tree, and still be told the whole path.
        while parts and (".." in parts or not os.path.isdir(top.joinpath(*parts))):
            parts = parts[1:]
        yield from (top.joinpath(*parts[:depth]) for depth in range(len(parts) + 1))
