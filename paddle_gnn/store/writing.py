"""Writing a store, a piece at a time. Memory grows with the nodes, never with edges or features."""

import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn import __version__
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph, TextColumn, edge_notes
from paddle_gnn.mapped import appending, open_array, save_array, windows
from paddle_gnn.progress import progress_bar
from paddle_gnn.splits import PARTS, Split
from paddle_gnn.store import sorting
from paddle_gnn.store.budget import require_spare
from paddle_gnn.store.opening import KIND, MANIFEST, VERSION, describe, open_store
from paddle_gnn.store.sorting import EdgeChunk
from paddle_gnn.store.text import save_text
from paddle_gnn.store.workspace import Workspace

# Labels, the masks of the split, and their copies in passing.
_BYTES_PER_NODE = 16
_FEWEST_KEYS = 1 << 18
_WORKING_MEMORY = 150_000_000
_IDS_AT_ONCE = 1 << 18


@dataclass
class StoreWriter:
    """Call `begin`, then each ``add_`` method that applies, then `finish`."""

    space: Workspace
    memory: int | None = None
    float16: bool = False
    notes: list[str] = field(default_factory=list)
    manifest: dict[str, Any] = field(default_factory=dict)

    def begin(
        self, nodes: int, edges: int, features: int, directed: bool, weighted: bool, more: int = 0
    ) -> None:
        """Check memory and disk. ``more`` is the bytes of other scratch files."""
        self.num_nodes = nodes
        self.manifest = {"directed": directed, "num_features": 0, "feature_names": None}
        self.manifest["text_columns"] = []
        job = f"Writing a store of {nodes:,} nodes and {edges:,} edges"
        require_spare(_BYTES_PER_NODE * nodes + _WORKING_MEMORY, self.memory, job)
        entries = edges * (1 if directed else 2)
        table = nodes * features * (2 if self.float16 else 4)
        runs = entries * (8 + 4 * weighted)
        self.space.require_disk(
            20 * nodes + entries * (4 + 4 * weighted) + max(runs, table) + more, job
        )

    def spare_memory(self) -> int:
        return require_spare(sorting.BYTES_PER_KEY * _FEWEST_KEYS, self.memory, "Converting")

    def save(self, name: str, array: np.ndarray, dtype: Any = None) -> None:
        save_array(self.space.result / f"{name}.npy", array, dtype)

    def add_edges(self, chunks: Callable[[], Iterable[EdgeChunk]], expected: int) -> None:
        """``chunks`` gives the checked edges, about ``expected`` of them, in any order."""
        space, directed = self.space, self.manifest["directed"]
        at_once = min(self.spare_memory() // sorting.BYTES_PER_KEY, sorting.MOST_KEYS)
        runs = space.stage(
            "runs", lambda: sorting.write_runs(space.folder, chunks(), expected, directed, at_once)
        )
        entries = space.stage(
            "rows",
            lambda: sorting.write_rows(space.folder, runs, self.num_nodes, at_once, space.result),
        )
        for name in sorting.RUN_FILES:
            (space.folder / name).unlink(missing_ok=True)
        kept = entries // (1 if directed else 2)
        self.notes += edge_notes(runs["given"], runs["loops"], kept, directed)

    def add_labels(self, labels: np.ndarray, classes: np.ndarray, split: Split) -> None:
        self.save("labels", labels)
        self.manifest["classes"] = (
            classes.astype(str) if classes.dtype.kind == "S" else classes
        ).tolist()
        self.add_split(split)

    def add_split(self, split: Split) -> None:
        for part in PARTS:
            self.save(part, getattr(split, part), np.int64)
        self.manifest["split"] = split.name

    def add_ids(self, ids: Any) -> None:
        if ids.dtype.kind in "iu":
            self.save("ids", ids)
            return
        pieces = (ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE))
        decoded = (piece.astype(str) if ids.dtype.kind == "S" else piece for piece in pieces)
        save_text(self.space.result, "ids", decoded)

    def add_text_columns(self, columns: Mapping[str, TextColumn]) -> None:
        for number, (codes, values) in enumerate(columns.values()):
            self.save(f"column{number}", codes, np.int32)
            save_text(self.space.result, f"column{number}", [values])
        self.manifest["text_columns"] = list(columns)

    def add_matrix(self, matrix: Any, names: Sequence[str] | None) -> None:
        """Features from a sparse matrix, an array or a map of one, or None."""
        matrix = np.empty((self.num_nodes, 0)) if matrix is None else matrix
        if not sp.issparse(matrix):
            self.add_features(windows(matrix) if matrix.size else [matrix], matrix.shape[1], names)
            return
        # SciPy would copy the indices, were they narrower than the offsets.
        kind = np.int32 if matrix.nnz < 2**31 else np.int64
        self.save("features_indptr", matrix.indptr, kind)
        self.save("features_indices", matrix.indices, kind)
        self.save("features_values", matrix.data, np.float32)
        self.manifest |= {"num_features": matrix.shape[1], "feature_names": names}

    def add_features(
        self, blocks: Iterable[np.ndarray], width: int, names: Sequence[str] | None
    ) -> None:
        """Dense features, as consecutive blocks of rows."""
        kind = np.dtype(np.float16 if self.float16 else np.float32)

        def write() -> int:
            first = empty = 0
            with (
                appending(self.space.result / "features.npy", kind, (width,)) as append,
                progress_bar(self.num_nodes, "writing features", "node", shown=True) as bar,
            ):
                for block in blocks:
                    stored, missing = _narrowed(block, kind, first, names)
                    append(stored)
                    first, empty = first + len(block), empty + missing
                    bar.update(len(block))
            return empty

        if empty := self.space.stage("features", write):
            self.notes.append(f"{empty:,} feature cell(s) are empty; a model fills them in")
        self.manifest |= {"num_features": width, "feature_names": names}

    def add_graph(self, graph: Graph) -> Graph:
        """All of a graph that is built already."""
        adjacency, dense = graph.adjacency, isinstance(graph.features, np.ndarray)
        sizes = (graph.num_nodes, graph.num_edges, graph.num_features * dense)
        self.begin(*sizes, adjacency.directed, adjacency.weights is not None)
        for name in ("indptr", "indices", "weights"):
            if (array := getattr(adjacency, name)) is not None:
                self.save(name, array)
        self.add_labels(graph.labels, graph.classes, graph.split)
        self.add_matrix(graph.features, graph.feature_names)
        self.add_text_columns(graph.text_columns)
        if graph.ids is not None:
            self.add_ids(graph.ids)
        return self.finish(graph.name, graph.notes, graph.read_options)

    def finish(self, name: str, notes: Iterable[str], read_options: Mapping[str, Any]) -> Graph:
        """Write the manifest, and open what is still in the workspace."""
        folder = self.space.result
        manifest = {"format": KIND, "version": VERSION, "written_by": __version__} | self.manifest
        manifest |= {"id": uuid.uuid4().hex, "name": name, "read_options": dict(read_options)}
        manifest["notes"] = list(dict.fromkeys([*notes, *self.notes]))
        files = sorted(folder.glob("*.npy"))
        manifest["arrays"] = {file.stem: describe(open_array(file)) for file in files}
        with (folder / MANIFEST).open("w", encoding="utf-8") as file:
            json.dump(manifest, file, indent=1, ensure_ascii=False)
            file.flush()
            os.fsync(file.fileno())
        return open_store(folder, check=False)

    def spool(self, name: str, blocks: Iterator[np.ndarray], kind: Any, width: int) -> np.ndarray:
        """The blocks, stacked in a scratch file."""
        path = self.space.folder / f"spool-{name}.npy"

        def write() -> None:
            with appending(path, kind, (width,)) as append:
                for block in blocks:
                    append(block)

        self.space.stage(path.stem, write)
        return open_array(path)


def _narrowed(
    block: np.ndarray, kind: np.dtype, first: int, names: Sequence[str] | None
) -> tuple[np.ndarray, int]:
    """The block in the store's type, and how many of its cells are empty."""
    with np.errstate(over="ignore"):
        stored = block.astype(kind, copy=False)
    # All the exponent's bits are set in NaN and infinity. NumPy is slow to test float16 itself.
    exponent = np.array(np.inf, kind).view(f"u{kind.itemsize}")
    odd = np.count_nonzero(stored.view(exponent.dtype) & exponent == exponent)
    if odd and np.isinf(stored).any():
        row, column = np.argwhere(np.isinf(stored))[0]
        remedy = (
            "Leave out --float16."
            if np.isfinite(block[row, column]) and kind.itemsize == 2
            else ("Give a number or leave the cell empty.")
        )
        raise InputError(
            f"Row {first + row:,} of the features, counting from 0, has {block[row, column]:g} in "
            f"{names[column] if names else f'column {column}'}, which {kind} cannot hold. {remedy}"
        )
    return stored, int(odd)
