"""A user's own network of stock layers."""

import dense
import numpy as np
import pytest
from reading import refusal

import paddle_gnn as pg
from paddle_gnn import reference
from paddle_gnn.backend import import_pgl, paddle
from paddle_gnn.nn.weights import get_weights

pgl = import_pgl()
GRAPH = dense.communities()


class Net(paddle.nn.Layer):
    def __init__(self, inputs, outputs, first=pgl.nn.GCNConv, hidden=16):
        super().__init__()
        self.first, self.last = first(inputs, hidden), pgl.nn.GCNConv(hidden, outputs)
        self.between = paddle.nn.Sequential(
            paddle.nn.BatchNorm1D(hidden), paddle.nn.ReLU(), paddle.nn.Dropout(0.3)
        )
        self.unused = paddle.nn.Linear(2, 2)

    def forward(self, graph, features):
        return self.last(graph, self.between(self.first(graph, features)))


def build(inputs, outputs):
    return Net(inputs, outputs)


class Giving(paddle.nn.Linear):
    def forward(self, graph, features):
        return self.result(super().forward(features))


def giving(result):
    def make(inputs, outputs):
        layer = Giving(inputs, outputs)
        layer.result = result
        return layer

    return make


FIRST_LAYERS = {
    "GATConv": lambda inputs, outputs: pgl.nn.GATConv(inputs, outputs // 2, 0.1, 0.1, 2),
    "GraphSageConv": pgl.nn.GraphSageConv,
    "GINConv": pgl.nn.GINConv,
    "SGCConv": pgl.nn.SGCConv,  # which keeps its first graph's result
}


@pytest.mark.parametrize("name", FIRST_LAYERS)
def test_stock_layers_learn_and_predict_another_graph(name):
    model = pg.Custom(lambda *sizes: Net(*sizes, FIRST_LAYERS[name]), epochs=60).fit(GRAPH)
    assert model.score(GRAPH) > 0.8
    other = dense.communities(nodes=90, seed=1)
    assert (model.predict(other) == other.classes[other.labels]).mean() > 0.7


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "lbfgs"])
def test_every_optimizer_with_early_stopping(optimizer):
    model = pg.Custom(build, optimizer=optimizer, epochs=60, patience=30).fit(GRAPH, history=True)
    assert model.score(GRAPH) > 0.8 and len(model.history["val_loss"]) == model.epochs_run


def test_it_trains_as_a_plain_loop_would(awkward):
    def make(inputs, outputs):
        paddle.seed(5)
        return reference.GCN(inputs, 4, outputs, dropout=0)

    model = pg.Custom(make, epochs=8, lr=0.05, weight_decay=0, scaling="none").fit(awkward)
    entries = dense.a_hat(awkward, False, dense.typical_weight(awkward))
    a, x = (paddle.to_tensor(each, "float32") for each in (entries, awkward.features))
    plain, nodes = make(9, 3), paddle.to_tensor(awkward.split.train)

    def logits():
        hidden = paddle.nn.functional.relu(a @ x @ plain.first.weight + plain.first.bias)
        return a @ hidden @ plain.second.weight + plain.second.bias

    adam = paddle.optimizer.Adam(0.05, parameters=plain.parameters())
    reference.train(lambda: logits()[nodes], awkward.labels[awkward.split.train], adam, 8)
    np.testing.assert_allclose(model.logits(awkward), logits().numpy(), atol=1e-3)


def test_a_layer_that_build_returns_every_time_is_never_trained():
    layer = build(12, 3)
    before, model = get_weights(layer), pg.Custom(lambda *_: layer, epochs=5)
    first = model.fit(GRAPH).logits(GRAPH).copy()
    np.testing.assert_array_equal(model.fit(GRAPH).logits(GRAPH), first)
    np.testing.assert_equal(get_weights(layer), before)


def test_paddles_random_state_is_left_alone():
    def draw(between):
        paddle.seed(1)
        between()
        return paddle.rand([1]).item()

    assert draw(lambda: pg.Custom(build, epochs=2).fit(GRAPH)) == draw(lambda: None)


def test_a_folder_names_no_code_and_opens_only_with_the_same_network(tmp_path):
    pg.Custom(build, epochs=2).fit(GRAPH).save(tmp_path / "own")
    assert "build" not in (tmp_path / "own" / "model.json").read_text()
    assert "build=build" in refusal(pg.load_model, tmp_path / "own")
    wider = refusal(pg.load_model, tmp_path / "own", build=lambda *sizes: Net(*sizes, hidden=8))
    assert "not the one that was trained" in wider
    pg.SGC().fit(GRAPH).save(tmp_path / "sgc")
    assert "takes no build" in refusal(pg.load_model, tmp_path / "sgc", build=build)


def test_mistakes_in_build_are_named():
    assert "must be a function" in refusal(pg.Custom, build(12, 3))
    for wrong, words in [
        (lambda *_: None, "must return a paddle.nn.Layer"),
        (lambda *_: paddle.nn.ReLU(), "no parameters"),
        (giving(lambda logits: logits[:, :2]), "[150, 3], and gave"),
        (giving(lambda logits: (logits, logits)), "tuple"),
    ]:
        assert words in refusal(pg.Custom(wrong).fit, GRAPH)


class Unusual(paddle.nn.Layer):
    def __init__(self, inputs, outputs, draw=np.random.random):
        super().__init__()
        self.constant = paddle.to_tensor(draw((inputs, 12)), "float32")
        self.identity = paddle.nn.Embedding(150, 12, sparse=True)
        self.linear, self.last = paddle.nn.Linear(12, 8), pgl.nn.SSGCConv(8, outputs, k_hop=2)

    def forward(self, graph, features):
        h = self.linear(features @ self.constant + self.identity(graph.nodes))
        return self.last(graph, graph.send_ue_recv(h, graph.edge_feat["weight"], "mul", "sum"))


def test_constants_sparse_gradients_caches_and_edge_weights():
    model = pg.Custom(Unusual, epochs=5).fit(GRAPH)
    np.testing.assert_array_equal(model.logits(dense.communities()), model.logits(GRAPH))
    assert model.explain(GRAPH, 3).neighbours
    unseeded = pg.Custom(lambda *sizes: Unusual(*sizes, np.random.default_rng().random), epochs=2)
    assert "register_buffer" in refusal(unseeded.fit, GRAPH)


def test_the_report(tmp_path):
    model = pg.Custom(build, epochs=5).fit(GRAPH, history=True)
    pg.write_report(model, GRAPH, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Custom, Net with" in page and "pg.Custom(build, epochs=5).fit" in page
