"""The graphs behind tests/encoders/version-1. Release 0.1.0 saved those models by running this."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import paddle_gnn as pg
from paddle_gnn.graph.columns import TextColumn

FOLDER = Path(__file__).with_name("encoders") / "version-1"
CASES = {
    "row": ("row", "words", "town"),
    "tfidf": ("tfidf", "words"),
    "standard": ("standard", "measurements", "town"),
    "sparse-standard": ("standard", "words"),
    "none": ("none", "measurements"),
    "categories": ("auto", "town"),
    "index-lists": ("auto", "words", "index lists"),
    "landmarks": ("row",),
}


def graph_of(case, later=False):
    """A later graph has a wild cell, other weights, an unseen town and more listed numbers."""
    kinds, nodes = CASES[case], np.arange(30)
    features = None
    if "words" in kinds:
        words = np.arange(7 if later and "index lists" in kinds else 5)
        features = sp.csr_array((np.add.outer(nodes, 2 * words) % (words + 2) == 0) * (words + 1.0))
    if "measurements" in kinds:
        features = np.c_[nodes % 3 + np.sin(nodes), np.exp(nodes**2 % 11), nodes * 0 + 2]
        features[4, 0], features[5, 0] = np.nan, 300 * later
    towns = TextColumn(nodes**2 % 5 % 3 - 1, np.array(["Oslo", "Lima" if later else "Rome"]))
    graph = pg.Graph.from_arrays(
        np.c_[nodes, (nodes**2 + 3) % 30],
        features,
        nodes % 3,
        weights=(nodes % 4 + 1) * (0.01 if later else 20),
        train=nodes[:20],
        text_columns={"town": towns} if "town" in kinds else None,
    )
    return replace(graph, read_options={"index_lists": "index lists" in kinds})


if __name__ == "__main__":
    from paddle_gnn.models.saving import VERSION

    assert VERSION == 1
    for case, (scaling, *_) in CASES.items():
        model = pg.SGC(scaling=scaling).fit(graph_of(case))
        model.save(FOLDER / case)
        logits = [model.logits(graph_of(case, later)) for later in (False, True)]
        np.save(FOLDER / f"{case}.npy", logits)
