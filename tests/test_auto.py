from dataclasses import replace

import numpy as np
import pytest

import paddle_gnn as pg
from paddle_gnn.cli import main
from paddle_gnn.search.ensemble import Scorer
from paddle_gnn.search.folds import Fold, make_folds, with_pseudo_labels
from paddle_gnn.search.tuning import Budget
from paddle_gnn.training.measures import Measure
from paddle_gnn.training.tasks import Multiclass


def planted(nodes=300, neighbours="alike", seed=0, multilabel=False):
    """Three classes with weak features. Neighbours are of the same class, or of any."""
    rng = np.random.default_rng(seed)
    labels = np.arange(nodes) % 3
    sources = rng.integers(0, nodes, 5 * nodes)
    step = 3 if neighbours == "alike" else 1
    targets = (sources + step * rng.integers(1, nodes // 3, len(sources))) % nodes
    signal = 1.0 if neighbours == "alike" else 3.0
    features = rng.normal(size=(nodes, 8)) + signal * np.eye(3, 8)[labels]
    if multilabel:
        labels = np.column_stack([np.eye(3)[labels], labels > 0])
    return pg.Graph.from_arrays(np.column_stack([sources, targets]), features, labels)


@pytest.fixture(scope="module")
def few_labels():
    return planted(1500).with_split(10, 140)


@pytest.fixture(scope="module")
def searched(few_labels):
    return pg.Auto(trials=16).fit(few_labels)


def test_the_leaderboard_shows_whether_the_graph_helps(searched, few_labels):
    def accuracy_of(model, name):
        return max(row["accuracy"] for row in model.leaderboard if row["model"].startswith(name))

    assert accuracy_of(searched, "SGC") > accuracy_of(searched, "MLP") + 0.2
    assert searched.score(few_labels) > 0.95
    assert any("self-trained" in row["model"] for row in searched.leaderboard)
    assert sum(row["weight"] for row in searched.leaderboard) == pytest.approx(1)

    unrelated = planted(neighbours="any")
    model = pg.Auto(trials=3).fit(unrelated)
    assert accuracy_of(model, "MLP") > accuracy_of(model, "SGC") + 0.2
    assert model.score(unrelated) > 0.9


def test_test_labels_change_no_prediction(searched, few_labels):
    labels = few_labels.labels.copy()
    labels[few_labels.split.test] = (labels[few_labels.split.test] + 1) % 3
    changed = replace(few_labels, labels=labels)
    found = pg.Auto(trials=16).fit(changed).predict_proba(changed)
    np.testing.assert_array_equal(found, searched.predict_proba(few_labels))


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize("multilabel", [False, True])
def test_it_saves_loads_and_predicts(tmp_path, refit, multilabel):
    graph = planted(multilabel=multilabel)
    model = pg.Auto(trials=4, refit=refit).fit(graph)
    assert model.score(graph) > 0.9
    model.save(tmp_path / "model")
    loaded = pg.load_model(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(graph), model.predict_proba(graph), atol=1e-4)
    assert loaded.leaderboard == model.leaderboard
    other = planted(150, seed=1, multilabel=multilabel)
    assert loaded.score(other) > 0.85


def test_without_validation_nodes_it_cross_validates_and_trains_on_all():
    graph = planted().with_split(0.5, 0)
    model = pg.Auto(trials=3).fit(graph)
    assert "150 held-out nodes in 5 folds" in model.describe()["search"]
    assert model.score(graph) > 0.9


def test_two_labels_need_no_search():
    edges = [[0, 1], [1, 2], [2, 0], [3, 4], [4, 5], [5, 3]]
    graph = pg.Graph.from_arrays(edges, labels=["a", "", "", "b", "", ""])
    assert pg.Auto().fit(graph).predict(graph).tolist() == list("aaabbb")


def test_a_spent_budget_still_gives_sgc_and_the_mlp(monkeypatch, few_labels):
    monkeypatch.setattr(Budget, "left", -1.0)
    model = pg.Auto().fit(few_labels)
    assert [row["model"][:3] for row in model.leaderboard] == ["SGC", "MLP"]


@pytest.mark.parametrize("sizes", [(0.6, 0.2), (0.5, 0), (5, 30), (0.7, 1), (10, 90)])
def test_folds_hold_out_labelled_nodes_and_hide_the_test_labels(sizes):
    graph = planted().with_split(*sizes)
    pool = np.union1d(graph.split.train, graph.split.val)
    folds = make_folds(graph, np.random.default_rng(0))
    assert len(folds) > 1
    for fold in folds:
        np.testing.assert_array_equal(np.sort(np.append(fold.train, fold.held)), pool)
        assert np.all(fold.labels[graph.split.test] == -1)
        assert set(fold.labels[fold.train]) == {0, 1, 2}


def test_pseudo_labels_keep_real_ones_and_ignore_held_out_ones():
    beliefs = np.array([[0.9, 0.1], [0.8, 0.2], [0.6, 0.4], [0.55, 0.45], [0.1, 0.9], [0.4, 0.6]])
    fold = Fold(np.array([3]), np.array([0]), np.array([1, -1, -1, 1, -1, -1]))
    taught = with_pseudo_labels(fold, beliefs, 0.5)
    assert taught.train.tolist() == [0, 1, 3, 4]
    assert taught.labels[taught.train].tolist() == [0, 0, 1, 1]


def test_an_average_takes_models_that_mend_each_other():
    judge = Scorer(Multiclass(2), np.array([0, 1]), Measure("accuracy"))
    first, second, wrong = np.array(
        [[[1, 0], [0.6, 0.4]], [[0.4, 0.6], [0, 1]], [[0, 1], [1, 0]]], np.float32
    )
    assert judge.loss(first) == pytest.approx(np.square(first - np.eye(2)).sum() / 2)
    assert judge.ensemble_weights([first, second, wrong], start=1) == {0: 0.5, 1: 0.5}


@pytest.mark.parametrize("multilabel", [False, True])
def test_balanced_weights_still_find_a_rare_class_after_the_search(multilabel):
    rng = np.random.default_rng(0)
    rare = rng.random(2000) < 0.05
    features = rng.normal(size=(2000, 6)) + 0.6 * rare[:, None]
    labels = (
        np.column_stack([rare, features[:, 0] > 0, features[:, 0] <= 0]) if multilabel else rare
    )
    graph = pg.Graph.from_arrays(rng.integers(0, 2000, (4000, 2)), features, labels.astype(int))
    found = pg.Auto(trials=4, class_weight="balanced").fit(graph).predict(graph)
    test = graph.split.test
    assert (found[:, 0] if multilabel else found)[test[rare[test]]].mean() > 0.5


def test_refit_uses_the_validation_labels_where_there_is_no_search():
    graph = pg.Graph.from_arrays([[0, 1]], np.eye(4), list("aabc"), train=[0, 2], val=[3])
    assert pg.Auto().fit(graph).predict(graph)[3] != "c"
    assert pg.Auto(refit=True).fit(graph).predict(graph)[3] == "c"


def test_asking_for_a_history_says_that_a_search_has_none(capsys):
    command = ["train", "--model", "auto", "--trials", "2"]
    assert main([*command, "--history"]) == 2 and "no curves" in capsys.readouterr().err
    assert main(command) == 0 and "held out   loss" in capsys.readouterr().out
