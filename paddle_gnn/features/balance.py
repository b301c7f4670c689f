"""How much the other columns count beside a vocabulary of words or tags.

Each gets a share by how well it tells the training nodes' classes apart. Without a sign of that it
keeps a small share, which grows with the labels. One standardised column outweighs thousands of
words whose rows sum to 1, so beside those the others together get about the words' variance.
"""

import numpy as np

from paddle_gnn.features.evidence import CERTAIN, LIKELY, Differences, Read, Sample, standard_score
from paddle_gnn.features.kind import Kind
from paddle_gnn.features.tags import Tags
from paddle_gnn.features.total import Total
from paddle_gnn.graph import Graph

# Standard scores: chance explains the first of each pair, and the second is believed.
_OTHERS, _WORDS = (LIKELY, CERTAIN), (1, 3)
_LABELS_FOR_HALF_A_SHARE = 20_000
# The others' variance, as a multiple of the words': as a rule, and where only the others tell.
_ROOM = (0.5, 4)


def balancing_factors(
    graph: Graph, read: Read, parts: list[Kind], vocabularies: list[Kind]
) -> np.ndarray:
    """A factor for each feature of the ``parts``. All ``vocabularies`` get the first's variance."""
    found = Differences.of(Sample.training(graph), read)
    variance, statistic, freedom = found.variance, found.statistic, found.freedom
    bounds = np.cumsum([part.width for part in parts[:-1]])
    columns_of = dict(zip(parts, np.split(np.arange(len(variance)), bounds)))
    words, *further = (columns_of.pop(each) for each in vocabularies)
    others = np.concatenate([words[:0], *columns_of.values()])

    def pooled(columns: np.ndarray) -> np.ndarray:
        """The score of many weak columns together, to which one strong one adds little."""
        varying = columns[variance[columns] > 0]
        capped = np.minimum(statistic[varying], freedom + 3 * np.sqrt(2 * freedom))
        return standard_score(capped.sum(), freedom * max(len(varying), 1))

    scores = found.scores
    for columns in columns_of.values():
        scores[columns] = np.maximum(scores[columns], pooled(columns))
    labels = len(graph.split.train)
    # Words that tell nothing need no shelter.
    trust, belief = _belief(pooled(words), _WORDS), _belief(scores, _OTHERS) ** 2
    least = 1 - trust * _LABELS_FOR_HALF_A_SHARE / (_LABELS_FOR_HALF_A_SHARE + labels)
    shares = np.maximum(belief, least / max(variance[others].sum(), 1))
    for part, columns in columns_of.items():
        if isinstance(part, Total):  # telling words already say most of what their total does
            shares[columns] *= 1 - 0.9 * trust
    if not isinstance(vocabularies[0], Tags):
        room = (
            np.interp((1 - trust) * belief[others].max(initial=0), (0, 1), _ROOM)
            * variance[words].sum()
        )
        shares *= (room or 1) / max(shares[others] @ variance[others], 1)
    shares[words] = 1
    for columns in further:
        shares[columns] = (variance[words].sum() or 1) / (variance[columns].sum() or 1)
    return np.sqrt(shares).astype(np.float32)


def _belief(score: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return np.interp(score, ends, (0, 1))
