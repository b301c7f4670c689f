"""The fast models are held to the plain ones."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import dense
import numpy as np
import pytest
from running import python

import paddle_gnn as pg
from paddle_gnn import reference
from paddle_gnn.backend import paddle
from paddle_gnn.nn.weights import get_weights


@pytest.fixture(params=["cora", "directed and weighted"])
def graph(request, awkward):
    if request.param == "cora":
        return pg.load("cora")
    # The plain models take weights as they are, and start from no prior: so even classes here.
    weights = awkward.adjacency.weights / np.float32(dense.typical_weight(awkward))
    split = replace(awkward.split, train=np.arange(3, 40, 4)[:9])
    labels = np.arange(40, dtype=np.int32) // 4 % 3
    adjacency = replace(awkward.adjacency, weights=weights)
    return replace(awkward, adjacency=adjacency, labels=labels, split=split)


def evenly_labelled(graph):
    train = graph.split.train
    count = np.bincount(graph.labels[train]).min()
    kept = [train[graph.labels[train] == label][:count] for label in range(graph.num_classes)]
    return replace(graph, split=replace(graph.split, train=np.sort(np.concatenate(kept))))


def test_sgc_trains_to_the_same_logits(graph):
    graph = evenly_labelled(graph)
    fast = pg.SGC(scaling="row").fit(graph)
    np.testing.assert_allclose(fast.logits(graph), reference.sgc(graph), atol=1e-3)


@pytest.mark.parametrize("engine", ["fast", "pgl"])
def test_gcn_trains_to_the_same_logits(graph, engine):
    graph = evenly_labelled(graph)
    settings = {"hidden": 8, "dropout": 0, "lr": 0.01, "weight_decay": 0, "scaling": "row"}
    fast = pg.GCN(epochs=10, engine=engine, **settings).fit(graph)
    plain = reference.GCN(graph.num_features, 8, graph.num_classes, dropout=0)
    start = get_weights(fast.make_network(np.random.default_rng(0)))
    for parameter, value in zip(plain.parameters(), start.values(), strict=True):
        parameter.set_value(value)
    inputs, train = reference.pgl_inputs(graph), graph.split.train
    adam = paddle.optimizer.Adam(0.01, parameters=plain.parameters())
    reference.train(lambda: plain(*inputs)[paddle.to_tensor(train)], graph.labels[train], adam, 10)
    np.testing.assert_allclose(fast.logits(graph), plain(*inputs).numpy(), atol=1e-3)


def test_it_is_short_and_runs():
    assert len(Path(reference.__file__).read_text("utf-8").splitlines()) <= 130
    done = python("-m", "paddle_gnn.reference")
    found = dict(re.findall(r"(\w+) +test accuracy ([\d.]+)%", done.stdout))
    assert list(found) == ["SGC", "GCN"] and min(map(float, found.values())) > 79, done.stderr


def test_sgc_calls_one_paddle_linear_and_adamw_through_five_files(monkeypatch):
    files, called, forward = set(), [], paddle.nn.Layer.__call__

    def spy(layer, *inputs, **keywords):
        called.append(layer)
        return forward(layer, *inputs, **keywords)

    def step(_):
        frame = sys._getframe()
        while frame := frame.f_back:
            if "paddle_gnn" in frame.f_globals["__name__"]:
                files.add(Path(frame.f_code.co_filename).name)

    monkeypatch.setattr(paddle.nn.Layer, "__call__", spy)
    monkeypatch.setattr("paddle_gnn.nn.internals.ENABLED", False)
    monkeypatch.setattr(paddle.optimizer.AdamW, "step", step)
    pg.SGC().fit(dense.communities())
    assert len({id(layer) for layer in called if isinstance(layer, paddle.nn.Linear)}) == 1
    assert files == {"model.py", "network.py", "precomputed.py", "loop.py"}  # and sgc.py
