"""What a model's result is worth: against a baseline, and against the columns alone."""

import math
from typing import Any

import numpy as np

from paddle_gnn.catalog import model_class
from paddle_gnn.errors import InputError
from paddle_gnn.explain.importance import column_shares
from paddle_gnn.features.edge_features import EdgeFeatures
from paddle_gnn.features.path_features import Routed
from paddle_gnn.features.structure import Structure
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import Split
from paddle_gnn.models.model import Model
from paddle_gnn.propagation.paths import is_timed
from paddle_gnn.report.results import best_part, is_large
from paddle_gnn.report.sentences import Verdict
from paddle_gnn.search.columns_alone import fit_columns_alone, scored, spread_sample, without_edges
from paddle_gnn.training.measures import (
    TITLES,
    Measure,
    Scored,
    advantage,
    standard_error,
)

_Z = 2.0  # standard errors on either side of a 95% interval, as the jackknife's 30 groups ask
_RANGES = {"r2": (-math.inf, 1), "mae": (0, math.inf)}  # of any other measure, 0 to 1
_LEAST_GAP = 0.001
_MOST_ATTRIBUTED = 2000
_LISTED, _LEAST_SHARE = 5, 0.02


def verdict(model: Model, graph: Graph, part: str | None = None) -> Verdict:
    """Judge a fitted model on the held-out nodes of a ``part``, by default the test nodes.

    The first call also trains a model on the columns alone, which is then saved with ``model``.
    """
    part = part or best_part(model, graph)
    evaluation = model.evaluate(graph, part)
    every, value = model.scored_nodes(graph, part).nodes, evaluation["measure"]["value"]
    ours = scored(model, graph, nodes := spread_sample(graph, every))
    measure = model.measure or Measure.choose(ours.truth, model.task.outputs)
    error = standard_error(lambda rows: measure.of(ours.take(rows)), len(nodes))
    error *= math.sqrt(len(nodes) / evaluation["nodes"])
    low, high = _interval(measure, value, error, evaluation["nodes"], ours.truth.ndim == 1)
    baseline, worst = (
        measure.baseline(ours.truth, model.task.outputs),
        low if measure.sign > 0 else high,
    )
    beats = part != "train" and worst is not None and measure.sign * (worst - baseline) > 0

    uses_graph = _uses_graph(model)
    alone = _columns_alone(model, graph) if uses_graph and part != "train" else None
    has_columns = bool(graph.num_features or graph.text_columns)
    has_columns &= alone is None or not alone.encoder.parts_of(Structure)
    theirs, helps, shares = None if uses_graph else value, None, {}
    if alone and has_columns and value is not None:
        table = without_edges(graph, Split(nodes[:0], nodes[:0], nodes))
        theirs, helps = _compared(measure, value, ours, scored(alone, table, table.split.test))
    if beats and not (is_large(graph) and uses_graph):
        shares = _shares(model, graph, nodes)
    elif beats and alone and theirs is not None:
        shares = _shares(alone, table, table.split.test)
    is_about_one = measure.positive is not None and measure.name == "average_precision"
    unknown = () if model.multilabel else evaluation.get("per_class", [])[len(model.classes) :]
    return Verdict(
        part=part,
        nodes=evaluation["nodes"],
        measure=measure.name,
        title=model.task.metric if measure.name == "accuracy" else TITLES[measure.name],
        sought=model.classes.tolist()[measure.positive] if is_about_one else None,
        value=value,
        low=low,
        high=high,
        baseline=None if math.isnan(baseline) else baseline,
        beats_baseline=bool(beats),
        uses_graph=uses_graph,
        has_columns=has_columns,
        columns_alone=theirs,
        graph_helps=helps,
        columns=shares,
        unknown=sum(row["support"] for row in unknown),
        cases=_cases(model, graph, every, evaluation.get("rare_class")),
        later_rows=_dates_passed_over(model, graph),
    )


def _uses_graph(model: Model) -> bool:
    return model.reads_labels or any(
        member.depth != 0
        or any(isinstance(x, EdgeFeatures | Structure | Routed) for x in member.encoder.parts)
        for member, _ in model.weighted_members()
    )


def _dates_passed_over(model: Model, graph: Graph) -> list[str]:
    """Of the tables whose rows are summed up whatever their dates."""
    parts = (part for member, _ in model.weighted_members() for part in member.encoder.routed)
    steps = {step for part in parts for route, *_ in part.each_route() for step in route.path}
    if (database := graph.database) is None:
        return []
    names = {step.table for step in steps if step.down and not is_timed(database, (step,))}
    names.discard(database.target)
    return [f"{name}.{column}" for name in sorted(names) for column in database.tables[name].dates]


def _compared(
    measure: Measure, value: float, ours: Scored, theirs: Scored
) -> tuple[float, bool | None]:
    """Their figure, and whether ours is better; None unless the gap is clear."""
    gain, error = advantage(measure, ours, theirs)
    least = _LEAST_GAP * (value if measure.sign < 0 else 1)
    figure = float(np.clip(value - measure.sign * gain, *_RANGES.get(measure.name, (0, 1))))
    return figure, gain > 0 if abs(gain) > max(_Z * error, least) else None


def _cases(model: Model, graph: Graph, nodes: np.ndarray, rare: Any) -> dict[str, Any] | None:
    if rare:
        return {key: rare[key] for key in ("class", "support", "found", "false_alarms")}
    if model.sought is None:
        return None
    # None of the nodes has the class, but alarms still count.
    alarms = int(np.count_nonzero(model.decide(model.logits(graph)[nodes]) == model.sought))
    name = model.classes.tolist()[model.sought]
    return {"class": name, "support": 0, "found": 0, "false_alarms": alarms}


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
    lowest, highest = _RANGES.get(measure.name, (0, 1))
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
