"""The raw layout of the Open Graph Benchmark's node data sets (Hu et al. 2020)."""

from collections.abc import Iterator
from dataclasses import dataclass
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
    if not is_off(options.split):
        options.refuse("OGB's files; --split-index picks one of their splits", "split")
    splits = sorted(path.parent for path in raw.absolute().parent.glob("split/*/train.csv*"))
    if not splits and not is_off(options.split) and not options.redraws_split:
        for pickled in raw.absolute().parent.glob("split/*/*.pt"):
            raise InputError(
                f"The split is in {pickled}, a pickle, which could run any code and is never "
                "loaded. Save its parts beside it as train.csv, valid.csv and test.csv, with one "
                "node on each line; or pass --split none to draw a new one."
            )
    if (splits or options.split_index is not None) and not is_off(options.split):
        chosen = splits[checked_split_index(options.split_index, len(splits), folder)]
        stems = {"train": "train", "val": "valid", "test": "test"}
        split = {part: path for part, stem in stems.items() if (path := _find(chosen, stem))}
        split_name = chosen.name
    features, num_edges = _find(raw, "node-feat"), _find(raw, "num-edge-list")
    return OgbFiles(edges, features, labels, num_nodes, num_edges, split, split_name)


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


def _read_text_files(files: OgbFiles, backend: Backend, name: str) -> tuple[Any, Any, int]:
    sizes = [files.num_nodes, files.num_edges]
    counts = [_read_numbers(path, np.int64, backend).ravel() if path else [0] for path in sizes]
    if len(counts[0]) != 1:
        raise InputError(f"{files.num_nodes} lists {len(counts[0]):,} graphs; give one graph.")
    num_nodes, width = int(counts[0][0]), 0
    if files.features:
        with open_bytes(files.features) as stream:
            width = stream.readline(LONGEST_LINE).count(b",") + 1
    backend.require(0, f"Reading {name}", 4 * num_nodes * width + 28 * int(sum(counts[1])))
    edges = _read_numbers(files.edges, np.int32, backend)
    features = _read_numbers(files.features, np.float32, backend) if files.features else None
    if not files.features and not files.labels:
        require_mentioned(num_nodes, edges.size, files.num_nodes)
    return edges, features, num_nodes


def read_ogb(files: OgbFiles, options: ReadOptions, backend: Backend, name: str) -> RawGraph:
    labels: Any = None
    if files.edges.suffix == ".npz":
        arrays = backend.unpack(files.edges, ("edge_index", "node_feat"))
        arrays = matrices.read_arrays(files.edges) if arrays is None else arrays
        if arrays.get("edge_index") is None:
            raise InputError(f"{files.edges} has no array named edge_index.")
        edges, features, num_nodes = arrays["edge_index"].T, arrays.get("node_feat"), 0
    else:
        edges, features, num_nodes = _read_text_files(files, backend, name)
    if files.labels and files.labels.suffix == ".npz":
        labels = matrices.read_matrix(files.labels, ("nodelabel",))
    elif files.labels:
        labels = _read_numbers(files.labels, np.float32, backend)
    if labels is not None and labels.ndim == 2 and labels.shape[1] > 1:
        labels = encode_label_matrix(labels, zeros_are_known=True)  # OGB writes NaN for unknown
    split: dict[str, Any] = {
        part: _read_numbers(path, np.int64, backend).ravel() for part, path in files.split.items()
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
        num_nodes=num_nodes or None,
        name=name,
        split_name=files.split_name,
        read_options=options.remembered(),
    )
