"""The whole exported program: raw columns and edges in, calibrated probabilities out."""

from typing import Any

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.export.edges import Edges, diffuse
from paddle_gnn.export.features import Columns, Encoding
from paddle_gnn.export.networks import static_network
from paddle_gnn.features.structure import Structure
from paddle_gnn.propagation.diffusion import pagerank_coefficients
from paddle_gnn.training.smoothing import _FLOOR, Smoothing

FLOOR = float(_FLOOR)


class Program(paddle.nn.Layer):
    """Of one network, or of an ensemble whose members read the same columns."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.members = list(getattr(model, "members", [model]))
        self.networks = paddle.nn.LayerList(map(static_network, self.members))
        self.encoders = [member.encoder for member in self.members]
        self.columns = Columns.of(self.encoders)
        self.encodings = paddle.nn.LayerList(Encoding(each, self.columns) for each in self.encoders)
        self.model, self.directed = model, bool(model.read_options.get("directed"))
        self.repeats = model.read_options.get("repeats") or "max"
        self.is_ensemble = self.members[0] is not model
        if self.is_ensemble:
            self.smoothing = model.smoothing
        else:
            self.smoothing = Smoothing() if model.smooth else None

    def input_specs(self) -> list[Any]:
        numeric, coded = len(self.columns.features), len(self.columns.codes)
        tags = sum(map(len, self.columns.tags.values()))
        propagates = any(network.propagates for network in self.networks) or self.smoothing
        reads_edges = propagates or any(each.parts_of(Structure) for each in self.encoders)
        specs = [
            (numeric, [None, numeric], self.columns.features_dtype, "features"),
            (coded, [None, coded], "int64", "codes"),
            (tags, [None, tags], "float32", "tags"),
            (reads_edges, [None, 2], "int64", "edges"),
            (propagates, [None], "float32", "weights"),
            (self.smoothing, [None, len(self.model.classes)], "float32", "labels"),
        ]
        return [paddle.static.InputSpec(*spec) for needed, *spec in specs if needed]

    def forward(self, tensors: list[Tensor]) -> Tensor:
        return self._trace(tensors)

    @paddle.jit.not_to_static  # no branch depends on a tensor, so the source needs no rewriting
    def _trace(self, tensors: list[Tensor]) -> Tensor:
        inputs = {spec.name: tensor for spec, tensor in zip(self.input_specs(), tensors)}
        edges: Any = None
        if "edges" in inputs:
            count = paddle.shape(tensors[0])[0].astype("int64")
            weights = inputs.get("weights")
            if weights is None:  # only degrees are read
                weights = paddle.ones_like(inputs["edges"][:, 0], "float32")
            trained = self.encoders[0].edge_weights
            edges = Edges(inputs["edges"], weights, count, self.directed, self.repeats, trained)
        outputs = [
            network(encoding(inputs, edges), edges)
            for network, encoding in zip(self.networks, self.encodings)
        ]
        if self.is_ensemble:
            parts = [
                self._probabilities(logits / member.temperature) * float(share)
                for logits, member, share in zip(outputs, self.members, self.model.shares)
            ]
            outputs = [self._logits(paddle.add_n(parts))]
        logits = outputs[0]
        if self.smoothing:
            beliefs = self._probabilities(logits)
            logits = self._logits(_smoothed(self.smoothing, beliefs, inputs["labels"], edges))
        noise = self.model.label_noise
        beliefs = self._probabilities(logits / self.model.temperature)
        return beliefs * (1 - noise) + noise / len(self.model.classes) if noise else beliefs

    def _probabilities(self, logits: Tensor) -> Tensor:
        functional = paddle.nn.functional
        return functional.sigmoid(logits) if self.model.multilabel else functional.softmax(logits)

    def _logits(self, beliefs: Tensor) -> Tensor:
        logs = beliefs.clip(min=FLOOR).log()
        return logs - (1 - beliefs).clip(min=FLOOR).log() if self.model.multilabel else logs


def _smoothed(smoothing: Smoothing, beliefs: Tensor, labels: Tensor, edges: Edges) -> Tensor:
    """`Smoothing.apply`, where a row of ``labels`` without a 1 is unknown."""

    def spread(values: Tensor, reach: float) -> Tensor:
        return diffuse(edges, values, pagerank_coefficients(1 - reach, smoothing.steps))

    known = labels.max(axis=1, keepdim=True)
    if smoothing.correct:
        errors = (labels - beliefs) * known
        typical = errors.abs().sum() / known.sum().clip(min=1)
        errors = spread(errors, 0.8)
        sizes = paddle.maximum(errors.abs().sum(axis=1, keepdim=True), typical / 100 + FLOOR)
        # In this order, since Paddle 3.0's oneDNN kernel gets a number over a matrix wrong.
        beliefs = (beliefs + errors / sizes * typical * smoothing.correct).clip(0, 1)
    beliefs = beliefs * (1 - known) + labels
    return spread(beliefs, smoothing.reach) / spread(paddle.ones_like(known), smoothing.reach)
