"""GraphML and GEXF, of any version. Nested graphs are flattened, and drawing data passed over."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from paddle_gnn._runtime.limits import DEEPEST_NESTING, require_within
from paddle_gnn.errors import InputError
from paddle_gnn.io.formats import decoding, names
from paddle_gnn.io.formats.listing import Attributes, Listing
from paddle_gnn.io.formats.options import ReadOptions

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_TYPES: dict[str | None, Any] = {
    **dict.fromkeys(("int", "integer", "long", "short", "byte", "biginteger"), int),
    **dict.fromkeys(("float", "double", "bigdecimal"), float),
    "boolean": lambda text: _TRUTH[text.strip().lower()],
}


def _only_graph(path: Path, encoding: str | None) -> tuple[Element, Element]:
    """The root and its graph, with tags stripped of their namespaces."""
    decoding.require_modest(path)
    depth = 0
    with decoding.open_text(path, encoding) if encoding else decoding.open_bytes(path) as stream:
        for event, element in iterparse(stream, ("start", "end")):  # Expat limits entities itself
            depth += 1 if event == "start" else -1
            require_within(depth, DEEPEST_NESTING, "levels of nesting", path)
            element.tag = element.tag.rpartition("}")[2]
    graphs = element.findall("graph")
    if len(graphs) != 1:
        raise InputError(f"{path} holds {len(graphs)} graphs. Give a file with one.")
    return element, graphs[0]


def _typed(text: str | None, kind: str | None) -> Any:
    if text is None or kind not in _TYPES:
        return text
    return _TYPES[kind](text) if text.strip() else None


def read_graphml(path: Path, options: ReadOptions, notes: list[str]) -> Listing:
    root, graph = _only_graph(path, options.encoding)
    if graph.find(".//hyperedge") is not None:
        raise InputError(f"{path} has hyperedges. Make each a node, with an edge to its members.")
    keys = {key.attrib["id"]: key for key in root.findall("key")}
    defaults = {id: text for id, key in keys.items() if (text := key.findtext("default"))}

    def attributes(element: Element) -> Attributes:
        scopes = (element.tag, "all")
        texts = {id: text for id, text in defaults.items() if keys[id].get("for", "all") in scopes}
        texts |= {data.attrib["key"]: data.text or "" for data in element.findall("data")}
        return {
            keys[id].get("attr.name", id): _typed(text, keys[id].get("attr.type"))
            for id, text in texts.items()
            if "yfiles.type" not in keys[id].attrib
        }

    listing = Listing([(node.attrib["id"], attributes(node)) for node in graph.iter("node")])
    for own in graph.iter("graph"):
        usual = str(own.get("edgedefault") == "directed")
        for edge in own.findall("edge"):
            ends = edge.attrib["source"], edge.attrib["target"]
            directed = _TRUTH[edge.get("directed", usual).lower()]
            listing.edges.append((*ends, directed, attributes(edge)))
    return listing


def read_gexf(path: Path, options: ReadOptions, notes: list[str]) -> Listing:
    _, graph = _only_graph(path, options.encoding)
    declared = {
        tag: {key.attrib["id"]: key for key in graph.findall(f"attributes[@class='{tag}']/*")}
        for tag in ("node", "edge")
    }

    def attributes(element: Element) -> Attributes:
        keys = declared[element.tag]
        texts: dict[Any, Any] = {}
        for value in element.findall("attvalues/attvalue"):
            id, text = value.get("for", value.get("id")), value.get("value")
            if texts.setdefault(id, text) != text and element.tag == "node":
                raise InputError(
                    f"{path}: node {element.get('id')!r} has several values of {id!r} over time. "
                    "Export the graph as it was at one moment."
                )
        own = {"weight": _typed(element.get("weight") or texts.get("weight"), "double")}
        return (own if own["weight"] is not None else {}) | {
            key.get("title", id): _typed(text, key.get("type"))
            for id, key in keys.items()
            if (text := texts.get(id, key.findtext("default"))) is not None
        }

    listing = Listing([(node.attrib["id"], attributes(node)) for node in graph.iter("node")])
    for edge in graph.iter("edge"):
        directed = edge.get("type", graph.get("defaultedgetype")) == "directed"
        ends = edge.attrib["source"], edge.attrib["target"]
        listing.edges.append((*ends, directed, attributes(edge)))

    # A label is a title, but NetworkX writes classes there too, and the id where there is none.
    labels = [node.get("label") for node in graph.iter("node")]
    labels = [None if label == id else label for label, (id, _) in zip(labels, listing.nodes)]
    given = [label for label in labels if label]
    titles = [key.get("title", "") for key in declared["node"].values()]
    are_classes = 2 * len(set(given)) <= len(given) + 1 > 2
    if options.label == "label" or (are_classes and not names.matching(titles, names.LABEL)):
        for label, (_, own) in zip(labels, listing.nodes):
            own.setdefault("label", label)
    return listing
