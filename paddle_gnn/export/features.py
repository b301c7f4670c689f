"""What `Encoder` does to raw columns, inside the exported program: a layer for each kind."""

from typing import Any, NamedTuple

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.export.edges import Edges
from paddle_gnn.features import dates, structure
from paddle_gnn.features.categories import Categories
from paddle_gnn.features.edge_features import EdgeFeatures
from paddle_gnn.features.embeddings import Embeddings
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.tags import Tags
from paddle_gnn.features.text import Text
from paddle_gnn.nn.tensor_maps import TensorMap

Inputs = dict[str, Tensor]
_ZEROS = paddle.nn.initializer.Constant(0)


def constant(array: np.ndarray, dtype: str = "float32") -> Tensor:
    """An array that is saved with the program's weights."""
    parameter = paddle.create_parameter(list(array.shape), dtype, default_initializer=_ZEROS)
    parameter.set_value(np.ascontiguousarray(array, dtype))
    parameter.stop_gradient = True
    return parameter


class Columns(NamedTuple):
    """The columns of the inputs that the nodes have."""

    features: list[str]
    features_dtype: str
    codes: dict[str, list[str]]
    tags: dict[str, list[str]]
    times: list[str]
    terms: dict[str, dict[str, Any]]
    embeddings: dict[str, dict[str, Any]]
    edge_summary: list[str]

    @classmethod
    def of(cls, encoders: list[Encoder]) -> "Columns":
        """What the networks of one model read between them."""
        numeric = max((each.schema.names for each in encoders), key=len)
        columns = cls(numeric, "float32", {}, {}, [], {}, {}, [])
        for encoder in encoders:
            if any(part.precise for part in encoder.parts_of(Measurements)):
                columns = columns._replace(features_dtype="float64")
            columns.tags.update((part.column, part.values) for part in encoder.parts_of(Tags))
            for part in encoder.parts_of(Categories):
                columns.codes[part.column] = part.values
            columns.times.extend(
                p.column for p in encoder.parts_of(dates.Dates) if p.column not in columns.times
            )
            for text in encoder.parts_of(Text):
                columns.terms[text.column] = {"ngrams": text.ngrams, "terms": text.terms}
            for vectors in encoder.parts_of(Embeddings):
                columns.embeddings[vectors.column] = {
                    "model": vectors.model,
                    "width": vectors.width,
                }
            for summary in encoder.parts_of(EdgeFeatures):
                columns.edge_summary[:] = summary.sources
            for landmarked in encoder.parts_of(structure.Structure):
                columns.codes["id"] = landmarked.landmarks
        return columns


class _Block(NamedTuple):
    """Dense features; or with ``picks``, a single value for each node in the column it picks.

    Sparse ones are known by how they ``multiply``, and their ``values`` are the sums of their rows.
    """

    values: Tensor
    width: int
    picks: Tensor | None = None
    multiply: TensorMap | None = None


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


class _EdgeFeatures(_Measurements):
    def numbers(self, inputs: Inputs, dtype: str = "float32") -> Tensor:
        return paddle.index_select(inputs["edge_summary"], self.columns.astype("int64"), axis=1)


class _Dates(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        part, raw = self.part, inputs["times"][:, self.layout.times.index(self.part.column)]
        seconds = _filled(raw, 1e13)
        time = (seconds - part.centre) / part.spread
        is_usual = (seconds > dates.USUAL_RANGE[0]) & (seconds < dates.USUAL_RANGE[1])
        known = ((is_usual & (seconds != 0)) | (time.abs() < 10)).astype("float64")
        bounded = time.astype("float32").clip(-dates.FARTHEST, dates.FARTHEST)
        turns = [seconds / dates.CYCLES[cycle] for cycle in part.cycles]
        angles = [(each - each.floor()) * (2 * np.pi) for each in turns]
        waves = [wave(angle) * 2**0.5 for angle in angles for wave in (paddle.sin, paddle.cos)]
        features = [each * known for each in (bounded.astype("float64"), *waves)]
        features += [1 - known] * part.marks_empty
        return [_Block(paddle.stack(features, axis=1).astype("float32"), part.width)]


class _Text(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        first = _start_of(
            self.part.column, {k: len(v["terms"]) for k, v in self.layout.terms.items()}
        )
        # One entry more, which counts for nothing, since Paddle cannot sum none.
        entries = paddle.concat([inputs["terms"], paddle.full([1, 3], 0, "int64")])
        nodes, terms, counts = entries[:, 0], entries[:, 1] - first, entries[:, 2].astype("float32")
        is_ours = ((terms >= 0) & (terms < self.part.width) & (counts > 0)).astype("float32")
        terms = terms.clip(0, self.part.width - 1)
        values = ((1 + counts.clip(min=1).log()) * paddle.gather(self.idf, terms) * is_ours)[
            :, None
        ]

        def total(rows: Tensor, weights: Tensor) -> Tensor:
            ends = terms, nodes
            return paddle.geometric.send_ue_recv(
                rows, weights, *ends, "mul", "sum", inputs["nodes"]
            )

        ones = paddle.ones([self.part.width, 1], "float32")
        scale = total(ones, values * values).clip(min=1e-12).rsqrt()
        sums = total(ones, values) * scale
        return [_Block(sums, self.part.width, None, lambda weight: total(weight, values) * scale)]


class _Embeddings(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        first = _start_of(
            self.part.column, {k: v["width"] for k, v in self.layout.embeddings.items()}
        )
        return [_Block(inputs["embeddings"][:, first : first + self.part.width], self.part.width)]


def _start_of(column: str, widths: dict[str, int]) -> int:
    return sum(list(widths.values())[: list(widths).index(column)])


class _Categories(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        return [_one_hot(self.codes(inputs, self.part.column), self.part.width)]


class _Tags(_Part):
    def forward(self, inputs: Inputs, edges: Edges) -> list[_Block]:
        first = _start_of(self.part.column, {k: len(v) for k, v in self.layout.tags.items()})
        return [_Block(inputs["tags"][:, first : first + self.part.width], self.part.width)]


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
    "dates": _Dates,
    "text": _Text,
    "embeddings": _Embeddings,
    "edges": _EdgeFeatures,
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
            for values, width, picks, multiply in blocks:
                if multiply is not None:
                    products.append(multiply(weight[start : start + width]))
                elif picks is None:
                    products.append(values @ weight[start : start + width])
                else:
                    products.append(paddle.gather(weight, picks + start) * values)
                start += width
            total = paddle.add_n(products)
            return total / _divisor(blocks) if self.normalizes_rows else total

        return project
