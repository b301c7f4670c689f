"""Which neighbours and which features led to a prediction."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle_gnn._runtime.threads import serial_blas
from paddle_gnn.errors import InputError
from paddle_gnn.explain.attribution import OTHER_NAMES, Attribution, LocalPass, WholePass
from paddle_gnn.explain.explanation import Explanation, Feature, Neighbour
from paddle_gnn.explain.linked_rows import LinkedRows
from paddle_gnn.explain.tree_attribution import TreePass
from paddle_gnn.features.categories import Categories, as_text, codes_of, values_at
from paddle_gnn.features.layout import to_dense
from paddle_gnn.features.measurements import Measurements
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.features.path_features import Routed
from paddle_gnn.features.text import Text
from paddle_gnn.graph import Graph
from paddle_gnn.training.fitted import FittedModel, FittedTrees, Member
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.regression import Regression

_IDS_AT_ONCE = 1 << 16
_MOST_SPELLED = 500  # neighbours whose short texts are split into words again


def explain(model: FittedModel, graph: Graph, node: Any, label: Any = None) -> Explanation:
    """Split the logit of ``label``, by default the likeliest, at the node with the id ``node``.

    Only the nodes within the model's reach are read. Correct and Smooth and `Auto` also predict
    the whole graph, for the probability.
    """
    index = _find_node(graph, node)
    column = None if label is None else _find_class(model, label)
    members, weights = zip(*model.weighted_members())
    is_ensemble = members[0] is not model
    if is_ensemble:
        weights = tuple(w / member.calibration.temperature for member, w in zip(members, weights))
    with serial_blas():
        known = model.known_labels(graph)
        passes = [open_pass(member, graph, np.array([index]), known) for member in members]
        logits = np.dot(weights, [each.logits[0] for each in passes])
        is_plain = not (is_ensemble or model.smoothing)
        final = passes[0].logits if is_plain else model.logits(graph)[index][None]
        chosen = model.decide(final)[0]
        if column is None:
            column = int(chosen if model.threshold else final.argmax())
        parts = [each.attribute(np.eye(1, len(logits), column)) for each in passes]

    task, classes = model.task, model.classes.tolist()
    if isinstance(task, Regression):  # in the label's own unit, or that of its logarithm
        weights = tuple(weight * task.spread for weight in weights)
        logits, probability, predicted = logits * task.spread + task.centre, None, chosen.item()
    else:
        probability = float(task.probabilities(final, *model.calibration)[0, column])
        predicted = model.classes[chosen == 1].tolist() if chosen.ndim else classes[chosen]
    linked = None
    if graph.database:
        linked = LinkedRows(known.shown_in(graph) if known else graph, index)
        for member, part, weight in zip(members, parts, weights):
            linked.add(member.encoder, weight * part.by_feature.sum(axis=0))
    features = _features(members, parts, weights, graph, index, linked)
    neighbours = _neighbours(graph, parts, weights)
    linear = all(getattr(member, "is_linear", False) for member in members)
    notes = _notes(members, linear, isinstance(task, Regression))
    if isinstance(task, Regression):
        scale = f"asinh(value / {task.bend:.4g}), much like its logarithm" if task.bend else ""
        notes.append(f"The logit is {scale or 'the value'}, before any bound.")
    if model.threshold:
        sought, cut = classes[model.threshold.positive], model.threshold.probability
        notes.append(f"The class {sought} is given from a probability of {cut:.1%}.")
    if model.smoothing and known:
        notes.append(_smoothing_note(index in known.nodes, classes[logits.argmax()]))
    return Explanation(
        node=graph.node_ids(np.array([index])).tolist()[0],
        label=classes[column],
        probability=probability,
        predicted=predicted,
        logit=float(logits[column]),
        bias=float(logits[column] - sum(feature.contribution for feature in features)),
        exact=linear and len(members) == 1 and not model.smoothing,
        neighbours=_with_rows(neighbours, linked, graph, index) if linked else neighbours,
        features=features,
        notes=notes,
        from_trees=all(isinstance(member, FittedTrees) for member in members),
    )


def open_pass(
    member: Member, graph: Graph, nodes: np.ndarray, known: KnownLabels | None
) -> LocalPass | WholePass | TreePass:
    if isinstance(member, FittedTrees):
        return TreePass(member, graph, nodes, known)
    kind = WholePass if member.depth is None else LocalPass
    return kind(member.for_explaining(), graph, nodes, known)


def _find_node(graph: Graph, node: Any) -> int:
    """Ids are compared as text, since a command line cannot tell 7 from "7"."""
    text = str(node)
    number = int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,19}", text) else None
    if graph.ids is None:
        if number is not None and 0 <= number < graph.num_nodes:
            return number
        known = f"Its ids are 0 to {graph.num_nodes - 1}."
    else:
        for start in range(0, graph.num_nodes, _IDS_AT_ONCE):
            ids = graph.ids[start : start + _IDS_AT_ONCE]
            names, wanted = ids.tolist(), number
            if ids.dtype.kind not in "iu":
                names, wanted = list(map(str, names)), text  # type: ignore[assignment]
            if wanted in names:
                return start + names.index(wanted)
        known = f"Give an id as it was read, such as {str(graph.ids[:1].tolist()[0])!r}."
    raise InputError(f"{graph.name} has no node {text!r}. {known}")


def _find_class(model: FittedModel, label: Any) -> int:
    names = list(map(str, model.classes.tolist()))
    if str(label) not in names:
        listed = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
        raise InputError(f"The model has no class {str(label)!r}. Its classes are {listed}.")
    return names.index(str(label))


def _neighbours(
    graph: Graph, parts: Sequence[Attribution], weights: Sequence[float]
) -> list[Neighbour]:
    nodes, first, positions = np.unique(
        np.concatenate([part.nodes for part in parts]), return_index=True, return_inverse=True
    )
    weighted = np.concatenate([weight * part.by_node for part, weight in zip(parts, weights)])
    values = np.bincount(positions, weighted)
    distances = np.concatenate([part.distances for part in parts])[first]
    order = np.argsort(-np.abs(values), kind="stable")[: np.count_nonzero(values)]
    columns = (graph.node_ids(nodes[order]), values[order], distances[order])
    labels = _known_labels(graph, nodes[order])
    return list(map(Neighbour, *(column.tolist() for column in columns), labels))


def _with_rows(
    own: list[Neighbour], linked: LinkedRows, graph: Graph, node: int
) -> list[Neighbour]:
    """What no row accounts for, such as having none, stays with the node."""
    assert graph.database is not None
    target, rows = graph.database.target, {k: v for k, v in linked.rows.items() if v}
    rest = sum(each.contribution for each in own) - sum(rows.values())
    found = [
        Neighbour(
            graph.node_ids(np.array([node])).tolist()[0],
            rest,
            0,
            *_known_labels(graph, np.array([node])),
        )
    ]
    for (table, row), value in rows.items():
        label = _known_labels(graph, np.array([row]))[0] if table == target else None
        found.append(Neighbour(linked.name(table, row), value, linked.steps[table, row], label))
    return sorted(found, key=lambda each: -abs(each.contribution))


def _known_labels(graph: Graph, nodes: np.ndarray) -> list[Any]:
    if graph.regression:
        return [None if np.isnan(value) else value for value in graph.labels[nodes].tolist()]
    if graph.multilabel:
        return [graph.classes[row == 1].tolist() or None for row in graph.labels[nodes]]
    classes = [*graph.classes.tolist(), None]
    return [classes[code] for code in graph.labels[nodes].tolist()]


def _features(
    members: Sequence[Member],
    parts: Sequence[Attribution],
    weights: Sequence[float],
    graph: Graph,
    node: int,
    linked: LinkedRows | None,
) -> list[Feature]:
    values = _values_of(graph, node)
    figures = {name: _written(value) for name, value in linked.values.items()} if linked else {}
    values[OTHER_NAMES[-1]] = f"{np.ptp(graph.adjacency.indptr[node : node + 2]):,}"
    totals: defaultdict[tuple[str, bool], float] = defaultdict(float)
    for member, part, weight in zip(members, parts, weights):
        names, words = [*_names(member), *OTHER_NAMES], [dict[str, str](), dict[str, str]()]
        values |= {names[each]: "no" for each in part.absent if names[each] not in values}
        # A piece that several neighbours' words share counts for the weightiest one's.
        others = part.nodes[np.argsort(np.abs(part.by_node), kind="stable")[-_MOST_SPELLED:]]
        for text in member.encoder.parts_of(Text):
            words[0] |= text.words_of_pieces([values[text.column]])
            column = as_text(graph, text.column)
            codes = codes_of(column, others[others != node])
            words[1] |= text.words_of_pieces(["", *values_at(column, codes[codes >= 0])])
        words[0] |= linked.words if linked else {}
        is_routed = [isinstance(x, Routed) for x in member.encoder.parts for _ in range(x.width)]
        is_routed += [False] * len(OTHER_NAMES)
        for row, feature in zip(*part.by_feature.nonzero()):
            name, is_own = (
                words[row].get(names[feature], names[feature]),
                not (row or is_routed[feature]),
            )
            totals[name, is_own] += float(weight * part.by_feature[row, feature])

    def value(name: str, own: bool) -> str | None:
        cells = values if own else figures
        return cells.get(name, cells.get(name.rpartition(" (")[0]))

    features = (Feature(name, v, own, value(name, own)) for (name, own), v in totals.items())
    return sorted(features, key=lambda each: -abs(each.contribution))


def _names(member: Member) -> list[str]:
    """Trees also learn from a category that a node lacks, so there the column takes its place."""
    encoder = member.encoder
    if not isinstance(member, FittedTrees):
        return encoder.names
    kinds = (type(part) for part in encoder.parts for _ in range(part.width))
    named = zip(kinds, encoder.columns, encoder.names)
    return [column if kind is Categories else name for kind, column, name in named]


def _values_of(graph: Graph, node: int) -> dict[str, str]:
    """The node's cell in each named column."""
    numbers = dict(
        zip(graph.feature_names or (), to_dense(Numbers(graph).take(np.array([node])))[0])
    )
    if graph.edge_summary is not None:
        numbers |= dict(zip(graph.edge_summary.names, graph.edge_summary.matrix[node]))
    cells = {name: _written(value) for name, value in numbers.items()}
    for name, (codes, texts) in graph.text_columns.items():
        cells[name] = str(texts[codes[node]]) if codes[node] >= 0 else "empty"
    return cells


