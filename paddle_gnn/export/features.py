"""What `Encoder` does to raw columns, inside the exported program."""

from collections.abc import Callable

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.export.edges import Edges
from paddle_gnn.features import structure
from paddle_gnn.features.encoder import Encoder

Projection = Callable[[Tensor], Tensor]


def constant(array: np.ndarray) -> Tensor:
    """An array that is saved with the program's weights."""
    parameter = paddle.create_parameter(list(array.shape), "float32", is_bias=True)
    parameter.set_value(np.ascontiguousarray(array, np.float32))
    parameter.stop_gradient = True
    return parameter


def coded_columns(encoder: Encoder) -> dict[str, list[str]]:
    """The values that each column of the input ``codes`` points into."""
    return encoder.categories if encoder.landmarks is None else {"id": encoder.landmarks}


class Encoding(paddle.nn.Layer):
    """Gives the map W → X W. The one-hot columns of X are never built: they pick rows of W."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        if scaler := encoder.scaler:
            self.unit, self.mean = constant(scaler.unit), constant(scaler.mean)
            self.spread = constant(scaler.spread)
        elif encoder.num_numeric:
            self.fill = constant(encoder.fill)
        if encoder.landmarks is not None:
            self.steps = constant(structure._DEGREE_STEPS)

    def forward(self, inputs: dict[str, Tensor], edges: Edges) -> Projection:
        count = self.encoder.num_numeric
        numeric: Tensor = self._scaled(inputs["features"]) if count else None
        flags, start = [], count
        for codes, width, value in self._codes(inputs, edges):
            known = paddle.logical_and(codes >= 0, codes < width).astype("float32").unsqueeze(1)
            flags.append((codes.clip(0, width - 1) + start, known * value))
            start += width

        def project(weight: Tensor) -> Tensor:
            parts = [paddle.gather(weight, column) * value for column, value in flags]
            return paddle.add_n(parts + ([numeric @ weight[:count]] if count else []))

        if not self.encoder.normalizes_rows:
            return project
        sizes = [numeric.abs().sum(axis=1, keepdim=True)] if count else []
        sums = paddle.add_n(sizes + [value for _, value in flags])
        divisor = paddle.where(sums > 1e-30, sums, paddle.ones_like(sums))
        return lambda weight: project(weight) / divisor

    def _scaled(self, features: Tensor) -> Tensor:
        empty, zeros = paddle.isnan(features), paddle.zeros_like(features)
        if self.encoder.scaler is None:
            return paddle.where(empty, zeros + self.fill, features)
        if self.encoder.scaler.unit.any():
            squashed = paddle.asinh(features / self.unit)
            features = paddle.where(zeros + self.unit > 0, squashed, features)
        return paddle.where(empty, zeros, (features - self.mean) / self.spread)

    def _codes(self, inputs: dict[str, Tensor], edges: Edges) -> list[tuple[Tensor, int, Tensor]]:
        """For each one-hot group: the column of each node, the width, and the value there."""
        columns = enumerate(coded_columns(self.encoder).values())
        given = [(inputs["codes"][:, column], len(values), 1.0) for column, values in columns]
        if self.encoder.landmarks is None:
            return given
        others = 1 - edges.is_loop.astype("float32")
        degrees = edges.total(others)
        around = edges.total(others * paddle.gather(degrees, edges.sources)) / degrees.clip(min=1)
        bands = (paddle.searchsorted(self.steps, each, right=True) for each in (degrees, around))
        identities = (*given[0][:2], (degrees.unsqueeze(1) + 1).sqrt() * structure.IDENTITY_SCALE)
        width = len(structure.BAND_NAMES) // 2
        return [*((band, width, structure.BAND_VALUE) for band in bands), identities]
