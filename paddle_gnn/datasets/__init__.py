"""Graphs known by name. Importing this module loads nothing heavy."""

from typing import TYPE_CHECKING

from paddle_gnn.errors import require_choice

if TYPE_CHECKING:
    from paddle_gnn.graph import Graph

NAMES = ("cora", "citeseer", "pubmed", "cora-public")


def load_builtin(name: str) -> "Graph":
    """A citation graph with raw features. Only ``cora-public`` needs the network, and only once."""
    require_choice("The built-in graph", name, NAMES)
    if name == "cora-public":
        from paddle_gnn.datasets.download import load_public_cora

        return load_public_cora()
    from paddle_gnn.datasets.packaged import read_packaged

    return read_packaged(name)
