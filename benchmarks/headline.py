"""Turn the results of ``paddle-gnn bench --out`` into the docs' tables and the README's chart.

python benchmarks/headline.py results/*/bench.json --chart docs/speed.png
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

from paddle_gnn.bench.plan import SIDES, VIEWS

COLOURS = {"torch": "#d95f02", "pyg": "#7570b3", "dgl": "#1b9e77"}


def read(paths):
    """For each model and view, for each graph, each side's result."""
    groups = defaultdict(lambda: defaultdict(dict))
    for path in paths:
        for row in json.loads(path.read_text())["results"]:
            if row["view"] != "recipe" or row["recipe"] == "ours":
                groups[row["model"], row["view"]][row["graph"]].setdefault(row["side"], row)
    return groups


def cell(row):
    if row is None:
        return ""
    ratio = "" if row["side"] == "ours" else f" **{row['times_ours']:.1f}×**"
    return f"{row['seconds']:.3g}{ratio} ({100 * row['test_accuracy']:.1f})"


def print_tables(groups):
    for (model, view), graphs in groups.items():
        sides = [side for side in SIDES if any(side in rows for rows in graphs.values())]
        print(f"\n{model.upper()}, {VIEWS[view]}\n")
        print("| graph | " + " | ".join(SIDES[side] for side in sides) + " |")
        print("| --- " * (len(sides) + 1) + "|")
        for graph, rows in graphs.items():
            print(f"| {graph} | " + " | ".join(cell(rows.get(side)) for side in sides) + " |")


def draw(groups, path):
    figure = Figure((11, 3.4), layout="constrained")
    titles = {("sgc", "own"): "SGC, each side's own recipe", ("gcn", "equal"): "GCN, equal work"}
    for panel, (key, title) in zip(figure.subplots(1, 2, sharey=True), titles.items()):
        for offset, (side, colour) in enumerate(COLOURS.items(), -1):
            found = [
                (at, rows[side]) for at, rows in enumerate(groups[key].values()) if side in rows
            ]
            places = [at + 0.29 * offset for at, _ in found]
            heights = [row["times_ours"] - 1 for _, row in found]
            bars = panel.bar(places, heights, 0.28, bottom=1, color=colour, label=SIDES[side])
            ratios = [f"{1 + height:.{int(height < 9)}f}" for height in heights]
            panel.bar_label(bars, ratios, fontsize=7)
        names = ["\n".join(name.replace("_", " ").split()) for name in groups[key]]
        panel.set_xticks(range(len(names)), names, fontsize=8)
        panel.set(title=title, yscale="log")
        panel.set_yticks(
            [1, 2, 5, 10, 20, 50, 100], ["1×", "2×", "5×", "10×", "20×", "50×", "100×"]
        )
        panel.spines[["top", "right"]].set_visible(False)
    figure.supylabel("their time ÷ ours", fontsize=10)
    panel.legend(frameon=False, ncols=3, fontsize=8, loc="upper center")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    results = read(arguments.results)
    print_tables(results)
    if arguments.chart:
        draw(results, arguments.chart)
