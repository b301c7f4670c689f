"""A generated graph of any size, streamed into a store or into plain ``.npy`` files."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from paddle_gnn._runtime.files import PathLike
from paddle_gnn._runtime.mapped import WINDOW_BYTES, appending
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn._runtime.version import __version__
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.builder import RawGraph
from paddle_gnn.graph.columns import DenseRows
from paddle_gnn.graph.edges import EdgeStream
from paddle_gnn.graph.labels import Labels
from paddle_gnn.graph.splits import PARTS, Split
from paddle_gnn.store.workspace import building
from paddle_gnn.store.writing import OnDisk

# Labels, the parts of the split, and their copies in passing.
_BYTES_PER_NODE = 16


def _edges(recipe: SyntheticGraph) -> Iterator[np.ndarray]:
    step = WINDOW_BYTES // 8
    return (recipe.edges(start, start + step) for start in range(0, recipe.num_edge_rows, step))


def generate(
    recipe: SyntheticGraph,
    out: PathLike,
    raw: bool = False,
    float16: bool = False,
    memory: int | None = None,
) -> None:
    """With ``raw``, write the unsorted edge list and the other arrays that `convert` takes."""
    out = Path(out).expanduser()
    if raw and out.is_dir() and any(out.iterdir()):
        raise InputError(f"Will not write over {out}, which is not empty. Choose another folder.")
    key = hashlib.sha256(repr((__version__, recipe, raw, float16)).encode()).hexdigest()
    with building(out, key) as space:
        backend = OnDisk(space, memory, float16)
        backend.require(
            _BYTES_PER_NODE * recipe.num_nodes, f"Generating {recipe.num_nodes:,} nodes"
        )
        found = RawGraph(
            EdgeStream(lambda: ((each, None) for each in _edges(recipe)), recipe.num_edge_rows),
            DenseRows((recipe.num_nodes, recipe.num_features), np.float32, recipe.features),
            Labels(recipe.labels(), np.arange(recipe.num_classes)),
            Split(*recipe.split(), "generated"),
            name="generated",
        )
        if not raw:  # the repeats that were merged are ours, not the user's, and need no note
            note = f"this graph is generated, with seed {recipe.seed}"
            backend.finish(replace(Graph.build(found, backend), notes=(note,)))
            return
        backend.reserve(found)
        space.stage("edges", lambda: _write_edge_list(recipe, space.result / "edges.npy"))
        backend.keep_features(found.features, None)
        backend.save("labels", found.labels.codes)
        for part in PARTS:
            backend.save(part, getattr(found.split, part))


def _write_edge_list(recipe: SyntheticGraph, path: Path) -> None:
    with (
        appending(path, np.int32, (2,)) as append,
        progress_bar(recipe.num_edge_rows, "writing edges", "edge", shown=True) as bar,
    ):
        for edges in _edges(recipe):
            append(edges)
            bar.update(len(edges))
