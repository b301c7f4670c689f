"""Pickles, processes, scikit-learn, and other libraries' graphs."""

import copy
import multiprocessing
import os
import pickle
import subprocess
from types import SimpleNamespace

import dense
import joblib
import numpy as np
import pytest
from reading import refusal
from running import python
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

import paddle_gnn as pg

GRAPH = dense.communities()
X, Y = np.arange(150)[:, None], GRAPH.classes[GRAPH.labels]


def test_models_and_graphs_cross_processes():
    fitted = pg.GCN(epochs=5).fit(GRAPH)
    expected = fitted.predict_proba(GRAPH)
    jobs = [
        joblib.delayed(pg.GCN(epochs=5).fit)(GRAPH),
        joblib.delayed(fitted.predict_proba)(GRAPH),
    ]
    trained, predicted = joblib.Parallel(2, max_nbytes=100)(jobs)  # so arrays arrive read-only
    found = [trained.predict_proba(GRAPH), predicted]
    for method in {"spawn", "fork"} & {*multiprocessing.get_all_start_methods()}:
        with multiprocessing.get_context(method).Pool(1) as pool:
            found.append(pool.apply_async(fitted.fit, [GRAPH]).get(120).predict_proba(GRAPH))
    for each in found:
        np.testing.assert_allclose(each, expected, atol=1e-5)


def test_a_copy_is_its_own_and_keeps_a_changed_keyword():
    model = pg.SGC().fit(GRAPH)
    other = copy.deepcopy(model)
    other.set_params(hops=1).fit(GRAPH)
    assert model.hops == 2 and not np.allclose(model.logits(GRAPH), other.logits(GRAPH))
    model.hops = 3
    assert "hops is now 3" in refusal(pickle.loads(pickle.dumps(model)).predict, GRAPH)
    assert repr(pickle.loads(pickle.dumps(pg.GAT(heads=2)))) == "GAT(heads=2)"
    assert "no keyword" in refusal(model.set_params, hop=1)


def test_a_store_is_pickled_as_its_folder(tmp_path):
    large = dense.communities(nodes=3000)
    stored = pg.convert(large, out=tmp_path / "store", memory="1T", quiet=True)
    assert len(pickle.dumps(stored)) < 2000
    for graph in (stored, stored.with_split(seed=3)):
        other = pickle.loads(pickle.dumps(graph))
        assert other.store.memory == 10**12
        assert pg.SGC().fit(other).score(other) == pg.SGC().fit(graph).score(graph)
    pickled = pickle.dumps(stored)
    os.utime(tmp_path / "store" / "features.npy", (1, 1))
    assert "has changed" in refusal(pickle.loads, pickled)


def test_cross_validation_and_grid_search():
    estimator = pg.NodeClassifier(GRAPH, pg.SGC())
    assert is_classifier(estimator) and clone(estimator).graph is GRAPH
    assert cross_val_score(estimator, X, Y, cv=3, error_score="raise").min() > 0.85
    search = GridSearchCV(estimator, {"model__hops": [0, 2]}, scoring="neg_log_loss", cv=3).fit(
        X, Y
    )
    assert search.best_params_ == {"model__hops": 2} and search.best_estimator_.model_.hops == 2
    assert search.predict(X[:3]).tolist() == search.classes_.tolist() == ["art", "law", "sport"]
    assert not len(estimator.model.classes)
    default = GridSearchCV(pg.NodeClassifier(GRAPH), {"model__hops": [1]}, cv=2).fit(X, Y)
    assert default.best_estimator_.model_.hops == 1


@pytest.mark.parametrize("model", [pg.SGC(smooth=True), pg.GCN(epochs=30, patience=3)], ids=repr)
def test_a_fold_sees_no_label_but_its_own(model):
    noise = np.random.default_rng(0).integers(-1, 2, 150)
    graph = dense.communities(labels=noise + 1)
    predicted = cross_val_predict(pg.NodeClassifier(graph, model), X, noise, cv=3)
    assert set(predicted) <= {-1, 0, 1} and np.mean(predicted == noise) < 0.5


