"""``paddle-gnn generate``."""

import argparse
from dataclasses import replace
from pathlib import Path

from paddle_gnn.cli.data_options import flag, given_options
from paddle_gnn.errors import InputError

_SIZES = {
    "num_nodes": "nodes",
    "num_edges": "distinct undirected edges, give or take chance",
    "num_features": "dense features",
    "num_classes": "classes",
}
_SHARES = {
    "labelled_share": "of the nodes, those with a label (default: 1)",
    "train_share": "of the labelled nodes, those that train (default: 0.1)",
    "val_share": "likewise for validation (default: 0.1); the rest test",
}


def count(text: str) -> int:
    """A whole number, which may be written 1e8 or 100,000,000."""
    number = float(text.replace(",", ""))
    if not number.is_integer():
        raise ValueError(text)
    return int(number)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--preset",
        choices=("arxiv", "products", "papers"),
        help="the sizes and split of that OGB graph",
    )
    for name, meaning in _SIZES.items():
        parser.add_argument(flag(name), type=count, metavar="N", help=meaning)
    for name, meaning in _SHARES.items():
        parser.add_argument(flag(name), type=float, metavar="X", help=meaning)
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--out", type=Path, required=True, metavar="STORE", help="a new folder")
    parser.add_argument("--float16", action="store_true", help="halve the size of the features")
    parser.add_argument(
        "--raw", action="store_true", help="write an edge list and arrays for convert, not a store"
    )
    parser.add_argument("--memory", metavar="SIZE", help="the most memory to use, such as 8G")


def run(args: argparse.Namespace) -> None:
    from paddle_gnn._runtime.memory import parse_size
    from paddle_gnn.datasets.synthetic import PRESETS, SyntheticGraph
    from paddle_gnn.store.generating import generate

    given = given_options(args, (*_SIZES, *_SHARES, "seed"))
    if not args.preset and (missing := [name for name in _SIZES if name not in given]):
        raise InputError(f"Give {', '.join(map(flag, missing))}, or a --preset.")
    recipe = replace(PRESETS[args.preset], **given) if args.preset else SyntheticGraph(**given)
    generate(recipe, args.out, args.raw, args.float16, args.memory and parse_size(args.memory))
    print(f"wrote {recipe.num_nodes:,} nodes and about {recipe.num_edges:,} edges to {args.out}")
