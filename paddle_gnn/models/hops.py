"""Models that propagate the features first and learn afterwards."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from paddle_gnn.backend import as_array
from paddle_gnn.graph import Graph
from paddle_gnn.models.neural import Job, NeuralModel
from paddle_gnn.nn.layers import Network, Perceptron
from paddle_gnn.propagation.dense import LinearMap
from paddle_gnn.training.context import Context
from paddle_gnn.training.footprint import network_memory
from paddle_gnn.training.loop import Batch, Batches, Recipe
from paddle_gnn.training.standardizing import Standardizer, node_keys


@dataclass(kw_only=True, eq=False, repr=False)
class HopModel(NeuralModel):
    """A `Perceptron` on [Σ_k c_k Â^k X for each mix c]. With one layer it is a linear model.

    Training sees the propagated features centred and scaled, which lets one recipe converge in
    few epochs on any graph. Afterwards both are folded into the first layer.
    """

    layers: int = 1
    optimizer: str = "adamw"

    @abstractmethod
    def mixes(self) -> list[list[float]]:
        """For each group of columns, the coefficients of X, Â X, Â² X and so on."""

    @property
    def depth(self) -> int:
        return max(map(len, self.mixes())) - 1

    def build(self, rng: np.random.Generator) -> Network:
        inputs = len(self.mixes()) * self.encoder.width
        return Perceptron(self.layer_sizes(inputs), self.dropout, rng)

    def prepare(self, context: Context, nodes: np.ndarray | None, passes: int = 1) -> LinearMap:
        return context.propagated(self.mixes(), nodes, self.layer_sizes(0)[1], passes)

    def memory_needed(self, graph: Graph) -> int:
        mixes = len(self.mixes())
        sizes = self.layer_sizes(mixes * self.encoder.width)
        return network_memory(graph, sizes, self.depth, self.encoder.copies_numbers, mixes=mixes)

    def input_length(self, job: Job) -> float:
        return 1.0

    def default_recipe(self, job: Job) -> Recipe:
        if self.layers > 1:
            return super().default_recipe(job)
        l2 = 0.14 / len(job.split.train)
        if self.optimizer == "adamw":
            epsilon = max(30 * (self.weight_decay or l2), 1e-5)
            return Recipe("adamw", 16, 1.5, l2, beta1=0.7, beta2=0.9, epsilon=epsilon, anneal=True)
        return (
            Recipe("adam", 100, 0.2, l2)
            if self.optimizer == "adam"
            else Recipe("lbfgs", 30, 1.0, l2)
        )

    def batches(self, job: Job, watched: list[str]) -> dict[str, Batches]:
        whole = {
            part: next(iter(source())) for part, source in super().batches(job, watched).items()
        }
        self._standardizer = Standardizer.fit(
            whole.pop("fit").inputs, lambda: node_keys(job.context, job.split.train)
        )

        def standardized(batch: Batch) -> Batches:
            batch = Batch(self._standardizer.apply(batch.inputs), batch.targets)
            return lambda: [batch]

        sources = {part: standardized(batch) for part, batch in whole.items()}
        return sources | {"fit": sources["train"]}

    def learn(self, job: Job) -> None:
        super().learn(job)
        first = self.network.layers[0]
        weight, bias = self._standardizer.fold(as_array(first.weight), as_array(first.bias))
        first.weight.set_value(weight)
        first.bias.set_value(bias)
