"""Graph files and other libraries' graphs, as tables or as named arrays."""

import math
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.limits import MOST_COLUMNS, require_mentioned, require_within
from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.errors import InputError
from paddle_gnn.io.formats import decoding, json_files, names, text_graphs, xml_graphs
from paddle_gnn.io.formats.listing import BOTH_WAYS, UNLISTED, UNORDERED
from paddle_gnn.io.formats.options import ReadOptions

Columns = dict[str, list[Any]]

_READERS = {
    ".graphml": ("GraphML", xml_graphs.read_graphml),
    ".gexf": ("GEXF", xml_graphs.read_gexf),
    ".gml": ("GML", text_graphs.read_gml),
    ".net": ("Pajek", text_graphs.read_pajek),
    ".paj": ("Pajek", text_graphs.read_pajek),
    ".adjlist": ("an adjacency list", text_graphs.read_adjacency_list),
    ".sif": ("SIF", text_graphs.read_sif),
    ".json": ("node-link JSON", json_files.read_node_link),
    ".cyjs": ("Cytoscape's JSON", json_files.read_node_link),
}
NETWORK_FILES = tuple(suffix for suffix in _READERS if suffix != ".json")  # see `json_kind`
# The attributes that together show a drawing, and those that then belong to it too.
_DRAWINGS: tuple[tuple[set[str], set[str]], ...] = (
    ({"viz"}, set()),
    ({"graphics"}, {"LabelGraphics"}),
    ({"x", "y", "r", "g", "b", "size"}, {"z", "label"}),  # Gephi's GraphML
    ({"x", "y", "color", "size"}, {"z", "label"}),  # Gephi's JSON
    ({"x", "y", "vx", "vy"}, {"index", "fx", "fy"}),  # d3
    ({"x", "y", "shape", "id"}, set()),  # networkx.read_pajek
)


def read_network_file(path: Path, options: ReadOptions, notes: list[str]) -> Any:
    form, read = _READERS[decoding.format_suffix(path)]
    with decoding.parsing(path, f"cannot be read as {form}"):
        listing = read(path, options, notes)
        if not listing.nodes and not listing.edges:
            raise InputError(f"{path} has no nodes.")
        return listing.to_networkx(path)


def network_tables(network: Any, options: ReadOptions) -> tuple[Columns, Columns, ReadOptions]:
    """A NetworkX graph as a node table and an edge table, with the options that read them."""
    if not len(network):
        raise InputError("The graph has no nodes.")
    numbered = all(isinstance(node, int | np.integer) for node in network)
    ids = {node: int(node) if numbered else str(node) for node in network}
    if len(set(ids.values())) < len(ids):
        by_id = {id: node for node, id in ids.items()}
        node = next(node for node, id in ids.items() if by_id[id] is not node)
        raise InputError(
            f"The nodes {node!r} and {by_id[ids[node]]!r} are written alike. Rename one of them."
        )
    listed = [node for node in network if node not in network.graph.get(UNLISTED, ())]
    columns = _node_columns([network.nodes[node] for node in listed], network.graph, options)
    id_name = "node id" if "id" in columns else "id"
    rows = options.feature_rows or ("id" if network.graph.get(UNORDERED) else None)
    nodes = {id_name: [ids[node] for node in listed]} | columns
    edges = _edge_columns(network, ids, options)
    return nodes, edges, replace(options, id=id_name, feature_rows=rows)


def _node_columns(nodes: list[dict], about_graph: dict, options: ReadOptions) -> Columns:
    defaults = about_graph.get("node_default")
    defaults = defaults if isinstance(defaults, dict) else {}
    keys = dict.fromkeys([*(key for own in nodes for key in own), *defaults])
    require_within(len(keys), MOST_COLUMNS, "node attributes", "The graph")
    require_memory(16 * len(keys) * len(nodes), "The graph's node attributes", "Keep fewer.")
    asked = [
        name.strip()
        for given in (options.label, options.feature_columns, options.hint("number_columns"))
        for name in (given.split(",") if isinstance(given, str) else given or ())
    ]
    drawing = {key for signs, rest in _DRAWINGS if signs <= set(keys) for key in signs | rest}
    return {
        str(key): [own.get(key, defaults.get(key)) for own in nodes]
        for key in keys
        if key not in drawing or any(fnmatch(key, str(name)) for name in asked)
    }


