"""The immutable graph, and the parts that it is built from."""

from paddle_gnn.graph.graph import Graph

__all__ = ["Graph"]
