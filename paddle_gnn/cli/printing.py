"""The summaries that ``train`` and ``evaluate`` print."""

from typing import Any

from paddle_gnn._runtime.language import LANGUAGES
from paddle_gnn.models.display import FIGURES, headline_figures, held_out_score, seconds

_MOST_CLASSES = 20


def add_language_argument(group: Any) -> None:
    text = "of the verdict and the report (default: en)"
    group.add_argument("--lang", choices=list(LANGUAGES), default="en", help=text)


def format_training(result: dict[str, Any], with_history: bool) -> str:
    figures = result["evaluation"]
    lines = {
        "split": "{name}: {train:,} train / {val:,} val / {test:,} test".format(**result["split"]),
        **result["description"],
        result["metric"]: _accuracies(result),
        figures["part"]: _headline_figures(figures),
        "seconds": seconds(result["phases"]),
        "wrote": result.get("out"),
    }
    history = _history(result["history"], result["metric"]) if with_history else ""
    board = _leaderboard(result.get("leaderboard", []), figures["measure"]["name"])
    return _summary(result, [history, board], lines)


def format_evaluation(result: dict[str, Any]) -> str:
    figures = result["evaluation"]
    lines = {
        "model": result["description"]["model"],
        "scored": figures["note"],
        result["metric"]: _percent(figures.get("r2", figures.get("accuracy"))),
        figures["part"]: _headline_figures(figures),
    }
    return _summary(result, [], lines)


def _summary(result: dict[str, Any], tables: list[str], lines: dict[str, Any]) -> str:
    figures = result["evaluation"]
    labels = "a number to predict" if "r2" in figures else f"{result['classes']:,} classes"
    links = f"{len(result['schema']['tables'])} tables" if "schema" in result else "{edges:,} edges"
    lines = {"data": f"{{data}}: {{nodes:,}} nodes, {links}, ".format(**result) + labels} | lines
    blocks = [
        result["verdict"]["text"],
        *tables,
        "\n".join(f"{name:<10}{text}" for name, text in lines.items() if text),
        _per_class(figures["per_class"]) if "per_class" in figures else "",
    ]
    return "\n\n".join(block for block in blocks if block)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _accuracies(result: dict[str, Any]) -> str:
    parts = []
    for part in ("val", "test"):
        mean, spread = result[f"{part}_accuracy"], result[f"{part}_accuracy_std"]
        if mean is not None:
            margin = "" if spread is None else f" ± {100 * spread:.1f}"
            parts.append(f"{part} {mean:.1%}{margin}")
    runs = f" over {result['runs']} runs" if result["runs"] > 1 else ""
    return ", ".join(parts) + runs if parts else "not measured: every labelled node trains"


def _headline_figures(figures: dict[str, Any]) -> str:
    if "r2" in figures:
        return ", ".join(f"{k} {v}" for k, v in list(headline_figures(figures).items())[1:])
    shown = (key for key in FIGURES if figures.get(key) is not None)
    return ", ".join(f"{FIGURES[key]} {figures[key]:.1%}" for key in shown)


def _per_class(rows: list[dict[str, Any]]) -> str:
    lines = ["precision  recall    nodes  class"]
    for row in rows[:_MOST_CLASSES]:
        precision, recall = _percent(row["precision"]), _percent(row["recall"])
        lines.append(f"{precision:>9}{recall:>8}{row['support']:>9,}  {row['class']}")
    if len(rows) > _MOST_CLASSES:
        lines.append(f"and {len(rows) - _MOST_CLASSES:,} more classes (see --json)")
    return "\n".join(lines)


def _history(history: dict[str, list[float]], metric: str) -> str:
    names = (name.replace("accuracy", metric).replace("_", " ") for name in history)
    lines = ["epoch" + "".join(f"{name:>16}" for name in names)] * bool(history)
    for epoch, values in enumerate(zip(*history.values()), 1):
        lines.append(f"{epoch:>5}" + "".join(f"{value:>16.4f}" for value in values))
    return "\n".join(lines)


def _leaderboard(rows: list[dict[str, Any]], measure: str) -> str:
    lines = ["held out   loss  weight  model"] if rows else []
    for row in rows:
        weight = f"{row['weight']:.2f}" if row["weight"] else "-"
        lines.append(
            f"{held_out_score(row, measure):>8}{row['loss']:>7.3f}{weight:>8}  {row['model']}"
        )
    return "\n".join(lines)
