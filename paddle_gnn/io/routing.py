"""Which reader a file, a folder or an object goes to, and which options apply to it."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from paddle_gnn.errors import InputError, NotLinkedError, NotOneGraphError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.builder import IN_MEMORY, Backend, RawGraph
from paddle_gnn.io import folders
from paddle_gnn.io.folders import Files
from paddle_gnn.io.formats import archives, matrices, names, networks, ogb, planetoid
from paddle_gnn.io.formats.decoding import format_suffix, open_workbook
from paddle_gnn.io.formats.json_files import json_kind
from paddle_gnn.io.formats.options import ReadOptions, is_off

_ALWAYS = ("roles_hint", "train_size", "val_size", "split_seed")
_FOR_OGB = ("split", "split_index", "directed", "repeats", "unlabelled", "task")
_FOR_ARRAYS = (*_FOR_OGB, "label", "weight")
_FOR_TEXT = ("id", "source", "target", "header", "same_ids")
_FOR_ONE_GRAPH = (
    "source", "target", "weight", "directed", "repeats", "unknown_nodes", "same_ids", "first_id",
    "feature_rows", "split_index", "node_sheet", "edge_sheet",
)  # fmt: skip
_IF_LINKED = "If they are linked tables, pass --label TABLE.COLUMN and --link TABLE.COLUMN=TABLE."


def allow_only(what: str, files: Files, options: ReadOptions, *allowed: str) -> None:
    """An option that would be passed over is a mistake."""
    for name in files.given():
        raise InputError(f"--{name} does not apply to {what}. Leave it out.")
    options.refuse(what, *{*options.given()} - {*allowed, *_ALWAYS})


def read_source(data: Any, files: Files, options: ReadOptions, backend: Backend) -> Graph:
    """Tables are linked ones where the user says so, or where they make no single graph."""
    if _are_linked(data, files, options):
        return _read_linked(data, files, options, backend)
    try:
        found = _read_one_graph(data, files, options, backend)
        return found if isinstance(found, Graph) else Graph.build(found, backend)
    except NotOneGraphError as error:
        is_meant_as_one = {*options.given()} & {*_FOR_ONE_GRAPH} or files.features is not None
        if is_meant_as_one or options.roles_hint is not None:
            raise
        with suppress(NotLinkedError):
            is_one_table = len(files.edges) + (data is not None) < 2 and not files.nodes
            has_sheets = isinstance(data, Path) and (data.is_dir() or folders.workbook_pair(data))
            if backend is IN_MEMORY and (has_sheets or not is_one_table):
                return _read_linked(data, files, options, backend)
        raise InputError(f"{error} {_IF_LINKED}") from None


def are_named_tables(data: Any) -> bool:
    """A dict of data frames or of files, and not of the columns of one table."""

    def is_table(value: Any) -> bool:
        is_path = isinstance(value, str | os.PathLike)
        return folders.is_table_path(Path(value)) if is_path else hasattr(value, "columns")

    return isinstance(data, Mapping) and bool(data) and all(map(is_table, data.values()))


def _are_linked(data: Any, files: Files, options: ReadOptions) -> bool:
    if options.hint("linked") or options.link or options.label_delay or are_named_tables(data):
        return True
    paths = files._replace(whole=(data,)).paths()
    paths += folders.linked_files(data) if isinstance(data, Path) and data.is_dir() else []
    tables = [path for path in paths if path is not data or path.is_file()]
    if tables and all(format_suffix(path) in names.DATABASES for path in tables):
        return True
    label = next(iter(options.label), "") if isinstance(options.label, list) else options.label
    named = [*map(folders.table_name, tables)] + ["nodes"] * bool(files.nodes)
    if "." in str(label) and isinstance(data, Path) and format_suffix(data) in names.WORKBOOKS:
        with open_workbook(data) as sheets:
            named += sheets
    is_qualified = any(str(label).casefold().startswith(f"{each.casefold()}.") for each in named)
    return is_qualified or (options.time is not None and not is_off(options.time))


def _read_linked(data: Any, files: Files, options: ReadOptions, backend: Backend) -> Graph:
    from paddle_gnn.io.linked.reading import read_linked

    if backend is not IN_MEMORY:
        raise InputError("Linked tables cannot be written as a store. Train on them as they are.")
    if files.features is not None:
        raise InputError("--features does not apply to linked tables. Leave it out.")
    options.refuse("linked tables", *_FOR_ONE_GRAPH)
    return Graph.build(read_linked(data, files, options))


def _read_one_graph(
    data: Any, files: Files, options: ReadOptions, backend: Backend
) -> RawGraph | Graph:
    if data is None and len(files.edges) == 1 and _is_graph(files.edges[0], options):
        data, files = files.edges[0], files._replace(edges=())
    if data is None:
        return _read_tables(files, options, backend)
    if isinstance(data, Path):
        read = _read_folder if data.is_dir() else _read_file
        return read(data, files, options, backend)
    if _is_networkx(data):
        return _read_network(data, files, options, backend, str(data.name) or "graph", [])
    if (arrays := networks.library_arrays(data)) is not None:
        origin = f"the {type(data).__name__}"
        allow_only(origin, files, options, *_FOR_ARRAYS)
        return archives.read_archive(arrays, origin, options, backend, "graph")
    return _read_as_edges(data, files, options, backend)


def _is_networkx(data: Any) -> bool:
    """Nobody can have one of its graphs without importing it."""
    return "networkx" in sys.modules and isinstance(data, sys.modules["networkx"].Graph)


def _is_graph(source: Any, options: ReadOptions) -> bool:
    if not isinstance(source, Path):
        return _is_networkx(source) or networks.library_arrays(source) is not None
    if format_suffix(source) == ".json" and source.is_file():
        return json_kind(source, options) == "graph"
    return format_suffix(source) in networks.NETWORK_FILES


def _read_folder(
    folder: Path, files: Files, options: ReadOptions, backend: Backend
) -> RawGraph | Graph:
    name = folder.resolve().name
    if planetoid.is_planetoid_folder(folder):
        allow_only("Planetoid files", files, options)
        return planetoid.read_planetoid(folder)
    if ogb_folder := ogb.find_raw_folder(folder):
        split_folder = ogb.find_split_folder(folder, ogb_folder, options)
        allow_only("OGB's files", files, options, *_FOR_OGB)
        return ogb.read_ogb(ogb_folder, split_folder, options, backend, name)
    found = folders.find_files(folder, options)
    if len(found.whole) > 1:
        allow_only("a folder of arrays", files, options, *_FOR_ARRAYS)
        arrays = {k: v for path in found.whole for k, v in matrices.read_arrays(path).items()}
        raw = archives.read_archive(arrays, name, options, backend, name)
    elif found.whole:
        raw = _read_file(found.whole[0], files, options, backend)
    else:
        found = found.overridden_by(files)
        if len(found.edges) == 1 and _is_graph(found.edges[0], options):
            raw = _read_file(found.edges[0], found._replace(edges=()), options, backend)
        else:
            raw = _read_tables(found, options, backend, name)
    unread = [path for path in folders.data_files(folder) if path not in found.paths()]
    if raw.split.is_drawn and not (is_off(options.split) or options.redraws_split or files.nodes):
        for path in filter(folders.holds_a_split, unread) if len(raw.split.train) else ():
            raise InputError(
                f"{path} seems to hold a split, which cannot be read from there. Give it as a "
                "column split of the node table, or pass --split none to draw a new one."
            )
    note = [f"not read: {names.listed(path.name for path in unread)}"] * bool(unread)
    return replace(raw, notes=[*raw.notes, *note])


def _read_file(path: Path, files: Files, options: ReadOptions, backend: Backend) -> RawGraph:
    suffix, name = format_suffix(path), path.name.split(".")[0]
    if _is_graph(path, options):
        notes: list[str] = []
        network = networks.read_network_file(path, options, notes)
        return _read_network(network, files, options, backend, name, notes)
    if suffix in matrices.ARRAY_FILES and not files.nodes and files.features is None:
        allow_only(path.name, files, options, *_FOR_ARRAYS)
        arrays = matrices.read_arrays(path)
        if len(arrays) == 1 and not names.matching(list(arrays), names.EDGE_ARRAYS):
            arrays = {"edges": next(iter(arrays.values()))}
        return archives.read_archive(arrays, path.name, options, backend, name)
    if pair := folders.linqs_pair(path) or folders.workbook_pair(path):
        return _read_tables(pair.overridden_by(files), options, backend, name)
    if names.file_role(path.name) in ("nodes", "labels") and not files.nodes:
        return _read_tables(files._replace(nodes=(path,)), options, backend, name)
    return _read_as_edges(path, files, options, backend)


def _read_network(
    network: Any, files: Files, options: ReadOptions, backend: Backend, name: str, notes: list[str]
) -> RawGraph:
    """Its nodes are a table, to which any others are joined."""
    if files.edges:
        raise InputError("--edges does not apply to a graph that has its own. Leave it out.")
    options.refuse("a graph that names its own nodes and edges", *_FOR_TEXT)
    nodes, edges, own = networks.network_tables(network, options)
    options = own if files.features is not None else replace(own, feature_rows=options.feature_rows)
    has_rows = any(map(len, nodes.values())) and (len(nodes) > 1 or not files.nodes)
    if files.nodes and len(nodes) == 1:
        options = replace(options, id=None)
    files = files._replace(nodes=(*[nodes] * has_rows, *files.nodes), edges=(edges,))
    return _read_tables(files, replace(options, encoding=None), backend, name, notes)


def _read_as_edges(data: Any, files: Files, options: ReadOptions, backend: Backend) -> RawGraph:
    if not files.edges:
        return _read_tables(files._replace(edges=(data,)), options, backend)
    if not files.nodes:
        return _read_tables(files._replace(nodes=(data,)), options, backend)
    raise InputError("Give the data, or --nodes and --edges, but not all three.")


def _read_tables(
    files: Files, options: ReadOptions, backend: Backend, name: str = "", notes: Sequence[str] = ()
) -> RawGraph:
    from paddle_gnn.io.tables.joining import read_tables

    if not files.edges:
        raise InputError(
            "There are no edges to read. Give a built-in name, a file or a folder; or tables, "
            "with --edges and --nodes."
        )
    options.refuse("tables, whose split is a column that --split names", "split_index")
    suffixes = {format_suffix(path) for path in files.paths()}
    if not suffixes & {*names.WORKBOOKS}:
        options.refuse("anything but a workbook", "node_sheet", "edge_sheet")
    if suffixes <= {*names.PARQUET, *matrices.ARRAY_FILES}:
        options.refuse("tables that are not text", "header", "encoding")
    if isinstance(files.edges[0], Path):
        name = name or files.edges[0].absolute().parent.name
    return read_tables(files, options, backend, name or "graph", list(notes))
