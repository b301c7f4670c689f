"""How much the other columns count beside a bag of words.

One standardised column outweighs thousands of words whose rows sum to 1. So the others together
get about as much variance as the words, and each a share of it by how well it tells the training
nodes' classes apart. Without a sign of that it keeps a small share, which grows with the labels.
"""

from collections.abc import Callable

import numpy as np

from paddle_gnn.features.layout import as_matrix, cells_of
from paddle_gnn.features.numbers import column_sums
from paddle_gnn.graph import Graph
from paddle_gnn.propagation.diffusion import Features

# Standard scores: chance explains the first of each pair, and the second is believed.
_OTHERS, _WORDS = (2.5, 5.5), (1, 3)
_LABELS_FOR_HALF_A_SHARE = 20_000
# The others' variance, as a multiple of the words': as a rule, and where only the others tell.
_ROOM = (0.5, 4)
_CELLS_AT_ONCE = 1 << 21


def balancing_factors(
    graph: Graph, read: Callable[[np.ndarray], Features], widths: list[int]
) -> np.ndarray:
    """A factor for each feature that ``read`` gives, in kinds of ``widths``. Words come first."""
    variance, statistic, freedom = _class_differences(graph, read, sum(widths))
    words, *kinds = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
    others = np.concatenate(kinds)

    def pooled(columns: np.ndarray) -> np.ndarray:
        """The score of many weak columns together, to which one strong one adds little."""
        varying = columns[variance[columns] > 0]
        capped = np.minimum(statistic[varying], freedom + 3 * np.sqrt(2 * freedom))
        return _standard_score(capped.sum(), freedom * max(len(varying), 1))

    scores = _standard_score(statistic, freedom)
    for columns in kinds:
        scores[columns] = np.maximum(scores[columns], pooled(columns))
    labels = len(graph.split.train)
    # Words that tell nothing need no shelter.
    trust, belief = _belief(pooled(words), _WORDS), _belief(scores, _OTHERS) ** 2
    least = 1 - trust * _LABELS_FOR_HALF_A_SHARE / (_LABELS_FOR_HALF_A_SHARE + labels)
    shares = np.maximum(belief, least / max(variance[others].sum(), 1))
    room = np.interp((1 - trust) * belief[others].max(), (0, 1), _ROOM) * variance[words].sum()
    factors = np.sqrt(shares * (room or 1) / max(shares[others] @ variance[others], 1))
    factors[words] = 1
    return factors.astype(np.float32)


def _class_differences(
    graph: Graph, read: Callable[[np.ndarray], Features], width: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each feature's variance, the χ² of its means by class, and the degrees of freedom."""
    train, classes = np.sort(graph.split.train), graph.num_classes
    sizes, sums = np.zeros(classes + 1), np.zeros((width, classes + 1))
    squares = np.zeros(width)
    step = 1 + int(_CELLS_AT_ONCE / (graph.features.size / graph.num_nodes + classes))
    for nodes in np.split(train, range(step, len(train), step)):
        labels, block = np.asarray(graph.labels[nodes]), as_matrix(read(nodes)).astype(np.float64)
        members = labels == 1 if graph.multilabel else labels[:, None] == np.arange(classes)
        members = np.column_stack([members, np.ones(len(nodes))])
        sizes += members.sum(axis=0)
        sums += block.T @ members
        squares += column_sums(block, cells_of(block) ** 2)
    mean = sums[:, -1] / len(train)
    variance = squares / len(train) - mean**2
    variance[variance < 1e-10 * mean**2] = 0
    between = (sums - np.outer(mean, sizes)) ** 2 @ (1 / np.maximum(sizes, 1))
    freedom = float(np.sum(1 - sizes[sizes > 0] / len(train)))
    return variance, between / np.where(variance > 0, variance, np.inf), max(freedom, 1e-3)


def _standard_score(statistic: np.ndarray, freedom: float) -> np.ndarray:
    """Of a χ², by Wilson and Hilferty's cube root."""
    spread = 2 / (9 * freedom)
    return (np.cbrt(statistic / freedom) - 1 + spread) / np.sqrt(spread)


def _belief(score: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return np.interp(score, ends, (0, 1))
