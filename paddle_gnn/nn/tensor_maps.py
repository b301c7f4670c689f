"""Constant matrices in Paddle's own operations, for PGL, the GPU and exported programs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import TypeAlias

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.devices import is_fused
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.propagation.diffusion import Diffusion, Propagated
from paddle_gnn.propagation.sparse import SparseMap

# A matrix M, as the function x → M x.
TensorMap: TypeAlias = Callable[[Tensor], Tensor]
# What a layer can multiply by its weights. A `LinearMap` is for the fused operations only.
Operand: TypeAlias = Tensor | TensorMap | LinearMap


@dataclass(frozen=True, eq=False)
class EdgeList:
    """A sparse matrix with an entry for each edge, sorted by target. None stands for ones."""

    sources: Tensor
    targets: Tensor
    values: Tensor | None
    num_targets: int | None = None
    source_scale: Tensor | None = None
    target_scale: Tensor | None = None

    @classmethod
    def of(cls, matrix: SparseMap) -> "EdgeList":
        matrix = matrix.with_loops_written()
        targets = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        values, *scales = (
            None if factor is None else paddle.to_tensor(factor[:, None])
            for factor in (matrix.values, matrix.column_scale, matrix.row_scale)
        )
        ends = paddle.to_tensor(matrix.indices, "int64"), paddle.to_tensor(targets, "int64")
        return cls(*ends, values, matrix.shape[0], *scales)

    def __call__(self, x: Tensor) -> Tensor:
        if self.sources.shape[0] == 0:  # Paddle would then lose the columns
            return paddle.zeros([self.num_targets, 1], "float32") * x[:1]
        sums = self.send(x if self.source_scale is None else x * self.source_scale, self.values)
        return sums if self.target_scale is None else sums * self.target_scale

    def send(self, x: Tensor, weights: Tensor | None) -> Tensor:
        """For each target, the sum of its sources' rows times the edges' ``weights``."""
        ends = self.sources, self.targets
        if weights is None:
            return paddle.geometric.send_u_recv(x, *ends, "sum", self.num_targets)
        return paddle.geometric.send_ue_recv(
            *both_or_neither(x, weights), *ends, "mul", "sum", self.num_targets
        )


def both_or_neither(x: Tensor, weights: Tensor) -> list[Tensor]:
    """``send_ue_recv`` fails backward if only one of its operands takes a gradient."""
    if not paddle.in_dynamic_mode() or x.stop_gradient == weights.stop_gradient:
        return [x, weights]
    pair = [each.detach() if each.stop_gradient else each for each in (x, weights)]
    pair[weights.stop_gradient].stop_gradient = False
    return pair


def take_rows(x: Tensor, rows: Tensor | None) -> Tensor:
    return x if rows is None else paddle.gather(x, rows)


def diffusion_map(
    hops: Sequence[TensorMap], coefficients: Sequence[float], own: Sequence[Tensor | None] = ()
) -> TensorMap:
    """Σ_k ``coefficients[k]`` Â^k. ``own`` has where each hop's targets are among its sources."""

    def multiply(x: Tensor) -> Tensor:
        total = x * float(coefficients[-1])
        for step, coefficient in enumerate(reversed(coefficients[:-1])):
            total, x = hops[step](total), take_rows(x, own[step] if own else None)
            total = total + x * float(coefficient) if coefficient else total
        return total

    return multiply


def joined_map(parts: Sequence[tuple[TensorMap, TensorMap]], width: int) -> TensorMap:
    """The products of each pair, side by side. Each is ``width`` columns wide."""
    return lambda weight: paddle.add_n(
        [left(right(weight[i * width : (i + 1) * width])) for i, (left, right) in enumerate(parts)]
    )


def to_device(operand: Operand) -> Operand:
    """In the form that the current device multiplies. It is copied there once."""
    return operand if is_fused() else to_paddle(operand)


@singledispatch
def to_paddle(operand: Operand) -> Operand:
    return operand


@to_paddle.register
def _(dense: DenseMap) -> Tensor:
    return paddle.to_tensor(dense.matrix)


@to_paddle.register
def _(sparse: SparseMap) -> Operand:
    return EdgeList.of(sparse)


@to_paddle.register
def _(diffusion: Diffusion) -> Operand:
    hops = [EdgeList.of(block.matrix) for block in diffusion.blocks]
    own = [None if each.own is None else paddle.to_tensor(each.own) for each in diffusion.blocks]
    return diffusion_map(hops, diffusion.coefficients, own)


@to_paddle.register
def _(propagated: Propagated) -> Operand:
    parts = [(as_function(left), as_function(right)) for left, right in propagated.parts]
    return joined_map(parts, propagated.shape[1] // len(parts))


def as_function(matrix: LinearMap) -> TensorMap:
    moved = to_paddle(matrix)
    return moved if callable(moved) else lambda x: paddle.matmul(moved, x)
