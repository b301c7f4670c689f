"""``activation(left @ right + bias)``, the one differentiable operation that the models need.

Paddle's own CPU kernels are single-threaded and have no sparse product, so on the CPU this runs
on NumPy and our kernels, and shares memory with the tensors.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_gnn import buffers
from paddle_gnn.backend import Tensor, as_array, as_tensor, on_gpu, paddle
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.threads import even_bounds, run_blocks


@dataclass(frozen=True)
class Activation:
    """ReLU, then dropout with the mask that ``seed`` picks."""

    dropout: float = 0.0
    seed: int = 0

    def apply(self, x: np.ndarray, bias: np.ndarray) -> None:
        from paddle_gnn.nn.kernels import activate

        def job(start: int, stop: int) -> None:
            activate(x[start:stop], bias, self.dropout, (self.seed + start * x.shape[1]) % 2**32)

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
) -> Tensor:
    """``activation(left @ right + bias)``.

    ``left`` is a tensor, a constant map such as features or a block of Â, or None for the
    identity. ``bias`` is one row, or a matrix of the output's shape.
    """
    if not on_gpu():
        return _Affine.apply(left, right, bias, activation)
    if isinstance(left, DenseMap):
        left = as_tensor(left.matrix)
    if left is not None:
        native = isinstance(left, paddle.Tensor)
        right = paddle.matmul(left, right) if native else _Affine.apply(left, right, None, None)
    out = right if bias is None else right + bias
    if activation is None:
        return out
    return paddle.nn.functional.dropout(paddle.nn.functional.relu(out), activation.dropout)


class _Affine(paddle.autograd.PyLayer):
    @staticmethod
    def forward(
        ctx: Any, left: Any, right: Tensor, bias: Tensor | None, activation: Activation | None
    ) -> Tensor:
        x = as_array(right)
        ctx.left_is_tensor = isinstance(left, paddle.Tensor)
        ctx.right = x if ctx.left_is_tensor and not left.stop_gradient else None
        ctx.left = DenseMap(as_array(left)) if ctx.left_is_tensor else left
        ctx.wants_right = not right.stop_gradient
        ctx.bias_rank = 0 if bias is None else bias.ndim
        ctx.activation = activation
        out = x.copy() if left is None else ctx.left.multiply(x)
        if ctx.bias_rank == 2 or (ctx.bias_rank and activation is None):
            out = _add(out, as_array(bias))
        if activation is not None:
            ctx.output = out = np.ascontiguousarray(out)
            row = as_array(bias) if ctx.bias_rank == 1 else np.zeros(out.shape[1], np.float32)
            activation.apply(out, row)
        return as_tensor(out)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        gradient = np.ascontiguousarray(as_array(upstream))
        if ctx.activation is not None:
            gradient, column_sums = ctx.activation.gradients(gradient, ctx.output)
        elif ctx.bias_rank == 1:
            column_sums = np.ones(len(gradient), np.float32) @ gradient
        results: list[np.ndarray | None] = []
        if ctx.left_is_tensor:
            results.append(None if ctx.right is None else DenseMap(gradient).multiply(ctx.right.T))
        if not ctx.wants_right:
            results.append(None)
        else:
            results.append(
                gradient.copy() if ctx.left is None else ctx.left.multiply_transposed(gradient)
            )
        if ctx.bias_rank:
            # Paddle adds other gradients to what it is given, so each must own its memory.
            results.append(column_sums if ctx.bias_rank == 1 else gradient.copy())
        return tuple(None if result is None else as_tensor(result) for result in results)


def _add(x: np.ndarray, addend: np.ndarray) -> np.ndarray:
    """``x + addend``, contiguous, and in the place of ``x`` if that is."""
    out = x if x.flags.c_contiguous else buffers.empty(*x.shape)

    def job(start: int, stop: int) -> None:
        rows = slice(start, stop)
        np.add(x[rows], addend if addend.ndim == 1 else addend[rows], out=out[rows])

    run_blocks(job, even_bounds(len(x), 8 * x.size))
    return out


def drop_inputs(features: Any, dropout: float, rng: np.random.Generator) -> Any:
    """Dropout on constant features. Sparse ones stay sparse."""
    if not dropout:
        return features
    values = features.values if isinstance(features, SparseMap) else features.matrix
    kept = rng.random(values.shape, np.float32) >= dropout
    values = values * kept * np.float32(1 / (1 - dropout))
    return features.with_values(values) if isinstance(features, SparseMap) else DenseMap(values)
