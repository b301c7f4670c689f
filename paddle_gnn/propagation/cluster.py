"""Where the hops of `blocks` run: in this process, or on Dask workers that share storage."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn import __version__, buffers
from paddle_gnn.errors import InputError, import_optional
from paddle_gnn.propagation.blocks import Hop, Tick, padded
from paddle_gnn.threads import serial_blas

_WAIT_SECONDS = 30
# Dask pauses a worker at 80% of its limit.
_SHARE_OF_LIMIT = 0.75

SpareMemory = Callable[[int | None], int]


class OneMachine:
    """Runs hops one after another. It keeps the panel's memory, as fresh pages are dear."""

    workers = 1

    def __init__(self, spare: int = 0) -> None:
        self.spare = spare
        self._memory = np.empty(0, np.float32)

    def run_blocks(self, hop: Hop, blocks: Sequence[int], tick: Tick) -> None:
        if len(self._memory) < hop.bounds[-1] * padded(hop.used):
            self.free()
            self._memory = buffers.empty(hop.bounds[-1], padded(hop.used)).ravel()
        hop.run(blocks, self._memory, tick)

    def run(self, jobs: Sequence[tuple[Hop, list[int]]], tick: Tick) -> None:
        for hop, blocks in jobs:
            self.run_blocks(hop, blocks, tick)

    def free(self) -> None:
        self._memory = np.empty(0, np.float32)


class Cluster:
    """Gives each worker a panel or, where they outnumber the panels, some of its blocks.

    A task only writes files that are missing, so Dask may run it again after losing a worker.
    """

    def __init__(self, client: Any, folder: Path, budget: int | None, spare: SpareMemory) -> None:
        self.client = client
        try:
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            raise InputError("The scheduler has no workers. Start some: `dask worker`.") from None
        try:
            reports = client.run(_report, folder, budget, spare)
        except ModuleNotFoundError as error:
            raise InputError(f"A worker lacks {error.name}. Install it there.") from error
        for worker, (version, sees_folder, _) in reports.items():
            if version != __version__:
                raise InputError(f"Worker {worker} has paddle_gnn {version}, not {__version__}.")
            if not sees_folder:
                raise InputError(
                    f"Worker {worker} cannot write to {folder}. Keep the store, and any --scratch, "
                    "on storage that every worker mounts at the same path."
                )
        self.workers = len(reports)
        self.spare = min(report[2] for report in reports.values())

    def run(self, jobs: Sequence[tuple[Hop, list[int]]], tick: Tick) -> None:
        from distributed import as_completed

        shares = {}
        try:
            for hop, blocks in jobs:
                parts = min(-(-self.workers // len(jobs)), len(blocks))
                for part in range(parts):
                    task = self.client.submit(_Task(hop, blocks[part::parts]), pure=False)
                    shares[task] = (len(hop.bounds) - 1 + len(blocks)) / parts
            for task in as_completed(shares, loop=self.client.loop):
                task.result()
                tick(round(shares[task]))
        finally:
            self.client.cancel(list(shares))

    def free(self) -> None:
        self.client.run(_free, on_error="ignore")


@contextmanager
def open_runner(
    scheduler: Any, folder: Path, budget: int | None, spare: SpareMemory
) -> Iterator[OneMachine | Cluster]:
    """``scheduler`` is None, an address or a ``Client``; ``budget`` holds for each process."""
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            dask = import_optional("distributed", "Run `pip install 'paddle_gnn[cluster]'`.")
            try:
                scheduler = stack.enter_context(dask.Client(scheduler, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"No Dask scheduler answers at {scheduler}: {error}. Give the address that "
                    "`dask scheduler` printed."
                ) from error
        runner: OneMachine | Cluster = (
            OneMachine(spare(budget))
            if scheduler is None
            else Cluster(scheduler, folder, budget, spare)
        )
        stack.callback(runner.free)
        yield runner


# What follows runs on the workers. Each holds one panel, on which all its threads work.
_worker = OneMachine()
_one_panel = threading.Lock()


class _Task:
    def __init__(self, hop: Hop, blocks: list[int]) -> None:
        self.hop, self.blocks = hop, blocks

    def __call__(self) -> None:
        from distributed import get_worker

        with _one_panel, serial_blas(), _threads(get_worker().state.nthreads):
            if blocks := sorted({*self.blocks} & {*self.hop.missing()}):
                _worker.run_blocks(self.hop, blocks, lambda _: None)


@contextmanager
def _threads(count: int) -> Iterator[None]:
    name = "PADDLE_GNN_THREADS"
    was_set = name in os.environ
    os.environ.setdefault(name, str(count))
    try:
        yield
    finally:
        if not was_set:
            del os.environ[name]


def _report(
    folder: Path, budget: int | None, spare: SpareMemory, dask_worker: Any
) -> tuple[str, bool, int]:
    _free()
    limit = dask_worker.memory_manager.memory_limit
    limits = [each for each in (budget, limit and int(_SHARE_OF_LIMIT * limit)) if each]
    return __version__, os.access(folder, os.W_OK), spare(min(limits, default=None))


def _free() -> None:
    _worker.free()
