"""Imports Paddle, and undoes what that does to the process. Get ``paddle`` from here."""

import logging
import os
import warnings
from types import ModuleType
from typing import TypeAlias

from paddle_gnn._runtime.environment import writable_home
from paddle_gnn.errors import INSTALL_PGL, InputError, import_optional

_INSTALL_PADDLE = "Run `pip install 'paddlepaddle>=3,<4'`, or install paddlepaddle-gpu 3."
_had_thread_setting = "OMP_NUM_THREADS" in os.environ
_root_handlers = list(logging.root.handlers)
os.environ.setdefault("GLOG_minloglevel", "2")

with warnings.catch_warnings(), writable_home():
    warnings.simplefilter("ignore")  # it warns of a missing ccache, which only extensions need
    try:
        import paddle
    except ModuleNotFoundError as error:
        raise InputError(f"Paddle cannot be imported: {error}. {_INSTALL_PADDLE}") from error

# A build from source calls itself 0.0.0.
if paddle.__version__.startswith(("1.", "2.")):
    raise InputError(f"This needs Paddle 3, and {paddle.__version__} is here. {_INSTALL_PADDLE}")

paddle.disable_signal_handler()
logging.root.handlers[:] = _root_handlers
if not _had_thread_setting:
    os.environ.pop("OMP_NUM_THREADS", None)  # Paddle sets it to 1, and children would inherit it

Tensor: TypeAlias = paddle.Tensor


def import_pgl() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return import_optional("pgl", INSTALL_PGL)
