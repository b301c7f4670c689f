"""What a JSON file holds: a graph, features by id, or something that is not read."""

from pathlib import Path
from typing import Literal

from paddle_gnn.errors import InputError
from paddle_gnn.readers import decoding
from paddle_gnn.readers.options import ReadOptions


def json_kind(path: Path, options: ReadOptions) -> Literal["graph", "features", "other"]:
    """For a file of unknown role. `read_network_file` and `read_features` check their own."""
    stored = decoding.read_json(path, options, [])
    if isinstance(stored, dict) and {"links", "edges", "elements"} & set(stored):
        return "graph"
    rows = stored.values() if isinstance(stored, dict) else stored
    return "features" if rows and all(isinstance(row, list) for row in rows) else "other"


def json_error(path: Path, options: ReadOptions) -> InputError:
    """What to do with a JSON file that was given where a table belongs."""
    return InputError(f"{path} is JSON, which is not read as a table. Save it as CSV.")
