"""Keywords that would have no effect, absurd ones, changed ones; and one model in many threads."""

import copy
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import dense
import numpy as np
import pytest
from reading import refusal
from threadpoolctl import threadpool_info

import paddle_gnn as pg
from paddle_gnn.catalog import MODELS, model_class
from paddle_gnn.cli import main
from paddle_gnn.models.settings import SETTINGS

GRAPH = dense.communities()


@pytest.mark.parametrize(
    ("name", "idle", "others"),
    [
        ("sgc", {"hidden": 32}, {}),
        ("sign", {"dropout": 0.1}, {}),
        ("gcn", {"hidden": 8}, {"layers": 1}),
        ("gat", {"heads": 2}, {"layers": 1}),
        ("gcn", {"fanout": 3}, {"optimizer": "lbfgs"}),
        ("mlp", {"normalize_adjacency": False}, {}),
        ("sgc", {"normalize_adjacency": False}, {"hops": 0}),
        ("ssgc", {"alpha": 0.5}, {"hops": 0}),
        ("appnp", {"alpha": 0.5}, {"hops": 0}),
        ("auto", {"budget": 5.0}, {"trials": 3}),
    ],
)
def test_a_keyword_without_effect_is_refused_unless_it_is_the_default(name, idle, others):
    kind, ((keyword, value),) = model_class(name), idle.items()
    assert f"{keyword} is {value}, but has no effect" in refusal(kind, **idle, **others)
    assert kind(**{keyword: getattr(kind, keyword)}, **others, seed=3).seed == 3


def test_a_keyword_without_effect_on_this_graph_is_refused():
    without_val = dense.communities(train=range(60))
    for model, graph in (
        (pg.GCN(fanout=3), GRAPH),
        (pg.SGC(scaling="standard"), pg.Graph.from_arrays([[0, 1]], labels=[0, 1])),
        (pg.SGC(patience=3), without_val),
        (pg.Auto(refit=True), without_val),
    ):
        assert "has no effect" in refusal(model.fit, graph)


def test_version_1_opens_with_keywords_that_had_no_effect(tmp_path):
    kept = Path(__file__).parent / "models" / "version-1"
    folder = shutil.copytree(kept / "sgc", tmp_path / "sgc")
    manifest = json.loads((folder / "model.json").read_bytes())
    manifest["model"]["settings"] |= {"hidden": 32, "dropout": 0.1}
    (folder / "model.json").write_text(json.dumps(manifest))
    edited, plain = pg.load_model(folder), pg.load_model(kept / "sgc")
    graph = pg.load(kept / "data", roles_hint=plain.read_options, quiet=True)
    np.testing.assert_array_equal(edited.predict_proba(graph), plain.predict_proba(graph))


@pytest.mark.parametrize("value", [10**40, 10**400])
@pytest.mark.parametrize("name", [n for n, each in SETTINGS.items() if each.kind in (int, float)])
def test_an_absurd_number_is_refused(name, value):
    kind = next(kind for kind in map(model_class, MODELS) if hasattr(kind, name))
    assert refusal(kind, **{name: value}).startswith(f"{name} is")


@pytest.mark.parametrize(
    "options",
    [
        "--hidden 32",
        "--hops 1000000000",
        "--layers 1000000000",
        "--runs 1000000000",
        "--model mlp --layers 9 --hidden 1000000",
        "--model sign --hops 1000 --layers 2 --hidden 20000",
        "--model auto --trials 3 --budget 5",
    ],
)
def test_the_command_line_refuses_them_too(options, capsys):
    assert main(["train", *options.split()]) == 2
    assert capsys.readouterr().err.splitlines()[-1].startswith("error: ")


def test_a_changed_keyword_asks_for_a_new_fit(tmp_path):
    model = pg.SGC().fit(GRAPH)
    before = model.predict_proba(GRAPH)
    model.hops = 1
    for use in (model.predict, model.embed, model.score, model.evaluate):
        assert "hops is now 1" in refusal(use, GRAPH)
    assert "hops is now 1" in refusal(model.explain, GRAPH, 0)
    for write in (model.save, model.export):
        assert "hops is now 1" in refusal(write, tmp_path / "out")
    model.hops = 2
    np.testing.assert_array_equal(copy.deepcopy(model).predict_proba(GRAPH), before)
    model.hops = 1
    expected = pg.SGC(hops=1).fit(GRAPH).predict_proba(GRAPH)
    np.testing.assert_array_equal(model.fit(GRAPH).predict_proba(GRAPH), expected)


@pytest.mark.parametrize(
    "model", [pg.SGC(smooth=True), pg.GCN(epochs=5), pg.Auto(trials=3)], ids=repr
)
def test_threads_share_a_model_while_another_one_trains(model):
    model = replace(model).fit(GRAPH)
    graphs = [dense.communities(nodes=90 + 30 * seed, seed=seed) for seed in range(4)]

    def use(task):
        graph = graphs[task % 4]
        if task % 5 == 4:
            return pg.GCN(epochs=5).fit(graph).logits(graph)
        shares = [each.contribution for each in model.explain(graph, task).features]
        answers = model.predict_proba(graph), model.embed(graph), model.score(graph), shares
        return np.concatenate([np.ravel(each) for each in answers])

    expected, blas = list(map(use, range(40))), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for found, wanted in zip(pool.map(use, range(40)), expected):
            np.testing.assert_allclose(found, wanted, atol=1e-5)
    assert threadpool_info() == blas
