import numpy as np
import pytest
import scipy.sparse as sp

from paddle_gnn import Graph, InputError
from paddle_gnn.graph import adjacency


def dense_adjacency(edges, weights, nodes, directed):
    matrix = np.zeros((nodes, nodes), np.float32)
    np.maximum.at(matrix, (edges[:, 1], edges[:, 0]), weights)
    np.fill_diagonal(matrix, 0)
    return matrix if directed else np.maximum(matrix, matrix.T)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_adjacency_matches_the_dense_matrix(monkeypatch, compiled, seed):
    monkeypatch.setattr(adjacency, "_WORTH_COMPILING", 0 if compiled else 10**9)
    rng = np.random.default_rng(seed)
    nodes, count = [(1, 3), (7, 30), (300, 2000), (1500, 150_000)][seed % 4]
    edges = rng.integers(0, nodes, (count, 2)).astype([np.int64, np.int32, np.uint16][seed % 3])
    weights = rng.uniform(0.1, 10, count).astype(np.float32) if seed % 3 else None
    directed = seed >= 6
    built = Graph.from_arrays(edges, weights=weights, directed=directed, num_nodes=nodes + 2)
    matrix = built.adjacency.to_scipy()
    expected = dense_adjacency(edges, 1 if weights is None else weights, nodes + 2, directed)
    assert matrix.has_canonical_format
    np.testing.assert_array_equal(matrix.toarray(), expected)
    assert built.num_edges == np.count_nonzero(expected) // (1 if directed else 2)


def test_repeats_reverses_and_self_loops_are_counted():
    graph = Graph.from_arrays([[0, 1], [1, 0], [0, 1], [2, 2], [1, 2]])
    assert graph.num_edges == 2
    assert "merged 2 repeated or reversed edge(s)" in graph.notes
    assert any(note.startswith("dropped 1 self-loop") for note in graph.notes)


def test_a_scipy_matrix_sends_from_row_to_column():
    graph = Graph.from_arrays(sp.coo_array(([5.0], ([0], [1])), shape=(3, 3)), directed=True)
    assert graph.adjacency.to_scipy().toarray().tolist() == [[0, 0, 0], [5, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("labels", "classes", "codes"),
    [
        (["b", "", "a", None], ["a", "b"], [1, -1, 0, -1]),
        (["NA", -1, "EU", float("nan")], ["EU", "NA"], [1, -1, 0, -1]),
        ([6, -1, 1, 6], [1, 6], [1, -1, 0, 1]),
        ([2.0, np.nan, 1.0, 2.0], [1, 2], [1, -1, 0, 1]),
        ([True, False, None, True], [False, True], [1, 0, -1, 1]),
        ([[0, 1], [0, 0], [1, 0], [0, 1]], [0, 1], [1, -1, 0, 1]),
        ([[1, 1], [0, 0], [1, 0], [0, 1]], [0, 1], [[1, 1], [-1, -1], [1, 0], [0, 1]]),
    ],
)
def test_labels_as_people_give_them(labels, classes, codes):
    graph = Graph.from_arrays([], labels=labels)
    assert repr(graph.classes.tolist()) == repr(classes)
    assert graph.labels.tolist() == codes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"edges": [[0, 1, 2], [1, 2, 0]]}, r"edges\.T"),
        ({"edges": [[0, 1], [1, 3]]}, r"Edge 1 is \[1, 3\]"),
        ({"edges": [[0, -1]]}, r"Edge 0 is \[0, -1\]"),
        ({"edges": [["a", "b"]]}, "pg.load"),
        ({"labels": [0, 1]}, "features 3, labels 2"),
        ({"weights": [-2]}, "from 0 to 1 has weight -2"),
        ({"weights": [np.nan]}, "weight nan"),
        ({"weights": [np.inf]}, "weight inf"),
        ({"train": [0, 1], "test": [1, 2]}, "train and test overlap in 1 node"),
        ({"train": [7]}, "lists node 7"),
        ({"features": [["x"]] * 3}, "numbers"),
    ],
)
def test_mistakes_are_named(arguments, message):
    good = {"edges": [[0, 1]], "features": np.eye(3), "labels": [0, 1, 0]}
    with pytest.raises(InputError, match=message):
        Graph.from_arrays(**good | arguments)


@pytest.mark.parametrize("seed", range(5))
def test_a_drawn_split_partitions_the_labelled_nodes_and_trains_every_class(seed):
    labels = np.random.default_rng(seed).permutation([0] * 400 + [1] + [2] * 10 + [-1] * 9)
    split = Graph.from_arrays([], labels=labels).with_split(seed=seed).split
    joined = np.sort(np.concatenate([split.train, split.val, split.test]))
    np.testing.assert_array_equal(joined, np.flatnonzero(labels >= 0))
    assert np.bincount(labels[split.train]).tolist() == [240, 1, 6]
    assert np.bincount(labels[split.val]).tolist() == [80, 0, 2]


def test_a_split_by_nodes_per_class():
    labels = np.arange(300) % 3
    split = Graph.from_arrays([], labels=labels).with_split(20, 30).split
    sizes = [np.bincount(labels[part]).tolist() for part in (split.train, split.val, split.test)]
    assert sizes == [[20] * 3, [30] * 3, [50] * 3]
