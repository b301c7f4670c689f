"""``train`` and ``predict``. A new process costs seconds, so each checks several things."""

import json
import os
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from pyarrow import csv
from reading import write

import paddle_gnn as pg
from paddle_gnn.catalog import MODELS, model_class
from paddle_gnn.cli import COMMANDS, build_parser, main


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = [
        f"n{n},{'pqr'[n % 3]},{rng.normal(n % 3):.3f},{rng.choice(list('uvwx'))}\n"
        for n in range(60)
    ]
    return write(
        tmp_path_factory.mktemp("cli"),
        nodes_csv="id,label,age,city\n" + "".join(rows),
        edges_csv="from,to\nn0,n0\nn3,n0\n" + "".join(f"n{n},n{n + 3}\n" for n in range(57)),
    )


def run_json(capfd, *arguments):
    assert main(["train", *map(str, arguments), "--json"]) == 0
    return json.loads(capfd.readouterr().out, parse_constant=pytest.fail)


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return result


def test_json_reports_the_mean_over_runs(data, capfd):
    options = ["--model", "gcn", "--epochs", 4, "--input-dropout", 0.3, "--seed", 5, "--runs", 3]
    result = run_json(capfd, data, *options)
    sizes = {name: result[name] for name in ("nodes", "edges", "classes", "epochs")}
    assert sizes == {"nodes": 60, "edges": 57, "classes": 3, "epochs": 4} and result["seconds"] > 0
    graph = pg.load(data)
    models = [pg.GCN(epochs=4, input_dropout=0.3, seed=seed).fit(graph) for seed in (5, 6, 7)]
    for part in ("val", "test"):
        scores = [model.score(graph, part) for model in models]
        assert result[f"{part}_accuracy"] == pytest.approx(np.mean(scores))
        assert result[f"{part}_accuracy_std"] == pytest.approx(np.std(scores, ddof=1))


def test_an_empty_split_is_null(data, capfd):
    result = run_json(capfd, data, "--train-size", 20)
    assert result["val_accuracy"] is None and result["test_accuracy"] is None
    assert main(["train", str(data), "--train-size", "20"]) == 0
    assert "not measured" in capfd.readouterr().out


def test_with_no_arguments_it_is_sgc_on_cora(capfd):
    result = run_json(capfd)
    assert (result["model"], result["nodes"], result["edges"]) == ("sgc", 2708, 5278)
    assert main(["train"]) == 0
    summary = capfd.readouterr().out
    assert f"test {result['test_accuracy']:.1%}" in summary and result["split"]["name"] in summary
    assert result["test_accuracy"] > 0.78


def test_every_keyword_of_a_model_is_an_option():
    options = vars(build_parser("train").parse_args(["train"]))
    assert {field.name for name in MODELS for field in fields(model_class(name))} <= set(options)


def test_predict_repeats_what_train_wrote(data, tmp_path):
    model, out = tmp_path / "model", tmp_path / "again.csv"
    assert main(["train", str(data), "--out", str(model)]) == 0
    assert json.loads((model / "metrics.json").read_bytes())["nodes"] == 60
    assert main(["predict", str(model), "--out", str(out), str(data)]) == 0
    first, second = (csv.read_csv(path).to_pydict() for path in (model / "predictions.csv", out))
    assert second.pop("probability") == pytest.approx(first.pop("probability"), abs=1e-6)
    assert first == second and list(first) == ["id", "label"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train corra", "Did you mean cora"),
        ("train DATA --label topic", "no column 'topic'"),
        ("train DATA --label none", "no labelled"),
        ("train DATA --runs 0", "--runs is 0"),
        ("train DATA --dropout 1.5", "dropout is 1.5"),
        ("train DATA --engine pgl --model mlp", "--engine does not apply"),
        ("train DATA --out DATA", "Will not write over"),
        ("predict DATA DATA", "no model.json"),
        ("predict MODEL", "no edges"),
        ("predict MODEL cora --out OUT.csv", "model"),
        ("predict MODEL DATA --out OUT.txt", ".parquet"),
        ("predict MODEL DATA --out DATA/nodes.csv", "would replace an input"),
    ],
)
def test_a_mistake_exits_with_2_and_one_message(data, tmp_path, capfd, arguments, message):
    pg.SGC(epochs=1).fit(pg.load(data, quiet=True)).save(tmp_path / "model")
    words = arguments.split()
    for name, path in (("DATA", data), ("MODEL", tmp_path / "model"), ("OUT", tmp_path / "out")):
        words = [word.replace(name, str(path)) for word in words]
    assert main(words) == 2
    out, err = capfd.readouterr()
    (line,) = (line for line in err.splitlines() if not line.startswith("note: "))
    assert not out and line.startswith("error: ") and message in line
    assert len(list(tmp_path.iterdir())) == 1 and len(list(data.iterdir())) == 2


@pytest.mark.parametrize("arguments", [["train", "--hop", "2"], ["train", "cora", "pubmed"]])
def test_unknown_arguments_are_refused(arguments, capfd):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert "unrecognized" in capfd.readouterr().err


def test_help_inspect_and_propagate_load_no_paddle(data):
    script = f"""
import contextlib, sys
import paddle_gnn as pg
from paddle_gnn.cli import main
for command in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert not {{"paddle", "numba", "scipy", "pyarrow"}} & set(sys.modules)
assert main(["inspect", sys.argv[1]]) == 0
pg.propagate(pg.load("cora"))
assert "paddle" not in sys.modules
"""
    assert python(script, data).stdout.count("usage: paddle-gnn") == 1 + len(COMMANDS)


def test_new_processes_are_quiet_and_agree_whatever_the_hash_seed(data, tmp_path):
    script = """
import logging, os, runpy, sys
from paddle_gnn.cli import main
data, saved, out = sys.argv[1:]
threads = os.environ.get("OMP_NUM_THREADS")
assert not main(["train", data, "--optimizer", "lbfgs", "--json"])
assert not main(["train", data, *"--model gcn --engine pgl --epochs 3 --json".split()])
assert not logging.root.handlers and os.environ.get("OMP_NUM_THREADS") == threads
sys.argv[1:] = ["predict", saved, data, "--out", out]
runpy.run_module("paddle_gnn", run_name="__main__")
"""
    graph = pg.load(data)
    model = pg.GCN(epochs=3).fit(graph)
    model.save(tmp_path / "model")
    figures = []
    for seed in "12":
        result = python(script, data, tmp_path / "model", tmp_path / "p.csv", PYTHONHASHSEED=seed)
        assert all(line.startswith("note: ") for line in result.stderr.splitlines()), result.stderr
        *objects, _ = result.stdout.splitlines()
        figures.append([json.loads(line)["evaluation"] for line in objects])
        found = csv.read_csv(tmp_path / "p.csv")["probability"]
        np.testing.assert_allclose(found, model.predict_proba(graph).max(axis=1), atol=1e-6)
    assert figures[0] == figures[1] and len(figures[0]) == 2
