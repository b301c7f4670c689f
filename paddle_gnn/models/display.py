"""A model's results as text and HTML tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from paddle_gnn._runtime.language import say
from paddle_gnn._runtime.markup import percent, table, text

LISTED_ROWS = 20
PART_NAMES = {"train": "training", "val": "validation", "test": "test"}
FIGURES = {
    "macro_f1": "macro F1",
    "roc_auc": "ROC AUC",
    "majority_baseline": "majority baseline",
    "calibration_error": "calibration error",
}


def seconds(phases: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in phases.items())


def figure(measure: str, value: float | None) -> str:
    return f"{value:,.4g}" if measure == "mae" and value is not None else percent(value)


def nodes_of(part: str, count: int) -> str:
    return say("{count:,} {part} nodes", count=count, part=say(PART_NAMES[part]))


def held_out_score(row: Mapping[str, Any], measure: str) -> str:
    """Of a row of a leaderboard. Release 0.1.0 saved the accuracy alone."""
    return figure(measure, row.get("score", row["accuracy"]))


def leaderboard(rows: Sequence[Mapping[str, Any]], measure: str) -> str:
    cells = [
        (row["model"], held_out_score(row, measure), f"{row['loss']:.3f}", _weight(row["weight"]))
        for row in rows
    ]
    return table(("candidate", "held out", "loss", "weight"), cells, (0,)) if rows else ""


def _weight(share: float) -> str:
    return f"{share:.2f}" if share else "–"


def headline_figures(evaluation: Mapping[str, Any]) -> dict[str, str]:
    if "r2" in evaluation:
        return {
            "R²": percent(evaluation["r2"]),
            "MAE": f"{evaluation['mae']:,.6g}",
            "MAE of a constant": f"{evaluation['baseline_mae']:,.6g}",
            "within the 90% interval": percent(evaluation["coverage"]),
        }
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
    return say(
        "It finds {found:,} of the {support:,} nodes of the class {class}, with {false_alarms:,} "
        "false alarm(s).",
        **rare,
    )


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
    """What `Model.evaluate` returns: a dict that a notebook shows as tables."""

    def _repr_html_(self) -> str:
        figures = {"nodes": f"{self['nodes']:,}", **headline_figures(self)}
        said = f"<p>{text(words)}</p>" if (words := remarks(self)) else ""
        headline = table(list(figures), [list(figures.values())], ()) + said
        if "per_class" not in self:
            return headline
        rows = largest_classes(self, LISTED_ROWS)
        more = len(self["per_class"]) - len(rows)
        return headline + per_class(rows) + f"<p>and {more:,} smaller classes</p>" * bool(more)
