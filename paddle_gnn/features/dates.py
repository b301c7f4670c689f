"""A column of dates: the time as a number, and its place in the day, the week and the year."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from paddle_gnn.features.categories import as_text, batches_of, codes_of, count_cells, some_values
from paddle_gnn.features.evidence import CERTAIN, Differences, Sample
from paddle_gnn.features.kind import Reader
from paddle_gnn.graph import Graph
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.dates import DAY, are_dates, find_order, parse_dates
from paddle_gnn.propagation.dense import DenseMap

CYCLES = {"time of day": DAY, "day of the week": 7 * DAY, "time of year": 365.2425 * DAY}
FARTHEST = 50.0  # spreads from the centre, so that a slip in a year is bounded
# Far from the other dates, those outside 1901 to 2098 and the start of 1970 mean "none".
USUAL_RANGE = (-69 * CYCLES["time of year"], 129 * CYCLES["time of year"])


@dataclass(frozen=True, eq=False)
class Dates:
    """``(seconds - centre) / spread``, then a sine and a cosine for each of the ``cycles``.

    An empty cell gives zeros, as does a placeholder such as 9999-12-31. If ``marks_empty``, a last
    feature is 1 for those.
    """

    kind: ClassVar[str] = "dates"
    column: str
    order: str | None
    centre: float
    spread: float
    cycles: list[str]
    marks_empty: bool

    @classmethod
    def fit(cls, graph: Graph, name: str) -> "Dates | None":
        column = graph.text_columns[name]
        if not are_dates(some_values(column)):
            return None
        given = graph.read_options.get("date_orders", {}).get(name)
        order = given or find_order(batches_of(column), None, f"The column {name!r}")
        seconds, cells = _seconds(column, order)[:-1], count_cells(column)
        known = np.isfinite(seconds) & (cells > 0)
        if not known.any() or not np.ptp(distinct := np.unique(seconds[known])):
            return None
        # Each distinct date counts once here, so that a placeholder has no say however common.
        low, middle, high = np.percentile(distinct, [10, 50, 90], method="nearest")
        known &= (np.abs(seconds - middle) <= 4 * (high - low)) | (high == low)
        centre = np.average(seconds[known], weights=cells[known])
        spread = np.average((seconds[known] - centre) ** 2, weights=cells[known]) ** 0.5
        # A cycle must come round twice, or it only restates the trend.
        cycles = [each for each, period in CYCLES.items() if high - low > 1.6 * period]
        marks_empty = bool(cells[known].sum() < 0.99 * graph.num_nodes)
        return cls(name, order, float(centre), float(spread), cycles, marks_empty)._helpful(graph)

    def _helpful(self, graph: Graph) -> "Dates":
        """With the cycles that differ between the classes of the training nodes."""
        if not len(graph.split.train):
            return replace(self, cycles=[])
        read = self.reader(graph, [])
        found = Differences.of(
            Sample.training(graph), lambda rows: read(rows, np.empty(0)).to_array()
        )
        scores = found.scores[1 : 1 + 2 * len(self.cycles)].reshape(-1, 2).max(axis=1, initial=0)
        return replace(self, cycles=[c for c, z in zip(self.cycles, scores) if z > CERTAIN - 2])

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.cycles) + self.marks_empty

    def names(self, numeric: list[str]) -> list[str]:
        cycles = [f"{self.column} ({cycle})" for cycle in self.cycles for _ in range(2)]
        return [self.column, *cycles, *[f"{self.column} (known or not)"] * self.marks_empty]

    def reader(self, graph: Graph, notes: list[str]) -> Reader:
        column = as_text(graph, self.column)
        order = graph.read_options.get("date_orders", {}).get(self.column, self.order)
        order = find_order(batches_of(column), order, f"The column {self.column!r}")
        seconds = _seconds(column, order)
        if unread := int(count_cells(column) @ np.isnan(seconds[:-1])):
            notes.append(f"took {unread:,} cell(s) of {self.column!r} that are no dates as empty")
        return lambda rows, _: DenseMap(self.encode(seconds[codes_of(column, rows)]))

    def encode(self, seconds: np.ndarray) -> np.ndarray:
        time = (seconds - self.centre) / self.spread
        is_usual = (seconds > USUAL_RANGE[0]) & (seconds < USUAL_RANGE[1]) & (seconds != 0)
        known, time = is_usual | (np.abs(time) < 10), time.clip(-FARTHEST, FARTHEST)
        angles = [2 * np.pi * (seconds / CYCLES[cycle] % 1) for cycle in self.cycles]
        waves = [np.sqrt(2) * wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        features = np.where(known[:, None], np.column_stack([time, *waves]), 0)
        return np.column_stack([features, *[~known] * self.marks_empty]).astype(np.float32)


def _seconds(column: TextColumn, order: str | None) -> np.ndarray:
    """Of each value, and a last NaN for the code of an empty cell."""
    return np.concatenate([*(parse_dates(each, order) for each in batches_of(column)), [np.nan]])
