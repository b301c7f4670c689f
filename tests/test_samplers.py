"""What makes each way of training at scale itself."""

from dataclasses import replace

import dense
import numpy as np
import pytest
import scipy.sparse as sp
from reading import refusal

import paddle_gnn as pg
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.propagation.samplers import SAMPLERS, cluster, saint
from paddle_gnn.propagation.sparse import SparseMap, propagation_matrix
from paddle_gnn.training import layer_inputs

GRAPH = dense.communities()


def make(name, graph, normalization="symmetric", batch_size=10, fanout=1, epochs=1, nodes=None):
    matrix = propagation_matrix(graph.adjacency, normalization)
    nodes = np.arange(graph.num_nodes) if nodes is None else nodes
    work = 2, batch_size, fanout, epochs, np.random.default_rng(0)
    return SAMPLERS[name](matrix, normalization, nodes, *work), matrix.to_scipy().toarray()


def last_sums(sample, h):
    block = sample.blocks[-1]
    rows = h if block.sources is None else h[block.sources]
    return block.matrix.multiply(rows) + (block.correction(rows) if block.correction else 0)


@pytest.mark.parametrize("normalization", ["symmetric", "mean"])
def test_fastgcn_is_unbiased_and_draws_few_nodes(awkward, normalization):
    sampler, exact = make("fastgcn", awkward, normalization)
    targets, eye = np.arange(0, 40, 8), np.eye(40, dtype="f4")
    draws = np.array([last_sums(sampler.sample(targets), eye) for _ in range(2000)], float)
    error = draws.std(axis=0) / np.sqrt(len(draws))
    assert np.all(np.abs(draws.mean(axis=0) - exact[targets]) <= 5 * error + 1e-5) and error.any()
    others = np.delete(draws.any(axis=1), targets, axis=1)
    assert others.sum(axis=1).mean() <= len(targets) + 0.2 < others.any(axis=0).sum()
    np.testing.assert_allclose(sampler.importance, np.square(exact).sum(axis=0), 1e-4, 1e-9)


@pytest.mark.parametrize("normalization", ["symmetric", "mean"])
def test_saints_messages_and_loss_are_unbiased(awkward, normalization):
    nodes, eye = np.arange(0, 40, 2), np.eye(40, dtype="f4")
    sampler, exact = make(
        "saint", awkward, normalization, 5, epochs=saint._MOST_EPOCHS, nodes=nodes
    )
    samples = [each for _ in range(saint._MOST_EPOCHS) for each in sampler.epoch()]
    sums, counts, shares = np.zeros((40, 40)), np.zeros(40), np.zeros(40)
    for sample in samples:
        assert len(sample.blocks[0].sources) <= 15
        sums[sample.targets] += last_sums(sample, eye)
        counts[sample.targets] += 1
        shares[sample.targets] += sample.weights / len(samples)
    np.testing.assert_allclose(sums[nodes] / counts[nodes, None], exact[nodes], atol=1e-5)
    np.testing.assert_allclose(shares[nodes], 1 / len(nodes), 1e-5)


def test_saint_keeps_a_rows_weight_where_it_never_sees_some_edges():
    sampler, exact = make("saint", GRAPH, batch_size=3)
    sums, counts = np.zeros((2, GRAPH.num_nodes))
    for sample in sampler.epoch():
        sums[sample.targets] += last_sums(sample, np.ones((GRAPH.num_nodes, 1), "f4"))[:, 0]
        counts[sample.targets] += 1
    np.testing.assert_allclose(sums / counts, exact.sum(axis=1), 1e-4)


def test_vrgcns_variance_vanishes_as_its_history_settles():
    sampler, exact = make("vrgcn", GRAPH, fanout=2)
    rng, errors = np.random.default_rng(0), []
    settled, change = rng.normal(size=(2, GRAPH.num_nodes, 4)).astype("f4")
    for size in (1, 0.1, 0.01, 0, 0):
        h = settled + np.float32(size) * change
        misses = (last_sums(each, h) - exact[each.targets] @ h for each in sampler.epoch())
        errors.append(sum(np.square(each).sum() for each in misses))
    assert errors == sorted(errors, reverse=True) and errors[-1] < 1e-9 * errors[0]
    assert np.diff(sampler.sample(np.arange(50)).blocks[-1].matrix.indptr).max() == 3


@pytest.mark.parametrize("normalization", ["symmetric", "mean", "none"])
def test_a_batch_of_all_parts_is_the_whole_graph(awkward, normalization):
    sampler, exact = make("cluster", awkward, normalization)
    assert len(sampler.parts) > 2
    sample = sampler.of_parts(np.arange(len(sampler.parts))[::-1])
    for block in sample.blocks:
        np.testing.assert_allclose(block.matrix.to_scipy().toarray(), exact, 1e-5)
    assert sorted(np.concatenate([each.targets for each in sampler.epoch()])) == [*range(40)]


