"""Outputs never replace inputs; writers take turns; damage to a model folder is found."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import dense
import numpy as np
import pytest
from pyarrow import csv
from reading import refusal, write

import paddle_gnn as pg
from paddle_gnn.cli import main
from paddle_gnn.models.saving import RESULTS

NODES = "id,label,x\n" + "".join(f"n{n},{'ab'[n % 2]},{n % 2 + n % 7 / 5}\n" for n in range(60))
EDGES = "source,target\n" + "".join(f"n{n},n{(n + 3) % 60}\n" for n in range(60))
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, signals and fork")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path / "data", nodes_csv=NODES, edges_csv=EDGES)
    pg.SGC().fit(pg.load("data", quiet=True)).save("model")
    return tmp_path


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def forbid_work(monkeypatch):
    monkeypatch.setattr(
        "paddle_gnn.io.loading.load", lambda *_, **__: pytest.fail("it began to read")
    )


@posix
@pytest.mark.parametrize(
    "command",
    [
        "predict model data --out data/nodes.csv",
        "predict model data --out=~/data/../data/edges.csv",
        "predict model ~/data --out soft.csv",
        "predict model data --out hard.csv",
        "predict model --nodes soft.csv --edges data/edges.csv --out data/nodes.csv",
        "predict model new --out new/nodes_to_predict.csv",
        "predict model data --out manifest.csv",
        "predict model g.cites --out partner.csv",
        "predict model store --out labels.csv",
        "train --nodes model/predictions.csv --edges data/edges.csv --out model",
        "export model --out linked",
    ],
)
def test_an_input_is_never_replaced(home, monkeypatch, capsys, command):
    pg.convert("data", out="store")
    write(home, g_cites="a b\n", g_content="a 1 x\nb 0 y\n")
    write(home / "model", predictions_csv=NODES)
    (write(home / "new", edges_csv=EDGES) / "nodes_to_predict.csv").write_text(NODES)
    os.link("data/nodes.csv", "hard.csv")
    os.mkdir("linked")
    for name, target in {
        "soft.csv": "data/nodes.csv",
        "manifest.csv": "model/model.json",
        "partner.csv": "g.content",
        "labels.csv": "store/labels.npy",
        "linked/inference.json": "model/model.json",
    }.items():
        os.symlink(home / target, name)
    before = files(home)
    forbid_work(monkeypatch)
    assert main(command.split()) == 2 and "would replace an input" in capsys.readouterr().err
    assert files(home) == before


@pytest.mark.parametrize("out", ["p.csv", "data/predictions.csv", "data/out.csv", "model/p.csv"])
def test_earlier_predictions_are_replaced(home, out):
    for _ in range(2):
        assert main(["predict", "model", "data", "--out", out]) == 0
    assert csv.read_csv(out).num_rows == 60


@pytest.mark.parametrize(
    "command",
    ["predict model data --out {}/p.csv", "train data --out {}/run", "export model --out {}/e"],
)
@pytest.mark.parametrize("place", ["data/nodes.csv", "locked"])
def test_a_place_that_cannot_be_written_is_refused_first(home, monkeypatch, capsys, command, place):
    os.mkdir("locked", 0o555)
    if place == "locked" and os.access(place, os.W_OK):
        pytest.skip("this user may write anywhere")
    forbid_work(monkeypatch)
    assert main(command.format(place).split()) == 2 and "Cannot write" in capsys.readouterr().err


def test_logs_may_go_inside_a_new_run(home):
    pytest.importorskip("visualdl")
    assert main(["train", "data", "--out=run", "--logdir=run/logs"]) == 0
    assert pg.load_model("run").hops == 2 and any(Path("run/logs").iterdir())


# Forking after the imports gives real processes without the seconds that Paddle takes to load.
PRELUDE = """
import contextlib, os, signal, sys
import paddle_gnn as pg
from paddle_gnn.cli import main
graph = pg.load("data", quiet=True)
models = [pg.SGC(hops=hops).fit(graph) for hops in (0, 1, 2)]

