"""Which file of a folder holds the nodes, the edges and the features."""

from pathlib import Path
from typing import Any, NamedTuple

from paddle_gnn.errors import InputError
from paddle_gnn.readers import names
from paddle_gnn.readers.decoding import format_suffix
from paddle_gnn.readers.matrices import ARRAY_FILES
from paddle_gnn.readers.networks import NETWORK_FILES
from paddle_gnn.readers.options import ReadOptions

_TABLES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".edgelist", ".edges", ".cites", ".content")
_TABLES += (".nodes", ".labels", ".features", *names.PARQUET, *names.WORKBOOKS)
_WHOLE_GRAPHS = (".npz", ".mat", ".mtx", *NETWORK_FILES, *names.WORKBOOKS)
_NOT_DATA = {"readme", "license", "licence", "predictions", "metrics", "requirements"}


class Files(NamedTuple):
    """Separate files, or ``whole``: one file, or several .npy files, with the whole graph."""

    nodes: Any = None
    edges: Any = None
    features: Any = None
    whole: tuple[Path, ...] = ()

    def overridden_by(self, given: "Files") -> "Files":
        return Files(*(own if other is None else other for own, other in zip(self, given)))


def _role(path: Path) -> str | None:
    if format_suffix(path) in (".json", *ARRAY_FILES):
        role = names.file_role(path.name)
        return role if role in ("edges", "features") else None
    return names.file_role(path.name)


def find_files(folder: Path) -> Files:
    paths = sorted(
        path
        for path in folder.iterdir()
        if format_suffix(path) in (*_TABLES, *_WHOLE_GRAPHS, ".npy", ".json")
        and not path.name.startswith((".", "~$"))
        and not _NOT_DATA.intersection(names.words(path.name))
    )
    roles = {role: [path for path in paths if _role(path) == role] for role in names.FILE_WORDS}
    tables = [path for path in paths if format_suffix(path) in _TABLES]
    whole = [path for path in paths if format_suffix(path) in _WHOLE_GRAPHS]
    arrays = [path for path in paths if format_suffix(path) in (".npy", ".npz")]
    unnamed = [path for path in paths if _role(path) is None]
    if not tables and any(path.suffix == ".npy" for path in arrays):
        return Files(whole=tuple(arrays))
    if not roles["edges"] and len(whole) == 1 and not roles["nodes"] + roles["labels"]:
        return Files(whole=(whole[0],))

    about_nodes = roles["labels"] + roles["nodes"]
    spare_tables = [path for path in unnamed if path in tables]
    edges = roles["edges"] or spare_tables
    if roles["edges"] and not about_nodes:
        about_nodes = spare_tables
    spare_arrays = [path for path in unnamed if format_suffix(path) in (".json", ".npy", ".npz")]
    features = about_nodes[1:] + roles["features"] or spare_arrays
    two_node_tables = len(roles["labels"]) != 1 and len(about_nodes) > 1
    if len(edges) != 1 or len(features) > 1 or two_node_tables:
        found = f"it has {names.listed(path.name for path in paths)}" if paths else "it has none"
        raise InputError(
            f"Cannot tell which files of {folder} make the graph: {found}. Give one file, or "
            "name them with --nodes, --edges and --features."
        )
    return Files(next(iter(about_nodes), None), edges[0], next(iter(features), None))


def linqs_pair(path: Path) -> Files | None:
    """``cora.content`` and ``cora.cites``, from either one."""
    pair = Files(path.with_suffix(".content"), path.with_suffix(".cites"))
    return pair if path in pair and all(file.is_file() for file in pair[:2] if file) else None


def workbook_pair(path: Path, options: ReadOptions) -> Files | None:
    """A workbook that is not named for one role has a sheet for each."""
    both = names.file_role(path.name) is None or options.node_sheet is not None
    return Files(path, path) if both and format_suffix(path) in names.WORKBOOKS else None
