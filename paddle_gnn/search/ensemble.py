"""Judging probabilities on held-out nodes, and averaging those of several models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paddle_gnn.training.calibration import fit_temperature
from paddle_gnn.training.task import Task

_PICKS = 12


@dataclass(frozen=True, eq=False)
class Scorer:
    """``truth`` is the held-out labels. If ``balanced``, rare classes count as much as others."""

    task: Task
    truth: np.ndarray
    balanced: bool = False

    @cached_property
    def _indicators(self) -> np.ndarray:
        return self.task.indicators(self.truth).astype(np.float32)

    def loss(self, probabilities: np.ndarray) -> float:
        """The Brier score, which follows accuracy with less noise."""
        errors = weighted = probabilities - self._indicators
        if self.balanced:
            class_weights = self.task.balanced_weights(self.truth)
            weighted = errors * self.task.loss_weights(self.truth, class_weights)
        return float(np.vdot(errors, weighted)) / len(errors)

    def score(self, probabilities: np.ndarray) -> float:
        return self.task.score(self.truth, self.task.decide(probabilities, 0.5))

    def calibrated(self, logits: np.ndarray) -> tuple[np.ndarray, float]:
        """Probabilities at the temperature that suits ``truth``, and that temperature."""
        temperature = fit_temperature(self.task, logits, self.truth)
        return self.task.probabilities(logits, temperature), temperature

    def ensemble_weights(self, members: Sequence[np.ndarray], start: int) -> dict[int, float]:
        """Greedy selection with replacement (Caruana et al. 2004), from the first ``start`` on."""
        picks = list(range(start))
        total = np.sum([members[pick] for pick in picks], axis=0)
        best = self.loss(total / len(picks))
        while len(picks) < _PICKS:
            losses = [self.loss((total + each) / (len(picks) + 1)) for each in members]
            pick = int(np.argmin(losses))
            if losses[pick] > 0.999 * best:
                break
            picks.append(pick)
            total += members[pick]
            best = losses[pick]
        return {pick: count / len(picks) for pick, count in Counter(picks).most_common()}
