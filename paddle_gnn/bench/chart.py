"""A benchmark's report as a chart: a panel for each model and view."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from paddle_gnn.bench.plan import SIDES
from paddle_gnn.bench.tables import timing_groups


def draw_chart(report: dict[str, Any], path: Path) -> None:
    """Dots with their ranges, since a bar's length means nothing on a logarithmic axis."""
    groups = timing_groups(report)
    heights = [len(rows) + 4 for rows in groups.values()]
    figure = Figure((9, 0.24 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for panel, (title, rows) in zip(panels, groups.items()):
        for place, row in enumerate(rows):
            colour, seconds = f"C{list(SIDES).index(row['side'])}", row["seconds"]
            low, high = min(row["all_seconds"]), max(row["all_seconds"])
            panel.plot([low, high], [place, place], color=colour)
            panel.plot(seconds, place, "o", color=colour)
            ratio = f", {row['times_ours']:.1f}×" if row["times_ours"] not in (None, 1) else ""
            text = f"{seconds:.3g} s{ratio}, {row['test_accuracy']:.1%}"
            panel.annotate(text, (high, place), (7, -3), textcoords="offset points", fontsize=8)
            if place and row["graph"] != rows[place - 1]["graph"]:
                panel.axhline(place - 0.5, color="0.85", linewidth=0.8)
        panel.set_yticks(range(len(rows)), map(_label, rows), fontsize=8, parse_math=False)
        panel.set(xscale="log", xlabel="seconds", title=title, ylim=(len(rows) - 0.5, -0.5))
        left, right = panel.get_xlim()
        panel.set_xlim(left, right * (right / left) ** 0.25)  # room for the text
    figure.savefig(path, dpi=120)


def _label(row: dict[str, Any]) -> str:
    borrowed = row["recipe"] == "ours" and row["side"] != "ours"
    return f"{row['graph']}: {SIDES[row['side']]}{', our recipe' if borrowed else ''}"
