import os
from pathlib import Path

import numpy as np
import pytest

from paddle_gnn import Graph


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public graphs; tests that need it are skipped without it."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PADDLE_GNN_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public graphs are not here")
    return folder


@pytest.fixture(scope="session")
def awkward():
    """Directed and weighted, with a self-loop already there and an isolated last node."""
    rng = np.random.default_rng(0)
    edges = np.unique(np.vstack([rng.integers(0, 39, (90, 2)), [[3, 3]]]), axis=0)
    return Graph.from_arrays(
        edges,
        rng.random((40, 9)) * (rng.random((40, 9)) < 0.4),
        rng.integers(0, 3, 40),
        weights=rng.uniform(0.1, 3, len(edges)),
        directed=True,
        train=np.arange(0, 40, 5),
        val=np.arange(1, 40, 5),
        test=np.arange(2, 40, 5),
    )
