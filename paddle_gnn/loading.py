"""`load`: from a name, a file, a folder, tables or another library's graph to a `Graph`."""

import os
import sys
from collections.abc import Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import scipy.sparse as sp

from paddle_gnn import datasets
from paddle_gnn.errors import InputError, notify
from paddle_gnn.graph import Graph
from paddle_gnn.readers import archives, folders, matrices, names, networks, ogb, planetoid
from paddle_gnn.readers.decoding import format_suffix
from paddle_gnn.readers.options import Names, ReadOptions

_ARRAY_OPTIONS = ("label", "weight", "split", "split_index", "directed")
_STORE_OPTIONS = ("memory", "scheduler", "scratch")


def load(
    data: Any = None,
    *,
    nodes: Any = None,
    edges: Any = None,
    features: Any = None,
    id: str | None = None,
    label: Names = None,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    split: str | None = None,
    feature_columns: Names = None,
    drop_columns: Names = None,
    text_columns: Names = None,
    label_separator: str | None = None,
    directed: bool = False,
    unknown_nodes: str = "error",
    feature_rows: str | None = None,
    split_index: int | None = None,
    train_size: float | None = None,
    val_size: float | None = None,
    split_seed: int = 0,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    node_sheet: str | None = None,
    edge_sheet: str | None = None,
    roles_hint: Mapping[str, Any] | None = None,
    memory: str | int | None = None,
    scheduler: Any = None,
    scratch: Any = None,
    into: Any = None,
    quiet: bool = False,
) -> Graph:
    """Read a graph, and say on standard error what was taken for what.

    Args:
        data: a built-in name, a file, a folder, a `Graph`, a SciPy matrix, a NetworkX graph or a
            ``pgl.Graph``.
        nodes, edges: tables, as paths or data frames.
        features: a table with ids, a matrix, or a .npy, .npz or .json file.
        id, label, source, target, weight, split: columns, where their names are not the usual
            ones. ``"none"`` ignores a label, weight or split. Several labels are 0/1 columns.
        feature_columns, drop_columns: the only columns to use, or those to leave out.
        text_columns: columns whose numbers are codes, not amounts.
        label_separator: what parts several labels in one cell.
        directed: send messages from source to target only.
        unknown_nodes: "error", "drop" or "add", for an edge to an id that is not a node.
        feature_rows: "table" or "id", where a matrix's rows could follow either.
        split_index: which of several stored splits, from 0.
        train_size, val_size, split_seed: draw a stratified split; shares, or nodes per class.
        header, decimal, encoding, node_sheet, edge_sheet: where a file leaves them unclear.
        roles_hint: the ``read_options`` of the graph that trained a model. They apply where such
            columns exist, and labels become optional.
        memory, scheduler, scratch: for a store, the most resident memory, such as "8G"; a Dask
            scheduler's address or a ``Client``; and a folder for blocks, if not the store's.
        into: how `pg.convert` has large inputs streamed to disk. Not for other callers.
        quiet: print nothing. The notes are in ``graph.notes`` either way.
    """
    given = locals()
    options = ReadOptions(**{field.name: given[field.name] for field in fields(ReadOptions)})
    for name in (name for name in _STORE_OPTIONS if given[name] is not None):
        is_path = isinstance(data, str | os.PathLike) and str(data) not in datasets.NAMES
        if not is_path or not (_checked_path(data) / "store.json").is_file():
            raise InputError(f"--{name} applies to a store. Write one with `paddle-gnn convert`.")
    graph = _read(data, folders.Files(*map(_checked_path, (nodes, edges, features))), options)
    drawn = graph.split.name.startswith("stratified")
    if train_size is not None or val_size is not None or (split_seed and drawn):
        graph = graph.with_split(train_size, val_size, split_seed)
    elif split_seed:
        raise InputError(
            f"{graph.name} comes with a split, so --split-seed has nothing to draw. "
            "Pass --train-size too, to draw a new one."
        )
    if not quiet and not isinstance(data, Graph):
        for note in graph.notes:
            notify(note)
    return graph


def input_files(
    data: Any = None, *, nodes: Any = None, edges: Any = None, features: Any = None
) -> list[Path]:
    """Every file that `load` may read for these arguments."""
    files: list[Path] = []
    for given in (data, nodes, edges, features):
        for source in given if isinstance(given, list) else [given]:
            if isinstance(source, str | os.PathLike) and Path(source).expanduser().exists():
                files += folders.files_behind(Path(source).expanduser())
    return files


def _checked_path(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source).expanduser()
    if not path.exists():
        nearby = [*datasets.NAMES, *(other.name for other in path.parent.glob("*"))]
        close = get_close_matches(path.name, nearby, 1)
        advice = f"Did you mean {close[0]}?" if close else f"Built in: {', '.join(datasets.NAMES)}."
        raise InputError(f"There is no file or folder {source}. {advice}")
    return path


def _is_instance(value: Any, module: str) -> bool:
    """Whether this is the module's ``Graph``. Nobody can have one without importing the module."""
    return module in sys.modules and isinstance(value, sys.modules[module].Graph)


def _allow(what: str, files: folders.Files, options: ReadOptions, *allowed: str) -> None:
    """An option that would be ignored is a mistake."""
    given = [name for name, file in zip(files._fields[:3], files) if file is not None]
    given += [name for name in options.given() if name not in ("roles_hint", "into")]
    if ignored := [name for name in given if name not in allowed]:
        raise InputError(
            f"--{ignored[0].replace('_', '-')} does not apply to {what}. Leave it out."
        )


