"""An option for each keyword of a model."""

import argparse
from dataclasses import fields
from functools import partial
from typing import Any

from paddle_gnn.catalog import MODELS, model_class
from paddle_gnn.cli.data_options import flag, given_options
from paddle_gnn.errors import InputError
from paddle_gnn.models.settings import SETTINGS


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model (each has its own defaults)")
    group.add_argument(
        "--model", type=str.lower, choices=MODELS, default="sgc", help="default: sgc"
    )
    for name, setting in SETTINGS.items():
        add = partial(group.add_argument, flag(name), help=setting.help)
        if setting.kind is bool:
            add(action=argparse.BooleanOptionalAction)
        else:
            metavar = {int: "N", float: "X"}.get(setting.kind)
            add(type=setting.kind, choices=setting.choices or None, metavar=metavar)


def make_model(args: argparse.Namespace, run: int = 0) -> Any:
    """The model that the options describe; each ``run`` takes the next seed."""
    kind = model_class(args.model)
    given = given_options(args, SETTINGS)
    for name in given.keys() - {field.name for field in fields(kind)}:
        raise InputError(f"{flag(name)} does not apply to --model {args.model}. Leave it out.")
    return kind(**given | {"seed": given.get("seed", 0) + run})
