"""An accelerated graph does all that a stock one does."""

import copy
import pickle

import numpy as np
import pytest
from reading import refusal
from test_engines import assert_agree, output_and_gradients, variable

import paddle_gnn as pg
from paddle_gnn.backend import import_pgl, paddle
from paddle_gnn.nn.accelerate import tensor_graph

pgl = import_pgl()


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
    assert_agree([pg.accelerate(fast).send_recv(x)], [stock.send_recv(x).numpy()])
    empty = pg.accelerate(pgl.Graph(np.empty((0, 2), np.int64), num_nodes=30))
    assert not empty.send_recv(x, "mean").numpy().any()


def test_accelerate_refuses_what_would_read_out_of_bounds(awkward):
    assert "to_pgl" in refusal(pg.accelerate, awkward)
    assert "outside 0 to 2" in refusal(pg.accelerate, pgl.Graph([[0, 5]], num_nodes=3))


def test_a_second_backward_pass_and_second_derivatives(stock_and_fast):
    def derivatives(graph):
        x = variable(np.random.default_rng(0).normal(size=(30, 4)))
        loss = (graph.send_recv(x * x, "mean") ** 2).sum()
        loss.backward(retain_graph=True)
        loss.backward()
        return x.grad.numpy()

    assert_agree(*([derivatives(graph)] for graph in stock_and_fast))
    # Paddle's own operation has no second derivative, so this is held against a dense matrix.
    fast = stock_and_fast[1]
    matrix = fast.send_recv(paddle.eye(30))

    def second(multiply):
        x = variable(np.random.default_rng(0).normal(size=(30, 4)))
        (first,) = paddle.grad((multiply(x * x) ** 2).sum(), x, create_graph=True)
        return paddle.grad(first.sum(), x)[0].numpy()

    assert_agree([second(fast.send_recv)], [second(matrix.matmul)])


def test_other_uses_of_the_input_keep_their_gradients(stock_and_fast):
    x = variable(np.random.default_rng(0).normal(size=(4, 30)))
    outputs = (
        graph.send_recv(x.T) * x.T + graph.send_recv(x.T, "mean") for graph in stock_and_fast
    )
    assert_agree(*(output_and_gradients(output, [x]) for output in outputs))


def test_converting_saving_and_copying(stock_and_fast, tmp_path):
    stock, x = stock_and_fast[0], paddle.rand([30, 3])
    stock.indegree()
    fast = pg.accelerate(stock)
    fast.send_recv(x, "mean")
    copies = [copy.deepcopy(fast), pgl.Graph.batch([fast])]
    if not paddle.__version__.startswith("3.0"):  # which pickles no tensor
        copies.append(pickle.loads(pickle.dumps(fast)))
    copies.append(fast.numpy(inplace=False).tensor())
    fast.numpy().dump(str(tmp_path))
    assert stock.is_tensor() and paddle.is_tensor(stock.indegree()) and not fast.is_tensor()
    with pytest.raises((AssertionError, ValueError)):
        fast.send_recv(x)
    for graph in (*copies, fast.tensor(), pgl.Graph.load(str(tmp_path), None).tensor()):
        assert_agree([graph.send_recv(x)], [stock.send_recv(x).numpy()])


def test_edges_that_are_changed_in_place_count():
    fast = pg.accelerate(pgl.Graph([[0, 1], [1, 2]], num_nodes=3))
    fast.edges[0, 1] = 2
    assert fast.send_recv(paddle.ones([3, 1])).numpy().ravel().tolist() == [0, 0, 2]
