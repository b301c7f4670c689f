"""Ctrl-C that always ends a command with KeyboardInterrupt.

Left alone, an import can crash on it, a callback from C swallows it, and Arrow turns it into an
error of its own, which passes for a fault in the file.
"""

import logging
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from types import FrameType

_REPEAT_SECONDS = 0.05
_PATIENCE_SECONDS = 3


def run_interruptibly(job: Callable[[], None]) -> None:
    """After Ctrl-C, keep interrupting ``job`` until it ends, sparing imports and tidying up."""
    if not _can_take_over():
        return job()
    caller, pressed = sys._getframe(), 0.0

    def interrupt(_: int, frame: FrameType | None) -> None:
        nonlocal pressed
        if not pressed:
            pressed = time.monotonic()
            _silence_libraries(restoring)
            restoring.callback(signal.signal, signal.SIGALRM, signal.getsignal(signal.SIGALRM))
            signal.signal(signal.SIGALRM, interrupt)
            restoring.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, _REPEAT_SECONDS, _REPEAT_SECONDS)
        stack = []
        while frame is not None and frame is not caller:
            stack.append(frame.f_code)
            frame = frame.f_back
        importing = any("importlib._bootstrap" in code.co_filename for code in stack)
        tidying = sys.exc_info()[0] is not None
        overdue = time.monotonic() - pressed > _PATIENCE_SECONDS
        if job.__code__ in stack and (overdue or not (importing or tidying)):
            raise KeyboardInterrupt

    with ExitStack() as restoring:
        restoring.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGINT, interrupt)
        try:
            job()
        finally:
            if pressed:
                raise KeyboardInterrupt


def _can_take_over() -> bool:
    return (
        hasattr(signal, "setitimer")
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )


def _silence_libraries(restoring: ExitStack) -> None:
    restoring.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
    sys.unraisablehook = lambda _: None
    restoring.callback(logging.disable, logging.root.manager.disable)
    logging.disable()
