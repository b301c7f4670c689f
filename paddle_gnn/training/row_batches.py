"""Mini-batches of rows that need no neighbours."""

from collections.abc import Iterator

import numpy as np

# A mini-batch is made of short runs of rows, which a disk reads far faster than single ones.
_RUN = 16


def row_batches(
    nodes: np.ndarray, size: int, rng: np.random.Generator | None
) -> Iterator[np.ndarray]:
    """Every node once, in sorted batches of about ``size``: drawn at random, or else in order."""
    runs = -(-len(nodes) // _RUN)
    order = np.arange(runs) if rng is None else rng.permutation(runs)
    for chosen in np.array_split(order, min(-(-len(nodes) // size), runs)):
        positions = (np.sort(chosen)[:, None] * _RUN + np.arange(_RUN)).ravel()
        yield nodes[positions[positions < len(nodes)]]
