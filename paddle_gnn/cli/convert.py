"""``paddle-gnn convert``."""

import argparse
from pathlib import Path

from paddle_gnn.cli.data_options import add_data_arguments, data_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    group = parser.add_argument_group("output")
    group.add_argument(
        "--for-model", type=Path, metavar="MODEL_DIR", help="read tables as that model's were read"
    )
    group.add_argument("--out", type=Path, required=True, metavar="STORE", help="a new folder")
    group.add_argument(
        "--float16", action="store_true", help="halve the size of dense features: 3 digits are kept"
    )


def run(args: argparse.Namespace) -> None:
    from paddle_gnn._runtime.memory import format_size
    from paddle_gnn.io.converting import convert

    keywords = data_keywords(args)
    if args.for_model:
        from paddle_gnn.catalog import read_options_of

        keywords["roles_hint"] = read_options_of(args.for_model)
    graph = convert(args.data, out=args.out, float16=args.float16, **keywords)
    print(f"wrote {graph!r} to {args.out} ({format_size(graph.on_disk.nbytes)})")
