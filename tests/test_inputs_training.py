"""Inputs that break other graph tools, from a graph to its predictions."""

import json
from dataclasses import replace

import dense
import numpy as np
import pytest
import scipy.sparse as sp
from reading import load_tables, refusal, write

import paddle_gnn as pg
from paddle_gnn.features.encoder import Encoder

GRAPH = dense.communities()
EDGES = np.c_[GRAPH.adjacency.indices, GRAPH.adjacency.targets()]
both_models = pytest.mark.parametrize("model", [pg.SGC(), pg.GCN(epochs=40)], ids=repr)


def predicted(model, graph):
    return model.fit(graph).predict_proba(graph)


@pytest.mark.parametrize("edges", [[], [[0, 1]]])
@pytest.mark.parametrize("features", [None, np.eye(4, 2), np.zeros((4, 2)), sp.csr_array((4, 2))])
@pytest.mark.parametrize("kind", [pg.SGC, pg.SSGC, pg.SIGN, pg.APPNP, pg.MLP, pg.GCN])
def test_nodes_without_edges_or_features(edges, features, kind):
    graph = pg.Graph.from_arrays(edges, features, [0, 1, -1, -1])
    probabilities = predicted(kind(epochs=2), graph)
    assert probabilities.shape == (4, 2) and np.isfinite(probabilities).all()


@pytest.mark.parametrize("edges", [[], [[0, 1]]])
def test_nodes_without_edges_on_pgl(edges):
    graph = pg.Graph.from_arrays(edges, np.eye(3), [0, 1, -1])
    on_pgl, fast = (predicted(pg.GCN(epochs=2, engine=name), graph) for name in ("pgl", "fast"))
    np.testing.assert_allclose(on_pgl, fast, atol=1e-5)


@both_models
def test_repeats_reverses_and_self_loops_change_nothing(model):
    once = EDGES[EDGES[:, 0] < EDGES[:, 1]]
    clean, dirty = (
        pg.Graph.from_arrays(edges, GRAPH.features, GRAPH.labels)
        for edges in (once, np.vstack([EDGES, once[:9], [[4, 4], [4, 4]]]))
    )
    np.testing.assert_array_equal(predicted(model, clean), predicted(model, dirty))


@both_models
def test_messages_go_from_source_to_target_and_by_weight(model):
    features, labels = np.eye(5, 2), ["a", "b", "", "", ""]
    edges, weights = [[0, 2], [1, 2], [0, 3], [1, 3], [4, 0]], [10, 0.1, 0.1, 10, 1]
    graph = pg.Graph.from_arrays(edges, features, labels, weights=weights, directed=True)
    assert model.fit(graph).predict(graph)[:4].tolist() == list("abab")
    alone = pg.Graph.from_arrays([], features)
    np.testing.assert_allclose(model.logits(graph)[4], model.logits(alone)[4], atol=1e-6)


@both_models
def test_age_beside_income(model, tmp_path):
    rng = np.random.default_rng(0)
    old = np.arange(200) % 2
    columns = np.c_[rng.normal(30 + 30 * old, 4), rng.lognormal(11, 1.5, 200)]
    graph = pg.Graph.from_arrays([], columns, old, feature_names=["age", "income"])
    assert model.fit(graph).score(graph) > 0.95
    assert "standardised" in model.describe()["inputs"]
    model.save(tmp_path)
    # Scaling that was fitted again would make half of these young.
    only_old = pg.Graph.from_arrays([], columns[1::2, ::-1], feature_names=["income", "age"])
    found = pg.load_model(tmp_path).predict_proba(only_old)
    np.testing.assert_allclose(found, model.predict_proba(graph)[1::2], atol=1e-5)
    lacking = pg.Graph.from_arrays([], columns[:, :1], feature_names=["age"])
    assert "'income'" in refusal(model.predict, lacking)
    assert "takes 2 features" in refusal(model.predict, pg.Graph.from_arrays([], np.eye(3)))


