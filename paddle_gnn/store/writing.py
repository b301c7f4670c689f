"""The back end that builds a graph on disk. Memory grows with the nodes, never with the edges."""

import itertools
import os
import uuid
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.budget import bytes_in, require_spare, spare_memory
from paddle_gnn._runtime.files import sealed
from paddle_gnn._runtime.mapped import (
    WINDOW_BYTES,
    appending,
    open_array,
    release,
    save_array,
    windows,
)
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.version import __version__
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.graph.builder import Backend, RawGraph, TextSink
from paddle_gnn.graph.columns import DenseRows, Matrix, checked_features
from paddle_gnn.graph.edges import EdgeStream
from paddle_gnn.graph.splits import PARTS
from paddle_gnn.store import sorting
from paddle_gnn.store.checksums import survey
from paddle_gnn.store.opening import KIND, MANIFEST, UNCHECKED, VERSION, describe
from paddle_gnn.store.text import TextSpool, save_text
from paddle_gnn.store.workspace import Workspace

_FEWEST_KEYS = 1 << 18
_WORKING_MEMORY = 100_000_000


@dataclass
class OnDisk(Backend):
    """Build a graph through it, and then `finish` the store with that graph."""

    space: Workspace
    memory: int | None = None
    float16: bool = False
    _written: dict[str, np.ndarray] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def require(self, needed: int, job: str, streamed: int = 0) -> None:
        require_spare(needed + _WORKING_MEMORY, self.memory, job)

    def can_hold(self, needed: int) -> bool:
        return 8 * needed < spare_memory(self.memory)

    def progress(self, total: int, title: str) -> Any:
        return progress_bar(total, title, "row", shown=True)

    def pieces(self, array: np.ndarray) -> Iterable[np.ndarray]:
        return windows(array)

    def _scratch(self) -> Path:
        self.space.scratch.mkdir(exist_ok=True)
        return self.space.scratch / str(next(self._numbers))

    def stack(self, blocks: Iterable[np.ndarray], dtype: Any, width: int) -> np.ndarray:
        with appending(path := self._scratch(), dtype, (width,)) as append:
            for block in blocks:
                append(block)
        return open_array(path)

    def unpack(self, archive: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
        try:
            with zipfile.ZipFile(archive) as packed:
                found = [each for each in packed.infolist() if each.filename[:-4] in names]
                size = sum(each.file_size for each in found)
                self.space.require_disk(size, f"Unpacking {archive.name}")
                files = [Path(packed.extract(each, self._scratch())) for each in found]
        except zipfile.BadZipFile as error:
            raise InputError(f"{archive} is damaged or is not an .npz: {error}") from error
        return {file.stem: open_array(file) for file in files}

    def text_sink(self) -> TextSink:
        return TextSpool(self._scratch())

    def reserve(self, raw: RawGraph) -> None:
        edges, nodes = raw.edges, raw.num_nodes
        job = f"Writing a store of {nodes:,} nodes and {edges.expected:,} edges"
        self.require(4 * nodes, job)
        entries = edges.expected * (1 if edges.directed else 2)
        weights = 4 * entries * (edges.weighted or edges.summed)
        table = 0
        if isinstance(raw.features, DenseRows):
            table = nodes * raw.features.shape[1] * self._stored_type(raw.features).itemsize
        runs, scratch = 8 * entries + weights, bytes_in(self.space.scratch)
        self.space.require_disk(
            20 * nodes + 4 * entries + weights + max(runs, table) + scratch, job
        )

    def sort_edges(self, edges: EdgeStream, num_nodes: int) -> tuple[Adjacency, list[str]]:
        space = self.space
        spare = require_spare(sorting.BYTES_PER_KEY * _FEWEST_KEYS, self.memory, "Sorting edges")
        at_once = min(spare // sorting.BYTES_PER_KEY, sorting.MOST_KEYS)
        runs = space.stage("runs", lambda: sorting.write_runs(space.folder, edges, at_once))
        space.stage(
            "rows", lambda: sorting.write_rows(space.folder, runs, num_nodes, at_once, space.result)
        )
        for name in sorting.RUN_FILES:
            (space.folder / name).unlink(missing_ok=True)
        weights = self._open("weights") if runs["weighted"] else None
        adjacency = Adjacency(self._open("indptr"), self._open("indices"), weights, edges.directed)
        edges.notes[:] = runs["notes"]  # a run that was resumed has not read the edges
        return adjacency, edges.cleaning_notes(runs["given"], runs["loops"], adjacency.num_edges)

    def _stored_type(self, features: DenseRows) -> np.dtype:
        return np.dtype(np.float16 if self.float16 else features.dtype)

    def keep_features(self, features: DenseRows, names: Sequence[str] | None) -> Matrix:
        (count, width), kind = features.shape, self._stored_type(features)
        # Rows in another order are gathered from all over their file, so take many at once.
        room = min(max(spare_memory(self.memory) // 20, WINDOW_BYTES // 8), 2 * WINDOW_BYTES)
        step = room // (8 * width + 16) + 1

        def write() -> None:
            with (
                appending(self.space.result / "features.npy", kind, (width,)) as append,
                progress_bar(count, "writing features", "node", shown=True) as bar,
            ):
                for start in range(0, count, step):
                    block = features.rows(start, min(start + step, count))
                    append(_narrowed(block, kind, start, names))
                    release(block)
                    bar.update(len(block))

        self.space.stage("features", write)
        return self._open("features")

    def _open(self, name: str) -> np.ndarray:
        self._written[name] = open_array(self.space.result / f"{name}.npy")
        return self._written[name]

    def save(self, name: str, array: Any, dtype: Any = None) -> None:
        if array is not None and array is not self._written.get(name):
            save_array(self.space.result / f"{name}.npy", array, dtype)

    def finish(self, graph: Graph) -> None:
        """Write what the store still lacks: everything, of a graph that was built elsewhere."""
        folder, features = self.space.result, graph.features
        for name in ("indptr", "indices", "weights"):
            self.save(name, getattr(graph.adjacency, name))
        if not isinstance(features, np.ndarray):
            # SciPy would copy the indices, were they narrower than the offsets.
            kind = np.int32 if features.nnz < 2**31 else np.int64
            self.save("features_indptr", features.indptr, kind)
            self.save("features_indices", features.indices, kind)
            self.save("features_values", features.data)
        elif "features" not in self._written:
            self.keep_features(checked_features(features), graph.feature_names)
        self.save("edge_summary", graph.edge_summary and graph.edge_summary.matrix)
        self.save("edge_empty", graph.edge_summary and graph.edge_summary.empty)
        self.save("edge_kinds", graph.edge_kinds)
        self.save("labels", graph.labels)
        for part in PARTS:
            self.save(part, getattr(graph.split, part), np.int64)
        if graph.ids is not None and graph.ids.dtype.kind in "iu":
            self.save("ids", graph.ids)
        elif graph.ids is not None:
            save_text(folder, "ids", graph.ids)
        for number, (codes, values) in enumerate(graph.text_columns.values()):
            self.save(f"column{number}", codes, np.int32)
            save_text(folder, f"column{number}", values)

        arrays = {file.stem: open_array(file) for file in sorted(folder.glob("*.npy"))}
        classes = graph.classes.astype(str) if graph.classes.dtype.kind == "S" else graph.classes
        manifest = {
            "format": KIND,
            "version": VERSION,
            "written_by": __version__,
            "id": uuid.uuid4().hex,
            "name": graph.name,
            "directed": graph.adjacency.directed,
            "weighted": graph.weighted,
            "num_features": graph.num_features,
            "feature_names": graph.feature_names,
            "text_columns": list(graph.text_columns),
            "edge_summary": graph.edge_summary and graph.edge_summary.names,
            "edge_now": graph.edge_summary and list(graph.edge_summary.now),
            "classes": classes.tolist(),
            "split": graph.split.name,
            "notes": graph.notes,
            "read_options": dict(graph.read_options),
            "arrays": {name: describe(array) for name, array in arrays.items()},
            "checksums": {n: survey(a).checksum for n, a in arrays.items() if n not in UNCHECKED},
        }
        with (folder / MANIFEST).open("wb") as file:
            file.write(sealed(manifest))
            file.flush()
            os.fsync(file.fileno())


def _narrowed(
    block: np.ndarray, kind: np.dtype, first: int, names: Sequence[str] | None
) -> np.ndarray:
    with np.errstate(over="ignore"):
        stored = block.astype(kind, copy=False)
    # NumPy is slow to test float16 itself, so look at the bits: those of infinity, with any sign.
    if kind == np.float16 and np.any(overflows := stored.view(np.uint16) & 0x7FFF == 0x7C00):
        for row, column in np.argwhere(overflows & np.isfinite(block))[:1]:
            raise InputError(
                f"Row {first + row:,} of the features, counting from 0, has "
                f"{block[row, column]:g} in {names[column] if names else f'column {column}'}, "
                "which float16 cannot hold. Leave out --float16."
            )
    return stored
