"""Boosted trees and known labels as inputs, against pandas, LightGBM and the dense formula."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reading import refusal
from test_auto import planted
from test_export import messy, serve

import paddle_gnn as pg
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.label_masking import hide_labels
from paddle_gnn.trees import boosting
from paddle_gnn.trees.aggregates import PRIOR_MASS, STEPS, Neighbourhoods

READERS = {
    "trees": lambda: pg.Trees(epochs=30),
    "sage": lambda: pg.SAGE(neighbour_labels=True, layers=3, norm="batch", dropout=0, epochs=60),
    "sampled": lambda: pg.GCN(neighbour_labels=True, batch_size=64, epochs=15),
    "gat": lambda: pg.GAT(neighbour_labels=True, residual=True, epochs=40, engine="fast"),
}


def as_task(graph, task):
    if task != "number":
        return graph
    values = np.exp(1.5 * graph.labels + np.random.default_rng(0).normal(size=graph.num_nodes))
    return replace(graph, labels=values, classes=np.array(["value"]))


def only_labels_tell(nodes=900, seed=0):
    """Small cliques of one class, whose features are noise."""
    rng = np.random.default_rng(seed)
    groups = np.arange(nodes).reshape(-1, 6)
    edges = np.vstack([groups[:, [a, b]] for a in range(6) for b in range(a)])
    labels = rng.integers(0, 3, len(groups)).repeat(6)
    return pg.Graph.from_arrays(edges, rng.normal(size=(nodes, 60)), labels)


@pytest.mark.parametrize("directed", [False, True])
def test_the_table_is_what_pandas_and_the_dense_formula_give(directed):
    graph, *_ = messy(directed=directed, columns="numbers")
    model = pg.Trees(epochs=2).fit(graph)
    around, known = (
        Neighbourhoods(model.aggregates, model.context(graph)),
        model.known_labels(graph),
    )
    table = around.table(np.arange(60), around.label_hops(known)) / STEPS
    names, widths = zip(*model.aggregates.layout)
    found = dict(zip(names, np.split(table, np.cumsum(widths[:-1]), axis=1)))

    a, x = graph.adjacency.to_scipy().toarray(), found["own"]
    mean = a / np.maximum(a.sum(axis=1, keepdims=True), 1e-9)
    by_target = pd.DataFrame(x[graph.adjacency.indices]).groupby(graph.adjacency.targets())
    twice = mean @ mean
    expected = {
        "mean": mean @ x,
        "far": twice @ x,
        "variance": mean @ x**2 - (mean @ x) ** 2,
        "least": by_target.min().reindex(range(60), fill_value=0),
        "greatest": by_target.max().reindex(range(60), fill_value=0),
    }
    for name, matrix in (("labels", mean), ("far labels", twice - np.diag(twice.diagonal()))):
        sums = matrix @ known.signal()
        shares = (sums[:, :-1] + PRIOR_MASS * model.aggregates.prior) / (sums[:, -1:] + PRIOR_MASS)
        expected[name] = np.hstack([shares, sums[:, -1:]])
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=0.01, err_msg=name)


@pytest.mark.parametrize("task", ["two", "three", "several", "number"])
def test_the_forest_predicts_as_lightgbm_does(task, monkeypatch):
    graph = as_task(planted(multilabel=task == "several"), task)
    if task == "two":
        graph = replace(graph, labels=graph.labels.clip(max=1), classes=np.arange(2))
    made, original = [], boosting._boosters
    monkeypatch.setattr(
        boosting, "_boosters", lambda *x: made.append((x[0], *original(*x))) or made[0][1:]
    )
    model = pg.Trees(epochs=12).fit(graph)
    train, boosters, heads = made[0]
    scores = np.column_stack(
        [each.predict(train.table, 0, model.epochs_run, True) for each in boosters]
    )
    np.testing.assert_allclose(model.forest.logits(train.table), scores @ heads, atol=1e-4)


def test_trees_find_what_only_an_extreme_among_the_neighbours_tells():
    rng = np.random.default_rng(0)
    edges, x = rng.integers(0, 3000, (9000, 2)), rng.normal(size=(3000, 3))
    greatest = np.full(3000, -9.0)
    np.maximum.at(greatest, edges.ravel(), x[edges[:, ::-1].ravel(), 0])
    graph = pg.Graph.from_arrays(edges, x, greatest > 1.2, feature_names=list("abc"))
    model = pg.Trees().fit(graph)
    assert model.score(graph) > 0.98 > 0.9 > pg.SIGN().fit(graph).score(graph)
    node = next(n for n in graph.split.test if greatest[n] > 2 > x[n, 0])
    why = model.explain(graph, node)
    assert (why.features[0].name, why.features[0].own) == ("a", False)
    assert x[why.neighbours[0].id, 0] == greatest[node]


@pytest.mark.parametrize("name", READERS)
def test_known_labels_are_read_but_never_a_nodes_own(name):
    graph = only_labels_tell()
    model = READERS[name]().fit(graph)
    assert model.score(graph) > 0.8
    node = graph.split.train[0]
    labels = graph.labels.copy()
    labels[node], labels[graph.split.test], labels[graph.split.val] = (labels[node] + 1) % 3, 0, 0
    before, after = model.predict_proba(graph), model.predict_proba(replace(graph, labels=labels))
    changed = np.flatnonzero(np.abs(before - after).max(axis=1) > 1e-4)
    assert len(changed) and node not in changed and set(changed // 6) == {node // 6}


def test_no_node_is_shown_its_label_in_a_step_that_learns_from_it():
    graph = planted().with_split(0.1)
    model = pg.SAGE(neighbour_labels=True, layers=3, epochs=1).fit(graph)
    known = KnownLabels(graph.split.train, graph.split.train[:, None] + 1.0, graph.num_nodes)
    context, rng = model._with_labels(model.context(graph), known), np.random.default_rng(0)
    inputs, shown = model.inputs(context, graph.split.train), []
    for _ in range(20):
        _, hidden = hide_labels(inputs, context.labels, rng)
        shown.append(set(np.asarray(inputs.graph[0].labels)[:, 0] - 1) - {-1})
        assert shown[-1] == set(np.delete(graph.split.train, hidden))
    assert min(map(len, shown)) == 0 < max(map(len, shown))


def test_a_shared_hub_does_not_give_a_nodes_own_label_away():
    rng = np.random.default_rng(0)
    x, leaves = rng.normal(size=(3000, 2)), np.arange(3, 3000)
    labels = x[:, 0] + rng.normal(size=3000) > 0
    graph = pg.Graph.from_arrays(np.c_[leaves, leaves % 3], x, labels)
    assert pg.Trees(epochs=60).fit(graph).score(graph) > 0.71


@pytest.mark.parametrize("name", ["trees", "sage"])
def test_a_graph_without_labels_is_still_predicted(name):
    model, other = READERS[name]().fit(planted()), planted(seed=1)
    edges = np.c_[other.adjacency.indices, other.adjacency.targets()]
    found = model.predict(pg.Graph.from_arrays(edges, other.features))
    assert np.mean(found == other.labels) > 0.85


@pytest.mark.parametrize(
    ("name", "task", "directed"),
    [
        ("trees", "classes", True),
        ("trees", "several", False),
        ("trees", "number", False),
        ("sage", "classes", True),
        ("gat", "number", False),
    ],
)
def test_they_save_explain_and_export(name, task, directed, tmp_path):
    graph, edges, weights = messy(200, directed=directed, multilabel=task == "several")
    graph = as_task(graph, task)
    READERS[name]().fit(graph).save(tmp_path / "model")
    model = pg.load_model(tmp_path / "model")
    for node in (graph.split.train[0], graph.split.test[0], 199):
        why = model.explain(graph, node)
        if task == "classes":
            assert why.probability == pytest.approx(model.predict_proba(graph)[node].max(), 1e-3)
        for parts in (why.neighbours, why.features):
            total = sum(each.contribution for each in parts) + why.bias
            assert total == pytest.approx(why.logit, abs=1e-3)
    model.export(tmp_path / "served")
    served = serve(tmp_path / "served", graph, edges, weights)
    if task == "number":
        expected = np.c_[model.predict(graph), model.predict_interval(graph)]
        np.testing.assert_allclose(served, expected, rtol=1e-3)
    else:
        np.testing.assert_allclose(served, model.predict_proba(graph), atol=1e-4)


def test_intervals_widen_where_no_label_is_near(capsys):
    def houses(seed):
        graph, rng = only_labels_tell(6000, seed), np.random.default_rng(seed)
        prices = rng.normal(size=1000).repeat(6) + 0.2 * rng.normal(size=6000)
        return replace(
            graph, labels=prices, classes=np.array(["value"]), ids=np.arange(6000) + 6000 * seed
        )

    model, later = pg.Trees().fit(graph := houses(0)), houses(1)
    assert model.score(graph) > 0.8 and 0.87 < model.evaluate(graph)["coverage"] < 0.93
    bare = replace(later, labels=later.labels * np.nan).with_split()
    low, high = model.predict_interval(bare).T
    assert 0.85 < np.mean((low <= later.labels) & (later.labels <= high)) < 0.95
    assert "reads known labels" in capsys.readouterr().err


def test_without_validation_nodes_or_edges_and_with_curves():
    graph = planted(neighbours="any").with_split(0.5, 0)
    model = pg.Trees().fit(graph, history=True)
    assert model.score(graph) > 0.9 and len(model.history["train_loss"]) == model.epochs_run
    alone = pg.Graph.from_arrays(np.empty((0, 2), int), graph.features, graph.labels)
    assert not pg.Trees().fit(alone).reads_labels
    assert "2 at most" in refusal(pg.Trees, hops=3)


def test_a_forest_that_leads_nowhere_is_refused():
    state = pg.Trees(epochs=2).fit(planted()).state()
    state["forest"] = state["forest"] | {"children": state["forest"]["children"] + 1}
    with pytest.raises(ValueError, match="damaged"):
        pg.Trees.from_state(state)
