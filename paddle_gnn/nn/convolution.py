"""The graph convolution, written once as message passing over either engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn.backend import Tensor, as_array, as_tensor, paddle
from paddle_gnn.nn.engines import FastHop
from paddle_gnn.nn.layers import Network, linear
from paddle_gnn.nn.ops import Activation, affine, drop_inputs
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.propagation.subgraphs import Block

_ROWS_AT_ONCE = 1 << 15


class Constant:
    """Input features at the first hop. What is derived from them is computed once."""

    def __init__(self, features: Features, hop: FastHop) -> None:
        self.features, self._hop = features, hop

    @cached_property
    def aggregated(self) -> Any:
        """Â X for dense features. For sparse ones it would fill in, so it is None."""
        features = self.features
        return self._hop.aggregate_constant(features) if isinstance(features, DenseMap) else None

    @cached_property
    def own_rows(self) -> Any:
        return self._hop.own_rows(self.features)


@dataclass(frozen=True)
class Neighbourhood:
    """A hop for each layer, and the features of the first hop's sources."""

    hops: Sequence[FastHop]
    inputs: Constant


class GraphConvolution(paddle.nn.Layer):
    """``activation(Â H W + H W_self + b) + H``, where the terms in H alone are optional."""

    def __init__(
        self, inputs: int, outputs: int, self_weight: bool, residual: bool, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.linear = linear(inputs, outputs, rng)
        self.own = linear(inputs, outputs, rng, bias=False) if self_weight else None
        self.residual = residual
        self.narrows = outputs < inputs
        self._pair = self.linear.weight, self.linear.bias

    def forward(
        self, hop: FastHop, states: Constant | Tensor, activation: Activation | None
    ) -> Tensor:
        weight, bias = self._pair
        constant = isinstance(states, Constant)
        if self.own is not None or self.residual:
            own_rows = states.own_rows if constant else hop.own_rows(states)
        if self.own is not None:
            bias = affine(own_rows, self.own.weight, bias)
        # Â (H W) and (Â H) W are equal. Aggregate the narrower, or the one that never changes.
        if constant and states.aggregated is not None:
            out = affine(states.aggregated, weight, bias, activation)
        elif constant or self.narrows:
            out = hop.aggregate(states.features if constant else states, weight, bias, activation)
        else:
            out = affine(hop.aggregate(states), weight, bias, activation)
        if not self.residual:
            return out
        return affine(None, out, as_tensor(own_rows.to_array()) if constant else own_rows)


class ConvolutionStack(Network):
    """Graph convolutions of the given ``sizes``, with residuals between the hidden layers."""

    def __init__(
        self,
        sizes: Sequence[int],
        dropout: float,
        input_dropout: float,
        self_weight: bool,
        residual: bool,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(dropout, rng)
        self.input_dropout = input_dropout
        self.layers = paddle.nn.LayerList(
            GraphConvolution(*pair, self_weight, residual and 0 < depth < len(sizes) - 2, rng)
            for depth, pair in enumerate(pairwise(sizes))
        )
        self._ordered = list(self.layers)  # indexing through Paddle would show on a small graph

    def embed(self, around: Neighbourhood) -> Any:
        states = around.inputs
        if self.training and self.input_dropout:
            dropped = drop_inputs(states.features, self.input_dropout, self.rng)
            states = Constant(dropped, around.hops[0])
        for layer, hop in zip(self._ordered, around.hops[:-1]):
            states = layer.forward(hop, states, self.activation())
        return states

    def forward(self, around: Neighbourhood) -> Tensor:
        return self._ordered[-1].forward(around.hops[-1], self.embed(around), None)

    def layer_by_layer(self, matrix: SparseMap, states: Features, depth: int) -> np.ndarray:
        """Every node's output of the first ``depth`` layers; two are in memory at a time."""
        nodes = matrix.shape[0]
        for layer in self._ordered[:depth]:
            out = buffers.empty(nodes, layer.linear.weight.shape[1])
            activation = None if layer is self._ordered[-1] else Activation()
            # Sparse features are projected before they are summed, which blocks would repeat.
            step = _ROWS_AT_ONCE if isinstance(states, DenseMap) else nodes
            for start in range(0, nodes, step):
                stop = min(start + step, nodes)
                hop = FastHop(Block(matrix.row_range(start, stop), None, np.arange(start, stop)))
                out[start:stop] = as_array(layer.forward(hop, Constant(states, hop), activation))
            states = DenseMap(out)
        return out
