"""`convert`: anything that `pg.load` opens, written as a store."""

import hashlib
import os
import uuid
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn import __version__
from paddle_gnn.errors import InputError
from paddle_gnn.files import PathLike
from paddle_gnn.graph import Graph
from paddle_gnn.mapped import open_array
from paddle_gnn.memory import parse_size
from paddle_gnn.store.from_arrays import write_arrays
from paddle_gnn.store.opening import open_store
from paddle_gnn.store.workspace import building, workspace_of
from paddle_gnn.store.writing import StoreWriter

_INPUTS = ("data", "nodes", "edges", "features")


@dataclass(frozen=True)
class IntoStore:
    """``ReadOptions.into``: the readers that can stream hand it what they have found."""

    writer: StoreWriter

    def from_arrays(self, edges: Any, features: Any, labels: Any, **more: Any) -> Graph:
        if sp.issparse(edges) or sp.issparse(features):
            return Graph.from_arrays(edges, features, labels, **more)
        return write_arrays(self.writer, edges, features, labels, **more)

    def from_tables(self, *arguments: Any) -> Graph:
        from paddle_gnn.store.from_tables import write_tables

        return write_tables(self.writer, *arguments)

    def spool(self, path: Path, blocks: Iterator[np.ndarray], kind: Any, width: int) -> np.ndarray:
        """The rows of a text file, as a map of a scratch file."""
        return self.writer.spool(path.name, blocks, kind, width)

    def unpack(self, path: Path, names: tuple[str, ...]) -> dict[str, np.ndarray]:
        """Those of the named arrays that an .npz has, as maps of scratch files."""
        space = self.writer.space

        def extract() -> list[str]:
            with zipfile.ZipFile(path) as archive:
                found = [each for each in archive.infolist() if each.filename[:-4] in names]
                space.require_disk(sum(each.file_size for each in found), f"Unpacking {path.name}")
                return [archive.extract(each, space.folder / "unpacked") for each in found]

        try:
            files = map(Path, space.stage("unpacked", extract))
        except zipfile.BadZipFile as error:
            raise InputError(f"{path} is damaged or is not what its name says: {error}") from error
        return {file.stem: open_array(file) for file in files}


def convert(
    data: Any = None,
    *,
    out: PathLike,
    memory: str | int | None = None,
    float16: bool = False,
    **options: Any,
) -> Graph:
    """Write a graph as a store in the folder ``out``, and open that.

    Args:
        data, options: as for `pg.load`.
        memory: the most resident memory, such as ``"8G"``. The graph that is returned keeps it.
        float16: store dense features at half the size, with 3 significant digits.
    """
    from paddle_gnn.loading import load

    budget = None if memory is None else parse_size(memory)
    target = Path(out).expanduser().resolve()
    with building(target, _key({"data": data, "float16": float16, **options}, target)) as space:
        writer = StoreWriter(space, budget, float16)
        graph = load(data, **options, into=IntoStore(writer))
        if graph.store is None or graph.store.folder != space.result:
            writer.add_graph(graph)
        else:  # `load` may have drawn a new split, or added notes
            if graph.split.train is not graph.store.arrays["train"]:
                writer.add_split(graph.split)
            writer.finish(graph.name, graph.notes, graph.read_options)
        del graph
    return open_store(target, memory, check=False)


def _key(arguments: dict[str, Any], out: Path) -> str:
    """The same for the same options on unchanged files, and never the same otherwise."""
    facts: list[Any] = [
        __version__,
        sorted((k, v) for k, v in arguments.items() if k not in _INPUTS),
    ]
    for role in _INPUTS:
        if (source := arguments.get(role)) is None:
            continue
        if not isinstance(source, str | os.PathLike):
            return uuid.uuid4().hex
        path = Path(source).expanduser().resolve()
        # A file may bring its namesake along, as cora.content does cora.cites.
        files = path.rglob("*") if path.is_dir() else path.parent.glob("*")
        facts += [role, path] + [
            (file, file.stat().st_size, file.stat().st_mtime_ns)
            for file in sorted(files)
            if file.is_file()
            and (path.is_dir() or file.stem == path.stem)
            and not {out, workspace_of(out)} & {*file.parents}
        ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()
