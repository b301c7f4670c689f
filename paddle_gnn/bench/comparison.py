"""One model on one graph: every side warmed up, then timed in alternating order."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median
from typing import Any

from paddle_gnn.bench.graphs import Workload
from paddle_gnn.bench.plan import SIDES, SPEEDUPS, USUAL_MODELS, Plan, Settings, equal_settings
from paddle_gnn.bench.process import SideFailed, SideProcess
from paddle_gnn.errors import notify

Row = dict[str, Any]

PHASES = ("build", "prepare", "train", "predict")
_CLOSE_ENOUGH = 0.005


@dataclass(eq=False)
class Entrant:
    """A side with one recipe. Its runs count in each of its ``views``."""

    side: str
    recipe: str
    job: str
    settings: Settings
    views: tuple[str, ...]
    runs: list[Row] = field(default_factory=list)
    failure: str | None = None


class Comparison:
    def __init__(
        self, plan: Plan, model: str, graph: Workload, processes: dict[str, SideProcess]
    ) -> None:
        self.plan, self.model, self.graph, self.processes = plan, model, graph, processes
        sgc_only = ("recipe", "convergence")
        self.views = [view for view in plan.views if model == "sgc" or view not in sgc_only]
        self.entrants: list[Entrant] = []

    def run(self) -> None:
        if not self.views:
            return
        self._enter_sides()
        timed = [each for each in self.entrants if set(each.views) - {"convergence"}]
        for repeat in range(self.plan.repeats):
            notify(f"{self.model} on {self.graph.name}: run {repeat + 1} of {self.plan.repeats}")
            for entrant in reversed(timed) if repeat % 2 else timed:
                if reply := self._ask(entrant, self.graph.folder, repeat):
                    entrant.runs.append(reply)

    def _enter_sides(self) -> None:
        model, plan = self.model, self.plan
        own_views = ("own", "recipe", "convergence")
        ours = self._enter("ours", "ours", model, plan.own_settings(model), own_views)
        paper = self._peer_settings()
        self._enter("ours", "ours", model, equal_settings(model, paper), ("equal",))
        tuned = {"speedups": self._speedups(paper)}
        if ours and model == "sgc":
            self._enter_our_recipe_on_pytorch(ours, tuned)
        for side in list(SIDES)[1:] if model in USUAL_MODELS else ("torch", "pyg"):
            extra = {"torch": ("recipe", "convergence"), "pgl": ("convergence",)}.get(side, ())
            settings = paper | tuned if side == "torch" else paper
            self._enter(side, "paper", model, settings, ("own", "equal", *extra))

    def _enter(
        self, side: str, recipe: str, job: str, settings: Settings, views: tuple[str, ...]
    ) -> Entrant | None:
        entrant = Entrant(side, recipe, job, settings, tuple(v for v in views if v in self.views))
        if side not in self.processes or not entrant.views:
            return None
        self.entrants.append(entrant)
        # Which kernels we compile can depend on the epochs; the peers' do not.
        shorter: Settings = {} if side == "ours" else {"epochs": 3}
        self._ask(entrant, self.graph.warm_up, **shorter)
        return entrant

    def _enter_our_recipe_on_pytorch(self, ours: Entrant, tuned: Settings) -> None:
        views = ("recipe", "convergence")
        wanted = "torch" in self.processes and set(views) & set(self.views)
        # The recipe depends on the graph, so ask what it came to.
        if wanted and (reply := self._ask(ours, self.graph.folder)):
            settings = reply["settings"] | {"normalize_rows": reply["settings"]["scaling"] == "row"}
            self._enter("torch", "ours", "sgc_with_our_recipe", settings | tuned, views)

    def _peer_settings(self) -> Settings:
        """Tuned on the validation nodes, off the clock. A large graph gets the paper's."""
        candidates = self.plan.peer_candidates(self.model, self.graph.non_negative)
        peers = [side for side in SIDES if side != "ours" and side in self.processes]
        if not peers or not self.graph.small or len(candidates) == 1:
            return candidates[0]
        notify(f"{self.model} on {self.graph.name}: tuning the peers' settings")

        def val_accuracy(settings: Settings) -> float:
            entrant = Entrant(peers[0], "paper", self.model, settings, ())
            reply = self._ask(entrant, self.graph.folder)
            return reply["val_accuracy"] if reply else 0.0

        return max(candidates, key=val_accuracy)

    def _speedups(self, paper: Settings) -> list[str]:
        """Those that make PyTorch faster here, at no cost in accuracy. Tried off the clock."""
        if "torch" not in self.processes or self.model not in USUAL_MODELS:
            return []
        notify(f"{self.model} on {self.graph.name}: trying PyTorch's speed-ups")
        brief = paper if self.graph.small else paper | {"epochs": min(paper["epochs"], 10)}

        def trial(speedups: list[str]) -> list[Row]:
            request = {"folder": str(self.graph.folder), "job": self.model, "seed": 0}
            settings, runs = brief | {"speedups": speedups}, 3 if self.graph.small else 1
            try:
                return [
                    self.processes["torch"].ask(**request, settings=settings) for _ in range(runs)
                ]
            except SideFailed:  # as without a C++ compiler
                return []

        def seconds(runs: list[Row], phases: tuple[str, ...]) -> float:
            return min(sum(run["phases"][phase] for phase in phases) for run in runs)

        chosen, best = list[str](), trial([])
        for name, phases in SPEEDUPS.items() if best else ():
            if name == "graph kernel" and self.model != "sgc":
                continue
            runs = trial([*chosen, name])
            keeps = runs and runs[0]["val_accuracy"] > best[0]["val_accuracy"] - _CLOSE_ENOUGH
            if keeps and seconds(runs, phases) < seconds(best, phases):
                chosen, best = [*chosen, name], runs
        return chosen

    def _ask(
        self, entrant: Entrant, folder: Path, seed: int = 0, curve: bool = False, **changes: Any
    ) -> Row | None:
        if entrant.failure:
            return None
        request = {"folder": str(folder), "job": entrant.job, "seed": seed, "curve": curve}
        try:
            return self.processes[entrant.side].ask(**request, settings=entrant.settings | changes)
        except SideFailed as error:
            entrant.failure = str(error)
            notify(f"skipping {SIDES[entrant.side]} on {self.graph.name}: {error}")
            return None

    def _heading(self, entrant: Entrant) -> Row:
        where = {"graph": self.graph.name, "model": self.model}
        return where | {"side": entrant.side, "recipe": entrant.recipe}

    def results(self) -> list[Row]:
        rows = []
        for view in (view for view in self.views if view != "convergence"):
            finished = [each for each in self.entrants if view in each.views and not each.failure]
            found: list[Row] = [
                self._heading(each) | {"view": view} | _summary(each.runs) for each in finished
            ]
            ours = next((row["seconds"] for row in found if row["side"] == "ours"), None)
            rows += [row | {"times_ours": ours and row["seconds"] / ours} for row in found]
        return rows

    def convergence(self) -> list[Row]:
        """Untimed runs that measure the validation accuracy after every epoch."""
        rows = []
        for entrant in (each for each in self.entrants if "convergence" in each.views):
            if reply := self._ask(entrant, self.graph.folder, curve=True):
                curve = reply["val_curve"]
                rows.append(self._heading(entrant) | epochs_needed(curve) | {"val_curve": curve})
        return rows

    def skipped(self) -> list[Row]:
        failed = (each for each in self.entrants if each.failure)
        return [self._heading(each) | {"reason": each.failure} for each in failed]


def epochs_needed(curve: list[float]) -> Row:
    """The first epoch within 0.5 points of the last one's accuracy, and the first to stay so."""
    close = [accuracy >= curve[-1] - _CLOSE_ENOUGH - 1e-6 for accuracy in curve]
    last_miss = max((epoch for epoch, good in enumerate(close, 1) if not good), default=0)
    return {"reached": close.index(True) + 1, "stays": last_miss + 1, "epochs": len(curve)}


def _summary(runs: list[Row]) -> Row:
    seconds, peaks = [run["seconds"] for run in runs], [run["peak_bytes"] for run in runs]
    return {
        "seconds": median(seconds),
        "all_seconds": seconds,
        "phases": {phase: median(run["phases"][phase] for run in runs) for phase in PHASES},
        "peak_bytes": None if None in peaks else max(peaks),
        "val_accuracy": mean(run["val_accuracy"] for run in runs),
        "test_accuracy": mean(run["test_accuracy"] for run in runs),
        "settings": runs[0]["settings"],
    }
