"""A model knows the nodes that it learned from, and test labels never reach it."""

import gc
import json
import weakref
from dataclasses import replace
from datetime import date
from pathlib import Path

import dense
import numpy as np
import pytest
import scipy.sparse as sp
from pyarrow import csv
from reading import refusal, write

import paddle_gnn as pg
from paddle_gnn.catalog import MODELS, model_class
from paddle_gnn.cli import main
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.models.provenance import node_keys
from paddle_gnn.models.provenance import record as provenance
from paddle_gnn.report import plots
from paddle_gnn.report.page import write_report
from paddle_gnn.training.smoothing import Smoothing

N = 400


def arrays(seed=0, nodes=N, kind="amounts"):
    """Edges, features and labels that a model can learn by heart far better than predict."""
    rng = np.random.default_rng(seed)
    labels = np.arange(nodes) % 3
    sources = rng.integers(0, nodes, 3 * nodes)
    edges = np.c_[sources, (sources + rng.choice([3, 6, 9, 12, 31, 50], len(sources))) % nodes]
    features = {
        "amounts": rng.normal(size=(nodes, 24)).round(2) + 0.3 * (np.arange(24) == labels[:, None]),
        "flags": rng.random((nodes, 3)) < 0.5,
        "none": np.empty((nodes, 0)),
    }[kind]
    return edges, features.astype(np.float32), labels


def build(data, rows=None, ids=None, **keywords):
    """The graph of these ``rows``, in their order."""
    edges, features, labels = data
    rows = np.arange(len(labels)) if rows is None else rows
    place = np.full(len(labels), -1)
    place[rows] = np.arange(len(rows))
    edges = place[edges][(place[edges] >= 0).all(axis=1)]
    ids = None if ids is None else np.asarray(ids)[rows]
    return pg.Graph.from_arrays(edges, features[rows], labels[rows], ids=ids, **keywords)


def tables(folder, data, rows, name="user-{}".format):
    edges, features, labels = data
    header = ",".join(["id", "label", *(f"x{n}" for n in range(features.shape[1]))])
    lines = [",".join([name(n), "abc"[labels[n]], *map(str, features[n])]) for n in rows]
    links = [f"{name(a)},{name(b)}" for a, b in edges[np.isin(edges, rows).all(axis=1)]]
    texts = {"nodes_csv": [header, *lines], "edges_csv": ["source,target", *links]}
    return write(folder, **{file: "\n".join(text) + "\n" for file, text in texts.items()})


def reloaded(model, folder):
    model.save(folder / "model")
    return pg.load_model(folder / "model")


def learned(graph):
    return np.r_[graph.split.train, graph.split.val]


SHUFFLED = np.random.default_rng(1).permutation(N)
NAMES = np.array([f"user-{n}" for n in range(N + 50)])


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("name", ["user-{}".format, str])
def test_the_same_tables_in_another_order_give_the_same_figures(tmp_path, name, stored):
    graph = pg.load(tables(tmp_path / "a", arrays(), range(N), name), quiet=True)
    model = reloaded(pg.MLP(epochs=60).fit(graph), tmp_path)
    source = tables(tmp_path / "b", arrays(), SHUFFLED, name)
    if stored:
        assert main(["convert", str(source), "--out", str(source := tmp_path / "store")]) == 0
    other = pg.load(source, split_seed=5, quiet=True)
    assert model.score(graph, "train") > model.score(graph) + 0.3
    for part in ("val", "test"):
        assert model.score(other, part) == model.score(graph, part)
    barred = np.isin(other.node_ids(other.split.test), graph.node_ids(learned(graph)))
    assert model.evaluate(other)["left_out"] == barred.sum() > 0
    assert model.evaluate(graph)["left_out"] == 0


