"""What explain/ and export/ need of a fitted model, so that they need not import models/."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from paddle_gnn.backend import paddle
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph import Graph
from paddle_gnn.nn.network import Inputs
from paddle_gnn.propagation.sparse import Normalization
from paddle_gnn.training.calibration import Calibration
from paddle_gnn.training.context import Context, GraphView, Nodes
from paddle_gnn.training.smoothing import Smoothing
from paddle_gnn.training.task import Task


class FittedNetwork(Protocol):
    network: paddle.nn.Layer
    encoder: Encoder
    device: str

    @property
    def calibration(self) -> Calibration: ...

    @property
    def depth(self) -> int | None: ...

    @property
    def normalization(self) -> Normalization: ...

    @property
    def is_linear(self) -> bool: ...

    def for_explaining(self) -> "FittedNetwork": ...

    def context(self, graph: Graph) -> Context: ...

    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs: ...


class FittedModel(Protocol):
    """Its members are averaged, then smoothed, then calibrated."""

    task: Task
    classes: np.ndarray
    half_width: float
    read_options: dict[str, Any]
    smoothing: Smoothing | None

    def weighted_members(self) -> Sequence[tuple[FittedNetwork, float]]: ...

    @property
    def calibration(self) -> Calibration: ...

    def logits(self, graph: Graph) -> np.ndarray: ...

    def known_nodes(self, graph: Graph) -> np.ndarray: ...