@both_models
@pytest.mark.parametrize("scaling", ["auto", "row", "standard", "none"])
def test_signed_zero_and_constant_features(model, scaling):
    features = np.c_[np.tile([[1, -1], [-1, -3], [0, 0]], (10, 1)), np.zeros(30)]
    graph = pg.Graph.from_arrays([], features, np.arange(30) % 3)
    assert replace(model, scaling=scaling).fit(graph).score(graph) == 1


@pytest.mark.parametrize("scaling", ["none", "standard"])
def test_an_empty_cell_is_the_mean_however_many_zeros_surround_it(scaling):
    features = np.zeros((4, 40))
    features[:, 0] = [1, np.nan, 5, 3]
    graph = pg.Graph.from_arrays([], features)
    encoder = Encoder.fit(graph, scaling)
    encoded = encoder.encode(graph).to_array()
    np.testing.assert_allclose(encoded[1], encoded[3], atol=1e-6)
    assert "filled 1 empty feature cell(s) with the column's mean" in encoder.notes


def test_an_infinite_feature_is_named():
    graph = pg.Graph.from_arrays([], [[1], [np.inf]], [0, 1], ids=["a", "b"], feature_names=["x"])
    assert "Node b has an infinite value, or one past 3e38, in x" in refusal(pg.SGC().fit, graph)


def test_categories_are_matched_by_value(tmp_path):
    rows = "".join(f"{n},{'pq'[n % 2]},{['Oslo', '7', 'Bern', '7'][n % 4]}\n" for n in range(20))
    model = pg.SGC().fit(load_tables(tmp_path, "id,label,city\n" + rows, ""))
    assert model.encoder.names == ["city=7", "city=Bern", "city=Oslo"]
    new = load_tables(tmp_path, "id,city\na,Rome\nb,\nc,7\nd,Oslo\n", "", label="none")
    np.testing.assert_array_equal(*model.predict_proba(new)[:2])
    assert model.predict(new)[2:].tolist() == ["q", "p"]
    assert model.predict(load_tables(tmp_path, "id,city\na,7\n", "")).tolist() == ["q"]


@both_models
def test_no_features(model):
    graph = pg.Graph.from_arrays(EDGES, None, GRAPH.labels)
    assert model.fit(graph).score(graph) > 0.7
    assert "made from the structure" in str(model.notes)


@both_models
def test_unlabelled_nodes_are_propagated_and_never_in_the_loss(model):
    labels = np.where(np.arange(150) < 60, GRAPH.labels, -1)
    blank = dense.communities(labels=labels, train=np.arange(150))
    held_out = dense.communities(train=np.arange(60))
    np.testing.assert_array_equal(predicted(model, blank), predicted(model, held_out))
    features = GRAPH.features * (labels >= 0)[:, None]
    assert not np.allclose(
        model.logits(replace(blank, features=features))[:60], model.logits(blank)[:60]
    )


@pytest.mark.parametrize("names", [["NA", "EU"], [1, 6], [True, False], [0.5, 2.0], ["01", "1"]])
def test_classes_come_back_as_written(tmp_path, names):
    graph = pg.Graph.from_arrays([], np.eye(2), names)
    pg.SGC().fit(graph).save(tmp_path)
    assert repr(pg.load_model(tmp_path).predict(graph).tolist()) == repr(names)


def test_rare_classes():
    labels = np.repeat(["common", "rare", "single"], [400, 20, 1])
    features = np.random.default_rng(0).normal(size=(421, 2)) + 1.2 * (labels == "rare")[:, None]
    features[-1] = -6
    graph = pg.Graph.from_arrays([], features, labels)
    assert set(labels[graph.split.train]) == set(labels)
    plain, balanced = (
        pg.SGC(class_weight=weight).fit(graph).evaluate(graph, "train")
        for weight in (None, "balanced")
    )
    assert plain["majority_baseline"] == pytest.approx(240 / 253)
    assert balanced["per_class"][1]["recall"] > plain["per_class"][1]["recall"] + 0.3


@pytest.mark.parametrize("features", [None, np.eye(6)])
@pytest.mark.parametrize("kind", [pg.SGC, pg.SSGC, pg.SIGN, pg.APPNP, pg.GCN])
def test_two_triangles(kind, features):
    edges = [[0, 1], [1, 2], [2, 0], [3, 4], [4, 5], [5, 3]]
    graph = pg.Graph.from_arrays(edges, features, ["p", "", "", "q", "", ""])
    assert kind().fit(graph).predict(graph).tolist() == list("pppqqq")


