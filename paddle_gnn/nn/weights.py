"""What any ``paddle.nn.Layer`` has learned, as NumPy arrays by name."""

import numpy as np

from paddle_gnn.backend import paddle
from paddle_gnn.errors import InputError
from paddle_gnn.nn.devices import as_array

Weights = dict[str, np.ndarray]


def get_weights(network: paddle.nn.Layer) -> Weights:
    """Copies of its parameters and buffers."""
    return {name: np.array(as_array(value)) for name, value in network.state_dict().items()}


def set_weights(network: paddle.nn.Layer, weights: Weights) -> None:
    """Unlike ``set_state_dict``, it refuses weights of other names or shapes."""
    tensors = network.state_dict()
    for name in sorted(tensors.keys() | weights.keys()):
        ours, theirs = (
            f"shape {list(each[name].shape)}" if name in each else "nothing"
            for each in (tensors, weights)
        )
        if ours != theirs:
            raise InputError(
                f"The network is not the one that was trained: for {name} it has {ours}, and the "
                f"trained one had {theirs}."
            )
    for name, tensor in tensors.items():
        tensor.set_value(weights[name])
