"""What explain/ and export/ need of a fitted model, so that they need not import models/."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from paddle_gnn.backend import paddle
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph import Graph
from paddle_gnn.nn.network import Inputs
from paddle_gnn.propagation.sparse import Normalization
from paddle_gnn.training.calibration import Calibration
from paddle_gnn.training.context import Context, GraphView, Nodes
from paddle_gnn.training.intervals import Intervals
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.smoothing import Smoothing
from paddle_gnn.training.task import Task
from paddle_gnn.training.threshold import Threshold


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

    def context(self, graph: Graph, known: KnownLabels | None) -> Context: ...

    def inputs(self, view: GraphView, nodes: Nodes, passes: int = 1) -> Inputs: ...


@runtime_checkable
class FittedTrees(Protocol):
    encoder: Encoder
    aggregates: Any
    forest: Any

    @property
    def calibration(self) -> Calibration: ...

    @property
    def depth(self) -> int: ...

    def context(self, graph: Graph, known: KnownLabels | None) -> Context: ...


Member = FittedNetwork | FittedTrees


class FittedModel(Protocol):
    """Its members are averaged, then smoothed, then calibrated."""

    task: Task
    classes: np.ndarray
    intervals: Intervals
    read_options: dict[str, Any]
    smoothing: Smoothing | None
    threshold: Threshold | None

    def weighted_members(self) -> Sequence[tuple[Member, float]]: ...

    @property
    def calibration(self) -> Calibration: ...

    def logits(self, graph: Graph) -> np.ndarray: ...

    def decide(self, logits: np.ndarray) -> np.ndarray: ...

    @property
    def reads_labels(self) -> bool: ...

    def known_labels(self, graph: Graph) -> KnownLabels | None: ...
