import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import paddle_gnn as pg
from paddle_gnn._runtime.progress import progress_bar
from paddle_gnn.cli import main
from paddle_gnn.report import page, plots, results

NAMES = ["$x^$ and $", "<b>bold</b>", "=1+1", "_hidden", "机器学习", "bell\a"]


def clusters(names, nodes=300, **split):
    rng = np.random.default_rng(0)
    labels = np.arange(nodes) % len(names)
    features = rng.normal(size=(len(names), 8))[labels] + rng.normal(size=(nodes, 8))
    edges = np.column_stack([np.arange(nodes), (np.arange(nodes) + len(names)) % nodes])
    return pg.Graph.from_arrays(edges, features, np.array([*names])[labels], **split)


def report_of(model, graph, tmp_path):
    pg.write_report(model, graph, tmp_path / "report.html")
    return (tmp_path / "report.html").read_text("utf-8")


def section(html, title):
    return re.search(f"<h2>{title}</h2>(.*?)</section>", html, re.S)[1]


def cells(html):
    rows = re.findall("<tr>(<td.*?)</tr>", html)
    return [[unescape(cell) for cell in re.findall("<td.*?>(.*?)</td>", row)] for row in rows]


def svg_texts(figure):
    root = ElementTree.fromstring(figure._repr_svg_())
    return {each.text for each in root.iter("{http://www.w3.org/2000/svg}text")}


@pytest.fixture(scope="module")
def named():
    graph = clusters(NAMES)
    return pg.SGC().fit(graph, history=True), graph


def test_train_writes_a_report_that_agrees_with_the_other_files(tmp_path, capsys):
    argv = ["train", "cora", "--runs", "2", "--json", "--out", str(tmp_path / "my run")]
    assert main(argv) == 0
    result = json.loads(capsys.readouterr().out)
    html = (tmp_path / "my run" / "report.html").read_text()
    assert f"<b>{result['evaluation']['accuracy']:.1%}</b>accuracy" in html
    assert "first of 2 runs" in html
    for title in ("Training", "Confusion", "Calibration", "Embeddings"):
        assert "<svg" in section(html, title)
    assert len(cells(section(html, "Classes"))) == 7
    command = unescape(re.search("<pre>(.*)</pre>", html)[1])
    assert shlex.split(command) == ["paddle-gnn", *argv]
    lines = (tmp_path / "my run" / "predictions.csv").read_text().replace('"', "").split()[1:]
    node, label, probability = min((line.split(",") for line in lines), key=lambda x: float(x[2]))
    uncertain = [row[:3] for row in cells(section(html, "Least certain nodes"))]
    assert [node, label, f"{float(probability):.1%}"] in uncertain[:3]


def test_a_rerun_that_fails_leaves_no_results_of_the_earlier_model(tmp_path, monkeypatch):
    assert main(["train", "--out", str(tmp_path)]) == 0

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("paddle_gnn.report.predictions.write_predictions", full_disk)
    assert main(["train", "--hops", "1", "--out", str(tmp_path)]) == 2
    assert pg.load_model(tmp_path).hops == 1
    assert {path.suffix for path in tmp_path.iterdir() if path.name != "model.json"} == {".npz"}


def test_train_without_out_does_not_import_matplotlib():
    code = "import sys, paddle_gnn.cli as c; c.main(['train']); print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).split()[-1] == b"False"


def test_names_stay_text_in_every_plot(named):
    for plot in (plots.confusion, plots.per_class, plots.embeddings):
        figure = plot(*named)
        assert isinstance(figure, Figure)
        assert {*NAMES[:-1], "bell "} <= svg_texts(figure)


def test_an_installed_font_draws_chinese_names(named, tmp_path, recwarn):
    from matplotlib.font_manager import fontManager

    if not any("CJK" in font.name for font in fontManager.ttflist):
        pytest.skip("no Chinese font is installed")
    plots.confusion(*named).savefig(tmp_path / "confusion.png")
    assert not [each for each in recwarn if "missing" in str(each.message)]


def test_plots_show_the_models_own_figures(named):
    model, graph = named
    evaluation = model.evaluate(graph)
    counts = np.array(evaluation["confusion"])
    assert (counts != counts.T).any()
    shades = plots.confusion(model, graph).axes[0].images[0].get_array()
    np.testing.assert_allclose(shades, counts / counts.sum(axis=1, keepdims=True), atol=1e-6)
    recalls = [bar.get_width() for bar in plots.per_class(model, graph).axes[0].containers[1]]
    assert recalls == pytest.approx([row["recall"] for row in evaluation["per_class"]])
    dots = plots.calibration(model, graph).axes[0].collections[0].get_offsets()
    assert dots[:, 1].tolist() == evaluation["reliability"]["accuracy"]
    assert list(plots.curves(model).axes[0].lines[1].get_ydata()) == model.history["val_loss"]
    with pytest.raises(pg.InputError, match="history=True"):
        plots.curves(pg.SGC().fit(graph))