@both_models
def test_new_and_rewired_nodes_are_propagated_afresh(model):
    model.fit(GRAPH)
    rewired = pg.Graph.from_arrays((EDGES * [1, 7]) % 150, GRAPH.features)
    grown = pg.Graph.from_arrays([*EDGES, [150, 1]], [*GRAPH.features, np.zeros(12)])
    for graph in (rewired, grown, GRAPH):
        np.testing.assert_allclose(model.logits(graph), dense.logits(model, graph), atol=1e-4)


@pytest.mark.parametrize("age", [False, True])
def test_index_lists_may_end_lower_or_higher_than_in_training(tmp_path, age):
    def load(lists, age=age):
        nodes = "id,label,age\n" + "".join(f"{n},{'pq'[n % 2]},{n % 3}\n" for n in range(8))
        write(tmp_path, features_json=json.dumps(dict(enumerate(lists))))
        return load_tables(tmp_path, nodes, "", drop_columns=[] if age else "age")

    lists = [[0], [1, 2]] * 3 + [[0, 5], [1]]
    trained = load(lists)
    pg.SGC().fit(trained).save(tmp_path / "model")
    model = pg.load_model(tmp_path / "model")
    expected = model.predict_proba(trained)
    lower, higher = load([*lists[:6], [0], [1]]), load([[0, 9], *lists[1:]])
    np.testing.assert_allclose(model.predict_proba(lower)[:6], expected[:6], atol=1e-6)
    np.testing.assert_allclose(model.predict_proba(higher), expected, atol=1e-6)
    assert np.isfinite(model.predict_proba(load([[]] * 8))).all()
    assert model.explain(higher, 0).features == model.explain(trained, 0).features
    assert "features" in refusal(model.predict, pg.Graph.from_arrays([], sp.eye_array(4)))
    if age:
        assert "'age'" in refusal(model.predict, load(lists, age=False))


@pytest.mark.parametrize("scaling", ["row", "standard", "none"])
@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
def test_the_callers_arrays_are_unchanged(layout, scaling):
    values = np.array(GRAPH.features)
    values[3, 3] = np.nan
    features, labels, weights = layout(values), GRAPH.labels.copy(), np.full(len(EDGES), 2, "f4")
    edges, nodes = EDGES.copy(), np.arange(90)[::-1].copy()
    arrays = [edges, labels, weights, nodes, features if layout is np.array else features.data]
    before = [array.copy() for array in arrays]
    graph = pg.Graph.from_arrays(edges, features, labels, weights=weights, train=nodes)
    whole = pg.Graph.from_arrays(edges, layout(GRAPH.features), labels, train=np.arange(150))
    for each in (graph, whole):
        pg.propagate(each, normalize_rows=scaling == "row")
        for model in (pg.MLP(), pg.SGC(hops=0), pg.APPNP(), pg.GCN(input_dropout=0.5)):
            replace(model, epochs=2, scaling=scaling).fit(each)
    np.testing.assert_array_equal(dense.to_dense(whole.features), GRAPH.features)
    for array, original in zip(arrays, before):
        assert array.flags.writeable
        np.testing.assert_array_equal(array, original)


def test_a_model_too_large_for_memory_is_refused_at_once(monkeypatch):
    monkeypatch.setattr("paddle_gnn._runtime.memory.available_memory", lambda: 60_000_000)
    message = refusal(pg.MLP(hidden=10**6).fit, GRAPH)
    assert "needs about" in message and "60 MB" in message


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("nodes", [2000, 9000, 55_000])
def test_an_income_beside_flags_is_not_row_normalised(layout, nodes):
    flags = np.eye(59)[np.arange(nodes) % 59]
    features = layout(np.column_stack([flags, np.linspace(2e4, 9e4, nodes)]))
    words, measurements = Encoder.fit(pg.Graph.from_arrays([[0, 1]], features)).parts
    assert (words.columns.tolist(), measurements.columns.tolist()) == ([*range(59)], [59])
