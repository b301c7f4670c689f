"""Settings that let the libraries start under `ulimit -v`, or with no home folder to write to.

Libraries read them when they are imported, so this module uses only the standard library.
"""

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path

_M_ARENA_MAX = -8


def prepare_libraries() -> None:
    """On an ordinary machine this changes nothing."""
    if address_limits():
        _reserve_little()
    with suppress(OSError):  # with no temporary folder either, a library that needs one says so
        if not any(map(can_write, (Path(__file__).parent / "__pycache__", user_cache() / "numba"))):
            os.environ.setdefault("NUMBA_CACHE_DIR", str(private_folder() / "numba"))
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        if not all(can_write(Path(folder, "matplotlib")) for folder in (settings, user_cache())):
            os.environ.setdefault("MPLCONFIGDIR", str(writable_cache("matplotlib")))


def address_limits() -> dict[str, int]:
    """The bytes that `ulimit -v` and `ulimit -d` allow, if set, under psutil's names for them."""
    if sys.platform != "linux":
        return {}
    import resource

    kinds = {"vms": resource.RLIMIT_AS, "data": resource.RLIMIT_DATA}
    limits = {name: resource.getrlimit(kind)[0] for name, kind in kinds.items()}
    return {name: limit for name, limit in limits.items() if limit != resource.RLIM_INFINITY}


def _reserve_little() -> None:
    """Such limits count addresses that are reserved and never used."""
    import ctypes

    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own pool takes 1 GB
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # 40 MB a core; our threads do its work
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)  # glibc takes 64 MB for each thread's arena


def can_write(folder: Path) -> bool:
    """Whether ``folder`` can be written to, or made. Without a home, ``~`` stays relative."""
    if not folder.is_absolute():
        return False
    existing = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    return os.path.isdir(existing) and os.access(existing, os.W_OK | os.X_OK)


def user_cache() -> Path:
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache"))


def writable_cache(name: str) -> Path:
    """``name`` in the user's cache or, if that cannot be written to, in `private_folder`."""
    return (user_cache() if can_write(user_cache() / name) else private_folder()) / name


@cache
def private_folder() -> Path:
    """Lasts as long as the process. Caches hold code, so no other user may guess or enter it."""
    folder = tempfile.mkdtemp(prefix="paddle_gnn-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def default_variable(name: str, value: str) -> AbstractContextManager[None]:
    """Inside the block, the environment variable has this value unless the user gave one."""
    return _variable(name, os.environ.get(name) or value)


def writable_home() -> AbstractContextManager[None]:
    """Paddle and VisualDL write under the home folder. Paddle would fall back to a shared one."""
    home = Path(os.path.expanduser("~"))
    if os.access(home, os.W_OK) and can_write(home / ".cache" / "paddle"):
        return nullcontext()
    return _variable("HOME", str(private_folder()))


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before
