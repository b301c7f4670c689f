import json
import tracemalloc
from collections import Counter
from dataclasses import replace

import dense
import numpy as np
import pytest
import scipy.sparse as sp
from reading import refusal, write

import paddle_gnn as pg
from paddle_gnn.cli import main
from paddle_gnn.nn.weights import get_weights
from paddle_gnn.training.smoothing import Smoothing

LINEAR = [
    pg.SGC(hops=2),
    pg.SGC(hops=0),
    pg.SGC(hops=1, scaling="tfidf"),
    pg.SGC(hops=3, normalize_adjacency=False),
    pg.SSGC(hops=4, alpha=0.2),
    pg.SIGN(hops=2, layers=1),
    pg.GCN(layers=1, epochs=5),
    pg.APPNP(layers=1, hops=3, epochs=5),
]
OTHERS = [
    pg.MLP(hidden=6, epochs=5),
    pg.SIGN(layers=2, hidden=6, epochs=5),
    pg.APPNP(hidden=6, hops=3, epochs=5),
    pg.GCN(hidden=6, epochs=5),
    pg.GCN(hidden=6, epochs=5, batch_size=4, fanout=2),
    pg.GCN(hidden=6, layers=3, residual=True, self_weight=True, epochs=5),
    pg.GCN(hidden=6, epochs=5, engine="pgl"),
]


def spread_out(explanation, model, graph):
    """The contributions in the order of the nodes and of the features."""
    by_node = {each.id: each.contribution for each in explanation.neighbours}
    by_feature = Counter()
    for feature in explanation.features:
        by_feature[feature.name] += feature.contribution
    return (
        np.array([by_node.get(name, 0) for name in graph.node_ids().tolist()]),
        np.array([by_feature.get(name, 0) for name in model.encoder.names]),
    )


@pytest.mark.parametrize("model", LINEAR + OTHERS, ids=repr)
def test_contributions_are_gradient_times_input(awkward, model):
    model.fit(awkward)
    x = dense.to_dense(model.encoder.encode(awkward).to_array())
    weights = get_weights(model.network)
    for node in (3, 39):
        explanation = model.explain(awkward, node, label=1)

        def logit(x, node=node):
            return dense.logits(model, awkward, x, weights)[node, 1]

        by_node, by_feature = spread_out(explanation, model, awkward)
        scaled_rows = dense.gradient(lambda s: logit(x * s[:, None]), np.ones(len(x)))
        scaled_columns = dense.gradient(lambda s: logit(x * s), np.ones(x.shape[1]))
        np.testing.assert_allclose(by_node, scaled_rows, atol=1e-4)
        np.testing.assert_allclose(by_feature, scaled_columns, atol=1e-4)
        assert explanation.logit == pytest.approx(model.logits(awkward)[node, 1], abs=1e-4)
        assert explanation.probability == pytest.approx(
            model.predict_proba(awkward)[node, 1], abs=1e-4
        )
        assert explanation.exact == (model in LINEAR)
        assert ("gradient times input" in str(explanation)) == (model in OTHERS)
        if explanation.exact:
            assert explanation.bias == pytest.approx(logit(0 * x), abs=1e-4)
            assert by_node.sum() + explanation.bias == pytest.approx(logit(x), abs=1e-4)


def test_hops_follow_the_direction_of_messages():
    chain = np.array([[0, 1], [1, 2], [2, 3], [3, 4]])
    graph = pg.Graph.from_arrays(chain, np.eye(5) + 1, [0, -1, 0, 1, 1], directed=True)
    explanation = pg.SGC(hops=2, scaling="none").fit(graph).explain(graph, 3)
    found = {each.id: (each.hops, each.label) for each in explanation.neighbours}
    assert found == {3: (0, 1), 2: (1, 0), 1: (2, None)}
    sizes = [abs(each.contribution) for each in explanation.neighbours]
    assert sizes == sorted(sizes, reverse=True)


def test_smoothing_is_not_passed_off_as_explained():
    graph = dense.communities()
    plain, smoothed = pg.SGC().fit(graph), pg.SGC(smooth=True).fit(graph)
    node = graph.split.train[0]
    explanation = smoothed.explain(graph, node)
    assert not explanation.exact and "own training label" in str(explanation)
    assert explanation.label == smoothed.predict(graph)[node]
    assert explanation.probability == pytest.approx(smoothed.predict_proba(graph)[node].max())
    assert explanation.features == plain.explain(graph, node, explanation.label).features


def test_auto_is_the_weighted_mean_of_its_members():
    graph = dense.communities()
    model = pg.Auto(trials=2).fit(graph)
    model.members = [pg.SGC(hops=1).fit(graph), pg.GCN(epochs=9, scaling="none").fit(graph)]
    model.ensemble_weights, model.smoothing, graph = [0.25, 0.75], None, replace(graph)
    explanation = model.explain(graph, 7, "art")
    assert not explanation.exact and "weighted mean of 2 models" in str(explanation)
    assert explanation.probability == pytest.approx(model.predict_proba(graph)[7, 0])
    expected = logit = 0
    for member, share in zip(model.members, model.ensemble_weights):
        own = np.hstack(spread_out(member.explain(graph, 7, "art"), member, graph))
        expected += share / member.temperature * own
        logit += share / member.temperature * member.logits(graph)[7, 0]
    found = np.hstack(spread_out(explanation, model.members[0], graph))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert explanation.logit == pytest.approx(logit, abs=1e-4)

    model.smoothing = Smoothing()
    assert "before Correct and Smooth" in str(model.explain(replace(graph), 7))


