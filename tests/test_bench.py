import json
import os
import sys
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest
import scipy.sparse as sp

from paddle_gnn.bench import process
from paddle_gnn.bench.comparison import epochs_needed
from paddle_gnn.bench.graphs import write_workload
from paddle_gnn.bench.plan import Plan
from paddle_gnn.bench.suite import run_suite
from paddle_gnn.cli import main
from paddle_gnn.datasets.synthetic import PRESETS, SyntheticGraph
from paddle_gnn.io.loading import load_builtin

TINY = SyntheticGraph(400, 3000, 8, 3, train_share=0.3, val_share=0.2)
PEER_PYTHON = os.environ.get("PADDLE_GNN_PEER_PYTHON") or (find_spec("torch") and sys.executable)


@pytest.mark.slow
def test_the_command_compares_sides_and_skips_a_missing_peer(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(PRESETS, "tiny", TINY)
    bare_python = tmp_path / "python"
    bare_python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -E -S "$@"\n')
    bare_python.chmod(0o755)
    options = "tiny --sides ours pyg pgl --repeats 2 --sgc-epochs 30 --gcn-epochs 60 --json"
    paths = ["--peer-python", str(bare_python), "--out", str(tmp_path / "out")]
    assert main(["bench", *options.split(), *paths]) == 0

    report = json.loads(capsys.readouterr().out)
    assert report == json.loads((tmp_path / "out" / "bench.json").read_text())
    [skipped] = report["skipped"]
    assert skipped["side"] == "pyg" and "No module named" in skipped["reason"]
    rows = {(row["model"], row["view"], row["side"]): row for row in report["results"]}
    assert len(rows) == 9
    assert all(0.7 < row["test_accuracy"] < 0.97 for row in rows.values())
    ours, pgl = rows["gcn", "equal", "ours"], rows["gcn", "equal", "pgl"]
    for setting in ("hidden", "layers", "epochs", "dropout", "lr", "weight_decay"):
        assert ours["settings"][setting] == pgl["settings"][setting]
    assert len(pgl["all_seconds"]) == 2
    assert pgl["times_ours"] == pytest.approx(np.median(pgl["all_seconds"]) / ours["seconds"])
    assert [len(row["val_curve"]) for row in report["convergence"]] == [30, 30]
    assert "- PyG: ModuleNotFoundError" in (tmp_path / "out" / "bench.md").read_text()
    assert (tmp_path / "out" / "bench.png").read_bytes().startswith(b"\x89PNG")


def test_a_side_that_dies_or_raises_is_reported_and_can_go_on(tmp_path, monkeypatch):
    (tmp_path / "side_frail.py").write_text(
        "import os, harness\n"
        "harness.serve('1', lambda data: None, {\n"
        "    'die': lambda data, run: os.kill(os.getpid(), 9),\n"
        "    'raise': lambda data, run: 1 / 0,\n"
        "    'cheat': lambda data, run: print('noise') or data.labels})"
    )
    monkeypatch.setenv("PYTHONPATH", str(process._SCRIPTS))
    monkeypatch.setattr(process, "_SCRIPTS", tmp_path)
    request = {"folder": str(write_workload("tiny", TINY, tmp_path, ()).folder), "settings": {}}
    with closing(process.SideProcess("frail", sys.executable, 1)) as side:
        for job, message in (("die", "out of memory"), ("raise", "ZeroDivisionError")):
            with pytest.raises(process.SideFailed, match=message):
                side.ask(job=job, seed=0, **request)
        assert side.ask(job="cheat", seed=0, **request)["test_accuracy"] == 1


def test_peers_do_not_inherit_paddles_single_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert process.thread_environment(3, ours=False)["OMP_NUM_THREADS"] == "3"
    ours = process.thread_environment(3, ours=True)
    assert ours["PADDLE_GNN_THREADS"] == "3" and "OMP_NUM_THREADS" not in ours


def test_sides_get_each_edge_once_and_the_raw_features(tmp_path):
    cora = load_builtin("cora")
    folder = write_workload("cora", cora, tmp_path, ()).folder
    edges = np.load(folder / "edges.npy")
    once = sp.csr_array((np.ones(len(edges)), edges.T), shape=(2708, 2708))
    assert (once + once.T != cora.adjacency.to_scipy()).nnz == 0
    assert (sp.csr_array(sp.load_npz(folder / "features.npz")) != cora.features).nnz == 0


def test_epochs_needed():
    curve = [0.5, 0.796, 0.7, 0.795, 0.81, 0.8]
    assert epochs_needed(curve) == {"reached": 2, "stays": 4, "epochs": 6}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--peer-python nowhere", "nowhere is not a program"),
        ("--models gcn --views recipe", "Add sgc"),
        ("cora missing.npz", "missing.npz"),
    ],
)
def test_mistakes_exit_2_before_anything_runs(options, message, capsys):
    assert main(["bench", *options.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.skipif(not PEER_PYTHON, reason="needs PyTorch, here or in PADDLE_GNN_PEER_PYTHON")
def test_the_pytorch_sides_learn_as_well_as_we_do():
    given = {"sgc": {"epochs": 30}, "gcn": {"epochs": 60}}
    sides = ("ours", "torch", "pyg", "dgl")
    plan = Plan(sides=sides, repeats=1, peer_python=PEER_PYTHON, given=given)
    *_, report = run_suite(plan, [("tiny", TINY), ("cora", load_builtin("cora"))])
    assert not [row for row in report["skipped"] if "graph" in row or row["side"] == "torch"]
    assert min(row["test_accuracy"] for row in report["results"]) > 0.68
    curves = {
        (row["graph"], row["side"]): row["val_curve"]
        for row in report["convergence"]
        if row["recipe"] == "ours"
    }
    for graph in report["graphs"]:  # else the copy of our recipe has fallen behind
        assert curves[graph, "torch"] == pytest.approx(curves[graph, "ours"], abs=0.02)


def test_methods_give_one_table_and_one_chart(tmp_path, capsys):
    assert main(["bench", "cora", "--methods", "sgc", "lgcn", "--out", str(tmp_path)]) == 0
    rows = json.loads((tmp_path / "bench.json").read_bytes())["methods"]
    assert [row["method"] for row in rows] == ["sgc", "lgcn"] and (tmp_path / "bench.png").exists()
    assert all(row["test_accuracy"] > 0.7 for row in rows) and "| lgcn" in capsys.readouterr().out
    assert main(["bench", "cora", "--methods", "--hops", "3"]) == 2
