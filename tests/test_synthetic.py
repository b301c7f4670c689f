from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from paddle_gnn import InputError
from paddle_gnn.datasets.synthetic import PRESETS, SyntheticGraph
from paddle_gnn.graph import Graph

SMALL = SyntheticGraph(10_003, 60_000, 16, 5, labelled_share=0.5, train_share=0.4, val_share=0.2)


@pytest.mark.parametrize("rows", ["edges", "features", "labels", "parts"])
def test_rows_depend_on_the_seed_and_not_on_the_cuts(rows):
    make = getattr(SMALL, rows)
    last, first = make(777, 10**9), make(0, 777)
    np.testing.assert_array_equal(np.concatenate([first, last]), make())
    assert not np.array_equal(getattr(replace(SMALL, seed=1), rows)(), make())


@pytest.mark.parametrize("recipe", [SMALL, SyntheticGraph(500, 30_000, 2, 7), PRESETS["arxiv"]])
def test_the_arrays_hold_the_edges_asked_for_once_each(recipe):
    low, high = np.sort(recipe.arrays().edges, axis=1).astype(np.int64).T
    assert len(low) == pytest.approx(recipe.num_edges, rel=0.02)
    assert np.all(low < high) and high.max() < recipe.num_nodes
    assert len(np.unique(low << 32 | high)) == len(low)
    assert abs(np.corrcoef(high, np.arange(len(high)))[0, 1]) < 0.05


def test_degrees_are_heavy_tailed_and_numbers_say_nothing():
    arrays = SMALL.arrays()
    degrees = np.bincount(arrays.edges.ravel())
    assert degrees.max() > 30 * np.median(degrees)
    tenths = [np.log1p(part).mean() for part in np.array_split(degrees, 10)]
    assert max(tenths) < 1.1 * min(tenths)
    labels = replace(SMALL, labelled_share=1).labels()
    for stride in (1, SMALL.num_classes):
        assert np.mean(labels[stride:] == labels[:-stride]) < 0.25


def test_shares():
    arrays = SMALL.arrays()
    parts = arrays.train, arrays.val, arrays.test
    assert [len(part) / 10_003 for part in parts] == pytest.approx([0.2, 0.1, 0.2], abs=0.015)
    np.testing.assert_array_equal(np.sort(np.hstack(parts)), np.flatnonzero(arrays.labels >= 0))


def test_the_graph_helps_and_nothing_is_perfect():
    graph = Graph.from_arrays(**SMALL.arrays()._asdict())
    train, test = graph.split.train, graph.split.test
    matrix = graph.adjacency.to_scipy() + sp.eye(graph.num_nodes)

    def least_squares_accuracy(x):
        weights = np.linalg.lstsq(x[train], np.eye(5)[graph.labels[train]], rcond=None)[0]
        return np.mean((x[test] @ weights).argmax(axis=1) == graph.labels[test])

    scale = graph.adjacency.neighbour_counts()[:, None] + 1
    alone = least_squares_accuracy(graph.features)
    assert 0.4 < alone < least_squares_accuracy(matrix @ graph.features / scale) - 0.1 < 0.8


def test_the_far_end_of_a_huge_graph_needs_no_state():
    huge = SyntheticGraph(2_000_000_000, 20_000_000_000, 4, 10)
    edges = huge.edges(huge.num_edge_rows - 1000)
    assert edges.shape == (1000, 2) and edges.min() >= 0 and 1.9e9 < edges.max() < 2e9
    assert huge.features(huge.num_nodes - 1000).std() == pytest.approx(1.3, abs=0.2)
    with pytest.raises(InputError, match="paddle-gnn generate"):
        huge.arrays()


@pytest.mark.parametrize(
    "change", [{"num_nodes": 1}, {"num_edges": 10**9}, {"num_classes": 1}, {"val_share": 0.7}]
)
def test_impossible_recipes_are_refused(change):
    with pytest.raises(InputError, match=next(iter(change))):
        replace(SMALL, **change)
