"""Graphs, models and results as HTML tables, for notebooks and the report. All text is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

_LEFT = ' style="text-align:left"'
_LISTED_NAMES = 12
_LISTED_ROWS = 20
FIGURES = {
    "macro_f1": "macro F1",
    "roc_auc": "ROC AUC",
    "majority_baseline": "majority baseline",
    "calibration_error": "calibration error",
}


class Markup(str):
    """HTML that was made here, and is not to be escaped again."""


def text(value: object) -> str:
    return value if isinstance(value, Markup) else escape(str(value))


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def counted(some: int, every: int, things: str) -> str:
    return f"{some:,} of " * (some < every) + f"{every:,} {things}"


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], words: Sequence[int]) -> str:
    """The columns numbered in ``words`` are aligned left, and the others right."""

    def line(tag: str, cells: Sequence[object]) -> str:
        parts = (f"<{tag}{_LEFT * (i in words)}>{text(x)}</{tag}>" for i, x in enumerate(cells))
        return f"<tr>{''.join(parts)}</tr>"

    head = f"<thead>{line('th', columns)}</thead>" if columns else ""
    body = "\n".join(line("td", row) for row in rows)
    # Jupyter would otherwise typeset whatever stands between two dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'


def facts(rows: Mapping[str, object], heading: Sequence[str] = ()) -> str:
    return table(heading, ((name, value) for name, value in rows.items() if value), (0, 1))


def graph_facts(graph: Any) -> dict[str, str]:
    """Only what is known without a pass over the graph."""
    adjacency = graph.adjacency
    kind = "directed" if adjacency.directed else "undirected"
    columns = [f"{graph.num_features:,} numeric"] * bool(graph.num_features)
    columns += [f"text: {_listed(list(graph.text_columns))}"] * bool(graph.text_columns)
    classes = f"{graph.num_classes:,}{', several per node' * graph.multilabel}"
    return {
        "nodes": f"{graph.num_nodes:,}",
        "edges": f"{graph.num_edges:,}, {kind}{', weighted' * (adjacency.weights is not None)}",
        "features": "; ".join(columns) or "none",
        "classes": f"{classes}: {_listed(graph.classes)}" if graph.num_classes else "none",
        "split": str(graph.split) if graph.num_classes else "",
    }


def _listed(names: Sequence[object]) -> str:
    return ", ".join(map(str, names[:_LISTED_NAMES])) + ", …" * (len(names) > _LISTED_NAMES)


def graph_html(graph: Any) -> str:
    return facts(graph_facts(graph), ("graph", graph.name))


def model_html(model: Any) -> str:
    if not len(model.classes):
        return facts({"state": "not trained yet"}, ("model", repr(model)))
    rows = {"classes": _listed(model.classes), **model.describe()}
    rows["seconds"] = seconds(model.seconds)
    heading = ("model", rows.pop("model", repr(model)))
    return facts(rows, heading) + leaderboard(getattr(model, "leaderboard", [])[:_LISTED_ROWS])


def seconds(phases: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in phases.items())


def leaderboard(rows: Sequence[Mapping[str, Any]]) -> str:
    cells = [
        (row["model"], percent(row["accuracy"]), f"{row['loss']:.3f}", _weight(row["weight"]))
        for row in rows
    ]
    return table(("candidate", "held out", "loss", "weight"), cells, (0,)) if rows else ""


def _weight(share: float) -> str:
    return f"{share:.2f}" if share else "–"


def headline_figures(evaluation: Mapping[str, Any]) -> dict[str, str]:
    names = {"accuracy": "micro F1" if "micro_f1" in evaluation else "accuracy", **FIGURES}
    known = (key for key in names if evaluation.get(key) is not None)
    figures = {names[key]: percent(evaluation[key]) for key in known}
    if rare := evaluation.get("rare_class"):
        leading = {"average precision": rare["average_precision"], "by chance": rare["baseline"]}
        return {name: percent(share) for name, share in leading.items()} | figures
    return figures


def rare_class_finding(evaluation: Mapping[str, Any]) -> str:
    if not (rare := evaluation.get("rare_class")):
        return ""
    alarms = rare["false_alarms"]
    return (
        f"The model finds {rare['found'] or 'none'} of the {rare['support']:,} nodes of the rare "
        f"class {rare['class']}{f', with {alarms:,} false alarm(s)' * bool(alarms)}."
    ) + " --class-weight balanced may find some." * (not rare["found"] and not alarms)


def remarks(evaluation: Mapping[str, Any]) -> str:
    """What a reader must know beside the figures."""
    note = evaluation.get("note")
    words = rare_class_finding(evaluation), note and f"{note[0].upper()}{note[1:]}."
    return " ".join(filter(None, words))


def largest_classes(evaluation: Mapping[str, Any], most: int) -> list[dict[str, Any]]:
    """Rows of ``per_class``: in their own order if all are shown, else the largest first."""
    rows = evaluation["per_class"]
    return rows if len(rows) <= most else sorted(rows, key=lambda row: -row["support"])[:most]


def per_class(rows: Sequence[Mapping[str, Any]], cell: Any = percent) -> str:
    cells = (
        (row["class"], *map(cell, (row["precision"], row["recall"], row["f1"])), f"{n:,}")
        for row in rows
        for n in [row["support"]]
    )
    return table(("class", "precision", "recall", "F1", "nodes"), cells, (0,))


class Evaluation(dict[str, Any]):
    """What `Classifier.evaluate` returns: a dict that a notebook shows as tables."""

    def _repr_html_(self) -> str:
        figures = {"nodes": f"{self['nodes']:,}", **headline_figures(self)}
        rows = largest_classes(self, _LISTED_ROWS)
        more = len(self["per_class"]) - len(rows)
        rest = f"<p>and {more:,} smaller classes</p>" * bool(more)
        said = f"<p>{text(words)}</p>" if (words := remarks(self)) else ""
        return table(list(figures), [list(figures.values())], ()) + said + per_class(rows) + rest
