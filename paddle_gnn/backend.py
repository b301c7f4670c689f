"""Imports Paddle, and undoes what that does to the process. Get ``paddle`` from here."""

import logging
import os
import warnings

_had_thread_setting = "OMP_NUM_THREADS" in os.environ
_root_handlers = list(logging.root.handlers)
os.environ.setdefault("GLOG_minloglevel", "2")

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it warns of a missing ccache, which only extensions need
    import paddle

paddle.disable_signal_handler()
logging.root.handlers[:] = _root_handlers
if not _had_thread_setting:
    os.environ.pop("OMP_NUM_THREADS", None)  # Paddle sets it to 1, and children would inherit it

__all__ = ["paddle"]
