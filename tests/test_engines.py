"""Outputs and gradients: both engines, stock PGL layers, and the formula in Paddle's own ops."""

from dataclasses import replace

import dense
import numpy as np
import pytest
import scipy.sparse as sp
from reading import refusal

import paddle_gnn as pg
from paddle_gnn.backend import import_pgl, paddle
from paddle_gnn.nn import ops
from paddle_gnn.nn.accelerate import tensor_graph
from paddle_gnn.nn.devices import on_device
from paddle_gnn.nn.fused import Activation
from paddle_gnn.nn.ops import drop_inputs
from paddle_gnn.nn.weights import get_weights
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.sparse import SparseMap

pgl = import_pgl()


def affine(*arguments, **keywords):
    with on_device("cpu"):
        return ops.affine(*arguments, **keywords)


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
        np.testing.assert_allclose(ours, theirs, atol=2e-5 * max(np.abs(theirs).max(), 0.5))


def ours(model, graph, nodes):
    with on_device("cpu"):
        output = model.inputs(model.context(graph), nodes).through(model.network)
    return output_and_gradients(output, model.network.parameters())


def with_sparse_features(graph):
    features = sp.random_array((graph.num_nodes, 70), density=0.08, format="csr", random_state=0)
    return replace(graph, features=features.astype(np.float32))


SHAPES = [
    pg.GCN(layers=1),
    pg.GCN(layers=1, residual=True),
    pg.GCN(hidden=4),
    pg.GCN(hidden=2, residual=True),
    pg.GCN(hidden=20, layers=4, residual=True, self_weight=True),
    pg.GCN(hidden=4, normalize_adjacency=False, self_weight=True),
    pg.GCN(hidden=6, layers=3, norm="layer"),
    pg.SAGE(hidden=4),
    pg.SAGE(hidden=20, layers=3, residual=True, norm="layer"),
    pg.GAT(layers=1),
    pg.GAT(hidden=16),
    pg.GAT(hidden=40, heads=2, layers=3, residual=True),
]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("shape", SHAPES, ids=repr)
def test_the_engines_agree_with_the_dense_formula(awkward, shape, sparse):
    graph = with_sparse_features(awkward) if sparse else awkward
    model = replace(shape, epochs=3, scaling="row").fit(graph)
    weights = {name: variable(value) for name, value in get_weights(model.network).items()}
    a, x = dense.adjacency_of(model, graph), model.context(graph).features.to_array()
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
    for parameter, value in zip(parameters, get_weights(model.network).values(), strict=True):
        parameter.set_value(value)
    output = layers[1](stock_graph, layers[0](stock_graph, variable(graph.features)))
    assert_agree(ours(model, graph, None), output_and_gradients(output, parameters))


@pytest.mark.parametrize("kind", [pg.GCN, pg.SAGE, pg.GAT])
def test_the_engines_train_to_the_same_model(awkward, monkeypatch, kind):
    options = {"epochs": 10, "hidden": 8, "dropout": 0.5, "input_dropout": 0.2}
    stock = kind(engine="pgl", **options).fit(awkward).logits(awkward)
    monkeypatch.delattr(pgl.Graph, "send_ue_recv")  # which only the PGL engine may need
    fast = kind(engine="fast", **options).fit(awkward).logits(awkward)
    np.testing.assert_allclose(fast, stock, atol=1e-4)
    with pytest.raises(AttributeError, match="send_ue_recv"):
        kind(engine="pgl", **options).fit(awkward)


@pytest.mark.parametrize("engine", ["fast", "pgl"])
def test_sage_without_any_neighbour(awkward, engine):
    model = pg.SAGE(epochs=3, engine=engine).fit(awkward)
    why = model.explain(awkward, 39)
    assert why.logit == pytest.approx(model.logits(awkward)[39].max(), abs=1e-4)
    alone = pg.Graph.from_arrays([], awkward.features, awkward.labels)
    np.testing.assert_allclose(
        model.fit(alone).logits(alone), dense.logits(model, alone), atol=1e-4
    )


def test_attention_on_several_threads_is_pgls():
    graph = dense.communities(nodes=6000)
    fast, stock = (pg.GAT(epochs=3, engine=each).fit(graph) for each in ("fast", "pgl"))
    np.testing.assert_allclose(fast.logits(graph), stock.logits(graph), atol=1e-3)


def test_gat_is_stock_gatconv(awkward):
    edges = np.c_[awkward.adjacency.indices, awkward.adjacency.targets()]
    graph = pg.Graph.from_arrays(edges, awkward.features, awkward.labels, directed=True)
    model = pg.GAT(hidden=6, heads=2, epochs=5, scaling="none").fit(graph)
    looped = tensor_graph(pgl.Graph(np.vstack([edges, np.c_[0:40, 0:40]]), num_nodes=40))
    h = paddle.to_tensor(graph.features)
    for ours, stock in zip(model.network.layers, [(9, 3, 0, 0, 2), (6, 3, 0, 0, 1)]):
        stock = pgl.nn.GATConv(*stock)
        stock.linear.weight.set_value(ours.linear.weight)
        stock.weight_src.set_value(ours.attention[0])
        stock.weight_dst.set_value(ours.attention[1])
        logits = stock(looped, h) + ours.bias  # PGL's own bias comes before the attention
        h = paddle.nn.functional.elu(logits)
    np.testing.assert_allclose(model.logits(graph), logits.numpy(), atol=1e-5)


@pytest.mark.parametrize("kind", [pg.GCN, pg.SAGE, pg.GAT])
def test_batch_normalisation_predicts_with_what_training_saw(kind):
    graph = dense.communities(features=300)  # whose rows are short, once normalised
    model = kind(norm="batch", epochs=30).fit(graph)
    assert model.score(graph) > 0.8
    assert "erases their classes" in refusal(kind, norm="batch", batch_size=1)
    np.testing.assert_allclose(model.logits(graph), dense.logits(model, graph), atol=1e-3)


@pytest.mark.parametrize("rows", [6, 5000])
@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("function", [None, "relu", "elu"])
def test_affine_is_paddles_own_ops(rows, function, dropout):
    rng = np.random.default_rng(0)
    # Sums of these are exact and never 0, so both sides put every ReLU on the same side.
    shapes = (rows, 7), (7, 9), (rows, 9)
    left, right, plus = (variable(rng.integers(-4, 5, shape) / 8) for shape in shapes)
    bias = variable(np.arange(9) / 8 + 1 / 128)
    output = affine(left, right, bias, function and Activation(dropout, 5, function), plus=plus)
    expected = left @ right + plus + bias
    if function:
        kept = (output != 0).astype("float32") if dropout else 1
        expected = getattr(paddle.nn.functional, function)(expected) * kept / (1 - dropout)
    variables = (left, right, bias, plus)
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
        cells = dropped.take_rows(None).to_array()
        assert type(dropped.take_rows(None)) is type(features) and np.all(features.to_array() == 1)
        assert set(np.unique(cells)) == {0, 1.25} and cells.mean() == pytest.approx(1, abs=0.02)
        np.testing.assert_array_equal(dropped.multiply_transposed(np.eye(300, dtype="f")), cells.T)
