"""Which files of a folder hold the nodes, the edges and the features."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from paddle_gnn.errors import InputError, NotOneGraphError
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.decoding import format_suffix, open_workbook
from paddle_gnn.io.formats.json_files import json_kind
from paddle_gnn.io.formats.matrices import FEATURE_FILES, PICKLE_FILES
from paddle_gnn.io.formats.networks import NETWORK_FILES
from paddle_gnn.io.formats.options import ReadOptions

_TABLES = {".csv", ".tsv", ".txt", ".tab", ".dat", ".edgelist", ".edges", ".cites", ".content"}
_TABLES |= {".nodes", ".labels", ".features", ".node_labels", ".node_attrs", ".jsonl", ".ndjson"}
_TABLES |= {*names.PARQUET, *names.WORKBOOKS}
_WHOLE_GRAPHS = (".npz", ".mat", ".mtx", *NETWORK_FILES, *names.WORKBOOKS)
_NOT_DATA = {"readme", "license", "licence", "predictions", "metrics", "requirements", "submission"}
_NOT_FEATURES = {"train", "val", "valid", "test", "split", "splits", "mask", "ids", "map", "config"}
_NOT_FEATURES |= {"meta", "metadata", "info", "model", "weights", "package", "datapackage", "role"}
_NOT_FEATURES |= {"pred", "preds", "logits", "proba", "probs", "scores", "output", "results"}
_OWN_FOLDERS = ("model.json", "store.json", "report.html")
_ABOUT_A_PART = {"data", "set", "ids", "id", "idx", "index", "indices", "mask", "split", "list"}
_ABOUT_A_PART |= {w for role in ("nodes", "labels", "features") for w in names.FILE_WORDS[role]}


class Files(NamedTuple):
    """Separate files, or ``whole``: one file, or several .npy files, with the whole graph."""

    nodes: tuple[Any, ...] = ()
    edges: tuple[Any, ...] = ()
    features: Any = None
    whole: tuple[Path, ...] = ()

    def given(self) -> list[str]:
        found = {"nodes": self.nodes, "edges": self.edges, "features": self.features is not None}
        return [name for name, is_given in found.items() if is_given]

    def overridden_by(self, other: "Files") -> "Files":
        return self._replace(**{name: getattr(other, name) for name in other.given()})

    def paths(self) -> list[Path]:
        sources = (*self.nodes, *self.edges, self.features, *self.whole)
        return [source for source in sources if isinstance(source, Path)]


def table_parts(folder: Path) -> list[Path]:
    """The files of a table that was written in parts."""
    return sorted(
        path
        for path in folder.rglob("*")
        if format_suffix(path) in _TABLES
        and path.is_file()
        and not any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
    )


def data_files(folder: Path) -> list[Path]:
    """With the folders that are named for a table and hold its parts."""
    known = (*_TABLES, *_WHOLE_GRAPHS, *FEATURE_FILES, *PICKLE_FILES)
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith((".", "~$"))
        and not _NOT_DATA.intersection(names.words(path.name))
        and (format_suffix(path) in known or _is_table_folder(path))
    )


def is_table_path(path: Path) -> bool:
    is_own_run = path.is_dir() and any((path / name).exists() for name in _OWN_FOLDERS)
    if path.is_dir():
        return not is_own_run and bool(table_parts(path))
    return format_suffix(path) in (*_TABLES, *names.JSON, *names.DATABASES)


def linked_files(folder: Path) -> list[Path]:
    """The files and the folders of parts that may be linked tables."""
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith((".", "~$", "__"))
        and table_name(path).casefold() not in _NOT_DATA - {"metrics"}
        and not {"predictions", "submission"} & {*names.words(path.name)}
        and is_table_path(path)
    )


def table_name(path: Path) -> str:
    """orders, of orders.csv.gz."""
    end = path.name.casefold().rfind(format_suffix(path))
    return path.name[:end] if end > 0 else path.name


def _is_table_folder(path: Path) -> bool:
    is_named = path.name.casefold() in ("nodes", "edges", "labels", "features")
    return is_named and path.is_dir() and bool(table_parts(path))


def holds_a_split(path: Path) -> bool:
    return _part(path) == "train" or names.file_role(path.name) == "split"


def _part(path: Path) -> str | None:
    """train, of train.csv and train_idx.npy, but not of train_log.csv."""
    said = {*names.words(path.name.split(".")[0])} - _ABOUT_A_PART
    return names.part_of(path.name) if len(said) == 1 else None


def _role(path: Path, shared_words: set[str], options: ReadOptions) -> str | None:
    role = names.file_role(" ".join(set(names.words(path.name)) - shared_words))
    suffix = format_suffix(path)
    if role == "nodes" and suffix in FEATURE_FILES:
        return "nodes" if suffix == ".json" and json_kind(path, options) == "other" else "features"
    return role


def find_files(folder: Path, options: ReadOptions) -> Files:
    paths = [path for path in data_files(folder) if format_suffix(path) not in PICKLE_FILES]
    if {"class_map.json", "role.json"} <= {path.name for path in paths}:
        raise InputError(
            f"{folder} is in GraphSAINT's layout, whose split in role.json is not read. Pass "
            "--edges adj_full.npz --features feats.npy, and as --nodes class_map.json, or a table "
            "with the columns id,label,split."
        )
    tables = [path for path in paths if format_suffix(path) in _TABLES or path.is_dir()]
    whole = [path for path in paths if format_suffix(path) in _WHOLE_GRAPHS]
    arrays = [path for path in paths if format_suffix(path) in (".npy", ".npz")]
    if not tables and any(path.suffix == ".npy" for path in arrays):
        return Files(whole=tuple(arrays))
    if not tables and len(whole or paths) == 1:
        return Files(whole=((whole or paths)[0],))

    # In links_nodes.csv and links_edges.csv, "links" tells nothing.
    said = [set(names.words(path.name)) for path in paths]
    shared_words = set.intersection(*said) if len(said) > 1 else set()
    roles: dict[str | None, list[Path]] = defaultdict(list)
    has_parts = any(_part(path) == "train" for path in tables)
    for path in paths:
        role = _role(path, shared_words, options)
        is_part = has_parts and path in tables and _part(path) and role != "edges"
        roles["parts" if is_part and "train" not in shared_words else role].append(path)
    roles["parts"].sort(key=lambda path: [*names.PART_WORDS].index(str(names.part_of(path.name))))
    about_nodes = roles["parts"] + roles["labels"] + roles["nodes"]
    if not roles["edges"] and len(whole) == 1 and not about_nodes:
        return Files(whole=(whole[0],))
    spare_tables = [path for path in roles[None] if path in tables]
    edges = roles["edges"] or spare_tables or [path for path in whole if path in roles[None]]
    if roles["edges"] and not about_nodes:
        about_nodes = roles["nodes"] = spare_tables
    features = roles["features"] or [
        path
        for path in roles[None]
        if format_suffix(path) in FEATURE_FILES
        and format_suffix(path) not in (".mat", ".mtx")
        and not _NOT_FEATURES.intersection(names.words(path.name))
        and path not in edges
        and len(roles["labels"] + roles["nodes"]) < 2
    ]
    if len(edges) != 1 or max(map(len, (features, roles["labels"], roles["nodes"]))) > 1:
        found = f"it has {names.listed(path.name for path in data_files(folder)) or 'none'}"
        inner = sorted(path.name for path in folder.iterdir() if path.is_dir())
        found += f", and the folder(s) {names.listed(inner)}" * bool(inner)
        raise NotOneGraphError(
            f"Cannot tell which files of {folder} make the graph: {found}. Give one file, or "
            "name them with --nodes, --edges and --features."
        )
    about_nodes += [path for path in roles["split"] if path in tables][:1] * bool(about_nodes)
    return Files(tuple(about_nodes), (edges[0],), next(iter(features), None))


def files_behind(path: Path) -> list[Path]:
    """The files that are read where a user names this file or folder."""
    if not path.is_dir():
        return (linqs_pair(path) or Files(whole=(path,))).paths()
    try:
        found = find_files(path, ReadOptions()).paths()
    except InputError:
        found = linked_files(path)
    found = [file for each in found for file in (table_parts(each) if each.is_dir() else [each])]
    for pattern in ("ind.*", "raw/*", "split/*/*", "store.json", "*.npy"):
        found += path.glob(pattern)
    return found or [file for file in path.rglob("*") if file.is_file()]


def linqs_pair(path: Path) -> Files | None:
    """``cora.content`` and ``cora.cites``, from either one."""
    pair = path.with_suffix(".content"), path.with_suffix(".cites")
    return Files(pair[:1], pair[1:]) if path in pair and all(map(Path.is_file, pair)) else None


def workbook_pair(path: Path) -> Files | None:
    """A workbook of several sheets has one for the nodes and one for the edges."""
    if format_suffix(path) not in names.WORKBOOKS:
        return None
    with open_workbook(path) as sheets:
        return Files((path,), (path,)) if len(sheets) > 1 else None
