"""Baselines, rare classes and calibration."""

import json
from itertools import product

import dense
import numpy as np
import pytest
from reading import write

import paddle_gnn as pg
from paddle_gnn.cli import main
from paddle_gnn.training import metrics
from paddle_gnn.training.calibration import fit_calibration
from paddle_gnn.training.tasks import Multiclass


def test_the_baseline_is_the_best_constant_answer_on_the_scored_nodes():
    labels = np.r_[np.arange(30) % 3, [2] * 70, [0] * 20, [1] * 30]
    graph = dense.communities(labels=labels, train=range(30), test=range(30, 150))
    assert pg.SGC().fit(graph).evaluate(graph)["majority_baseline"] == 70 / 120
    truth = (np.random.default_rng(0).random((50, 4)) < [0.1, 0.7, 0.5, 0.2]).astype(np.int8)
    answers = (np.tile(np.int8(answer), (50, 1)) for answer in product([0, 1], repeat=4))
    best = max(metrics.accuracy(truth, answer) for answer in answers)
    assert metrics.majority_baseline(truth) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_the_area_under_the_steps(seed):
    rng = np.random.default_rng(seed)
    positive, scores = rng.random(80) < 0.2, rng.integers(0, 12, 80) / 12
    area = sum(
        positive[scores >= level].mean() * positive[scores == level].sum() / positive.sum()
        for level in set(scores)
    )
    assert metrics.average_precision(positive, scores) == pytest.approx(area)


@pytest.mark.parametrize(("signal", "found"), [(0, 0), (9, 8)])
def test_a_rare_class_leads_the_output(tmp_path, capsys, signal, found):
    rng, rare = np.random.default_rng(0), np.arange(1000) % 25 == 0
    values = rng.normal(size=1000) + signal * rare
    rows = [f"{n},{'fraud' if rare[n] else 'ok'},{values[n]:.3f}\n" for n in range(1000)]
    data = write(tmp_path, nodes_csv="id,label,x\n" + "".join(rows), edges_csv="src,dst\n1,2\n")
    assert main(["train", str(data), "--out", str(tmp_path / "run")]) == 0
    texts = capsys.readouterr().out, (tmp_path / "run" / "report.html").read_text("utf-8")
    for text in texts:
        assert text.index("average precision") < text.index("accuracy")
        assert f"finds {found} of the 8 nodes of the class fraud" in text
    result = json.loads((tmp_path / "run" / "metrics.json").read_bytes())
    assert result["evaluation"]["rare_class"]["baseline"] == 0.04 and result["test_accuracy"] > 0.9


def test_even_classes_have_no_rare_one():
    graph = dense.communities()
    assert pg.SGC().fit(graph).evaluate(graph)["rare_class"] is None


def test_many_classes_with_wrong_labels_are_calibrated(tmp_path):
    sizes = "--num-nodes 24000 --num-edges 200000 --num-features 32 --num-classes 172"
    shares = "--train-share 0.2 --val-share 0.5"
    assert main(["generate", *f"{sizes} {shares}".split(), "--out", str(tmp_path / "s")]) == 0
    graph = pg.load(tmp_path / "s", quiet=True)
    model = pg.SGC().fit(graph)
    assert model.evaluate(graph)["calibration_error"] < 0.03
    probabilities = model.predict_proba(graph)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(graph))
    assert model.explain(graph, 5).probability == pytest.approx(probabilities[5].max(), abs=1e-4)
    model.save(tmp_path / "model")
    assert pg.load_model(tmp_path / "model").label_noise == model.label_noise > 0.1


@pytest.mark.parametrize("noise", [0, 0.2])
def test_calibration_finds_the_truth_whatever_the_order_of_the_rows(noise):
    rng = np.random.default_rng(0)
    logits = 12 * rng.normal(size=(20_000, 40)).astype(np.float32)
    labels = (logits / 2 + rng.gumbel(size=logits.shape)).argmax(axis=1)
    labels = np.where(rng.random(len(labels)) < noise, rng.integers(0, 40, len(labels)), labels)
    fitted = fit_calibration(Multiclass(40), logits, labels)
    assert fitted == pytest.approx((2, noise), rel=0.1)
    order = labels.argsort()
    assert fit_calibration(Multiclass(40), logits[order], labels[order]) == pytest.approx(
        fitted, rel=1e-3
    )
