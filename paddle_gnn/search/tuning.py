"""Hill climbing within each family, while the families that trail are dropped one by one."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.search.candidates import Candidate, Settings, Step
from paddle_gnn.search.families import Family
from paddle_gnn.search.folds import Fold
from paddle_gnn.search.trials import Trial, TrialRunner

_KEPT_OF_A_FAMILY = 3
# The shares of the budget that may go to the first trial, to a family's first, and to any other.
_LONGEST_FIRST = 0.6
_LONGEST_START = 0.12
_LONGEST_TRIAL = 0.3
_NEVER_DROPPED = 3
_CLOSE = 1.12
_FIRST_TO_TUNE = ("weight_decay", "scaling", "structure")


@dataclass
class Budget:
    """Seconds, or else a number of trials, in which case the clock decides nothing."""

    seconds: float
    trials: int | None
    used_trials: int = 0
    start: float = field(default_factory=time.perf_counter)

    @property
    def total(self) -> float:
        return math.inf if self.trials else self.seconds

    @property
    def left(self) -> float:
        return self.total - (time.perf_counter() - self.start)

    @property
    def progress(self) -> float:
        return self.used_trials / self.trials if self.trials else 1 - self.left / self.seconds


class Tuner:
    """``best`` has the best few trials of each family, in order."""

    def __init__(
        self, runner: TrialRunner, budget: Budget, common: Settings, report: Callable[[], None]
    ) -> None:
        self.runner, self.budget = runner, budget
        self.best: dict[Family, list[Trial]] = {}
        self.pass_seconds = 0.0
        self.retraining = False
        self._refusals: list[str] = []
        self._common, self._report = common, report
        self._rng = np.random.default_rng(common["seed"])
        self._spent: dict[Family, float] = defaultdict(float)
        self._tried: set[tuple[Family, str]] = set()
        self._momentum: dict[Family, Step | None] = {}

    @property
    def notes(self) -> list[str]:
        count = len(self._refusals)
        return [f"left out {count} candidate(s). The first: {why}" for why in self._refusals[:1]]

    def ranked(self) -> list[Trial]:
        """The best trial of each family, the best first."""
        return sorted((trials[0] for trials in self.best.values()), key=lambda trial: trial.loss)

    def begin(self, family: Family, folds: list[Fold], required: bool = False) -> None:
        candidate = family.start(self._common)
        if required or (self.budget.progress < 1 and self._affordable(candidate, folds)):
            longest = _LONGEST_START if self.best else _LONGEST_FIRST
            self._try(family, candidate, folds, longest, required)
        if not self.pass_seconds:
            start = time.perf_counter()
            candidate.logits()
            self.pass_seconds = (time.perf_counter() - start) / candidate.cost

    def climb(self, until: float) -> None:
        """Until that share of the budget is used, or no contender has a step left to try."""
        while (progress := self.budget.progress) < until:
            ranked = self.ranked()
            count = max(round(len(ranked) * (1 - progress)), _NEVER_DROPPED)
            leaders = sorted(ranked[:count], key=lambda trial: self._spent[trial.family])
            # Once the leaders have nowhere to go, close rivals may still add to the average.
            rivals = [trial for trial in ranked[count:] if trial.loss < _CLOSE * ranked[0].loss]
            if not any(self._step_from(trial) for trial in leaders + rivals):
                return

    def _step_from(self, best: Trial) -> bool:
        family = best.family
        options = list(best.fitted[0].next_steps())
        options = [options[index] for index in self._rng.permutation(len(options))]
        # Go on in a direction that helped. Otherwise, decay and scaling matter most.
        last = self._momentum.get(family)
        options.sort(key=lambda each: (each[0] != last, each[0][0] not in _FIRST_TO_TUNE))
        for step, candidate in options:
            if (family, repr(candidate.model)) not in self._tried and self._affordable(
                candidate, best.folds
            ):
                self._try(family, candidate, best.folds, _LONGEST_TRIAL)
                self._momentum[family] = None if self.best[family][0] is best else step
                return True
        return False

    def _try(
        self,
        family: Family,
        candidate: Candidate,
        folds: list[Fold],
        longest: float,
        required: bool = False,
    ) -> None:
        self._tried.add((family, repr(candidate.model)))
        known = self.best.get(family, [])
        fixed = self._fixed(candidate, folds)
        seconds = min(max(longest * self.budget.total, fixed), self._spare() - fixed / 3)
        start = time.perf_counter()
        try:
            rival = known[0].first_loss if known else math.inf
            trial = self.runner.run(family, candidate, folds, seconds, rival)
        except InputError as error:  # it diverged, or does not fit in memory
            if not self.best and required:
                raise
            self._refusals.append(str(error))
            trial = None
        self.budget.used_trials += 1
        self._spent[family] += 1 if self.budget.trials else time.perf_counter() - start
        self._tried.add((family, repr(candidate.model)))  # now with the epochs that it ran
        if trial is not None and math.isfinite(trial.loss):
            self.best[family] = sorted([*known, trial], key=lambda each: each.loss)
            del self.best[family][_KEPT_OF_A_FAMILY:]
        self._report()

    def _affordable(self, candidate: Candidate, folds: list[Fold]) -> bool:
        return self._spare() > 1.5 * self._fixed(candidate, folds)

    def _fixed(self, candidate: Candidate, folds: list[Fold]) -> float:
        """What no deadline can cut short: preparing, one epoch and judging."""
        return 3 * len(folds) * self.prediction_seconds(candidate)

    def prediction_seconds(self, candidate: Candidate) -> float:
        return candidate.cost * self.pass_seconds

    def _spare(self) -> float:
        """Seconds left, less those to predict with the leaders, to smooth, and to train anew."""
        reserve = 0.0
        for trial in self.ranked()[:4]:
            folds = len(trial.folds)
            reserve += 2 * folds * self.prediction_seconds(trial.fitted[0])
            reserve += 15 * folds * self.pass_seconds + self.retraining * trial.seconds / folds
        return self.budget.left - min(reserve, 0.2 * self.budget.total)
