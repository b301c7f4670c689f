"""Which of the encoded features the trees read. They are kept dense, so they must be few."""

import numpy as np

from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.evidence import CERTAIN, Differences, Sample
from paddle_gnn.features.layout import as_matrix
from paddle_gnn.training.context import Context

MOST_COLUMNS, MOST_DETAILED = 128, 32
_MOST_TERMS = 64
_VOCABULARIES = ("words", "text", "tags", "path means")
_MOST_JUDGED = 50_000


def facts_in(encoder: Encoder) -> np.ndarray:
    """Which features are measurements, dates or categories, and not terms of a vocabulary."""
    kinds = [part.kind not in (*_VOCABULARIES, "structure") for part in encoder.parts]
    return np.repeat(kinds, [part.width for part in encoder.parts])


def choose_columns(context: Context) -> tuple[np.ndarray, int]:
    """The features, and how many of the first are worth extremes and spreads.

    Facts come before terms, each in the order of how well they tell the training labels apart.
    """
    encoder, train = context.encoder, Sample.training(context.graph)
    train = Sample(train.graph, train.nodes[:: 1 + len(train.nodes) // _MOST_JUDGED])
    scores = Differences.of(train, lambda nodes: as_matrix(context.read(nodes))).scores
    order, is_fact = np.argsort(-scores, kind="stable"), facts_in(encoder)
    is_term = np.repeat(
        [part.kind in _VOCABULARIES for part in encoder.parts],
        [part.width for part in encoder.parts],
    )
    facts, terms = order[is_fact[order]], order[is_term[order]]
    if len(facts):  # beside them, a term must be beyond doubt
        terms = terms[scores[terms] > CERTAIN][:_MOST_TERMS]
    facts = facts[: MOST_COLUMNS - min(len(terms), _MOST_TERMS)]
    columns = np.concatenate([facts, terms])[:MOST_COLUMNS]
    return (columns if len(columns) else order[:1]), min(len(facts), MOST_DETAILED)
