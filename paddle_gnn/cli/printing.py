"""The summary that ``train`` prints."""

from typing import Any

from paddle_gnn.models.display import FIGURES, headline_figures, rare_class_finding, seconds

_MOST_CLASSES = 20


def format_training(result: dict[str, Any], with_history: bool) -> str:
    split, figures = result["split"], result["evaluation"]
    labels = "a number to predict" if "r2" in figures else f"{result['classes']:,} classes"
    lines = {
        "data": "{data}: {nodes:,} nodes, {edges:,} edges, ".format(**result) + labels,
        "split": "{name}: {train:,} train / {val:,} val / {test:,} test".format(**split),
        **result["description"],
        "rare": _rare_class(figures),
        result["metric"]: _accuracies(result),
        figures["part"]: _headline_figures(figures),
        "seconds": seconds(result["phases"]),
        "wrote": result.get("out"),
    }
    blocks = [
        _history(result["history"]) if with_history and result["history"] else "",
        _leaderboard(result.get("leaderboard", [])),
        "\n".join(f"{name:<10}{text}" for name, text in lines.items() if text),
        _per_class(figures["per_class"]) if "per_class" in figures else "",
    ]
    return "\n\n".join(block for block in blocks if block)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _rare_class(figures: dict[str, Any]) -> str:
    if not (rare := figures.get("rare_class")):
        return ""
    return (
        f"{figures['part']} average precision {rare['average_precision']:.1%}, against "
        f"{rare['baseline']:.1%} by chance. {rare_class_finding(figures)}"
    )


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


def _history(history: dict[str, list[float]]) -> str:
    lines = ["epoch" + "".join(f"{name.replace('_', ' '):>16}" for name in history)]
    for epoch, values in enumerate(zip(*history.values()), 1):
        lines.append(f"{epoch:>5}" + "".join(f"{value:>16.4f}" for value in values))
    return "\n".join(lines)


def _leaderboard(rows: list[dict[str, Any]]) -> str:
    lines = ["held out   loss  weight  model"] if rows else []
    for row in rows:
        weight = f"{row['weight']:.2f}" if row["weight"] else "-"
        lines.append(f"{row['accuracy']:>8.1%}{row['loss']:>7.3f}{weight:>8}  {row['model']}")
    return "\n".join(lines)
