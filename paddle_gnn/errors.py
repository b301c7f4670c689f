"""The error that users can mend, and the notices that tell them what was decided for them."""

import sys
from collections.abc import Collection
from importlib import import_module
from types import ModuleType

INSTALL_PGL = "Run `paddle-gnn install-pgl`."


class InputError(ValueError):
    """A mistake in the user's data or options. The message says where, and what to do."""


class NotOneGraphError(InputError):
    """Tables that are not the nodes and the edges of one graph. They may be linked tables."""


class NotLinkedError(InputError):
    """Tables between which no link was found."""


def notify(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(choices)}.")


def import_optional(module: str, remedy: str) -> ModuleType:
    """Import a package that is not always installed, or say how to get it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"This needs {error.name}, which is not installed. {remedy}") from error
