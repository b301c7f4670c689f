"""Graphs of other libraries: NetworkX, with its GraphML, GML and GEXF readers, and PGL."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.readers import decoding, names
from paddle_gnn.readers.archives import read_archive
from paddle_gnn.readers.options import ReadOptions

Columns = dict[str, list[Any]]

NETWORK_FILES = (".graphml", ".gml", ".gexf", ".adjlist", ".net", ".paj", ".sif")


def read_network_file(path: Path, options: ReadOptions, notes: list[str] | None = None) -> Any:
    import networkx as nx

    suffix = decoding.format_suffix(path)
    try:
        if suffix != ".gml":
            with decoding.open_bytes(path) as stream:
                return (nx.read_graphml if suffix == ".graphml" else nx.read_gexf)(stream)
        text = decoding.read_text(path, options.encoding, [])
        if not re.search(r"\bmultigraph\s+\d", text):  # or NetworkX refuses a repeated edge
            text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        network = nx.parse_gml(text, label=None)
    except InputError:
        raise
    except (nx.NetworkXError, ParseError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} cannot be read as {suffix[1:]}: {error}.") from error
    # In GML a label is a node's name, unless nodes share it.
    labels = {node: str(label) for node, label in network.nodes(data="label") if label is not None}
    if len(set(labels.values())) == len(network) and options.label != "label":
        for _, attributes in network.nodes(data=True):
            del attributes["label"]
        return nx.relabel_nodes(network, labels)
    return network


def read_networkx(network: Any, features: Any, options: ReadOptions, name: str) -> Graph:
    from paddle_gnn.readers.fetching import read_tables

    nodes, edges, own = network_tables(network, options)
    return read_tables(nodes, edges, features, own, name)


def network_tables(network: Any, options: ReadOptions) -> tuple[Columns, Columns, ReadOptions]:
    """A NetworkX graph as a node table and an edge table, with the options that read them."""
    if not len(network):
        raise InputError("The graph has no nodes.")
    numbered = all(isinstance(node, int | np.integer) for node in network)
    ids = {node: int(node) if numbered else str(node) for node in network}
    attributes = [attributes for _, attributes in network.nodes(data=True)]
    defaults = network.graph.get("node_default", {})
    keys = dict.fromkeys([*(key for own in attributes for key in own), *defaults])
    id_name = "id" if "id" not in keys else "node id"
    nodes = {id_name: list(ids.values())}
    nodes |= {key: [own.get(key, defaults.get(key)) for own in attributes] for key in keys}

    links = list(network.edges(data=True))
    if options.keeps_direction and not network.is_directed():
        links += [(target, source, own) for source, target, own in links]
    edges = {"source": [ids[link[0]] for link in links], "target": [ids[link[1]] for link in links]}
    edge_keys = list(dict.fromkeys(str(key) for link in links for key in link[2]))
    weight = options.weight or options.hint("weight") or "weight"
    for position in names.matching(edge_keys, [names.plain(weight)])[:1]:
        key = edge_keys[position]
        edges[key] = [link[2].get(key, 1) for link in links]
    return nodes, edges, replace(options, id=id_name, feature_rows=options.feature_rows or "table")


def read_pgl(graph: Any, options: ReadOptions) -> Graph:
    return read_archive(library_arrays(graph) or {}, "pgl.Graph", options, "graph")


def library_arrays(graph: Any) -> dict[str, Any] | None:
    """The named arrays of a ``pgl.Graph`` or a PyG ``Data``; None for anything else."""
    if "pgl" not in sys.modules or not isinstance(graph, sys.modules["pgl"].Graph):
        return None

    def as_array(value: Any) -> np.ndarray:
        return np.array(value.numpy() if hasattr(value, "numpy") else value)

    arrays = {f"edge_{key}": as_array(value) for key, value in (graph.edge_feat or {}).items()}
    arrays |= {key: as_array(value) for key, value in (graph.node_feat or {}).items()}
    arrays["edges"] = as_array(graph.edges).reshape(-1, 2)
    if not names.matching(list(arrays), names.FEATURE_ARRAYS):
        # PGL's own data sets call them words. Without any, this still counts the isolated nodes.
        empty = np.empty((int(graph.num_nodes), 0), np.float32)
        arrays["features"] = arrays.pop("words", empty)
    return arrays
