"""Node classification on PaddlePaddle.

Names are imported on first use, so that ``import paddle_gnn`` loads neither Paddle nor Numba.
"""

from importlib import import_module
from typing import Any

from paddle_gnn._runtime.environment import prepare_libraries
from paddle_gnn._runtime.hooks import HOOKS as _HOOKS
from paddle_gnn._runtime.version import __version__ as __version__
from paddle_gnn.catalog import HOMES as _MODELS

_HOMES = {
    "Graph": "graph",
    "InputError": "errors",
    "load": "io.loading",
    "convert": "io.converting",
    "propagate": "models.preprocessing",
    "fit": "search.default",
    "verdict": "report.verdict",
    **_MODELS,
    "NodeClassifier": "models.estimator",
    "load_model": "catalog",
    "write_report": "report.page",
    "accelerate": "nn.accelerate",
}
__all__ = list(_HOMES)

_HOOKS["extend"] = "paddle_gnn.io.extending"
prepare_libraries()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
