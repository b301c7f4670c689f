"""The default's choice, rare classes, the verdict, and `evaluate`."""

import ast
import json
import re
from dataclasses import replace
from pathlib import Path
from string import Formatter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reading import refusal
from sklearn import metrics as reference
from test_auto import planted
from test_trees import only_labels_tell

import paddle_gnn as pg
from paddle_gnn._runtime.chinese import CHINESE
from paddle_gnn.catalog import MODELS, model_class
from paddle_gnn.cli import main
from paddle_gnn.models.settings import SETTINGS
from paddle_gnn.search import default
from paddle_gnn.training.measures import TITLES, Measure, Scored, standard_error


def frauds(nodes=3000, seed=0):
    """Only ``amount`` tells the rare class, and the edges are random."""
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(nodes) < 0.06
    table = pd.DataFrame(rng.normal(size=(nodes, 3)), columns=["age", "amount", "height"])
    table["amount"] += 2.2 * is_fraud
    table = table.assign(
        id=[f"n{n}" for n in range(nodes)], label=np.where(is_fraud, "fraud", "ok")
    )
    ends = table["id"].to_numpy()[rng.integers(0, nodes, (5 * nodes, 2))]
    return table, pd.DataFrame(ends, columns=["source", "target"])


@pytest.fixture(scope="module")
def fraud():
    return pg.load(**dict(zip(("nodes", "edges"), frauds())), quiet=True)


def written(folder, nodes, edges):
    folder.mkdir(exist_ok=True)
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    return str(folder)


def test_the_default_keeps_sgc_where_it_does_well_and_is_repeatable(fraud, monkeypatch):
    graph = planted()
    model = pg.fit(graph)
    assert repr(model) == "SGC()" and len(model.leaderboard) > 3
    np.testing.assert_array_equal(model.logits(graph), pg.SGC().fit(graph).logits(graph))

    chosen = pg.fit(fraud)
    assert repr(chosen) != "SGC()" and any("clearly better" in note for note in chosen.notes)
    clock = iter(range(0, 10**9, 100))
    monkeypatch.setattr("time.perf_counter", lambda: next(clock))
    np.testing.assert_array_equal(pg.fit(fraud).logits(fraud), chosen.logits(fraud))
    assert "pg.SGC" in refusal(pg.fit, graph, hops=3)


def test_on_noise_the_default_gives_the_commonest_class():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 2000, p=[0.5, 0.25, 0.25])
    features = sp.random(2000, 3000, 0.01, "csr", random_state=0, data_rvs=np.ones)
    graph = pg.Graph.from_arrays(rng.integers(0, 2000, (2000, 2)), features, labels).with_split(0.1)
    assert pg.SGC().fit(graph).score(graph) < 0.46 and set(pg.fit(graph).predict(graph)) == {0}


def test_a_large_graph_gets_the_rivals_that_fit(fraud, monkeypatch):
    monkeypatch.setattr(default, "_MOST_PRODUCTS", 0)
    assert sorted(row["model"][:3] for row in pg.fit(fraud).leaderboard) == ["SGC", "SGC", "Tre"]
    monkeypatch.setattr(default, "_MOST_LEAVES", 0)
    assert repr(model := pg.fit(fraud)) == "SGC()" and "too large" in model.notes[-1]


def test_rows_of_many_words_train_under_the_papers_settings():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 4
    words = rng.random((600, 800)) < 0.3 + 0.05 * (np.arange(800) % 4 == labels[:, None])
    edges = np.c_[np.arange(600), (np.arange(600) + 4) % 600]
    graph = pg.Graph.from_arrays(edges, sp.csr_array(words * 1.0), labels)
    model = pg.GCN(hidden=16, lr=0.01, weight_decay=5e-4).fit(graph)
    assert model.encoder.scaling == "row" and model.score(graph) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_measures_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth, probabilities = rng.integers(0, 3, 200), rng.dirichlet([1, 1, 1], 200)
    scored = Scored(truth, probabilities.argmax(axis=1), probabilities)
    expected = {
        Measure("macro_f1"): reference.f1_score(truth, scored.predicted, average="macro"),
        Measure("roc_auc"): reference.roc_auc_score(truth, probabilities, multi_class="ovr"),
        Measure("average_precision", 2): reference.average_precision_score(
            truth == 2, probabilities[:, 2]
        ),
    }
    for measure, value in expected.items():
        assert measure.of(scored) == pytest.approx(value)
    values = rng.normal(size=3000)
    assert standard_error(lambda rows: values[rows].mean(), 3000) == pytest.approx(0.018, 0.4)
    assert set(TITLES) == set(SETTINGS["metric"].choices)


def test_a_threshold_finds_cases_and_meets_what_was_asked(fraud):
    def figures(**settings):
        labels = pg.SGC(hops=0, **settings).fit(fraud).predict(fraud, val := fraud.split.val)
        pair = fraud.labels[val] == 0, labels == "fraud"
        return reference.precision_score(*pair), reference.recall_score(*pair)

    (precision, recall), plain = figures(), figures(metric="accuracy")
    assert 1 / precision + 1 / recall <= 1 / plain[0] + 1 / plain[1]
    assert 0.9 <= figures(recall=0.9)[1] < 0.95 and 0.3 <= figures(precision=0.3)[0] < 0.5
    assert "one of them" in refusal(pg.SGC, precision=0.5, recall=0.5)
    assert "no such class" in refusal(pg.SGC(recall=0.5).fit, planted())
    assert "Choose one of accuracy" in refusal(pg.SGC(metric="r2").fit, fraud)


