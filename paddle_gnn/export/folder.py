"""The exported folder: the program, its weights, and what its inputs and outputs mean."""

import json
import shutil
import tempfile
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from paddle_gnn._runtime.environment import writable_home
from paddle_gnn._runtime.files import PathLike, atomic_path, read_manifest
from paddle_gnn._runtime.version import __version__
from paddle_gnn.backend import paddle
from paddle_gnn.errors import InputError
from paddle_gnn.export.program import Program
from paddle_gnn.nn.devices import on_device
from paddle_gnn.training.fitted import FittedModel

KIND = "paddle_gnn export"
VERSION = 1
MANIFEST = "export.json"
FILES = (MANIFEST, "inference.json", "inference.pdiparams")


def export_model(model: FittedModel, folder: PathLike) -> None:
    """Write the folder. Only an earlier export is replaced."""
    path = Path(folder).expanduser()
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        try:
            read_manifest(path / MANIFEST, KIND, VERSION)
        except InputError as error:
            raise InputError(f"Will not write over {path}: {error} Choose another.") from None
    with (
        on_device("cpu", fused=False),
        tempfile.TemporaryDirectory() as scratch,
        ExitStack() as renames,
    ):
        program = Program(model)
        program.eval()
        static = paddle.jit.to_static(program, [program.input_specs()], full_graph=True)
        with warnings.catch_warnings(), writable_home():
            warnings.simplefilter("ignore")  # Paddle warns of its own calls while it traces
            paddle.jit.save(static, str(Path(scratch, "inference")))
        manifest = _manifest(program)
        Path(scratch, MANIFEST).write_text(json.dumps(manifest, indent=1), "utf-8")
        for name in FILES:
            shutil.copyfile(Path(scratch, name), renames.enter_context(atomic_path(path / name)))


def _manifest(program: Program) -> dict[str, Any]:
    model = program.model
    return {
        "format": KIND,
        "version": VERSION,
        "written_by": __version__,
        "paddle": paddle.__version__,
        "model": repr(model),
        "inputs": [spec.name for spec in program.input_specs()],
        "directed": program.directed,
        "repeats": program.repeats,
        "multilabel": model.task.name == "multilabel",
        "classes": model.classes.tolist(),
        **program.columns._asdict(),
    }
