"""The paths that large graphs take, on small ones, against float32 and the dense formula."""

import gc
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.special
from test_on_disk import PLENTY, count_blocks, leave_room_for

import paddle_gnn as pg
from paddle_gnn._runtime import mapped
from paddle_gnn.cli import main
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.features import numbers
from paddle_gnn.nn import internals
from paddle_gnn.propagation import blocks, dense, packed
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Propagated
from paddle_gnn.propagation.sparse import SparseMap, propagation_matrix
from paddle_gnn.store.generating import generate
from paddle_gnn.store.propagated import Scores
from paddle_gnn.training import one_pass
from paddle_gnn.training.tasks import Multiclass

NODES = 1500


@pytest.fixture(autouse=True)
def every_graph_is_large(monkeypatch):
    monkeypatch.setattr(packed, "FEWEST_NODES", 1)
    monkeypatch.setattr(numbers, "_WORTH_COMPILING", 0)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 200_000)


def in_float32(monkeypatch, job):
    with monkeypatch.context() as patch:
        patch.setattr(packed, "FEWEST_NODES", 10**9)
        return job()


@pytest.mark.parametrize("width", [1, 15, 16, 17, 32])
def test_a_row_keeps_four_digits_of_its_largest_at_any_size(width):
    rng = np.random.default_rng(width)
    rows = (rng.normal(size=(5000, width)) * 10 ** rng.uniform(-30, 36, (5000, 1))).astype("f4")
    rows[0], rows[1], rows[2], rows[3, -1], rows[4, 0] = 0, 2, -32_764, np.nan, np.inf
    found = packed.convert(packed.convert(rows, packed.empty_panel(*rows.shape)), rows.copy())
    assert not np.isfinite(found[3:5]).any() and not found[0].any()
    rows, found = np.delete(rows, [3, 4], 0), np.delete(found, [3, 4], 0)
    assert np.all(np.abs(found - rows) <= np.abs(rows).max(axis=1, keepdims=True) / 32_000)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("targets", [None, np.arange(0, 40, 2)])
def test_powers_equal_the_dense_formula(awkward, sparse, targets, monkeypatch):
    monkeypatch.setattr("paddle_gnn.propagation.diffusion._WORTH_PACKING", 0)
    rng, groups = np.random.default_rng(0), [[0, 0, 1], [0, 0, 0, -2], [2], [0, 3]]
    x, weight = rng.normal(size=(40, 50)).astype("f4"), rng.normal(size=(200, 37)).astype("f4")
    plain = awkward.adjacency.to_scipy().toarray() + np.eye(40)
    hop = plain / np.sqrt(np.outer(plain.sum(1), plain.sum(1)))
    sums = [sum(c * np.linalg.matrix_power(hop, k) @ x for k, c in enumerate(g)) for g in groups]
    expected = np.hstack(sums)[slice(None) if targets is None else targets]
    features = SparseMap.from_scipy(sp.csr_array(x)) if sparse else DenseMap(x)
    lazy = Propagated(propagation_matrix(awkward.adjacency), features, groups, targets, True)
    by_columns = np.hstack([lazy._product(part, None) for part in lazy.parts])
    assert 1e-6 < np.abs(by_columns - expected).max() < 1e-3
    np.testing.assert_allclose(lazy.multiply(weight), expected @ weight, atol=1e-2)


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers") / "store"
    recipe = SyntheticGraph(NODES, 9000, 70, 100, train_share=0.5)
    generate(recipe, folder, float16=True)
    return folder


@pytest.fixture
def store(generated, tmp_path):
    return shutil.copytree(generated, tmp_path / "store")


@pytest.mark.parametrize("make", [pg.SGC, lambda: pg.SSGC(hops=3), pg.SIGN, lambda: pg.SGC(hops=0)])
@pytest.mark.parametrize("columns", [None, 7, 8, 16])
def test_models_keep_their_probabilities(store, monkeypatch, make, columns):
    whole = pg.load(store, quiet=True)
    exact = in_float32(monkeypatch, lambda: make().fit(whole))
    leave_room_for(monkeypatch, columns or 0, NODES)
    graph = pg.load(store, quiet=True, memory=columns and PLENTY)
    for model in (make().fit(graph), exact.from_state(exact.state())):
        np.testing.assert_allclose(
            model.predict_proba(graph), exact.predict_proba(whole), atol=1e-3
        )


