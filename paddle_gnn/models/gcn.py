"""The graph convolutional network."""

from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.models.message_passing import LayerShape, MessagePassingModel
from paddle_gnn.nn.engines import MessageGraph
from paddle_gnn.nn.fused import Activation
from paddle_gnn.nn.linear import Linear
from paddle_gnn.nn.tensor_maps import Operand
from paddle_gnn.training.job import Job
from paddle_gnn.training.optimizers import Recipe
from paddle_gnn.training.tasks import Multiclass

_FEW_LABELS = 500


@dataclass(kw_only=True, eq=False, repr=False)
class GCN(MessagePassingModel):
    """Kipf and Welling 2017, "Semi-Supervised Classification with Graph Convolutional Networks".

        H' = ReLU(Â H W + b) in each layer,  where Â = D̃^-1/2 (A + I) D̃^-1/2

    The first H is the features [N, F], and the last H', which has no ReLU, the logits [N, C].
    `paddle_gnn.reference` has the same model in plain PGL, on one screen.

    Args:
        self_weight: add H W_self in each layer, so that a node's own row has weights of its own.
        normalize_adjacency: False propagates with plain A + I. The rest are as in
            `MessagePassingModel`.
    """

    self_weight: bool = False
    normalize_adjacency: bool = True

    def make_layer(self, shape: LayerShape, rng: np.random.Generator) -> "GraphConv":
        return GraphConv(shape, self.self_weight, rng)

    def default_recipe(self, job: Job) -> Recipe:
        recipe = super().default_recipe(job)
        is_plain = self.layers == 2 and not (
            self.norm or self.neighbour_labels or recipe.batch_size
        )
        is_quick = len(job.split.train) <= _FEW_LABELS and isinstance(self.task, Multiclass)
        # So few labels are fitted early, and validation gains nothing from further epochs.
        return replace(recipe, epochs=min(recipe.epochs, 120)) if is_plain and is_quick else recipe


class GraphConv(paddle.nn.Layer):
    """From h [sources, inputs] to [targets, outputs]. The graph's weights say how to aggregate."""

    def __init__(self, shape: LayerShape, self_weight: bool, rng: np.random.Generator) -> None:
        super().__init__()
        self.linear = Linear(shape.inputs, shape.outputs, rng, shape.bias)
        self.own = Linear(shape.inputs, shape.outputs, rng, bias=False) if self_weight else None

    @property
    def bias(self) -> Tensor:
        return self.linear.bias

    def forward(self, graph: MessageGraph, h: Operand, activation: Activation | None) -> Tensor:
        own = None if self.own is None else self.own(graph.own_rows(h))
        return self.linear(graph.aggregate(h), activation, plus=own)
