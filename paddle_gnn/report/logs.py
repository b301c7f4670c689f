"""Training curves for VisualDL."""

from collections.abc import Callable
from pathlib import Path

from paddle_gnn._runtime.environment import writable_home
from paddle_gnn._runtime.files import PathLike, check_writable
from paddle_gnn.errors import import_optional

History = dict[str, list[float]]


def curve_writer(folder: PathLike) -> Callable[[str, History], None]:
    """A function that logs a named run's history. What would make it fail shows now."""
    with writable_home():
        visualdl = import_optional("visualdl", "Run `pip install visualdl`.")
    check_writable(folder)
    root = Path(folder).expanduser().resolve()

    def write(run: str, history: History) -> None:
        with visualdl.LogWriter(str(root / run)) as writer:
            for name, values in history.items():
                part, kind = name.split("_", 1)
                for epoch, value in enumerate(values, 1):
                    writer.add_scalar(f"{kind}/{part}", value, epoch)

    return write
