import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import paddle_gnn as pg
from paddle_gnn._runtime import budget, mapped
from paddle_gnn.cli import main
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.propagation import blocks, cluster
from paddle_gnn.store import cache
from paddle_gnn.store.generating import generate
from paddle_gnn.training import disk_context

PLENTY = "1T"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 40_000)
    monkeypatch.setattr(mapped, "WINDOW_BYTES", 10_000)


def leave_room_for(monkeypatch, columns, nodes):
    monkeypatch.setattr(
        cluster, "spare_memory", lambda _: blocks.working_memory() + 4 * nodes * columns
    )


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated") / "store"
    generate(SyntheticGraph(2000, 10_000, 21, 5, train_share=0.4), folder)
    return folder


@pytest.fixture
def store(generated, tmp_path):
    return shutil.copytree(generated, tmp_path / "store")


@pytest.mark.parametrize("columns", [1, 5, 50])
@pytest.mark.parametrize("sparse", [False, True])
def test_propagation_equals_the_dense_formula(awkward, tmp_path, monkeypatch, columns, sparse):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 900)
    leave_room_for(monkeypatch, columns, 40)
    given = replace(awkward, features=sp.csr_array(awkward.features)) if sparse else awkward
    graph = pg.convert(given, out=tmp_path / "store", memory=PLENTY)
    plain = awkward.adjacency.to_scipy().toarray() + np.eye(40)
    scale = plain.sum(axis=1) ** -0.5
    for hops, nodes, normalize in [(3, None, True), (1, [39, 3, 3], True), (2, [0, 20], False)]:
        matrix = scale[:, None] * plain * scale if normalize else plain
        expected = np.linalg.matrix_power(matrix, hops) @ awkward.features
        found = pg.propagate(graph, hops, nodes=nodes, normalize_adjacency=normalize)
        np.testing.assert_allclose(found, expected[nodes or slice(None)], 1e-5, 1e-6)
    np.testing.assert_array_equal(pg.propagate(graph, 0), awkward.features)
    assert not (tmp_path / "store" / "cache").exists()


def test_panels_fit_the_memory_and_busy_the_workers():
    assert blocks.panel_width(100, most=500, workers=1, mean_degree=10) == 100
    assert blocks.panel_width(100, most=70, workers=1, mean_degree=10) == 64
    assert blocks.panel_width(100, most=7, workers=1, mean_degree=10) == 4
    assert blocks.panel_width(100, most=500, workers=2, mean_degree=10) == 64
    assert blocks.panel_width(100, most=500, workers=2, mean_degree=50) == 100


def test_a_hub_gets_blocks_of_its_own(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4 * 160)
    degrees = np.array([1] * 12 + [500] + [1] * 17)
    assert blocks.row_bounds(np.append(0, degrees.cumsum()), 16) == [0, 10, 13, 20, 30]


@pytest.mark.parametrize(
    "make",
    [
        pg.SGC,
        lambda: pg.SSGC(hops=3, scaling="standard"),
        lambda: pg.SIGN(class_weight="balanced"),
        lambda: pg.SIGN(layers=2, hidden=12, epochs=5, optimizer="adam"),
        lambda: pg.MLP(epochs=5),
    ],
)
def test_models_equal_those_in_memory(store, monkeypatch, make):
    leave_room_for(monkeypatch, 8, 2000)
    on_disk, in_memory = pg.load(store, memory=PLENTY), pg.load(store)
    ours, theirs = make().fit(on_disk, history=True), make().fit(in_memory, history=True)
    assert isinstance(ours.logits(on_disk), mapped.Paged)
    assert not isinstance(theirs.logits(in_memory), mapped.Paged)
    np.testing.assert_allclose(ours.history["val_loss"], theirs.history["val_loss"], 1e-4)
    np.testing.assert_allclose(
        ours.predict_proba(on_disk), theirs.predict_proba(in_memory), atol=1e-3
    )
    # With the very same weights, only the propagation differs.
    for method in (theirs.predict_proba, theirs.embed):
        np.testing.assert_allclose(method(on_disk), method(in_memory), 1e-5, 1e-5)


