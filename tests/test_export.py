import json
import subprocess
import sys
from dataclasses import replace

import earlier_encoders
import numpy as np
import pyarrow as pa
import pytest
from dense import to_dense
from test_invariants import MEASUREMENTS, from_arrays, made

import paddle_gnn as pg
from paddle_gnn.backend import paddle
from paddle_gnn.cli import main
from paddle_gnn.features.encoder import SCALINGS
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.training.smoothing import Smoothing


def messy(nodes=60, seed=0, directed=True, multilabel=False, columns="both"):
    """A graph, and its raw edges: repeated, reversed, with self-loops and an isolated last node."""
    rng = np.random.default_rng(seed)
    edges = rng.integers(0, nodes - 1, (7 * nodes, 2))
    edges = edges[(edges[:, 0] % 3 == edges[:, 1] % 3) | (rng.random(len(edges)) < 0.1)]
    edges = np.vstack([edges, edges[:9], edges[9:20, ::-1], [[3, 3], [3, 3]]])
    weights = rng.uniform(0.1, 3, len(edges)).astype(np.float32)
    features = rng.normal(size=(nodes, 6)) * [1, 1, 10, 1, 1, 0] + [0, 0, 40, 0, 0, 2]
    features[:, 1] = np.exp(3 * features[:, 1])
    features[5], features[7, 2] = 0, np.nan
    colours = TextColumn(rng.integers(-1, 3, nodes), np.array(["red", "green", f"only {seed}"]))
    features[:, 0] += np.arange(nodes) % 3 * 2
    labels = rng.random((nodes, 3)) < 0.2 if multilabel else np.arange(nodes) % 3
    if multilabel:
        labels[np.arange(nodes), np.arange(nodes) % 3] = True
    graph = pg.Graph.from_arrays(
        edges,
        features if columns in ("both", "numbers") else None,
        labels,
        weights=weights,
        directed=directed,
        text_columns={"colour": colours} if columns in ("both", "text") else None,
    )
    return graph, edges, weights


def serve(folder, graph, edges, weights):
    """The probabilities by ``paddle.inference``, from inputs laid out as export.json says."""
    manifest = json.loads((folder / "export.json").read_text())
    cells = {"id": map(str, graph.node_ids())}
    for name, (codes, values) in graph.text_columns.items():
        cells[name] = [values[code] if code >= 0 else None for code in codes]
    codes = [
        [known.index(cell) if cell in known else -1 for cell in cells[name]]
        for name, known in manifest["codes"].items()
    ]
    labels, train = np.zeros((graph.num_nodes, graph.num_classes), np.float32), graph.split.train
    known = graph.labels[train]
    if "labels" in manifest["inputs"]:
        if graph.regression:
            labels[:], labels[train, 0] = np.nan, known
        else:
            labels[train] = known if graph.multilabel else np.eye(graph.num_classes)[known]
    inputs = {"features": graph.features, "codes": np.array(codes).T, "labels": labels}
    tags = [
        [tag in cell.split(";") for cell in cells[name]]
        for name, known in manifest["tags"].items()
        for tag in known
    ]
    inputs |= {"edges": edges, "weights": weights, "tags": np.array(tags, np.float32).T}
    inputs["edge_summary"] = graph.edge_summary and graph.edge_summary.matrix
    if manifest["features"]:
        inputs["features"] = to_dense(graph.features).astype(manifest["features_dtype"])
    config = paddle.inference.Config(
        *(str(folder / f"inference.{x}") for x in ("json", "pdiparams"))
    )
    config.disable_glog_info()
    predictor = paddle.inference.create_predictor(config)
    assert predictor.get_input_names() == manifest["inputs"]
    for name in manifest["inputs"]:
        predictor.get_input_handle(name).copy_from_cpu(np.array(inputs[name], order="C"))
    predictor.run()
    return predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


