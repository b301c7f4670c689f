"""The ways to train at scale, side by side: accuracy against time and memory."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import mean, median
from typing import Any

from paddle_gnn._runtime.memory import format_size
from paddle_gnn.bench.plan import METHODS
from paddle_gnn.bench.process import SideFailed, SideProcess
from paddle_gnn.bench.tables import markdown_table
from paddle_gnn.errors import notify

Report = dict[str, Any]
_COLUMNS = ("graph", "method", "test %", "seconds", "peak", "epochs", "seconds per epoch")


def compare_methods(
    sources: Sequence[str],
    methods: Sequence[str],
    repeats: int,
    threads: int,
    sizes: dict[str, Any],
) -> Iterator[Report]:
    """Yield the report so far after each method. ``sizes`` are keywords of a drawn split."""
    report: Report = {"threads": threads, "repeats": repeats, "methods": [], "skipped": []}
    with closing(SideProcess("methods", sys.executable, threads)) as process:
        for source, method in ((source, method) for source in sources for method in methods):
            notify(f"{method} on {source}")
            heading = {"graph": Path(source).name, "method": method}
            model, settings = METHODS[method]
            request = {"folder": source, "sizes": sizes, "job": model, "settings": settings}
            try:
                runs = [process.ask(**request, seed=seed) for seed in range(repeats)]
            except SideFailed as error:
                report["skipped"].append(heading | {"reason": str(error)})
            else:
                report["methods"].append(heading | _summary(runs))
            yield report


def _summary(runs: list[dict[str, Any]]) -> dict[str, Any]:
    peaks = [run["peak_bytes"] for run in runs]
    return {
        "test_accuracy": mean(run["test_accuracy"] for run in runs),
        "val_accuracy": mean(run["val_accuracy"] for run in runs),
        "seconds": median(run["seconds"] for run in runs),
        "peak_bytes": None if None in peaks else max(peaks),
        "epochs": runs[0]["settings"]["epochs"],
        "epoch_seconds": median(run["phases"]["train"] / run["settings"]["epochs"] for run in runs),
    }


def format_methods(report: Report) -> str:
    rows = [
        [
            *(row["graph"], row["method"], f"{100 * row['test_accuracy']:.1f}"),
            f"{row['seconds']:.1f}",
            "" if row["peak_bytes"] is None else format_size(row["peak_bytes"]),
            *(str(row["epochs"]), f"{row['epoch_seconds']:.3f}"),
        ]
        for row in report["methods"]
    ]
    words = (
        f"Each method with its defaults, from a loaded graph to a label for every node: "
        f"{report['repeats']} run(s) on {report['threads']} thread(s).\n"
        "Peak memory is above the graph's own."
    )
    skipped = "\n".join("- {method} on {graph}: {reason}".format(**x) for x in report["skipped"])
    return "\n\n".join(
        [words, markdown_table(_COLUMNS, rows), *["## Skipped", skipped] * bool(skipped)]
    )
