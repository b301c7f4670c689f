"""Which file of a folder holds the nodes, the edges and the features."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from paddle_gnn.errors import InputError
from paddle_gnn.readers import names
from paddle_gnn.readers.decoding import format_suffix, open_workbook
from paddle_gnn.readers.matrices import ARRAY_FILES
from paddle_gnn.readers.networks import NETWORK_FILES

_TABLES = {".csv", ".tsv", ".txt", ".tab", ".dat", ".edgelist", ".edges", ".cites", ".content"}
_TABLES |= {".nodes", ".labels", ".features", *names.PARQUET, *names.WORKBOOKS}
_WHOLE_GRAPHS = (".npz", ".mat", ".mtx", *NETWORK_FILES, *names.WORKBOOKS)
_NOT_DATA = {"readme", "license", "licence", "predictions", "metrics", "requirements"}
_NOT_FEATURES = {"train", "val", "valid", "test", "split", "splits", "mask", "ids", "map", "config"}
_NOT_FEATURES |= {"meta", "metadata", "info", "model", "weights", "package", "datapackage"}


class Files(NamedTuple):
    """Separate files, or ``whole``: one file, or several .npy files, with the whole graph."""

    nodes: Any = None
    edges: Any = None
    features: Any = None
    whole: tuple[Path, ...] = ()

    def overridden_by(self, given: "Files") -> "Files":
        return Files(*(own if other is None else other for own, other in zip(self, given)))


def _role(path: Path, shared_words: set[str]) -> str | None:
    role = names.file_role(" ".join(set(names.words(path.name)) - shared_words))
    suffix = format_suffix(path)
    is_matrix = (role == "nodes" and suffix in ARRAY_FILES) or (
        role != "edges" and suffix == ".json"
    )
    return "features" if is_matrix and role in ("nodes", "features") else role


def _may_be_features(path: Path) -> bool:
    return not _NOT_FEATURES.intersection(names.words(path.name))


def data_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if format_suffix(path) in (*_TABLES, *_WHOLE_GRAPHS, ".npy", ".json")
        and not path.name.startswith((".", "~$"))
        and not _NOT_DATA.intersection(names.words(path.name))
    )


def find_files(folder: Path) -> Files:
    paths = data_files(folder)
    tables = [path for path in paths if format_suffix(path) in _TABLES]
    whole = [path for path in paths if format_suffix(path) in _WHOLE_GRAPHS]
    arrays = [path for path in paths if format_suffix(path) in (".npy", ".npz")]
    if not tables and any(path.suffix == ".npy" for path in arrays):
        return Files(whole=tuple(arrays))
    if not tables and len(whole) == 1:
        return Files(whole=(whole[0],))

    # In links_nodes.csv and links_edges.csv, "links" tells nothing.
    said = [set(names.words(path.name)) for path in paths]
    shared_words = set.intersection(*said) if len(said) > 1 else set()
    roles: dict[str | None, list[Path]] = defaultdict(list)
    for path in paths:
        roles[_role(path, shared_words)].append(path)
    about_nodes = roles["labels"] + roles["nodes"]
    if not roles["edges"] and len(whole) == 1 and not about_nodes:
        return Files(whole=(whole[0],))
    spare_tables = [path for path in roles[None] if path in tables]
    edges = roles["edges"] or spare_tables
    if roles["edges"] and not about_nodes:
        about_nodes = spare_tables
    spare_arrays = [
        path for path in roles[None] if format_suffix(path) in (".json", ".npy", ".npz")
    ]
    features = about_nodes[1:] + roles["features"] or [*filter(_may_be_features, spare_arrays)]
    two_node_tables = len(roles["labels"]) != 1 and len(about_nodes) > 1
    if len(edges) != 1 or len(features) > 1 or two_node_tables:
        found = f"it has {names.listed(path.name for path in paths)}" if paths else "it has none"
        inner = sorted(path.name for path in folder.iterdir() if path.is_dir())
        found += f", and the folder(s) {names.listed(inner)}" * bool(inner)
        raise InputError(
            f"Cannot tell which files of {folder} make the graph: {found}. Give one file, or "
            "name them with --nodes, --edges and --features."
        )
    return Files(next(iter(about_nodes), None), edges[0], next(iter(features), None))


def files_behind(path: Path) -> list[Path]:
    """The files that are read where a user names this file or folder."""
    if not path.is_dir():
        return [file for file in (linqs_pair(path) or [path]) if isinstance(file, Path)]
    try:
        *named, whole = find_files(path)
    except InputError:
        named, whole = [], ()
    found = [file for file in (*named, *whole) if file]
    found += [*path.glob("ind.*"), *path.glob("raw/*"), *path.glob("split/*/*")]
    found += [*path.glob("store.json"), *path.glob("*.npy")]
    return found or [file for file in path.rglob("*") if file.is_file()]


def linqs_pair(path: Path) -> Files | None:
    """``cora.content`` and ``cora.cites``, from either one."""
    pair = Files(path.with_suffix(".content"), path.with_suffix(".cites"))
    return pair if path in pair and all(file.is_file() for file in pair[:2] if file) else None


def workbook_pair(path: Path) -> Files | None:
    """A workbook of several sheets has one for the nodes and one for the edges."""
    if format_suffix(path) not in names.WORKBOOKS:
        return None
    with open_workbook(path) as sheets:
        return Files(path, path) if len(sheets) > 1 else None
