"""Imports Paddle, and undoes what that does to the process. Get ``paddle`` from here."""

import copy
import logging
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np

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

Tensor = Any
_CPU = paddle.CPUPlace()
_PLACEHOLDER = paddle.to_tensor([0.0], "float32", _CPU)
_HAS_GPU_BUILD = paddle.is_compiled_with_cuda()


def import_pgl() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return import_optional("pgl", INSTALL_PGL)


def tensor_graph(graph: Any) -> Any:
    """A copy of a ``pgl.Graph`` that holds tensors."""
    if graph.is_tensor():
        return copy.copy(graph)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Paddle warns of the way in which PGL copies tensors
        return graph.tensor(inplace=False)


@contextmanager
def on_device(device: str) -> Iterator[None]:
    """Make tensors on ``cpu`` or ``gpu`` inside the block, then restore the caller's choice."""
    if device == "gpu" and not (_HAS_GPU_BUILD and paddle.device.cuda.device_count()):
        raise InputError(
            "device is 'gpu', but Paddle sees none. Install paddlepaddle-gpu or use cpu."
        )
    before = paddle.get_device()
    if before.startswith(device):
        yield
        return
    paddle.set_device(device)
    try:
        yield
    finally:
        paddle.set_device(before)


def on_gpu() -> bool:
    return _HAS_GPU_BUILD and paddle.get_device() != "cpu"


def as_tensor(array: np.ndarray) -> Tensor:
    """A tensor on the current device. On the CPU it shares the array's memory."""
    if on_gpu() or not array.flags.writeable or not array.size:
        return paddle.to_tensor(array)
    # The public constructors take several times as long, which shows on a small graph.
    tensor = paddle._C_ops.assign(_PLACEHOLDER)
    tensor.get_tensor().set(np.ascontiguousarray(array), _CPU, True)
    return tensor


def as_array(tensor: Tensor) -> np.ndarray:
    """The tensor's values, to read only. A large CPU tensor is not copied."""
    if math.prod(tensor.shape) < 30_000 or on_gpu():
        return tensor.numpy()
    return np.from_dlpack(tensor.detach())
