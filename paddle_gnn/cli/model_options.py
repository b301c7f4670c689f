"""An option for each keyword of a model."""

import argparse
from dataclasses import fields
from functools import partial
from typing import Any

from paddle_gnn.catalog import MODELS, model_class
from paddle_gnn.cli.data_options import flag, given_options
from paddle_gnn.errors import InputError
from paddle_gnn.models.settings import COMMON, SETTINGS


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model (each has its own defaults)")
    text = "default: sgc, unless a cheap rival is clearly better and no keyword of sgc is given"
    group.add_argument("--model", type=str.lower, choices=MODELS, help=text)
    for name, setting in SETTINGS.items():
        add = partial(group.add_argument, flag(name), help=setting.help)
        if setting.kind is bool:
            add(action=argparse.BooleanOptionalAction)
        else:
            metavar = {int: "N", float: "X"}.get(setting.kind)
            add(type=setting.kind, choices=setting.choices or None, metavar=metavar)


def make_model(args: argparse.Namespace) -> Any:
    """The model that the options describe; SGC where they name none."""
    kind = model_class(name := args.model or "sgc")
    given = given_options(args, SETTINGS)
    for option in given.keys() - {field.name for field in fields(kind)}:
        remedy = "Leave it out." if args.model else "Name a --model that takes it, or leave it out."
        raise InputError(f"{flag(option)} does not apply to --model {name}. {remedy}")
    return kind(**given)


def leaves_the_choice(args: argparse.Namespace) -> bool:
    return args.model is None and given_options(args, SETTINGS).keys() <= COMMON
