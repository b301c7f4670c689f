"""The operations that layers are written in: fused on the CPU, and Paddle's own elsewhere."""

from dataclasses import replace

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.devices import is_fused
from paddle_gnn.nn.fused import Activation, FusedAffine
from paddle_gnn.nn.tensor_maps import EdgeList, Operand
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.sparse import SparseMap

F = paddle.nn.functional
_FUNCTIONS = {"relu": F.relu, "elu": F.elu, "identity": lambda x: x}


def affine(
    left: Operand | None,
    right: Tensor,
    bias: Tensor | None = None,
    activation: Activation | None = None,
    *,
    outer: Operand | None = None,
    plus: Tensor | None = None,
) -> Tensor:
    """``activation(outer @ left @ right + plus + bias)``, less whatever is None."""
    if callable(outer):
        return affine(outer, affine(left, right), bias, activation, plus=plus)
    if callable(left):
        return affine(None, left(right), bias, activation, plus=plus)
    if left is outer is bias is plus is activation is None:
        return right
    if is_fused():
        return FusedAffine.apply(outer, left, right, bias, plus, activation)

    out = right if left is None else paddle.matmul(left, right)
    for addend in (plus, bias):
        out = out if addend is None else out + addend
    return out if activation is None else _activated(out, activation)


def _activated(x: Tensor, activation: Activation) -> Tensor:
    x = _FUNCTIONS[activation.function](x)
    if not activation.dropout:
        return x
    # With a seed of its own, which must not be 0, it leaves Paddle's generator alone.
    noise = paddle.uniform(x.shape, "float32", 0.0, 1.0, 1 + activation.seed % (2**31 - 1))
    return x * ((noise >= activation.dropout).astype("float32") / (1 - activation.dropout))


def drop_inputs(features: Operand, dropout: float, rng: np.random.Generator) -> Operand:
    """Dropout on constant features. Sparse ones stay sparse."""
    if not dropout:
        return features
    mask = Activation.drawn(dropout, rng, "identity")
    if isinstance(features, EdgeList):
        return replace(features, values=_activated(features.values, mask))
    if isinstance(features, SparseMap):
        assert features.values is not None
        return features.with_values(_dropped(features.values[None], mask)[0])
    if isinstance(features, DenseMap):
        return DenseMap(_dropped(features.matrix, mask))
    return _activated(features, mask)


def _dropped(values: np.ndarray, mask: Activation) -> np.ndarray:
    kept = buffers.empty(*values.shape)
    kept[:] = values
    mask.apply(kept)
    return kept
