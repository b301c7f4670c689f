"""Predicting a number, against scikit-learn's least squares and metrics."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reading import load_both, refusal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score
from test_derived_columns import saved
from test_export import serve

import paddle_gnn as pg
from paddle_gnn.cli import main


def made(nodes=500, seed=0):
    """Neighbours have like features, and the number is linear in those."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(nodes, 4)) * [1, 0.2, 0.2, 0.2]
    order = features[:, 0].argsort()
    edges = np.column_stack([order[:-1], order[1:]])
    return edges, features, 50 + features @ [10, 5, -5, 0] + rng.normal(0, 2, nodes)


def frames(values=lambda y: y.round(2)):
    edges, features, y = made()
    nodes = pd.DataFrame(features, columns=list("abcd")).assign(spend=values(y))
    return nodes.reset_index(names="id"), pd.DataFrame(edges, columns=["source", "target"])


def test_one_linear_layer_finds_least_squares_and_scores_as_scikit_learn_does():
    edges, features, y = made()
    graph = pg.Graph.from_arrays(edges, features, y)
    model, train, test = pg.SGC(hops=0).fit(graph), graph.split.train, graph.split.test
    predicted = model.predict(graph)
    expected = LinearRegression().fit(features[train], y[train]).predict(features)
    np.testing.assert_allclose(predicted, expected, atol=0.3)
    figures = model.evaluate(graph)
    assert figures["r2"] == model.score(graph) == pytest.approx(r2_score(y[test], predicted[test]))
    assert figures["mae"] == pytest.approx(mean_absolute_error(y[test], predicted[test]))


MODELS = [pg.SGC(), pg.SSGC(), pg.SIGN(), pg.MLP(), pg.APPNP(), pg.GCN(), pg.SAGE(), pg.GAT()]


@pytest.mark.parametrize("model", [*MODELS, pg.Auto(trials=4)], ids=lambda model: model.name)
def test_every_model_predicts_saves_explains_and_exports_a_number(model, tmp_path):
    edges, features, y = made()
    graph = pg.Graph.from_arrays(edges, features, y)
    assert model.fit(graph).score(graph) > (0.6 if model.name == "gat" else 0.8)
    answers = np.column_stack([model.predict(graph), model.predict_interval(graph)])
    model.save(tmp_path / "model")
    for other in (pg.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(other.predict_interval(graph), answers[:, 1:], atol=1e-3)
    why = model.explain(graph, 7)
    total = sum(each.contribution for each in why.features) + why.bias
    assert total == pytest.approx(answers[7, 0], abs=1e-2)
    model.export(tmp_path / "served")
    served = serve(tmp_path / "served", graph, edges, np.ones(len(edges), np.float32))
    np.testing.assert_allclose(served, answers, atol=1e-2)


@pytest.mark.parametrize("tail", [False, True])
def test_intervals_cover_nine_in_ten_and_a_long_tail_trains_well(tail, tmp_path):
    edges, features, y = made(8000)
    y = np.exp(y / 5) if tail else y
    graph = pg.Graph.from_arrays(edges, features, y)
    model, test = pg.SGC().fit(graph), graph.split.test
    low, high = model.predict_interval(graph, test).T
    assert 0.87 < np.mean((low <= y[test]) & (y[test] <= high)) < 0.93
    assert r2_score(np.log(y[test]), np.log(model.predict(graph, test))) > 0.85
    model.export(tmp_path / "served")
    served = serve(tmp_path / "served", graph, edges, np.ones(len(edges), np.float32))
    np.testing.assert_allclose(served[test, 1:], np.c_[low, high], 1e-3)


def test_the_unit_and_the_test_labels_have_no_say():
    edges, features, y = made()
    graph = pg.Graph.from_arrays(edges, features, y)
    expected = pg.SGC().fit(graph).predict_interval(graph)
    labels = 1000 * y
    labels[graph.split.test] = -1e9
    other = replace(graph, labels=labels)
    np.testing.assert_allclose(pg.SGC().fit(other).predict_interval(other), 1000 * expected, 1e-4)


def test_whole_measurements_are_a_question_and_numbered_classes_stay(tmp_path):
    saved(tmp_path, *frames(lambda y: y.round().astype(int)))
    assert "--task regression" in refusal(load_both, tmp_path, label="spend")
    assert load_both(tmp_path, label="spend", task="regression").regression
    assert load_both(tmp_path, label="spend", task="classification").num_classes > 20
    saved(tmp_path, *frames(lambda y: y.argsort() % 72))
    assert load_both(tmp_path, label="spend").num_classes == 72


def test_labels_as_people_write_them(tmp_path):
    nodes, edges = frames()
    expected = np.where(nodes["id"] < 3, np.nan, nodes["spend"])
    nodes["spend"] = ["", "N/A", "-999", *(str(y).replace(".", ",") for y in nodes["spend"][3:])]
    graph = load_both(saved(tmp_path, nodes[::-1], edges), label="spend")
    np.testing.assert_array_equal(graph.labels[::-1], expected)
    nodes.loc[9, "spend"] = "lots"
    assert "'lots'" in refusal(load_both, saved(tmp_path, nodes, edges), label="spend")


def test_the_label_in_another_unit_is_left_out(tmp_path):
    nodes, edges = frames()
    nodes["logarithm"] = np.log(nodes["spend"]).round(2)
    graph = load_both(saved(tmp_path, nodes, edges), label="spend")
    assert graph.feature_names == tuple("abcd")


def test_the_commands_on_tables_and_a_store(tmp_path, capsys):
    data = str(saved(tmp_path / "data", *frames(lambda y: y.round().astype(int))))
    run, store, out = (str(tmp_path / name) for name in ("run", "store", "out.csv"))
    options = ["--label", "spend", "--task", "regression"]
    assert main(["inspect", data, *options]) == 0
    assert main(["convert", data, *options, "--out", store]) == 0
    assert main(["train", store, "--memory", "4G", "--out", run]) == 0
    assert main(["predict", run, data, "--out", out]) == 0
    ours, trained = pd.read_csv(out), pd.read_csv(f"{run}/predictions.csv")
    assert list(ours) == ["id", "value", "low", "high"]
    np.testing.assert_allclose(ours, trained, atol=1e-3)
    assert "MAE of a constant" in (tmp_path / "run" / "report.html").read_text()
    capsys.readouterr()
    assert main(["explain", run, data, "--node", "7", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["predicted"] == pytest.approx(ours["value"][7])


def test_a_wild_label_and_a_mark_beside_negative_labels_do_no_harm():
    edges, features, y = made()
    y -= 50
    y[:40], y[50] = -999, 9999999
    graph = pg.Graph.from_arrays(edges, features, y, train=range(300), test=range(300, 500))
    assert len(graph.split.train) == 260
    assert pg.SGC(hops=0).fit(graph).score(graph) > 0.93


def test_one_decimal_after_a_comma_is_a_number(tmp_path):
    saved(tmp_path, *frames(lambda y: [f"{each / 10:.1f}".replace(".", ",") for each in y]))
    assert load_both(tmp_path, label="spend").regression
