"""``activation(left @ right + bias)``, the one differentiable operation that the models need.

Paddle's own CPU kernels are single-threaded and have no sparse product, so on the CPU this runs
on NumPy and our kernels, and shares memory with the tensors.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.backend import Tensor, as_array, as_tensor, on_gpu, paddle
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.propagation.sparse import SparseMap

_ROWS_AS_ONE = 64


@dataclass(frozen=True)
class Activation:
    """ReLU, then dropout with the mask that ``seed`` picks."""

    dropout: float = 0.0
    seed: int = 0

    def apply(self, x: np.ndarray, bias: np.ndarray, floor: float = 0.0) -> None:
        from paddle_gnn.nn.kernels import activate

        def job(start: int, stop: int) -> None:
            counter = (self.seed + start * x.shape[1]) % 2**32
            activate(x[start:stop], bias, floor, self.dropout, counter)

        run_blocks(job, even_bounds(len(x), 6 * x.size))

    def gradients(self, gradient: np.ndarray, output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With respect to the input and to the bias."""
        from paddle_gnn.nn.kernels import activation_gradient

        out = buffers.empty(*output.shape)

        def job(start: int, stop: int) -> np.ndarray:
            rows = slice(start, stop)
            return activation_gradient(gradient[rows], output[rows], self.dropout, out[rows])

        first, *others = run_blocks(job, even_bounds(len(out), 6 * out.size))
        return out, sum(others, first)


def affine(
    left: LinearMap | Tensor | None,
    right: Tensor,
    bias: Tensor | None = None,
    activation: Activation | None = None,
    outer: LinearMap | None = None,
) -> Tensor:
    """``activation(outer @ left @ right + bias)``.

    ``left`` is a tensor, a constant map such as features or a block of Â, or None for the
    identity; ``outer`` is a constant map or None. ``bias`` is one row, or a matrix of
    the output's shape.
    """
    if not on_gpu():
        return _Affine.apply(left, right, bias, activation, outer)
    if isinstance(left, DenseMap):
        left = as_tensor(left.matrix)
    for factor in (left, outer):
        if isinstance(factor, paddle.Tensor):
            right = paddle.matmul(factor, right)
        elif factor is not None:
            right = _Affine.apply(factor, right, None, None, None)
    out = right if bias is None else right + bias
    if activation is None:
        return out
    return paddle.nn.functional.dropout(paddle.nn.functional.relu(out), activation.dropout)


class _Affine(paddle.autograd.PyLayer):
    @staticmethod
    def forward(
        ctx: Any,
        left: Any,
        right: Tensor,
        bias: Tensor | None,
        activation: Activation | None,
        outer: LinearMap | None,
    ) -> Tensor:
        x = as_array(right)
        left_is_tensor = isinstance(left, paddle.Tensor)
        needed_right = x if left_is_tensor and not left.stop_gradient else None
        left = DenseMap(as_array(left)) if left_is_tensor else left
        bias_rank = 0 if bias is None else len(bias.shape)
        out = x.copy() if left is None else left.multiply(x)
        if outer is not None:
            out = outer.multiply(out)
        if bias_rank == 2 or (bias_rank and activation is None):
            out = _add(out, as_array(bias))
        if activation is not None:
            out = np.ascontiguousarray(out)
            row = as_array(bias) if bias_rank == 1 else np.zeros(out.shape[1], np.float32)
            activation.apply(out, row)
        ctx.factors = outer, left, left_is_tensor, needed_right, not right.stop_gradient
        ctx.ending = bias_rank, activation, activation and out
        return as_tensor(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        outer, left, left_is_tensor, right, wants_right = ctx.factors
        bias_rank, activation, output = ctx.ending
        gradient = np.ascontiguousarray(as_array(upstream))
        if activation is not None:
            gradient, column_sums = activation.gradients(gradient, output)
        elif bias_rank == 1:
            column_sums = np.ones(len(gradient), np.float32) @ gradient
        # Paddle adds other gradients into those that it is given, so each owns its memory.
        results: list[Tensor | None] = []
        if bias_rank:
            results.append(as_tensor(column_sums if bias_rank == 1 else gradient.copy()))
        if outer is not None:
            gradient = outer.multiply_transposed(gradient)
        if not wants_right:
            results.append(None)
        elif left is None:
            results.append(as_tensor(gradient.copy()))
        else:
            results.append(as_tensor(left.multiply_transposed(gradient)))
        if left_is_tensor:
            results.append(
                None if right is None else as_tensor(DenseMap(gradient).multiply(right.T))
            )
        return tuple(reversed(results))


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


def drop_inputs(features: Any, dropout: float, rng: np.random.Generator) -> Any:
    """Dropout on constant features. Sparse ones stay sparse."""
    if not dropout:
        return features
    sparse = isinstance(features, SparseMap)
    values = features.values[None] if sparse else features.matrix
    kept = buffers.empty(*values.shape)
    kept[:] = values
    no_bias = np.zeros(kept.shape[1], np.float32)
    Activation(dropout, int(rng.integers(2**32))).apply(kept, no_bias, floor=-np.inf)
    return features.with_values(kept[0]) if sparse else DenseMap(kept)