def test_the_picture_keeps_ten_groups_apart():
    labels = np.arange(600) % 10
    points = plots._in_a_plane(
        np.eye(10)[labels] + np.random.default_rng(0).normal(0, 0.1, (600, 10))
    )
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * np.eye(600)
    assert np.mean(labels[distances.argmin(axis=1)] == labels) > 0.9
    for rows in (1, 3, 4, 50):
        assert np.isfinite(plots._in_a_plane(np.ones((rows, 1)))).all()


def test_several_labels_per_node(tmp_path):
    graph = clusters("abc")
    graph = pg.Graph.from_arrays([[0, 1]], graph.features, graph.features[:, :4] > 0)
    model = pg.GCN(epochs=20).fit(graph, history=True)
    html = report_of(model, graph, tmp_path)
    assert f"<b>{model.score(graph):.1%}</b>micro F1" in html
    recalls = [row["recall"] for row in model.evaluate(graph)["per_class"]]
    shades = plots.confusion(model, graph).axes[0].images[0].get_array()
    assert shades.diagonal().tolist() == pytest.approx(recalls)


def test_auto_lists_its_candidates(tmp_path, capsys):
    assert (
        main(["train", "--model", "auto", "--trials", "2", "--json", "--out", str(tmp_path)]) == 0
    )
    board = json.loads(capsys.readouterr().out)["leaderboard"]
    rows = cells(section((tmp_path / "report.html").read_text(), "Candidates"))
    assert [row[:2] for row in rows] == [[x["model"], f"{x['accuracy']:.1%}"] for x in board] != []


def test_hundreds_of_classes(tmp_path):
    graph = clusters([f"class {number}" for number in range(300)], 3000)
    html = report_of(pg.SGC().fit(graph), graph, tmp_path)
    assert "the 25 largest" in section(html, "Confusion")
    assert len(cells(section(html, "Classes"))) == 25 + 300
    assert len(html) < 600_000


def test_two_labelled_nodes_and_nothing_held_out(tmp_path):
    edges = [[0, 1], [1, 2], [2, 0], [3, 4], [4, 5], [5, 3]]
    graph = pg.Graph.from_arrays(edges, labels=["a", None, None, "b", None, None])
    html = report_of(pg.SGC().fit(graph, history=True), graph, tmp_path)
    assert "On 2 training nodes. There are no test nodes" in html
    assert sorted(row[-1] for row in cells(section(html, "Least certain nodes"))) == [*"ab––––"]


def test_a_large_graph_is_only_sampled(tmp_path, monkeypatch):
    graph = clusters("abcdefghijklmnopqrstuvwxyz", 120_000, train=range(260), test=range(260, 999))
    model = pg.MLP(epochs=2).fit(graph)
    monkeypatch.setattr(model, "embed", None)
    monkeypatch.setattr(page, "homophily", None)
    html = report_of(model, graph, tmp_path)
    assert "Among a sample of 38,250" in html and "--history" in section(html, "Training")
    positions = results.sample(100_000_000, 50)
    assert len(positions) == 20_000 and np.all(np.diff(positions) > 0)
    assert 99_000_000 < positions[-1] < 100_000_000


def test_logdir_holds_each_runs_curves(tmp_path, capsys):
    visualdl = pytest.importorskip("visualdl")
    assert main(["train", "--runs", "2", "--json", "--logdir", str(tmp_path)]) == 0
    history = json.loads(capsys.readouterr().out)["history"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["sgc-seed0", "sgc-seed1"]
    (log,) = (tmp_path / "sgc-seed0").iterdir()
    points = visualdl.LogReader(file_path=str(log)).get_data("scalar", "loss/val")
    assert [point.value for point in points] == pytest.approx(history["val_loss"])


def test_logdir_without_visualdl_says_how_to_get_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "visualdl", None)
    assert main(["train", "--logdir", str(tmp_path)]) == 2
    assert "pip install visualdl" in capsys.readouterr().err


def test_notebook_tables_are_escaped(named):
    model, graph = named
    evaluation = model.evaluate(graph)
    for thing in (replace(graph, name="<b>"), model, evaluation):
        html = thing._repr_html_()
        assert "&lt;b&gt;bold" in html and "<b>" not in html and "mathjax_ignore" in html
    assert ["nodes", "300"] in cells(graph._repr_html_())
    assert f"{model.score(graph):.1%}" in cells(evaluation._repr_html_())[0]
    assert json.loads(json.dumps(evaluation)) == evaluation
    assert "not trained" in pg.GCN(hidden=3)._repr_html_()


@pytest.mark.parametrize("place", ["terminal", "notebook", "pipe"])
def test_a_slow_job_shows_a_bar_where_someone_watches(place, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    clock = iter(range(1000))
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock))
    with progress_bar(4, "training", "epoch") as bar:
        bar.update(2)
    assert ("training:  50%" in capsys.readouterr().err) == (place != "pipe")
