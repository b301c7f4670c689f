"""Functions that a lower layer offers as methods, and that the package's root supplies by name."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

HOOKS: dict[str, str] = {}  # a function's name, and its module


def hook(name: str) -> Callable[..., Any]:
    return getattr(import_module(HOOKS[name]), name)
