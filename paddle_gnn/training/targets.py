"""The labels of one batch, and its loss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import run_blocks
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.nn.devices import as_array, is_fused
from paddle_gnn.nn.internals import cpu_tensor
from paddle_gnn.training.task import Task, row_bounds


@dataclass(frozen=True, eq=False)
class Targets:
    """``shares`` has each node's share of the loss, where those are not equal."""

    task: Task
    labels: np.ndarray
    class_weights: np.ndarray | None = None
    shares: np.ndarray | None = None

    def backward(self, logits: Tensor) -> float | Tensor:
        """Send the gradient of the mean loss back through the network, and return that loss."""
        if is_fused():
            loss, gradient = self.loss(as_array(logits))
            logits.backward(cpu_tensor(gradient))
            return loss
        indicators, weights = self._tensors
        total = (self.task.tensor_loss(logits, indicators) * weights).sum()
        total.backward()
        return total.detach()

    def loss(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss of a node, and its gradient with respect to ``logits``."""
        gradient = buffers.empty(*logits.shape)

        def job(start: int, stop: int) -> float:
            return self.loss_of(rows := slice(start, stop), logits[rows], gradient[rows])

        return sum(run_blocks(job, row_bounds(logits))), gradient

    def loss_of(self, rows: slice, logits: np.ndarray, gradient: np.ndarray) -> float:
        """What these rows add to the mean loss. It fills in their ``gradient``."""
        return self.task.loss(logits, self.labels[rows], self._weights[rows], gradient)

    @cached_property
    def _weights(self) -> np.ndarray:
        even = np.full((len(self.labels), 1), 1 / len(self.labels), np.float32)
        shares = even if self.shares is None else self.shares.astype(np.float32)[:, None]
        if self.class_weights is None:
            return shares
        return shares * self.task.loss_weights(self.labels, self.class_weights)

    @cached_property
    def _tensors(self) -> tuple[Tensor, Tensor]:
        indicators = self.task.indicators(self.labels).astype(np.float32)
        return paddle.to_tensor(indicators), paddle.to_tensor(self._weights)
