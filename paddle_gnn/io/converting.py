"""`convert`: anything that `pg.load` opens, written as a store."""

import hashlib
import uuid
from pathlib import Path
from typing import Any

from paddle_gnn._runtime.files import PathLike
from paddle_gnn._runtime.memory import parse_size
from paddle_gnn._runtime.version import __version__
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.loading import input_files, read_graph, sources_in
from paddle_gnn.store.opening import open_store
from paddle_gnn.store.workspace import building
from paddle_gnn.store.writing import OnDisk


def convert(
    data: Any = None,
    *,
    out: PathLike,
    nodes: Any = None,
    edges: Any = None,
    features: Any = None,
    memory: str | int | None = None,
    float16: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Graph:
    """Write a graph as a store in the folder ``out``, and open that.

    Args:
        data, nodes, edges, features, quiet, options: as for `pg.load`.
        memory: the most resident memory, such as ``"8G"``. The graph that is returned keeps it.
        float16: store dense features at half the size, with 3 significant digits.
    """
    for name in sorted({"scheduler", "scratch"} & options.keys()):
        raise InputError(f"convert works on this machine, beside --out. Leave out --{name}.")
    budget = None if memory is None else parse_size(memory)
    inputs = {"data": data, "nodes": nodes, "edges": edges, "features": features}
    reading = ReadOptions(**options)
    with building(out, _key(inputs, {"float16": float16, **options})) as space:
        backend = OnDisk(space, budget, float16)
        backend.finish(read_graph(data, nodes, edges, features, reading, backend, quiet))
    return open_store(out, memory, check=False)


def _key(inputs: dict[str, Any], options: dict[str, Any]) -> str:
    """The same for the same options on unchanged files, and never the same otherwise."""
    given = [each for value in inputs.values() for each in sources_in(value)]
    if not all(isinstance(each, str | Path) for each in given):
        return uuid.uuid4().hex
    files = [(f.resolve(), f.stat().st_size, f.stat().st_mtime_ns) for f in input_files(**inputs)]
    facts = (__version__, inputs, sorted(options.items()), files)
    return hashlib.sha256(repr(facts).encode()).hexdigest()
