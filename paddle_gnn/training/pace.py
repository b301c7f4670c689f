"""Training against the clock."""

import math
import time
from dataclasses import dataclass

_FEWEST_STEPS = 20  # in fewer, only a linear model learns anything


class TooSlow(Exception):
    """The time allowed is too short to be worth using."""


@dataclass(frozen=True)
class Pace:
    """``deadline`` is a reading of `time.perf_counter`. An ``optional`` run may give up at once."""

    deadline: float = math.inf
    optional: bool = False

    @property
    def is_over(self) -> bool:
        return time.perf_counter() >= self.deadline

    def require_time(self, seconds_per_step: float, planned: int) -> None:
        needed = seconds_per_step * min(planned / 2, _FEWEST_STEPS)
        if self.optional and time.perf_counter() + needed > self.deadline:
            raise TooSlow
