"""``paddle-gnn predict``."""

import argparse
from pathlib import Path

from paddle_gnn.cli.data_options import add_data_arguments, load_graph
from paddle_gnn.errors import InputError
from paddle_gnn.store.cache import keeping_blocks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR", help="written by train --out")
    add_data_arguments(parser)
    group = parser.add_argument_group("to add nodes to the graph, and label only those")
    group.add_argument("--new-nodes", metavar="FILE", help="a table of their ids and features")
    group.add_argument("--new-edges", metavar="FILE", help="their edges, to new and old nodes")
    group = parser.add_argument_group("output")
    group.add_argument(
        "--out",
        type=Path,
        default=Path("predictions.csv"),
        metavar="FILE",
        help=".csv, .csv.gz, .tsv or .parquet (default: predictions.csv)",
    )
    group.add_argument("--probabilities", action="store_true", help="add a column for each class")
    group.add_argument("--embeddings", action="store_true", help="add each node's embedding")


@keeping_blocks()
def run(args: argparse.Namespace) -> None:
    from paddle_gnn.catalog import load_model
    from paddle_gnn.io.loading import input_files
    from paddle_gnn.models.saving import model_files
    from paddle_gnn.report.predictions import check_destination, write_predictions

    inputs = input_files(args.data, nodes=args.nodes, edges=args.edges, features=args.features)
    inputs += input_files(nodes=args.new_nodes, edges=args.new_edges)
    if args.new_edges and not args.new_nodes:
        raise InputError("--new-edges needs --new-nodes, a table of the nodes to add.")
    out = check_destination(args.out, inputs + model_files(args.model))
    model = load_model(args.model)
    graph, first = load_graph(args, roles_hint=model.read_options), 0
    if args.new_nodes:
        graph, first = graph.extend(nodes=args.new_nodes, edges=args.new_edges), graph.num_nodes
    write_predictions(model, graph, out, args.probabilities, args.embeddings, first)
    print(f"wrote {graph.num_nodes - first:,} predictions to {out}")