def test_few_classes_send_their_scores_along_the_edges(store, monkeypatch):
    whole, graph = (
        replace(each, labels=each.labels % 3, classes=np.arange(3))
        for each in (pg.load(store), pg.load(store, memory=PLENTY))
    )
    model = pg.SGC().fit(graph)
    assert isinstance(model.logits(graph), mapped.Paged) and not (store / "cache").exists()
    expected = in_float32(monkeypatch, lambda: pg.SGC().fit(whole).predict_proba(whole))
    np.testing.assert_allclose(model.predict_proba(graph), expected, atol=1e-3)


def test_propagate_and_unscaled_columns_stay_exact(store, monkeypatch):
    graph = pg.load(store, quiet=True)
    for job in (
        lambda: pg.propagate(graph),
        lambda: pg.SGC(scaling="none").fit(graph).logits(graph),
    ):
        np.testing.assert_array_equal(job(), in_float32(monkeypatch, job))


def test_nothing_is_rounded_where_that_would_be_magnified(monkeypatch):
    raw = SyntheticGraph(NODES, 9000, 40, 12, train_share=0.5).arrays()
    weights = np.exp(3 * np.random.default_rng(0).normal(size=len(raw.edges)))

    def is_rounded(model, **more):
        graph = pg.Graph.from_arrays(**raw._asdict(), **more)
        exact = in_float32(monkeypatch, lambda: model.fit(graph).logits(graph))
        return not np.array_equal(model.fit(graph).logits(graph), exact)

    assert is_rounded(pg.SGC(), directed=True) and is_rounded(pg.SGC(), weights=weights)
    assert not is_rounded(pg.SGC(), directed=True, weights=weights)
    assert not is_rounded(pg.SSGC(hops=2))
    for more in ({"hops": 3}, {"optimizer": "adam"}, {"epochs": 30}, {"layers": 2, "epochs": 3}):
        assert not is_rounded(pg.SGC(**more))


@pytest.mark.parametrize("task", ["classes", "balanced", "several", "number"])
def test_one_pass_trains_as_paddles_backward_pass_does(task, monkeypatch):
    raw = SyntheticGraph(NODES, 9000, 40, 12, train_share=0.5).arrays()._asdict()
    other = {"several": np.eye(12, dtype=int)[raw["labels"]] | (raw["features"][:, :12] > 1)}
    other["number"] = raw["features"][:, 0] + raw["labels"] / 3
    graph = pg.Graph.from_arrays(**raw | {"labels": other.get(task, raw["labels"])})
    weight = "balanced" if task == "balanced" else None
    model = pg.SGC(epochs=5, class_weight=weight)
    expected, calls, backward = model.fit(graph).logits(graph), [], one_pass.backward
    monkeypatch.setattr(one_pass, "_BAND", 70)
    monkeypatch.setattr(one_pass, "backward", lambda *job: calls.append(1) or backward(*job))
    np.testing.assert_allclose(model.fit(graph).logits(graph), expected, atol=1e-3)
    assert len(calls) == 5


def test_scores_are_made_as_they_are_picked_and_take_their_blocks_with_them(store):
    graph = pg.load(store, memory=PLENTY)
    model = pg.SGC().fit(graph)
    scores = model.logits(graph)
    assert isinstance(scores, Scores)
    assert sum(x.stat().st_size for x in store.glob("cache/*/*")) == NODES * (64 + 64 + 32)
    every, mask = np.asarray(scores), np.arange(NODES) % 3 == 0
    assert (scores.size, scores.nbytes) == (every.size, every.nbytes)
    rows = (7, -1, slice(5, 900, 7), slice(3, 3), [9, 2, 9, -4], mask, graph.split.val, [])
    for key in (*rows, (slice(None), 4), ([1, 5], [2, 3]), (3, slice(2)), (..., 0)):
        np.testing.assert_allclose(scores[key], every[key], atol=1e-4)
    assert model.predict(graph).tolist() == every.argmax(1).tolist()
    assert model.embed(graph) is scores and "1,500 × 100 scores" in repr(scores)
    for use in (lambda x: 2 * x, lambda x: x.argmax(1), lambda x: pickle.loads(pickle.dumps(x))):
        np.testing.assert_array_equal(use(scores), use(every))
    del model, scores
    gc.collect()
    assert not (store / "cache").exists()


