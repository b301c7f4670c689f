"""The raw layout of the Open Graph Benchmark's node data sets (Hu et al. 2020)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.memory import require_memory
from paddle_gnn.readers import matrices
from paddle_gnn.readers.archives import checked_split_index
from paddle_gnn.readers.decoding import open_bytes
from paddle_gnn.readers.options import ReadOptions


@dataclass(frozen=True)
class OgbFiles:
    """Headerless CSV files, with a row per node or edge; or ``edges`` is a ``data.npz``.

    That holds ``edge_index`` [2, E] and ``node_feat``, and ``labels`` then holds ``node_label``.
    """

    edges: Path
    features: Path | None
    labels: Path | None
    num_nodes: Path | None
    num_edges: Path | None
    split: dict[str, Path]
    split_name: str


def _find(folder: Path, stem: str) -> Path | None:
    paths = (folder / f"{stem}{suffix}" for suffix in (".csv.gz", ".csv", ".npz"))
    return next((path for path in paths if path.is_file()), None)


def find_ogb_files(folder: Path, options: ReadOptions) -> OgbFiles | None:
    """The files of a data set's folder, or of its ``raw`` folder; None for any other folder."""
    raw = folder / "raw" if (folder / "raw").is_dir() else folder
    if (raw / "relations").is_dir():
        raise InputError(f"{folder} has several types of node, and only one type can be read.")
    edges, labels = _find(raw, "edge") or _find(raw, "data"), _find(raw, "node-label")
    num_nodes = _find(raw, "num-node-list")
    if edges is None or not (num_nodes or (labels and raw.name == "raw")):
        return None
    split, split_name = {}, "given"
    splits = sorted(path.parent for path in raw.absolute().parent.glob("split/*/train.csv*"))
    if splits and options.split != "none":
        chosen = splits[checked_split_index(options.split_index, len(splits), folder)]
        stems = {"train": "train", "val": "valid", "test": "test"}
        split = {part: path for part, stem in stems.items() if (path := _find(chosen, stem))}
        split_name = chosen.name
    features, num_edges = _find(raw, "node-feat"), _find(raw, "num-edge-list")
    return OgbFiles(edges, features, labels, num_nodes, num_edges, split, split_name)


def _read_numbers(path: Path, kind: Any, into: Any = None) -> np.ndarray:
    """With ``into``, the rows stream to a scratch file, and come back as a map of it."""
    import pyarrow as pa
    from pyarrow import csv

    with open_bytes(path) as stream:
        first = stream.readline()
    if not first:
        return np.empty((0, 1), kind)
    names = [str(column) for column in range(first.count(b",") + 1)]
    try:
        table = (csv.open_csv if into else csv.read_csv)(
            path,
            # A stream reads 32 blocks ahead.
            csv.ReadOptions(column_names=names, block_size=1 << (22 if into else 24)),
            # An empty line is a node without a label.
            csv.ParseOptions(ignore_empty_lines=kind != np.float32),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.from_numpy_dtype(kind))),
        )
        if into:
            return into.spool(
                path, (_as_rows(each, path, kind) for each in table), kind, len(names)
            )
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the file's
            raise
        raise InputError(f"{path} is not a table of numbers: {error}") from error
    numbers = np.empty(table.shape, kind)
    start = 0
    for batch in table.to_batches():
        numbers[start : start + len(batch)] = _as_rows(batch, path, kind)
        start += len(batch)
    return numbers


def _as_rows(batch: Any, path: Path, kind: Any) -> np.ndarray:
    if kind != np.float32 and any(column.null_count for column in batch.columns):
        raise InputError(f"{path} has an empty cell where a node's number should be.")
    return np.asarray(batch.to_tensor(null_to_nan=kind == np.float32))


def read_ogb(files: OgbFiles, options: ReadOptions, name: str) -> Graph:
    num_nodes = features = labels = None
    into = options.into
    if files.edges.suffix == ".npz":
        wanted = ("edge_index", "node_feat")
        arrays = into.unpack(files.edges, wanted) if into else matrices.read_arrays(files.edges)
        if arrays.get("edge_index") is None:
            raise InputError(f"{files.edges} has no array named edge_index.")
        edges, features = arrays["edge_index"].T, arrays.get("node_feat")
    else:
        sizes = [files.num_nodes, files.num_edges]
        counts = [_read_numbers(path, np.int64).ravel() if path else [0] for path in sizes]
        if len(counts[0]) != 1:
            raise InputError(f"{files.num_nodes} lists {len(counts[0]):,} graphs; give one graph.")
        num_nodes, width = int(counts[0][0]), 0
        if files.features:
            with open_bytes(files.features) as stream:
                width = stream.readline().count(b",") + 1
        needed = 8 * num_nodes * width + 40 * int(sum(counts[1]))
        require_memory(0 if into else needed, f"Reading {name}", matrices.TOO_LARGE)
        edges = _read_numbers(files.edges, np.int32, into)
        features = _read_numbers(files.features, np.float32, into) if files.features else None
    if files.labels and files.labels.suffix == ".npz":
        labels = matrices.read_matrix(files.labels, ("nodelabel",))
    elif files.labels:
        labels = _read_numbers(files.labels, np.float32, into)
    split: dict[str, Any] = {p: _read_numbers(f, np.int64).ravel() for p, f in files.split.items()}
    return (into or Graph).from_arrays(
        edges,
        features,
        labels,
        **split,
        directed=options.keeps_direction,
        num_nodes=num_nodes or None,
        name=name,
        split_name=files.split_name,
        read_options={"directed": options.keeps_direction},
    )
