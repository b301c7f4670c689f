"""Training a network that reads known labels, without letting a node's own reach it."""

from typing import Any

import numpy as np

from paddle_gnn.backend import paddle
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.tensor_maps import to_device
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Features

_SHOWN = 0.75
_WITHOUT_LABELS = 1 / 8  # of the steps, so that it can also predict a graph that has none


def hide_labels(
    inputs: Inputs, labels: Features, rng: np.random.Generator
) -> tuple[Inputs, np.ndarray]:
    """The inputs with only some ``labels``, and which of their targets are not among those."""
    graphs: Any = inputs.graph
    rows, places = labels.take_rows(graphs[1].block.sources).to_array(), graphs[-1].block.own
    for graph in reversed(graphs[1:-1]):
        places = places if graph.block.own is None else graph.block.own[places]
    shown = rng.random(len(rows), np.float32) < _SHOWN * (rng.random() >= _WITHOUT_LABELS)
    shown[rng.choice(places)] = False  # a step needs a node to learn from
    graphs[0].labels = to_device(DenseMap(rows * shown[:, None]))
    hidden = np.flatnonzero(~shown[places])
    return inputs._replace(rows=paddle.to_tensor(hidden)), hidden
