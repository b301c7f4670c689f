"""The whole exported program: raw columns and edges in, calibrated probabilities out."""

from dataclasses import replace
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.export.edges import Edges
from paddle_gnn.export.features import Columns, Encoding, constant
from paddle_gnn.export.trees import TreeProgram
from paddle_gnn.export.view import ProgramView
from paddle_gnn.features.structure import Structure
from paddle_gnn.nn.tensor_maps import diffusion_map
from paddle_gnn.propagation.diffusion import pagerank_coefficients
from paddle_gnn.training.fitted import FittedModel, FittedTrees
from paddle_gnn.training.regression import Regression
from paddle_gnn.training.smoothing import Smoothing
from paddle_gnn.training.task import Task
from paddle_gnn.training.tasks import FLOOR


class Program(paddle.nn.Layer):
    """Of one model, or of an ensemble whose members read the same columns."""

    def __init__(self, model: FittedModel) -> None:
        super().__init__()
        self.members, self.weights = zip(*model.weighted_members())
        self.networks = paddle.nn.LayerList(
            TreeProgram(each) if isinstance(each, FittedTrees) else each.network
            for each in self.members
        )
        self.encoders = [member.encoder for member in self.members]
        self.columns = Columns.of(self.encoders)
        self.encodings = paddle.nn.LayerList(Encoding(each, self.columns) for each in self.encoders)
        self.model, self.directed = model, bool(model.read_options.get("directed"))
        self.repeats = model.read_options.get("repeats") or "max"
        self.smoothing = model.smoothing
        ends, (usual, lone) = np.array([[0, -1, 1]]), model.intervals
        self.offsets, self.widening = constant(ends * usual), constant(ends * (lone - usual))

    def input_specs(self) -> list[Any]:
        numeric, coded = len(self.columns.features), len(self.columns.codes)
        tags = sum(map(len, self.columns.tags.values()))
        times, summary = len(self.columns.times), len(self.columns.edge_summary)
        vectors = sum(each["width"] for each in self.columns.embeddings.values())
        propagates = any(member.depth for member in self.members) or self.smoothing
        reads_edges = propagates or any(each.parts_of(Structure) for each in self.encoders)
        specs = [
            (numeric, [None, numeric], self.columns.features_dtype, "features"),
            (coded, [None, coded], "int64", "codes"),
            (tags, [None, tags], "float32", "tags"),
            (times, [None, times], "float64", "times"),
            (vectors, [None, vectors], "float32", "embeddings"),
            (summary, [None, summary], "float32", "edge_summary"),
            (self.columns.terms, [1], "int64", "nodes"),
            (self.columns.terms, [None, 3], "int64", "terms"),
            (reads_edges, [None, 2], "int64", "edges"),
            (propagates, [None], "float32", "weights"),
            (self.model.reads_labels, [None, len(self.model.classes)], "float32", "labels"),
        ]
        return [paddle.static.InputSpec(*spec) for needed, *spec in specs if needed]

    def forward(self, tensors: list[Tensor]) -> Tensor:
        return self._trace(tensors)

    @paddle.jit.not_to_static  # no branch depends on a tensor, so the source needs no rewriting
    def _trace(self, tensors: list[Tensor]) -> Tensor:
        inputs = {spec.name: tensor for spec, tensor in zip(self.input_specs(), tensors)}
        edges: Any = None
        if "edges" in inputs:
            count = inputs.get("nodes", paddle.shape(tensors[0]))[0].astype("int64")
            weights = inputs.get("weights")
            if weights is None:  # only degrees are read
                weights = paddle.ones_like(inputs["edges"][:, 0], "float32")
            trained = self.encoders[0].edge_weights
            edges = Edges(inputs["edges"], weights, count, self.directed, self.repeats, trained)
        task, outputs = self.model.task, []
        labels = _signal(task, inputs["labels"]) if "labels" in inputs else None
        for member, network, encoding in zip(self.members, self.networks, self.encodings):
            view = ProgramView(encoding(inputs, edges), member.encoder.width, edges)
            if isinstance(member, FittedTrees):
                outputs.append(network(view.features, edges, labels))
                continue
            logits = member.inputs(view, None).through(network)
            if labels is not None and getattr(member, "neighbour_labels", False):
                informed = member.inputs(replace(view, labels=labels), None).through(network)
                logits = logits * labels[:, -1:] + informed * (1 - labels[:, -1:])
            outputs.append(logits)
        logits = outputs[0]
        if self.members[0] is not self.model:
            parts = [
                task.tensor_link(own / member.calibration.temperature) * float(weight)
                for own, member, weight in zip(outputs, self.members, self.weights)
            ]
            logits = task.logits(paddle.add_n(parts), paddle.log)
        if self.smoothing:
            predicted = task.tensor_link(logits / self.smoothing.temperature)
            smoothed = _smoothed(self.smoothing, predicted, labels, edges)
            logits = task.logits(smoothed, paddle.log)
        if isinstance(task, Regression):
            logits = logits + self.offsets
            if labels is not None:
                sent = paddle.gather(labels[:, -1], edges.sources) * (
                    1 - edges.is_loop.astype("float32")
                )
                logits = logits + (1 - edges.total(sent).clip(max=1)).unsqueeze(1) * self.widening
            return task.in_units(logits, paddle.sinh)
        temperature, noise = self.model.calibration
        probabilities = task.tensor_link(logits / temperature)
        return probabilities * (1 - noise) + noise / task.outputs if noise else probabilities


def _signal(task: Task, labels: Tensor) -> Tensor:
    """`KnownLabels.signal`. A row without a 1 is unknown, and so is a number that is NaN."""
    if not isinstance(task, Regression):
        return paddle.concat([labels, labels.max(axis=1, keepdim=True)], axis=1)
    known, values = 1 - paddle.isnan(labels).astype("float32"), paddle.nan_to_num(labels)
    return paddle.concat([task.scaled(values, paddle.asinh) * known, known], axis=1)


def _smoothed(smoothing: Smoothing, predicted: Tensor, signal: Tensor, edges: Edges) -> Tensor:
    """`Smoothing.apply`."""
    hops = [edges.matrix()] * smoothing.steps

    def spread(values: Tensor, alpha: float) -> Tensor:
        return diffusion_map(hops, pagerank_coefficients(1 - alpha, smoothing.steps))(values)

    labels, known = signal[:, :-1], signal[:, -1:]
    if smoothing.correct:
        errors = (labels - predicted) * known
        typical = errors.abs().sum() / known.sum().clip(min=1)
        errors = spread(errors, smoothing.correct_alpha)
        sizes = paddle.maximum(errors.abs().sum(axis=1, keepdim=True), typical / 100 + FLOOR)
        # In this order, since Paddle 3.0's oneDNN kernel gets a number over a matrix wrong.
        predicted = (predicted + errors / sizes * typical * smoothing.correct).clip(0, 1)
    predicted = predicted * (1 - known) + labels
    return spread(predicted, smoothing.alpha) / spread(paddle.ones_like(known), smoothing.alpha)
