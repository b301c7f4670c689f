"""``paddle-gnn evaluate``."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from paddle_gnn.cli.data_options import add_data_arguments, load_graph
from paddle_gnn.cli.printing import add_language_argument
from paddle_gnn.errors import InputError
from paddle_gnn.store.cache import keeping_blocks

if TYPE_CHECKING:
    from paddle_gnn.graph import Graph


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR", help="written by train --out")
    add_data_arguments(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--report", type=Path, metavar="FILE", help="also write a report, as HTML")
    add_language_argument(group)
    group.add_argument("--json", action="store_true", help="print one JSON object")


@keeping_blocks()
def run(args: argparse.Namespace) -> None:
    from paddle_gnn._runtime.files import check_output
    from paddle_gnn.catalog import load_model
    from paddle_gnn.cli.printing import format_evaluation
    from paddle_gnn.io.loading import input_files
    from paddle_gnn.models.saving import model_files
    from paddle_gnn.report.results import describe_run
    from paddle_gnn.report.verdict import verdict

    if args.report:
        inputs = input_files(args.data, nodes=args.nodes, edges=args.edges, features=args.features)
        check_output(args.report, inputs + model_files(args.model))
    model = load_model(args.model)
    graph = _all_for_testing(load_graph(args, roles_hint=model.read_options))
    result = describe_run(model, graph) | {"verdict": verdict(model, graph).to_dict(args.lang)}
    if args.report:
        from paddle_gnn.report.page import write_report

        write_report(model, graph, args.report, result=result, lang=args.lang)
    print(json.dumps(result) if args.json else format_evaluation(result))


def _all_for_testing(graph: "Graph") -> "Graph":
    """Every label is scored that a given split does not set aside, and the model has not seen."""
    from paddle_gnn.graph.splits import make_split

    split = graph.split
    if not graph.num_classes:
        raise InputError(f"{graph.name} has no labels to evaluate on. Name them with --label.")
    aside = make_split(graph.labels, [], [], []) if split.is_drawn else split
    others = make_split(graph.labels, None, aside.train, aside.val).train
    if len(split.test) and not split.is_drawn and len(others) == len(split.test):
        return graph
    if not len(others):
        raise InputError(
            f"The split of {graph.name} leaves no labelled node to test. Pass --split none."
        )
    return replace(graph, split=replace(aside, test=others, name="every new label"))
