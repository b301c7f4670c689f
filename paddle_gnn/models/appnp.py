"""Predict, then propagate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor
from paddle_gnn.graph import Graph
from paddle_gnn.models.neural import Job, NeuralModel
from paddle_gnn.nn.layers import Network, Perceptron
from paddle_gnn.nn.ops import affine, drop_inputs
from paddle_gnn.propagation.diffusion import Diffusion, Features, pagerank_coefficients, reusable
from paddle_gnn.training.context import Context
from paddle_gnn.training.footprint import diffusion_memory
from paddle_gnn.training.loop import Recipe


@dataclass(kw_only=True, eq=False, repr=False)
class APPNP(NeuralModel):
    """An MLP's logits H, spread by Z ← (1 - α) Â Z + α H, K times (Gasteiger et al. 2019).

    Args:
        hops: K.
        alpha: the share that returns to the node at each step.
        input_dropout: on the features. The rest are as in `NeuralModel`.
    """

    hops: int = 10
    alpha: float = 0.1
    input_dropout: float = 0.5

    def build(self, rng: np.random.Generator) -> Network:
        network = _SpreadPerceptron(self.layer_sizes(self.encoder.width), self.dropout, rng)
        network.input_dropout = self.input_dropout
        return network

    @property
    def input_forms(self) -> int:
        return 2 if self.input_dropout else 0

    def memory_needed(self, graph: Graph) -> int:
        return super().memory_needed(graph) + diffusion_memory(graph, len(self.classes))

    def default_recipe(self, job: Job) -> Recipe:
        recipe = super().default_recipe(job)
        if self.optimizer != "adam":
            return recipe
        return replace(recipe, lr=recipe.lr / 2, l2=3 * recipe.l2)

    def prepare(self, context: Context, nodes: np.ndarray | None, passes: int = 1) -> Any:
        matrix = context.matrix.for_reuse()
        spread = Diffusion(matrix, pagerank_coefficients(self.alpha, self.hops), nodes)
        return spread, reusable(context.features.take_rows(spread.sources))


class _SpreadPerceptron(Perceptron):
    input_dropout: float

    def embed(self, inputs: tuple[Diffusion, Features]) -> Any:
        return super().embed(drop_inputs(inputs[1], self.training * self.input_dropout, self.rng))

    def forward(self, inputs: tuple[Diffusion, Features]) -> Tensor:
        return affine(inputs[0], super().forward(inputs))
