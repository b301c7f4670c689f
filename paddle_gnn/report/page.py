"""``report.html``: one file with no script, which loads nothing."""

from importlib.resources import files
from typing import Any

import numpy as np

from paddle_gnn._runtime.files import PathLike, atomic_path
from paddle_gnn._runtime.language import say, speaking
from paddle_gnn._runtime.mapped import gather
from paddle_gnn._runtime.markup import Markup, counted, facts, percent, table, text
from paddle_gnn._runtime.version import __version__
from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import is_labelled
from paddle_gnn.models import display
from paddle_gnn.models.model import Model
from paddle_gnn.report import plots
from paddle_gnn.report.results import describe_run, is_large, sample
from paddle_gnn.report.schema_plot import schema
from paddle_gnn.report.verdict import verdict
from paddle_gnn.summary import degree_summary, homophily

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_ARROWS = "An arrow leads from a column to the table that it names. Blue rows are predicted."
_OPEN_ROWS = 25
_MOST_CLASSES = 1000
_UNCERTAIN_NODES = _TOP_OF_THE_RANKING = 15


def write_report(
    model: Model,
    graph: Graph,
    path: PathLike = "report.html",
    *,
    result: dict[str, Any] | None = None,
    command: str | None = None,
    lang: str = "en",
) -> None:
    """Write the report on a fitted model, in ``en`` or ``zh``.

    ``train`` passes its ``result`` and ``command``.
    """
    with speaking(lang):
        result = result or describe_run(model, graph) | {
            "verdict": verdict(model, graph).to_dict(lang)
        }
        page = _page(model, graph, result, command or f"pg.{model!r}.fit(graph)", lang)
    with atomic_path(path) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _page(model: Model, graph: Graph, result: dict[str, Any], command: str, lang: str) -> str:
    evaluation = result["evaluation"]
    title = text(say("{model} on {data}", model=type(model).__name__, data=graph.name))
    candidates = display.leaderboard(result.get("leaderboard", []), evaluation["measure"]["name"])
    sentences = "".join(map(_remark, result["verdict"]["text"].splitlines()))
    sections = [
        f'<div class="verdict">{sentences}</div>',
        _headline(result),
        _of_cases(model, graph, evaluation),
        _pair(_section("Data", _data(graph)), _section("Model", _model(model, result))),
        _section("Linked tables", schema(graph)._repr_svg_() if graph.database else "", _ARROWS),
        _section("Candidates", candidates),
        _section("Training", _curves(model, graph)),
        *(_of_numbers(model, graph) if model.regression else _of_classes(model, graph, evaluation)),
        _section("Repeat this run", f"<pre>{text(command)}</pre>"),
    ]
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    return (
        f'<!doctype html>\n<html lang="{lang}"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,"><title>{title}</title>\n<style>{style}</style></head>\n'
        f"<body><h1>{title}</h1>\n{''.join(sections)}"
        f"<footer>paddle_gnn {__version__}</footer></body></html>\n"
    )


def _of_cases(model: Model, graph: Graph, evaluation: dict[str, Any]) -> str:
    if not (rare := evaluation.get("rare_class")):
        return ""
    every = model.scored_nodes(graph, evaluation["part"]).nodes
    nodes = gather(every, sample(len(every), len(model.classes)))
    position = model.classes.tolist().index(rare["class"])
    scores = model.predict_proba(graph, nodes)[:, position]
    top = np.argsort(-scores, kind="stable")[:_TOP_OF_THE_RANKING]
    truth = graph.classes[graph.labels[nodes[top]]]
    rows = zip(graph.node_ids(nodes[top]), map(percent, scores[top]), truth)
    curve = "The dot is the model's threshold, and the dashed line a ranking by chance."
    ranking = "The scored nodes that are likeliest to have the class."
    return _pair(
        _section("Precision and recall", plots.cases(evaluation)._repr_svg_(), curve),
        _section(
            "Top of the ranking", table(("id", "probability", "known label"), rows, (0, 2)), ranking
        ),
    )


def _of_classes(model: Model, graph: Graph, evaluation: dict[str, Any]) -> list[str]:
    return [
        _pair(
            _section("Confusion", plots.confusion(model, graph)._repr_svg_(), _confusion(model)),
            _section(
                "Calibration",
                plots.reliability(evaluation)._repr_svg_(),
                "On the dashed line, a probability means what it says. Larger dots hold more "
                "predictions.",
            ),
        ),
        _section("Classes", _classes(evaluation)),
        _section(
            "Embeddings",
            plots.embeddings(model, graph)._repr_svg_(),
            "Nodes that the model finds alike lie together. Gaps between groups mean little.",
        ),
        _least_certain(model, graph),
    ]


def _of_numbers(model: Model, graph: Graph) -> list[str]:
    caption = "On the dashed line, a prediction is right. Orange nodes lie outside their interval."
    return [_section("Errors", plots.errors(model, graph)._repr_svg_(), caption)]


