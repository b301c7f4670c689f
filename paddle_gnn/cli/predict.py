"""``paddle-gnn predict``."""

import argparse
from pathlib import Path

from paddle_gnn.cli.data_options import add_data_arguments, load_graph
from paddle_gnn.errors import InputError
from paddle_gnn.store.cache import keeping_blocks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR", help="written by train --out")
    add_data_arguments(parser)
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
    from paddle_gnn.predictions import check_destination, write_predictions

    out = check_destination(args.out)
    _keep_inputs(out, [args.data, args.nodes, args.edges, args.features])
    model = load_model(args.model)
    graph = load_graph(args, roles_hint=model.read_options)
    write_predictions(model, graph, out, args.probabilities, args.embeddings)
    print(f"wrote {graph.num_nodes:,} predictions to {out}")


def _keep_inputs(out: Path, inputs: list[str | None]) -> None:
    """Refuse to replace a file that is not an earlier run's predictions, if we are reading it."""
    if not out.exists():
        return
    for path in (Path(each).resolve() for each in inputs if each):
        if path == out.resolve() or (path == out.resolve().parent and "predict" not in out.name):
            raise InputError(f"--out {out} would replace an input. Choose another name.")
