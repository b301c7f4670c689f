"""What `Encoder` does to raw columns, inside the exported program: a layer for each kind."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.export.edges import Edges
from paddle_gnn.features import structure
from paddle_gnn.features.categories import Categories
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.tags import Tags
from paddle_gnn.nn.tensor_maps import TensorMap

Inputs = dict[str, Tensor]


def constant(array: np.ndarray, dtype: str = "float32") -> Tensor:
    """An array that is saved with the program's weights."""
    parameter = paddle.create_parameter(list(array.shape), dtype, is_bias=True)
    parameter.set_value(np.ascontiguousarray(array, dtype))
    parameter.stop_gradient = True
    return parameter


class Columns(NamedTuple):
    """The columns of the inputs ``features``, ``codes`` and ``tags``."""

    features: list[str]
    features_dtype: str
    codes: dict[str, list[str]]
    tags: dict[str, list[str]]

    @classmethod
    def of(cls, encoders: list[Encoder]) -> "Columns":
        """What the networks of one model read between them."""
        columns = cls(max((each.schema.names for each in encoders), key=len), "float32", {}, {})
        for encoder in encoders:
            if any(part.precise for part in encoder.parts_of(Measurements)):
                columns = columns._replace(features_dtype="float64")
            columns.tags.update((part.column, part.values) for part in encoder.parts_of(Tags))
            for part in encoder.parts_of(Categories):
                columns.codes[part.column] = part.values
            for landmarked in encoder.parts_of(structure.Structure):
                columns.codes["id"] = landmarked.landmarks
        return columns


class _Block(NamedTuple):
    """Dense features; or with ``picks``, a single value for each node in the column it picks."""

    values: Tensor
    width: int
    picks: Tensor | None = None


def _one_hot(codes: Tensor, width: int, value: Any = 1.0) -> _Block:
    known = paddle.logical_and(codes >= 0, codes < width).astype("float32").unsqueeze(1)
    return _Block(known * value, width, codes.clip(0, width - 1))


def _divisor(blocks: list[_Block]) -> Tensor:
    sums = paddle.add_n([block.values.abs().sum(axis=1, keepdim=True) for block in blocks])
    return paddle.where(sums > 1e-30, sums, paddle.ones_like(sums))


def _filled(cells: Tensor, fill: Any) -> Tensor:
    return paddle.where(paddle.isnan(cells), paddle.zeros_like(cells) + fill, cells)


class _Part(paddle.nn.Layer):
    """Each array of the ``part`` becomes a constant of the same name."""

    def __init__(self, part: Any, layout: Columns) -> None:
        super().__init__()
        self.part, self.layout = part, layout
        for name, value in vars(part).items():
            if isinstance(value, np.ndarray):
                setattr(self, name, constant(value, "float64" if value.itemsize > 4 else "float32"))

    def numbers(self, inputs: Inputs, dtype: str = "float32") -> Tensor:
        features = inputs["features"].astype(dtype)
        if np.array_equal(self.part.columns, np.arange(len(self.layout.features))):
            return features
        return paddle.index_select(features, self.columns.astype("int64"), axis=1)

    def codes(self, inputs: Inputs, name: str) -> Tensor:
        return inputs["codes"][:, list(self.layout.codes).index(name)]


class _Words(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        raw = _Block(_filled(self.numbers(inputs), 0.0), self.part.width)
        return [raw._replace(values=raw.values / _divisor([raw]))]


class _Total(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        totals = _filled(self.numbers(inputs), 0.0).abs().sum(axis=1, keepdim=True)
        return [_Block((totals / (totals + self.part.unit) - self.part.mean) / self.part.spread, 1)]


class _Unscaled(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        cells = _filled(self.numbers(inputs), self.fill)
        return [_Block(cells if self.part.rarity is None else cells * self.rarity, self.part.width)]


class _Measurements(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        raw = self.numbers(inputs, self.part.origin.dtype.name)
        # Arithmetic only from here on: the predictor lets `where` overwrite what oneDNN made.
        empty = paddle.isnan(raw).astype("float32")
        cells = (_filled(raw, 0.0) - self.origin).astype("float32")
        if self.part.cut.any():
            coded = (cells * self.cut.sign() > self.cut.abs()).astype("float32")
            empty = empty.maximum(coded)
        if self.part.unit.any():
            linear = (self.unit == 0).astype("float32")
            cells = cells * linear + paddle.asinh(cells / (self.unit + linear)) * (1 - linear)
        cells = ((cells - self.mean) / self.spread).maximum(self.low).minimum(self.high)
        return [_Block(cells * (1 - empty) + empty * self.fill, self.part.width)]


class _Categories(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        return [_one_hot(self.codes(inputs, self.part.column), self.part.width)]


class _Tags(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        ends = np.cumsum([0, *map(len, self.layout.tags.values())]).tolist()
        start, stop = dict(zip(self.layout.tags, pairwise(ends)))[self.part.column]
        return [_Block(inputs["tags"][:, start:stop], self.part.width)]


class _Structure(_Part):
    def __init__(self, part: Any, layout: Columns) -> None:
        super().__init__(part, layout)
        self.steps = constant(structure.DEGREE_STEPS)

    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        others = 1 - edges.is_loop.astype("float32")
        degrees = edges.total(others)
        around = edges.total(others * paddle.gather(degrees, edges.sources)) / degrees.clip(min=1)
        bands = (paddle.searchsorted(self.steps, each, right=True) for each in (degrees, around))
        blocks = [_one_hot(band, structure.BANDS, structure.BAND_VALUE) for band in bands]
        if count := len(self.part.landmarks):
            value = (degrees.unsqueeze(1) + 1).sqrt() * structure.IDENTITY_SCALE
            blocks.append(_one_hot(self.codes(inputs, "id"), count, value))
        return blocks


_PARTS = {
    "words": _Words,
    "total": _Total,
    "unscaled": _Unscaled,
    "measurements": _Measurements,
    "categories": _Categories,
    "tags": _Tags,
    "structure": _Structure,
}


class Encoding(paddle.nn.Layer):
    """Gives the map W → X W. The one-hot columns of X are never built: they pick rows of W."""

    def __init__(self, encoder: Encoder, layout: Columns) -> None:
        super().__init__()
        self.normalizes_rows = encoder.normalizes_rows
        self.parts = paddle.nn.LayerList(_PARTS[part.kind](part, layout) for part in encoder.parts)
        self.factors = None if encoder.factors is None else constant(encoder.factors[:, None])

    def forward(self, inputs: Inputs, edges: Edges) -> TensorMap:
        blocks = [block for part in self.parts for block in part(inputs, edges)]

        def project(weight: Tensor) -> Tensor:
            weight = weight if self.factors is None else weight * self.factors
            products, start = [], 0
            for values, width, picks in blocks:
                if picks is None:
                    products.append(values @ weight[start : start + width])
                else:
                    products.append(paddle.gather(weight, picks + start) * values)
                start += width
            total = paddle.add_n(products)
            return total / _divisor(blocks) if self.normalizes_rows else total

        return project
