"""Graphs as lines of text: GML, Pajek, adjacency lists and Cytoscape's SIF."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddle_gnn._runtime.limits import require_mentioned
from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.errors import InputError
from paddle_gnn.graph.spelling import INTEGER
from paddle_gnn.io.formats import decoding
from paddle_gnn.io.formats.listing import Attributes, Listing, are_names
from paddle_gnn.io.formats.options import ReadOptions

Row = list[str]
_BYTES_PER_NODE = 1500
_PAJEK_WORD = re.compile(r'"([^"]*)"|([^ \t\n]+)')
_PAJEK_DRAWING = re.compile(r"[sxy]_(size|fact)|[ibl]c|l?phi|[qr]|bw|l[ar]|fos|font|sh|url")
_PAJEK_SHAPE = re.compile(r"ellipse|box|diamond|triangle|cross|empty|house|(wo)?man|\[.*\]")
_PAJEK_UNKNOWN = ("9999998", "999999998")


def read_gml(path: Path, options: ReadOptions, notes: list[str]) -> Listing:
    import networkx as nx

    text = decoding.read_text(path, options.encoding, notes)
    if not re.search(r"\bmultigraph\s+\d", text):  # or NetworkX refuses a repeated edge
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    network = nx.parse_gml(text, label=None)
    ids = dict(network.nodes(data="label"))
    if options.label != "label" and are_names(ids.values()):
        ids = {node: str(own.pop("label")) for node, own in network.nodes(data=True)}
    else:
        ids = {node: node for node in network}
    return Listing(
        [(ids[node], own) for node, own in network.nodes(data=True)],
        [(ids[u], ids[v], network.is_directed(), own) for u, v, own in network.edges(data=True)],
    )


def _unordered(rows: list[Row]) -> Listing:
    """Each row is a source and its targets."""
    ids: dict[str, Any] = {word: word for row in rows for word in row}
    if all(map(INTEGER.fullmatch, ids)):
        ids = {word: int(word) for word in ids}
    return Listing(
        [(node, {}) for node in sorted(ids.values())],
        [(ids[row[0]], ids[target], True, {}) for row in rows for target in row[1:]],
        ordered=False,
    )


def read_adjacency_list(path: Path, options: ReadOptions, notes: list[str]) -> Listing:
    """``1 2 3``, as NetworkX writes it, or ``1: 2, 3``."""
    lines = decoding.filled_lines(path, options, notes)
    bare = [re.sub(r"(^|\s)#.*|:(?!\S)", "", line) for line in lines]
    if any(line.endswith("}") for line in bare):
        raise InputError(
            f"{path} has attributes, as a multiline adjacency list does. Save it with NetworkX's "
            "write_edgelist, or as GraphML."
        )
    is_parted = any("\t" in line or "," in line for line in bare)
    names_have_spaces = is_parted and any(re.search(r"[^\W\d] +\w", line) for line in bare)
    pattern = r"[^\t,]+" if names_have_spaces else r"[^ \t,]+"
    return _unordered([[*filter(None, map(str.strip, re.findall(pattern, line)))] for line in bare])


def read_sif(path: Path, options: ReadOptions, notes: list[str]) -> Listing:
    lines = [line for line in decoding.filled_lines(path, options, notes) if line[:2] != "# "]
    separator = "\t" if any("\t" in line for line in lines) else " "  # so names may have spaces
    rows = [[word.strip() for word in line.split(separator) if word.strip()] for line in lines]
    if short := next((row for row in rows if len(row) == 2), None):
        raise InputError(
            f"{path} has the line {' '.join(short)[:80]!r}. Write a source, a kind of edge and "
            "its targets; or one node alone."
        )
    # The format ignores a repeat of the same kind.
    edges = dict.fromkeys((row[0], row[1], target) for row in rows for target in row[2:])
    return _unordered([row[:1] for row in rows] + [[source, target] for source, _, target in edges])


def read_pajek(path: Path, options: ReadOptions, notes: list[str]) -> Listing:
    """A network, with the partitions and vectors of a project file as columns."""
    sections: list[tuple[str, Row, list[Row]]] = []
    for line in decoding.filled_lines(path, options, notes):
        row = [quoted or bare for quoted, bare in _PAJEK_WORD.findall(line)]
        if line.startswith("*"):
            sections.append((row[0].lower(), row[1:], []))
        elif sections and not line.startswith("%"):
            sections[-1][2].append(row)
    vertices, edge_sections, columns = [], [], {}
    for (before, title, _), (kind, words, rows) in zip([("", [], []), *sections], sections):
        if kind == "*vertices" and before in ("*partition", "*vector"):
            name = re.sub(r"\.(clu|vec)$", "", " ".join(title)) or before[1:]
            columns[name] = [None if row[0] in _PAJEK_UNKNOWN else row[0] for row in rows]
        elif kind == "*vertices" and before != "*permutation":
            vertices.append((words, rows))
        elif kind.startswith(("*arcs", "*edges", "*matrix")):
            edge_sections.append((kind, rows))
        elif kind not in ("*network", "*partition", "*vector", "*permutation", "*vertices"):
            notes.append(f"{path.name}: {kind} is not read")
    if len(vertices) != 1:
        raise InputError(f"{path} has {len(vertices)} *Vertices sections. Give it one network.")
    [(sizes, rows)] = vertices
    count, first_mode = int(sizes[0]), int(sizes[1]) if sizes[1:] else 0
    edges = [edge for section in edge_sections for edge in _pajek_edges(*section, first_mode)]
    require_mentioned(count, len(rows) + 2 * len(edges), path)
    require_memory(count * _BYTES_PER_NODE, f"Reading {path.name}", "Give the edges as a table.")

    described = {int(row[0]): row[1:] for row in rows}
    if len(described) < len(rows):
        raise InputError(f"{path} lists a vertex number twice. Give each vertex its own.")
    numbers = range(0, count) if 0 in described else range(1, count + 1)
    for number in (*described, *(end for edge in edges for end in edge[:2])):
        if number not in numbers:
            raise InputError(f"{path} has the vertex {number}, but *Vertices counts {count}.")
    labels = [next(iter(described.get(number, ())), None) for number in numbers]
    ids = dict(zip(numbers, labels if are_names(labels) else numbers))
    nodes = [(ids[number], _pajek_attributes(described.get(number, [])[1:])) for number in numbers]
    for name, values in columns.items():
        if len(values) != count:
            raise InputError(f"{path}: {name!r} has {len(values):,} values for {count:,} vertices.")
        for (_, own), value in zip(nodes, values):
            own[name] = value
    return Listing(nodes, [(ids[u], ids[v], directed, own) for u, v, directed, own in edges])


def _pajek_attributes(words: Row) -> Attributes:
    """The pairs of name and value after the position and the shape, but for those that draw."""
    while words and (
        re.fullmatch(r"[-+.\d][-+.\deE]*", words[0]) or _PAJEK_SHAPE.fullmatch(words[0])
    ):
        words = words[1:]
    pairs = zip(words[::2], words[1::2])
    return {name: value for name, value in pairs if not _PAJEK_DRAWING.fullmatch(name)}


def _pajek_edges(
    kind: str, rows: list[Row], first_mode: int
) -> Iterator[tuple[int, int, bool, Attributes]]:
    directed = not kind.startswith("*edges")
    for number, row in enumerate(rows, 1):
        if kind == "*matrix":  # with two modes, the rows are the first and the columns the second
            if len(row) != len(rows[0]) or len(rows) != (first_mode or len(row)):
                raise ValueError("its *Matrix needs one whole row on each line")
            for column, weight in enumerate(map(float, row), first_mode + 1):
                if weight:
                    yield number, column, not first_mode, {"weight": weight}
        elif kind.endswith("list"):
            yield from ((int(row[0]), int(target), directed, {}) for target in row[1:])
        else:
            source, target, *rest = row[1:] if row[0].endswith(":") else row  # a relation's number
            weighted = rest and not rest[0][:1].isalpha() and not rest[0].startswith("[")
            yield int(source), int(target), directed, {"weight": float(rest[0])} if weighted else {}
