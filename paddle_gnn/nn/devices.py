"""Where tensors are made, and whether the fused CPU operations stand in for Paddle's own."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.errors import InputError

_fused = ContextVar("fused", default=False)
is_fused = _fused.get


@contextmanager
def on_device(device: str, fused: bool = True) -> Iterator[None]:
    """Make tensors on ``cpu`` or ``gpu`` inside the block, then restore the caller's choice.

    Only here, and only on the CPU, do layers use the fused operations.
    """
    before, wanted = paddle.get_device(), _find_gpu() if device == "gpu" else "cpu"
    moves = not before.startswith(wanted)
    if moves:
        paddle.set_device(wanted)
    token = _fused.set(fused and device == "cpu")
    try:
        yield
    finally:
        _fused.reset(token)
        if moves:
            paddle.set_device(before)


def _find_gpu() -> str:
    if paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count():
        return "gpu"
    raise InputError("device is 'gpu', but Paddle sees none. Install paddlepaddle-gpu or use cpu.")


def as_array(tensor: Tensor) -> np.ndarray:
    """The tensor's values, to read only. A large CPU tensor is not copied."""
    if math.prod(tensor.shape) < 30_000 or not tensor.place.is_cpu_place():
        return tensor.numpy()
    return np.from_dlpack(tensor.detach())