def test_float16_text_and_several_labels(tmp_path):
    rng = np.random.default_rng(0)
    ids = [f"n{number}" for number in range(300)]
    nodes = {"id": ids, "label": rng.choice(["a", "b", "a|b", "c|b", "c"], 300).tolist()}
    nodes |= {"town": rng.choice(["Oslo", "Lima"], 300).tolist(), "age": rng.normal(40, 9, 300)}
    nodes["age"][3] = np.nan
    edges = dict(zip(("source", "target"), rng.choice(ids, (2, 900)).tolist()))
    graph = pg.convert(nodes=nodes, edges=edges, out=tmp_path / "s", float16=True, memory=PLENTY)
    in_memory = pg.load(tmp_path / "s")
    ours, theirs = pg.SGC().fit(graph), pg.SGC().fit(in_memory)
    assert (ours.multilabel, ours.encoder.width) == (True, 3)
    np.testing.assert_allclose(
        ours.predict_proba(graph), theirs.predict_proba(in_memory), atol=1e-3
    )


def test_mini_batches_and_scoring_in_pieces(store, monkeypatch):
    graph = pg.load(store, memory=PLENTY)
    whole = pg.SGC().fit(graph)
    expected = whole.score(graph)
    monkeypatch.setattr("paddle_gnn.models.model._SCORED_AT_ONCE", 500)
    assert whole.score(graph) == expected
    monkeypatch.setattr(disk_context, "_SHARE_FOR_ROWS", 0)
    monkeypatch.setattr(disk_context, "_MOST_BATCH_ROWS", 256)
    model = pg.SGC().fit(graph, history=True)
    assert "mini-batches of 256" in model.notes[-1]
    assert expected > 0.6 and model.score(graph) == pytest.approx(expected, abs=0.03)
    with pytest.raises(pg.InputError, match="lbfgs cannot"):
        pg.SGC(optimizer="lbfgs").fit(graph)


def test_from_an_edge_list_to_predictions(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command):
        capsys.readouterr()
        assert main(f"{command} --memory {PLENTY}".split()) == 0
        return capsys.readouterr().out

    sizes = "--num-nodes 5000 --num-edges 25000 --num-features 32 --num-classes 8"
    run(f"generate {sizes} --labelled-share 0.2 --train-share 0.6 --raw --out raw")
    run("convert raw --out store")
    sgc = json.loads(run("train store --out model --json"))["test_accuracy"]
    mlp = json.loads(run("train store --model mlp --epochs 30 --json"))["test_accuracy"]
    assert sgc > mlp + 0.1
    (killed := tmp_path / ".again.csv.partial-x").mkdir()
    run("predict model store --out again.csv")
    assert not killed.exists()
    lines = (tmp_path / "model" / "predictions.csv").read_text().splitlines()
    assert lines == (tmp_path / "again.csv").read_text().splitlines()
    found = [int(line.split(",")[1]) for line in lines[1:]]
    assert found == pg.load_model("model").predict(pg.load("raw")).tolist()
    assert not (tmp_path / "store" / "cache").exists()


def count_blocks(monkeypatch, fail_after=None, error=KeyboardInterrupt):
    computed, compute = [], blocks.Hop._compute

    def counting(hop, block, panel):
        if fail_after is not None and len(computed) >= fail_after:
            raise error
        compute(hop, block, panel)
        computed.append(block)

    monkeypatch.setattr(blocks.Hop, "_compute", counting)
    return computed


@pytest.mark.parametrize("share", [0.2, 0.9])
@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_training_goes_on_from_finished_blocks(store, monkeypatch, share, error):
    graph = pg.load(store, memory=PLENTY)
    leave_room_for(monkeypatch, 16, 2000)
    with monkeypatch.context() as patch:
        every = count_blocks(patch)
        expected = pg.SGC().fit(graph).logits(graph)
    with monkeypatch.context() as patch, pytest.raises((KeyboardInterrupt, pg.InputError)):
        first = count_blocks(patch, int(share * len(every)), error)
        pg.SGC().fit(graph)
    leave_room_for(monkeypatch, 100, 2000)  # the free memory differs from run to run
    second = count_blocks(monkeypatch)
    np.testing.assert_array_equal(pg.SGC().fit(graph).logits(graph), expected)
    assert first and len(first) + len(second) == len(every)
    assert not (store / "cache").exists()


