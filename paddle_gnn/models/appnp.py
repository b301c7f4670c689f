"""Predict, then propagate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor
from paddle_gnn.graph import Graph
from paddle_gnn.models.network import NetworkModel
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.ops import affine, drop_inputs
from paddle_gnn.nn.perceptron import Perceptron
from paddle_gnn.nn.tensor_maps import Operand
from paddle_gnn.propagation.diffusion import pagerank_coefficients
from paddle_gnn.training.context import GraphView, Nodes, Workload
from paddle_gnn.training.footprint import diffusion_memory, network_memory
from paddle_gnn.training.job import Job
from paddle_gnn.training.optimizers import Recipe


@dataclass(kw_only=True, eq=False, repr=False)
class APPNP(NetworkModel):
    """Gasteiger et al. 2019, "Predict then Propagate".

        Z = H = MLP(X);  K times, Z ← (1 - α) Â Z + α H;  Y = softmax(Z)

    X is [N, F], and H and Z are [N, C]. The steps approach personalised PageRank.

    Args:
        hops: K.
        alpha: the share that returns to the node at each step.
        layers, hidden, dropout: of the MLP.
        input_dropout: on the features.
        normalize_adjacency: False propagates with plain A + I. The rest are as in `NetworkModel`.
    """

    hops: int = 10
    alpha: float = 0.1
    layers: int = 2
    hidden: int = 64
    dropout: float = 0.5
    input_dropout: float = 0.5
    normalize_adjacency: bool = True

    @property
    def depth(self) -> int:
        return self.hops

    def make_network(self, rng: np.random.Generator) -> Perceptron:
        network = PredictThenPropagate(self.layer_sizes(), self.dropout, rng)
        network.input_dropout = self.input_dropout
        return network

    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs:
        coefficients = pagerank_coefficients(self.alpha, self.hops)
        return view.diffusion(self.normalization, coefficients, nodes)

    def default_recipe(self, job: Job) -> Recipe:
        recipe = super().default_recipe(job)
        if self.optimizer != "adam":
            return recipe
        return replace(recipe, lr=recipe.lr / 2, l2=3 * recipe.l2)

    def workload(self, graph: Graph) -> Workload:
        sizes, forms = self.layer_sizes(), 2 if self.input_dropout else 0
        memory = network_memory(graph, sizes, self.hops, self.encoder.copies_numbers, forms)
        return Workload(repr(self), sizes, memory + diffusion_memory(graph, sizes[-1]))


class PredictThenPropagate(Perceptron):
    """``graph`` is the K steps as one matrix."""

    input_dropout: float

    def forward(self, graph: Operand, features: Operand) -> Tensor:
        return affine(graph, super().forward(graph, features))

    def embed(self, graph: Any, features: Operand) -> Operand:
        dropout = self.training * self.input_dropout
        return super().embed(graph, drop_inputs(features, dropout, self.rng))
