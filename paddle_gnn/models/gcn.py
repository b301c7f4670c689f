"""The graph convolutional network."""

from dataclasses import dataclass

import numpy as np

from paddle_gnn.models.context import Context
from paddle_gnn.models.neural import NeuralModel
from paddle_gnn.nn.convolution import Constant, ConvolutionStack, Neighbourhood
from paddle_gnn.nn.engines import ENGINES
from paddle_gnn.nn.layers import Network
from paddle_gnn.propagation.diffusion import Features, reusable
from paddle_gnn.propagation.reach import Block, reach


@dataclass(kw_only=True, eq=False, repr=False)
class GCN(NeuralModel):
    """softmax(Â ReLU(Â X W0) W1), to any depth (Kipf and Welling 2017).

    Args:
        input_dropout: on the features; ``dropout`` is on the hidden layers.
        residual: add each hidden layer's input to its output, from the second layer on.
        self_weight: give the node itself a weight matrix of its own in every layer.
        engine: ``pgl`` aggregates on a ``pgl.Graph``, ``fast`` with the CSR kernel, and ``auto``
            takes the first on a GPU and the second on a CPU. The rest are as in `NeuralModel`.
    """

    input_dropout: float = 0.0
    residual: bool = False
    self_weight: bool = False
    engine: str = "auto"

    def build(self, rng: np.random.Generator) -> Network:
        sizes = self.layer_sizes(self.encoder.width)
        return ConvolutionStack(
            sizes, self.dropout, self.input_dropout, self.self_weight, self.residual, rng
        )

    def prepare(self, context: Context, nodes: np.ndarray | None, passes: int = 1) -> Neighbourhood:
        return self.neighbourhood(context.features, reach(context.matrix, nodes, self.layers))

    def neighbourhood(self, features: Features, blocks: list[Block]) -> Neighbourhood:
        by_device = "pgl" if self.device == "gpu" else "fast"
        engine = ENGINES[by_device if self.engine == "auto" else self.engine]
        hops = [engine(block) for block in blocks]
        inputs = reusable(features.take_rows(blocks[0].sources))
        return Neighbourhood(hops, Constant(inputs, hops[0]))
