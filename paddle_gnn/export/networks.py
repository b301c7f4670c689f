"""Each kind of network, from encoded features to logits, inside the exported program."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from paddle_gnn.backend import Tensor, as_array, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.export.edges import Edges, diffuse
from paddle_gnn.export.features import Projection, constant
from paddle_gnn.models.appnp import APPNP
from paddle_gnn.models.gcn import GCN
from paddle_gnn.propagation.diffusion import pagerank_coefficients

relu = paddle.nn.functional.relu


class _Constants(paddle.nn.ParameterList):
    def __init__(self, arrays: Iterable[np.ndarray]) -> None:
        super().__init__([constant(array) for array in arrays])

    def __iter__(self) -> Iterator[Tensor]:
        # Only indexing gives the tracer's stand-in for a parameter.
        return (self[index] for index in range(len(self)))


class _Perceptron(paddle.nn.Layer):
    """Diffuses the first layer's products by ``mixes``, and the logits by ``afterwards``."""

    def __init__(self, model: Any, mixes: list[list[float]], afterwards: list[float]) -> None:
        super().__init__()
        self.mixes, self.afterwards, self.normalize = mixes, afterwards, model.normalize_adjacency
        self.propagates = max(map(len, [*mixes, afterwards])) > 1
        first, *later = (as_array(layer.weight) for layer in model.network.layers)
        self.first, self.later = _Constants(np.split(first, len(mixes))), _Constants(later)
        self.biases = _Constants(as_array(layer.bias) for layer in model.network.layers)

    def forward(self, project: Projection, edges: Edges) -> Tensor:
        pairs = zip(self.first, self.mixes)
        parts = [diffuse(edges, project(weight), mix, self.normalize) for weight, mix in pairs]
        first_bias, *biases = self.biases
        states = paddle.add_n(parts) + first_bias
        for weight, bias in zip(self.later, biases):
            states = relu(states) @ weight + bias
        return diffuse(edges, states, self.afterwards, self.normalize)


class _Convolutions(paddle.nn.Layer):
    propagates = True

    def __init__(self, model: GCN) -> None:
        super().__init__()
        layers = list(model.network.layers)
        self.normalize = model.normalize_adjacency
        self.residuals = [layer.residual for layer in layers]
        self.weights = _Constants(as_array(layer.linear.weight) for layer in layers)
        self.biases = _Constants(as_array(layer.linear.bias) for layer in layers)
        self.own = _Constants(as_array(layer.own.weight) for layer in layers if model.self_weight)

    def forward(self, project: Projection, edges: Edges) -> Tensor:
        states = None
        for depth, residual in enumerate(self.residuals):
            out = edges.hop(project(self.weights[depth]), self.normalize) + self.biases[depth]
            if len(self.own):
                out = out + project(self.own[depth])
            states = relu(out) + states if residual else relu(out)
            project = states.matmul
        return out


def static_network(model: Any) -> paddle.nn.Layer:
    # A user's subclass may compute anything, and would be served as its parent.
    if not type(model).__module__.startswith("paddle_gnn."):
        raise InputError(
            f"{type(model).__name__} cannot be exported: only this package's own models can."
        )
    if isinstance(model, GCN):
        return _Convolutions(model)
    if isinstance(model, APPNP):
        return _Perceptron(model, [[1.0]], pagerank_coefficients(model.alpha, model.hops))
    return _Perceptron(model, model.mixes(), [1.0])
