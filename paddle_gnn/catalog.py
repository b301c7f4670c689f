"""The models by name, and opening a saved one."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from paddle_gnn._runtime.files import PathLike
from paddle_gnn.errors import InputError

if TYPE_CHECKING:
    from paddle_gnn.models.classifier import Classifier

MODELS = {name.lower(): name for name in ("SGC", "GCN", "MLP", "SSGC", "SIGN", "APPNP", "Auto")}


def model_class(name: str) -> "type[Classifier]":
    return getattr(import_module("paddle_gnn"), MODELS[name])


def load_model(folder: PathLike) -> "Classifier":
    """The model that ``model.save(folder)`` or ``paddle-gnn train --out folder`` wrote."""
    from paddle_gnn.models.saving import MANIFEST, read_state

    try:
        state = read_state(folder)
        return model_class(state["name"]).from_state(state)
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # version 1 has no checksum, so anything may stand in any field
        raise InputError(f"{Path(folder, MANIFEST)} is damaged: {error!r}.") from error
