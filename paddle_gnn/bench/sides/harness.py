"""What every side's process does: answer one JSON line per job, with the same measurements."""

import ctypes
import gc
import json
import os
import re
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse as sp

SPARSE_BELOW = 0.15  # the share of non-zero features under which sparse products are faster


class Run:
    """A job's settings, its clock, and what it found besides the labels."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.settings: dict[str, Any] = request["settings"]
        self.val_curve: list[float] | None = [] if request.get("curve") else None
        self.phases: dict[str, float] = {}
        self.started = self._lap = time.perf_counter()

    def finished(self, phase: str) -> None:
        now = time.perf_counter()
        self.phases[phase], self._lap = now - self._lap, now

    def uses(self, speedup: str) -> bool:
        return speedup in self.settings.get("speedups", ())

    def off_the_clock(self, job: Callable[[], object]) -> None:
        start = time.perf_counter()
        job()
        spent = time.perf_counter() - start
        self.started, self._lap = self.started + spent, self._lap + spent


Job = Callable[[Any, Run], Any]


def serve(
    version: str,
    convert: Callable[[Any], None],
    jobs: dict[str, Job],
    load: Callable[[dict[str, Any]], Any] | None = None,
) -> None:
    """``convert`` puts the arrays in the side's favourite form, before the clock starts."""
    with suppress(OSError):  # if memory runs out, this process should be the one to go
        Path("/proc/self/oom_score_adj").write_text("1000")
    with open(int(os.environ["BENCH_REPLIES"]), "w") as replies:
        print(json.dumps({"version": version}), file=replies, flush=True)
        for line in sys.stdin:
            request = json.loads(line)
            try:
                reply = _measure(request, (load or _load)(request), convert, jobs[request["job"]])
            except Exception as error:
                traceback.print_exc()
                reply = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
            _release_memory()
            _wait_until_idle()
            print(json.dumps(reply), file=replies, flush=True)


def _measure(
    request: dict[str, Any], data: Any, convert: Callable[[Any], None], job: Job
) -> dict[str, Any]:
    data.job, data.seed = request["job"], request["seed"]
    labels, parts = data.labels.copy(), {"val": data.val.copy(), "test": data.test.copy()}
    convert(data)
    _release_memory()
    held = _reset_peak()
    run = Run(request)
    predicted = np.asarray(job(data, run))
    seconds = time.perf_counter() - run.started
    peak = None if held is None else _status_bytes("VmHWM") - held
    if predicted.shape != labels.shape:
        raise ValueError(f"{predicted.shape} labels came back for {len(labels)} nodes")
    return {
        "seconds": seconds,
        "phases": run.phases,
        "peak_bytes": peak,
        "settings": run.settings,
        "val_curve": run.val_curve,
    } | {
        f"{part}_accuracy": float(np.mean(predicted[nodes] == labels[nodes]))
        for part, nodes in parts.items()
    }


def _load(request: dict[str, Any]) -> SimpleNamespace:
    folder = Path(request["folder"])
    data = SimpleNamespace(**{path.stem: np.load(path) for path in folder.glob("*.npy")})
    if (folder / "features.npz").exists():
        data.features = sp.csr_array(sp.load_npz(folder / "features.npz"))
    data.num_nodes, data.num_features = data.features.shape
    data.num_classes = int(data.labels.max()) + 1
    return data


def dense(features: Any) -> np.ndarray:
    return features.toarray() if sp.issparse(features) else features


def sparse_if_faster(features: Any) -> Any:
    stored = features.nnz if sp.issparse(features) else np.count_nonzero(features)
    is_sparse = stored < SPARSE_BELOW * features.shape[0] * features.shape[1]
    return sp.csr_array(features) if is_sparse else dense(features)


def layer_widths(data: Any, settings: dict[str, Any]) -> list[tuple[int, int]]:
    widths = [data.num_features, *[settings["hidden"]] * (settings["layers"] - 1), data.num_classes]
    return list(zip(widths, widths[1:]))


def _release_memory() -> None:
    """Memory kept from an earlier job would hide the next one's peak, and crowd the other sides."""
    gc.collect()
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


def _reset_peak() -> int | None:
    """The resident bytes that the peak now counts from; None where the system cannot tell."""
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return _status_bytes("VmRSS")


def _status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _wait_until_idle() -> None:
    """OpenMP and BLAS threads spin for a while after their work, and would slow the next side."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.002:
            return
