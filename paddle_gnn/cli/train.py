"""``paddle-gnn train``."""

import argparse
import json
import time
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from paddle_gnn.cli.data_options import add_data_arguments, load_graph
from paddle_gnn.cli.model_options import add_model_arguments, make_model
from paddle_gnn.errors import InputError, notify
from paddle_gnn.files import atomic_path
from paddle_gnn.store.cache import keeping_blocks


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
    group.add_argument("--json", action="store_true", help="print one JSON object")


@keeping_blocks()
def run(args: argparse.Namespace) -> None:
    from paddle_gnn.cli.printing import format_training
    from paddle_gnn.saving import check_destination

    if args.runs < 1:
        raise InputError(f"--runs is {args.runs}; give 1 or more.")
    out = args.out and check_destination(args.out)
    first = make_model(args)
    start = time.perf_counter()
    graph = load_graph(args, default="cora")
    loading = time.perf_counter() - start

    runs = [_train(first, graph, history=args.history or bool(out))]
    for note in first.notes:
        notify(note)
    runs += [_train(make_model(args, run), graph) for run in range(1, args.runs)]
    result = _describe(first, graph) | _average(runs)
    result["phases"] = {"load": loading} | result["phases"]
    if out:
        _write_folder(out, first, graph, result)
    print(json.dumps(result) if args.json else format_training(result, args.history))


def _train(model: Any, graph: Any, history: bool = False) -> dict[str, Any]:
    start = time.perf_counter()
    model.fit(graph, history=history)
    run = {"seconds": time.perf_counter() - start, "phases": model.seconds}
    for part in ("val", "test"):
        scored = len(getattr(graph.split, part))
        run[f"{part}_accuracy"] = model.score(graph, part) if scored else None
    return run


def _describe(model: Any, graph: Any) -> dict[str, Any]:
    """The data and the first run's model, with its figures on the best part that has labels."""
    sizes = {part: len(getattr(graph.split, part)) for part in ("train", "val", "test")}
    part = next(part for part in ("test", "val", "train") if sizes[part])
    return {
        "data": graph.name,
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "features": graph.num_features,
        "classes": graph.num_classes,
        "multilabel": graph.multilabel,
        "split": {"name": graph.split.name, **sizes},
        "model": model.name,
        "settings": model.settings,
        "description": model.describe(),
        "epochs": model.epochs_run,
        "notes": [*graph.notes, *model.notes],
        "evaluation": {"part": part, **model.evaluate(graph, part)},
        "history": model.history,
    }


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


def _write_folder(out: Path, model: Any, graph: Any, result: dict[str, Any]) -> None:
    from paddle_gnn.predictions import write_predictions

    start = time.perf_counter()
    model.save(out)
    write_predictions(model, graph, out / "predictions.csv")
    with atomic_path(out / "metrics.json") as scratch:
        scratch.write_text(json.dumps(result, indent=1, ensure_ascii=False), encoding="utf-8")
    result["phases"]["write"] = time.perf_counter() - start
    result["out"] = str(out)
