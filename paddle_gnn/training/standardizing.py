"""Centring and scaling a layer's inputs for training, and folding both into its weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.features.layout import cached_bounds
from paddle_gnn.nn.devices import is_fused
from paddle_gnn.nn.tensor_maps import Operand, as_function, to_device
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.training.probe_keys import hashed

_PROBES = 32
_MOST_MULTIPLIED_OUT = 4096


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Subtracts the mean row, and divides so that the mean square length of a row is 1."""

    mean: np.ndarray
    scale: np.float32

    @classmethod
    def fit(cls, inputs: LinearMap, keys: Callable[[], np.ndarray] | None = None) -> "Standardizer":
        """``keys`` gives the rows' `node_keys`, which a map that is not multiplied out needs."""
        rows = inputs.shape[0]
        mean = inputs.multiply_transposed(np.full((rows, 1), 1 / rows, np.float32))[:, 0]
        if isinstance(inputs, DenseMap):
            variance = _square_deviations(inputs.matrix, mean) / rows
        else:
            assert keys is not None
            variance = _probed_variance(_Standardized(inputs, cls(mean, np.float32(1))), keys())
        scale = np.float32(variance**0.5)
        if not np.isfinite(scale):
            raise InputError(
                "The propagated features are too large to train on. Take fewer hops, normalise "
                "the adjacency, or let scaling be 'auto'."
            )
        # Rows that differ by rounding alone must not be blown up into a signal.
        return cls(mean, scale if scale > 1e-5 * np.linalg.norm(mean) else np.float32(1))

    def apply(self, inputs: LinearMap) -> Operand:
        """The standardised map, on the current device. It changes the array of a `DenseMap`."""
        if not isinstance(inputs, DenseMap):
            return _Standardized(inputs, self) if is_fused() else self._in_paddle(inputs)
        matrix = inputs.matrix

        def change(start: int, stop: int) -> None:
            matrix[start:stop] -= self.mean
            matrix[start:stop] *= 1 / self.scale

        run_blocks(change, even_bounds(len(matrix), 8 * matrix.size))
        return to_device(inputs)

    def _in_paddle(self, inputs: LinearMap) -> Callable[[Tensor], Tensor]:
        multiply, mean = as_function(inputs), paddle.to_tensor(self.mean[None])
        return lambda weight: (multiply(weight) - mean @ weight) / float(self.scale)

    def fold(self, weight: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The layer that gives the same outputs on the original inputs."""
        weight = weight / self.scale
        return weight, bias - self.mean @ weight


def _square_deviations(matrix: np.ndarray, mean: np.ndarray | float = 0) -> float:
    def job(start: int, stop: int) -> float:
        deviations = matrix[start:stop] - mean
        return np.einsum("ij,ij->i", deviations, deviations).sum(dtype=float)

    return sum(run_blocks(job, cached_bounds(matrix)))


def _probed_variance(centred: LinearMap, keys: np.ndarray) -> float:
    """Hutchinson's estimate, by products with random signs, which needs no dense rows.

    A row's signs come from its key, so that no order of rows or columns changes them.
    """
    rows, columns = centred.shape
    _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
    twins = counts[kinds]
    if 4 * len(counts) < rows and columns <= _MOST_MULTIPLIED_OUT:
        starts = range(0, columns, _PROBES)
        panels = (np.eye(columns, _PROBES, -start, np.float32) for start in starts)
        return sum(_square_deviations(centred.multiply(panel)) for panel in panels) / rows
    if 4 * len(counts) < rows:  # a large lattice, whose rows only their order tells apart
        keys, twins = hashed(np.arange(rows)), np.ones(rows, int)
    bits = np.unpackbits(keys.astype(np.uint32).view(np.uint8)).reshape(rows, _PROBES)
    # Rows with one key, such as the leaves of one node, are much alike and share their signs.
    signs = (2 * bits.astype(np.float32) - 1) / np.sqrt(twins, dtype=np.float32)[:, None]
    return _square_deviations(centred.multiply_transposed(signs)) / (_PROBES * rows)


@dataclass(frozen=True, eq=False)
class _Standardized:
    inner: LinearMap
    by: Standardizer

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape

    def multiply(self, x: np.ndarray) -> np.ndarray:
        weight, shift = self.by.fold(x, np.zeros(x.shape[1], np.float32))
        return self.inner.multiply(weight) + shift

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        x = x / self.by.scale
        out = self.inner.multiply_transposed(x)
        out -= np.outer(self.by.mean, np.ones(len(x), np.float32) @ x)
        return out