@pytest.mark.parametrize("kind", ["amounts", "flags", "none"])
@pytest.mark.parametrize("change", ["added", "removed", "text", "unit", "edges"])
def test_ids_find_the_learned_nodes_in_changed_data(kind, change):
    edges, features, labels = data = arrays(nodes=N + 50, kind=kind)
    numbers = 7 * np.arange(N + 50)
    graph = build(data, np.arange(N), numbers)
    rows = {"added": np.arange(N + 50)[::-1], "removed": SHUFFLED[250:]}.get(change, SHUFFLED)
    if change == "unit":
        data = edges, features * 1000, labels
    if change == "edges" and kind != "none":
        data = arrays(9, N + 50)[0], features, labels
    ids = numbers.astype(str) if change == "text" else numbers
    other = build(data, rows, ids, test=np.arange(len(rows)))
    scored = pg.SGC().fit(graph).scored_nodes(other, "test").nodes
    assert set(rows[scored]) == set(rows) - set(learned(graph))


@pytest.mark.parametrize("kind", ["amounts", "flags", "none"])
def test_without_ids_a_permuted_copy_is_known_by_its_content(kind):
    data = arrays(kind=kind)
    graph = build(data)
    scored = pg.SGC().fit(graph).scored_nodes(build(data, SHUFFLED, test=range(N)), "test").nodes
    assert set(SHUFFLED[scored]) <= set(graph.split.test)
    assert len(scored) > 0.6 * len(graph.split.test)


