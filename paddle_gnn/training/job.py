"""One run of training."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from paddle_gnn.graph.splits import Split
from paddle_gnn.training.context import Context
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.loop import Judge
from paddle_gnn.training.pace import Pace
from paddle_gnn.training.targets import Targets
from paddle_gnn.training.task import Task
from paddle_gnn.training.tasks import task_of


@dataclass(frozen=True)
class Job:
    """The nodes, their labels, what to record, when to give up, and which epoch to keep."""

    context: Context
    split: Split
    labels: np.ndarray
    watched: tuple[str, ...] = ()  # the parts of the split to measure after each epoch
    balanced: bool = False
    pace: Pace = field(default_factory=Pace)
    judge: Judge | None = None

    @property
    def parts(self) -> list[str]:
        """Those of the split that training reads."""
        return sorted({"train", *self.watched, *["val"] * bool(self.judge)})

    def targets(self, nodes: np.ndarray, shares: np.ndarray | None = None) -> Targets:
        return Targets(self._task, self.labels[nodes], self._class_weights, shares)

    @cached_property
    def known(self) -> KnownLabels:
        """Those of the training nodes."""
        train = self.split.train
        return KnownLabels.of(self._task, train, self.labels[train], self.context.graph.num_nodes)

    @cached_property
    def _task(self) -> Task:
        return task_of(self.context.graph)

    @cached_property
    def _class_weights(self) -> np.ndarray | None:
        return self._task.balanced_weights(self.labels[self.split.train]) if self.balanced else None
