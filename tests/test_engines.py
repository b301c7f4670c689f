"""Outputs and gradients: both engines, stock PGL layers, and the formula in Paddle's own ops."""

from dataclasses import replace

import dense
import numpy as np
import pytest
import scipy.sparse as sp
from reading import refusal

import paddle_gnn as pg
from paddle_gnn.backend import import_pgl, paddle, tensor_graph
from paddle_gnn.nn.ops import Activation, affine, drop_inputs
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.sparse import SparseMap

pgl = import_pgl()


def variable(array):
    return paddle.to_tensor(np.asarray(array, np.float32), stop_gradient=False)


def output_and_gradients(output, variables):
    direction = np.random.default_rng(1).normal(size=output.shape).astype(np.float32)
    for each in variables:
        each.clear_gradient(False)
    (output * paddle.to_tensor(direction)).sum().backward()
    return [output.numpy(), *(each.grad.numpy() for each in variables)]


def assert_agree(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5, rtol=1e-5)


def ours(model, graph, nodes):
    output = model.network(model.prepare(model.context(graph), nodes))
    return output_and_gradients(output, model.network.parameters())


def with_sparse_features(graph):
    features = sp.random_array((graph.num_nodes, 70), density=0.08, format="csr", random_state=0)
    return replace(graph, features=features.astype(np.float32))


SHAPES = [
    {"layers": 1},
    {"hidden": 4},
    {"hidden": 2},
    {"hidden": 20, "layers": 4, "residual": True, "self_weight": True},
    {"hidden": 4, "normalize_adjacency": False, "self_weight": True},
]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_engines_agree_with_the_dense_formula(awkward, shape, sparse):
    graph = with_sparse_features(awkward) if sparse else awkward
    model = pg.GCN(epochs=3, scaling="row", **shape).fit(graph)
    weights = {name: variable(value) for name, value in model.network.weights().items()}
    a = dense.a_hat(graph, model.normalize_adjacency, dense.typical_weight(graph))
    x = model.context(graph).features.to_array()
    for nodes in (np.arange(40), np.array([3, 17, 39])):
        formula = dense.convolutions(model, variable(a), variable(x), weights)
        expected = output_and_gradients(formula[paddle.to_tensor(nodes)], weights.values())
        found = []
        for model.engine in ("fast", "pgl"):
            found.append(ours(model, graph, None if len(nodes) == 40 else nodes))
            assert_agree(found[-1], expected)
        assert_agree(*found)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("engine", ["fast", "pgl"])
def test_the_engines_agree_with_stock_gcnconv(awkward, engine, directed):
    edges = np.c_[awkward.adjacency.indices, awkward.adjacency.targets()]
    graph = pg.Graph.from_arrays(edges, awkward.features, awkward.labels, directed=directed)
    model = pg.GCN(hidden=5, epochs=3, scaling="none", engine=engine).fit(graph)
    # Stock layers take no edge weights and add no self-loops.
    looped = np.vstack([graph.to_pgl().edges, np.c_[0:40, 0:40]])
    stock_graph = tensor_graph(pgl.Graph(looped, num_nodes=40))
    layers = [pgl.nn.GCNConv(9, 5, "relu"), pgl.nn.GCNConv(5, 3)]
    parameters = [each for layer in layers for each in (layer.linear.weight, layer.bias)]
    for parameter, value in zip(parameters, model.network.weights().values(), strict=True):
        parameter.set_value(value)
    output = layers[1](stock_graph, layers[0](stock_graph, variable(graph.features)))
    assert_agree(ours(model, graph, None), output_and_gradients(output, parameters))


def test_the_engines_train_to_the_same_model(awkward, monkeypatch):
    options = {"epochs": 10, "hidden": 8, "dropout": 0.5, "input_dropout": 0.2}
    stock = pg.GCN(engine="pgl", **options).fit(awkward).logits(awkward)
    monkeypatch.delattr(pgl.Graph, "send_ue_recv")  # which only the PGL engine may need
    fast = pg.GCN(engine="fast", **options).fit(awkward).logits(awkward)
    np.testing.assert_allclose(fast, stock, atol=1e-4)
    with pytest.raises(AttributeError, match="send_ue_recv"):
        pg.GCN(engine="pgl", **options).fit(awkward)


@pytest.mark.parametrize("rows", [6, 5000])
@pytest.mark.parametrize("activation", [None, Activation(), Activation(0.3, seed=5)])
@pytest.mark.parametrize("bias_rank", [1, 2])
def test_affine_is_paddles_own_ops(rows, activation, bias_rank):
    rng = np.random.default_rng(0)
    # Sums of these are exact, so both sides put every ReLU on the same side of 0.
    left, right, bias = (
        variable(rng.integers(-4, 5, shape) / 8)
        for shape in ((rows, 7), (7, 9), (rows, 9)[-bias_rank:])
    )
    output, expected = affine(left, right, bias, activation), left @ right + bias
    if activation is not None:
        kept = (output != 0).astype("float32") if activation.dropout else 1
        expected = paddle.nn.functional.relu(expected) * kept / (1 - activation.dropout)
    variables = (left, right, bias)
    for found, wanted in zip(*(output_and_gradients(y, variables) for y in (output, expected))):
        np.testing.assert_allclose(found, wanted, atol=1e-5 * np.abs(wanted).max())


