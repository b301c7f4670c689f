"""Whether a text column says anything of the labels, as most ids, addresses and URLs do not."""

import re

import numpy as np

from paddle_gnn.features.categories import as_text, codes_of, values_at
from paddle_gnn.features.evidence import FEW_LABELS, Differences, Sample
from paddle_gnn.features.layout import as_matrix
from paddle_gnn.features.text import Text, text_hashes
from paddle_gnn.graph import Graph

_MOST_COMPARED, _MOST_DRAWN_FROM = 1500, 50_000
# Standard scores: of all terms together, and of the best among very many.
_TOGETHER, _ALONE = 4, 8
_FEWEST_USES = 20


def text_tells(graph: Graph, part: Text) -> bool:
    """By the training labels; or where those are too few, by whether it reads as prose."""
    column, train = as_text(graph, part.column), Sample.training(graph)
    nodes = train.nodes[:: 1 + len(train.nodes) // _MOST_DRAWN_FROM]
    nodes = nodes[codes_of(column, nodes) >= 0]
    texts = values_at(column, codes_of(column, nodes))
    # Serial numbers follow the label wherever a table was sorted by it.
    patterns = {re.sub(r"\d+", "0", text) for text in texts[:1000]}
    if len(texts) >= 10 and len(patterns) == 1 and " " not in texts[0]:
        return False
    if len(nodes) < FEW_LABELS:
        words = [len(text.split()) + (len(text.encode()) - len(text)) // 4 for text in texts]
        return bool(words) and sum(words) >= 3 * len(words)

    # As many of each class, so that a rare one is seen. Their texts choose them, not their order.
    members, order = train.members(nodes), text_hashes(texts, len(texts)).argsort()
    most = max(_MOST_COMPARED // int(members.any(axis=0).sum()), 3)
    ranks = members[order].cumsum(axis=0, dtype=np.int32)
    chosen = order[(members[order] & (ranks <= most)).any(axis=1)][: 2 * _MOST_COMPARED]
    if len(chosen) >= 4:
        rows = part.encoder()([texts[each] for each in chosen])
        if _dependence((rows @ rows.T).toarray(), members[chosen]) > _TOGETHER:
            return True
    if len(chosen) == len(nodes):
        return False
    read = part.reader(graph, [])
    found = Differences.of(train, lambda some: as_matrix(read(some, np.empty(0))))
    is_common = found.mean**2 * len(train.nodes) >= _FEWEST_USES * (found.variance + found.mean**2)
    return bool(found.scores[is_common].max(initial=0) > _ALONE)


def _dependence(similarities: np.ndarray, members: np.ndarray) -> float:
    """The standard score of HSIC (Gretton et al. 2007): are nodes of one class more alike?"""
    count, classes = len(members), (members - members.mean(axis=0)).astype(np.float32)
    np.fill_diagonal(similarities, 0)
    sums = similarities.sum(axis=0) / (count - 2)
    similarities += sums.sum() / (count - 1) - sums - sums[:, None]
    np.fill_diagonal(similarities, 0)
    similarities *= classes @ classes.T
    return float(similarities.sum() / max(np.sqrt(2) * np.linalg.norm(similarities), 1e-12))
