"""``paddle-gnn bench``."""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddle_gnn._runtime.files import atomic_path
from paddle_gnn.bench.plan import METHODS, MODELS, PAPERS, SIDES, USUAL_MODELS, VIEWS, Plan
from paddle_gnn.cli.data_options import flag, given_options
from paddle_gnn.errors import InputError

# Each option, with the model and setting that it fixes. GCN's hold for SAGE and GAT too.
_WORK = {
    "hops": ("sgc", "hops"),
    "sgc_epochs": ("sgc", "epochs"),
    "hidden": ("gcn", "hidden"),
    "layers": ("gcn", "layers"),
    "gcn_epochs": ("gcn", "epochs"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "graphs",
        nargs="*",
        default=["cora", "citeseer", "pubmed"],
        metavar="DATA",
        help="built-in names, files, folders, or the generated shapes arxiv and products "
        "(default: cora citeseer pubmed)",
    )
    text = "default: sgc gcn. The others run on ours, torch and pyg"
    add("--models", nargs="+", choices=MODELS, default=USUAL_MODELS, help=text)
    for name, choices in (("sides", SIDES), ("views", VIEWS)):
        text = "; ".join([*(f"{k}: {v}" for k, v in choices.items()), "all by default"])
        add(f"--{name}", nargs="+", choices=list(choices), default=list(choices), help=text)
    text = "compare our ways to train at scale, and no peers (default: all; full is a full batch)"
    add("--methods", nargs="*", choices=list(METHODS), help=text)
    add("--repeats", type=_count, metavar="N", help="timed runs (default: 5, or 1 of each method)")
    add("--threads", type=_count, metavar="N", help="of every side (default: all cores)")
    add(
        "--peer-python",
        default=sys.executable,
        metavar="PYTHON",
        help="the interpreter that has PyTorch, PyG and DGL (default: this one)",
    )
    for option, (model, setting) in _WORK.items():
        text = (
            f"{model.upper()}'s {setting} on every side (default: {PAPERS[model][setting]}, "
            "or our own default under our own recipe)"
        )
        add(flag(option), type=_count, metavar="N", help=text)
    for part in ("train", "val"):
        text = "a share, or nodes per class, for graphs without a split of their own"
        add(f"--{part}-size", type=float, metavar="SIZE", help=text)
    add("--out", type=Path, metavar="DIR", help="write bench.md, bench.json and bench.png here")
    add("--json", action="store_true", help="print one JSON object in place of the tables")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def run(args: argparse.Namespace) -> None:
    from paddle_gnn.bench import chart, methods, tables

    reports = _peers(args) if args.methods is None else _methods(args)
    text, draw, rows = methods.format_methods, chart.draw_methods, "methods"
    if args.methods is None:
        text, draw, rows = tables.format_report, chart.draw_chart, "results"
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    for report in reports:
        report["command"] = ["paddle-gnn", *args.argv]
        if args.out:
            _save(args.out / "bench.json", json.dumps(report, indent=1))
            _save(args.out / "bench.md", text(report))
    if args.out and report[rows]:
        with atomic_path(args.out / "bench.png") as scratch:
            draw(report, scratch)
    print(json.dumps(report) if args.json else text(report))


def _peers(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Every mistake shows before the first measurement."""
    from paddle_gnn.bench.graphs import open_graph
    from paddle_gnn.bench.suite import run_suite

    plan, sources = _plan(args), dict.fromkeys(args.graphs)
    return run_suite(plan, [(x, open_graph(x, args.train_size, args.val_size)) for x in sources])


def _methods(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    from paddle_gnn.bench.graphs import load_graph
    from paddle_gnn.bench.methods import compare_methods
    from paddle_gnn.datasets.synthetic import PRESETS

    plan, usual = _plan(args), Plan()
    others = [
        x
        for x in ("models", "sides", "views", "peer_python")
        if getattr(plan, x) != getattr(usual, x)
    ]
    for name in [*others, *given_options(args, _WORK)]:
        raise InputError(f"{flag(name)} does not apply to --methods. Leave it out.")
    sizes, sources = given_options(args, ("train_size", "val_size")), [*dict.fromkeys(args.graphs)]
    for source in (each for each in sources if each not in PRESETS):
        load_graph(source, **sizes)
    chosen = [*dict.fromkeys(args.methods or METHODS)]
    return compare_methods(sources, chosen, args.repeats or 1, plan.threads, sizes)


def _plan(args: argparse.Namespace) -> Plan:
    from paddle_gnn._runtime.threads import thread_count

    if not shutil.which(args.peer_python):
        raise InputError(
            f"--peer-python {args.peer_python} is not a program. Give a Python's path."
        )
    if args.layers == 1:
        raise InputError("--layers is 1; a GCN here has 2 or more. SGC is the model with one.")
    if "sgc" not in args.models and not {"own", "equal"} & set(args.views):
        raise InputError("The views recipe and convergence are SGC's. Add sgc to --models.")
    given: dict[str, dict[str, Any]] = {model: {} for model in MODELS}
    for option, value in given_options(args, _WORK).items():
        model, setting = _WORK[option]
        for each in ("sgc",) if model == "sgc" else MODELS[1:]:
            given[each][setting] = value
    models, sides, views = (tuple(dict.fromkeys(x)) for x in (args.models, args.sides, args.views))
    threads = args.threads or thread_count()
    return Plan(models, sides, views, args.repeats or 5, threads, args.peer_python, given)


def _save(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text + "\n", "utf-8")