@pytest.mark.parametrize("share", [0.1, 0.3, 0.9])
def test_an_interrupted_run_repeats_at_most_one_hop_of_one_panel(store, monkeypatch, share):
    def scores():
        graph = pg.load(store, memory=PLENTY)
        return np.asarray(pg.SGC().fit(graph).logits(graph))

    with monkeypatch.context() as patch:
        every, expected = count_blocks(patch), scores()
    gc.collect()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        first = count_blocks(patch, int(share * len(every)))
        scores()
    second = count_blocks(monkeypatch)
    np.testing.assert_array_equal(scores(), expected)
    assert len(every) <= len(first) + len(second) <= len(every) * 7 / 6


def test_a_small_papers_shape_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sizes = "--num-nodes 3000 --num-edges 20000 --labelled-share 0.4"
    assert not main(f"generate --preset papers {sizes} --float16 --out store".split())
    assert not main(f"predict {trained()} store --out out.csv --memory {PLENTY}".split())
    found, graph = np.loadtxt("out.csv", delimiter=",", skiprows=1), pg.load("store")
    assert (graph.num_features, graph.num_classes) == (128, 172)
    expected = in_float32(monkeypatch, lambda: pg.load_model("model").predict_proba(graph))
    np.testing.assert_allclose(found[:, 2], expected.max(axis=1), atol=1e-3)


def trained():
    pg.SGC().fit(pg.load("store", memory=PLENTY)).save("model")
    return "model"


def test_every_float16_widens_as_in_numpy():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(-1, 16)
    found = numbers.Numbers(pg.Graph.from_arrays([[0, 1]], np.ones((2, 1))))._loaded(halves)
    np.testing.assert_array_equal(found, halves.astype(np.float32))


@pytest.mark.parametrize("shape", [(64, 8, 8), (301, 13, 11), (500, 40, 17), (999, 100, 47)])
def test_narrow_dense_products_equal_numpys(shape, monkeypatch):
    monkeypatch.setattr(dense, "_WORTH_COMPILING", 0)
    monkeypatch.setattr(dense, "has_small_matrix_kernels", lambda: False)
    (rows, _, width), normal = shape, np.random.default_rng(0).standard_normal
    x, weight, gradient = (normal(s, "f4") for s in (shape[:2], shape[1:], (rows, width)))
    np.testing.assert_allclose(DenseMap(x).multiply(weight), x @ weight, atol=1e-4)
    np.testing.assert_allclose(DenseMap(x).multiply_transposed(gradient), x.T @ gradient, atol=1e-3)


@pytest.mark.parametrize("size", [1, 200])
def test_the_loss_of_many_rows_equals_scipys(size):
    rng, task = np.random.default_rng(0), Multiclass(41)
    logits, labels = size * rng.standard_normal((2000, 41), "f4"), rng.integers(0, 41, 2000)
    weights, gradient = rng.random((2000, 1), "f4"), np.empty_like(logits)
    logs = scipy.special.log_softmax(logits.astype(float), 1)
    loss = task.loss(logits, labels, weights, gradient)
    assert loss == pytest.approx(-weights[:, 0] @ logs[np.arange(2000), labels], 1e-5)
    expected = weights * (np.exp(logs) - task.indicators(labels))
    np.testing.assert_allclose(gradient, expected, atol=1e-6)
    np.testing.assert_allclose(task.probabilities(logits), np.exp(logs), atol=1e-6)


def test_adam_in_our_kernel_equals_paddles(store, monkeypatch):
    graph = pg.load(store, quiet=True)
    expected = pg.GCN(epochs=12).fit(graph).logits(graph)
    monkeypatch.setattr(internals, "_WORTH_A_KERNEL", 0)
    np.testing.assert_allclose(pg.GCN(epochs=12).fit(graph).logits(graph), expected, atol=1e-3)