def start(job, *arguments):
    if not (child := os.fork()):
        try:
            os._exit(job(*arguments) or 0)
        except BaseException as error:
            print(repr(error), file=sys.stderr, flush=True)
            os._exit(1)
    return child
"""


def run_script(script):
    paths = {"PYTHONPATH": str(Path(pg.__file__).parents[1]), "PADDLE_GNN_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + script], env=os.environ | paths, capture_output=True
    )
    assert result.returncode == 0, result.stderr.decode()


@posix
def test_saves_and_loads_at_once_always_meet_a_whole_model(home):
    run_script("""
def save_and_load(model):
    for turn in range(40):
        model.save(folder := f"m{turn // 4}")
        found = pg.load_model(folder)
        assert abs(found.logits(graph) - models[found.hops].logits(graph)).max() < 1e-4

children = [start(save_and_load, model) for model in models]
assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
assert all(len(os.listdir(f"m{number}")) == 2 for number in range(10))
""")


@posix
@pytest.mark.slow
def test_of_runs_at_once_one_wins_whole(home):
    run_script("""
import paddle_gnn.report.page
children = [start(main, f"train data --hops {hops} --out run".split()) for hops in (0, 1, 2)]
assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
""")
    model, graph = pg.load_model("run"), pg.load("data", quiet=True)
    assert json.loads(Path("run/metrics.json").read_bytes())["settings"] == model.settings
    assert f"--hops {model.hops}" in Path("run/report.html").read_text("utf-8")
    found = csv.read_csv("run/predictions.csv")["probability"]
    np.testing.assert_allclose(found, model.predict_proba(graph).max(axis=1), atol=1e-5)
    assert len(os.listdir("run")) == 2 + len(RESULTS)


@posix
@pytest.mark.slow
def test_after_a_kill_at_any_step_the_folder_takes_a_model(home):
    run_script("""
import itertools, shutil

def killed_save(step, folder):
    steps = itertools.count()
    def hook(event, _):
        if event.split(".")[0] in ("open", "os", "fcntl", "shutil") and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)
    models[1].save(folder)

for is_first in (True, False):
    for step in itertools.count():
        shutil.rmtree("m", ignore_errors=True)
        if not is_first:
            models[0].save("m")
        status = os.waitpid(start(killed_save, step, "m"), 0)[1]
        if not is_first or os.path.exists("m/model.json"):
            assert pg.load_model("m").hops in (0, 1)
        models[2].save("m")
        assert pg.load_model("m").hops == 2 and len(os.listdir("m")) == 2
        if status != signal.SIGKILL:
            assert status == 0 and step > 10
            break
""")


def test_every_flipped_bit_of_the_manifest_is_found(tmp_path):
    pg.SGC().fit(dense.communities(features=3)).save(tmp_path)
    path = tmp_path / "model.json"
    text = path.read_bytes()
    head = 8 * text.index(b'"model"')
    for bit in [*range(head), *range(head, 8 * len(text), 11)]:
        flipped = bytearray(text)
        flipped[bit // 8] ^= 1 << bit % 8
        path.write_bytes(flipped)
        assert "model.json" in refusal(pg.load_model, tmp_path)
    path.write_bytes(text.replace(b'"version": 2', b'"version": 1'))
    assert "model.json" in refusal(pg.load_model, tmp_path)
    path.write_bytes(text.replace(b"\n", b"\r\n"))
    assert pg.load_model(tmp_path).hops == 2


@pytest.mark.parametrize("depth", [900, 3000, 100_000])
def test_deep_nesting_in_a_manifest_is_refused(tmp_path, depth):
    folder = shutil.copytree(Path(__file__).parent / "models/version-1/sgc", tmp_path / "m")
    text = (folder / "model.json").read_text("utf-8")
    deep = '"settings": {"deep": ' + "[" * depth + "]" * depth + ","
    (folder / "model.json").write_text(text.replace('"settings": {', deep), "utf-8")
    assert "model.json" in refusal(pg.load_model, folder)
