"""A generated graph of any size, streamed into a store or into plain ``.npy`` files."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from paddle_gnn import __version__
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.errors import InputError
from paddle_gnn.files import PathLike
from paddle_gnn.mapped import WINDOW_BYTES, appending
from paddle_gnn.progress import progress_bar
from paddle_gnn.splits import Split
from paddle_gnn.store.workspace import building
from paddle_gnn.store.writing import StoreWriter


def _edges(recipe: SyntheticGraph) -> Iterator[np.ndarray]:
    step = WINDOW_BYTES // 8
    return (recipe.edges(start, start + step) for start in range(0, recipe.num_edge_rows, step))


def _features(recipe: SyntheticGraph) -> Iterator[np.ndarray]:
    step = WINDOW_BYTES // (4 * max(recipe.num_features, 1)) + 1
    return (recipe.features(start, start + step) for start in range(0, recipe.num_nodes, step))


def _split(recipe: SyntheticGraph) -> Split:
    parts = recipe.parts()
    train, val, test = (np.flatnonzero(parts == part) for part in range(3))
    return Split(train, val, test, "generated")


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
        writer = StoreWriter(space, memory, float16)
        writer.begin(recipe.num_nodes, recipe.num_edge_rows, recipe.num_features, False, False)
        writer.add_labels(recipe.labels(), np.arange(recipe.num_classes), _split(recipe))
        if raw:
            space.stage("edges", lambda: _write_edge_list(recipe, space.result / "edges.npy"))
        else:
            writer.add_edges(
                lambda: ((each, None) for each in _edges(recipe)), recipe.num_edge_rows
            )
        writer.add_features(_features(recipe), recipe.num_features, None)
        if not raw:
            writer.notes.clear()  # the repeats that were merged are ours, not the user's
            writer.finish("generated", [f"this graph is generated, with seed {recipe.seed}"], {})


def _write_edge_list(recipe: SyntheticGraph, path: Path) -> None:
    with (
        appending(path, np.int32, (2,)) as append,
        progress_bar(recipe.num_edge_rows, "writing edges", "edge", shown=True) as bar,
    ):
        for edges in _edges(recipe):
            append(edges)
            bar.update(len(edges))