CASES = {
    "sgc": (pg.SGC(), {}),
    "undirected": (pg.SGC(hops=3), {"directed": False}),
    "plain adjacency": (pg.SGC(normalize_adjacency=False), {}),
    "no hops": (pg.SGC(hops=0), {"columns": "numbers"}),
    **{f"scaling {scaling}": (pg.SGC(scaling=scaling), {}) for scaling in SCALINGS[1:]},
    "text only": (pg.SGC(), {"columns": "text"}),
    "no features": (pg.SGC(), {"columns": "none", "directed": False}),
    "no features, by row": (pg.SGC(scaling="row"), {"columns": "none"}),
    "ssgc": (pg.SSGC(hops=4), {}),
    "sign": (pg.SIGN(layers=2, epochs=10), {"multilabel": True}),
    "mlp": (pg.MLP(layers=3, epochs=10), {}),
    "appnp": (pg.APPNP(hops=3, epochs=10), {}),
    "gcn": (pg.GCN(epochs=10), {"directed": False}),
    "deep gcn": (pg.GCN(layers=4, residual=True, self_weight=True, epochs=10), {}),
    "sage": (pg.SAGE(epochs=10), {}),
    "deep sage": (pg.SAGE(epochs=10, layers=3, norm="batch", residual=True), {"columns": "text"}),
    "gat": (pg.GAT(epochs=10), {}),
    "deep gat": (pg.GAT(epochs=10, layers=3, norm="layer", residual=True), {"multilabel": True}),
    "sampled gcn": (pg.GCN(epochs=10, batch_size=16, fanout=3), {}),
    "multilabel gcn": (pg.GCN(epochs=10), {"multilabel": True, "columns": "none"}),
    "smooth": (pg.SGC(smooth=True), {}),
    "multilabel smooth": (pg.SGC(smooth=True), {"multilabel": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_served_probabilities_are_the_models_on_this_graph_and_another(case, tmp_path):
    model, kind = CASES[case]
    data = messy(**kind)
    model.fit(data[0]).export(tmp_path)
    assert model.temperature != 1
    for graph, edges, weights in (data, messy(75, seed=1, **kind)):
        expected = model.predict_proba(graph)
        assert expected.std(axis=0).max() > 1e-3
        np.testing.assert_allclose(serve(tmp_path, graph, edges, weights), expected, atol=2e-5)


@pytest.mark.parametrize("multilabel", [False, True])
def test_auto_is_served_with_its_members_shares_and_smoothing(multilabel, tmp_path):
    data = messy(200, multilabel=multilabel)
    graph = data[0]
    model = pg.Auto(trials=3).fit(graph)
    # Whatever the search chose, and then every part that it could have chosen.
    others = [pg.GCN(epochs=10, scaling="row").fit(graph), pg.MLP(epochs=10).fit(graph)]
    for name in ("chosen", "everything"):
        model.save(tmp_path / "model")
        saved = pg.load_model(tmp_path / "model")
        saved.export(tmp_path / name)
        served = serve(tmp_path / name, *data)
        np.testing.assert_allclose(served, saved.predict_proba(graph), atol=5e-5)
        model.members, model.ensemble_weights = [model.members[0], *others], [0.5, 0.3, 0.2]
        model.smoothing = Smoothing(0.5, 0.6, correct_alpha=0.9, temperature=1.5)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("repeats", ["max", "sum"])
def test_repeated_edges_are_served_as_they_were_read(tmp_path, repeats, directed):
    graph, edges, weights = messy(columns="numbers")
    nodes = {"id": np.arange(60), "label": graph.labels, "x": graph.features[:, 0]}
    links = {"source": edges[:, 0], "target": edges[:, 1], "weight": weights}
    graph = pg.load(
        nodes=pa.table(nodes), edges=pa.table(links), repeats=repeats, directed=directed
    )
    model = pg.SGC().fit(graph)
    model.export(tmp_path)
    assert json.loads((tmp_path / "export.json").read_text())["repeats"] == repeats
    served = serve(tmp_path, graph, edges, weights)
    np.testing.assert_allclose(served, model.predict_proba(graph), atol=2e-5)


@pytest.mark.parametrize("kinds", [("totals",), ("coded",), ("totals", "coded", "years")], ids=str)
def test_totals_and_codes_are_served_and_explained(kinds, tmp_path):
    data = made(*kinds)
    graph = from_arrays(data)
    pg.SGC().fit(graph).save(tmp_path / "model")
    model = pg.load_model(tmp_path / "model")
    model.export(tmp_path / "out")
    served = serve(tmp_path / "out", graph, data.edges, np.float32(data.weights))
    np.testing.assert_allclose(served, model.predict_proba(graph), atol=2e-5)
    names = " ".join(name for name, *_ in model.explain(graph, "n7").features)
    assert ("total of" in names) == ("totals" in kinds)
    assert ("(known or not)" in names) == ("coded" in kinds)


def test_label_noise_is_served(tmp_path):
    data = messy()
    model = pg.SGC().fit(data[0])
    model.calibration = model.calibration._replace(label_noise=0.3)
    model.export(tmp_path)
    np.testing.assert_allclose(serve(tmp_path, *data), model.predict_proba(data[0]), atol=2e-5)


def test_a_graph_without_edges_is_served(tmp_path):
    graph = messy(columns="numbers")[0]
    model = pg.GCN(epochs=5).fit(graph)
    model.export(tmp_path)
    edges = np.empty((0, 2), np.int64)
    alone = pg.Graph.from_arrays(edges, graph.features, graph.labels)
    served = serve(tmp_path, alone, edges, np.empty(0, np.float32))
    np.testing.assert_allclose(served, model.predict_proba(alone), atol=2e-5)


SERVER = """
import sys
sys.modules["paddle_gnn"] = None
import numpy as np
from paddle import inference

predictor = inference.create_predictor(inference.Config("out/inference.json", "out/inference.pdiparams"))
for name, array in np.load("inputs.npz").items():
    predictor.get_input_handle(name).copy_from_cpu(array)
predictor.run()
np.save("served.npy", predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu())
"""  # noqa: E501


def test_the_command_writes_a_program_that_runs_without_this_package(tmp_path):
    graph = pg.load("cora")
    model = pg.SGC().fit(graph)
    model.save(tmp_path / "model")
    assert main(["export", str(tmp_path / "model"), "--out", str(tmp_path / "out")]) == 0
    edges = np.column_stack(graph.adjacency.to_scipy().nonzero()).astype(np.int64)
    weights = np.ones(len(edges), np.float32)
    np.savez(tmp_path / "inputs", features=graph.features.toarray(), edges=edges, weights=weights)
    subprocess.run([sys.executable, "-c", SERVER], cwd=tmp_path, check=True, capture_output=True)
    served = np.load(tmp_path / "served.npy")
    np.testing.assert_allclose(served, model.predict_proba(graph), atol=2e-5)
    assert "paddle_gnn" not in (tmp_path / "out" / "inference.json").read_text()  # no local paths


def test_only_an_earlier_export_is_replaced(tmp_path, capsys):
    data = messy()
    pg.SGC(hops=1).fit(data[0]).export(tmp_path / "out")
    model = pg.SGC(hops=3).fit(data[0])
    model.export(tmp_path / "out")
    served = serve(tmp_path / "out", *data)
    np.testing.assert_allclose(served, model.predict_proba(data[0]), atol=2e-5)
    model.save(tmp_path / "model")
    assert main(["export", str(tmp_path / "model"), "--out", str(tmp_path / "model")]) == 2
    assert "Will not write over" in capsys.readouterr().err


def test_what_cannot_be_exported_is_refused(tmp_path):
    class Own(pg.GCN):
        pass

    with pytest.raises(pg.InputError, match="not trained"):
        pg.SGC().export(tmp_path / "out")
    with pytest.raises(pg.InputError, match="Own cannot be exported"):
        Own(epochs=1).fit(messy()[0]).export(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_model_that_reads_only_degrees_takes_no_weights(tmp_path):
    data = messy(columns="none")
    model = pg.MLP(epochs=10, calibrate=False).fit(data[0])
    model.export(tmp_path)
    np.testing.assert_allclose(serve(tmp_path, *data), model.predict_proba(data[0]), atol=2e-5)


@pytest.mark.parametrize("shift", [0, 1.7e12])
def test_every_kind_of_column_is_served_with_wild_cells_and_weights_in_any_unit(shift, tmp_path):
    data = made("flags", *MEASUREMENTS, "tags")
    data.columns["years"] += shift
    data.columns["town"] = np.array(["Oslo", "Rome", "Bern"], object)[data.labels]
    data.columns["constant"] = np.ones(240)
    model = pg.GCN(epochs=10).fit(from_arrays(data))
    model.export(tmp_path)
    manifest = json.loads((tmp_path / "export.json").read_text())
    assert manifest["features_dtype"] == ("float64" if shift else "float32")
    data.columns["years"][:2], data.columns["long tail"][2] = [0, 1e30], 1e30
    data.columns["word0"] = np.r_[np.nan, 999999, data.columns["word0"][2:]]
    for edges, factor in (slice(None), 1), (slice(None), 2), (slice(99), 1.5), (slice(99), 1e-3):
        later = replace(data, edges=data.edges[edges], weights=data.weights[edges] * factor)
        graph = from_arrays(later)
        served = serve(tmp_path, graph, later.edges, np.float32(later.weights))
        np.testing.assert_allclose(served, model.predict_proba(graph), atol=2e-5)


@pytest.mark.parametrize("case", ["standard", "tfidf", "landmarks"])
def test_a_model_of_version_1_is_served(case, tmp_path):
    model, graph = pg.load_model(earlier_encoders.FOLDER / case), earlier_encoders.graph_of(case)
    model.export(tmp_path)
    adjacency = graph.adjacency
    edges = np.c_[adjacency.indices, adjacency.targets()].astype(np.int64)
    served = serve(tmp_path, graph, edges, adjacency.weights)
    np.testing.assert_allclose(served, model.predict_proba(graph), atol=2e-5)
