"""Every private call of Paddle's that this package makes, each beside its public equal.

They cut the fixed cost of a step, which is a third of a small graph's training. They are used
only on the releases that the tests were run with.
"""

import ctypes
import math
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor, paddle

TESTED_RELEASES = ("3.0.0", "3.3.1")
ENABLED = paddle.__version__ in TESTED_RELEASES

_WORTH_A_KERNEL = 15_000  # numbers
_CPU = paddle.CPUPlace()
_PLACEHOLDER = paddle.to_tensor([0.0], "float32", _CPU)


def cpu_tensor(array: np.ndarray) -> Tensor:
    """A tensor that may share the array's memory."""
    if not (ENABLED and array.flags.writeable and array.size):
        return paddle.to_tensor(array, place=_CPU)
    tensor = paddle._C_ops.assign(_PLACEHOLDER)
    tensor.get_tensor().set(np.ascontiguousarray(array), _CPU, True)
    return tensor


def _suits_kernels(weight: Tensor, gradient: Tensor | None) -> bool:
    return (
        ENABLED
        and gradient is not None
        and math.prod(weight.shape) > _WORTH_A_KERNEL
        and weight.place.is_cpu_place()
        and weight.dtype == gradient.dtype == paddle.float32
        and weight.is_contiguous()
        and gradient.is_contiguous()
    )


def _memory(tensor: Tensor) -> np.ndarray:
    """A contiguous CPU tensor's own numbers, for as long as the caller holds it."""
    cells = (ctypes.c_float * math.prod(tensor.shape)).from_address(tensor.data_ptr())
    return np.frombuffer(cells, np.float32)


def add_to_gradients(weights: list[Tensor], factor: float) -> None:
    """``weight.grad += factor * weight``, for those that have a dense gradient."""
    for weight in weights:
        gradient = weight._grad_ivar() if ENABLED else weight.grad
        if gradient is None or not gradient.is_dense():
            continue
        gradient.stop_gradient = True  # as it is not after Paddle's own `matmul`
        if _suits_kernels(weight, gradient):
            from paddle_gnn.nn.kernels import add_multiple

            add_multiple(_memory(gradient), factor, _memory(weight))
        elif ENABLED:
            paddle._C_ops.add_(gradient, paddle._C_ops.scale(weight.detach(), factor, 0.0, True))
        else:
            gradient.add_(factor * weight.detach())


def with_direct_steps(optimizer: type) -> type:
    """Adam or AdamW, for parameters that have no rate, regulariser or clipping of their own."""
    return _DIRECT[optimizer] if ENABLED else optimizer


class _DirectStep:
    """After the first step, which makes the moments, go straight to each parameter's update."""

    _block: Any = None

    def step(self: Any) -> None:
        if self._block is None:
            super().step()  # type: ignore[misc]
            self._block = paddle.static.default_main_program().global_block()
            self._rate = self._global_learning_rate()  # `set_lr` fills this tensor in place
            return
        for parameter in self._parameter_list:
            gradient = parameter._grad_ivar()
            if isinstance(self, paddle.optimizer.Adam) and _suits_kernels(parameter, gradient):
                self._update_in_kernel(parameter, gradient)
            else:
                self._append_optimize_op(self._block, (parameter, gradient))

    def _update_in_kernel(self: Any, parameter: Tensor, gradient: Tensor) -> None:
        """Paddle's own Adam is vectorised only for AVX-512."""
        from paddle_gnn.nn.kernels import adam_step

        names = "moment1", "moment2", "beta1_pow_acc", "beta2_pow_acc"
        state = [self._get_accumulator_master(name, parameter) for name in names]
        arrays = map(_memory, (parameter, gradient, *state))
        adam_step(*arrays, self.get_lr(), self._beta1, self._beta2, self._epsilon)

    def clear_grad(self: Any, set_to_zero: bool = True) -> None:
        for parameter in self._parameter_list:
            parameter.clear_gradient(set_to_zero)

    def _create_param_lr(self: Any, parameter_and_gradient: Any) -> Any:
        return self._global_learning_rate() if self._block is None else self._rate


_DIRECT = {
    stock: type(stock.__name__, (_DirectStep, stock), {})
    for stock in (paddle.optimizer.Adam, paddle.optimizer.AdamW)
}
