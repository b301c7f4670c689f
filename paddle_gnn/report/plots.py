"""The report's pictures, as Matplotlib figures.

``part`` is ``"train"``, ``"val"`` or ``"test"``; by default the last of these that has nodes.
"""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from paddle_gnn._runtime.language import say
from paddle_gnn._runtime.mapped import gather
from paddle_gnn._runtime.markup import counted
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import PARTS
from paddle_gnn.models.display import largest_classes, nodes_of
from paddle_gnn.models.model import Model
from paddle_gnn.report.canvas import COLOURS, FONT_SIZE, Names, Picture, panels
from paddle_gnn.report.results import best_part, is_large, sample
from paddle_gnn.training.regression import Regression

_MOST_CLASSES = 25
_MOST_NUMBERED = 15
_MOST_POINTS = 1000
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": FONT_SIZE}


def curves(model: Model) -> Picture:
    """Loss and accuracy after each epoch, of a model fitted with ``history=True``."""
    if not model.history:
        raise InputError("This model recorded no curves. Train with fit(graph, history=True).")
    figure, both = panels((3.7, 2.4), 2)
    for axes, kind in zip(both, ("loss", "accuracy")):
        for part, colour in zip(PARTS, COLOURS):
            if values := model.history.get(f"{part}_{kind}"):
                marker = "o" if len(values) == 1 else None
                axes.plot(
                    range(1, len(values) + 1), values, c=colour, label=say(part), marker=marker
                )
        axes.set(xlabel=say("epoch"), ylabel=say(model.task.metric if kind == "accuracy" else kind))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    both[0].legend(loc="upper right", **_LEGEND)
    both[1].yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    return figure


def errors(model: Model, graph: Graph, part: str | None = None) -> Picture:
    """In regression: predicted against true values, and a histogram of their differences."""
    if not isinstance(model.task, Regression):
        raise InputError("This model predicts classes. Plot its confusion instead.")
    every, left_out, _ = model.scored_nodes(graph, part or best_part(model, graph))
    nodes = gather(every, sample(len(every), 1, _MOST_POINTS))
    truth, predicted = model.labels_of(graph, nodes), model.predict(graph, nodes)
    low, high = model.predict_interval(graph, nodes).T
    figure, (points, bars) = panels((3.4, 3), 2, left=0.9)
    is_outside = (truth < low) | (truth > high)
    points.scatter(predicted, truth, 6, np.where(is_outside, COLOURS[1], COLOURS[0]), linewidths=0)
    points.plot(*[[predicted.min(), predicted.max()]] * 2, c="0.4", ls="--", lw=1)
    some = counted(len(nodes), len(every), say("{count:,} nodes", count=len(every)))
    points.set(xlabel=say("predicted, for {nodes}", nodes=some), ylabel=say("true"))
    if bend := model.task.bend:
        points.set_xscale("symlog", linthresh=bend)
        points.set_yscale("symlog", linthresh=bend)
    bars.hist(predicted - truth, 30, color=COLOURS[0])
    bars.set(xlabel=say("predicted minus true"), ylabel=say("nodes"))
    _say_left_out(figure, left_out)
    return figure


def _require_classes(model: Model) -> None:
    if model.regression:
        raise InputError("This model predicts a number. Plot its errors instead.")


