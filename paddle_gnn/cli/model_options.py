"""An option for each keyword of a model."""

import argparse
from dataclasses import fields
from typing import Any

from paddle_gnn.catalog import MODELS, model_class
from paddle_gnn.errors import InputError
from paddle_gnn.models.settings import SETTINGS


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model (each has its own defaults)")
    group.add_argument(
        "--model", type=str.lower, choices=MODELS, default="sgc", help="default: sgc"
    )
    for name, setting in SETTINGS.items():
        if setting.kind is bool:
            group.add_argument(
                _flag(name), action=argparse.BooleanOptionalAction, help=setting.help
            )
        else:
            group.add_argument(
                _flag(name),
                type=setting.kind,
                choices=setting.choices or None,
                metavar={int: "N", float: "X"}.get(setting.kind),
                help=setting.help,
            )


def make_model(args: argparse.Namespace, run: int = 0) -> Any:
    """The model that the options describe; each ``run`` takes the next seed."""
    kind = model_class(args.model)
    given = {name: getattr(args, name) for name in SETTINGS if getattr(args, name) is not None}
    for name in given.keys() - {field.name for field in fields(kind)}:
        raise InputError(f"{_flag(name)} does not apply to --model {args.model}. Leave it out.")
    return kind(**given | {"seed": given.get("seed", 0) + run})
