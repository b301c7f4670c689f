"""A model's results as text and HTML tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from paddle_gnn._runtime.markup import percent, table, text

LISTED_ROWS = 20
FIGURES = {
    "macro_f1": "macro F1",
    "roc_auc": "ROC AUC",
    "majority_baseline": "majority baseline",
    "calibration_error": "calibration error",
}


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
