"""A benchmark's report as Markdown tables."""

from collections.abc import Sequence
from typing import Any

from paddle_gnn._runtime.memory import format_size
from paddle_gnn.bench.plan import SIDES, VIEWS

_TIMING_COLUMNS = (
    *("graph", "side", "recipe", "epochs", "seconds", "min to max", "x ours"),
    *("build / prepare / train / predict", "peak", "test %"),
)
_CONVERGENCE_COLUMNS = ("graph", "side", "recipe", "first at", "stays from", "of", "final val %")


def timing_groups(report: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The results of each model and view, under its title."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in report["results"]:
        groups.setdefault(f"{row['model'].upper()}, {VIEWS[row['view']]}", []).append(row)
    return groups


def format_report(report: dict[str, Any]) -> str:
    versions = ", ".join(f"{SIDES[side]} {number}" for side, number in report["versions"].items())
    parts = [
        f"Seconds from raw arrays to a label for every node: the median of {report['repeats']} "
        f"run(s) on {report['threads']} thread(s).\nPeak memory is above the input arrays. "
        "Stock SGC layers propagate in their first epoch.\n"
        f"{versions}."
    ]
    for title, rows in timing_groups(report).items():
        parts += [
            f"## {title}",
            markdown_table(_TIMING_COLUMNS, [_timing_cells(row) for row in rows]),
        ]
    if report["convergence"]:
        cells = [_convergence_cells(row) for row in report["convergence"]]
        parts += [f"## SGC, {VIEWS['convergence']}", markdown_table(_CONVERGENCE_COLUMNS, cells)]
    if report["skipped"]:
        parts += ["## Skipped", "\n".join(map(_skipped_line, report["skipped"]))]
    return "\n\n".join(parts)


def _timing_cells(row: dict[str, Any]) -> list[str]:
    recipe = ", ".join([row["recipe"], *row["settings"].get("speedups", ())])
    return [
        *(row["graph"], SIDES[row["side"]], recipe, str(row["settings"]["epochs"])),
        f"{row['seconds']:.3f}",
        f"{min(row['all_seconds']):.3f} to {max(row['all_seconds']):.3f}",
        "" if row["times_ours"] is None else f"{row['times_ours']:.1f}",
        " / ".join(f"{seconds:.3f}" for seconds in row["phases"].values()),
        "" if row["peak_bytes"] is None else format_size(row["peak_bytes"]),
        f"{100 * row['test_accuracy']:.1f}",
    ]


def _convergence_cells(row: dict[str, Any]) -> list[str]:
    epochs = (str(row[key]) for key in ("reached", "stays", "epochs"))
    final = f"{100 * row['val_curve'][-1]:.1f}"
    return [row["graph"], SIDES[row["side"]], row["recipe"], *epochs, final]


def _skipped_line(row: dict[str, Any]) -> str:
    where = f", {row['model'].upper()} on {row['graph']}" if "graph" in row else ""
    return f"- {SIDES[row['side']]}{where}: {row['reason']}"


def markdown_table(columns: Sequence[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(columns, *rows)]
    lines = [columns, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