def _section(title: str, body: str, caption: str = "") -> str:
    return (
        f"<section><h2>{say(title)}</h2>{_remark(say(caption))}{body}</section>\n" if body else ""
    )


def _remark(words: str) -> str:
    return f"<p>{text(words)}</p>" if words else ""


def _pair(first: str, second: str) -> str:
    return f'<div class="pair">{first}{second}</div>'


def _headline(result: dict[str, Any]) -> str:
    evaluation = result["evaluation"]
    part = evaluation["part"]
    every = evaluation["nodes"] if evaluation["left_out"] else result["split"][part]
    nodes = counted(evaluation["nodes"], every, display.nodes_of(part, every))
    words = [say("On {nodes}.", nodes=nodes)]
    if part != "test":
        words.append(say("There are no test nodes, so these figures flatter the model."))
    if (runs := result.get("runs", 1)) > 1 and part != "train":
        mean, spread = result[f"{part}_accuracy"], 100 * result[f"{part}_accuracy_std"]
        sentence = "This is the first of {runs} runs, whose mean is {mean:.1%} ± {spread:.1f}."
        words.append(say(sentence, runs=runs, mean=mean, spread=spread))
    words.append(display.remarks({"note": evaluation["note"]}))
    figures = display.headline_figures(evaluation).items()
    tiles = "".join(f"<div><b>{value}</b>{say(name)}</div>" for name, value in figures)
    return f'{_remark(" ".join(words).strip())}<div class="tiles">{tiles}</div>\n'


def _data(graph: Graph) -> str:
    rows = graph.facts()
    if not is_large(graph) and not graph.database:
        degrees = "mean {mean_degree:.1f}, largest {max_degree:,}; {isolated_nodes:,} isolated"
        rows["degree"] = say(degrees, **degree_summary(graph))
        if alike := homophily(graph):
            words = "share a label on {share:.1%} of edges ({by_chance:.1%} by chance)"
            rows["neighbours"] = say(words, **alike)
    return facts(rows | {"notes": "; ".join(graph.notes)})


def _model(model: Model, result: dict[str, Any]) -> str:
    rows = result["description"] | {
        "trained": result["trained"] and say("{trained}, on data {fingerprint}", **result),
        "temperature": "" if model.regression else f"{model.temperature:.3g}",
        "label noise": model.label_noise and percent(model.label_noise),
        "seconds": display.seconds(result.get("phases", model.seconds)),
        "notes": "; ".join(model.notes),
    }
    return facts(rows)


def _curves(model: Model, graph: Graph) -> str:
    if model.history:
        return plots.curves(model)._repr_svg_()
    if model.name == "auto":
        return ""
    words = [say("Measuring every epoch would slow a graph of this size.")] * is_large(graph)
    words.append(say("For curves, train with --history, or fit(graph, history=True)."))
    return _remark(" ".join(words))


def _confusion(model: Model) -> str:
    words = [say("The darker a cell, the larger its share of the row's class.")]
    several = "Off the diagonal: nodes that missed the row's label and wrongly got the column's."
    return " ".join(words + [say(several)] * model.multilabel)


def _bar(share: float | None) -> Markup:
    return Markup(f'{percent(share)} <i style="--share:{share or 0:.0%}"></i>')


def _classes(evaluation: dict[str, Any]) -> str:
    count = len(evaluation["per_class"])
    shown = display.per_class(display.largest_classes(evaluation, _OPEN_ROWS), _bar)
    if count <= _OPEN_ROWS:
        return shown
    rows = display.largest_classes(evaluation, _MOST_CLASSES)
    summary = say(
        "All {count:,} classes" if len(rows) == count else "The {count:,} largest", count=len(rows)
    )
    rest = f"<details><summary>{summary}</summary>{display.per_class(rows, _bar)}</details>"
    return (
        _remark(say("The {shown} largest of {count:,}.", shown=_OPEN_ROWS, count=count))
        + shown
        + rest
    )


def _least_certain(model: Model, graph: Graph) -> str:
    nodes = sample(graph.num_nodes, len(model.classes))
    probabilities = model.predict_proba(graph, nodes)
    lowest = np.argsort(probabilities.max(axis=1), kind="stable")[:_UNCERTAIN_NODES]
    rows = []
    for name, label, shares in zip(
        graph.node_ids(nodes[lowest]), graph.labels[nodes[lowest]], probabilities[lowest]
    ):
        first, second = np.argsort(-shares, kind="stable")[:2]
        known = graph.classes[label == 1 if graph.multilabel else [label]]
        truth = ", ".join(map(str, known)) if is_labelled(label[None])[0] else "–"
        likeliest = (model.classes[first], percent(shares[first]))
        rows.append((name, *likeliest, model.classes[second], percent(shares[second]), truth))
    columns = ("id", "likeliest", "probability", "next", "probability", "known label")
    caption = say("The nodes whose likeliest class has the lowest probability.")
    if len(nodes) < graph.num_nodes:
        caption += " " + say("Among a sample of {count:,}.", count=len(nodes))
    return _section("Least certain nodes", table(columns, rows, (0, 1, 3, 5)), caption)
