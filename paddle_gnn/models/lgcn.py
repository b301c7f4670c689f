"""L-GCN: a GCN that is trained one layer at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.models.network import NetworkModel
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.engines import MessageGraph
from paddle_gnn.nn.linear import Linear
from paddle_gnn.nn.network import Inputs, Network
from paddle_gnn.nn.perceptron import Perceptron
from paddle_gnn.nn.tensor_maps import Operand, to_device
from paddle_gnn.nn.weights import get_weights, set_weights
from paddle_gnn.propagation.dense import LinearMap
from paddle_gnn.training import footprint, loop
from paddle_gnn.training.context import Context, GraphView, Nodes, Workload
from paddle_gnn.training.job import Job
from paddle_gnn.training.layer_inputs import LayerInputs
from paddle_gnn.training.loop import Batch, Batches, Stop
from paddle_gnn.training.optimizers import Recipe
from paddle_gnn.training.probe_keys import hashed
from paddle_gnn.training.row_batches import row_batches
from paddle_gnn.training.standardizing import Standardizer

_MOST_EPOCHS, _STEPS = 80, 600
_ROW_LENGTH, _MOST_MEASURED = np.float32(2), 4096
# From some training nodes to the losses of a layer that runs all its epochs on them.
Trial = Callable[[np.ndarray], list[float]]


@dataclass(kw_only=True, eq=False, repr=False)
class LGCN(NetworkModel):
    """You et al. 2020, "L2-GCN: Layer-Wise and Learned Efficient Training of GCNs".

        H' = ReLU(Â H W + b) in each layer,  and logits = H' W_out + b_out after the last

    Each layer propagates once, learns under a classifier of its own, and is frozen. Only the last
    classifier is kept. So it needs just rows of Â H, and works on a store larger than memory.
    Unlike in the authors' code, Â is GCN's and spans all nodes, the layers have biases and
    dropout, and each classifier starts afresh.

    Args:
        layers, hidden: how many layers propagate, and the units of each.
        batch_size: the training nodes in a mini-batch. ``epochs`` counts for each layer, and the
            rest are as in `NetworkModel`.
    """

    layers: int = 2
    hidden: int = 64
    dropout: float = 0.2
    batch_size: int = 1024

    @property
    def depth(self) -> int:
        return self.layers

    @property
    def is_linear(self) -> bool:
        return False

    @property
    def batching(self) -> str:
        return f"batches of {self.batch_size}"

    def layer_sizes(self, groups: int = 1) -> list[int]:
        return [self.encoder.width, *[self.hidden] * self.layers, self.task.outputs]

    def make_network(self, rng: np.random.Generator) -> "Layerwise":
        return Layerwise(self.layer_sizes(), rng)

    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs:
        return view.subgraph(self.normalization, self.layers, "auto", nodes, passes)

    def workload(self, graph: Graph) -> Workload:
        sizes = self.layer_sizes()
        memory = footprint.layer_inputs_memory(graph, sizes, self.encoder.copies_numbers)
        return Workload(repr(self), sizes, memory, precomputed=True)

    def input_gain(self, job: Job) -> float:
        return 1.0  # `train_layer` scales each layer's own

    def default_recipe(self, job: Job) -> Recipe:
        if self.optimizer != "adam":
            raise InputError(f"{type(self).__name__} trains with adam. Leave out the optimizer.")
        count = len(job.split.train)
        epochs = min(_MOST_EPOCHS, -(-_STEPS // -(-count // self.batch_size)))
        return Recipe("adam", epochs, 0.01, min(2e-3, 0.3 / count), batch_size=self.batch_size)

    def train_on_batches(self, job: Job) -> None:
        rng, self.epochs_run, self.history = np.random.default_rng([self.seed, 1]), 0, {}
        inputs, (*layers, classifier) = job.context.first_hop(), self.network.layers
        for depth, layer in enumerate(layers):
            if depth:
                inputs = inputs.deeper(*_arrays(layers[depth - 1]))
            trained = self.train_layer(job, inputs, depth, rng)
            set_weights(layer, get_weights(trained.layers[0]))
        set_weights(classifier, get_weights(trained.layers[1]))
        job.context.cache[self.name] = self.network, inputs

    def train_layer(
        self, job: Job, inputs: LayerInputs, depth: int, rng: np.random.Generator
    ) -> Perceptron:
        """The layer and its classifier. It learns on standardised rows, as SGC does."""
        nodes = {part: getattr(job.split, part) for part in job.parts}
        rows = inputs.rows(np.sort(np.concatenate([*nodes.values()])))
        some = next(row_batches(nodes["train"], _MOST_MEASURED, rng))
        standardizer = Standardizer.fit(rows(some), lambda: hashed(some))
        standardizer = replace(standardizer, scale=standardizer.scale / _ROW_LENGTH)

        def batches(among: np.ndarray, order: np.random.Generator | None = None) -> Iterator[Batch]:
            for chosen in row_batches(among, self.batch_size, order):
                yield Batch(Inputs(None, standardizer.apply(rows(chosen))), job.targets(chosen))

        def train(among: np.ndarray, watched: dict[str, Batches], stop: Stop | None) -> Any:
            sizes = [self.layer_sizes()[depth], self.hidden, self.task.outputs]
            network, own = Perceptron(sizes, self.dropout, rng), partial(batches, among, rng)
            network.init_output_bias(_arrays(self.network.layers[-1])[1])
            return network, *loop.train(
                network, self.recipe, own, watched, job.context.progress, stop=stop
            )

        def trial(among: np.ndarray) -> list[float]:
            curve: list[float] = []

            def record(losses: list[float]) -> bool:
                curve[:] = losses
                return False

            train(among, {}, record)
            return curve

        stop = self.stopping(trial, nodes["train"], depth)
        with self._timed("train"):
            watched: dict[str, Batches] = {x: partial(batches, nodes[x]) for x in job.watched}
            network, epochs, history = train(nodes["train"], watched, stop)
        self.epochs_run += epochs
        self.history = {name: self.history.get(name, []) + own for name, own in history.items()}
        weight, bias = standardizer.fold(*_arrays(network.layers[0]))
        set_weights(network.layers[0], {"weight": weight, "bias": bias})
        return network

    def stopping(self, trial: Trial, nodes: np.ndarray, depth: int) -> Stop | None:
        """What ends a layer before its last epoch."""
        return None

    def infer(self, context: Context, nodes: Nodes, hidden: bool) -> np.ndarray:
        *earlier, last, classifier = self.network.layers
        network, inputs = context.cache.pop(self.name, (None, None))
        if network is not self.network:
            inputs = context.first_hop()
            for layer in earlier:
                inputs = inputs.deeper(*_arrays(layer))

        def head(rows: LinearMap) -> np.ndarray:
            states = last(to_device(rows), self.network.activation())
            return np.array(as_array(states if hidden else classifier(states)))

        out = inputs.map(head)
        return out if nodes is None else out[nodes]


class Layerwise(Network):
    """The frozen layers as one network, for explaining and exporting."""

    def __init__(self, sizes: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__(0.0, rng)
        self.layers = paddle.nn.LayerList([Linear(*pair, None) for pair in pairwise(sizes)])

    def forward(self, graph: Sequence[MessageGraph], features: Operand) -> Tensor:
        return self.layers[-1](self.embed(graph, features))

    def embed(self, graph: Sequence[MessageGraph], features: Operand) -> Operand:
        for layer, edges in zip(self.layers, graph):
            features = layer(edges.aggregate(features), self.activation())
        return features


def _arrays(layer: Linear) -> tuple[np.ndarray, np.ndarray]:
    return np.array(as_array(layer.weight)), np.array(as_array(layer.bias))
