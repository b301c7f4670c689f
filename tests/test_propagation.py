"""Every form of the sparse product against dense arithmetic, on SciPy and on the kernels."""

from dataclasses import replace

import dense
import numpy as np
import pytest
import scipy.sparse as sp
from reading import refusal

import paddle_gnn as pg
from paddle_gnn import reference
from paddle_gnn.propagation.dense import DenseMap, ScaledRows
from paddle_gnn.propagation.diffusion import Propagated, pagerank_coefficients
from paddle_gnn.propagation.sparse import SparseMap, propagation_matrix
from paddle_gnn.propagation.subgraphs import k_hop_blocks

# The kernels work in lanes of 8 to 128 columns, whose halves overlap.
WIDTHS = [1, 7, 16, 17, 64, 65, 128, 150]


@pytest.fixture(params=["scipy", "numba", "numba in blocks"])
def path(request, monkeypatch):
    work = np.inf if request.param == "scipy" else 0
    monkeypatch.setattr("paddle_gnn.propagation.sparse._SCIPY_WORK", work)
    if request.param == "numba in blocks":
        monkeypatch.setattr("paddle_gnn._runtime.threads._WORTH_A_THREAD", 200)
        monkeypatch.setenv("PADDLE_GNN_THREADS", "3")


def random_graph(seed):
    """The bits of ``seed`` pick direction, weights and sparse features."""
    rng = np.random.default_rng(seed)
    nodes, width = rng.integers(2, 120), WIDTHS[(seed + seed // 8) % 8]
    edges = rng.integers(0, nodes, (rng.integers(0, 2 * nodes), 2))
    x = rng.normal(size=(nodes, width)) * (rng.random((nodes, width)) < rng.uniform(0.05, 0.9))
    return rng, pg.Graph.from_arrays(
        edges,
        sp.csr_array(x) if seed & 4 else x,
        directed=bool(seed & 1),
        weights=rng.uniform(0.1, 10, len(edges)) if seed & 2 else None,
    )


def assert_close(found, expected):
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max(initial=1))


def test_a_worked_example():
    # Node 0 sends to node 1 with weight 3, so the degrees with self-loops are 1, 4 and 1.
    graph = pg.Graph.from_arrays([[0, 1]], np.eye(3), weights=[3], directed=True)
    expected = [[1, 0, 0], [3 / 2, 1 / 4, 0], [0, 0, 1]]
    for found in (dense.a_hat(graph), reference.propagate(graph, 1), pg.propagate(graph, 1)):
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_rows_are_divided_by_their_absolute_sums():
    graph = pg.Graph.from_arrays([], [[1, -1], [-1, -3], [0, 0]])
    expected = [[0.5, -0.5], [-0.25, -0.75], [0, 0]]
    for features in (graph.features, sp.csr_array(graph.features)):
        assert_close(pg.propagate(replace(graph, features=features), normalize_rows=True), expected)


@pytest.mark.parametrize("seed", range(24))
def test_propagate_is_the_reference(path, seed):
    rng, graph = random_graph(seed)
    hops = rng.integers(0, 5)
    options = {"normalize_rows": seed % 3 == 0, "normalize_adjacency": seed % 5 != 0}
    x = dense.to_dense(graph.features)
    if options["normalize_rows"]:
        x /= np.maximum(np.abs(x).sum(axis=1, keepdims=True), 1e-30)
    power = np.linalg.matrix_power(dense.a_hat(graph, options["normalize_adjacency"]), hops)
    expected = power @ x
    if all(options.values()):
        assert_close(reference.propagate(graph, hops), expected)
    assert_close(pg.propagate(graph, hops, **options), expected)
    mask = rng.random(graph.num_nodes) < 0.3
    for nodes in (rng.integers(0, graph.num_nodes, 4), [1, 1, 0], mask, []):
        assert_close(pg.propagate(graph, hops, nodes=nodes, **options), expected[nodes])


@pytest.mark.parametrize("seed", range(16))
def test_every_form_of_a_sum_of_hops(path, seed):
    rng, graph = random_graph(seed)
    mixes = [pagerank_coefficients(0.2, 3), [0, 0, 1], [1], [0.5, 0, -2]]
    targets = np.unique(rng.integers(0, graph.num_nodes, 5)) if seed % 3 else None
    a, x = dense.a_hat(graph), dense.to_dense(graph.features)
    powers = [np.linalg.matrix_power(a, hop) @ x for hop in range(4)]
    expected = np.hstack([sum(c * power for c, power in zip(mix, powers)) for mix in mixes])
    expected = expected if targets is None else expected[targets]
    features = (SparseMap.from_scipy if sp.issparse(graph.features) else DenseMap)(graph.features)
    lazy = Propagated(propagation_matrix(graph.adjacency), features, mixes, targets)
    assert_close(lazy.rows(np.arange(len(expected))), expected)
    assert_close(lazy.to_array(), expected)
    right, left = (rng.normal(size=(rows, 5)).astype(np.float32) for rows in expected.shape[::-1])
    for form in (lazy, lazy.cheapest(5, 1), lazy.cheapest(5, 10_000)):
        assert_close(form.multiply(right), expected @ right)
        assert_close(form.multiply_transposed(left), expected.T @ left)


@pytest.mark.parametrize("width", [*WIDTHS, 8, 9, 32, 33, 47, 127, 129])
def test_a_product_keeps_to_its_slice_of_columns(awkward, width):
    x = np.random.default_rng(width).normal(size=(40, width + 5)).astype(np.float32)
    out = np.full_like(x, 7)
    propagation_matrix(awkward.adjacency).multiply(x[:, 2:-3], out[:, 1:-4])
    assert_close(out[:, 1:-4], dense.a_hat(awkward) @ x[:, 2:-3])
    assert np.all(out[:, :1] == 7) and np.all(out[:, -4:] == 7)


def test_narrow_products_in_tiles_and_without(monkeypatch):
    left, right = np.random.default_rng(0).random((2, 700, 700), np.float32)
    for tiles in (False, True):
        monkeypatch.setattr(
            "paddle_gnn.propagation.dense.has_small_matrix_kernels", lambda t=tiles: t
        )
        assert_close(DenseMap(left).multiply(right[:, :9]), left @ right[:, :9])


def test_only_nodes_within_reach_are_used():
    path = pg.Graph.from_arrays(np.c_[0:99, 1:100])
    blocks = k_hop_blocks(propagation_matrix(path.adjacency), np.array([50]), 2)
    assert [block.sources.tolist() for block in blocks] == [[48, 49, 50, 51, 52], [49, 50, 51]]


@pytest.mark.parametrize("shape", [(1, 1), (5, 900), (3001, 40), (700, 300)])
def test_dense_products(shape):
    rng = np.random.default_rng(0)
    matrix = rng.random(shape, np.float32)
    for width in (3, 64, 70):
        right, left = (rng.random((rows, width), np.float32) for rows in shape[::-1])
        assert_close(DenseMap(matrix).multiply(right), matrix.astype(float) @ right)
        assert_close(DenseMap(matrix).multiply_transposed(left), matrix.T.astype(float) @ left)


def test_the_result_is_the_callers_own():
    x = np.ones((3, 2), np.float32)
    pg.propagate(pg.Graph.from_arrays([[0, 1]], x), hops=0)[:] = 5
    assert np.all(x == 1)


@pytest.mark.parametrize("options", [{"hops": -1}, {"hops": 1.5}, {"nodes": [40]}])
def test_mistakes(awkward, options):
    assert next(iter(options)) in refusal(pg.propagate, awkward, **options)


def test_dense_rows_combine_without_the_shares_that_are_zero(monkeypatch):
    monkeypatch.setattr("paddle_gnn.propagation.dense._WORTH_SKIPPING", 0)
    rng = np.random.default_rng(0)
    matrix, scale = rng.random((300, 203), np.float32), rng.random(300, np.float32)
    shares = rng.random((300, 9), np.float32) * (rng.random((300, 9)) < 0.05)
    expected, out = shares.T @ (matrix * scale[:, None]), np.full((9, 203), np.nan, np.float32)
    ScaledRows(DenseMap(matrix), scale).combine_rows(shares, out)
    np.testing.assert_allclose(out, expected, rtol=1e-5)
