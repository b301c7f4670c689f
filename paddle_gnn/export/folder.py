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
from paddle_gnn.features import terms
from paddle_gnn.nn.devices import on_device
from paddle_gnn.training.fitted import FittedModel

KIND = "paddle_gnn export"
VERSION = 1
MANIFEST = "export.json"
FILES = (MANIFEST, "inference.json", "inference.pdiparams")
# What cannot be a Paddle operation.
_STEPS = {
    "times": "For each column, seconds since 1970 in UTC, or NaN. A time without a zone is in UTC.",
    "terms": f"{' '.join(terms.RULES.split())} Those scripts are the code points {terms.UNSPACED}. "
    "The input has a row (node, term, count) for each known term of a node. Terms are numbered "
    "through all columns, one after another. The input `nodes` is the number of nodes.",
    "embeddings": "For each column, the mean of the model's token vectors, scaled to length 1. "
    "An empty cell has zeros.",
    "edge_summary": "For each node, these figures of the edge table's rows, before any is merged; "
    "NaN where it has no such row. Days count back from the 95th percentile of the nodes' last "
    "edges. pg.load gives them as graph.edge_summary.",
}


def export_model(model: FittedModel, folder: PathLike) -> None:
    """Write the folder. Only an earlier export is replaced."""
    if any(member.encoder.routed for member, _ in model.weighted_members()):
        raise InputError(
            "A model of linked tables cannot be exported: most of its work is to join and sum up "
            "their rows, which is no Paddle operation. Use `paddle-gnn predict`, or pg.load_model."
        )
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
        "classes": ["value", "low", "high"]
        if model.task.name == "regression"
        else model.classes.tolist(),
        "task": model.task.name,
        "threshold": model.threshold
        and {
            "class": model.classes.tolist()[model.threshold.positive],
            "probability": model.threshold.probability,
        },
        "kind_weights": (kinds := program.encoders[0].kind_weights) and vars(kinds),
        **program.columns._asdict(),
        "how_to_make": {name: _STEPS[name] for name in _STEPS if getattr(program.columns, name)},
    }
