"""What a model's result is worth, in a few plain sentences."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from paddle_gnn._runtime.language import say, speaking
from paddle_gnn._runtime.markup import percent, text
from paddle_gnn.catalog import model_class
from paddle_gnn.errors import InputError
from paddle_gnn.explain.attribution import OTHER_NAMES
from paddle_gnn.explain.importance import column_shares
from paddle_gnn.features.edge_features import EdgeFeatures
from paddle_gnn.features.encoder import PLACE
from paddle_gnn.features.structure import Structure
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import Split
from paddle_gnn.models import display
from paddle_gnn.models.model import Model
from paddle_gnn.report.results import best_part, is_large
from paddle_gnn.search.columns_alone import fit_columns_alone, scored, spread_sample, without_edges
from paddle_gnn.training.measures import RANKINGS, TITLES, Measure, advantage, standard_error

_Z = 2.0  # standard errors on either side of a 95% interval, as the jackknife's 30 groups ask
_FEW = 30  # nodes
_LEAST_GAP = 0.001
_MOST_ATTRIBUTED = 2000
_LISTED, _LEAST_SHARE = 5, 0.02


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

    def text(self, lang: str = "en") -> str:
        with speaking(lang):
            sentences = [
                self._result(),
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
        if self.beats_baseline:
            return f"{first}\n" + say("That beats {trivial}, which gives {baseline}.", **facts)
        if self.nodes < _FEW:
            return f"{first}\n" + say(
                "So few nodes cannot show that it beats {trivial}, which gives {baseline}.", **facts
            )
        return f"{first}\n" + say(
            "Within sampling error, that is no better than the baseline: {trivial} gives "
            "{baseline}. Do not rely on it.",
            **facts,
        )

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


def verdict(model: Model, graph: Graph, part: str | None = None) -> Verdict:
    """Judge a fitted model on the held-out nodes of a ``part``, by default the test nodes.

    The first call also trains a model on the columns alone, which is then saved with ``model``.
    """
    part = part or best_part(model, graph)
    evaluation = model.evaluate(graph, part)
    every, value = model.scored_nodes(graph, part).nodes, evaluation["measure"]["value"]
    ours = scored(model, graph, nodes := spread_sample(graph, every))
    measure = model.measure or Measure.choose(ours.truth, model.task.outputs)
    outputs, shrinking = model.task.outputs, math.sqrt(len(nodes) / evaluation["nodes"])
    error = shrinking * standard_error(lambda rows: measure.of(ours.take(rows)), len(nodes))
    low, high = _interval(measure, value, error, evaluation["nodes"], ours.truth.ndim == 1)
    baseline = measure.baseline(ours.truth, outputs)
    beats = part != "train" and low is not None and high is not None
    beats = beats and (high < baseline if measure.sign < 0 else low > baseline)  # type: ignore[operator]

    uses_graph = model.reads_labels or any(
        member.depth != 0
        or member.encoder.parts_of(EdgeFeatures)
        or member.encoder.parts_of(Structure)
        for member, _ in model.weighted_members()
    )
    alone = _columns_alone(model, graph) if uses_graph and part != "train" else None
    has_columns = bool(graph.num_features or graph.text_columns)
    has_columns &= alone is None or not alone.encoder.parts_of(Structure)
    theirs, helps, shares = None if uses_graph else value, None, {}
    if alone and has_columns and value is not None:
        table = without_edges(graph, Split(nodes[:0], nodes[:0], nodes))
        gain, error = advantage(measure, ours, scored(alone, table, table.split.test))
        least = _LEAST_GAP * (value if measure.sign < 0 else 1)
        theirs, helps = (
            value - measure.sign * gain,
            gain > 0 if abs(gain) > max(_Z * error, least) else None,
        )
    if beats and not (is_large(graph) and uses_graph):
        shares = _shares(model, graph, nodes)
    elif beats and alone and theirs is not None:
        shares = _shares(alone, table, table.split.test)
    cases = evaluation.get("rare_class")
    if model.sought is not None and not cases:  # none has it, but alarms still count
        alarms = np.count_nonzero(model.decide(model.logits(graph)[every]) == model.sought)
        name = model.classes.tolist()[model.sought]
        cases = {"class": name, "support": 0, "found": 0, "false_alarms": int(alarms)}
    is_about_one = measure.positive is not None and measure.name == "average_precision"
    return Verdict(
        part,
        evaluation["nodes"],
        measure.name,
        model.task.metric if measure.name == "accuracy" else TITLES[measure.name],
        model.classes.tolist()[measure.positive] if is_about_one else None,
        value,
        low,
        high,
        None if math.isnan(baseline) else baseline,
        bool(beats),
        uses_graph,
        has_columns,
        theirs,
        helps,
        shares,
        sum(row["support"] for row in evaluation.get("per_class", [])[outputs:])
        * (not model.multilabel),
        cases and {key: cases[key] for key in ("class", "support", "found", "false_alarms")},
    )


def _interval(
    measure: Measure, value: float | None, error: float, nodes: int, one_label: bool
) -> tuple[float | None, float | None]:
    """Accuracy has Wilson's, which stays wide where a few nodes all happen to be right."""
    if value is None or math.isnan(error):
        return None, None
    if measure.name == "accuracy" and one_label:
        room = _Z**2 / nodes
        error = math.sqrt(value * (1 - value) / nodes + room / nodes / 4) / (1 + room)
        value = (value + room / 2) / (1 + room)
    lowest, highest = {"r2": (-math.inf, 1), "mae": (0, math.inf)}.get(measure.name, (0, 1))
    return max(value - _Z * error, lowest), min(value + _Z * error, highest)


def _columns_alone(model: Model, graph: Graph) -> Model | None:
    """None without columns, or where the nodes that the model learned from are not at hand."""
    if not (graph.num_features or graph.text_columns):
        return None
    if model.columns_alone is None:
        seen = model.seen_in(graph)
        try:
            alone = (
                fit_columns_alone(model, graph, seen.train, seen.val) if len(seen.train) else None
            )
        except InputError:  # too few of them are
            return None
        if alone is None or not np.array_equal(alone.classes, model.classes):
            return None
        model.columns_alone = alone.state() | {"provenance": None}
    alone = model_class(model.columns_alone["name"]).from_state(model.columns_alone)
    try:
        alone.encoder.reader(without_edges(graph, Split(np.arange(1), np.arange(0), np.arange(0))))
    except InputError:  # it reads a column that the model does not, and that this graph lacks
        return alone if alone.encoder.parts_of(Structure) else None
    return alone


def _shares(model: Model, graph: Graph, nodes: np.ndarray) -> dict[str, float]:
    nodes = spread_sample(graph, nodes, _MOST_ATTRIBUTED)
    try:
        shares = column_shares(model, graph, nodes, model.labels_of(graph, nodes))
    except InputError:  # no room
        return {}
    least = min(_LEAST_SHARE, max(shares.values(), default=0) / 2)
    return {name: share for name, share in [*shares.items()][:_LISTED] if share >= least}
