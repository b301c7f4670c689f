"""What a JSON file holds: a node-link graph, features by id, or something that is not read."""

import itertools
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.limits import MOST_FEATURES, require_within
from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.errors import InputError
from paddle_gnn.graph.tags import has_repeats, repeats_by_chance
from paddle_gnn.io.formats import decoding
from paddle_gnn.io.formats.listing import Attributes, Listing, are_names
from paddle_gnn.io.formats.options import ReadOptions

Kind = Literal["graph", "features", "other"]


def json_kind(path: Path, options: ReadOptions) -> Kind:
    """For a file of unknown role. `read_node_link` and `read_json_features` check their own."""
    return _kind(decoding.read_json(path, options, []))


def _kind(stored: Any) -> Kind:
    if graph_parts(stored):
        return "graph"
    if isinstance(stored, dict) and set(stored) != {"tr", "va", "te"}:  # GraphSAINT's split
        stored = [[] if row is None else row for row in stored.values()]
    is_rows = isinstance(stored, list) and stored and all(isinstance(row, list) for row in stored)
    return "features" if is_rows else "other"


def misplaced(path: Path, stored: Any) -> InputError:
    advice = {
        "graph": "holds a whole graph. Give it by itself, in place of --nodes and --edges",
        "features": "holds lists. If they are features, give it as --features; if they are edges "
        "or labels, save them as a CSV table",
        "other": 'is JSON, but neither a graph, {"nodes": [...], "links": [...]}, nor features, '
        '{"id": [3, 17], ...}. Save edges as a CSV table with the columns source,target, and '
        "classes or a split as one with the columns id,label,split",
    }
    return InputError(f"{path} {advice[_kind(stored)]}.")


def graph_parts(stored: Any) -> tuple[list[Attributes], list[Attributes], bool] | None:
    """The nodes, the edges and their usual direction, as NetworkX, d3 and others write them."""
    if not isinstance(stored, dict):
        return None
    for wrapper in ("elements", "graph"):  # Cytoscape; the JSON Graph Format
        if isinstance(inner := stored.get(wrapper), dict) and "nodes" in inner:
            stored = {"directed": stored.get("directed", True)} | inner
    nodes = stored.get("nodes", stored.get("data", []))
    edges = stored.get("links", stored.get("edges"))
    if not (isinstance(nodes, list) and isinstance(edges, list) and (nodes or edges)):
        return None
    if not all(isinstance(item, dict) for item in nodes + edges):
        return None
    return [*map(_flat, nodes)], [*map(_flat, edges)], bool(stored.get("directed", True))


def _flat(item: Attributes) -> Attributes:
    if isinstance(item.get("data"), dict):  # what Cytoscape keeps beside it is for drawing
        return {key: item[key] for key in ("id", "source", "target") if key in item} | item["data"]
    for wrapper in ("attributes", "metadata"):
        if isinstance(item.get(wrapper), dict):
            item = item[wrapper] | {key: value for key, value in item.items() if key != wrapper}
    return item


def read_node_link(path: Path, options: ReadOptions, notes: list[str]) -> Listing:
    stored = decoding.read_json(path, options, notes)
    if not (parts := graph_parts(stored)):
        raise misplaced(path, stored)
    nodes, edges, directed = parts
    key = next((key for key in ("id", "key", "name") if all(key in node for node in nodes)), None)

    def as_id(value: Any) -> Any:
        value = value[key or "index"] if isinstance(value, dict) else value  # d3, once it has run
        if value is None:
            raise InputError(f"{path} has null for a node's id or an edge's end. Give it an id.")
        return value if isinstance(value, int | str) else str(value)

    ids = [as_id(node.pop(key)) for node in nodes] if key else list(range(len(nodes)))
    roles = ("from", "to") if edges and "source" not in edges[0] else ("source", "target")
    ends = [as_id(edge.pop(role)) for edge in edges for role in roles]
    by_text = {str(id): id for id in ids}
    named = [by_text.get(str(end), end) for end in ends]
    if key and all(type(end) is int and 0 <= end < len(ids) for end in ends):
        if key == "name" and not are_names(ids):
            ids, named = list(range(len(ids))), ends
        elif any(str(end) not in by_text for end in ends):
            notes.append(f"{path.name}: the links give positions in the list of nodes, from 0")
            named = [ids[end] for end in ends]
        elif (key == "name" or (named != ends and "elements" not in stored)) and named != [
            ids[end] for end in ends
        ]:
            raise InputError(
                f"The links in {path} could give each node's {key} or its position. Give every "
                'node an "id", and write it in the links in just the same way.'
            )
    return Listing(
        list(zip(ids, nodes)),
        [
            (source, target, bool(own.get("directed", directed and not own.get("undirected"))), own)
            for source, target, own in zip(named[::2], named[1::2], edges)
        ],
    )


