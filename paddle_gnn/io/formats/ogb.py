"""The raw layout of the Open Graph Benchmark's node data sets (Hu et al. 2020).

Its files are headerless CSV, with a row per node or edge. Or else ``data.npz`` holds ``edge_index``
[2, E] and ``node_feat``, and ``node-label.npz`` holds ``node_label``.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.limits import LONGEST_LINE, MOST_COLUMNS, require_mentioned, require_within
from paddle_gnn.errors import InputError
from paddle_gnn.graph import builder
from paddle_gnn.graph.builder import Backend, RawGraph
from paddle_gnn.graph.labels import encode_label_matrix
from paddle_gnn.io.formats import matrices
from paddle_gnn.io.formats.archives import checked_split_index
from paddle_gnn.io.formats.decoding import open_bytes
from paddle_gnn.io.formats.options import ReadOptions, is_off

_PART_FILES = {"train": "train", "val": "valid", "test": "test"}


def _find(folder: Path, stem: str) -> Path | None:
    paths = (folder / f"{stem}{suffix}" for suffix in (".csv.gz", ".csv", ".npz"))
    return next((path for path in paths if path.is_file()), None)


def find_raw_folder(folder: Path) -> Path | None:
    """Where the files are, from a data set's folder or its ``raw`` folder; None for any other."""
    raw = folder / "raw" if (folder / "raw").is_dir() else folder
    if (raw / "relations").is_dir():
        raise InputError(f"{folder} has several types of node, and only one type can be read.")
    is_ogb = _find(raw, "num-node-list") or (raw.name == "raw" and _find(raw, "node-label"))
    return raw if is_ogb and (_find(raw, "edge") or _find(raw, "data")) else None


def find_split_folder(folder: Path, raw: Path, options: ReadOptions) -> Path | None:
    if is_off(options.split):
        return None
    options.refuse("OGB's files; --split-index picks one of their splits", "split")
    splits = sorted(path.parent for path in raw.absolute().parent.glob("split/*/train.csv*"))
    if not splits and not options.redraws_split:
        for pickled in raw.absolute().parent.glob("split/*/*.pt"):
            raise InputError(
                f"The split is in {pickled}, a pickle, which could run any code and is never "
                "loaded. Save its parts beside it as train.csv, valid.csv and test.csv, with one "
                "node on each line; or pass --split none to draw a new one."
            )
    if not splits and options.split_index is None:
        return None
    return splits[checked_split_index(options.split_index, len(splits), folder)]


def _read_numbers(path: Path, kind: Any, backend: Backend) -> np.ndarray:
    import pyarrow as pa
    from pyarrow import csv

    with open_bytes(path) as stream:
        first = stream.readline(LONGEST_LINE)
    if not first:
        return np.empty((0, 1), kind)
    require_within(first.count(b","), MOST_COLUMNS, "columns", path)
    names = [str(column) for column in range(first.count(b",") + 1)]
    used = names[: len(names) - (len(names) > 1 and first.rstrip().endswith(b","))]
    is_float = np.dtype(kind).kind == "f"

    def blocks() -> Iterator[np.ndarray]:
        for batch in csv.open_csv(
            path,
            csv.ReadOptions(column_names=names, block_size=1 << 21),  # it reads 32 blocks ahead
            csv.ParseOptions(ignore_empty_lines=not is_float),  # a node without a label
            csv.ConvertOptions(
                column_types=dict.fromkeys(used, pa.from_numpy_dtype(kind)), include_columns=used
            ),
        ):
            if not is_float and any(column.null_count for column in batch.columns):
                raise InputError(f"{path} has an empty cell where a node's number should be.")
            yield np.asarray(batch.to_tensor(null_to_nan=is_float))

    try:
        return backend.stack(blocks(), kind, len(used))
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the file's
            raise
        raise InputError(f"{path} is not a table of numbers: {error}") from error


def _read_text_files(raw: Path, edge_file: Path, backend: Backend, name: str) -> tuple[Any, ...]:
    """The edges, any features and the number of nodes."""
    sizes = [_find(raw, "num-node-list"), _find(raw, "num-edge-list")]
    counts = [_read_numbers(path, np.int64, backend).ravel() if path else [0] for path in sizes]
    if len(counts[0]) != 1:
        raise InputError(f"{sizes[0]} lists {len(counts[0]):,} graphs; give one graph.")
    num_nodes, width = int(counts[0][0]), 0
    if feature_file := _find(raw, "node-feat"):
        with open_bytes(feature_file) as stream:
            width = stream.readline(LONGEST_LINE).count(b",") + 1
    backend.require(0, f"Reading {name}", 4 * num_nodes * width + 28 * int(sum(counts[1])))
    edges = _read_numbers(edge_file, np.int32, backend)
    features = _read_numbers(feature_file, np.float32, backend) if feature_file else None
    if not feature_file and not _find(raw, "node-label"):
        require_mentioned(num_nodes, edges.size, sizes[0])
    return edges, features, num_nodes


def read_ogb(
    raw: Path, split_folder: Path | None, options: ReadOptions, backend: Backend, name: str
) -> RawGraph:
    edge_file, label_file = _find(raw, "edge") or _find(raw, "data"), _find(raw, "node-label")
    assert edge_file
    labels: Any = None
    if edge_file.suffix == ".npz":
        arrays = backend.unpack(edge_file, ("edge_index", "node_feat"))
        arrays = matrices.read_arrays(edge_file) if arrays is None else arrays
        if arrays.get("edge_index") is None:
            raise InputError(f"{edge_file} has no array named edge_index.")
        edges, features, num_nodes = arrays["edge_index"].T, arrays.get("node_feat"), 0
    else:
        edges, features, num_nodes = _read_text_files(raw, edge_file, backend, name)
    if label_file and label_file.suffix == ".npz":
        labels = matrices.read_matrix(label_file, ("nodelabel",))
    elif label_file:
        labels = _read_numbers(label_file, np.float32, backend)
    if labels is not None and labels.ndim == 2 and labels.shape[1] > 1:
        labels = encode_label_matrix(labels, zeros_are_known=True)  # OGB writes NaN for unknown
    split: dict[str, Any] = {
        part: _read_numbers(path, np.int64, backend).ravel()
        for part, stem in _PART_FILES.items()
        if split_folder and (path := _find(split_folder, stem))
    }
    return builder.from_arrays(
        backend,
        edges,
        features,
        labels,
        **split,
        directed=options.keeps_direction,
        summed=options.sums_repeats,
        unlabelled=options.marks,
        task=options.asked_task,
        num_nodes=num_nodes or None,
        name=name,
        split_name=split_folder.name if split_folder else "given",
        read_options=options.remembered(),
    )