def _read(data: Any, files: folders.Files, options: ReadOptions) -> Graph:
    if data is None:
        return _read_tables(files, options)
    if isinstance(data, Graph):
        _allow("a Graph", files, options)
        return data
    if isinstance(data, str) and data.lower() in datasets.NAMES:
        _allow(f"the built-in {data} (a folder of that name is ./{data})", files, options)
        graph = datasets.load_builtin(data.lower())
        shadowed = [f"{data} is the built-in graph; for the folder, write ./{data}"]
        return replace(graph, notes=(*graph.notes, *shadowed)) if os.path.isdir(data) else graph
    if _is_instance(data, "pgl"):
        _allow("a pgl.Graph", files, options, *_ARRAY_OPTIONS)
        return networks.read_pgl(data, options)
    if _is_instance(data, "networkx"):
        return _read_networkx(data, files, options, str(data.name) or "graph")
    data = _checked_path(data)
    if not isinstance(data, Path):
        return _read_as_edges(data, files, options)
    return _read_folder(data, files, options) if data.is_dir() else _read_file(data, files, options)


def _read_folder(folder: Path, files: folders.Files, options: ReadOptions) -> Graph:
    name = folder.resolve().name
    if (folder / "store.json").is_file():
        from paddle_gnn.store.opening import open_store

        _allow("a graph store", files, options, *_STORE_OPTIONS)
        return open_store(folder, options.memory, options.scheduler, options.scratch)
    if planetoid.is_planetoid_folder(folder):
        _allow("Planetoid files", files, options)
        return planetoid.read_planetoid(folder)
    if ogb_files := ogb.find_ogb_files(folder, options):
        _allow("OGB's files", files, options, "split", "split_index", "directed")
        return ogb.read_ogb(ogb_files, options, name)
    found = folders.find_files(folder)
    if len(found.whole) == 1:
        return _read_file(found.whole[0], files, options)
    if found.whole:
        _allow("a folder of arrays", files, options, *_ARRAY_OPTIONS)
        arrays = {k: v for path in found.whole for k, v in matrices.read_arrays(path).items()}
        return archives.read_archive(arrays, name, options, name)
    used = found.overridden_by(files)
    graph = _read_tables(used, options, name)
    paths = [file for file in used if isinstance(file, Path)]
    unread = [path.name for path in folders.data_files(folder) if path not in paths]
    return (
        replace(graph, notes=(*graph.notes, f"not read: {names.listed(unread)}"))
        if unread
        else graph
    )


def _read_file(path: Path, files: folders.Files, options: ReadOptions) -> Graph:
    suffix, name = format_suffix(path), path.name.split(".")[0]
    if suffix in networks.NETWORK_FILES:
        return _read_networkx(networks.read_network_file(path, options), files, options, name)
    if suffix in matrices.ARRAY_FILES and files.nodes is None and files.features is None:
        _allow(path.name, files, options, *_ARRAY_OPTIONS)
        arrays = matrices.read_arrays(path)
        arrays = {"edges": next(iter(arrays.values()))} if len(arrays) == 1 else arrays
        return archives.read_archive(arrays, path.name, options, name)
    if pair := folders.linqs_pair(path) or folders.workbook_pair(path):
        return _read_tables(pair.overridden_by(files), options, name)
    if names.file_role(path.name) in ("nodes", "labels") and files.nodes is None:
        return _read_tables(files._replace(nodes=path), options, name)
    return _read_as_edges(path, files, options)


def _read_networkx(network: Any, files: folders.Files, options: ReadOptions, name: str) -> Graph:
    about_files = ("id", "source", "target", "split_index", "header", "node_sheet", "edge_sheet")
    allowed = [option for option in options.given() if option not in about_files]
    _allow("a graph that NetworkX reads", files, options, "features", *allowed)
    return networks.read_networkx(network, files.features, options, name)


def _read_as_edges(data: Any, files: folders.Files, options: ReadOptions) -> Graph:
    if files.edges is None:
        return _read_tables(files._replace(edges=data), options)
    if files.nodes is None:
        return _read_tables(files._replace(nodes=data), options)
    raise InputError("Give the data, or --nodes and --edges, but not all three.")


def _read_tables(files: folders.Files, options: ReadOptions, name: str | None = None) -> Graph:
    from paddle_gnn.readers.fetching import read_tables

    nodes, edges, features, _ = files
    if edges is None:
        raise InputError(
            "There are no edges to read. Give a built-in name, a file or a folder; or tables, "
            "with --edges and --nodes."
        )
    if options.split_index is not None:
        raise InputError("--split-index does not apply to tables. Name a column with --split.")
    if isinstance(edges, Path):
        name = name or edges.absolute().parent.name
        if format_suffix(edges) in matrices.ARRAY_FILES:
            edges = archives.as_edges(matrices.read_matrix(edges, names.EDGE_ARRAYS))
    if sp.issparse(edges) and options.weight == "none":
        edges = edges != 0
    if options.into and not sp.issparse(edges):
        return options.into.from_tables(nodes, edges, features, options, name or "graph")
    return read_tables(nodes, edges, features, options, name or "graph")