def _written(value: float) -> str:
    return "empty" if np.isnan(value) else f"{value:,.6g}" if abs(value) < 1e6 else f"{value:,.0f}"


def _notes(members: Sequence[Member], linear: bool, regression: bool) -> list[str]:
    has_trees = [isinstance(member, FittedTrees) for member in members]
    notes = ["The logit is linear in the features, so its split is exact."] * linear
    if not linear and not all(has_trees):
        notes.append(
            "Contributions are gradient times input: they hold for small changes, and are not "
            "what removing a neighbour or a feature would do. The bias is what they leave over."
        )
    if any(has_trees):
        notes.append(
            "In trees, a contribution is what the splits on that feature add. Among neighbours, an "
            "extreme counts for those that have it, and a mean for those that pull it."
        )
    if any(member.encoder.routed for member in members):
        notes.append("A feature from further away counts for the nearest rows on its path.")
    if len(members) > 1 and not regression:
        notes.append(
            f"The logit is the weighted mean of {len(members)} models' calibrated logits. The "
            "prediction averages their probabilities instead, so this approximates it."
        )
    if not all(has_trees) and any(member.encoder.parts_of(Measurements) for member in members):
        notes.append("A standardised feature counts by its distance from the column's centre.")
    return notes


def _smoothing_note(is_known: bool, unsmoothed: Any) -> str:
    sources = "this node's own training label and others" if is_known else "training labels"
    return (
        f"The figures explain the logit before Correct and Smooth, when the likeliest class was "
        f"{unsmoothed}. The prediction and probability also draw on {sources}, which are not "
        "counted here."
    )