def confusion(model: Model, graph: Graph, part: str | None = None) -> Picture:
    """What the nodes of each of the largest classes were taken for, shaded by share of the row.

    With several labels per node, a cell off the diagonal counts the nodes that missed the row's
    label and wrongly got the column's.
    """
    _require_classes(model)
    part = part or best_part(model, graph)
    every, left_out, _ = model.scored_nodes(graph, part)
    nodes = gather(every, sample(len(every), len(model.classes)))
    truth = model.task.indicators(model.labels_of(graph, nodes))
    given = model.task.indicators(model.decide(model.logits(graph)[nodes]))
    shown = _largest(truth.sum(axis=0), _MOST_CLASSES)
    truth, given = (each[:, shown].astype(np.float32) for each in (truth, given))
    right = truth * given
    counts = (truth - right).T @ (given - right) + np.diag(right.sum(axis=0))
    shares = counts / np.maximum(truth.sum(axis=0), 1)[:, None]

    names = Names(model.classes[shown].tolist())
    side = float(np.clip(0.42 * len(shown), 2.6, 5))
    upright = names.width < side / len(shown)
    below = 0.6 if upright else 0.55 + 0.72 * names.width
    figure, (axes,) = panels((side, side), left=names.width + 0.5, bottom=below)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    slant: Any = {} if upright else {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(shown)), names.texts, **names.style, **slant)
    axes.set_yticks(range(len(shown)), names.texts, **names.style)
    is_cut = len(shown) < len(model.classes)
    some = counted(len(nodes), len(every), nodes_of(part, len(every)))
    axes.set_xlabel(say("predicted, for {nodes}", nodes=some))
    _say_left_out(figure, left_out)
    axes.set_ylabel(
        say("true class (the {count} largest)" if is_cut else "true class", count=len(shown))
    )
    # Where Matplotlib would put these depends on this machine's fonts.
    axes.xaxis.set_label_coords(0.5, (0.22 - below) / side)
    axes.yaxis.set_label_coords((-names.width - 0.27) / side, 0.5)
    for row, column in zip(*counts.nonzero()) if len(shown) <= _MOST_NUMBERED else ():
        colour = "white" if shares[row, column] > 0.55 else "0.15"
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "c": colour}
        axes.text(column, row, f"{counts[row, column]:.0f}", **style)
    return figure


def per_class(model: Model, graph: Graph, part: str | None = None) -> Picture:
    """Precision and recall of the largest classes."""
    part = part or best_part(model, graph)
    evaluation = model.evaluate(graph, part)
    rows = largest_classes(evaluation, _MOST_CLASSES)
    names, places = Names(row["class"] for row in rows), np.arange(len(rows))
    figure, (axes,) = panels(
        (4.5, 0.28 * len(rows) + 0.2), left=names.width + 0.25, right=0.3, top=0.35
    )
    for kind, shift, colour in zip(("precision", "recall"), (-0.19, 0.19), COLOURS):
        axes.barh(places + shift, [row[kind] or 0 for row in rows], 0.36, color=colour, label=kind)
    axes.set_yticks(places, names.texts, **names.style)
    of_all = f", for the {len(rows)} largest classes" * (len(rows) < len(model.classes))
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.4, -0.6), xlabel=f"on the {part} nodes{of_all}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0, **_LEGEND)
    _say_left_out(figure, evaluation["left_out"])
    return figure


def calibration(model: Model, graph: Graph, part: str | None = None) -> Picture:
    """How often predictions of each probability are right. A dot's size is their number."""
    _require_classes(model)
    return reliability(model.evaluate(graph, part or best_part(model, graph)))


def reliability(evaluation: dict[str, Any]) -> Picture:
    """`calibration`, from what `Model.evaluate` returned."""
    bins = evaluation["reliability"]
    figure, (axes,) = panels((3, 3), right=0.25)
    axes.plot([0, 1], [0, 1], "--", c="0.7", lw=1)
    sizes = 8 + 150 * np.sqrt(np.divide(bins["count"], max(bins["count"])))
    axes.scatter(
        bins["confidence"], bins["accuracy"], sizes, COLOURS[0], lw=0, alpha=0.8, clip_on=False
    )
    axes.set(
        xlim=(0, 1),
        ylim=(0, 1),
        xlabel=say("predicted probability"),
        ylabel=say("share that is right"),
    )
    return _in_percent(figure, axes, evaluation)


def precision_recall(model: Model, graph: Graph, part: str | None = None) -> Picture:
    """Of a rare class, as its threshold falls. A dot marks the model's own."""
    return cases(model.evaluate(graph, part or best_part(model, graph)))


def cases(evaluation: dict[str, Any]) -> Picture:
    """`precision_recall`, from what `Model.evaluate` returned."""
    if not (rare := evaluation.get("rare_class")):
        raise InputError("These nodes have no rare class. Plot the confusion instead.")
    figure, (axes,) = panels((3, 3), right=0.25)
    axes.axhline(rare["baseline"], ls="--", c="0.7", lw=1)
    axes.step(rare["curve"]["recall"], rare["curve"]["precision"], c=COLOURS[0], clip_on=False)
    if flagged := rare["found"] + rare["false_alarms"]:
        point = rare["found"] / rare["support"], rare["found"] / flagged
        axes.plot(*point, "o", c=COLOURS[1], clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=say("recall"), ylabel=say("precision"))
    return _in_percent(figure, axes, evaluation)