KILLED = """
import os, sys
import paddle_gnn as pg
from paddle_gnn.propagation import blocks, cluster
blocks.BLOCK_BYTES, compute = 40_000, blocks.Hop._compute
def dying(hop, block, panel):
    if hop.level == 0 and block == 4:
        os.kill(os.getpid(), 9)
    compute(hop, block, panel)
blocks.Hop._compute = dying
pg.propagate(pg.load(sys.argv[1], memory="1T"))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_run_goes_on_and_mends_a_short_block(store, monkeypatch):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, store], env={**os.environ, "PADDLE_GNN_THREADS": "1"}
    )
    assert killed.returncode == -signal.SIGKILL
    (short,) = store.glob("cache/*/*.0.1.f32")
    os.truncate(short, 10)
    computed = count_blocks(monkeypatch)
    found = pg.propagate(pg.load(store, memory=PLENTY))
    assert sorted(computed) == [1, 4]
    np.testing.assert_allclose(found, pg.propagate(pg.load(store)), atol=1e-5)


def test_blocks_never_serve_other_data_or_settings(store):
    def agree(**options):
        found = pg.propagate(pg.load(store, memory=PLENTY), **options)
        np.testing.assert_allclose(found, pg.propagate(pg.load(store), **options), 1e-5, 1e-4)

    with cache.keeping_blocks():
        agree()
        agree(hops=3)
        agree(normalize_rows=True)
        agree(normalize_adjacency=False)
        agree(nodes=[1, 2])
        agree(nodes=[1, 3])
        np.load(store / "features.npy", mmap_mode="r+")[:] *= 2
        os.utime(store / "features.npy", (1, 1))
        agree()
        assert len(list((store / "cache").iterdir())) == 7
    graph = pg.load(store, memory=PLENTY)
    changed = replace(graph, features=np.zeros((2000, 3), np.float32))
    assert not pg.propagate(changed).any()


def test_where_blocks_go(store, tmp_path, monkeypatch):
    abandoned = tmp_path / "fast" / "paddle_gnn-blocks" / f"scores-{'0' * 32}-0"
    abandoned.mkdir(parents=True)
    os.utime(abandoned, (1, 1))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(os, "access", lambda path, mode: path != store)
    with cache.keeping_blocks():
        pg.propagate(pg.load(store, memory=PLENTY))
        pg.propagate(pg.load(store, memory=PLENTY, scratch=tmp_path / "fast"))
        assert {file.relative_to(tmp_path).parts[0] for file in tmp_path.rglob("*.f32")} == {
            "home",
            "fast",
        }
    assert not list(tmp_path.rglob("*.f32")) and not abandoned.exists()


@pytest.mark.parametrize("make", [pg.SGC, pg.GCN, pg.APPNP, lambda: pg.SGC(smooth=True)])
def test_too_small_a_budget_is_refused(store, make):
    with pytest.raises(pg.InputError, match=r"needs about .* the budget is 1 MB"):
        make().fit(pg.load(store, memory="1M"))


def test_other_refusals(store, monkeypatch):
    with pytest.raises(pg.InputError, match="--memory applies to a store"):
        pg.load("cora", memory="8G")
    graph = pg.load(store, memory=PLENTY)
    usage = shutil.disk_usage(store)._replace(free=1000)
    with monkeypatch.context() as patch:
        patch.setattr(budget.shutil, "disk_usage", lambda _: usage)
        with pytest.raises(pg.InputError, match="Propagating .* of disk space .* --scratch"):
            pg.propagate(graph)
        with pytest.raises(pg.InputError, match="Predicting 2,000 nodes .* of disk space"):
            pg.SGC().fit(graph)
    leave_room_for(monkeypatch, 0, 2000)
    with pytest.raises(pg.InputError, match="more memory"):
        pg.SGC().fit(graph)


@pytest.mark.parametrize("columns", [5, 50])
def test_lgcn_on_disk_equals_lgcn_in_memory(store, monkeypatch, columns):
    settings = {"layers": 3, "hidden": 12, "epochs": 5, "batch_size": 300}
    whole = pg.LGCN(**settings).fit(in_memory := pg.load(store, quiet=True))
    leave_room_for(monkeypatch, columns, 2000)
    model = pg.LGCN(**settings).fit(graph := pg.load(store, memory=PLENTY, quiet=True))
    assert isinstance(model.logits(graph), mapped.Paged) and not (store / "cache").exists()
    for found in (model.logits(graph), whole.logits(graph)):
        np.testing.assert_allclose(found, whole.logits(in_memory), atol=2e-3)
    np.testing.assert_allclose(
        model.embed(graph, [7, 3]), whole.embed(in_memory, [7, 3]), atol=2e-3
    )
