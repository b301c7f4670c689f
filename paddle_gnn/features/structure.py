"""Features for a graph that has none: how connected a node is, and which node it is.

Degrees tell roles apart. Identities, once propagated, tell communities apart; they are matched
by id, so a new node has none of its own and takes after its neighbours.
"""

import numpy as np
import scipy.sparse as sp

from paddle_gnn.graph import Graph
from paddle_gnn.propagation.sparse import row_sums

_MOST_IDENTITIES = 100_000
_DEGREE_STEPS = np.unique(np.rint(np.sqrt(2) ** np.arange(28)).astype(np.int64))
BAND_VALUE, IDENTITY_SCALE = 1 / 3, 1 / 2
_BANDS = len(_DEGREE_STEPS) + 1
BAND_NAMES = [
    f"{kind} from {step}"
    for kind in ("degree", "mean degree of neighbours")
    for step in (0, *_DEGREE_STEPS)
]


def choose_landmarks(graph: Graph) -> list[str]:
    """The ids of the nodes that get a feature of their own: the best connected."""
    by_degree = np.argsort(-graph.adjacency.neighbour_counts(), kind="stable")
    return [str(name) for name in graph.node_ids(np.sort(by_degree[:_MOST_IDENTITIES])).tolist()]


def structural_features(graph: Graph, landmarks: list[str]) -> sp.csr_array:
    """A column for each of `BAND_NAMES`, then one for each landmark."""
    adjacency = graph.adjacency
    degrees = adjacency.neighbour_counts()
    around = row_sums(adjacency.indptr, degrees.astype(np.float32)[adjacency.indices])
    column_of = {name: 2 * _BANDS + column for column, name in enumerate(landmarks)}
    columns = [
        _DEGREE_STEPS.searchsorted(degrees, "right"),
        _BANDS + _DEGREE_STEPS.searchsorted(around / np.maximum(degrees, 1), "right"),
        np.array([column_of.get(str(name), -1) for name in graph.node_ids().tolist()]),
    ]
    features = one_hot(columns, 2 * _BANDS + len(landmarks))
    # Â divides by the root of the sender's degree. Undoing that keeps identities from fading.
    identities = np.sqrt(np.repeat(degrees + 1, np.diff(features.indptr)), dtype=np.float32)
    identities *= IDENTITY_SCALE
    features.data = np.where(features.indices < 2 * _BANDS, np.float32(BAND_VALUE), identities)
    return features


def one_hot(columns: list[np.ndarray], width: int) -> sp.csr_array:
    """Row ``i`` has a 1 in column ``each[i]``, for each of ``columns`` where that is not -1."""
    table = np.column_stack(columns)
    present = table >= 0
    indptr = np.append(0, present.sum(axis=1).cumsum())
    entries = (np.ones(indptr[-1], np.float32), table[present], indptr)
    return sp.csr_array(entries, shape=(len(table), width))
