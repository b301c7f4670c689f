"""How much memory there is, and refusing work that needs more."""

import re
from pathlib import Path

import psutil

from paddle_gnn.errors import InputError

_CGROUP_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def available_memory(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Bytes that this process can still take, within its container's limit."""
    available = psutil.virtual_memory().available
    for limit_file, statistics_file, held in _CGROUP_FILES:
        try:
            limit = int((cgroup / limit_file).read_text())
            statistics = dict(map(str.split, (cgroup / statistics_file).read_text().splitlines()))
            available = min(available, limit - int(statistics[held]))
        except (OSError, ValueError, KeyError):  # no such cgroup, or a limit of "max"
            continue
    return available


def parse_size(size: str | int) -> int:
    """Bytes in ``8G``, ``512MB`` or ``1.5 GiB``. A G is 10^9 bytes and a Gi 2^30."""
    match = re.fullmatch(r"(\d+\.?\d*)\s*(?:([KMGT])(I?))?B?", str(size).strip().upper())
    if not match:
        raise InputError(f"{size!r} is not an amount of memory. Write it like 8G or 512M.")
    power = " KMGT".index(match[2] or " ")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** power)


def format_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def is_available(needed: int) -> bool:
    """Asking the system would show in a small job, so a little is taken for granted."""
    return needed <= 50_000_000 or needed <= available_memory()


def require_memory(needed: int, job: str, remedy: str) -> None:
    """Refuse ``job`` before it starts if it needs more bytes than there are."""
    if not is_available(needed):
        available = available_memory()
        raise InputError(
            f"{job} needs about {format_size(needed)} of memory, and {format_size(available)} "
            f"is available. {remedy}"
        )