def _edge_columns(network: Any, ids: dict[Any, Any], options: ReadOptions) -> Columns:
    links = list(network.edges(data=True))
    if options.keeps_direction:
        undirected = not network.is_directed()
        links += [(v, u, own) for u, v, own in links if u != v and own.get(BOTH_WAYS, undirected)]
    edges = {"source": [ids[link[0]] for link in links], "target": [ids[link[1]] for link in links]}
    defaults = network.graph.get("edge_default")
    defaults = defaults if isinstance(defaults, dict) else {}
    keys = list(dict.fromkeys([*(key for link in links for key in link[2]), *defaults]))
    weight = options.weight or options.hint("weight") or "weight"
    for position in names.matching([*map(str, keys)], [names.plain(weight)])[:1]:
        key = keys[position]
        edges[str(key)] = [link[2].get(key, defaults.get(key, 1)) for link in links]
    return edges


def library_arrays(data: Any) -> dict[str, Any] | None:
    """The named arrays of a ``pgl.Graph``, a PyG ``Data`` or a DGL graph, and else None."""
    if "pgl" in sys.modules and isinstance(data, sys.modules["pgl"].Graph):
        arrays = {f"edge_{key}": _as_array(value) for key, value in (data.edge_feat or {}).items()}
        arrays |= {key: _as_array(value) for key, value in (data.node_feat or {}).items()}
        arrays["edges"] = _as_array(data.edges).reshape(-1, 2)
    elif hasattr(type(data), "ndata") and hasattr(type(data), "canonical_etypes"):
        arrays = _dgl_arrays(data)
    elif type(data).__name__.startswith("HeteroData") or hasattr(type(data), "edge_types"):
        raise InputError(
            f"A {type(data).__name__} has several types of node, whose numbers overlap. Give a "
            "graph with one, such as that of PyG's to_homogeneous()."
        )
    elif hasattr(type(data), "edge_index") or "edge_index" in getattr(data, "__dict__", ()):
        arrays = _pyg_arrays(data)
    else:
        return None
    if not names.matching(list(arrays), names.FEATURE_ARRAYS):
        # PGL's own data sets call them words. Without any, this still counts the isolated nodes.
        count: Any = getattr(data, "num_nodes", None)
        count = int((count() if callable(count) else count) or arrays["edges"].max(initial=-1) + 1)
        require_mentioned(count, arrays["edges"].size, f"The {type(data).__name__}")
        arrays["features"] = arrays.pop("words", np.empty((count, 0), np.float32))
    return arrays


def _dgl_arrays(graph: Any) -> dict[str, Any]:
    if len(graph.ntypes) > 1 or len(graph.canonical_etypes) > 1:
        raise InputError(
            "This DGL graph has several types of node or edge. Give a graph with one of each, "
            "such as that of dgl.to_homogeneous()."
        )
    # Names with an underscore are DGL's own, such as the `_ID` of a subgraph.
    arrays = {key: _as_array(value) for key, value in graph.ndata.items() if key[:1] != "_"}
    for key, value in graph.edata.items():
        if key[:1] != "_" and math.prod(value.shape[1:]) == 1:
            name = "weight" if key == "w" else key.removeprefix("edge_")
            arrays[f"edge_{name}"] = _as_array(value).reshape(-1)
    return arrays | {"edges": np.column_stack([_as_array(end) for end in graph.edges()])}


def _pyg_arrays(data: Any) -> dict[str, Any]:
    stored = data.to_dict() if hasattr(data, "to_dict") else vars(data)
    arrays = {key: _as_array(value) for key, value in stored.items() if hasattr(value, "shape")}
    edge_index = arrays.pop("edge_index", np.empty(0))
    if edge_index.ndim != 2 or len(edge_index) != 2:
        raise InputError(f"The {type(data).__name__} needs an edge_index of shape [2, E].")
    arrays["edges"] = edge_index.T
    attributes = arrays.pop("edge_attr", None)
    if attributes is not None and attributes.size == edge_index.shape[1]:
        arrays.setdefault("edge_weight", attributes)
    if "edge_weight" in arrays:
        arrays["edge_weight"] = arrays["edge_weight"].reshape(-1)
    return arrays


def _as_array(value: Any) -> Any:
    """A copy of an array, or of a Paddle or PyTorch tensor on any device."""
    if getattr(value, "is_sparse", None) is True or getattr(value, "is_sparse_csr", None) is True:
        entries = value.to_sparse_coo().coalesce()
        places = tuple(_as_array(entries.indices()))
        return sp.csr_array((_as_array(entries.values()), places), tuple(value.shape))
    value = value.detach().cpu() if hasattr(value, "detach") else value
    if sp.issparse(value):
        return value.copy()
    return np.array(value.numpy() if hasattr(value, "numpy") else value)
