"""Hill climbing within each family, which gets time by how near it is to the best."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.search.candidates import Candidate, NetworkCandidate, Settings, Step
from paddle_gnn.search.families import MANY_LABELS, Family
from paddle_gnn.search.folds import Fold
from paddle_gnn.search.trials import Trial, TrialRunner
from paddle_gnn.training.pace import Pace, TooSlow

_KEPT_OF_A_FAMILY = 3  # the runners-up may still add to the average
# The shares of the budget that a trial may take. SGC's first must end well, since it may be the
# only one. A family's first leaves time for eight others, and a later one for two more steps.
_LONGEST_FIRST, _LONGEST_START, _LONGEST_TRIAL = 0.6, 0.12, 0.3
# A family whose loss is higher than the best by this share gets 1/e of the best one's time.
_NEAR = 0.08
_HOPELESS = 3 * _NEAR  # and one that trails by this gets none
_USUAL_MEMBERS = 4
# With few labels a model errs by its variance, and with many by its bias.
_FIRST_WITH_FEW_LABELS = [
    ("weight_decay", -1),
    ("weight_decay", 1),
    ("scaling", 0),
    ("structure", 0),
]
_FIRST_WITH_MANY = [
    ("hops", 1),
    ("epochs", 1),
    ("neighbour_labels", -1),
    ("lr", -1),
    ("weight_decay", -1),
    ("scaling", 0),
]
# Correct and Smooth takes 30 hops, of which some are one column wide.
SMOOTHING_PASSES = 25
_MOST_RESERVED = 0.25  # of the budget, for combining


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
        self._too_slow = math.inf  # the least cost of a network that gave up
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

    def is_promising(self, family: Family) -> bool:
        if family.follows is None:
            return True
        return any(self._gap(each) < _HOPELESS for each in self.best.get(family.follows, []))

    def _gap(self, trial: Trial) -> float:
        return trial.loss / max(self.ranked()[0].loss, 1e-12) - 1

    def begin(self, family: Family, folds: list[Fold], required: bool = False) -> None:
        candidate = family.start(self._common)
        is_hopeless = isinstance(candidate, NetworkCandidate) and not candidate.model.is_linear
        is_hopeless &= candidate.prediction_seconds(1) >= self._too_slow
        if required or (self._affordable(candidate, folds) and not is_hopeless):
            longest = _LONGEST_START if self.best else _LONGEST_FIRST
            self._try(family, candidate, folds, longest, required)
        if not self.pass_seconds:
            start = time.perf_counter()
            candidate.logits()
            self.pass_seconds = (time.perf_counter() - start) / candidate.prediction_seconds(1)

    def climb(self, until: float) -> None:
        """Until that share of the budget is used, or no contender has a step left to try."""
        while self.budget.progress < until:
            contenders = [each for each in self.ranked() if self._gap(each) < _HOPELESS]
            contenders.sort(key=self._claim)
            if not any(self._step_from(trial) for trial in contenders):
                return

    def _claim(self, best: Trial) -> float:
        """The lowest goes next. A step often takes twice as long as the trial that it leaves.

        A family's first trial says little, so its gap counts only once it has had a step.
        """
        step = 0 if self.budget.trials else 2 * best.seconds
        gap = self._gap(best) if best.family in self._momentum else 0
        return (self._spent[best.family] + step) * math.exp(gap / _NEAR)

    def _step_from(self, best: Trial) -> bool:
        family = best.family
        options = list(best.fitted[0].next_steps())
        options = [options[index] for index in self._rng.permutation(len(options))]
        # Go on in a direction that helped, or that the deadline cut off.
        last = ("epochs", 1) if best.fitted[0].was_cut_short else self._momentum.get(family)
        is_many = len(self.runner.folds[0].train) >= MANY_LABELS
        first = [last, *(_FIRST_WITH_MANY if is_many else _FIRST_WITH_FEW_LABELS)]
        options.sort(key=lambda each: [*first, each[0]].index(each[0]))
        for step, candidate in options:
            is_new = (family, repr(candidate.model)) not in self._tried
            # With under half of the time that its parent took, it would only be a worse copy.
            if (
                is_new
                and self._affordable(candidate, best.folds)
                and 2 * self._spare() > best.seconds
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
        seconds = max(seconds, _LONGEST_START * self.budget.total) if required else seconds
        start = time.perf_counter()
        pace = Pace(start + seconds / len(folds), optional=not required)
        try:
            rival = known[0].first_loss if known else math.inf
            trial = self.runner.run(family, candidate, folds, pace, rival)
        except TooSlow:
            if isinstance(candidate, NetworkCandidate) and not known:
                self._too_slow = min(self._too_slow, candidate.prediction_seconds(1))
            trial = None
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
        """With half as much again for further epochs."""
        return self.budget.progress < 1 and self._spare() > 1.5 * self._fixed(candidate, folds)

    def _fixed(self, candidate: Candidate, folds: list[Fold]) -> float:
        """What no deadline can cut short: preparing, one epoch and judging."""
        return 3 * len(folds) * self.prediction_seconds(candidate)

    def prediction_seconds(self, candidate: Candidate) -> float:
        return candidate.prediction_seconds(self.pass_seconds)

    def _spare(self) -> float:
        """Seconds left, less those to predict with the leaders, to smooth, and to train anew."""
        folds, leaders = len(self.runner.folds), self.ranked()[:_USUAL_MEMBERS]
        reserve = (2 * folds + 1) * SMOOTHING_PASSES * self.pass_seconds
        for trial in leaders:
            reserve += folds * self.prediction_seconds(trial.fitted[0])
            reserve += self.retraining * trial.seconds / folds
        return self.budget.left - min(reserve, _MOST_RESERVED * self.budget.total)
