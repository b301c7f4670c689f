"""What is predicted. A task has the loss, the link from logits to probabilities, and the score."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.backend import Tensor
from paddle_gnn.training import metrics

_CACHED_CELLS = 1 << 17


@dataclass(frozen=True)
class Task(ABC):
    """``outputs`` is the number of logits. Labels are as in `Graph.labels`."""

    outputs: int
    name: ClassVar[str]
    metric: ClassVar[str]

    @abstractmethod
    def indicators(self, labels: np.ndarray) -> np.ndarray:
        """[n, outputs]: what the link should give, such as 1 for a node's class."""

    def balanced_weights(self, labels: np.ndarray) -> np.ndarray:
        """What a member of each class must weigh for rare classes to count as much as others."""
        raise NotImplementedError(f"{self.name} has no classes")

    def loss_weights(self, labels: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
        """[n, 1] or [n, outputs]: the weight of each node's loss, or of each cell's."""
        raise NotImplementedError(f"{self.name} has no classes")

    @abstractmethod
    def prior(self, labels: np.ndarray, class_weights: np.ndarray | None) -> np.ndarray:
        """The best logits that ignore the inputs. Starting there saves the epochs to find them."""

    @abstractmethod
    def loss(
        self, logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, gradient: np.ndarray
    ) -> float:
        """The weighted sum of the losses. It fills in their ``gradient`` in the same pass."""

    @abstractmethod
    def tensor_loss(self, logits: Tensor, indicators: Tensor) -> Tensor:
        """The loss of each cell, in Paddle's operations."""

    @abstractmethod
    def link(self, logits: np.ndarray) -> None:
        """Turn them into probabilities, in place."""

    @abstractmethod
    def tensor_link(self, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def logits(self, probabilities: Any, log: Callable[[Any], Any] = np.log) -> Any:
        """The inverse of the link. With ``paddle.log``, it takes tensors."""

    @abstractmethod
    def decide(self, scores: np.ndarray, threshold: float = 0.0) -> np.ndarray:
        """Labels, from logits; or from probabilities, with a ``threshold`` of a half."""

    @abstractmethod
    def named(self, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """As `Model.predict` returns them."""

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """How sure each decision is: one for each node, or one for each node and class."""
        raise NotImplementedError(f"{self.name} has no classes")

    @abstractmethod
    def margins(self, logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """How far each node's answer stands out, with a minus where it is wrong."""

    def probabilities(
        self, logits: np.ndarray, temperature: float = 1.0, label_noise: float = 0.0
    ) -> np.ndarray:
        """The link of ``logits / temperature``, with a share of ``label_noise`` spread evenly."""
        out = np.empty_like(logits, np.float32, subok=False)

        def fill(start: int, stop: int) -> None:
            block = np.multiply(logits[start:stop], np.float32(1 / temperature), out[start:stop])
            self.link(block)
            if label_noise:
                block *= np.float32(1 - label_noise)
                block += np.float32(label_noise / self.outputs)

        run_blocks(fill, row_bounds(logits))
        return out

    def score(self, truth: np.ndarray, predicted: np.ndarray) -> float:
        """The ``metric``, which is 1 at best."""
        return metrics.accuracy(truth, predicted)


def row_bounds(matrix: np.ndarray) -> list[int]:
    """Of blocks that stay in the cache."""
    return even_bounds(len(matrix), 0, 1 + _CACHED_CELLS // matrix.shape[1])