@pytest.mark.parametrize("gone", [0, N // 2, N - 10])
def test_without_ids_a_removed_row_hides_none_of_those_after_it(gone):
    edges, features, labels = arrays()
    graph, rows = build((edges, features, labels)), np.delete(np.arange(N), gone)
    other = build((edges, sp.csr_array(features), labels), rows, test=range(N - 1))
    scored = pg.SGC().fit(graph).scored_nodes(other, "test").nodes
    assert set(rows[scored]) == set(graph.split.test) - {gone}


@pytest.mark.parametrize("labels", ["in turn", "in runs", "drawn", "rare"])
@pytest.mark.parametrize("kind", ["amounts", "flags", "none"])
def test_another_graph_with_the_same_ids_is_scored_in_full(kind, labels):
    def made(seed):
        edges, features, regular = arrays(seed, kind=kind)
        if labels.startswith("in"):
            return build((edges, features, np.sort(regular) if labels == "in runs" else regular))
        shares = [0.96, 0.04] if labels == "rare" else [0.4, 0.3, 0.3]
        drawn = np.random.default_rng([seed, 1]).choice(len(shares), N, p=shares)
        return build((edges, features, drawn), ids=NAMES)

    model = pg.SGC(smooth=True).fit(made(0))
    for seed in range(1, 9):
        other = made(seed).with_split(seed=seed)
        assert model.evaluate(other)["left_out"] == 0
        np.testing.assert_array_equal(model.known_nodes(other), other.split.train)


@pytest.mark.parametrize("ids", [NAMES, np.arange(N)])
@pytest.mark.parametrize("left", ["labels", "rare labels", "sorted labels", "a few rows"])
def test_ids_count_where_little_else_is_left(left, ids):
    rng = np.random.default_rng(2)
    edges, features, _ = arrays()
    labels = rng.choice(2, N, p=[0.97, 0.03] if left == "rare labels" else None)
    rows = labels.argsort() if left == "sorted labels" else np.arange(N)
    graph = build((edges, features, labels), rows, ids)
    later = features + 1
    if left == "a few rows":
        later[:20], labels = features[:20], rng.permutation(labels)
    other = build((edges[:100], later, labels), rows, ids, test=range(N))
    scored = pg.SGC().fit(graph).scored_nodes(other, "test").nodes
    np.testing.assert_array_equal(scored, graph.split.test)


@pytest.mark.parametrize("change", ["added", "removed"])
def test_columns_that_the_model_does_not_read_hide_no_node(tmp_path, change):
    edges, features, labels = arrays()
    names = [f"x{n}" for n in range(24)]
    remarks = {"remark": TextColumn(np.arange(N), NAMES[:N])}
    texts = remarks if change == "removed" else {}
    graph = build((edges, features, labels), feature_names=names, text_columns=texts)
    model = reloaded(pg.SGC().fit(graph), tmp_path)
    data = edges, np.c_[np.arange(N), features[:, ::-1]], labels
    columns = {"feature_names": ["row", *names[::-1]], "text_columns": {} if texts else remarks}
    scored = model.scored_nodes(build(data, SHUFFLED, NAMES, test=range(N), **columns), "test")
    assert set(SHUFFLED[scored.nodes]) == set(graph.split.test)


def test_a_large_record_hashes_the_content_of_a_few_nodes_only(monkeypatch):
    for name, value in {"_MOST_DESCRIBED": 100, "_FEW": 50, "_NODES_AT_ONCE": 64}.items():
        monkeypatch.setattr(provenance, name, value)
    monkeypatch.setattr(node_keys, "_CELLS_AT_ONCE", 500)
    graph = build(arrays(), ids=NAMES)
    model = pg.SGC().fit(graph)
    assert len(model.provenance.features) == 50
    assert model.score(build(arrays(), SHUFFLED, NAMES)) == model.score(graph)
    edges, features, labels = arrays(1)
    other = build((edges, features, labels[SHUFFLED]), SHUFFLED, NAMES)
    assert not model.evaluate(other)["left_out"]


def test_ids_that_differ_have_keys_that_differ():
    ids = ["7", "07", "7.0", "", "0", "00", "ab", "ba", "体育", "-7", "9" * 19, "9" * 30, "1a"]
    keys = node_keys.id_keys(pg.Graph.from_arrays([], ids=ids), np.arange(len(ids))).tolist()
    assert len(set(keys)) == len(ids) and (keys[0], keys[4], keys[10]) == (7, 0, int("9" * 19))


def test_figures_say_what_they_left_out_and_refuse_if_that_is_all(tmp_path, capsys):
    graph = build(arrays())
    model = pg.SGC().fit(graph)
    other = build(arrays(), test=np.r_[graph.split.test, learned(graph)[-9:]])
    assert model.score(other) == model.score(graph)
    assert "left out 9 of" in capsys.readouterr().err
    write_report(model, other, tmp_path / "report.html")
    assert "Left out 9 of" in (tmp_path / "report.html").read_text("utf-8")
    for plot in (plots.confusion, plots.per_class, plots.calibration):
        assert [each.get_text() for each in plot(model, other).texts] == ["without 9 learned nodes"]
    for ask in (model.score, model.evaluate):
        assert "none is left" in refusal(ask, build(arrays(), test=learned(graph)))


def test_validation_nodes_that_refit_trained_on_are_not_scored(tmp_path, capsys):
    graph = build(arrays())
    model = pg.Auto(trials=2, refit=True).fit(graph)
    assert "none is left" in refusal(model.score, graph, "val")
    data = str(tables(tmp_path, arrays(), range(N)))
    assert main(["train", data, "--model=auto", "--trials=2", "--refit", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["val_accuracy"] is None and result["test_accuracy"] > 0


def test_the_record_is_repeatable_private_and_holds_no_graph(tmp_path):
    graph = build(arrays(), ids=NAMES)
    model = pg.SGC().fit(graph)
    model.save(tmp_path / "a")
    pg.SGC().fit(build(arrays(), ids=NAMES)).save(tmp_path / "b")
    first, second = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in "ab")
    assert first.keys() == second.keys()
    for encoding in ("utf-8", "utf-32-le"):
        assert "user-".encode(encoding) not in b"".join(first.values())
    assert abs((date.fromisoformat(model.provenance.date) - date.today()).days) <= 1
    other = pg.SGC().fit(build(arrays(1), ids=NAMES)).provenance
    assert other.fingerprint != model.provenance.fingerprint
    assert not np.isin(other.ids, model.provenance.ids).any()
    alive, graph = weakref.ref(graph.adjacency), None
    gc.collect()
    assert alive() is None


def test_a_model_of_version_1_says_that_it_cannot_tell(tmp_path, capsys):
    kept = Path(__file__).parent / "models" / "version-1"
    model = reloaded(pg.load_model(kept / "sgc"), tmp_path)
    graph = pg.load(kept / "data", roles_hint=model.read_options, quiet=True)
    figures = model.evaluate(graph)
    assert figures["left_out"] is None and "cannot tell" in figures["note"]
    assert model.score(graph) == figures["accuracy"] and "cannot tell" in capsys.readouterr().err


@pytest.mark.parametrize("source", ["same", "sorted", "store"])
def test_predict_smooths_with_the_labels_that_train_used(tmp_path, source):
    data, run, out = tables(tmp_path / "same", arrays(), range(N)), tmp_path / "run", "p.csv"
    assert main(["train", str(data), "--train-size", "20", "--smooth", "--out", str(run)]) == 0
    tables(tmp_path / "sorted", arrays(), SHUFFLED)
    assert main(["convert", str(tmp_path / "sorted"), "--out", str(tmp_path / "store")]) == 0
    assert main(["predict", str(run), str(tmp_path / source), "--out", str(run / out)]) == 0
    first, second = (
        csv.read_csv(run / name).sort_by("id").to_pydict() for name in ("predictions.csv", out)
    )
    assert second.pop("probability") == pytest.approx(first.pop("probability"), abs=1e-4)
    assert first == second


@pytest.mark.parametrize("refit", [False, True])
def test_auto_smooths_with_the_labels_that_it_trained_on(monkeypatch, tmp_path, refit):
    always = lambda tuner, shares, held, first: (Smoothing(), held)  # noqa: E731
    monkeypatch.setattr("paddle_gnn.search.combining._choose_smoothing", always)
    graph = build(arrays()).with_split(20, 20)
    model = pg.Auto(trials=2, refit=refit).fit(graph)
    found = reloaded(model, tmp_path).predict_proba(build(arrays(), SHUFFLED))
    np.testing.assert_allclose(found, model.predict_proba(graph)[SHUFFLED], atol=1e-4)


def test_smoothing_adds_new_training_nodes_and_no_figure_counts_them():
    data = arrays(nodes=N + 50)
    graph = build(data, np.arange(N), NAMES)
    model = pg.SGC(smooth=True).fit(graph)
    grown = build(data, ids=NAMES).with_split(seed=3)
    known = model.known_nodes(grown)
    assert set(known) == {*graph.split.train, *grown.split.train[grown.split.train >= N]}
    for part in ("val", "test"):
        assert not np.isin(model.scored_nodes(grown, part).nodes, known).any()
    node = np.setdiff1d(graph.split.train, grown.split.train)[0]
    assert "own training label" in model.explain(grown, NAMES[node]).notes[-1]


def with_other_test_labels(labels, test, rng):
    """Shuffled, blank, and of a class that sorts first and that no other node has."""
    shuffled, blank, novel = labels.copy(), labels.copy(), labels.copy()
    shuffled[test] = labels[rng.permutation(test)]
    if labels.ndim == 1:
        blank[test], novel[test[::2]] = -1, 0
    else:
        blank[test], novel[test[::2], 0] = 0, 1
    return shuffled, blank, novel


@pytest.mark.parametrize("place", ["memory", "store", "blocks"])
@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_test_labels_never_affect_a_model(tmp_path, name, several, place, monkeypatch):
    monkeypatch.setattr("paddle_gnn.training.controller._UPDATES", 3)
    rng = np.random.default_rng([len(name), several, len(place)])
    labels = 1 + np.arange(150) % 3
    if several:
        labels = np.c_[labels == 0, labels != 1, labels != 2, labels == 3].astype(int)
    parts = dict(zip(("train", "val", "test"), np.split(rng.permutation(150), [60, 100])))
    settings = {"trials": 3, "refit": several} if name == "auto" else {"epochs": 6, "patience": 2}
    settings |= {"smooth": True} if name != "auto" and place != "blocks" else {}
    settings = {} if name == "trees" else settings
    found = []
    for index, each in enumerate([labels, *with_other_test_labels(labels, parts["test"], rng)]):
        graph = dense.communities(labels=each, **parts)
        if place != "memory":
            pg.convert(graph, out=tmp_path / str(index))
            graph = pg.load(tmp_path / str(index), memory="50G" if place == "blocks" else None)
        model = model_class(name)(class_weight="balanced", **settings).fit(graph)
        assert model.classes.tolist() == [1, 2, 3]
        found += [model.predict_proba(graph), model.predict_proba(replace(graph, name="again"))]
    for probabilities in found[2::2]:
        np.testing.assert_array_equal(probabilities, found[0])
    np.testing.assert_allclose(found[1::2], found[::2], atol=1e-4)


@pytest.mark.parametrize("several", [False, True])
def test_a_class_that_only_test_nodes_have_counts_as_missed(several):
    truth = np.eye(4, dtype=int)[np.arange(150) % 3]
    truth[:, 0] |= several
    truth[140:] = [0, 0, 0, 1]
    graph = dense.communities(
        labels=truth, train=range(80), val=range(80, 100), test=range(100, 150)
    )
    model = pg.SGC().fit(graph)
    chosen = model.predict(graph)[100:]
    chosen = np.pad(chosen, ((0, 0), (0, 1))) if several else np.eye(4, dtype=int)[chosen]
    expected = 2 * (chosen & truth[100:]).sum() / (chosen.sum() + truth[100:].sum())
    figures = model.evaluate(graph)
    assert model.score(graph) == figures["accuracy"] == pytest.approx(expected)
    assert [figures["per_class"][-1][key] for key in ("class", "recall", "support")] == [3, 0, 10]


@pytest.mark.parametrize("cell", ["2;10", "other", "2.5"])
@pytest.mark.parametrize("options", [["--smooth"], ["--model=auto", "--trials=2"]])
def test_test_labels_do_not_decide_the_kind_of_the_classes(tmp_path, capsys, cell, options):
    edges, features, labels = arrays(nodes=150)
    links = "source,target\n" + "".join(f"{a},{b}\n" for a, b in edges)
    found = []
    for name in ("plain", "odd"):
        cells = [cell if name == "odd" and n >= 120 else (2, 10, 33)[n % 3] for n in range(150)]
        parts = ["train"] * 80 + ["val"] * 30 + ["test"] * 40
        rows = [f"{n},{cells[n]},{parts[n]},{features[n, 0]}\n" for n in range(150)]
        nodes = "id,label,split,x\n" + "".join(rows)
        data, run = write(tmp_path / name, nodes_csv=nodes, edges_csv=links), tmp_path / name / "m"
        graph = pg.load(data, quiet=True)
        assert main(["train", str(data), *options, "--json", "--out", str(run)]) == 0
        result, model = json.loads(capsys.readouterr().out), pg.load_model(run)
        assert model.classes.tolist() == [2, 10, 33] and not result["multilabel"]
        right = model.predict(graph)[110:].astype(str) == np.array(cells[110:], str)
        assert result["test_accuracy"] == pytest.approx(right.mean())
        found.append((model.predict_proba(graph), model.provenance.fingerprint))
    np.testing.assert_equal(*found)


def test_a_fraction_among_the_test_labels_leaves_the_classes_whole():
    labels = np.r_[np.arange(149) % 3, 0.5]
    graph = dense.communities(labels=labels, train=range(100), test=range(100, 150))
    model = pg.SGC().fit(graph)
    assert model.classes.dtype == np.int64
    assert model.score(graph) == np.mean(model.predict(graph)[100:] == labels[100:]) > 0.3
