"""A few thousand rows as points in a plane, with similar rows close together.

Neighbours attract and random pairs repel, as in LargeVis (Tang et al. 2016), starting from the
principal components. Those alone pile up all classes but three or four.
"""

import numpy as np

_NEIGHBOURS = 8
_STRANGERS = 6
_STEPS = 100


def flatten(rows: np.ndarray) -> np.ndarray:
    """[n, 2] for ``rows`` [n, d]. It compares all pairs, so pass a sample."""
    rng, count = np.random.default_rng(0), len(rows)
    rows = np.asarray(rows - rows.mean(axis=0), np.float32)
    axes = rng.standard_normal((rows.shape[1], 2), np.float32)
    for _ in range(8):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    start = rows @ axes
    start = 8 * np.tanh(start / (2 * start.std() + 1e-12))  # an outlier must not dwarf the rest
    # Complex numbers halve the indexing.
    points = start[:, 0] + 1j * start[:, -1]
    points = (points + 0.01 * rng.standard_normal(2 * count).view(complex)).astype(np.complex64)
    if count > 4 * _NEIGHBOURS:
        near = np.hstack([_nearest(block, rows) for block in np.array_split(rows, 16)])
        for rate in np.linspace(0.6, 0.02, _STEPS).tolist():
            gaps = points[near] - points
            pull = gaps * (1 / (1 + _squared(gaps)))
            gaps = points - points[rng.integers(count, size=(_STRANGERS, count))]
            squares = _squared(gaps)
            push = gaps * (6 / ((0.1 + squares) * (1 + squares)))
            points += rate * (pull.sum(axis=0) / 2 + push.sum(axis=0) / 2)
    return np.column_stack([points.real, points.imag])


def _nearest(block: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A column for each row of ``block``, with its own place in ``rows`` and its neighbours'."""
    distances = np.square(rows).sum(axis=1) - 2 * block @ rows.T
    return distances.argpartition(_NEIGHBOURS, axis=1)[:, : _NEIGHBOURS + 1].T.copy()


def _squared(gaps: np.ndarray) -> np.ndarray:
    return gaps.real * gaps.real + gaps.imag * gaps.imag
