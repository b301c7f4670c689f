"""Models whose every layer passes messages along the edges: on the whole graph, or sampled."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import ClassVar, NamedTuple

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn.backend import paddle
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.models.network import NetworkModel
from paddle_gnn.nn.devices import as_array, is_fused
from paddle_gnn.nn.engines import message_graph
from paddle_gnn.nn.fused import Function
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.stack import Stack
from paddle_gnn.nn.tensor_maps import to_device
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.samplers import SAMPLERS, NeighborSampler
from paddle_gnn.propagation.samplers.sampler import Sample, Sampler
from paddle_gnn.propagation.subgraphs import Block
from paddle_gnn.training.context import Context, GraphView, Nodes, Workload
from paddle_gnn.training.footprint import fits, layerwise_memory, network_memory
from paddle_gnn.training.job import Job
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.label_masking import hide_labels
from paddle_gnn.training.loop import Batch, Batches
from paddle_gnn.training.mini_batches import MiniBatches
from paddle_gnn.training.optimizers import Recipe

_BATCH_SIZE = 1024
_SAMPLED_STEPS = 1000
_MOST_WATCHED = 20_000
_ROWS_AT_ONCE = 1 << 15


class LayerShape(NamedTuple):
    inputs: int
    outputs: int
    bias: bool
    is_last: bool


@dataclass(kw_only=True, eq=False, repr=False)
class MessagePassingModel(NetworkModel):
    """A `Stack` of one kind of layer.

    Args:
        layers, hidden: how many layers, and the units of each but the last.
        dropout, input_dropout: on the hidden layers, and on the features.
        norm: ``layer`` or ``batch`` normalises each hidden layer before its activation.
        residual: add each layer's input to its output.
        neighbour_labels: also read the labels of `known_nodes` (Shi et al. 2021). Each step of
            training hides some, and learns from those nodes alone. No node reads its own.
        engine: ``pgl`` passes messages on a ``pgl.Graph``, and ``fast`` with the CSR kernels.
            ``auto`` takes the first on a GPU and the second on a CPU.
        sampler: how mini-batches are drawn: ``neighbor``, ``fastgcn``, ``vrgcn``, ``cluster`` or
            ``saint``. Predictions always use every neighbour.
        batch_size: the training nodes in a mini-batch. Without it and a ``sampler``, the whole
            graph trains at once if that fits in memory, and else with ``neighbor``.
        fanout: the neighbours that the first three samplers draw for each node in each layer.
            The rest are as in `NetworkModel`.
    """

    layers: int = 2
    hidden: int = 64
    dropout: float = 0.5
    input_dropout: float = 0.0
    norm: str | None = None
    residual: bool = False
    neighbour_labels: bool = False
    engine: str = "auto"
    sampler: str | None = None
    batch_size: int | None = None
    fanout: int | None = None

    activation: ClassVar[Function] = "relu"
    # Whether a layer can sum its sources' rows before it multiplies them by its weights.
    sums_first: ClassVar[bool] = True

    @abstractmethod
    def make_layer(self, shape: LayerShape, rng: np.random.Generator) -> paddle.nn.Layer: ...

    @property
    def depth(self) -> int:
        return self.layers

    @property
    def reads_labels(self) -> bool:
        return self.neighbour_labels or super().reads_labels

    def make_network(self, rng: np.random.Generator) -> Stack:
        sizes, last = self.layer_sizes(), self.layers - 1
        # Batch normalisation cancels a bias, which then drifts away from the running mean.
        shapes = (
            LayerShape(sizes[at], sizes[at + 1], at == last or self.norm != "batch", at == last)
            for at in range(self.layers)
        )
        return Stack(
            [self.make_layer(shape, rng) for shape in shapes],
            sizes,
            rng,
            function=self.activation,
            dropout=self.dropout,
            input_dropout=self.input_dropout,
            norm=self.norm,
            residual=self.residual,
            labels=self.neighbour_labels,
        )

    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs:
        return view.subgraph(self.normalization, self.layers, self.engine, nodes, passes)

    def workload(self, graph: Graph) -> Workload:
        sizes, copies = self.layer_sizes(), self.encoder.copies_numbers
        # A norm or a residual keeps further arrays as large as a hidden layer.
        wider = 1 + bool(self.norm) + (self.residual or not self.sums_first) / 2
        held = [sizes[0], *(int(size * wider) for size in sizes[1:-1]), sizes[-1]]
        memory = network_memory(graph, held, self.layers, copies, 3 if self.input_dropout else 1)
        labels = 12 * graph.num_nodes * (sizes[-1] + sizes[1]) * self.neighbour_labels
        memory += self.edge_memory(graph, training=True) + labels
        if self.batch_size is self.sampler is None and fits(graph, memory):
            return Workload(repr(self), sizes, memory)
        memory = layerwise_memory(graph, held, copies) + self.edge_memory(graph, training=False)
        memory += labels + self.sampler_class.memory(graph.adjacency, sizes[1:-1])
        return Workload(repr(self), sizes, memory, batch_size=self.batch_size or _BATCH_SIZE)

    @property
    def sampler_class(self) -> type[Sampler]:
        return SAMPLERS[self.sampler or "neighbor"]

    @property
    def batching(self) -> str:
        if not self.recipe.batch_size:
            return ""
        fanout = self.fanout or self.sampler_class.usual_fanout
        words = [f"sampler {self.sampler or 'neighbor'}", f"batches of {self.recipe.batch_size}"]
        return ", ".join(words + [f"fanout {fanout}"] * bool(fanout))

    def edge_memory(self, graph: Graph, training: bool) -> int:
        """Bytes that the layers keep for the edges of the whole graph."""
        return 0

    def default_recipe(self, job: Job) -> Recipe:
        recipe, size = super().default_recipe(job), job.context.workload.batch_size
        if self.neighbour_labels:  # each step has other inputs, so a long memory would mislead Adam
            recipe = replace(recipe, beta2=0.95, anneal=self.optimizer != "lbfgs")
        if size is None:
            if self.fanout not in (None, NeighborSampler.usual_fanout):
                raise InputError(
                    f"fanout is {self.fanout}, but has no effect where the whole graph trains at "
                    "once. Give batch_size too, or leave it out."
                )
            return recipe
        if self.optimizer == "lbfgs":
            raise InputError("lbfgs cannot take mini-batches. Choose another optimizer.")
        steps = self.sampler_class.steps(len(job.split.train), job.context.graph.num_nodes, size)
        epochs = min(recipe.epochs, -(-_SAMPLED_STEPS // steps))
        return replace(recipe, epochs=epochs, anneal=True, batch_size=size)

    def train_on_batches(self, job: Job) -> None:
        if self.recipe.batch_size is None and not self.neighbour_labels:
            return super().train_on_batches(job)
        job = replace(job, context=self._with_labels(job.context, job.known))
        context, split, size = job.context, job.split, self.recipe.batch_size
        # Our kernel sums dense rows where they lie, which saves the largest copy of a batch.
        gather = self.engine == "pgl" or self.input_dropout > 0 or not self._sums(context.features)
        order, hiding = (np.random.default_rng([self.seed, stream]) for stream in (1, 2))

        def source(kind: type[Sampler], nodes: np.ndarray, rng: np.random.Generator) -> MiniBatches:
            graph = context.matrix(self.normalization), self.normalization
            fanout = (self.fanout if kind is self.sampler_class else None) or kind.usual_fanout
            work = self.layers, size or 0, fanout, self.recipe.epochs
            return MiniBatches(context, kind(*graph, nodes, *work, rng, gather), self.engine)

        @cache
        def whole(part: str) -> tuple[Sample, Inputs]:
            nodes = getattr(split, part)
            return Sample([], nodes), self.inputs(context, nodes, self.passes)

        def batches(
            part: str, own: MiniBatches | None, rng: np.random.Generator
        ) -> Iterator[Batch]:
            for (_, nodes, shares), inputs in own.epoch() if own else [whole(part)]:
                if part == "train" and context.labels is not None:
                    inputs, hidden = hide_labels(inputs, context.labels, rng)
                    if shares is not None:
                        shares = shares[hidden] * len(nodes) / len(hidden)
                    nodes = nodes[hidden]
                yield Batch(inputs, job.targets(nodes, shares))

        def same_sample(part: str) -> Iterator[Batch]:
            nodes, (drawing, rng) = getattr(split, part), map(np.random.default_rng, (0, 0))
            nodes = nodes[:: 1 + len(nodes) // _MOST_WATCHED]
            return batches(part, source(NeighborSampler, nodes, drawing) if size else None, rng)

        with self._timed("prepare"):
            train = source(self.sampler_class, split.train, order) if size else None
        watched: dict[str, Batches] = {part: partial(same_sample, part) for part in job.parts}
        self.optimize(job, partial(batches, "train", train, hiding if size else order), watched)

    def _with_labels(self, context: Context, known: KnownLabels | None) -> Context:
        if known is None or not self.neighbour_labels:
            return context
        return replace(context, labels=DenseMap(known.signal()))

    def outputs(
        self, context: Context, known: KnownLabels | None, nodes: Nodes = None, hidden: bool = False
    ) -> np.ndarray:
        """A node whose label is known is predicted without any, since its own would come back."""
        out = super().outputs(self._with_labels(context, known), None, nodes, hidden)
        if known is None or not self.neighbour_labels:
            return out
        own = known.nodes if nodes is None else np.flatnonzero(np.isin(nodes, known.nodes))
        if len(own):
            out = np.array(out)
            out[own] = super().outputs(context, None, nodes, hidden)[own]
        return out

    def infer(self, context: Context, nodes: Nodes, hidden: bool) -> np.ndarray:
        if context.workload.batch_size is None or (nodes is not None and not hidden):
            return super().infer(context, nodes, hidden)
        # One layer at a time for every node, so that only two are in memory.
        matrix, h, count = (
            context.matrix(self.normalization),
            context.features,
            context.graph.num_nodes,
        )
        for depth, width in enumerate(self.layer_sizes()[1 : self.layers + 1 - hidden]):
            out, operand = buffers.empty(count, width), to_device(h)
            # A layer that multiplies first would do so again for each block of rows.
            step = _ROWS_AT_ONCE if self._sums(h) else count
            for start in range(0, count, step):
                stop = min(start + step, count)
                block = Block(matrix.row_range(start, stop), None, np.arange(start, stop))
                edges = message_graph(block, "fast" if is_fused() else self.engine)
                if depth == 0 and context.labels is not None:
                    edges.labels = to_device(context.labels.take_rows(block.own))
                out[start:stop] = as_array(self.network.layer(depth, edges, operand))
            h = DenseMap(out)
        return out if nodes is None else out[nodes]

    def _sums(self, features: object) -> bool:
        return self.sums_first and isinstance(features, DenseMap) and is_fused()
