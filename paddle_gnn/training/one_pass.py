"""The gradient of a lone linear layer in one pass over its inputs.

Going forward and then backward would read a large matrix twice and write the logits and their
gradient between. Here a band of rows goes both ways while it is in the processor's cache.
"""

from itertools import pairwise

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.backend import paddle
from paddle_gnn.nn.devices import as_array
from paddle_gnn.nn.fused import column_sums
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

    def job(first: int, last: int) -> tuple[float, np.ndarray, np.ndarray]:
        loss, of_weight, of_bias = 0.0, np.zeros_like(weight), np.zeros_like(bias)
        for start, stop in pairwise(bands[first : last + 1]):
            rows = features.row_range(start, stop)
            logits = rows.multiply(weight)
            logits += biases[: stop - start]
            gradient = buffers.empty(*logits.shape)
            loss += targets.loss_of(slice(start, stop), logits, gradient)
            of_weight += rows.multiply_transposed(gradient)
            of_bias += column_sums(gradient)
        return loss, of_weight, of_bias

    bands = even_bounds(features.shape[0], 0, _BAND)
    parts = run_blocks(job, even_bounds(len(bands) - 1, features.shape[0] * weight.size))
    loss, *gradients = map(sum, zip(*parts))
    paddle.autograd.backward(parameters, [cpu_tensor(np.asarray(each)) for each in gradients])
    return loss