def _in_percent(figure: Picture, axes: Any, evaluation: dict[str, Any]) -> Picture:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])
    _say_left_out(figure, evaluation["left_out"])
    return figure


def embeddings(model: Model, graph: Graph) -> Picture:
    """Some nodes in a plane, alike ones together, coloured by true class or else by prediction.

    A large graph's nodes are placed by their logits, which are at hand.
    """
    _require_classes(model)
    logits = model.logits(graph)
    labelled = [each for part in PARTS if len(each := getattr(graph.split, part))]
    if labelled:
        share = min(_MOST_POINTS / sum(map(len, labelled)), 1)
        picks = (gather(x, sample(len(x), 1, int(share * len(x)) + 1)) for x in labelled)
        nodes = np.sort(np.concatenate(list(picks)))
        flags = model.task.indicators(model.labels_of(graph, nodes))
    else:
        nodes = sample(graph.num_nodes, 1, _MOST_POINTS)
        flags = model.task.indicators(model.decide(logits[nodes]))
    rows = logits[nodes] if is_large(graph) else model.embed(graph, nodes)
    points = _in_a_plane(rows)

    sizes = flags.sum(axis=0)
    shown = [each for each in _largest(sizes, len(COLOURS)) if sizes[each]]
    group = np.full(len(nodes), len(shown))
    for place in np.argsort(-sizes[shown]):  # of several labels, the rarest gives the colour
        group[flags[:, shown[place]]] = place
    names = Names([*model.classes[shown].tolist(), say("other")])
    figure, (axes,) = panels((5, 4), left=0.1, bottom=0.35, right=max(names.width, 0.6) + 0.6)
    size = float(np.clip(130 / len(nodes) ** 0.5, 3.5, 8))
    dots = [
        axes.plot(*points[group == place].T, "o", c=colour, ms=size, mew=0, alpha=0.8)[0]
        for place, colour in enumerate([*COLOURS[: len(shown)], "0.8"])
    ]
    dots[-1].set_zorder(1)
    listed = dots if np.any(group == len(shown)) else dots[:-1]
    legend = axes.legend(
        listed, ["-"] * len(listed), loc="upper left", bbox_to_anchor=(1, 1), **_LEGEND,
        markerscale=8 / size, handletextpad=0.1,
    )  # fmt: skip
    for label, name in zip(legend.get_texts(), names.texts):
        label.set(text=name, **names.style)  # given above, a leading underscore would hide it
    by = "{nodes}, by true class" if labelled else "{nodes}, by predicted class"
    every = say("{count:,} nodes", count=graph.num_nodes)
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.set_xlabel(say(by, nodes=counted(len(nodes), graph.num_nodes, every)))
    return figure


def _in_a_plane(rows: np.ndarray) -> np.ndarray:
    """t-SNE (van der Maaten and Hinton 2008). Principal components would pile up most classes."""
    from sklearn.manifold import TSNE

    rows = np.asarray(rows, np.float32) / max(float(np.ptp(rows, axis=0).max()), 1e-30)
    # A little noise parts equal rows, and gives a single column a second one to start from.
    noise = np.random.default_rng(0).normal(0, 1e-4, (len(rows), rows.shape[1] + 1))
    rows = np.pad(rows - rows.mean(axis=0), [(0, 0), (0, 1)]) + noise
    if len(rows) < 4:
        return rows[:, :2]
    # Four times as fast as the defaults, and classes lie as well apart.
    quick = {"max_iter": 300, "angle": 0.8, "early_exaggeration": 4, "random_state": 0}
    return TSNE(perplexity=min(15, len(rows) / 3), **quick).fit_transform(rows)


def _say_left_out(figure: Picture, left_out: int | None) -> None:
    if left_out != 0:
        words = "without {count:,} learned nodes" if left_out else "may count training nodes"
        figure.text(1, 1, say(words, count=left_out), ha="right", va="top", size=7, c="0.4")


def _largest(sizes: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-sizes, kind="stable")[:most])
