"""One pool of threads for kernels that release the GIL: Numba's, NumPy's and BLAS's."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from paddle_gnn._runtime import cgroups
from paddle_gnn._runtime.environment import address_limits
from paddle_gnn.errors import InputError

Result = TypeVar("Result")

# Waking a thread takes some 50 microseconds, about this many float operations.
_WORTH_A_THREAD = 1_500_000
_MOST_THREADS = 1024
_MOST_HELD = 4
# Under `ulimit -v`, each thread's stacks and buffers count in full, in BLAS and Arrow too.
_ADDRESSES_PER_THREAD = 750_000_000
_has_block = ContextVar("has_block", default=False)


def thread_count() -> int:
    """``PADDLE_GNN_THREADS``, or else every core that this process may use."""
    given = os.environ.get("PADDLE_GNN_THREADS", "").strip() or "0"
    if not given.isdecimal() or int(given) > _MOST_THREADS:
        raise InputError(
            f"PADDLE_GNN_THREADS is {given!r}. Set it to a whole number from 1 to "
            f"{_MOST_THREADS}, or unset it to use every core."
        )
    return int(given) or _usable_cores()


@cache
def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    affordable = (limit // _ADDRESSES_PER_THREAD for limit in address_limits().values())
    return max(min([cores or 1, *cgroups.cpu_quotas(), *affordable]), 1)


@cache
def _pool(process_id: int, helpers: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(helpers, "paddle_gnn")


def even_bounds(length: int, work: float, largest: int | None = None) -> list[int]:
    """Cut ``range(length)`` into equal blocks of at most ``largest``; one if ``work`` is little.

    The cuts ignore the number of threads, so sums over blocks are the same on every machine.
    """
    if work < 2 * _WORTH_A_THREAD and length <= (largest or length):
        return [0, length]
    blocks = 2 ** min(int(work / _WORTH_A_THREAD).bit_length() // 2, 6)
    if largest:
        blocks = max(blocks, -(-length // largest))
    blocks = max(min(blocks, length), 1)
    return [length * block // blocks for block in range(blocks + 1)]


def one_block_each(length: int) -> list[int]:
    """A block for each thread, for work whose result does not depend on the cuts."""
    return even_bounds(length, 0, largest=-(-length // thread_count()))


def has_block() -> bool:
    """Whether this runs inside a job of `run_blocks`, where cutting work further gains nothing."""
    return _has_block.get()


def run_blocks(job: Callable[[int, int], Result], bounds: Sequence[int]) -> list[Result]:
    """Call ``job(start, stop)`` for each pair of neighbouring bounds, on all threads."""
    blocks = len(bounds) - 1
    if blocks == 1 or _has_block.get():  # then the other threads have theirs too
        return list(map(job, bounds, bounds[1:]))
    results: list[Any] = [None] * blocks
    waiting = iter(range(blocks))

    def drain() -> None:
        token = _has_block.set(True)
        try:
            for block in waiting:
                results[block] = job(bounds[block], bounds[block + 1])
        finally:
            _has_block.reset(token)
            for _ in waiting:  # after an error or Ctrl-C, leave the other threads nothing to do
                pass

    helpers = thread_count() - 1
    futures = [_pool(os.getpid(), helpers).submit(drain) for _ in range(min(helpers, blocks - 1))]
    try:
        drain()
    finally:
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()
    return results


def in_order(job: Callable[[int, int], Result], bounds: Sequence[int]) -> Iterator[Result]:
    """The results of `run_blocks`, of which only a few are held at a time."""
    step = 2 * min(thread_count(), _MOST_HELD)
    for first in range(0, len(bounds) - 1, step):
        yield from run_blocks(job, bounds[first : first + step + 1])


def one_ahead(items: Iterator[Result]) -> Iterator[Result]:
    """The ``items``, each made on another thread while the caller uses the one before."""
    if thread_count() == 1:
        yield from items
        return
    with ThreadPoolExecutor(1, "paddle_gnn") as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


@cache
def _libraries(kind: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=kind)


@cache
def has_small_matrix_kernels() -> bool:
    """OpenBLAS has them for AVX-512. With AVX2, many small products take up to twice as long."""
    architectures = {each.get("architecture") for each in _libraries("blas").info()}
    return not architectures & {"Haswell", "Zen"}


class _SerialBlas:
    """The limit is the whole process's: the first thread in sets it, and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _libraries("blas").limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_SERIAL_BLAS = _SerialBlas()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to its calling thread: its idle threads spin, and would starve ours."""
    # OpenBLAS can flag an invalid value in a lane that it does not use. Results are checked anyway.
    with _SERIAL_BLAS, np.errstate(invalid="ignore"):
        yield


def paddle_threads(parameters: int) -> AbstractContextManager[object]:
    """Limit the OpenMP threads of Paddle's optimisers. They spin between steps, as BLAS's do.

    The limit is the calling thread's own. Paddle must have been imported.
    """
    return _libraries("openmp").limit(limits=1 if parameters < _WORTH_A_THREAD else thread_count())
