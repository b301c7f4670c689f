"""What every model promises. `fitted` runs a test over them all."""

import pickle
from dataclasses import dataclass, replace

import dense
import numpy as np
import pytest
import scipy.sparse as sp
from reading import refusal
from test_custom import build
from test_export import serve

import paddle_gnn as pg
from paddle_gnn.backend import paddle
from paddle_gnn.catalog import HOMES, model_class

MODELS = [name.lower() for name in HOMES]
NETWORKS = [name for name in MODELS if name not in ("auto", "custom", "trees", "lgcn", "l2gcn")]
GRAPH = dense.communities()


def make(name, **settings):
    brief = {"trials": 3} if name == "auto" else {"epochs": 40}
    return model_class(name)(*[build] * (name == "custom"), **brief | settings)


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    return make(request.param).fit(GRAPH)


def test_conformance(fitted, tmp_path):
    """Fit, predict, save, load, pickle, explain, export, and the same seed twice."""
    is_custom, expected = fitted.name == "custom", fitted.predict_proba(GRAPH)
    for member, _ in fitted.weighted_members():
        assert member.name == "trees" or isinstance(member.network, paddle.nn.Layer)
    np.testing.assert_array_equal(make(fitted.name).fit(GRAPH).predict_proba(GRAPH), expected)

    fitted.save(tmp_path / "model")
    loaded = pg.load_model(tmp_path / "model", **{"build": build} if is_custom else {})
    for other in (loaded, pickle.loads(pickle.dumps(fitted))):
        assert type(other) is type(fitted) and other.settings == fitted.settings
        assert other.describe() == fitted.describe()
        np.testing.assert_allclose(other.predict_proba(GRAPH), expected, atol=1e-5)
        assert other.score(GRAPH) == fitted.score(GRAPH)

    why = loaded.explain(GRAPH, 7)
    assert why.label == fitted.predict(GRAPH)[7]
    assert why.probability == pytest.approx(expected[7].max(), abs=1e-5)
    for parts in (why.neighbours, why.features):
        assert sum(each.contribution for each in parts) + why.bias == pytest.approx(why.logit, 1e-3)

    if is_custom:
        assert "takes a pgl.Graph" in refusal(fitted.export, tmp_path / "served")
        return
    fitted.export(tmp_path / "served")
    edges = np.c_[GRAPH.adjacency.indices, GRAPH.adjacency.targets()].astype(np.int64)
    served = serve(tmp_path / "served", GRAPH, edges, np.ones(len(edges), np.float32))
    np.testing.assert_allclose(served, expected, atol=2e-5)


def test_predictions_are_consistent_and_good(fitted):
    labels, probabilities = fitted.predict(GRAPH), fitted.predict_proba(GRAPH)
    assert fitted.classes.tolist() == ["art", "law", "sport"]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(labels, fitted.classes[probabilities.argmax(axis=1)])
    right = (labels == GRAPH.classes[GRAPH.labels])[GRAPH.split.test].mean()
    assert fitted.score(GRAPH) == fitted.evaluate(GRAPH)["accuracy"] == right > 0.55
    np.testing.assert_array_equal(fitted.embed(GRAPH, [5, 2]), fitted.embed(GRAPH)[[5, 2]])


def test_renumbering_the_nodes_renumbers_the_predictions(fitted):
    order = np.random.default_rng(0).permutation(GRAPH.num_nodes)
    edges = order.argsort()[np.c_[GRAPH.adjacency.indices, GRAPH.adjacency.targets()]]
    parts = {part: order.argsort()[getattr(GRAPH.split, part)] for part in ("train", "val", "test")}
    labels = GRAPH.classes[GRAPH.labels]
    other = pg.Graph.from_arrays(edges, sp.csr_array(GRAPH.features[order]), labels[order], **parts)
    expected = fitted.predict_proba(GRAPH)[order]
    np.testing.assert_allclose(fitted.predict_proba(other), expected, atol=1e-4)


def test_the_seed_decides_and_test_labels_do_not(fitted):
    labels = GRAPH.labels.copy()
    labels[GRAPH.split.test] = 0
    other = replace(GRAPH, labels=labels)
    again = type(fitted)(**fitted.settings).fit(other)
    np.testing.assert_array_equal(again.predict_proba(other), fitted.predict_proba(GRAPH))


@pytest.mark.parametrize("name", ["gcn", "sage", "gat", "mlp", "appnp", "custom"])
def test_other_seeds_differ_and_fitting_again_starts_afresh(name):
    first, second = (make(name, seed=seed, epochs=3).fit(GRAPH) for seed in (0, 1))
    logits = first.logits(GRAPH).copy()
    assert not np.allclose(logits, second.logits(GRAPH))
    np.testing.assert_array_equal(first.fit(GRAPH).logits(GRAPH), logits)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("name", NETWORKS)