def read_json_features(
    path: Path, options: ReadOptions, notes: list[str]
) -> tuple[Any, list[str] | None]:
    """For each node, the numbers of the features that it has; or all its values."""
    stored = decoding.read_json(path, options, notes)
    if _kind(stored) != "features":
        raise misplaced(path, stored)
    ids = list(stored) if isinstance(stored, dict) else None
    rows = [row or [] for row in stored.values()] if ids else stored
    lengths = np.array([len(row) for row in rows])
    with decoding.parsing(path, "does not hold lists of numbers"):
        values = np.fromiter(itertools.chain.from_iterable(rows), np.float64)
    is_index = (values >= 0) & (values == np.floor(values)) & (values < 2**31)
    width = lengths.max()
    is_even = width and np.isin(lengths, (0, width)).all()

    if options.roles_hint is not None:
        index_lists = bool(options.hint("index_lists"))
    elif not is_even:
        index_lists = True
    elif not is_index.all() or any(isinstance(value, float) for value in rows[lengths.argmax()]):
        index_lists = False
    else:
        index_lists = _are_index_lists(values.reshape(-1, width), lengths.min() == 0, path)

    if not index_lists:
        if not is_even:
            raise InputError(
                f"{path} has lists of different lengths, but the model learned from every "
                "feature's value. Give each node all its values, as in training."
            )
        notes.append(f"{path.name}: each list is taken as the values of {width:,} features")
        require_memory(8 * len(rows) * int(width), f"Reading {path.name}", "Use a sparse .npz.")
        matrix = np.full((len(rows), width), np.nan)
        matrix[lengths > 0] = values.reshape(-1, width)
        return matrix, ids
    if not is_index.all():
        row = int(np.searchsorted(lengths.cumsum(), is_index.argmin(), "right"))
        why = "Lists of different lengths" if options.roles_hint is None else "The model's lists"
        raise InputError(
            f"{path}: node {ids[row] if ids else row!r} has {values[is_index.argmin()]:g}. "
            f"{why} hold feature numbers: whole, from 0 to {MOST_FEATURES - 1:,}."
        )
    shape = (len(rows), int(values.max(initial=-1)) + 1)
    require_within(shape[1], MOST_FEATURES, "features", path)
    indptr = np.concatenate([[0], lengths.cumsum()])
    flags = sp.csr_array((np.ones(len(values), np.float32), values.astype(np.int32), indptr), shape)
    flags.sum_duplicates()
    flags.data[:] = 1
    notes.append(f"{path.name}: each list is taken as the numbers of the features that a node has")
    return flags, ids


def _are_index_lists(rows: np.ndarray, some_empty: bool, path: Path) -> bool:
    if has_repeats(rows):
        return False
    if some_empty or repeats_by_chance(rows) > 5:
        return True
    example = rows[0, :3].astype(int).tolist()
    raise InputError(
        f"In {path}, a list such as {example} could be a node's values, or the numbers of the "
        f"features that it has. Write values with a decimal point, as in {rows[0, :3].tolist()}; "
        "or give feature numbers as a table with the columns node_id,feature_id,value."
    )
