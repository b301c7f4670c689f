"""The GPU's branch and Paddle's public calls, both on CPU tensors. No GPU is needed or tried."""

from dataclasses import replace

import dense
import numpy as np
import pytest
from reading import refusal

import paddle_gnn as pg
from paddle_gnn import reference
from paddle_gnn.backend import paddle
from paddle_gnn.nn import devices, fused, internals
from paddle_gnn.training import loop

DENSE = dense.communities()
SPARSE = dense.communities(nodes=600, features=3000, sparse=True)
MULTILABEL = dense.communities(labels=np.c_[DENSE.labels != 0, DENSE.labels != 1])
WITHOUT_DROPOUT = [
    pg.SGC(),
    pg.SGC(optimizer="adam", class_weight="balanced", smooth=True),
    pg.SGC(optimizer="lbfgs"),
    pg.SSGC(hops=3),
    pg.SIGN(),
    pg.MLP(dropout=0, epochs=5),
    pg.APPNP(hops=3, dropout=0, input_dropout=0, epochs=5),
    pg.GCN(dropout=0, epochs=5),
    pg.GCN(dropout=0, epochs=5, engine="fast", norm="layer", residual=True, patience=2),
    pg.SAGE(dropout=0, epochs=3, norm="batch", batch_size=200, fanout=3),
    pg.GAT(dropout=0, input_dropout=0, attention_dropout=0, epochs=5),
    pg.Custom(lambda *sizes: reference.GCN(sizes[0], 8, sizes[1], 0), epochs=5),
]


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(devices, "_find_gpu", lambda: "cpu")


@pytest.mark.parametrize("graph", [DENSE, SPARSE, MULTILABEL], ids=["dense", "sparse", "several"])
@pytest.mark.parametrize("model", WITHOUT_DROPOUT, ids=repr)
def test_the_gpus_branch_trains_the_same_model(gpu, monkeypatch, model, graph):
    expected = replace(model).fit(graph)
    expected.embed(graph, [3])
    with monkeypatch.context() as patch:
        patch.delattr(fused.FusedAffine, "forward")
        patch.setattr(fused.FusedAffine, "apply", None)
        found = replace(model, device="gpu").fit(graph, history=True)
        hidden = found.embed(graph, [3])
    np.testing.assert_allclose(found.predict_proba(graph), expected.predict_proba(graph), atol=0.02)
    gaps = hidden - expected.embed(graph, [3])
    assert np.ptp(gaps) < 0.02  # Adam may shift all logits alike
    assert found.explain(graph, 3).probability == pytest.approx(
        found.predict_proba(graph)[3].max(), 1e-3
    )


@pytest.mark.parametrize("graph", [DENSE, SPARSE], ids=["dense", "sparse"])
@pytest.mark.parametrize("kind", [pg.SGC, pg.SIGN, pg.MLP, pg.APPNP, pg.GCN, pg.SAGE, pg.GAT])
def test_no_data_leaves_or_reaches_the_device_in_a_step(gpu, monkeypatch, kind, graph):
    steps, step = [], loop.step

    def sealed(*arguments):
        with monkeypatch.context() as patch:
            if steps:  # the first step copies what the others use
                patch.setattr(paddle, "to_tensor", None)
                patch.setattr(paddle.Tensor, "numpy", None)
                patch.setattr(np, "from_dlpack", None)
            steps.append(step(*arguments))
        return steps[-1]

    monkeypatch.setattr(loop, "step", sealed)
    kind(epochs=3, device="gpu").fit(graph)
    assert len(steps) == 3 and all(map(paddle.is_tensor, steps))


@pytest.mark.parametrize("kind", [pg.MLP, pg.APPNP, pg.GCN, pg.GAT])
def test_dropout_follows_the_seed(gpu, kind):
    def logits(global_seed, **settings):
        paddle.seed(global_seed)
        return kind(epochs=5, device="gpu", **settings).fit(SPARSE).logits(SPARSE)

    np.testing.assert_allclose(logits(1), logits(2), atol=1e-6)
    assert not np.allclose(logits(1), logits(1, dropout=0))


def test_auto_a_store_saving_and_export(gpu, tmp_path):
    stored = pg.convert(DENSE, out=tmp_path / "store", memory="1T", quiet=True)
    for model, graph in ((pg.Auto(trials=8, device="gpu"), DENSE), (pg.SGC(device="gpu"), stored)):
        assert model.fit(graph).score(graph) > 0.85
        model.save(tmp_path / "model")
        model.export(tmp_path / "served")
        loaded = pg.load_model(tmp_path / "model")
        assert loaded.device == "cpu"
        np.testing.assert_allclose(loaded.logits(graph), model.logits(graph), atol=1e-3)


@pytest.mark.parametrize(
    "model", [pg.MLP(epochs=3), pg.SIGN(patience=1), pg.Auto(trials=3)], ids=repr
)
def test_the_cpu_is_current_whenever_a_tensor_is_filled(monkeypatch, tmp_path, model):
    """A CUDA build starts on the GPU, and `set_value` moves a tensor to the current device."""
    current, seen, set_value = ["gpu:0"], set(), paddle.Tensor.set_value
    monkeypatch.setattr(paddle, "get_device", lambda: current[-1])
    monkeypatch.setattr(paddle, "set_device", current.append)
    monkeypatch.setattr(
        paddle.Tensor, "set_value", lambda *given: seen.add(current[-1]) or set_value(*given)
    )
    model.fit(DENSE).save(tmp_path)
    pg.load_model(tmp_path).explain(DENSE, 0)
    assert seen == {"cpu"} and current[-1] == "gpu:0"


def test_without_a_gpu_it_says_so():
    assert "sees none" in refusal(pg.SGC(device="gpu").fit, DENSE)


@pytest.mark.parametrize("model", [pg.SGC(), pg.GCN(epochs=5), pg.GAT(epochs=5)], ids=repr)
def test_public_calls_train_the_same_model(monkeypatch, model):
    expected = model.fit(DENSE).logits(DENSE)
    monkeypatch.setattr(internals, "ENABLED", False)
    np.testing.assert_allclose(model.fit(DENSE).logits(DENSE), expected, atol=1e-5)
