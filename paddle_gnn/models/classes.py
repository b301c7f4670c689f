"""A model's classes, and a graph's labels in their terms."""

from dataclasses import replace

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.splits import is_labelled

_CELLS_AT_ONCE = 1 << 20


def with_learnable_classes(graph: Graph) -> Graph:
    """The graph without the classes that no training or validation node has.

    Otherwise a test label would add an output, and so change every probability.
    """
    used = np.zeros(graph.num_classes, bool)
    step = 1 + _CELLS_AT_ONCE // (graph.num_classes if graph.multilabel else 1)
    for nodes in (graph.split.train, graph.split.val):
        for start in range(0, len(nodes), step):
            labels = graph.labels[nodes[start : start + step]]
            used[labels.any(axis=0) if graph.multilabel else labels] = True
    if used.sum() < 2:
        raise InputError(
            f"Every training and validation label in {graph.name} is "
            f"{graph.classes[used.argmax()]}; give two classes."
        )
    if used.all():
        return graph
    if graph.store is not None:
        graph.store.require_memory(graph.labels.nbytes, f"Renumbering the classes of {graph.name}")
    shape = (graph.num_nodes, int(used.sum()))[: graph.labels.ndim]
    labels = np.empty(shape, graph.labels.dtype)
    renumbered = np.append(np.where(used, used.cumsum() - 1, -1), -1)
    for start in range(0, graph.num_nodes, step):
        block = graph.labels[start : start + step]
        labels[start : start + step] = block[:, used] if graph.multilabel else renumbered[block]
    test = graph.split.test[is_labelled(labels)[graph.split.test]]
    split = replace(graph.split, test=test)
    return replace(graph, labels=labels, classes=graph.classes[used], split=split)


def aligned_labels(
    graph: Graph, nodes: np.ndarray, classes: np.ndarray, multilabel: bool
) -> tuple[np.ndarray, list[object]]:
    """The labels of ``nodes``, and their classes: ``classes``, then those that it lacks."""
    labels, names = np.asarray(graph.labels[nodes]), classes.tolist()
    if graph.classes is classes:
        return labels, names
    if graph.multilabel and not multilabel:
        raise InputError(f"{graph.name} has several labels per node; the model gives one.")
    position = {str(name): index for index, name in enumerate(names)}
    names += [name for name in graph.classes.tolist() if str(name) not in position]
    position = {str(name): index for index, name in enumerate(names)}
    ours = np.array([position[str(name)] for name in graph.classes.tolist()], int)
    if not multilabel:
        return ours[labels], names
    matrix = np.zeros((len(nodes), len(names)), np.int8)
    if graph.multilabel:
        matrix[:, ours] = labels
    else:
        matrix[np.arange(len(nodes)), ours[labels]] = 1
    return matrix, names
