"""GraphSAGE."""

from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.models.gcn import GraphConv
from paddle_gnn.models.message_passing import LayerShape, MessagePassingModel
from paddle_gnn.propagation.sparse import Normalization
from paddle_gnn.training.job import Job
from paddle_gnn.training.optimizers import Recipe


@dataclass(kw_only=True, eq=False, repr=False)
class SAGE(MessagePassingModel):
    """Hamilton et al. 2017, "Inductive Representation Learning on Large Graphs", with the mean.

        h'_v = ReLU(h_v W_self + mean(h_u for each neighbour u of v) W + b) in each layer

    The first h is the features [N, F], and the last h', which has no ReLU, the logits [N, C].
    Edge weights weigh the mean, which is 0 for a node without neighbours. Unlike in the paper,
    rows are not L2-normalised; ``norm`` does that job.

    The keywords are those of `MessagePassingModel`. Every ``sampler`` works.
    """

    dropout: float = 0.8

    @property
    def normalization(self) -> Normalization:
        return "mean"

    def make_layer(self, shape: LayerShape, rng: np.random.Generator) -> GraphConv:
        return GraphConv(shape, self_weight=True, rng=rng)

    def default_recipe(self, job: Job) -> Recipe:
        recipe = super().default_recipe(job)
        if self.optimizer != "adam" or recipe.batch_size:
            return recipe
        return replace(recipe, lr=recipe.lr / 2, anneal=True)
