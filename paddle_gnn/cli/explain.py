"""``paddle-gnn explain``."""

import argparse
import json
from pathlib import Path

from paddle_gnn.cli.data_options import add_data_arguments, load_graph
from paddle_gnn.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR", help="written by train --out")
    group = parser.add_argument_group("what to explain")
    group.add_argument("--node", required=True, metavar="ID", help="the node's id")
    group.add_argument(
        "--class", dest="class_name", metavar="NAME", help="default: the predicted class"
    )
    group.add_argument(
        "--top",
        type=int,
        default=10,
        metavar="N",
        help="neighbours and features to list; 0 lists all (default: 10)",
    )
    group.add_argument("--json", action="store_true", help="print one JSON object")
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from paddle_gnn.catalog import load_model

    if args.top < 0:
        raise InputError(f"--top is {args.top}; give 0 or more.")
    model = load_model(args.model)
    graph = load_graph(args, roles_hint=model.read_options)
    explanation, top = model.explain(graph, args.node, args.class_name), args.top or None
    print(json.dumps(explanation.to_dict(top)) if args.json else explanation.to_text(top))
