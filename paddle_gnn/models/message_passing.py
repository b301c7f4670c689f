"""Models whose every layer passes messages along the edges: on the whole graph, or sampled."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn.backend import paddle
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.models.network import Job, NetworkModel
from paddle_gnn.nn.devices import as_array, is_fused
from paddle_gnn.nn.engines import message_graph
from paddle_gnn.nn.fused import Function
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.stack import Stack
from paddle_gnn.nn.tensor_maps import to_device
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.sampling import sampled_blocks
from paddle_gnn.propagation.subgraphs import Block
from paddle_gnn.training.context import Context, GraphView, Nodes, Workload
from paddle_gnn.training.footprint import fits, layerwise_memory, network_memory
from paddle_gnn.training.loop import Batch, Batches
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
        engine: ``pgl`` passes messages on a ``pgl.Graph``, and ``fast`` with the CSR kernels.
            ``auto`` takes the first on a GPU and the second on a CPU.
        batch_size: train on so many nodes at a time, with sampled neighbours. None trains on the
            whole graph at once if that fits in memory. Predictions always use every neighbour.
        fanout: the neighbours sampled for each node in each layer. The rest are as in
            `NetworkModel`.
    """

    layers: int = 2
    hidden: int = 64
    dropout: float = 0.5
    input_dropout: float = 0.0
    norm: str | None = None
    residual: bool = False
    engine: str = "auto"
    batch_size: int | None = None
    fanout: int = 10

    activation: ClassVar[Function] = "relu"
    # Whether a layer can sum its sources' rows before it multiplies them by its weights.
    sums_first: ClassVar[bool] = True

    @abstractmethod
    def make_layer(self, shape: LayerShape, rng: np.random.Generator) -> paddle.nn.Layer: ...

    @property
    def depth(self) -> int:
        return self.layers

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
        )

    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs:
        return view.subgraph(self.normalization, self.layers, self.engine, nodes, passes)

    def workload(self, graph: Graph) -> Workload:
        sizes, copies = self.layer_sizes(), self.encoder.copies_numbers
        # A norm or a residual keeps further arrays as large as a hidden layer.
        wider = 1 + bool(self.norm) + (self.residual or not self.sums_first) / 2
        held = [sizes[0], *(int(size * wider) for size in sizes[1:-1]), sizes[-1]]
        memory = network_memory(graph, held, self.layers, copies, 3 if self.input_dropout else 1)
        memory += self.edge_memory(graph, training=True)
        if self.batch_size is None and fits(graph, memory):
            return Workload(repr(self), sizes, memory)
        memory = layerwise_memory(graph, held, copies) + self.edge_memory(graph, training=False)
        return Workload(repr(self), sizes, memory, batch_size=self.batch_size or _BATCH_SIZE)

    def edge_memory(self, graph: Graph, training: bool) -> int:
        """Bytes that the layers keep for the edges of the whole graph."""
        return 0

    def default_recipe(self, job: Job) -> Recipe:
        recipe, size = super().default_recipe(job), job.context.workload.batch_size
        if size is None:
            if self.fanout != MessagePassingModel.fanout:
                raise InputError(
                    f"fanout is {self.fanout}, but has no effect where the whole graph trains at "
                    "once. Give batch_size too, or leave it out."
                )
            return recipe
        if self.optimizer == "lbfgs":
            raise InputError("lbfgs cannot take mini-batches. Choose another optimizer.")
        steps = -(-len(job.split.train) // size)
        epochs = min(recipe.epochs, -(-_SAMPLED_STEPS // steps))
        return replace(recipe, epochs=epochs, anneal=True, batch_size=size)

    def train_on_batches(self, job: Job) -> None:
        if (size := self.recipe.batch_size) is None:
            return super().train_on_batches(job)
        context, matrix = job.context, job.context.matrix(self.normalization)
        # Our kernel sums dense rows where they lie, which saves the largest copy of a batch.
        gather = self.engine == "pgl" or self.input_dropout > 0 or not self._sums(context.features)

        def epoch(nodes: np.ndarray, rng: np.random.Generator) -> Iterator[Batch]:
            for chosen in np.array_split(rng.permutation(nodes), -(-len(nodes) // size)):
                chosen.sort()
                blocks = sampled_blocks(matrix, chosen, self.layers, self.fanout, rng, gather)
                yield Batch(context.inputs_of(blocks, self.engine), job.targets(chosen))

        def same_sample(nodes: np.ndarray) -> Batches:
            nodes = nodes[:: 1 + len(nodes) // _MOST_WATCHED]
            return lambda: epoch(nodes, np.random.default_rng(0))

        order = np.random.default_rng([self.seed, 1])
        watched = {part: same_sample(getattr(job.split, part)) for part in job.watched}
        self.optimize(job, lambda: epoch(job.split.train, order), watched)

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
                out[start:stop] = as_array(self.network.layer(depth, edges, operand))
            h = DenseMap(out)
        return out if nodes is None else out[nodes]

    def _sums(self, features: object) -> bool:
        return self.sums_first and isinstance(features, DenseMap) and is_fused()
