"""The compact arrays of the graphs that ship in the package."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import PARTS

FOLDER = Path(__file__).with_name("data")


def read_packaged(name: str) -> Graph:
    with np.load(FOLDER / f"{name}.npz") as arrays:
        parts = (arrays["values"].astype(np.float32), arrays["columns"], arrays["row_starts"])
        graph = Graph.from_arrays(
            arrays["edges"],
            sp.csr_array(parts, shape=tuple(arrays["shape"])),
            arrays["labels"],
            classes=arrays["classes"],
            name=name,
            split_name=str(arrays["split_name"]),
            **{part: arrays[part] for part in PARTS},
        )
    return replace(graph, notes=())  # nothing of the user's was cleaned


def write_packaged(graph: Graph) -> Path:
    """Narrow types, not compression: inflating would take longer than the rest of loading."""
    features, edges = sp.csr_array(graph.features), sp.triu(graph.adjacency.to_scipy()).tocoo()
    path = FOLDER / f"{graph.name}.npz"
    np.savez(
        path,
        edges=_narrow(np.column_stack([edges.row, edges.col])),
        values=_narrow(features.data) if np.all(features.data == 1) else features.data,
        columns=_narrow(features.indices),
        row_starts=features.indptr.astype(np.int32),
        shape=np.array(features.shape),
        labels=graph.labels.astype(np.int8),
        classes=graph.classes,
        split_name=graph.split.name,
        train=_narrow(graph.split.train),
        val=_narrow(graph.split.val),
        test=_narrow(graph.split.test),
    )
    return path


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(int(counts.max())))
