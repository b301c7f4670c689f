"""`ops.affine` on the CPU, as one step of Paddle's backward pass.

Paddle's own CPU kernels are single-threaded and have no sparse product, so this runs on NumPy and
our kernels, in the tensors' own memory.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.internals import cpu_tensor
from paddle_gnn.propagation.dense import DenseMap, LinearMap

Function = Literal["relu", "elu", "identity"]
_ROWS_AS_ONE = 64


@dataclass(frozen=True)
class Activation:
    """A ``function``, then dropout with the mask that ``seed`` picks."""

    dropout: float = 0.0
    seed: int = 0
    function: Function = "relu"

    @classmethod
    def drawn(
        cls, dropout: float, rng: np.random.Generator, function: Function = "relu"
    ) -> "Activation":
        return cls(dropout, int(rng.integers(2**32)) if dropout else 0, function)

    def apply(self, x: np.ndarray, bias: np.ndarray | None = None) -> None:
        """In place, to ``x + bias``."""
        from paddle_gnn.nn.kernels import activate

        zeros = np.zeros(x.shape[1], np.float32)
        floor = 0.0 if self.function == "relu" else -np.inf

        def job(start: int, stop: int) -> None:
            rows, row = x[start:stop], zeros if bias is None else bias
            if self.function == "elu":
                rows += row
                below, row = np.minimum(rows, 0), zeros
                np.maximum(rows, np.subtract(np.exp(below, out=below), 1, out=below), out=rows)
            activate(rows, row, floor, self.dropout, (self.seed + start * x.shape[1]) % 2**32)

        run_blocks(job, even_bounds(len(x), 6 * x.size))

    def gradients(self, gradient: np.ndarray, output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of ReLU or ELU, with respect to the input and to the bias."""
        from paddle_gnn.nn.kernels import activation_gradient

        out = buffers.empty(*output.shape)

        def job(start: int, stop: int) -> np.ndarray:
            rows = slice(start, stop)
            return activation_gradient(gradient[rows], output[rows], self.dropout, out[rows])

        first, *others = run_blocks(job, even_bounds(len(out), 6 * out.size))
        return out, sum(others, first)


class FusedAffine(paddle.autograd.PyLayer):
    @staticmethod
    def forward(
        ctx: Any,
        outer: LinearMap | None,
        left: Any,
        right: Tensor,
        bias: Tensor | None,
        plus: Tensor | None,
        activation: Activation | None,
    ) -> Tensor:
        x = as_array(right)
        left_is_tensor = isinstance(left, paddle.Tensor)
        needed_right = x if left_is_tensor and not left.stop_gradient else None
        left = DenseMap(as_array(left)) if left_is_tensor else left
        out = x.copy() if left is None else left.multiply(x)
        if outer is not None:
            out = outer.multiply(out)
        if plus is not None:
            out = _add(out, as_array(plus))
        if activation is not None:
            out = np.ascontiguousarray(out)
            activation.apply(out, None if bias is None else as_array(bias))
        elif bias is not None:
            out = _add(out, as_array(bias))
        ctx.factors = outer, left, left_is_tensor, needed_right, not right.stop_gradient
        ctx.ending = (
            bias is not None,
            None if plus is None else plus.stop_gradient,
            activation,
            activation and out,
        )
        return cpu_tensor(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        outer, left, left_is_tensor, right, wants_right = ctx.factors
        has_bias, plus_is_constant, activation, output = ctx.ending
        gradient = np.ascontiguousarray(as_array(upstream))
        if activation is not None:
            gradient, column_sums = activation.gradients(gradient, output)
        elif has_bias:
            column_sums = np.ones(len(gradient), np.float32) @ gradient
        # One for each tensor, the last first. Paddle adds into them, so each owns its memory.
        results: list[np.ndarray | None] = []
        if plus_is_constant is not None:
            results.append(None if plus_is_constant else gradient.copy())
        if has_bias:
            results.append(column_sums)
        if outer is not None:
            gradient = outer.multiply_transposed(gradient)
        if not wants_right:
            results.append(None)
        else:
            results.append(gradient.copy() if left is None else left.multiply_transposed(gradient))
        if left_is_tensor:
            results.append(None if right is None else DenseMap(gradient).multiply(right.T))
        return tuple([None if each is None else cpu_tensor(each) for each in reversed(results)])


def _add(x: np.ndarray, addend: np.ndarray) -> np.ndarray:
    """``x + addend``, contiguous, and in the place of ``x`` if that is."""
    out = x if x.flags.c_contiguous else buffers.empty(*x.shape)

    def job(start: int, stop: int) -> None:
        if addend.ndim == 1 and out is x and stop - start > 8 * _ROWS_AS_ONE:
            # NumPy pays for each row that it broadcasts over, so take many as one.
            end = stop - (stop - start) % _ROWS_AS_ONE
            wide = x[start:end].reshape(-1, _ROWS_AS_ONE * len(addend))
            wide += np.tile(addend, _ROWS_AS_ONE)
            start = end
        rows = slice(start, stop)
        np.add(x[rows], addend if addend.ndim == 1 else addend[rows], out=out[rows])

    run_blocks(job, even_bounds(len(x), 8 * x.size))
    return out