@pytest.mark.parametrize("most", [10**6, 2000])
def test_parts_keep_most_edges_inside(monkeypatch, most):
    monkeypatch.setattr(cluster, "_MOST_PARTITIONED", most)
    clique = sp.csr_array(1 - np.eye(25))
    order = np.random.default_rng(0).permutation(200)
    graph = pg.Graph.from_arrays(sp.block_diag([clique] * 8, "csr")[order][:, order])
    owners = cluster.partition(propagation_matrix(graph.adjacency), 8, np.random.default_rng(0))
    assert np.mean(owners[graph.adjacency.indices] == owners[graph.adjacency.targets()]) > 0.9


@pytest.mark.parametrize("kind", [pg.GCN, pg.SAGE])
def test_training_on_all_parts_at_once_is_full_batch(awkward, kind):
    settings = {"dropout": 0, "epochs": 2, "lr": 0.02}
    whole, parts = (kind(**settings, sampler=x).fit(awkward) for x in (None, "cluster"))
    np.testing.assert_allclose(parts.logits(awkward), whole.logits(awkward), atol=1e-4)


@pytest.mark.parametrize("engine", ["fast", "pgl"])
@pytest.mark.parametrize("kind", [pg.GCN, pg.SAGE])
@pytest.mark.parametrize("sampler", [*SAMPLERS][1:])
def test_each_sampler_learns_and_predicts_exactly(sampler, kind, engine):
    if engine == "pgl":
        pytest.importorskip("pgl")
    settings = {"hidden": 16, "dropout": 0.2, "layers": 3, "engine": engine, "epochs": 10}
    model = kind(sampler=sampler, batch_size=20, **settings).fit(GRAPH, history=True)
    assert model.score(GRAPH) > 0.6 and f"sampler {sampler}" in model.describe()["model"]
    state = model.state()
    whole = kind.from_state(state | {"settings": settings})
    np.testing.assert_allclose(model.logits(GRAPH), whole.logits(GRAPH), atol=1e-4)


def test_what_a_method_does_not_allow_is_refused():
    assert "GAT's are learned" in refusal(pg.GAT, sampler="fastgcn")
    assert "own label" in refusal(pg.GCN, sampler="vrgcn", neighbour_labels=True)
    assert "no effect" in refusal(pg.GCN, sampler="saint", fanout=3)
    for model in (pg.GAT(sampler="cluster"), pg.SAGE(sampler="saint", neighbour_labels=True)):
        assert model.set_params(batch_size=30, epochs=20).fit(GRAPH).score(GRAPH) > 0.5


@pytest.mark.parametrize("layers", [1, 3])
def test_lgcn_makes_one_sparse_product_for_each_layer(monkeypatch, layers):
    raw = SyntheticGraph(300, 1500, 8, 3, train_share=0.3).arrays()
    graph, widths, multiply = pg.Graph.from_arrays(**raw._asdict()), [], SparseMap.multiply

    def counted(matrix, x, *out):
        widths.append(x.shape[1])
        return multiply(matrix, x, *out)

    monkeypatch.setattr(SparseMap, "multiply", counted)
    model = pg.LGCN(layers=layers, hidden=5, epochs=9, scaling="none").fit(graph)
    assert widths == [8, 5, 5][:layers] and model.epochs_run == 9 * layers

    h, matrix = raw.features, propagation_matrix(graph.adjacency).to_scipy()
    *hidden, (weight, bias) = ((x.weight.numpy(), x.bias.numpy()) for x in model.network.layers)
    for own, shift in hidden:
        h = np.maximum(matrix @ h @ own + shift, 0)
    np.testing.assert_allclose(model.logits(graph), h @ weight + bias, atol=1e-4)


def test_lgcn_leaves_sparse_features_unsummed_where_they_would_fill_in(monkeypatch):
    wide = sp.hstack([sp.csr_array(GRAPH.features), sp.csr_array((GRAPH.num_nodes, 400))], "csr")
    graph = replace(GRAPH, features=sp.csr_array(wide, dtype="f4"))
    model = pg.LGCN(epochs=30).fit(graph)
    monkeypatch.setattr(layer_inputs, "_MOST_SPARSE_SUMS", 0)
    np.testing.assert_allclose(model.raw_logits(graph, None), model.logits(graph), atol=1e-4)
    assert pg.LGCN(epochs=30).fit(graph).score(graph) > model.score(graph) - 0.1


def test_the_controller_stops_sooner_at_like_accuracy_and_is_reused(tmp_path):
    graph = pg.load("cora", quiet=True)
    fixed, learned = pg.LGCN().fit(graph), pg.L2GCN().fit(graph)
    learned.save(tmp_path / "first")
    reused = pg.L2GCN(controller=tmp_path / "first", seed=1).fit(graph)
    for model in (learned, reused):
        assert model.epochs_run < 0.6 * fixed.epochs_run
        assert model.score(graph, "val") > fixed.score(graph, "val") - 0.02
    assert "search" in learned.seconds and "search" not in reused.seconds
    fixed.save(tmp_path / "plain")
    assert "no controller" in refusal(pg.L2GCN(controller=tmp_path / "plain").fit, graph)
