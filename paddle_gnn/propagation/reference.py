"""The right answer, in plain SciPy. The tuned path is tested against it."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.graph import Graph


def row_normalize(features: Any) -> Any:
    """Each row divided by the sum of its absolute values. A row of zeros stays."""
    sums = np.asarray(abs(features).sum(axis=1)).ravel()
    return sp.diags_array(1 / np.where(sums > 0, sums, 1)) @ features


def normalized_adjacency(graph: Graph, normalize: bool = True) -> sp.csr_array:
    """Â = D̃^-1/2 (A + I) D̃^-1/2, with a row for each target; or plain A + I."""
    with_loops = graph.adjacency.to_scipy() + sp.eye_array(graph.num_nodes)
    scale = sp.diags_array(with_loops.sum(axis=1) ** (-0.5 if normalize else 0))
    return sp.csr_array(scale @ with_loops @ scale)


def propagate(
    graph: Graph, hops: int = 2, normalize_rows: bool = False, normalize_adjacency: bool = True
) -> np.ndarray:
    """Â^K X."""
    features = row_normalize(graph.features) if normalize_rows else graph.features
    adjacency = normalized_adjacency(graph, normalize_adjacency)
    for _ in range(hops):
        features = adjacency @ features
    return np.array(features) if isinstance(features, np.ndarray) else features.toarray()
