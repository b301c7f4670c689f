"""A store's folder, checked and opened as a `Graph` of memory maps. See docs/formats.md."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.adjacency import Adjacency
from paddle_gnn.errors import InputError
from paddle_gnn.files import PathLike, read_manifest
from paddle_gnn.graph import Graph, Matrix, TextColumn
from paddle_gnn.mapped import Paged, open_array
from paddle_gnn.memory import parse_size
from paddle_gnn.propagation.blocks import are_valid_rows
from paddle_gnn.splits import PARTS, Split
from paddle_gnn.store.handle import Store
from paddle_gnn.store.text import TextArray

KIND = "paddle_gnn store"
VERSION = 1
MANIFEST = "store.json"
# Larger graphs are checked block by block as they are propagated.
_CHECKED_AT_ONCE = 1 << 30


def open_store(
    path: PathLike,
    memory: str | int | None = None,
    scheduler: Any = None,
    scratch: PathLike | None = None,
    check: bool = True,
) -> Graph:
    """The graph in a store. `Store` describes the limits; ``check`` reads the indices once."""
    folder = Path(path).expanduser().resolve()
    manifest = read_manifest(folder / MANIFEST, KIND, VERSION)
    limits = (
        None if memory is None else parse_size(memory),
        scheduler,
        None if scratch is None else Path(scratch).expanduser().resolve(),
    )
    try:
        graph = _open(folder, manifest, limits)
        if check:
            _check(graph.adjacency, graph.features, graph.labels)
        return graph
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The store {folder} is damaged: {error!r}. Convert it again.") from error


def _open(folder: Path, manifest: dict[str, Any], limits: tuple[Any, ...]) -> Graph:
    arrays, identity = {}, [manifest["id"]]
    for name, expected in manifest["arrays"].items():
        if not name.isidentifier():
            raise ValueError(f"{name} is not the name of an array")
        file = folder / f"{name}.npy"
        arrays[name] = array = open_array(file)
        if describe(array) != expected:
            raise ValueError(f"{file.name} holds {describe(array)}, not {expected}")
        identity.append(file.stat().st_mtime_ns)

    adjacency = Adjacency(
        arrays["indptr"], arrays["indices"], arrays.get("weights"), manifest["directed"]
    )
    features = _features(arrays, (adjacency.num_nodes, manifest["num_features"]))
    text_columns = {
        name: TextColumn(arrays[f"column{number}"], _text(arrays, f"column{number}")[:])
        for number, name in enumerate(manifest["text_columns"])
    }
    ids: Any = _text(arrays, "ids") if "ids_text" in arrays else arrays.get("ids")
    fingerprint = hashlib.sha256(repr(identity).encode()).hexdigest()
    names = manifest["feature_names"]
    return Graph(
        adjacency,
        features,
        arrays["labels"].view(Paged),
        np.array(manifest["classes"]),
        Split(arrays[PARTS[0]], arrays[PARTS[1]], arrays[PARTS[2]], manifest["split"]),
        ids=ids.view(Paged) if isinstance(ids, np.ndarray) else ids,
        feature_names=None if names is None else tuple(names),
        text_columns=text_columns,
        name=manifest["name"],
        notes=tuple(manifest["notes"]),
        store=Store(folder, fingerprint, arrays, (adjacency, features, text_columns), *limits),
        read_options=manifest["read_options"],
    )


def describe(array: np.ndarray) -> dict[str, Any]:
    return {"dtype": array.dtype.str, "shape": list(array.shape)}


def _text(arrays: dict[str, np.ndarray], name: str) -> TextArray:
    return TextArray(arrays[f"{name}_offsets"], arrays[f"{name}_text"])


def _features(arrays: dict[str, np.ndarray], shape: tuple[int, int]) -> Matrix:
    if "features" in arrays:
        return arrays["features"]
    # The constructor would read, and perhaps copy, the indices.
    matrix = sp.csr_array(shape, dtype=np.float32)
    matrix.indptr, matrix.indices, matrix.data = (
        arrays[f"features_{part}"] for part in ("indptr", "indices", "values")
    )
    return matrix


def _check(adjacency: Adjacency, features: Matrix, labels: np.ndarray) -> None:
    """The kernels trust their indices."""
    nodes, weights = adjacency.num_nodes, adjacency.weights
    rows = [(adjacency.indptr, adjacency.indices, nodes)]
    if not isinstance(features, np.ndarray):
        rows.append((features.indptr, features.indices, features.shape[1]))
    if not len(labels) == features.shape[0] == nodes or (
        weights is not None and weights.shape != adjacency.indices.shape
    ):
        raise ValueError("its arrays differ in length")
    for indptr, indices, columns in rows:
        if (indptr[0], indptr[-1], len(indptr)) != (0, len(indices), nodes + 1) or (
            indptr.nbytes + indices.nbytes < _CHECKED_AT_ONCE
            and not are_valid_rows(indptr, indices, columns)
        ):
            raise ValueError("its offsets or indices are out of range")