def test_logits_are_the_papers_formula(awkward, name, layers, normalize):
    hops = {"hops": 3} if hasattr(model_class(name), "hops") else {}
    plain = {} if normalize or name in ("mlp", "sage", "gat") else {"normalize_adjacency": False}
    model = make(name, epochs=3, layers=layers, **plain, **hops).fit(awkward)
    expected = dense.logits(model, awkward)
    np.testing.assert_allclose(model.logits(awkward), expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("model", [pg.SGC(hops=3), pg.SSGC(hops=3), pg.SIGN(), pg.MLP()], ids=repr)
def test_a_models_formula_run_as_written_gives_its_logits(awkward, model):
    model.fit(awkward)
    adjacency = sp.csr_array(dense.adjacency_of(model, awkward))
    rows = model.propagate(adjacency, model.encoder.encode(awkward).to_array())
    logits = model.network(None, paddle.to_tensor(rows, "float32"))
    np.testing.assert_allclose(model.logits(awkward), logits.numpy(), atol=1e-4)


@pytest.mark.parametrize("name", [*NETWORKS, "custom"])
def test_several_labels_per_node(name):
    truth = np.column_stack([GRAPH.labels != 0, GRAPH.labels != 1, GRAPH.labels == 2])
    graph = dense.communities(labels=truth)
    model = make(name).fit(graph)
    chosen, test = model.predict(graph) == 1, graph.split.test
    sigmoid = 1 / (1 + np.exp(-model.logits(graph).astype(float) / model.temperature))
    np.testing.assert_allclose(model.predict_proba(graph), sigmoid, atol=1e-5)
    figures = model.evaluate(graph)
    right, both = (chosen & truth)[test].sum(axis=0), chosen[test].sum(0) + truth[test].sum(0)
    assert figures["micro_f1"] == pytest.approx(2 * right.sum() / both.sum())
    assert figures["macro_f1"] == pytest.approx(np.mean(2 * right / both))
    assert figures["micro_f1"] > 0.75


@pytest.mark.parametrize("name", MODELS)
def test_an_unfitted_model_says_so(name, tmp_path):
    model = make(name)
    for method in (model.predict, model.predict_proba, model.score, model.embed):
        assert "fit(graph)" in refusal(method, GRAPH)
    assert "fit(graph)" in refusal(model.save, tmp_path)
    assert "takes a Graph" in refusal(model.fit, GRAPH.features)
    assert "no labelled" in refusal(model.fit, dense.communities(labels=None))
    assert "two classes" in refusal(model.fit, dense.communities(labels=["a"] * 150))


@pytest.mark.parametrize(
    "setting",
    [
        {"layers": 0},
        {"hidden": 2.5},
        {"dropout": 1},
        {"lr": np.nan},
        {"engine": "x"},
        {"smooth": 2},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    ((name, value),) = setting.items()
    assert refusal(pg.GCN, **setting).startswith(f"{name} is {value!r}")


def test_nodes_mean_the_same_to_every_method():
    model, mask = pg.SGC(layers=2, epochs=2).fit(GRAPH), np.arange(150) % 50 == 49
    for method in (model.predict, model.predict_proba, model.embed):
        for nodes in (mask, [49, 99, -1], slice(49, None, 50)):
            found, expected = method(GRAPH, nodes), method(GRAPH, None)[mask]
            assert found.tolist() == expected.tolist() or np.allclose(found, expected, atol=1e-5)
        assert "from 0 to 149" in refusal(method, GRAPH, [150])


def test_a_subclass_with_a_formula_of_its_own(tmp_path):
    @dataclass(kw_only=True, eq=False, repr=False)
    class Own(pg.SGC):
        power: int = 1

        def propagate(self, adjacency, features):
            return (features + adjacency @ features**self.power) / 2

    model = Own().fit(GRAPH)
    np.testing.assert_allclose(
        model.logits(GRAPH), pg.SSGC(hops=1, alpha=0.5).fit(GRAPH).logits(GRAPH)
    )
    assert "cannot be saved" in refusal(model.save, tmp_path)
    for wrong in (Own(power=2), Own(hops=0)):
        assert "weighted sum" in refusal(wrong.fit, GRAPH)


def test_numpy_numbers_are_settings_too(tmp_path):
    pg.SGC(hops=np.int64(1), weight_decay=np.float64(0.01)).fit(GRAPH).save(tmp_path)
    assert repr(pg.load_model(tmp_path)).count("=") <= 2 and pg.load_model(tmp_path).hops == 1


def test_scoring_matches_classes_by_name():
    model = pg.SGC().fit(GRAPH)
    labels = np.array(["art", "law", "another"])[GRAPH.labels]
    other = dense.communities(seed=1, labels=labels, test=np.arange(150))
    assert model.score(other) == (model.predict(other) == labels).mean() > 0.5
    assert "no labelled val" in refusal(model.score, other, "val")
