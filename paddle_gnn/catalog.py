"""The models by name, and opening a saved one."""

from importlib import import_module
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from paddle_gnn.errors import InputError
from paddle_gnn.files import PathLike

if TYPE_CHECKING:
    from paddle_gnn.models.classifier import Classifier

MODELS = {name.lower(): name for name in ("SGC", "GCN", "MLP", "SSGC", "SIGN", "APPNP", "Auto")}


def model_class(name: str) -> "type[Classifier]":
    return getattr(import_module("paddle_gnn"), MODELS[name])


def load_model(folder: PathLike) -> "Classifier":
    """The model that ``model.save(folder)`` or ``paddle-gnn train --out folder`` wrote."""
    from paddle_gnn.saving import read_state

    try:
        state = read_state(folder)
        return model_class(state["name"]).from_state(state)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AssertionError, BadZipFile) as error:
        raise InputError(f"The model in {folder} is damaged: {error!r}.") from error
