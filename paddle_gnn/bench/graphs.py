"""The graphs of a benchmark, as files of raw arrays that every side reads."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from paddle_gnn.datasets.raw import RawArrays
from paddle_gnn.datasets.synthetic import PRESETS, SyntheticGraph
from paddle_gnn.errors import InputError, notify
from paddle_gnn.graph import Graph

_SMALL_NODES, _SMALL_EDGES = 50_000, 1_000_000


@dataclass(frozen=True)
class Workload:
    """``warm_up`` is ``folder`` itself for a small graph, and a stand-in for a large one."""

    name: str
    nodes: int
    edges: int
    non_negative: bool
    folder: Path
    warm_up: Path

    @property
    def small(self) -> bool:
        return self.warm_up == self.folder


def load_graph(
    source: str | SyntheticGraph, train_size: float | None = None, val_size: float | None = None
) -> Graph:
    """A preset, or what `pg.load` opens. The sizes apply where there is no split of its own."""
    from paddle_gnn.io.loading import load

    if isinstance(shape := PRESETS.get(str(source), source), SyntheticGraph):
        return Graph.from_arrays(**shape.arrays()._asdict())
    graph = load(source)
    if graph.split.is_drawn and (train_size, val_size) != (None, None):
        graph = graph.with_split(train_size, val_size)
    if graph.multilabel or graph.regression:
        raise InputError(
            f"{source} has several labels per node, or numbers. A benchmark needs one class."
        )
    if not all(map(len, (graph.split.train, graph.split.val, graph.split.test))):
        raise InputError(f"{source} lacks training, validation or test nodes.")
    return graph


def open_graph(
    source: str, train_size: float | None, val_size: float | None
) -> Graph | SyntheticGraph:
    """One that the peers can read too. A preset is not yet generated."""
    if source in PRESETS:
        return PRESETS[source]
    graph = load_graph(source, train_size, val_size)
    values = graph.features if isinstance(graph.features, np.ndarray) else graph.features.data
    problems = {
        "has no numeric features": not graph.num_features,
        "has empty feature cells": not np.isfinite(np.sum(values)),
        "is directed": graph.adjacency.directed,
    }
    if found := [problem for problem, present in problems.items() if present]:
        raise InputError(
            f"{source} {' and '.join(found)}. The peers' scripts take undirected graphs with "
            "numeric features."
        )
    if graph.adjacency.weights is not None:
        notify(f"{source}: every side runs without the edge weights")
    return graph


def write_workload(
    source: str, graph: Graph | SyntheticGraph, folder: Path, names_taken: Container[str]
) -> Workload:
    if isinstance(graph, Graph):
        name = source if graph.name in names_taken else graph.name
        arrays = RawArrays.of_graph(graph)
    else:
        name, arrays = f"{source} shape", graph.arrays()
    nodes, edges = len(arrays.labels), len(arrays.edges)
    warm_up = whole = _write(arrays, folder / "whole")
    if nodes > _SMALL_NODES or edges > _SMALL_EDGES:
        warm_up = _write(_stand_in(arrays), folder / "warm-up")
    return Workload(name, nodes, edges, bool(arrays.features.min() >= 0), whole, warm_up)


def _stand_in(arrays: RawArrays) -> RawArrays:
    """A small graph that takes the same code paths: like features, classes and training share."""
    nodes, classes = min(len(arrays.labels), 10_000), max(int(arrays.labels.max()) + 1, 2)
    share = float(np.clip(len(arrays.train) / len(arrays.labels), 0.01, 0.8))
    small = SyntheticGraph(nodes, 10 * nodes, 0, classes, train_share=share).arrays()
    return small._replace(features=arrays.features[:nodes])


def _write(arrays: RawArrays, folder: Path) -> Path:
    folder.mkdir()
    for name, array in arrays._asdict().items():
        if sp.issparse(array):
            matrix = sp.csr_matrix((array.data, array.indices, array.indptr), array.shape)
            sp.save_npz(folder / name, matrix, compressed=False)
        else:
            np.save(folder / name, array)
    return folder
