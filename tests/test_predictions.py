import csv
import gzip

import dense
import numpy as np
import pytest
from pyarrow import parquet
from reading import refusal

import paddle_gnn as pg
from paddle_gnn.report.predictions import write_predictions

IDS = ["007", "7", "林黛玉", 'a,"b"\nc', "-5", *(f"n{n}" for n in range(145))]
GRAPH = dense.communities(ids=IDS)


def read(path):
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    with (gzip.open if path.suffix == ".gz" else open)(
        path, "rt", encoding="utf-8", newline=""
    ) as f:
        return list(csv.DictReader(f, delimiter="\t" if path.suffix == ".tsv" else ","))


def written(model, graph, path, **options):
    write_predictions(model, graph, path, **options)
    rows = read(path)
    return {name: [row[name] for row in rows] for name in rows[0]}


@pytest.mark.parametrize("name", ["p.csv", "p.tsv", "p.csv.gz", "p.parquet"])
def test_every_format_holds_the_models_answers(tmp_path, monkeypatch, name):
    monkeypatch.setattr("paddle_gnn.report.predictions._CELLS_AT_ONCE", 200)
    model = pg.GCN(hidden=2, epochs=5).fit(GRAPH)
    assert list(written(model, GRAPH, tmp_path / name)) == ["id", "label", "probability"]
    columns = written(model, GRAPH, tmp_path / name, probabilities=True, embeddings=True)
    assert (columns.pop("id"), columns.pop("label")) == (IDS, model.predict(GRAPH).tolist())
    assert list(columns)[1::3] == ["probability_art", "embedding_0"]
    probabilities = model.predict_proba(GRAPH)
    expected = np.c_[probabilities.max(axis=1), probabilities, model.embed(GRAPH)]
    np.testing.assert_allclose(np.array([*columns.values()], float).T, expected, atol=1e-6)


def test_formulas_stay_text_in_a_spreadsheet(tmp_path):
    ids = ["=1+1", "+a", "-2+3", "@x", " =y", "-7"]
    graph = pg.Graph.from_arrays([], np.eye(6), ["=cmd", "<script>"] * 3, ids=ids, train=range(6))
    model = pg.SGC().fit(graph)
    columns = written(model, graph, tmp_path / "p.csv", probabilities=True)
    assert columns["id"] == ["'" + name for name in ids[:5]] + ["-7"]
    assert columns["label"] == ["'=cmd", "<script>"] * 3
    assert all(name[0].isalpha() for name in columns)
    assert written(model, graph, tmp_path / "p.parquet")["id"] == ids


@pytest.mark.parametrize("labels", [[True, False], [-7, 10**18], [0.5, 1.25]])
def test_numbers_and_truth_values_are_written_as_given(tmp_path, labels):
    graph = pg.Graph.from_arrays([], np.eye(2), labels, ids=[2**63 - 1, 0])
    columns = written(pg.SGC().fit(graph), graph, tmp_path / "p.csv")
    assert (columns["id"], columns["label"]) == ([str(2**63 - 1), "0"], list(map(str, labels)))


def test_several_labels_share_a_cell(tmp_path):
    labels = [[1, 1, 0], [0, 0, 1]] * 4
    graph = pg.Graph.from_arrays([], np.array(labels), labels, classes=["p", "q", "r"])
    model = pg.SGC().fit(graph)
    columns = written(model, graph, tmp_path / "p.csv")
    assert columns["label"] == ["p|q", "r"] * 4 and columns["id"] == list("01234567")
    assert float(columns["probability"][0]) == pytest.approx(
        model.predict_proba(graph)[0, :2].min()
    )


def test_a_failure_leaves_the_earlier_file(tmp_path):
    model, path = pg.SGC().fit(GRAPH), tmp_path / "p.csv"
    path.write_text("earlier")
    assert "features" in refusal(write_predictions, model, dense.communities(features=5), path)
    assert ".parquet" in refusal(write_predictions, model, GRAPH, tmp_path / "p.xlsx")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"
