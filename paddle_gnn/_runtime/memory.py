"""How much memory there is, and refusing work that needs more."""

import errno
import re
import sys
from pathlib import Path

import psutil

from paddle_gnn._runtime import cgroups
from paddle_gnn._runtime.environment import address_limits
from paddle_gnn.errors import InputError

# What loading Numba takes of each address limit. Any job that is worth a check goes on to load it.
_NUMBA = {"vms": 400_000_000, "data": 150_000_000}


def available_memory(cgroup: Path = cgroups.ROOT) -> int:
    """Bytes that this process can still take, within its control groups and its `ulimit`."""
    left = [psutil.virtual_memory().available, *cgroups.memory_left(cgroup)]
    for kind, limit in address_limits().items():
        reserved = 0 if "numba" in sys.modules else _NUMBA[kind]
        left.append(limit - getattr(psutil.Process().memory_info(), kind) - reserved)
    return max(min(left), 0)


def is_out_of_memory(error: BaseException) -> bool:
    """Under `ulimit`, it also shows as a library that does not load or a thread that cannot run."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    signs = ("failed to map segment", "cannot allocate memory", "start new thread", "bad_alloc")
    if any(sign in str(error).lower() for sign in signs):
        return bool(address_limits())
    return error.__context__ is not None and is_out_of_memory(error.__context__)


def out_of_memory_advice() -> str:
    limit = min(address_limits().values(), default=None)
    remedy = f"Raise `ulimit` from {format_size(limit)}" if limit else "Free some"
    return (
        f"Memory ran out. {remedy}. For a large graph, write a store with `paddle-gnn convert` "
        "and train SGC on that."
    )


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
