"""An extended graph predicts as the rebuilt one does."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reading import dense, refusal

import paddle_gnn as pg
from paddle_gnn.cli import main

OLD, NEW = 150, 4


def graphs(seed=0, sparse=False, weighted=False, **options):
    """With repeats, self-loops, new edges between old nodes, and a new node without any."""
    rng = np.random.default_rng(seed)
    features = rng.random((OLD + NEW, 12)) * (rng.random((OLD + NEW, 12)) < 0.3)
    features = sp.csr_array(features) if sparse else features
    old = rng.integers(0, OLD, (400, 2))
    new = np.column_stack([rng.integers(OLD, OLD + 3, 12), rng.integers(0, OLD + 3, 12)])
    new = np.vstack([new[:6], new[6:, ::-1], new[:1], old[:2], [[3, 9], [OLD, OLD]]])
    weights = rng.uniform(0.5, 2, len(old) + len(new)) if weighted else None
    labels = np.append(rng.integers(0, 3, OLD), [-1] * NEW)
    options |= {"train": range(60), "val": range(60, 100), "test": range(100, OLD)}
    first, last = (None, None) if weights is None else np.split(weights, [len(old)])
    graph = pg.Graph.from_arrays(old, features[:OLD], labels[:OLD], weights=first, **options)
    rebuilt = pg.Graph.from_arrays(
        np.vstack([old, new]), features, labels, weights=weights, **options
    )
    return graph, {"features": features[OLD:], "edges": new, "weights": last}, rebuilt


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_its_arrays_are_those_of_the_rebuilt_graph(directed, weighted):
    graph, added, rebuilt = graphs(1, weighted, weighted, directed=directed)
    grown = graph.extend(**added)
    assert repr(grown) == repr(rebuilt) and "adjacency" not in vars(grown)
    for each in (grown, grown.with_split(), pickle.loads(pickle.dumps(grown))):
        assert (each.adjacency.to_scipy() != rebuilt.adjacency.to_scipy()).nnz == 0
        np.testing.assert_array_equal(dense(each.features), dense(rebuilt.features))
        np.testing.assert_array_equal(each.labels, rebuilt.labels)


@pytest.mark.parametrize("options", [{}, {"sparse": True, "weighted": True, "directed": True}])
@pytest.mark.parametrize(
    ("model", "is_local"),
    [
        *((kind(epochs=5), True) for kind in (pg.SGC, pg.SIGN, pg.MLP, pg.GCN, pg.SAGE, pg.GAT)),
        *((kind(epochs=5), True) for kind in (pg.APPNP, pg.LGCN)),
        (pg.GCN(epochs=5, layers=3, batch_size=20, residual=True), True),
        (pg.SGC(smooth=True), False),
        (pg.SGC(structure=True), False),
        (pg.Trees(epochs=5), False),
    ],
    ids=repr,
)
def test_probabilities_equal_the_rebuilt_graphs(model, is_local, options):
    graph, added, rebuilt = graphs(**options)
    grown, nodes = graph.extend(**added), [OLD + 3, OLD, 9, OLD + 1, OLD]
    found = model.fit(graph).predict_proba(grown, nodes)
    np.testing.assert_allclose(found, model.predict_proba(rebuilt, nodes), atol=1e-4)
    assert ("features" not in vars(grown)) == is_local
    assert model.predict(grown, -1).tolist() == model.predict(rebuilt, -1).tolist()


def test_threads_extend_one_store_at_once(tmp_path):
    graph, added, _ = graphs()
    model, store = pg.GCN(epochs=5).fit(graph), pg.convert(graph, out=tmp_path / "store")

    def score(node, base=store, whole=False):
        grown = base.extend(features=added["features"][node % 4], edges=[[OLD, node]])
        grown = grown.extend(features=added["features"][0], edges=[[OLD + 1, OLD]])
        return model.predict_proba(grown)[-1] if whole else model.predict_proba(grown, -1)

    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(score, range(40))]
    np.testing.assert_allclose(found, [score(x, graph, True) for x in range(40)], atol=1e-5)


@pytest.mark.parametrize("as_store", [False, True])
def test_tables_on_the_command_line(tmp_path, monkeypatch, as_store):
    monkeypatch.chdir(tmp_path)
    rng, names = np.random.default_rng(0), np.array([f"u{each}" for each in range(OLD + NEW)])
    nodes = pd.DataFrame({"user": names, "age": rng.integers(18, 80, OLD + NEW)})
    nodes["city"], nodes["label"] = rng.choice([*"abc"], (2, OLD + NEW))
    edges = pd.DataFrame(names[rng.integers(0, OLD + NEW, (900, 2))], columns=["source", "target"])
    edges["weight"] = rng.uniform(1, 9, 900).round(2)
    is_old = edges[["source", "target"]].isin(names[:OLD]).all(axis=1)
    new = nodes[OLD:][["city", "age", "user"]]
    tables = {"nodes": nodes[:OLD], "edges": edges[is_old], "new": new, "links": edges[~is_old]}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    data = ["--nodes", "nodes.csv", "--edges", "edges.csv"]
    assert not main(["train", *data, "--model", "sgc", "--out", "run"])
    if as_store:
        assert not main(["convert", *data, "--out", "store"])
        data = ["store"]
    more = ["--new-nodes", "new.csv", "--new-edges", "links.csv", "--probabilities"]
    assert not main(["predict", "run", *data, *more, "--out", "out.csv"])
    model, found = pg.load_model("run"), pd.read_csv("out.csv")
    rebuilt = pg.load(nodes=nodes, edges=edges, roles_hint=model.read_options, quiet=True)
    assert found["id"].tolist() == names[OLD:].tolist()
    np.testing.assert_allclose(found.iloc[:, -3:], model.predict_proba(rebuilt)[OLD:], atol=1e-4)

    graph = pg.load(nodes="nodes.csv", edges="edges.csv", quiet=True)
    assert "'u0' already" in refusal(graph.extend, nodes=nodes[:1])
    stranger = edges[~is_old].replace({"target": {edges[~is_old]["target"].iloc[0]: "nobody"}})
    assert "'nobody', which is neither" in refusal(graph.extend, nodes=new, edges=stranger)
    assert "no column of ids" in refusal(graph.extend, nodes=new.drop(columns="user"))
    grown = graph.extend(nodes={"user": "x", "age": 3, "city": "a"}, edges=edges[is_old][:1])
    assert grown.node_ids(slice(-1, None)).tolist() == ["x"] and grown.num_edges == graph.num_edges
    assert "'age'" in refusal(graph.extend, nodes=new.drop(columns="age"))


def test_bad_arrays_are_refused():
    graph, added, _ = graphs(weighted=True)
    assert "12 features each" in refusal(graph.extend, features=np.ones((2, 5)))
    assert "nodes are 0 to 150" in refusal(graph.extend, features=np.ones(12), edges=[[151, 0]])
    assert "have weights" in refusal(graph.extend, **added | {"weights": None})


def payments(rng):
    """Amounts, times and kinds that tell the label, with repeats and empty cells."""
    count, names = 600, np.array([f"u{each}" for each in range(600)])
    labels = rng.integers(0, 2, count)
    ends = rng.integers(0, count, (6000, 2))
    ends = np.vstack([ends, ends[:2500]])
    edges = pd.DataFrame(names[ends], columns=["source", "target"])
    edges["amount"] = (rng.lognormal(3 + 0.4 * labels[ends[:, 0]])).round(2)
    edges["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(
        rng.integers(0, 9**8, len(ends)), "s"
    )
    is_alike = (labels[ends[:, 0]] == labels[ends[:, 1]]) & (rng.random(len(ends)) < 0.8)
    edges["kind"] = np.where(is_alike, "gift", rng.choice(["sale", "loan"], len(ends)))
    edges.loc[::9, "amount"], edges.loc[::7, "time"] = np.nan, pd.NaT
    return pd.DataFrame({"id": names, "age": rng.normal(size=count), "label": labels}), edges


@pytest.mark.parametrize("as_store", [False, True])
def test_edge_columns_are_summed_up_as_in_the_rebuilt_graph(tmp_path, as_store):
    nodes, edges = payments(np.random.default_rng(0))
    old, new = nodes[:-5], nodes[-5:].drop(columns="label")
    is_old = edges[["source", "target"]].isin(old["id"].tolist()).all(axis=1)
    graph = pg.load(nodes=old, edges=edges[is_old], quiet=True)
    model = pg.SGC(weigh_edge_kinds=True).fit(graph)
    assert model.encoder.kind_weights and "total amount sent" in model.encoder.names
    graph = pg.convert(graph, out=tmp_path / "store") if as_store else graph
    grown = graph.extend(nodes=new, edges=edges[~is_old])
    rebuilt = pg.load(nodes=nodes, edges=edges, roles_hint=model.read_options, quiet=True)
    np.testing.assert_allclose(grown.edge_summary.matrix, rebuilt.edge_summary.matrix, 1e-4, 1e-3)
    np.testing.assert_array_equal(grown.edge_kinds, rebuilt.edge_kinds)
    expected = model.predict_proba(rebuilt)[-5:]
    np.testing.assert_allclose(model.predict_proba(grown, slice(-5, None)), expected, atol=1e-4)
    bare = graph.extend(nodes=new, edges=edges[~is_old].drop(columns="amount"))
    assert "Give edges with the columns" in refusal(model.predict, bare, -1)
