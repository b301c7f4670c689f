"""Centring and scaling a layer's inputs for training, and folding both into its weights."""

from dataclasses import dataclass

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.threads import even_bounds, run_blocks

_PROBES = 16


@dataclass(frozen=True, eq=False)
class Standardizer:
    """Subtracts the mean row, and divides so that the mean square length of a row is 1."""

    mean: np.ndarray
    scale: np.float32

    @classmethod
    def fit(cls, inputs: LinearMap) -> "Standardizer":
        rows, columns = inputs.shape
        mean = inputs.multiply_transposed(np.full((rows, 1), 1 / rows, np.float32))[:, 0]
        if isinstance(inputs, DenseMap):
            deviations = inputs.matrix[:: 1 + rows * columns // 2_000_000] - mean
        else:
            # Random signs keep a row's expected square length, and need no dense rows.
            both = np.array([-1, 1], np.float32)
            signs = np.random.default_rng(0).choice(both, (columns, _PROBES))
            deviations = (inputs.multiply(signs) - mean @ signs) / np.float32(_PROBES**0.5)
        scale = np.float32(np.linalg.norm(deviations) / len(deviations) ** 0.5)
        if not np.isfinite(scale):
            raise InputError(
                "The propagated features are too large to train on. Take fewer hops, normalise "
                "the adjacency, or let scaling be 'auto'."
            )
        # Rows that differ by rounding alone must not be blown up into a signal.
        return cls(mean, scale if scale > 1e-5 * np.linalg.norm(mean) else np.float32(1))

    def apply(self, inputs: LinearMap) -> LinearMap:
        """The standardised map. It takes over, and changes, the array of a `DenseMap`."""
        if not isinstance(inputs, DenseMap):
            return _Standardized(inputs, self)
        matrix = inputs.matrix

        def change(start: int, stop: int) -> None:
            matrix[start:stop] -= self.mean
            matrix[start:stop] *= 1 / self.scale

        run_blocks(change, even_bounds(len(matrix), 8 * matrix.size))
        return inputs

    def fold(self, weight: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The layer that gives the same outputs on the original inputs."""
        weight = weight / self.scale
        return weight, bias - self.mean @ weight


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
