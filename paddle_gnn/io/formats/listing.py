"""The nodes and edges that a graph file lists, and the NetworkX graph that they make."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from paddle_gnn.errors import InputError

Attributes = dict[str, Any]
# Not text, so that no attribute in a file can have these names.
BOTH_WAYS, UNLISTED, UNORDERED = object(), object(), object()


@dataclass
class Listing:
    """NetworkX's own readers refuse mixed directions, and merge nodes that share a name.

    Attributes:
        edges: source, target, whether the edge is directed, and its attributes.
        ordered: whether the file lists its nodes, so that the rows of a matrix can follow them.
    """

    nodes: list[tuple[Any, Attributes]] = field(default_factory=list)
    edges: list[tuple[Any, Any, bool, Attributes]] = field(default_factory=list)
    ordered: bool = True

    def to_networkx(self, origin: object) -> Any:
        import networkx as nx

        network = nx.MultiDiGraph()
        for node, attributes in self.nodes:
            if node in network and network.nodes[node] != attributes:
                raise InputError(
                    f"{origin} has two different nodes with the id {node!r}. Give each its own "
                    "id, such as user1 and item1."
                )
            network.add_nodes_from([(node, attributes)])
        listed = len(network)
        for source, target, directed, attributes in self.edges:
            key = network.add_edge(source, target)
            network[source][target][key].update(attributes | {BOTH_WAYS: not directed})
        network.graph[UNLISTED] = set(list(network)[listed:] if listed else ())
        network.graph[UNORDERED] = not (self.ordered and listed)
        return network


def are_names(labels: Collection[Any]) -> bool:
    """Whether every node has a label of its own, which can then be its id."""
    return None not in labels and len(set(map(str, labels))) == len(labels)
