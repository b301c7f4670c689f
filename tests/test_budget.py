"""`--memory` holds for the models that need the whole graph."""

import re
import sys

import numpy as np
import pytest
from running import python

import paddle_gnn as pg
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.graph.store_handle import Store
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Propagated
from paddle_gnn.propagation.sparse import propagation_matrix
from paddle_gnn.search.candidates import NetworkCandidate
from paddle_gnn.search.folds import make_folds
from paddle_gnn.search.trials import TrialRunner
from paddle_gnn.store.generating import generate
from paddle_gnn.training.footprint import load_kernels
from paddle_gnn.training.pace import Pace

# Asks what the job needs, runs it with little more, and prints that budget and the peak.
AT_THE_THRESHOLD = r"""
import re, sys
import paddle_gnn as pg

model = eval(f"pg.{sys.argv[2]}")
try:
    model.fit(pg.load(sys.argv[1], memory="450M"))
except pg.InputError as error:
    budget = int(re.search(r"needs about (\d+) MB", str(error))[1]) + 15
model.fit(pg.load(sys.argv[1], memory=f"{budget}M"))
print(budget * 10**6, open("/proc/self/status").read())
"""


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    generate(SyntheticGraph(110_000, 400_000, 32, 32), folder / "features")
    raw, rng = folder / "raw", np.random.default_rng(0)
    raw.mkdir()
    np.save(raw / "edges.npy", rng.integers(0, 110_000, (400_000, 2)))
    np.save(raw / "labels.npy", rng.integers(0, 16, 110_000))
    pg.convert(raw, out=folder / "none")
    load_kernels()  # compiled here, so that the threshold stays under a gigabyte
    return folder


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
@pytest.mark.parametrize(
    ("store", "model"),
    [
        pytest.param("features", "APPNP(epochs=2, hops=4)", marks=pytest.mark.slow),
        ("features", "GCN(epochs=1, smooth=True)"),
        pytest.param(
            "features", "GAT(epochs=1, batch_size=4096, norm='layer')", marks=pytest.mark.slow
        ),
        pytest.param("features", "Auto(trials=3)", marks=pytest.mark.slow),
        ("none", "SGC(epochs=3)"),
    ],
)
def test_the_least_budget_that_is_accepted_holds(stores, store, model):
    done = python("-c", AT_THE_THRESHOLD, stores / store, model)
    assert done.returncode == 0, done.stderr
    budget = int(done.stdout.split()[0])
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", done.stdout)[1])
    assert 0.6 * budget < peak <= budget


def test_auto_sizes_its_cache_and_refuses_candidates_by_the_budget(stores, monkeypatch):
    graph = pg.load(stores / "features", memory="100G")
    monkeypatch.setattr(Store, "spare_memory", lambda _: 400_000_000)
    monkeypatch.setattr("paddle_gnn._runtime.budget.spare_memory", lambda _: 400_000_000)
    folds = make_folds(graph, np.random.default_rng(0))
    bench = TrialRunner(graph, folds, pg.Auto().settings)
    NetworkCandidate(pg.SGC(), {}).fit(bench.context, folds[0], Pace(), None)
    assert 0 < bench.context().cache["kept"][1] <= 25_000_000
    with pytest.raises(pg.InputError, match="needs about"):
        NetworkCandidate(pg.APPNP(hidden=256), {}).fit(bench.context, folds[0], Pace(), None)


def test_features_are_multiplied_out_only_if_they_fit(awkward):
    features = DenseMap(np.asarray(awkward.features, np.float32))
    propagated = Propagated(propagation_matrix(awkward.adjacency), features, [[0, 0, 1]])
    assert isinstance(propagated.cheapest(3, 1000, lambda _: True), DenseMap)
    assert propagated.cheapest(3, 1000, lambda _: False) is propagated
