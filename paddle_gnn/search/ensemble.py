"""Judging probabilities on held-out nodes, and averaging those of several models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paddle_gnn.training.calibration import fit_temperature
from paddle_gnn.training.measures import Measure, Scored, standard_error
from paddle_gnn.training.task import Task

_PICKS = 12  # so the lightest member weighs a twelfth
_LEAST_GAIN = 0.999  # of the loss, for one more member to be worth its time
_FEWEST_RANKED = 20  # cases, for their ranking to say more than the Brier score


@dataclass(frozen=True, eq=False)
class Scorer:
    """``truth`` is the held-out labels. If ``balanced``, rare classes count as much as others."""

    task: Task
    truth: np.ndarray
    measure: Measure
    balanced: bool = False

    def of(self, truth: np.ndarray) -> "Scorer":
        return replace(self, truth=truth)

    @cached_property
    def _indicators(self) -> np.ndarray:
        return self.task.indicators(self.truth).astype(np.float32)

    @cached_property
    def _is_smooth(self) -> bool:
        positive = self.measure.positive
        is_few = positive is not None and np.sum(self.truth == positive) < _FEWEST_RANKED
        return bool(is_few or self.measure.name in ("accuracy", "r2"))

    def scored(self, probabilities: np.ndarray) -> Scored:
        return Scored(self.truth, self.task.decide(probabilities, 0.5), probabilities)

    def loss(self, probabilities: np.ndarray) -> float:
        """What the measure falls short by. For accuracy it is the steadier Brier score."""
        if not self._is_smooth:
            figure = self.measure.of(self.scored(probabilities))
            return 1 - figure if self.measure.sign > 0 else figure
        return self._brier(probabilities)

    def _brier(self, probabilities: np.ndarray) -> float:
        errors = weighted = probabilities - self._indicators
        if self.balanced:
            class_weights = self.task.balanced_weights(self.truth)
            weighted = errors * self.task.loss_weights(self.truth, class_weights)
        return float(np.vdot(errors, weighted)) / len(errors)

    def is_level(self, probabilities: np.ndarray, best: np.ndarray) -> bool:
        """Whether they trail the ``best`` by under a standard error."""

        def gap(rows: np.ndarray) -> float:
            scorer = self.of(self.truth[rows])
            return scorer.loss(probabilities[rows]) - scorer.loss(best[rows])

        return self.loss(probabilities) - self.loss(best) <= standard_error(gap, len(best))

    def judge(self, logits: np.ndarray, labels: np.ndarray) -> float:
        """A `loop.Judge`."""
        scorer = self.of(labels)
        return scorer.loss(scorer.calibrated(logits)[0])

    def calibrated(self, logits: np.ndarray) -> tuple[np.ndarray, float]:
        """Probabilities at the temperature that suits ``truth``, and that temperature."""
        temperature = fit_temperature(self.task, logits, self.truth)
        return self.task.probabilities(logits, temperature), temperature

    def ensemble_weights(self, members: Sequence[np.ndarray], start: int) -> dict[int, float]:
        """Greedy selection with replacement (Caruana et al. 2004), from the first ``start`` on.

        A member must also mend the probabilities: a ranking alone would not mind a constant.
        """
        picks = list(range(start))
        total = np.sum([members[pick] for pick in picks], axis=0)
        while len(picks) < _PICKS:
            best, brier = self.loss(now := total / len(picks)), self._brier(now)
            means = ((total + each) / (len(picks) + 1) for each in members)
            losses = [self.loss(each) if self._brier(each) < brier else np.inf for each in means]
            pick = int(np.argmin(losses))
            if not losses[pick] < _LEAST_GAIN * best:
                break
            picks.append(pick)
            total += members[pick]
        return {pick: count / len(picks) for pick, count in Counter(picks).most_common()}
