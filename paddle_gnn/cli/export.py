"""``paddle-gnn export``."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL_DIR", help="written by train --out")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="write inference.json, inference.pdiparams and export.json",
    )


def run(args: argparse.Namespace) -> None:
    from paddle_gnn._runtime.files import check_output
    from paddle_gnn.catalog import load_model
    from paddle_gnn.export.folder import FILES, MANIFEST
    from paddle_gnn.models.saving import model_files

    for name in FILES:
        check_output(args.out / name, model_files(args.model))
    load_model(args.model).export(args.out)
    manifest = json.loads((args.out.expanduser() / MANIFEST).read_bytes())
    print(f"wrote {args.out}; the program takes {', '.join(manifest['inputs'])}")
