"""A benchmark's report as a chart: a panel for each model and view."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from paddle_gnn.bench.plan import METHODS, SIDES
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


def draw_methods(report: dict[str, Any], path: Path) -> None:
    """For each graph, accuracy against seconds and against memory."""
    graphs = list(dict.fromkeys(row["graph"] for row in report["methods"]))
    figure = Figure((10, 3.2 * len(graphs)), layout="constrained")
    axes = {"seconds": ("seconds", 1), "peak_bytes": ("peak memory, GB", 1e9)}
    for graph, pair in zip(graphs, figure.subplots(len(graphs), 2, squeeze=False, sharey="row")):
        for panel, (key, (title, unit)) in zip(pair, axes.items()):
            for row in (each for each in report["methods"] if each["graph"] == graph and each[key]):
                place = list(METHODS).index(row["method"])
                style = {"color": f"C{place}", "marker": "osD^v<>PX"[place], "label": row["method"]}
                panel.plot(row[key] / unit, 100 * row["test_accuracy"], linestyle="", **style)
            panel.set(xscale="log", xlabel=title)
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter(NullFormatter())
            panel.grid(color="0.92")
        low, high = pair[0].get_ylim()
        room = max(2 - (high - low), 0) / 2  # so that a tie looks like one
        pair[0].set_ylim(low - room, high + room)
        pair[0].set_ylabel("test accuracy, %")
        pair[0].set_title(graph, loc="left", parse_math=False)
        pair[1].legend(
            *pair[0].get_legend_handles_labels(), loc="upper left", bbox_to_anchor=(1, 1)
        )
    figure.savefig(path, dpi=100)


def _label(row: dict[str, Any]) -> str:
    borrowed = row["recipe"] == "ours" and row["side"] != "ours"
    return f"{row['graph']}: {SIDES[row['side']]}{', our recipe' if borrowed else ''}"
