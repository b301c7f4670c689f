"""``paddle-gnn train``."""

import argparse
import json
import shlex
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from paddle_gnn._runtime.files import atomic_path, check_output
from paddle_gnn.cli.data_options import add_data_arguments, load_graph
from paddle_gnn.cli.model_options import add_model_arguments, leaves_the_choice, make_model
from paddle_gnn.cli.printing import add_language_argument
from paddle_gnn.errors import InputError, notify
from paddle_gnn.models.settings import COMMON
from paddle_gnn.store.cache import keeping_blocks

_MOST_RUNS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    add_model_arguments(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--runs", type=int, default=1, metavar="N", help="seeds to average over")
    group.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="write the first run's model, predictions.csv, metrics.json and report.html",
    )
    group.add_argument(
        "--history", action="store_true", help="print loss and accuracy for each epoch"
    )
    group.add_argument(
        "--logdir", type=Path, metavar="DIR", help="write each run's curves for VisualDL"
    )
    add_language_argument(group)
    group.add_argument("--json", action="store_true", help="print one JSON object")


@keeping_blocks()
def run(args: argparse.Namespace) -> None:
    from paddle_gnn.cli.printing import format_training
    from paddle_gnn.report.logs import curve_writer
    from paddle_gnn.report.results import describe_run, is_large
    from paddle_gnn.report.verdict import verdict
    from paddle_gnn.search import default

    if not 1 <= args.runs <= _MOST_RUNS:
        raise InputError(f"--runs is {args.runs}; give 1 to {_MOST_RUNS:,}.")
    if args.model == "auto" and (args.history or args.logdir):
        raise InputError(
            f"--{'history' if args.history else 'logdir'} does not apply to --model auto, since a "
            "search records no curves. Train one of its models to see them."
        )
    out = args.out and _checked_out(args)
    first = make_model(args)
    log = args.logdir and curve_writer(args.logdir)
    start = time.perf_counter()
    graph = load_graph(args, default="cora")
    loading = time.perf_counter() - start

    wants_curves = args.history or (out and not is_large(graph))
    fit = first.fit
    if leaves_the_choice(args):
        fit = partial(default.fit, **{name: first.settings[name] for name in COMMON})
    elif args.model is None:
        notify("a keyword of SGC was given, so no rival is tried")
    first, *runs = _train(fit, graph, history=bool(wants_curves or log))
    for note in first.notes:
        notify(note)
    for seed in range(first.seed + 1, first.seed + args.runs):
        runs.append(_train(type(first)(**first.settings | {"seed": seed}).fit, graph, bool(log))[1])
    start = time.perf_counter()
    result = describe_run(first, graph) | _average(runs)
    result["verdict"] = verdict(first, graph).to_dict(args.lang)
    result["phases"] = {"load": loading, **result["phases"], "verdict": time.perf_counter() - start}
    if out:
        _write_folder(out, first, graph, result, args)
    for each in runs if log else ():
        log(each["name"], each["history"])
    print(json.dumps(result) if args.json else format_training(result, args.history))


def _checked_out(args: argparse.Namespace) -> Path:
    from paddle_gnn.io.loading import input_files
    from paddle_gnn.models.saving import RESULTS, check_destination

    inputs = input_files(args.data, nodes=args.nodes, edges=args.edges, features=args.features)
    out = check_destination(args.out, inputs)
    for name in RESULTS:
        check_output(out / name, inputs)
    return out


def _train(fit: Callable[..., Any], graph: Any, history: bool) -> tuple[Any, Any]:
    from paddle_gnn.report.results import scorable_parts

    start = time.perf_counter()
    model = fit(graph, history=history)
    run = {"seconds": time.perf_counter() - start, "phases": model.seconds}
    run |= {"name": f"{model.name}-seed{model.seed}", "history": model.history}
    for part in ("val", "test"):
        scored = part in scorable_parts(model, graph)
        run[f"{part}_accuracy"] = model.score(graph, part) if scored else None
    return model, run


def _average(runs: list[dict[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {"runs": len(runs), "seconds": fmean(run["seconds"] for run in runs)}
    result["phases"] = {
        phase: fmean(run["phases"].get(phase, 0) for run in runs) for phase in runs[0]["phases"]
    }
    for key in ("val_accuracy", "test_accuracy"):
        values = [run[key] for run in runs if run[key] is not None]
        result[key] = fmean(values) if values else None
        result[f"{key}_std"] = stdev(values) if len(values) > 1 else None
    return result


def _write_folder(
    out: Path, model: Any, graph: Any, result: dict[str, Any], args: argparse.Namespace
) -> None:
    from paddle_gnn._runtime.budget import return_freed_memory
    from paddle_gnn.models.saving import saving_run
    from paddle_gnn.report.predictions import write_predictions

    start = time.perf_counter()
    with saving_run(out, model.state()):
        return_freed_memory()
        write_predictions(model, graph, out / "predictions.csv")
        with atomic_path(out / "metrics.json") as scratch:
            figures = json.dumps(result, indent=1, ensure_ascii=False)
            scratch.write_text(figures, "utf-8", "backslashreplace")  # a path may not be UTF-8
        written = time.perf_counter()
        return_freed_memory()

        from paddle_gnn.report.page import write_report

        command = shlex.join(["paddle-gnn", *args.argv])
        write_report(
            model, graph, out / "report.html", result=result, command=command, lang=args.lang
        )
    result["phases"] |= {"write": written - start, "report": time.perf_counter() - written}
    result["out"] = str(out)