def test_without_validation_nodes_it_flags_about_the_usual_share(fraud):
    graph = fraud.with_split(0.5, 0)
    assert np.mean(pg.SGC().fit(graph).predict(graph) == "fraud") == pytest.approx(0.06, abs=0.015)


def test_the_verdict_says_what_the_graph_adds_and_what_matters(fraud):
    graph = planted(900)
    found = pg.verdict(pg.SGC().fit(graph), graph)
    assert found.low < found.value <= found.high and found.baseline == pytest.approx(1 / 3)
    assert found.graph_helps and 0.45 < found.columns_alone < 0.75
    assert set([*found.columns][:3]) == {"feature 0", "feature 1", "feature 2"}

    for model, helps in ((pg.SGC(), False), (pg.SIGN(), None), (pg.Trees(), None)):
        found = pg.verdict(model.fit(fraud), fraud)
        assert (found.measure, found.sought, found.graph_helps) == (
            "average_precision",
            "fraud",
            helps,
        )
        assert found.columns["amount"] > 0.8


@pytest.mark.parametrize("name", MODELS)
def test_with_shuffled_labels_the_verdict_says_that_nothing_was_learned(name):
    graph = planted(900)
    graph = replace(graph, labels=np.random.default_rng(1).permutation(graph.labels))
    model = model_class(name)(**{"trials": 4} if name == "auto" else {"epochs": 30})
    found = pg.verdict(model.fit(graph), graph)
    assert found.low < found.baseline and found.high > 1 / 3
    assert "no better than the baseline" in str(found) and not found.columns


def test_the_command_leads_with_the_verdict_and_evaluates_later_labels(tmp_path, capsys):
    nodes, edges = frauds()
    run, early = str(tmp_path / "run"), nodes.assign(label=nodes["label"][:2000])
    assert main(["train", written(tmp_path / "data", early, edges), "--out", run]) == 0
    assert capsys.readouterr().out.startswith("On 400 test nodes, the average precision for the")
    predictions = pd.read_csv(tmp_path / "run" / "predictions.csv")
    assert list(predictions) == ["id", "label", "probability", "probability_fraud"]
    cut, scores = pg.load_model(run).threshold.probability, predictions["probability_fraud"]
    assert ((predictions["label"] == "fraud") == (scores >= cut)).all()
    assert "Top of the ranking" in (tmp_path / "run" / "report.html").read_text("utf-8")

    assert main(["evaluate", run, written(tmp_path / "later", nodes, edges), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["verdict"]
    new = np.union1d(pg.load(tmp_path / "data", quiet=True).split.test, np.arange(2000, 3000))
    expected = reference.average_precision_score(nodes["label"][new] == "fraud", scores[new])
    assert (found["nodes"], found["value"]) == (1400, pytest.approx(expected, abs=1e-3))

    nodes, edges = frauds(seed=1)
    other = written(
        tmp_path / "other", nodes.replace("n", "m", regex=True), edges.replace("n", "m", regex=True)
    )
    assert main(["evaluate", run, other, "--lang", "zh", "--report", str(tmp_path / "r.html")]) == 0
    assert re.match(r"在 3,000 个测试节点上.*只用各列", capsys.readouterr().out, re.DOTALL)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert '<html lang="zh">' in page and not re.search(r"<h2>[A-Za-z]", page)
    written(tmp_path / "other", nodes.drop(columns="label"), edges)
    assert main(["evaluate", run, other]) == 2 and "no labels" in capsys.readouterr().err


def test_the_verdict_names_smoothing_unknown_classes_and_a_model_without_the_graph():
    graph = only_labels_tell()
    found = pg.verdict(pg.SGC(hops=0, smooth=True).fit(graph), graph)
    assert next(iter(found.columns)) == "known labels"
    graph = planted(neighbours="any")
    named = replace(graph, classes=np.array(["art", "law", "sport"]))
    later = replace(graph, classes=np.array(["Art", "LAW", "music"]))
    found = pg.verdict(pg.SGC(hops=0).fit(named), later)
    assert found.unknown == 20 and "never learned" in str(found) and "not the graph" in str(found)


def test_a_model_keyword_means_sgc_and_a_seed_does_not(tmp_path, capsys):
    data = written(tmp_path / "data", *frauds())
    for words, is_chosen in ((["--hops", "2"], False), (["--seed", "1", "--runs", "2"], True)):
        assert main(["train", data, "--json", *words]) == 0
        assert ("leaderboard" in json.loads(capsys.readouterr().out)) == is_chosen


def test_every_sentence_has_its_chinese():
    said = set()
    for path in Path(pg.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "say":
                said |= {node.args[0].value} if isinstance(node.args[0], ast.Constant) else set()
    assert len(said) > 40 and not said - CHINESE.keys()

    def blanks(phrase):
        return {name for _, name, *_ in Formatter().parse(phrase)} - {None}

    assert all(blanks(english) == blanks(chinese) for english, chinese in CHINESE.items())