def test_several_labels_per_node():
    labels = np.column_stack([np.arange(150) % 3 == 0, np.arange(150) % 3 < 2, np.arange(150) < 9])
    graph = dense.communities(labels=labels, classes=["p", "q", "r"])
    model = pg.SGC().fit(graph)
    explanation = model.explain(graph, 12, "p")
    assert explanation.predicted == ["p", "q"]
    assert explanation.probability == pytest.approx(model.predict_proba(graph)[12, 0], abs=1e-5)
    nearest = explanation.neighbours[0]
    assert nearest.label == graph.classes[labels[nearest.id]].tolist()


def test_features_made_from_the_structure():
    graph = dense.communities()
    graph = replace(graph, features=graph.features[:, :0])
    model = pg.SGC().fit(graph)
    explanation = model.explain(graph, 4)
    assert explanation.logit == pytest.approx(model.logits(graph)[4].max(), abs=1e-4)
    assert any(name.startswith("is node") for name, *_ in explanation.features)


@pytest.mark.parametrize("sparse", [False, True])
def test_a_store_gives_the_same_explanation(tmp_path, monkeypatch, sparse):
    graph = dense.communities(features=60, sparse=sparse, ids=[f"n{n}" for n in range(150)])
    pg.convert(graph, out=tmp_path / "store")
    stored = pg.load(tmp_path / "store", memory="20G", quiet=True)
    for model in (pg.SGC().fit(graph), pg.GCN(epochs=3).fit(graph)):
        expected = spread_out(model.explain(graph, "n7"), model, graph)
        with monkeypatch.context() as patch:
            patch.setattr("paddle_gnn.explain.attribution._CELLS_AT_ONCE", 50)
            found = spread_out(model.explain(stored, "n7"), model, graph)
        np.testing.assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-5)


def test_only_the_reach_is_read_and_sparse_stays_sparse():
    def ring(nodes):
        numbers = np.arange(nodes)
        features = sp.csr_array((np.ones(nodes), (numbers, numbers % 2)), shape=(nodes, 5000))
        return pg.Graph.from_arrays(np.c_[numbers, np.roll(numbers, 2)], features, numbers % 2)

    small, large = ring(20), ring(300_000)
    large.features.data[1000] = np.inf  # reading this row is an error
    model = pg.SGC(hops=2).fit(small)
    expected = model.explain(small, 10)
    tracemalloc.start()
    found = model.explain(large, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.neighbours == expected.neighbours
    assert peak < 8 * large.num_nodes
    assert "Node 1000 has an infinite value" in refusal(model.explain, large, 1002)


def test_explaining_changes_nothing(awkward):
    model = pg.GCN(epochs=3).fit(awkward)
    assert model.explain(awkward, 3) == model.explain(awkward, "3")
    np.testing.assert_array_equal(model.logits(replace(awkward)), model.logits(awkward))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    ids = ["007", "7", "<script>x</script>", "林黛玉", *(f"n{n}" for n in range(26))]
    rows = [
        f"{name},{'<b>' if n % 2 else 'law'},{n % 2 + n / 40},{'uvwv'[n % 4]}\n"
        for n, name in enumerate(ids)
    ]
    write(
        folder / "data",
        nodes_csv="who,kind,<i>age,city\n" + "".join(rows),
        edges_csv="from,to\n" + "".join(f"{a},{b}\n" for a, b in zip(ids, ids[2:])),
    )
    graph = pg.load(folder / "data", label="kind", quiet=True)
    model = pg.SGC(hops=2).fit(graph)
    model.save(folder / "model")
    return model, graph, ["explain", str(folder / "model"), str(folder / "data")]


def test_the_command_names_neighbours_and_features(trained, capsys):
    assert main([*trained[2], "--node", "7"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("node 7: <b>, probability")
    assert all(name in text for name in ("林黛玉", "<i>age", "city=v")) and "007" not in text

    assert main([*trained[2], "--node", "007", "--class", "<b>", "--top", "1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["node"], result["label"], result["predicted"]) == ("007", "<b>", "law")
    for kind in ("neighbours", "features"):
        (listed,) = result[kind]
        total = listed["contribution"] + result[f"other_{kind}"]["contribution"] + result["bias"]
        assert total == pytest.approx(result["logit"], abs=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--node", "07"], "no node '07'"),
        (["--node", "7", "--class", "art"], "classes are <b>, law"),
        (["--node", "7", "--top", "-1"], "--top"),
    ],
)
def test_mistakes(trained, capsys, options, message):
    assert main([*trained[2], *options]) == 2
    assert message in capsys.readouterr().err


def test_numbered_ids_are_not_positions():
    graph = dense.communities(ids=np.arange(150)[::-1] + 10**18)
    model = pg.SGC().fit(graph)
    assert model.explain(graph, 10**18).logit == pytest.approx(model.logits(graph)[-1].max(), 1e-4)
    assert "no node '0'" in refusal(model.explain, graph, 0)
    assert "0 to 149" in refusal(model.explain, dense.communities(), -1)


def test_names_stay_text_in_html(trained):
    model, graph, _ = trained
    page = model.explain(graph, "<script>x</script>", "<b>")._repr_html_()
    assert "&lt;script&gt;x" in page and "&lt;i&gt;age" in page
    assert "<script" not in page and "<i>" not in page and page.count("<b>") == 1
