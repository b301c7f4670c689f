"""Which labelled nodes train a candidate and which judge it. Test labels never get this far."""

from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.graph import Graph
from paddle_gnn.graph.splits import strata

_ENOUGH_HELD_OUT = 400  # to know an accuracy to about 2 points
_MOST_HELD_OUT = 10_000  # and to under half a point
_MOST_FOLDS = 5
_MOST_TRAINING = 300_000  # more would make every candidate slow, and hardly any better
FEWEST_LABELS = 15


@dataclass(frozen=True, eq=False)
class Fold:
    """``labels`` has a row for every node, and only those of ``train`` are read."""

    train: np.ndarray
    held: np.ndarray
    labels: np.ndarray


def make_folds(graph: Graph, rng: np.random.Generator) -> list[Fold]:
    """The graph's own split, and where its validation set is small, others of the same sizes.

    Without validation nodes, each fold holds out a fifth of the training nodes. Where nodes have a
    time, there is one fold, and what it holds out is the latest.
    """
    train, val = graph.split.train, graph.split.val
    labels = np.full(graph.labels.shape, np.nan if graph.regression else -1, graph.labels.dtype)
    for nodes in (train, val):
        labels[nodes] = graph.labels[nodes]
    has_few = 10 * len(val) < min(len(train) + len(val), _ENOUGH_HELD_OUT)
    if graph.times is not None and has_few:
        order = np.append(train[np.argsort(graph.times[train], kind="stable")], val)
        train, val = map(np.sort, np.split(order, [len(order) - len(order) // 5]))
    if len(val) >= _ENOUGH_HELD_OUT or graph.times is not None:
        if len(train) > _MOST_TRAINING:
            train = np.sort(_interleaved(train, labels, rng)[:_MOST_TRAINING])
        return [Fold(train, val[:: 1 + len(val) // _MOST_HELD_OUT], labels)]
    order = np.concatenate([_interleaved(nodes, labels, rng) for nodes in (val, train)])
    size = len(order) // 5 if has_few else len(val)
    size = min(size, _MOST_HELD_OUT)
    count = min(-(-len(order) // size), -(-2 * _ENOUGH_HELD_OUT // size), _MOST_FOLDS)
    turned = (np.roll(order, -size * fold) for fold in range(count))
    return [
        Fold(np.sort(nodes[size:][:_MOST_TRAINING]), np.sort(nodes[:size]), labels)
        for nodes in turned
    ]


def _interleaved(nodes: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In an order where every stretch has each class in its usual share."""
    nodes = rng.permutation(nodes)
    classes = strata(labels[nodes])
    places = np.empty(len(nodes))
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label)
        places[members] = (np.arange(len(members)) + rng.random()) / len(members)
    return nodes[places.argsort()]


def with_pseudo_labels(fold: Fold, probabilities: np.ndarray, share: float) -> Fold:
    """The fold with more training nodes: of each predicted class, the ``share`` that is surest."""
    labels, confidence = probabilities.argmax(axis=1).astype(np.int32), probabilities.max(axis=1)
    chosen = [fold.train]
    for label in range(probabilities.shape[1]):
        members = np.flatnonzero(labels == label)
        chosen.append(members[np.argsort(-confidence[members])[: int(share * len(members))]])
    labels[fold.train] = fold.labels[fold.train]
    return replace(fold, train=np.unique(np.concatenate(chosen)), labels=labels)
