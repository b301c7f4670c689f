"""The graph attention network."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.graph import Graph
from paddle_gnn.models.message_passing import LayerShape, MessagePassingModel
from paddle_gnn.nn.engines import MessageGraph
from paddle_gnn.nn.fused import Activation, Function
from paddle_gnn.nn.linear import Linear, xavier
from paddle_gnn.nn.ops import affine
from paddle_gnn.nn.tensor_maps import Operand
from paddle_gnn.propagation.sparse import Normalization
from paddle_gnn.training.job import Job
from paddle_gnn.training.optimizers import Recipe


@dataclass(kw_only=True, eq=False, repr=False)
class GAT(MessagePassingModel):
    """Veličković et al. 2018, "Graph Attention Networks". In each layer and head:

        z = h W
        α_uv = softmax(LeakyReLU(a · z_u + a' · z_v) for v itself and each neighbour u)
        h'_v = ELU(Σ_u α_uv z_u + b)

    The first h is the features [N, F]. A hidden layer puts its heads side by side. The last has
    one head and no ELU, and gives the logits [N, C]. An edge's weight multiplies its share of α.

    Args:
        hidden, heads: the units of a hidden layer, and the heads that share them equally.
        attention_dropout: on α. The rest are as in `MessagePassingModel`.
    """

    heads: int = 8
    dropout: float = 0.6
    input_dropout: float = 0.6
    attention_dropout: float = 0.6

    activation: ClassVar[Function] = "elu"
    sums_first: ClassVar[bool] = False

    @property
    def normalization(self) -> Normalization:
        return "none"

    @property
    def is_linear(self) -> bool:
        return False

    def make_layer(self, shape: LayerShape, rng: np.random.Generator) -> "GATConv":
        return GATConv(shape, 1 if shape.is_last else self.heads, self.attention_dropout, rng)

    def default_recipe(self, job: Job) -> Recipe:
        recipe = super().default_recipe(job)
        return replace(recipe, l2=2 * recipe.l2, anneal=self.optimizer != "lbfgs")

    def edge_memory(self, graph: Graph, training: bool) -> int:
        scores = self.heads * (self.layers - 1) + 1 if training else min(self.heads, 2)
        return 4 * (len(graph.adjacency.indices) + graph.num_nodes) * (scores + 4)


class GATConv(paddle.nn.Layer):
    """From h [sources, inputs] to [targets, outputs]. ``attention`` holds a and a' of each head."""

    def __init__(
        self, shape: LayerShape, heads: int, dropout: float, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.dropout, self.rng, units = dropout, rng, shape.outputs // heads
        self.linear = Linear(shape.inputs, shape.outputs, rng, bias=False)
        self.attention = self.create_parameter([2, heads, units], None, "float32", is_bias=True)
        self.attention.set_value(xavier((2, heads, units), heads + units, rng))
        self.bias = self.create_parameter(
            [shape.outputs], None if shape.bias else False, "float32", True
        )

    def forward(self, graph: MessageGraph, h: Operand, activation: Activation | None) -> Tensor:
        dropout = Activation.drawn(self.training * self.dropout, self.rng)
        return affine(
            None, graph.attend(self.linear(h), self.attention, dropout), self.bias, activation
        )
