"""A model's classes, and a graph's labels in their terms."""

import re
from dataclasses import replace

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.spelling import INTEGER, fold
from paddle_gnn.graph.splits import PARTS, is_labelled
from paddle_gnn.training.regression import Regression
from paddle_gnn.training.task import Task
from paddle_gnn.training.tasks import Multilabel

_CELLS_AT_ONCE = 1 << 20


def class_names(classes: np.ndarray) -> list[str]:
    """The same for 1, 1.0 and "1"."""
    suffix = ".0" if classes.dtype.kind == "f" else ""
    return [str(name).removesuffix(suffix) for name in classes.tolist()]


def with_learnable_classes(graph: Graph) -> Graph:
    """The graph with the classes, and as many per node, as its training and validation nodes have.

    Otherwise a test label could add an output or change their kind, and so every probability.
    """
    if graph.regression:
        if not np.ptp(values := graph.labels[graph.split.train]):
            raise InputError(f"Every training label in {graph.name} is {values[0]:g}; give others.")
        return graph
    used, several = np.zeros(graph.num_classes, bool), False
    step = 1 + _CELLS_AT_ONCE // (graph.num_classes if graph.multilabel else 1)
    for nodes in (graph.split.train, graph.split.val):
        for start in range(0, len(nodes), step):
            labels = graph.labels[nodes[start : start + step]]
            used[labels.any(axis=0) if graph.multilabel else labels] = True
            several = several or (graph.multilabel and labels.sum(axis=1).max() > 1)
    if used.sum() < 2:
        raise InputError(
            f"Every training and validation label in {graph.name} is "
            f"{graph.classes[used.argmax()]}; give two classes."
        )
    if used.all() and several == graph.multilabel:
        return graph
    if graph.store is not None:
        graph.store.require_memory(graph.labels.nbytes, f"Renumbering the classes of {graph.name}")
    kept, classes = _kept_classes(graph.classes, np.flatnonzero(used))
    shape = (graph.num_nodes, len(kept)) if several else (graph.num_nodes,)
    labels = np.empty(shape, np.int8 if several else np.int32)
    renumbered = np.full(graph.num_classes + 1, -1)
    renumbered[kept] = np.arange(len(kept))
    for start in range(0, graph.num_nodes, step):
        block = graph.labels[start : start + step]
        labels[start : start + step] = block[:, kept] if several else renumbered[_sole(block)]
    labelled = is_labelled(labels)
    parts = {part: getattr(graph.split, part) for part in PARTS}
    split = replace(graph.split, **{part: nodes[labelled[nodes]] for part, nodes in parts.items()})
    return replace(graph, labels=labels, classes=classes, split=split)


def _kept_classes(classes: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their positions and values. If only integers are kept, they sort as numbers."""
    names = np.array(class_names(classes))
    whole = np.array([bool(INTEGER.fullmatch(name)) for name in names])
    if whole.all() or not whole[kept].all():
        return kept, classes[kept]
    numbers = names[kept].astype(np.int64)
    return kept[numbers.argsort()], np.sort(numbers)


def _sole(labels: np.ndarray) -> np.ndarray:
    """Each node's class, or -1 unless it has exactly one."""
    if labels.ndim == 1:
        return labels
    return np.where(labels.sum(axis=1) == 1, labels.argmax(axis=1), -1)


def _meant(name: str) -> str:
    """As in one file, Sport is sport. And pandas writes 1 as 1.0 once another label is empty."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", fold(name))


def aligned_labels(
    graph: Graph, nodes: np.ndarray, classes: np.ndarray, task: Task
) -> tuple[np.ndarray, list[object]]:
    """The labels of ``nodes``, and their classes: ``classes``, then those that it lacks.

    To a model that gives one label, having several or none is one more class that it lacks.
    """
    labels, names = np.asarray(graph.labels[nodes]), classes.tolist()
    if isinstance(task, Regression):
        if not graph.regression and (graph.multilabel or graph.classes.dtype.kind not in "iuf"):
            raise InputError(f"The model predicts a number, and {graph.name} has classes.")
        return labels if graph.regression else graph.classes[labels].astype(float), names
    if graph.regression:  # classes such as 1.5, which were read without the model's roles
        found, labels = np.unique(labels, return_inverse=True)
        graph = replace(graph, labels=labels, classes=found)
    multilabel = isinstance(task, Multilabel)
    if graph.classes is classes and graph.multilabel == multilabel:
        return labels, names
    position = {name: index for index, name in enumerate(class_names(classes))}
    usual = {_meant(name): name for name in position}
    theirs = (x if x in position else usual.get(_meant(x), x) for x in class_names(graph.classes))
    ours = np.array([position.setdefault(name, len(position)) for name in theirs], int)
    names += graph.classes[ours >= len(classes)].tolist()
    if not multilabel:
        others = ["(not one label)"] * graph.multilabel
        return np.append(ours, len(names))[_sole(labels)], names + others
    matrix = np.zeros((len(nodes), len(names)), np.int8)
    if graph.multilabel:
        matrix[:, ours] = labels
    else:
        matrix[np.arange(len(nodes)), ours[labels]] = 1
    return matrix, names
