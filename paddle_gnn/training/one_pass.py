"""The gradient of a lone linear layer in one pass over its inputs.

Going forward and then backward would read a large matrix twice and write all the logits between.
Here a band of rows goes both ways while it is in the processor's cache.
"""

from itertools import pairwise

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.backend import paddle
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.internals import cpu_tensor
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.perceptron import Perceptron
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.training.targets import Targets

_BAND = 4000  # rows


def tall_inputs(network: paddle.nn.Layer, inputs: Inputs) -> DenseMap | None:
    """The features, if they are many dense rows and the network is one linear layer."""
    rows, is_linear = inputs.features, type(network) is Perceptron and len(network.layers) == 1
    return rows if is_linear and isinstance(rows, DenseMap) and rows.shape[0] > 4 * _BAND else None


def backward(network: paddle.nn.Layer, features: DenseMap, targets: Targets) -> float:
    """Gives what ``targets.backward(network(None, features))`` does."""
    parameters = network.layers[0].weight, network.layers[0].bias
    weight, bias = map(as_array, parameters)
    biases = np.tile(bias, (_BAND, 1))  # NumPy pays for each row that it broadcasts over
    gradient = buffers.empty(features.shape[0], len(bias))

    def job(first: int, last: int) -> tuple[float, np.ndarray]:
        loss, of_weight = 0.0, np.zeros_like(weight)
        for start, stop in pairwise(bands[first : last + 1]):
            rows = features.row_range(start, stop)
            logits = rows.multiply(weight)
            logits += biases[: stop - start]
            loss += targets.loss_of(slice(start, stop), logits, gradient[start:stop])
            of_weight += rows.multiply_transposed(gradient[start:stop])
        return loss, of_weight

    bands = even_bounds(len(gradient), 0, _BAND)
    losses, parts = zip(*run_blocks(job, even_bounds(len(bands) - 1, len(gradient) * weight.size)))
    # Summed as in `FusedAffine`: it starts near 0, so Adam would magnify any other rounding.
    of_bias = np.ones(len(gradient), np.float32) @ gradient
    paddle.autograd.backward(
        parameters, [cpu_tensor(sum(parts[1:], parts[0])), cpu_tensor(of_bias)]
    )
    return sum(losses)
