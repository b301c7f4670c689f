import os
import shutil
import signal
import threading

import numpy as np
import pytest
from test_invariants import from_arrays, made

import paddle_gnn as pg
from paddle_gnn.cli import main
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.propagation import blocks, cluster
from paddle_gnn.store.generating import generate

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 40_000)
    generate(SyntheticGraph(2000, 10_000, 37, 5), tmp_path / "store")
    return tmp_path / "store"


def test_the_command_line_gives_the_same_on_a_cluster(client, store, tmp_path):
    train = ["train", str(store), "--model", "ssgc", "--hops", "2", "--out"]
    assert main([*train, str(tmp_path / "here")]) == 0
    with distributed.get_task_stream(client) as stream:
        assert main([*train, str(tmp_path / "there"), "--scheduler", client.scheduler.address]) == 0
    assert len({task["worker"] for task in stream.data}) == 2
    here, there = (
        np.loadtxt(tmp_path / name / "predictions.csv", delimiter=",", skiprows=1)
        for name in ("here", "there")
    )
    np.testing.assert_allclose(there, here, atol=1e-3)


def test_workers_encode_every_kind_and_divide_the_weights(client, tmp_path):
    graph = from_arrays(made("flags", "years", "tags"))
    pg.convert(graph, out=tmp_path / "store")
    remote = pg.load(tmp_path / "store", scheduler=client)
    found = pg.SGC().fit(remote).predict_proba(remote)
    np.testing.assert_allclose(found, pg.SGC().fit(graph).predict_proba(graph), atol=1e-4)


def test_lgcn_gives_the_same_on_a_cluster(client, store):
    graphs = pg.load(store), pg.load(store, scheduler=client)
    with distributed.get_task_stream(client) as stream:
        here, there = (pg.LGCN(epochs=3).fit(each).logits(each) for each in graphs)
    assert len({task["worker"] for task in stream.data}) == 2
    np.testing.assert_allclose(there, here, atol=2e-3)


def test_a_worker_notices_another_store(client, store, tmp_path):
    graph = pg.load(store, scheduler=client)
    shutil.rmtree(store)
    generate(SyntheticGraph(2000, 10_000, 37, 5, seed=1), store)
    with pytest.raises(pg.InputError, match="has changed"):
        pg.propagate(graph)


def test_a_worker_that_is_killed_changes_nothing(client, store):
    def die_in_the_second_hop():
        from paddle_gnn.propagation.blocks import Hop

        compute = Hop._compute

        def dying(hop, block, panel):
            if hop.level == 1 and block == 3:
                os.kill(os.getpid(), 9)
            compute(hop, block, panel)

        Hop._compute = dying

    before = client.run(os.getpid)
    victim = next(iter(before))
    client.run(die_in_the_second_hop, workers=[victim])
    found = pg.propagate(pg.load(store, scheduler=client), hops=3)
    assert victim not in client.nthreads()
    np.testing.assert_allclose(found, pg.propagate(pg.load(store), hops=3), atol=1e-5)


@pytest.fixture
def fragile(monkeypatch):
    """A cluster whose worker is a thread of this process."""
    monkeypatch.setattr(cluster, "_WAIT_SECONDS", 2)
    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.05)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        distributed.LocalCluster(n_workers=1, processes=False, **options) as local,
    ):
        yield local


def lose_the_worker(local):
    local.sync(local.workers[0].close, executor_wait=False)


def kill_the_worker(local):
    local.scheduler.allowed_failures = 0
    local.sync(local.scheduler.remove_worker, local.workers[0].address, stimulus_id="killed")


def lose_the_scheduler(local):
    local.sync(local.scheduler.close)


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (lose_the_worker, 2, "error: The Dask scheduler has had no workers"),
        (kill_the_worker, 2, "error: Every Dask worker that took one of the tasks died"),
        (lose_the_scheduler, 2, "error: The Dask cluster has stopped answering"),
        (lambda _: os.kill(os.getpid(), signal.SIGINT), 130, "interrupted"),
    ],
)
def test_a_fault_is_one_message_and_the_run_resumes(
    fault, status, message, fragile, store, monkeypatch, capsys
):
    compute, ended = blocks.Hop._compute, threading.Event()

    def failing(hop, block, panel):
        if block == 3:
            threading.Thread(target=fault, args=[fragile]).start()
            ended.wait(60)
            raise RuntimeError("this worker is gone")
        compute(hop, block, panel)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with monkeypatch.context() as patch:
        patch.setattr(blocks.Hop, "_compute", failing)
        found = main(["train", str(store), "--scheduler", fragile.scheduler_address])
    ended.set()
    signal.signal(signal.SIGINT, before)
    assert found == status
    assert capsys.readouterr().err.splitlines()[-1].startswith(message)
    assert main(["train", str(store), "--model", "sgc", "--memory", "100G"]) == 0
    assert "going on from finished blocks" in capsys.readouterr().err
