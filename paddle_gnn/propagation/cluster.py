"""Where the hops of `blocks` run: in this process, or on Dask workers that share storage."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.budget import spare_memory
from paddle_gnn._runtime.environment import default_variable
from paddle_gnn._runtime.threads import serial_blas
from paddle_gnn._runtime.version import __version__
from paddle_gnn.errors import InputError, import_optional
from paddle_gnn.propagation.blocks import Hop, Tick

# How long a cluster may be silent, or without workers: Dask may be restarting them.
_WAIT_SECONDS = 30
_POLL_SECONDS = 0.5
_CLOSING_SECONDS = 5
_NO_ANSWER = (TimeoutError, asyncio.TimeoutError, CancelledError)
_RESUME = "Then run the same command again: it goes on from the finished blocks."
# Dask pauses a worker at 80% of its limit.
_SHARE_OF_LIMIT = 0.75


class OneMachine:
    """Runs hops one after another. It keeps the panel's memory, as fresh pages are dear."""

    workers = 1

    def __init__(self, spare: int = 0) -> None:
        self.spare = spare
        self._memory = np.empty(0, np.float32)

    def run(self, jobs: Sequence[tuple[Hop, list[int]]], tick: Tick) -> None:
        for hop, blocks in jobs:
            if len(self._memory) < hop.bounds[-1] * (words := hop.input.row_bytes // 4):
                self.free()
                self._memory = buffers.empty(hop.bounds[-1], words).ravel()
            hop.run(blocks, self._memory, tick)

    def free(self) -> None:
        self._memory = np.empty(0, np.float32)


class Cluster:
    """Gives each worker a panel or, where they outnumber the panels, some of its blocks.

    A task only writes files that are missing, so Dask may run it again after losing a worker.
    """

    def __init__(self, client: Any, folder: Path, budget: int | None) -> None:
        self.client = client
        self._answers = True
        reports: dict[str, tuple[str, bool, int]] = {}
        try:
            while not reports:
                self._require_workers()
                reports = self._ask("run", _report, folder, budget)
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
        shares = {}
        try:
            for hop, blocks in jobs:
                parts = min(-(-self.workers // len(jobs)), len(blocks))
                for part in range(parts):
                    # Bound, since Dask would take its arguments apart.
                    task = self._call("submit", partial(_run, hop, blocks[part::parts]), pure=False)
                    shares[task] = (len(hop.blocks) + len(blocks)) / parts
            for task, share in shares.items():
                self._finish(task)
                tick(round(share))
        finally:
            for task in shares:
                task.release()  # unlike `cancel`, it does not wait for the scheduler

    def free(self) -> None:
        if self._answers:
            with suppress(InputError):
                self._ask("run", _free, on_error="ignore")

    def _finish(self, task: Any) -> None:
        """Wait for ``task`` only while there is a cluster to run it."""
        from distributed import KilledWorker

        while task.status != "finished":
            try:
                if task.cancelled():
                    raise self._lost()
                error = task.exception(timeout=_POLL_SECONDS)
            except _NO_ANSWER:
                self._require_workers(unless=task.done)
                continue
            if isinstance(error, KilledWorker):
                raise InputError(
                    "Every Dask worker that took one of the tasks died, perhaps for want of "
                    f"memory. See their logs, and give them more or lower --memory. {_RESUME}"
                ) from error
            if error is not None:
                raise error

    def _require_workers(self, unless: Callable[[], bool] = lambda: False) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while not self._ask("nthreads") and not unless():
            if time.monotonic() > deadline:
                raise InputError(
                    f"The Dask scheduler has had no workers for {_WAIT_SECONDS} seconds. Start "
                    f"some with `dask worker`. {_RESUME}"
                )
            time.sleep(_POLL_SECONDS)

    def _ask(self, method: str, *arguments: Any, **options: Any) -> Any:
        return self._call(method, *arguments, callback_timeout=_WAIT_SECONDS, **options)

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        try:
            return getattr(self.client, method)(*arguments, **options)
        except Exception as error:  # a client that has lost its scheduler raises all sorts
            if self.client.status == "running" and not isinstance(error, (OSError, *_NO_ANSWER)):
                raise
            raise self._lost() from error

    def _lost(self) -> InputError:
        self._answers = False
        return InputError(f"The Dask cluster has stopped answering. Start it again. {_RESUME}")


@contextmanager
def open_runner(scheduler: Any, folder: Path, budget: int | None) -> Iterator[OneMachine | Cluster]:
    """``scheduler`` is None, an address or a ``Client``; ``budget`` holds for each process."""
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            scheduler = stack.enter_context(_connected(scheduler))
        local = scheduler is None
        runner = OneMachine(spare_memory(budget)) if local else Cluster(scheduler, folder, budget)
        stack.callback(runner.free)
        yield runner


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    dask = import_optional("distributed", "Run `pip install 'paddle_gnn[cluster]'`.")
    with ExitStack() as stack:
        # Dask logs a traceback for each fault that we put in one message.
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        try:
            client = dask.Client(address, set_as_default=False, timeout=_WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}: {error}. Give the address that "
                "`dask scheduler` printed."
            ) from error
        try:
            yield client
        finally:
            with suppress(OSError, *_NO_ANSWER):
                client.close(timeout=_CLOSING_SECONDS)


# What follows runs on the workers. Each holds one panel, on which all its threads work.
_worker = OneMachine()
_one_panel = threading.Lock()


def _run(hop: Hop, blocks: list[int]) -> None:
    from distributed import get_worker

    threads = default_variable("PADDLE_GNN_THREADS", str(get_worker().state.nthreads))
    with _one_panel, serial_blas(), threads:
        if missing := sorted({*blocks} & {*hop.missing()}):
            _worker.run([(hop, missing)], lambda _: None)


def _report(folder: Path, budget: int | None, dask_worker: Any) -> tuple[str, bool, int]:
    _free()
    limit = dask_worker.memory_manager.memory_limit
    limits = [each for each in (budget, limit and int(_SHARE_OF_LIMIT * limit)) if each]
    return __version__, os.access(folder, os.W_OK), spare_memory(min(limits, default=None))


def _free() -> None:
    _worker.free()
