"""The loop, its optimisers and its losses."""

import dense
import numpy as np
import pytest
import threadpoolctl
from reading import refusal
from scipy.optimize import minimize

import paddle_gnn as pg
from paddle_gnn.backend import paddle
from paddle_gnn.nn.devices import on_device
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.perceptron import Perceptron
from paddle_gnn.nn.weights import get_weights
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.training.loop import Batch, train
from paddle_gnn.training.optimizers import Recipe
from paddle_gnn.training.targets import Targets
from paddle_gnn.training.tasks import Multiclass, Multilabel

F = paddle.nn.functional
GRAPH = dense.communities()


def mean_loss(logits, labels):
    return -np.log(dense.softmax(logits.astype(float))[np.arange(len(labels)), labels]).mean()


@pytest.mark.parametrize(("rows", "spread"), [(1, 1), (50, 1), (50, 300), (60_000, 3)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("multilabel", [False, True])
def test_losses_are_paddles(rows, spread, weighted, multilabel):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, spread, (rows, 5)).astype(np.float32)
    weights = rng.uniform(0.5, 3, 5).astype(np.float32) if weighted else np.ones(5, np.float32)
    x, by_class = paddle.to_tensor(logits, "float64", stop_gradient=False), weights.astype(float)
    if multilabel:
        labels = rng.integers(0, 2, (rows, 5), np.int8)
        each = F.binary_cross_entropy_with_logits(
            x, paddle.to_tensor(labels, "float64"), None, "none"
        )
        expected = (each * paddle.to_tensor(np.where(labels, by_class, 1))).sum() / rows
    else:
        labels = rng.integers(0, 5, rows)
        each = paddle.logsumexp(x, 1) - (x * paddle.to_tensor(np.eye(5)[labels])).sum(1)
        expected = (each * paddle.to_tensor(by_class[labels])).mean()
    expected.backward()
    task = (Multilabel if multilabel else Multiclass)(5)
    targets = Targets(task, labels, weights if weighted else None)
    stock = paddle.to_tensor(logits, stop_gradient=False)
    assert float(targets.backward(stock)) == pytest.approx(float(expected), rel=1e-4)
    np.testing.assert_allclose(stock.grad.numpy() * rows, x.grad.numpy() * rows, atol=3e-4)
    loss, gradient = targets.loss(logits)
    assert loss == pytest.approx(float(expected), rel=1e-4)
    np.testing.assert_allclose(gradient * rows, x.grad.numpy() * rows, atol=2e-5)
    squash = F.sigmoid if multilabel else F.softmax
    np.testing.assert_allclose(task.probabilities(logits, 2), squash(x / 2), atol=1e-5)


def test_with_several_labels_the_best_is_always_given():
    chosen = Multilabel(2).decide(np.array([[-1.0, -3], [2, 1], [-1, 1]]))
    assert chosen.tolist() == [[1, 0], [1, 1], [0, 1]]


def test_balanced_classes_weigh_the_same_and_start_level():
    labels = np.repeat([0, 1, 3], [90, 9, 1])
    weights = Multiclass(4).balanced_weights(labels)
    np.testing.assert_allclose(np.bincount(labels, weights[labels])[[0, 1, 3]], 100 / 3, 1e-5)
    assert np.ptp(Multiclass(4).prior(labels, weights)[[0, 1, 3]]) < 1e-5
    prior = dense.softmax(Multiclass(4).prior(labels, None)[None])[0]
    np.testing.assert_allclose(prior, [0.9, 0.09, 0, 0.01], atol=0.02)


@pytest.mark.parametrize("optimizer", ["adam", "adamw"])
def test_the_loop_is_a_plain_paddle_loop(optimizer):
    x, labels = GRAPH.features, GRAPH.labels
    recipe = Recipe(optimizer, 12, 0.05, 0.01, beta1=0.8, epsilon=0.02, anneal=True)
    network, plain = (Perceptron([12, 6, 3], 0, np.random.default_rng(0)) for _ in range(2))
    batch = Batch(Inputs(None, DenseMap(x)), Targets(Multiclass(3), labels))
    with on_device("cpu"):
        train(network, recipe, lambda: [batch], {})

    first, second = plain.layers
    decayed = {first.weight.name, second.weight.name}
    settings = {"beta1": 0.8, "epsilon": 0.02, "parameters": plain.parameters()}
    if optimizer == "adam":
        stock = paddle.optimizer.Adam(**settings)
    else:
        settings |= {"weight_decay": 0.01 / 0.02, "apply_decay_param_fun": decayed.__contains__}
        stock = paddle.optimizer.AdamW(**settings)
    for epoch in range(12):
        stock.set_lr(0.05 * min(1, (12 - epoch) / 6))
        logits = second(F.relu(first(paddle.to_tensor(x))))
        loss = F.cross_entropy(logits, paddle.to_tensor(labels, "int64"))
        if optimizer == "adam":
            loss += 0.01 / 2 * (first.weight.square().sum() + second.weight.square().sum())
        stock.clear_grad()
        loss.backward()
        stock.step()
    for name, expected in get_weights(plain).items():
        np.testing.assert_allclose(get_weights(network)[name], expected, atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("optimizer", "epochs"), [("adamw", 200), ("adam", 200), ("lbfgs", 40)])
def test_sgc_finds_the_optimum_of_logistic_regression(optimizer, epochs):
    nodes, l2 = GRAPH.split.train, 0.01
    x = dense.a_hat(GRAPH) @ dense.a_hat(GRAPH) @ GRAPH.features
    x -= x[nodes].mean(axis=0)
    x = np.c_[x / np.sqrt(np.square(x[nodes]).sum(axis=1).mean()), np.ones(len(x))]

    def objective(flat):
        weights = flat.reshape(-1, 3)
        return mean_loss(x[nodes] @ weights, GRAPH.labels[nodes]) + l2 / 2 * np.sum(
            weights[:-1] ** 2
        )

    best = minimize(objective, np.zeros(13 * 3), method="BFGS").x.reshape(-1, 3)
    settings = {"hops": 2, "scaling": "none", "weight_decay": l2, "calibrate": False}
    model = pg.SGC(optimizer=optimizer, epochs=epochs, **settings).fit(GRAPH)
    np.testing.assert_allclose(model.predict_proba(GRAPH), dense.softmax(x @ best), atol=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("optimizer", ["adamw", "adam", "lbfgs"])
def test_every_optimizer_trains_a_gcn(optimizer):
    assert pg.GCN(optimizer=optimizer, epochs=40).fit(GRAPH).score(GRAPH) > 0.85


@pytest.mark.parametrize("kind", [pg.SGC, pg.GCN])
def test_history_measures_the_model_and_does_not_change_it(kind):
    model = kind(epochs=6, patience=None).fit(GRAPH, history="test")
    logits = model.logits(GRAPH)
    for part in ("train", "val", "test"):
        nodes, losses = getattr(GRAPH.split, part), model.history[f"{part}_loss"]
        assert len(losses) == model.epochs_run == 6
        assert losses[-1] == pytest.approx(mean_loss(logits[nodes], GRAPH.labels[nodes]), abs=1e-4)
        assert model.history[f"{part}_accuracy"][-1] == pytest.approx(model.score(GRAPH, part))
    unwatched = kind(epochs=6, patience=None).fit(GRAPH)
    assert unwatched.history == {}
    np.testing.assert_array_equal(unwatched.logits(GRAPH), logits)


@pytest.mark.parametrize("kind", [pg.SGC, pg.GCN])
def test_early_stopping_restores_the_best_weights(kind):
    graph = dense.communities(labels=np.random.default_rng(0).integers(0, 3, 150))
    model = kind(epochs=500, patience=4, lr=0.05, weight_decay=0, optimizer="adam").fit(graph)
    losses, val = model.history["val_loss"], graph.split.val
    assert model.epochs_run == len(losses) == np.argmin(losses) + 1 + 4 < 500
    kept = mean_loss(model.logits(graph)[val], graph.labels[val])
    assert kept == pytest.approx(min(losses), abs=1e-5) and kept < losses[-1]


def test_patience_without_validation_nodes_is_refused():
    graph = dense.communities(train=np.arange(30))
    assert "no validation nodes" in refusal(pg.GCN(epochs=7, patience=1).fit, graph)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("epochs", [1, 20])
def test_a_diverged_model_does_not_predict(epochs):
    model = pg.GCN(lr=1e30, epochs=epochs, optimizer="adam")
    assert "diverged" in refusal(model.fit, GRAPH)
    assert "not trained" in refusal(model.predict, GRAPH)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_features_that_overflow_are_refused():
    assert "too large" in refusal(pg.SGC(hops=30, normalize_adjacency=False).fit, GRAPH)


def test_fit_works_where_the_caller_has_turned_gradients_off():
    with paddle.no_grad():
        inside = pg.GCN(epochs=2).fit(GRAPH)
        assert not paddle.is_grad_enabled()
    np.testing.assert_array_equal(inside.logits(GRAPH), pg.GCN(epochs=2).fit(GRAPH).logits(GRAPH))


def test_training_leaves_global_random_state_alone():
    def draws(between):
        np.random.seed(1)
        paddle.seed(1)
        between()
        return np.random.random(), paddle.rand([1]).item()

    assert draws(lambda: pg.GCN(epochs=2).fit(GRAPH)) == draws(lambda: None)


def test_a_small_model_trains_without_spinning_threads_and_restores_them(monkeypatch):
    def counts():
        pools = threadpoolctl.threadpool_info()
        return {pool["num_threads"] for pool in pools if pool["user_api"] == "openmp"}

    during = set()
    monkeypatch.setattr("paddle_gnn.training.loop.step", lambda *_: during.update(counts()) or 0)
    with threadpoolctl.threadpool_limits(3, "openmp"):
        before = counts()
        pg.SGC(epochs=1).fit(dense.communities())
        assert during <= {1} and counts() == before
