"""`load`: from a name, a file, a folder, tables or another library's graph to a `Graph`."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from paddle_gnn import datasets
from paddle_gnn.datasets.packaged import read_packaged
from paddle_gnn.errors import InputError, notify
from paddle_gnn.graph import Graph
from paddle_gnn.graph.builder import IN_MEMORY, Backend
from paddle_gnn.io.folders import Files, files_behind
from paddle_gnn.io.formats.options import Names, ReadOptions
from paddle_gnn.io.routing import allow_only, are_named_tables, read_source
from paddle_gnn.store.opening import MANIFEST, open_store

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
    link: Names | Mapping[str, str] = None,
    time: Names = None,
    label_delay: float | None = None,
    feature_columns: Names = None,
    drop_columns: Names = None,
    text_columns: Names = None,
    label_separator: str | None = None,
    unlabelled: Any = None,
    task: str | None = None,
    directed: bool = False,
    repeats: str | None = None,
    unknown_nodes: str | None = None,
    same_ids: bool = False,
    first_id: int | None = None,
    feature_rows: str | None = None,
    split_index: int | None = None,
    train_size: float | None = None,
    val_size: float | None = None,
    split_seed: int = 0,
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    node_sheet: str | None = None,
    edge_sheet: str | None = None,
    roles_hint: Mapping[str, Any] | None = None,
    memory: str | int | None = None,
    scheduler: Any = None,
    scratch: Any = None,
    quiet: bool = False,
) -> Graph:
    """Read a graph, and say on standard error what was taken for what.

    Args:
        data: a built-in name, a file, a folder, a `Graph`, a SciPy matrix, a NetworkX graph, a
            ``pgl.Graph``, a PyG ``Data`` or a DGL graph. Linked tables are a folder, a workbook,
            a SQLite or DuckDB file, or a dict of data frames.
        nodes, edges: tables, as paths or data frames; or lists of them.
        features: a table with ids, a matrix, or a .npy, .npz or .json file.
        id, label, source, target, weight, split: columns, where their names are not the usual
            ones. ``"none"`` ignores a label, weight or split. Several labels are 0/1 columns.
        link: for linked tables, such as ``"orders.buyer=customers"`` or ``"orders.code=none"``;
            or a list of those. There, any column may be written ``"table.column"``.
        time: for linked tables, the column(s) that date the rows; or "none".
        label_delay: the days after its row's time until a label is known to other rows.
        feature_columns, drop_columns: the only columns to use, or those to leave out.
        text_columns: columns whose numbers are codes, not amounts.
        label_separator: what parts several labels in one cell.
        task: "regression" or "classification". Labels with fractions mean regression.
        unlabelled: the marks that stand for no label, in place of the usual ones; or "none".
        repeats: "max" or "sum", for the weights of an edge that is listed again.
        same_ids: the ends of edges are one kind of node, whatever their columns are called.
        first_id: 0 or 1, the id of the first row of a matrix or of a table without ids.
        directed: send messages from source to target only.
        unknown_nodes: "error", "drop" or "add", for an edge to an id that is not a node.
        feature_rows: "table" or "id", where a matrix's rows could follow either.
        split_index: which of several stored splits, from 0.
        train_size, val_size, split_seed: draw a stratified split; shares, or nodes per class.
        header, decimal, encoding, node_sheet, edge_sheet: where a file leaves them unclear.
        date_order: "dmy" or "mdy", for dates such as 03/04/2021.
        roles_hint: the ``read_options`` of the graph that trained a model. They apply where such
            columns exist, and labels become optional.
        memory, scheduler, scratch: for a store, the most resident memory, such as "8G"; a Dask
            scheduler's address or a ``Client``; and a folder for blocks, if not the store's.
        quiet: print nothing. The notes are in ``graph.notes`` either way.
    """
    given = locals()
    options = ReadOptions(**{field.name: given[field.name] for field in fields(ReadOptions)})
    return read_graph(data, nodes, edges, features, options, IN_MEMORY, quiet)


def read_graph(
    data: Any,
    nodes: Any,
    edges: Any,
    features: Any,
    options: ReadOptions,
    backend: Backend,
    quiet: bool,
) -> Graph:
    """`load`, with the ``backend`` that builds the graph."""
    files = Files(_several(nodes), _several(edges), _checked_path(features))
    graph = _open_built(data, files, options)
    if graph is None:
        graph = read_source(_checked_path(data), files, options, backend)
    if options.redraws_split or (options.split_seed and graph.split.is_drawn):
        graph = graph.with_split(options.train_size, options.val_size, options.split_seed)
    elif options.split_seed:
        raise InputError(
            f"{graph.name} comes with a split, so --split-seed has nothing to draw. "
            "Pass --train-size too, to draw a new one."
        )
    if not quiet and not isinstance(data, Graph):
        for note in graph.notes:
            notify(note)
    return graph


def _open_built(data: Any, files: Files, options: ReadOptions) -> Graph | None:
    """A graph that needs no building: a store, a built-in one or a `Graph`."""
    is_builtin = isinstance(data, str) and data.lower() in datasets.NAMES
    folder = None if is_builtin else _checked_path(data)
    if isinstance(folder, Path) and (folder / MANIFEST).is_file():
        allow_only("a graph store", files, options, *_STORE_OPTIONS)
        graph = open_store(folder, options.memory, options.scheduler, options.scratch)
        if options.roles_hint is not None:
            _require_read_alike(graph, options.roles_hint)
        return graph
    for name in (name for name in _STORE_OPTIONS if name in options.given()):
        raise InputError(f"--{name} applies to a store. Write one with `paddle-gnn convert`.")
    if isinstance(data, Graph):
        allow_only("a Graph", files, options)
        return data
    if not is_builtin:
        return None
    allow_only(f"the built-in {data} (a folder of that name is ./{data})", files, options)
    graph = load_builtin(data.lower())
    shadowed = [f"{data} is the built-in graph; for the folder, write ./{data}"]
    return replace(graph, notes=(*graph.notes, *shadowed)) if os.path.isdir(data) else graph


def load_builtin(name: str) -> Graph:
    """Only ``cora-public`` needs the network, and only once."""
    if name != "cora-public":
        return read_packaged(name)
    from paddle_gnn.io.download import load_public_cora

    return load_public_cora()


def _require_read_alike(store: Graph, trained: Mapping[str, Any]) -> None:
    """A store cannot be read again with the options of a model's training graph."""
    own, numeric = store.read_options, {*(store.feature_names or ())}
    as_numbers = [name for name in trained.get("text_columns", ()) if name in numeric]
    differing = {
        "--directed" if trained.get("directed") else "no --directed": (
            bool(trained.get("directed")) != store.adjacency.directed
        ),
        "--weight none": trained.get("weight") == "none" and own.get("weight", "none") != "none",
        f"--repeats {trained.get('repeats', 'max')}": trained.get("repeats") != own.get("repeats"),
        f"--text-columns {','.join(as_numbers)}": as_numbers,
    }
    for option in filter(differing.get, differing):
        raise InputError(
            f"The model's graph was read with {option}, and the store {store.on_disk.folder} was "
            f"not. Convert its tables again with {option}."
        )


def sources_in(given: Any) -> list[Any]:
    """The tables in an argument. A list may hold paths or data frames, or be one table's rows."""
    items = given if isinstance(given, list | tuple) else ()
    items = [*given.values()] if are_named_tables(given) else items
    if items and all(isinstance(i, str | os.PathLike) or hasattr(i, "columns") for i in items):
        return list(items)
    return [] if given is None else [given]


def _several(given: Any) -> tuple[Any, ...]:
    return tuple(map(_checked_path, sources_in(given)))


def input_files(
    data: Any = None, *, nodes: Any = None, edges: Any = None, features: Any = None
) -> list[Path]:
    """Every file that `load` may read for these arguments."""
    sources = [each for given in (data, nodes, edges, features) for each in sources_in(given)]
    paths = [Path(each).expanduser() for each in sources if isinstance(each, str | os.PathLike)]
    return [file for path in paths if path.exists() for file in files_behind(path)]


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
