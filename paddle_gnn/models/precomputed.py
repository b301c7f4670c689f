"""Models that propagate the features first, without parameters, and learn afterwards."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.features.text import Text
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.models.network import NetworkModel, shortness
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.perceptron import Perceptron
from paddle_gnn.propagation.diffusion import hop_coefficients, is_sum_of_hops
from paddle_gnn.training.context import Context, GraphView, Nodes, Propagation, Workload
from paddle_gnn.training.footprint import network_memory
from paddle_gnn.training.job import Job
from paddle_gnn.training.loop import Batch, Batches
from paddle_gnn.training.optimizers import Recipe
from paddle_gnn.training.probe_keys import node_keys
from paddle_gnn.training.row_batches import row_batches
from paddle_gnn.training.standardizing import Standardizer

_MOST_ROUNDED_EPOCHS = 16


@dataclass(kw_only=True, eq=False, repr=False)
class PrecomputedModel(NetworkModel):
    """One ``paddle.nn.Linear`` on what `propagate` makes of the features, trained with AdamW.

    Args:
        layers, hidden, dropout: more than one layer makes it a perceptron.
        normalize_adjacency: False propagates with plain A + I. The rest are as in `NetworkModel`.
    """

    layers: int = 1
    hidden: int = 64
    dropout: float = 0.5
    normalize_adjacency: bool = True
    optimizer: str = "adamw"

    @abstractmethod
    def propagate(self, adjacency: Matrix, features: Matrix) -> Matrix:
        """The model's formula, for NumPy or SciPy matrices Â [N, N] and X [N, F].

        It must be a weighted sum of Â^k X with k up to ``hops``, or several side by side. It is
        called on a tiny matrix, only to get those weights: [0, 0, 1] for Â² X. `Propagated` then
        computes the hops for the nodes that are needed, in the cheapest order.
        """

    @property
    def depth(self) -> int:
        return getattr(self, "hops", 0)

    @property
    def propagation(self) -> Propagation:
        width = self.hidden if self.layers > 1 else self.task.outputs
        trained = self._coefficients if self._trained_with else None
        groups = trained or hop_coefficients(self.propagate, self.depth)
        # Longer training finds large weights that cancel each other, and so magnify any rounding.
        is_long = self.optimizer != "adamw" or (self.epochs or 0) > _MOST_ROUNDED_EPOCHS
        return Propagation(groups, self.normalization, width, exact=is_long or self.layers > 1)

    def make_network(self, rng: np.random.Generator) -> Perceptron:
        self._coefficients = groups = hop_coefficients(self.propagate, self.depth)
        if not is_sum_of_hops(self.propagate, groups):
            raise InputError(
                f"propagate must be a weighted sum of Â^k X, for k up to {self.depth}."
            )
        return Perceptron(self.layer_sizes(len(groups)), self.dropout, rng)

    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs:
        return Inputs(None, view.propagated(self.propagation, nodes, passes))

    def default_recipe(self, job: Job) -> Recipe:
        if self.layers > 1:
            return super().default_recipe(job)
        l2 = 0.14 / len(job.split.train) / shortness(job)  # fewer labels need more
        if self.encoder.parts_of(Text):  # among many classes, a rare term needs a large weight
            l2 *= min(8 / self.task.outputs, 1) ** 1.5
        if self.optimizer == "adam":
            return Recipe("adam", epochs=100, lr=0.2, l2=l2)  # the SGC paper's
        if self.optimizer == "lbfgs":
            return Recipe("lbfgs", epochs=30, lr=1.0, l2=l2)
        if self.regression:  # squared error curves more than cross-entropy does
            return Recipe("adamw", epochs=50, lr=3.0, l2=l2, beta1=0.8, epsilon=0.5, anneal=True)
        epsilon = max(30 * (self.weight_decay or l2), 1e-5)  # `Recipe` says why it is so large
        return Recipe(
            "adamw", epochs=16, lr=1.5, l2=l2, beta1=0.7, beta2=0.9, epsilon=epsilon, anneal=True
        )

    def input_length(self, job: Job) -> float:
        return 1.0  # once standardised

    def input_gain(self, job: Job) -> float:
        return 1.0

    def train_on_batches(self, job: Job) -> None:
        """On features that are centred and scaled, so that one recipe converges on any graph.

        Afterwards both are folded into the first layer.
        """
        context, train, rng = job.context, job.split.train, np.random.default_rng(self.seed)
        nodes = {part: getattr(job.split, part) for part in job.parts}
        size = context.precompute(self.propagation, [*nodes.values()], self.optimizer != "lbfgs")
        propagated = partial(context.propagated, self.propagation, passes=self.passes)
        first = propagated(train if size is None else next(row_batches(train, size, rng)))
        standardizer = Standardizer.fit(first, lambda: node_keys(context, train))

        def batch(chosen: np.ndarray) -> Batch:
            rows = first if chosen is train else propagated(chosen)
            return Batch(Inputs(None, standardizer.apply(rows)), job.targets(chosen))

        def batches(among: np.ndarray, order: np.random.Generator | None = None) -> Batches:
            if size is None:
                whole = [batch(among)]
                return lambda: whole
            return lambda: map(batch, row_batches(among, size, order))

        if size is not None:
            self.notes.append(f"trained in mini-batches of {size:,} nodes, to keep within memory")
        parts = {part: batches(each) for part, each in nodes.items()}
        self.optimize(job, parts["train"] if size is None else batches(train, rng), parts)

        linear = self.network.layers[0]
        weight, bias = standardizer.fold(as_array(linear.weight), as_array(linear.bias))
        linear.weight.set_value(weight)
        linear.bias.set_value(bias)

    def infer(self, context: Context, nodes: Nodes, hidden: bool) -> np.ndarray:
        head = partial(self.network.embed if hidden else self.network, None)
        return context.map_propagated(self.propagation, head, self.network.layers[0].weight, nodes)

    def workload(self, graph: Graph) -> Workload:
        groups = len(self.propagation.coefficients)
        sizes, copies = self.layer_sizes(groups), self.encoder.copies_numbers
        memory = network_memory(graph, sizes, self.depth, copies, groups=groups)
        return Workload(repr(self), sizes, memory, precomputed=True, propagation=self.propagation)
