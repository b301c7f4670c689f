"""The graph convolutional network."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.backend import on_device, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.models.neural import Job, NeuralModel
from paddle_gnn.nn.convolution import Constant, ConvolutionStack, Neighbourhood
from paddle_gnn.nn.engines import ENGINES
from paddle_gnn.nn.layers import Network
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Features, reusable
from paddle_gnn.propagation.sampling import sampled_reach
from paddle_gnn.propagation.subgraphs import Block, reach
from paddle_gnn.training.context import Context
from paddle_gnn.training.footprint import fits, layerwise_memory
from paddle_gnn.training.loop import Batch, Batches, Recipe

_BATCH_SIZE = 1024
_SAMPLED_STEPS = 1000
_MOST_WATCHED = 20_000


@dataclass(kw_only=True, eq=False, repr=False)
class GCN(NeuralModel):
    """softmax(Â ReLU(Â X W0) W1), to any depth (Kipf and Welling 2017).

    Args:
        input_dropout: on the features; ``dropout`` is on the hidden layers.
        residual: add each hidden layer's input to its output, from the second layer on.
        self_weight: give the node itself a weight matrix of its own in every layer.
        engine: ``pgl`` aggregates on a ``pgl.Graph``, ``fast`` with the CSR kernel, and ``auto``
            takes the first on a GPU and the second on a CPU.
        batch_size: train on so many nodes at a time, with sampled neighbours. None trains on the
            whole graph at once if that fits in memory. Predictions always use every neighbour.
        fanout: the neighbours sampled for each node in each layer. The rest are as in
            `NeuralModel`.
    """

    input_dropout: float = 0.0
    residual: bool = False
    self_weight: bool = False
    engine: str = "auto"
    batch_size: int | None = None
    fanout: int = 10

    def build(self, rng: np.random.Generator) -> Network:
        sizes = self.layer_sizes(self.encoder.width)
        return ConvolutionStack(
            sizes, self.dropout, self.input_dropout, self.self_weight, self.residual, rng
        )

    def prepare(self, context: Context, nodes: np.ndarray | None, passes: int = 1) -> Neighbourhood:
        return self.neighbourhood(context.features, reach(context.matrix, nodes, self.layers))

    def neighbourhood(self, features: Features, blocks: list[Block]) -> Neighbourhood:
        hops = [ENGINES[self._engine](block) for block in blocks]
        inputs = reusable(features.take_rows(blocks[0].sources))
        return Neighbourhood(hops, Constant(inputs, hops[0]))

    @property
    def _engine(self) -> str:
        by_device = "pgl" if self.device == "gpu" else "fast"
        return by_device if self.engine == "auto" else self.engine

    def _batch_size(self, graph: Graph) -> int | None:
        return self.batch_size or (
            None if fits(graph, super().memory_needed(graph)) else _BATCH_SIZE
        )

    @property
    def input_forms(self) -> int:
        return 3 if self.input_dropout else 1

    def memory_needed(self, graph: Graph) -> int:
        if self._batch_size(graph) is None:
            return super().memory_needed(graph)
        sizes = self.layer_sizes(self.encoder.width)
        return layerwise_memory(graph, sizes, self.encoder.copies_numbers)

    def default_recipe(self, job: Job) -> Recipe:
        recipe, size = super().default_recipe(job), self._batch_size(job.context.graph)
        if size is None:
            if self.fanout != GCN.fanout:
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

    def batches(self, job: Job, watched: list[str]) -> dict[str, Batches]:
        if (size := self.recipe.batch_size) is None:
            return super().batches(job, watched)
        features, matrix = job.context.features, job.context.matrix
        # Our kernel sums dense rows where they lie, which saves the largest copy of a batch.
        gather = not isinstance(features, DenseMap) or self._engine == "pgl" or self.input_dropout

        def epoch(nodes: np.ndarray, rng: np.random.Generator) -> Iterator[Batch]:
            for chosen in np.array_split(rng.permutation(nodes), -(-len(nodes) // size)):
                chosen.sort()
                blocks = sampled_reach(matrix, chosen, self.layers, self.fanout, rng, bool(gather))
                yield Batch(self.neighbourhood(features, blocks), self.targets(job, chosen))

        def same_sample(nodes: np.ndarray) -> Batches:
            nodes = nodes[:: 1 + len(nodes) // _MOST_WATCHED]
            return lambda: epoch(nodes, np.random.default_rng(0))

        order = np.random.default_rng([self.seed, 1])
        sources = {part: same_sample(getattr(job.split, part)) for part in watched}
        return sources | {"fit": lambda: epoch(job.split.train, order)}

    def network_logits(self, context: Context, nodes: np.ndarray | None = None) -> np.ndarray:
        if nodes is not None or self._batch_size(context.graph) is None:
            return super().network_logits(context, nodes)
        return self._layer_by_layer(context, self.layers)

    def hidden_states(self, context: Context, nodes: np.ndarray | None) -> np.ndarray:
        if self._batch_size(context.graph) is None:
            return super().hidden_states(context, nodes)
        states = self._layer_by_layer(context, self.layers - 1)
        return states if nodes is None else states[nodes]

    def _layer_by_layer(self, context: Context, depth: int) -> np.ndarray:
        with on_device(self.device), paddle.no_grad():
            return self.network.layer_by_layer(context.matrix, context.features, depth)
