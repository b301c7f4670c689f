"""The models by name, and opening a saved one. A model is imported only when it is asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paddle_gnn._runtime.files import PathLike
from paddle_gnn.errors import InputError

if TYPE_CHECKING:
    from paddle_gnn.models.model import Model

HOMES = {
    "SGC": "models.sgc",
    "GCN": "models.gcn",
    "SAGE": "models.sage",
    "GAT": "models.gat",
    "MLP": "models.mlp",
    "SSGC": "models.ssgc",
    "SIGN": "models.sign",
    "APPNP": "models.appnp",
    "LGCN": "models.lgcn",
    "L2GCN": "models.l2gcn",
    "Trees": "models.trees",
    "Auto": "search.auto",
    "Custom": "models.custom",
}
# Those that keywords alone describe, as on the command line.
MODELS = [name.lower() for name in HOMES if name != "Custom"]


def model_class(name: str) -> "type[Model]":
    title = {each.lower(): each for each in HOMES}[name]
    return getattr(import_module(f"paddle_gnn.{HOMES[title]}"), title)


def load_model(folder: PathLike, build: Callable[[int, int], Any] | None = None) -> "Model":
    """The model that ``model.save(folder)`` or ``paddle-gnn train --out folder`` wrote.

    Args:
        build: for a `Custom` model, the function that it was made with.
    """
    from paddle_gnn.models.saving import MANIFEST, read_state

    with _blaming(Path(folder, MANIFEST)):
        state = read_state(folder)
        kind = model_class(state["name"])
        if state["name"] != "custom" and build is None:
            return kind.from_state(state)
    if state["name"] != "custom":
        raise InputError(f"{folder} holds {kind.__name__}, which takes no build. Leave it out.")
    if build is None:
        raise InputError(
            f"{folder} holds a Custom model, and a folder never names code to run. Open it in "
            "Python with pg.load_model(folder, build=build)."
        )
    return kind.from_state(state, build=build)


def read_options_of(folder: PathLike) -> dict[str, Any]:
    """A saved model's ``read_options``, without the memory that Paddle takes."""
    from paddle_gnn.models.saving import MANIFEST, read_state

    with _blaming(Path(folder, MANIFEST)):
        return read_state(folder)["read_options"]


@contextmanager
def _blaming(manifest: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # version 1 has no checksum, so anything may stand in any field
        raise InputError(f"{manifest} is damaged: {error!r}.") from error