def test_dropout_drops_its_share_of_every_row_and_column():
    def dropped(seed):
        return affine(None, paddle.ones([2000, 500]), None, Activation(0.3, seed)).numpy() == 0

    first, second = dropped(1), dropped(123_456_789)
    assert first.mean() == pytest.approx(0.3, abs=0.003)
    assert np.abs(first.mean(axis=0) - 0.3).max() < 0.05
    assert np.abs(first.mean(axis=1) - 0.3).max() < 0.1
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert (first & other).mean() == pytest.approx(0.09, abs=0.003)


def test_input_dropout_keeps_the_mean_and_the_layout():
    ones = np.ones((300, 100), np.float32)
    for features in (DenseMap(ones), SparseMap.from_scipy(sp.csr_array(ones))):
        dropped = drop_inputs(features, 0.2, np.random.default_rng(0))
        assert type(dropped) is type(features) and np.all(features.to_array() == 1)
        assert set(np.unique(dropped.to_array())) == {0, 1.25}
        assert dropped.to_array().mean() == pytest.approx(1, abs=0.02)


@pytest.fixture(scope="module")
def stock_and_fast():
    """Directed, with a repeated edge, a self-loop and an isolated last node."""
    edges = np.vstack([np.random.default_rng(0).integers(0, 29, (80, 2)), [[1, 2], [1, 2], [3, 3]]])
    graph = pgl.Graph(edges, num_nodes=30)
    fast = pg.accelerate(graph)
    assert type(graph) is pgl.Graph and not graph.is_tensor() and isinstance(fast, pgl.Graph)
    return tensor_graph(graph), fast


STOCK_LAYERS = {
    "GCNConv, narrowing": lambda: pgl.nn.GCNConv(6, 3, "relu"),
    "GCNConv, widening": lambda: pgl.nn.GCNConv(6, 20),
    "SGCConv": lambda: pgl.nn.SGCConv(6, 3, cached=False),
    "APPNP": lambda: pgl.nn.APPNP(k_hop=3),
    "GINConv": lambda: pgl.nn.GINConv(6, 3),
    "GraphSageConv, mean": lambda: pgl.nn.GraphSageConv(6, 3, "mean"),
    "GraphSageConv, max": lambda: pgl.nn.GraphSageConv(6, 3, "max"),
}


@pytest.mark.parametrize("name", STOCK_LAYERS)
def test_stock_layers_on_an_accelerated_graph(stock_and_fast, monkeypatch, name):
    paddle.seed(0)
    layer, x = STOCK_LAYERS[name](), variable(np.random.default_rng(0).normal(size=(30, 6)))
    variables = [x, *(each for each in layer.parameters() if not each.stop_gradient)]
    expected = output_and_gradients(layer(stock_and_fast[0], x), variables)
    if "max" not in name:
        monkeypatch.delattr(paddle.geometric, "send_u_recv")  # so the kernel has to do it
    assert_agree(output_and_gradients(layer(stock_and_fast[1], x), variables), expected)


@pytest.mark.parametrize(
    ("shape", "dtype", "options"),
    [
        ((30,), "float32", {}),
        ((30, 2, 3), "float32", {"reduce_func": "mean"}),
        ((30, 4), "float32", {"reduce_func": "min"}),
        ((30, 4), "float32", {"out_size": 35}),
        ((33, 4), "float32", {}),
        ((30, 4), "float64", {}),
    ],
)
def test_other_shapes_and_what_falls_through_to_pgl(stock_and_fast, shape, dtype, options):
    x = paddle.to_tensor(np.random.default_rng(0).normal(size=shape), dtype, stop_gradient=False)
    expected, found = (graph.send_recv(x, **options) for graph in stock_and_fast)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert_agree(*(output_and_gradients(y.astype("float32"), [x]) for y in (found, expected)))


def test_accelerating_twice_and_without_edges(stock_and_fast):
    stock, fast = stock_and_fast
    x = paddle.ones([30, 2])
    assert_agree([pg.accelerate(fast).send_recv(x)], [stock.send_recv(x)])
    empty = pg.accelerate(pgl.Graph(np.empty((0, 2), np.int64), num_nodes=30))
    assert not empty.send_recv(x, "mean").numpy().any()


def test_accelerate_refuses_what_would_read_out_of_bounds(awkward):
    assert "to_pgl" in refusal(pg.accelerate, awkward)
    assert "outside 0 to 2" in refusal(pg.accelerate, pgl.Graph([[0, 5]], num_nodes=3))