def test_several_labels_and_mistakes():
    estimator = pg.NodeClassifier(GRAPH)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    truth = np.c_[GRAPH.labels != 0, GRAPH.labels != 1].astype(int)
    assert estimator.fit(X[:100], truth[:100]).score(X[100:], truth[100:]) > 0.8
    one_hot = np.eye(4, dtype=int)[GRAPH.labels]
    assert estimator.fit(X[:100], one_hot[:100]).score(X[100:], one_hot[100:]) > 0.8
    assert "continuous" in refusal(estimator.fit, X, X / 7)
    for nodes in (GRAPH.features, X + 1, X / 2, -X):
        assert "one column of node numbers" in refusal(estimator.fit, nodes, Y)
    assert "y must have" in refusal(estimator.fit, X, Y[:5])
    assert "twice" in refusal(estimator.fit, X // 2, Y)
    assert "empty label" in refusal(estimator.fit, X[:3], [1, 2, np.nan])


def assert_is_the_triangle(graph):
    assert (graph.num_nodes, graph.num_features, graph.split.train.tolist()) == (4, 2, [0, 1])
    assert graph.adjacency.to_scipy().toarray()[:3, :3].tolist() == [
        [0, 0, 4],
        [2, 0, 0],
        [0, 3, 0],
    ]


def test_a_dgl_graph_without_dgl():
    class DGLGraph(SimpleNamespace):
        ndata = canonical_etypes = None

    arrays = {"feat": np.eye(4, 2), "label": np.arange(4) % 2, "train_mask": np.arange(4) < 2}
    graph = DGLGraph(ntypes=["_N"], canonical_etypes=[("_N", "_E", "_N")], num_nodes=lambda: 4)
    graph.ndata, graph.edata = arrays | {"_ID": np.arange(4)}, {"w": np.array([[2.0], [3], [4]])}
    graph.edges = lambda: (np.array([0, 1, 2]), np.array([1, 2, 0]))
    assert_is_the_triangle(pg.load(graph, directed=True))
    graph.ndata = {}
    assert pg.load(graph).num_nodes == 4
    graph.ntypes = ["user", "item"]
    assert "to_homogeneous" in refusal(pg.load, graph)


REAL_GRAPHS = """
import dgl, torch, paddle_gnn as pg, pickle, sys
from torch_geometric.data import Data
ends, weights = torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.tensor([2.0, 3, 4])
x, y, train = torch.eye(4, 2), torch.arange(4) % 2, torch.arange(4) < 2
graph = dgl.graph(tuple(ends), num_nodes=4)
graph.ndata.update(feat=x, label=y, train_mask=train)
graph.edata["weight"] = weights
data = Data(x, ends, y=y, edge_weight=weights, train_mask=train)
sys.stdout.buffer.write(pickle.dumps([pg.load(each, directed=True) for each in (graph, data)]))
"""


@pytest.mark.skipif("PADDLE_GNN_PEER_PYTHON" not in os.environ, reason="it needs PyG and DGL")
def test_real_pyg_and_dgl_graphs():
    command = [os.environ["PADDLE_GNN_PEER_PYTHON"], "-c", REAL_GRAPHS]
    for graph in pickle.loads(subprocess.check_output(command)):
        assert_is_the_triangle(graph)


@pytest.mark.parametrize(
    ("words", "needless"),
    [
        (["--help"], {"numpy", "scipy", "paddle"}),
        (["train", "--help"], {"scipy", "paddle"}),
        (["train", "cora", "--model", "sgc"], {"numba", "matplotlib", "pyarrow", "pgl"}),
    ],
)
def test_commands_import_only_what_they_need(words, needless):
    program = f"""
import atexit, sys
from paddle_gnn.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main({words})"""
    imported = set(python("-c", program).stderr.split())
    assert "paddle_gnn.cli" in imported and not imported & {"sklearn", "pandas", *needless}
