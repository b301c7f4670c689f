"""A store's folder, checked and opened as a `Graph` of memory maps. See docs/formats.md."""

import hashlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.files import PathLike, read_sealed
from paddle_gnn._runtime.mapped import Paged, open_array
from paddle_gnn._runtime.memory import parse_size
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.graph.columns import Matrix, TextColumn
from paddle_gnn.graph.edge_summary import EdgeSummary
from paddle_gnn.graph.splits import PARTS, Split
from paddle_gnn.graph.store_handle import Store
from paddle_gnn.store.checksums import survey
from paddle_gnn.store.text import TextArray

KIND = "paddle_gnn store"
VERSION = 2
MANIFEST = "store.json"
# Opening does not read these. A wrong number in them is one wild cell, and no index.
UNCHECKED = ("features", "features_values")
_HELD_VALUES = 100_000


def open_store(
    path: PathLike,
    memory: str | int | None = None,
    scheduler: Any = None,
    scratch: PathLike | None = None,
    check: bool = True,
) -> Graph:
    """The graph in a store. `Store` describes the limits; ``check`` reads all but features."""
    folder = Path(path).expanduser().resolve()
    manifest = read_sealed(folder / MANIFEST, KIND, VERSION)
    limits = (
        None if memory is None else parse_size(memory),
        scheduler,
        None if scratch is None else Path(scratch).expanduser().resolve(),
    )
    try:
        graph = _open(folder, manifest, limits)
        if check:
            _check(graph, manifest["checksums"] if manifest["version"] > 1 else {})
        text_columns: Any = graph.text_columns  # decoded only now, so that damage is named
        text_columns.update({name: _held(column) for name, column in text_columns.items()})
        return graph
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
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
        name: TextColumn(arrays[f"column{number}"], _text(arrays, f"column{number}"))
        for number, name in enumerate(manifest["text_columns"])
    }
    ids: Any = _text(arrays, "ids") if "ids_text" in arrays else arrays.get("ids")
    fingerprint = hashlib.sha256(repr(identity).encode()).hexdigest()
    names, summed = manifest["feature_names"], manifest.get("edge_summary")
    to_add_edges = manifest["edge_now"] if summed else (), arrays.get("edge_empty")
    reopen = partial(open_store, folder, limits[0], limits[1], limits[2], check=False)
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
        store=Store(
            folder, fingerprint, arrays, (adjacency, features, text_columns), reopen, *limits
        ),
        read_options=manifest["read_options"],
        weighted=manifest["weighted"] if manifest["version"] > 1 else "weights" in arrays,
        edge_summary=summed and EdgeSummary(tuple(summed), arrays["edge_summary"], *to_add_edges),
        edge_kinds=arrays.get("edge_kinds"),
    )


def describe(array: np.ndarray) -> dict[str, Any]:
    return {"dtype": array.dtype.str, "shape": list(array.shape)}


def _text(arrays: dict[str, np.ndarray], name: str) -> Any:
    return TextArray(arrays[f"{name}_offsets"], arrays[f"{name}_text"])


def _held(column: TextColumn) -> TextColumn:
    """Few values are quicker to use as plain strings."""
    values = column.values
    return column if len(values) > _HELD_VALUES else column._replace(values=values[:])


def _features(arrays: dict[str, np.ndarray], shape: tuple[int, int]) -> Matrix:
    if "features" in arrays:
        return arrays["features"]
    # The constructor would read, and perhaps copy, the indices.
    matrix = sp.csr_array(shape, dtype=arrays["features_values"].dtype)
    matrix.indptr, matrix.indices, matrix.data = (
        arrays[f"features_{part}"] for part in ("indptr", "indices", "values")
    )
    return matrix


def _check(graph: Graph, checksums: dict[str, str]) -> None:
    """Every array is as it was written, and no index in it points outside another."""
    arrays, nodes = graph.on_disk.arrays, graph.num_nodes
    if not len(graph.labels) == graph.features.shape[0] == nodes:
        raise ValueError("its arrays differ in length")
    # Offsets, with the array that they cut up; and positions, with how many there may be.
    offsets = {"indptr": "indices", "features_indptr": "features_indices"}
    offsets |= {name: name.replace("offsets", "text") for name in arrays if "offsets" in name}
    counts = dict.fromkeys(("indices", *PARTS), nodes) | {"features_indices": graph.num_features}
    codes = {f"column{n}": len(each.values) for n, each in enumerate(graph.text_columns.values())}
    codes |= {} if graph.regression else {"labels": 2 if graph.multilabel else graph.num_classes}
    counts |= {name: count + 1 for name, count in codes.items()}  # -1 is empty
    for name, array in arrays.items():
        if name in UNCHECKED:
            continue
        found, file = survey(array, name in codes, name in offsets), graph.on_disk.folder / name
        if name in offsets:
            fits = found.ascending and (array[0], array[-1]) == (0, len(arrays[offsets[name]]))
        elif name == "weights":
            fits = array.shape == arrays["indices"].shape
        else:
            fits = name not in counts or not len(array) or found.largest < counts[name]
        if not fits or (checksums and found.checksum != checksums[name]):
            problem = "it has changed since it was written" if fits else "it is out of range"
            raise InputError(f"{file}.npy is damaged: {problem}. Copy or convert the store again.")
