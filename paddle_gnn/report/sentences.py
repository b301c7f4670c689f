"""A verdict's figures, and how they are put into words."""

from dataclasses import asdict, dataclass
from typing import Any

from paddle_gnn._runtime.language import say, speaking
from paddle_gnn._runtime.markup import percent, text
from paddle_gnn.explain.attribution import OTHER_NAMES
from paddle_gnn.features.encoder import PLACE
from paddle_gnn.models import display
from paddle_gnn.training.measures import RANKINGS

_FEW = 30  # nodes


@dataclass(frozen=True, repr=False)
class Verdict:
    """It prints as sentences, and `text` gives those in ``en`` or ``zh``.

    Attributes:
        measure, value, low, high: on the ``nodes`` of the ``part``, with a 95% interval.
        sought: the class that the measure is about, if it is about one.
        baseline: what ignoring the data gives. ``beats_baseline`` says so beyond chance.
        columns_alone: the measure for a model without the graph, or None.
        graph_helps: whether the model is better than that beyond chance. False if it is worse
            beyond chance, and None if it is neither.
        columns: the shares of those that matter most.
        unknown: how many nodes have a class that the model never learned.
        cases: how many nodes have a rare class, how many were found, and the false alarms.
        later_rows: the dates of linked tables whose rows were used however late they are.
    """

    part: str
    nodes: int
    measure: str
    title: str
    sought: Any
    value: float | None
    low: float | None
    high: float | None
    baseline: float | None
    beats_baseline: bool
    uses_graph: bool
    has_columns: bool
    columns_alone: float | None
    graph_helps: bool | None
    columns: dict[str, float]
    unknown: int
    cases: dict[str, Any] | None
    later_rows: list[str]

    def text(self, lang: str = "en") -> str:
        with speaking(lang):
            sentences = [
                self._result(),
                self._later_rows(),
                self._unknown(),
                self._cases(),
                self._graph(),
                self._columns(),
            ]
        return "\n".join(filter(None, sentences))

    def to_dict(self, lang: str = "en") -> dict[str, Any]:
        return asdict(self) | {"text": self.text(lang)}

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        words = text(self.text()).replace("\n", "<br>")
        return f'<p class="tex2jax_ignore mathjax_ignore">{words}</p>'

    def _figure(self, value: float | None) -> str:
        return display.figure(self.measure, value)

    def _result(self) -> str:
        name = say(self.title)
        if self.sought is not None:
            name = say("{measure} for the class {name}", measure=name, name=self.sought)
        facts = {"nodes": display.nodes_of(self.part, self.nodes), "measure": name}
        if self.value is None:
            return say(
                "The {nodes} cannot show the {measure}: it needs nodes with a class and without.",
                **facts,
            )
        figure = self._figure(self.value)
        if self.low is not None:
            ends = {"low": self._figure(self.low), "high": self._figure(self.high)}
            figure = say("{value} (95% interval {low} to {high})", value=figure, **ends)
        first = say("On {nodes}, the {measure} is {value}.", value=figure, **facts)
        by_chance = self.measure in RANKINGS
        facts = {"baseline": self._figure(self.baseline)}
        facts["trivial"] = say("a ranking by chance") if by_chance else say("one constant answer")
        if self.part == "train":
            return f"{first}\n" + say("No node was held out, so this flatters the model.")
        if self.part == "val":
            first += "\n" + say("These nodes also tuned the model, so this flatters it a little.")
        if self.beats_baseline:
            return f"{first}\n" + say("That beats {trivial}, which gives {baseline}.", **facts)
        if self._misses_baseline:
            return f"{first}\n" + say(
                "That is no better than the baseline, and in fact worse: {trivial} gives "
                "{baseline}. Do not rely on it.",
                **facts,
            )
        if self.nodes < _FEW:
            return f"{first}\n" + say(
                "So few nodes cannot show that it beats {trivial}, which gives {baseline}.", **facts
            )
        return f"{first}\n" + say(
            "Within sampling error, that is no better than the baseline: {trivial} gives "
            "{baseline}. Do not rely on it.",
            **facts,
        )

    @property
    def _misses_baseline(self) -> bool:
        if self.low is None or self.high is None or self.baseline is None:
            return False
        return not self.low <= self.baseline <= self.high

    def _later_rows(self) -> str:
        sentence = (
            "Later rows were used: {dates} set no limit. If the label is about the future, this "
            "flatters the model; name those dates with --time."
        )
        return say(sentence, dates=", ".join(self.later_rows)) if self.later_rows else ""

    def _unknown(self) -> str:
        sentence = (
            "{count:,} of them have a class that the model never learned, and count as mistakes."
        )
        return say(sentence, count=self.unknown) if self.unknown else ""

    def _cases(self) -> str:
        return display.rare_class_finding({"rare_class": self.cases})

    def _graph(self) -> str:
        if not self.beats_baseline:
            return ""
        if not self.uses_graph:
            return say("This model reads each node's own columns, and not the graph.")
        if not self.has_columns:
            return say("A node's own columns tell nothing, so all of this comes from the graph.")
        if self.columns_alone is None or self.value is None:
            return ""
        gap = abs(self.value - self.columns_alone)
        points = say("{count:.1f} points", count=100 * gap)
        facts = {"alone": self._figure(self.columns_alone)}
        facts["gap"] = self._figure(gap) if self.measure == "mae" else points
        if self.graph_helps:
            return say("The columns alone give {alone}, so the graph gains {gap}.", **facts)
        if self.graph_helps is None:
            return say("The columns alone give {alone}, so the graph adds nothing clear.", **facts)
        return say("The columns alone give {alone}: this model loses {gap} to them.", **facts)

    def _columns(self) -> str:
        names = (say(name) if name in (*OTHER_NAMES, PLACE) else name for name in self.columns)
        listed = [f"{name} ({percent(x)})" for name, x in zip(names, self.columns.values())]
        return say("What matters most: {names}.", names=", ".join(listed)) if listed else ""
