"""A side's long-lived process."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

_SCRIPTS = Path(__file__).with_name("sides")


class SideFailed(Exception):
    """A side is not installed, ran out of memory or raised."""


def thread_environment(threads: int, ours: bool) -> dict[str, str]:
    """The same threads for every side, whatever this process inherited."""
    variables = ("PADDLE_GNN_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
    inherited = {name: value for name, value in os.environ.items() if name not in variables}
    # We run as users do, with Paddle's own threads left at their default.
    return inherited | dict.fromkeys(variables[:2] if ours else variables, str(threads))


class SideProcess:
    """Starts on first use, and again after it has died."""

    def __init__(self, side: str, python: str, threads: int) -> None:
        self.version: str | None = None
        self._command = [python, str(_SCRIPTS / f"side_{side}.py")]
        self._environment = thread_environment(threads, side in ("ours", "methods")) | {
            "DGLBACKEND": "pytorch"
        }
        self._process: subprocess.Popen[str] | None = None

    def start(self) -> None:
        # Replies have a pipe of their own, since libraries print to standard output.
        reading, writing = os.pipe()
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._replies = os.fdopen(reading)
        try:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                env=self._environment | {"BENCH_REPLIES": str(writing)},
                pass_fds=[writing],
                text=True,
            )
        except OSError as error:
            self._log.close()
            self._replies.close()
            raise SideFailed(str(error)) from error
        finally:
            os.close(writing)
        self.version = self._reply()["version"]

    def ask(self, **request: Any) -> dict[str, Any]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self.start()
        assert self._process and self._process.stdin
        print(json.dumps(request), file=self._process.stdin, flush=True)
        reply = self._reply()
        if "error" in reply:
            raise SideFailed(reply["error"])
        return reply

    def close(self) -> None:
        if self._process is not None:
            with self._process, self._log, self._replies:
                self._process.kill()
            self._process = None

    def _reply(self) -> dict[str, Any]:
        if line := self._replies.readline():
            return json.loads(line)
        assert self._process
        code = self._process.wait()
        self._log.seek(0)
        last_words = (self._log.read().strip().splitlines() or [f"exit code {code}"])[-1]
        self.close()
        raise SideFailed(
            "killed, most likely out of memory" if code == -signal.SIGKILL else last_words
        )
