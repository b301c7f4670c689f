"""Metrics, calibration and Correct and Smooth, against their definitions."""

from dataclasses import replace

import dense
import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as oracle

import paddle_gnn as pg
from paddle_gnn.training import calibration, metrics
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.smoothing import Smoothing
from paddle_gnn.training.tasks import Multiclass, Multilabel


def fit_temperature(logits, labels):
    task = (Multiclass if labels.ndim == 1 else Multilabel)(logits.shape[1])
    return calibration.fit_temperature(task, logits, labels)


@pytest.mark.parametrize("seed", range(8))
def test_figures_are_scikit_learns(seed):
    rng, count = np.random.default_rng(seed), 2 + seed % 3
    truth = rng.choice(count, 400, p=[0.06, *[0.94 / (count - 1)] * (count - 1)])
    probabilities = dense.softmax(np.round(rng.normal(size=(400, count)) + np.eye(count)[truth], 1))
    predicted = probabilities.argmax(axis=1)
    figures = metrics.evaluation(truth, predicted, probabilities, list(range(count)))
    assert figures["accuracy"] == oracle.accuracy_score(truth, predicted)
    assert figures["macro_f1"] == pytest.approx(oracle.f1_score(truth, predicted, average="macro"))
    assert figures["confusion"] == oracle.confusion_matrix(truth, predicted).tolist()
    found = [
        [row[k] for row in figures["per_class"]] for k in ("precision", "recall", "f1", "support")
    ]
    np.testing.assert_allclose(found, oracle.precision_recall_fscore_support(truth, predicted))
    rare = truth == 0, probabilities[:, 0]
    assert metrics.average_precision(*rare) == pytest.approx(oracle.average_precision_score(*rare))
    assert metrics.roc_auc(*rare) == pytest.approx(oracle.roc_auc_score(*rare))
    assert metrics.roc_auc(np.ones(400, bool), rare[1]) is None

    truth, predicted = (rng.random((2, 400, 5)) < 0.3).astype(np.int8)
    figures = metrics.evaluation(truth, predicted, rng.random((400, 5)), list(range(5)))
    for average in ("micro", "macro"):
        expected = oracle.f1_score(truth, predicted, average=average)
        assert figures[f"{average}_f1"] == pytest.approx(expected)


def test_a_worked_example():
    truth, predicted = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 0, 0])
    probabilities = np.where(np.eye(4)[predicted], 0.7, 0.1)
    figures = metrics.evaluation(truth, predicted, probabilities, list("abcd"))
    assert figures["accuracy"] == 0.5 and figures["majority_baseline"] == 0.5
    assert figures["confusion"] == [[2, 1, 0, 0], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    assert [(row["precision"], row["recall"], row["support"]) for row in figures["per_class"]] == [
        (0.5, 2 / 3, 3),
        (0.5, 0.5, 2),
        (None, 0, 1),
        (None, None, 0),
    ]
    assert figures["macro_f1"] == pytest.approx((4 / 7 + 1 / 2 + 0) / 3)
    assert figures["calibration_error"] == pytest.approx(0.2)


def test_errors_in_different_bins_do_not_cancel():
    probabilities = np.repeat([[0.9, 0.1], [0.55, 0.45]], [30, 10], axis=0)
    truth = np.repeat([0, 1, 0], [21, 9, 10])
    error = metrics.calibration_error(metrics.reliability(truth, probabilities))
    assert error == pytest.approx(0.75 * 0.2 + 0.25 * 0.45)


@pytest.mark.parametrize("temperature", [0.05, 0.5, 1, 8])
def test_the_true_temperature_is_found(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (8000, 4))
    one = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    several = (rng.random(logits.shape) < expit(logits)).astype(np.int8)
    scaled = (logits * temperature).astype(np.float32)
    assert fit_temperature(scaled + 3, one) == pytest.approx(temperature, rel=0.06)
    assert fit_temperature(scaled, several) == pytest.approx(temperature, rel=0.06)


def test_calibration_at_the_extremes():
    labels = np.arange(30) % 3
    right = np.eye(3, dtype=np.float32)[labels]
    assert fit_temperature(right[:5], labels[:5]) == 1
    assert 0.9 < dense.softmax(right / fit_temperature(right, labels)).max() < 0.999
    assert dense.softmax(-right / fit_temperature(-right, labels)).max() < 0.4
    assert 0 < fit_temperature(0 * right, labels) < np.inf


def test_a_few_mistakes_rule_out_certainty():
    labels = np.arange(300) % 3
    logits = np.eye(3, dtype=np.float32)[labels] * np.linspace(0.01, 5, 300, dtype="f")[:, None]
    labels[-3:] = (labels[-3:] + 1) % 3
    assert dense.softmax(logits / fit_temperature(logits, labels)).max(axis=1).mean() < 0.995


def test_calibration_mends_a_timid_model_and_changes_no_label():
    graph = dense.communities(nodes=900)
    timid, mended = (pg.SGC(weight_decay=1, calibrate=on).fit(graph) for on in (False, True))
    np.testing.assert_array_equal(timid.predict(graph), mended.predict(graph))
    before, after = (model.evaluate(graph)["calibration_error"] for model in (timid, mended))
    assert timid.temperature == 1 and after < 0.1 < before


def test_smoothing_is_personalised_pagerank(awkward):
    logits = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    nodes, a = awkward.split.train, dense.a_hat(awkward)
    beliefs = dense.softmax(logits)
    beliefs[nodes] = np.eye(3)[awkward.labels[nodes]]
    spread = beliefs
    for _ in range(4):
        spread = 0.7 * a @ spread + 0.3 * beliefs
    known = KnownLabels.of(Multiclass(3), nodes, awkward.labels[nodes], awkward.num_nodes)
    found = Smoothing(0, 0.7, 4).apply(Multiclass(3), awkward, logits, known)
    np.testing.assert_allclose(np.exp(found), spread / spread.sum(1, keepdims=True), atol=1e-5)


def test_correcting_moves_the_neighbours_of_a_mistake():
    graph = pg.Graph.from_arrays([[0, 1], [2, 3]])
    logits = np.log(np.full((4, 2), [0.8, 0.2], np.float32))
    known = KnownLabels.of(Multiclass(2), np.array([0]), np.array([1]), graph.num_nodes)
    found = Smoothing(1, 0).apply(Multiclass(2), graph, logits, known)
    np.testing.assert_allclose(np.exp(found[:, 1]), [1, 1, 0.2, 0.2], atol=1e-4)


def test_smoothing_helps_and_reads_training_labels_only():
    graph = dense.communities(nodes=300)
    model = pg.MLP(epochs=20, smooth=True).fit(graph)
    assert model.score(graph) > pg.MLP(epochs=20).fit(graph).score(graph) + 0.05
    labels = np.zeros_like(graph.labels)
    labels[graph.split.train] = graph.labels[graph.split.train]
    np.testing.assert_array_equal(model.logits(graph), model.logits(replace(graph, labels=labels)))
    assert np.isfinite(model.predict_proba(dense.communities(labels=None))).all()
