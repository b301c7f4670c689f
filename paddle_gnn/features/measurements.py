"""Measurements, each centred and scaled by itself, so that no unit and no wild cell matters."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import run_blocks
from paddle_gnn.features.kind import NumericKind
from paddle_gnn.features.layout import as_features, cached_bounds
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.features.statistics import Scales, fit_scales
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.dense import DenseMap, ScaledColumns
from paddle_gnn.propagation.diffusion import Features

# Float32 has seven digits. Past these multiples of its spread, a column's centre takes too many.
_FOLDED_CENTRE, _FLOAT32_CENTRE = 10, 100
_WORTH_FOLDING = 1 << 20


@dataclass(frozen=True, eq=False)
class Measurements(Scales, NumericKind):
    """``clip((squash(x - origin) - mean) / spread, low, high)``; an empty cell becomes ``fill``.

    ``squash`` is ``asinh(x / unit)``, a logarithm that allows 0 and signs, where ``unit`` is
    above 0. It keeps the few huge values of a long-tailed column from flattening the rest.
    A cell as far from ``origin`` as ``cut`` and on its side, unless that is 0, is a code such as 0
    for an unknown year. It counts as empty, and a second feature of the column marks it.
    ``precise`` says that the subtraction needs float64, as it does for Unix times.
    """

    kind: ClassVar[str] = "measurements"
    precise: bool = False

    @classmethod
    def fit(cls, numbers: Numbers, columns: np.ndarray) -> "Measurements | None":
        """Of those ``columns`` that are not constant."""
        columns, scales = fit_scales(numbers, columns)
        varying = scales.spread > 0
        if not varying.any():
            return None
        scales = Scales(*(each[varying] for each in vars(scales).values()))
        detail = np.where(scales.unit, scales.unit, scales.spread)
        far = np.abs(scales.origin) > _FLOAT32_CENTRE * detail
        precise = bool(numbers.graph.features.dtype == np.float64 and far.any())
        fields = {name: each.astype(np.float32) for name, each in vars(scales).items()}
        if precise:
            fields["origin"] = scales.origin
        return cls(columns[varying], precise=precise, **fields)

    def names(self, numeric: list[str]) -> list[str]:
        names, own = super().names(numeric), self.width - np.count_nonzero(self.cut)
        return names[:own] + [f"{name} (known or not)" for name in names[own:]]

    @property
    def is_affine(self) -> bool:
        """Whether products can scale the cells that are within bounds, with no copy of them."""
        near = np.abs(self.origin + self.mean) <= _FOLDED_CENTRE * self.spread
        return bool(near.all()) and not self.unit.any() and not self.cut.any()

    def encode(self, block: Matrix) -> Features:
        if not isinstance(block, np.ndarray):
            return as_features(self._encode_sparse(block))
        if block.size >= _WORTH_FOLDING and self.is_affine and self._within_bounds(block):
            raw = DenseMap(np.ascontiguousarray(block, np.float32))
            return ScaledColumns(raw, 1 / self.spread, (self.origin + self.mean).astype(np.float32))
        return as_features(self._encode_dense(block))

    def _within_bounds(self, block: np.ndarray) -> bool:
        centre = self.origin + self.mean
        low, high = centre + self.low * self.spread, centre + self.high * self.spread

        def job(start: int, stop: int) -> bool:
            rows = block[start:stop]
            if low.max() <= rows.min() and rows.max() <= high.min():  # several times as fast
                return True
            return bool(np.all((low <= rows) & (rows <= high)))

        return all(run_blocks(job, cached_bounds(block)))

    def _encode_dense(self, block: np.ndarray, columns: np.ndarray | slice = slice(None)) -> Matrix:
        out = buffers.empty(*block.shape)
        run_blocks(
            lambda start, stop: self._scale(block[start:stop], columns, out[start:stop]),
            cached_bounds(block),
        )
        return out

    def _encode_sparse(self, block: sp.csr_array) -> Matrix:
        """Only the columns in which a 0 does not stay 0 are filled in."""
        shifted = self._encode_dense(np.zeros((1, self.width), np.float32))[0] != 0
        if shifted.all():
            return self._encode_dense(block.toarray())
        cells = self._scale(block.data, block.indices, np.empty(block.nnz, np.float32))
        cells[shifted[block.indices]] = 0
        out = sp.csr_array((cells, block.indices, block.indptr), block.shape)
        if not len(columns := np.flatnonzero(shifted)):
            return out
        full = sp.csr_array(self._encode_dense(block[:, columns].toarray(), columns))
        return out + sp.csr_array((full.data, columns[full.indices], full.indptr), block.shape)

    @np.errstate(over="ignore")
    def _scale(self, cells: np.ndarray, columns: np.ndarray | slice, out: np.ndarray) -> np.ndarray:
        """``columns`` has the column of each position along the last axis."""
        np.subtract(cells, self.origin[columns], out, dtype=self.origin.dtype, casting="unsafe")
        if len(coded := np.flatnonzero(cut := self.cut[columns])):
            some = out.take(coded, axis=-1)
            out[..., coded] = np.where(some / cut[coded] > 1, np.nan, some)
        unit = self.unit[columns]
        if unit.all():
            np.arcsinh(out / unit, out)
        elif len(squashed := np.flatnonzero(unit)):
            out[..., squashed] = np.arcsinh(out.take(squashed, axis=-1) / unit[squashed])
        out -= self.mean[columns]
        out /= self.spread[columns]
        np.minimum(np.maximum(out, self.low[columns], out=out), self.high[columns], out=out)
        np.copyto(out, self.fill[columns], where=np.isnan(out))
        return out
