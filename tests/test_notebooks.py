"""Each notebook runs from top to bottom, and then a cell checks what its text claims."""

import json
import re
import sys
from configparser import ConfigParser
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))
CLAIMS = {
    "1": """
assert np.allclose(S, pg.propagate(graph, hops=2, normalize_rows=True), atol=1e-6)
adam, plain, matched = optimizers["loss", "train"]
assert 3 * plain < adam and abs(matched - adam) < 0.05
assert np.ptp(optimizers["accuracy", "test"].to_numpy()) < 0.04
assert pg.SGC().fit(graph).epochs_run <= 50
for part in ("val", "test"):
    raw, rows_only, adjacency_only, both, mlp = steps[part]
    assert adjacency_only - raw > 0.03 and abs(both - adjacency_only) < 0.02 and both - mlp > 0.15
    assert by_hops[part].diff().idxmax() == 1 and 4 <= by_hops[part].idxmax() <= 16
    assert by_hops[part][64] < by_hops[part][32] < by_hops[part].max()
""",
    "2": """
assert received.numpy().ravel().tolist() == [100, 0, 11] and same == [True, True]
last = {name: values[-1] for name, values in model.history.items()}
assert last["train_accuracy"] > 0.97 and len(model.history["test_loss"]) == 200
assert all(0.76 < each < 0.85 for each in (last["val_accuracy"], last["test_accuracy"], by_hand))
""",
    "3": """
from paddle_gnn.summary import homophily
assert homophily(graph)["share"] > 2 * homophily(graph)["by_chance"]
assert model.leaderboard[-1]["model"].startswith("MLP")
assert model.score(graph) > model.evaluate(graph)["majority_baseline"] + 0.3
assert saved.predict(later)[-2:].tolist() == ["free", "pro"] and explanation.label == "pro"
assert sum(each.contribution for each in explanation.neighbours if each.hops == 1) > 0
""",
    "4": """
assert ("torch" in report["versions"]) != any(row["side"] == "torch" for row in report["skipped"])
own, equal = (table(view).xs("paddle_gnn", level="side") for view in ("own", "equal"))
assert len(own) == len(equal) == 4 and own["test accuracy"].min() > 0.7
assert own.epochs["cora", "SGC"] < equal.epochs["cora", "SGC"]
assert pg.GCN().hidden > plan.peer_candidates("gcn", True)[0]["hidden"]
""",
    "5": """
assert len(cora.split.train) == 140 and 0.77 < sgc.score(cora) < 0.85
assert same and model.score(graph) > 0.8 and "体育" in Path("report.html").read_text("utf-8")
""",
    "6": """
assert same and loaded.score(graph) > 0.76 and "TwoHops" in Path("report.html").read_text("utf-8")
""",
    "7": """
assert 0.7 < model.score(graph) < flattered.score(timeless) - 0.1
assert pg.verdict(flattered, timeless).later_rows and risk[churns].mean() > 2 * risk[~churns].mean()
""",
}


def first_cell(path):
    return next(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")


@pytest.mark.parametrize(
    "path",
    [pytest.param(x, marks=[pytest.mark.slow] * (x.name[0] in "2467")) for x in NOTEBOOKS],
    ids=lambda path: path.stem,
)
def test_a_notebook_runs_and_its_claims_hold(path, tmp_path, monkeypatch):
    if "pgl" in path.name:
        pytest.importorskip("pgl")
    monkeypatch.delenv("PEER_PYTHON", raising=False)
    notebook = nbformat.read(path, 4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS[path.name[0]]))
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)


def test_all_notebooks_begin_with_the_same_cell():
    assert len(NOTEBOOKS) == len(CLAIMS) and len(set(map(first_cell, NOTEBOOKS))) == 1


def test_all_that_they_import_comes_with_the_package():
    setup = ConfigParser()
    setup.read(NOTEBOOKS[0].parents[1] / "setup.cfg")
    required = re.findall(r"(?m)^\w+", setup["options"]["install_requires"])
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells]
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    imported = set(re.findall(r"(?m)^ *(?:import|from) (\w+)", code))
    assert "pandas" in imported <= {*required, *sys.stdlib_module_names, "paddle_gnn"}
    assert (NOTEBOOKS[0].parents[1] / re.search(r'place / "(.+?)"', code)[1]).is_file()


@pytest.fixture
def pip_calls(tmp_path, monkeypatch):
    """A stand-in home folder, and a pip that only records what it is asked."""
    calls = []

    def run(command, **_):
        calls.append(command)
        found = {"name": "scipy", "version": "9", "requires_dist": ["paddlepaddle>=3", "scipy"]}
        report = Path(command[command.index("--report") + 1])
        report.write_text(json.dumps({"install": [{"metadata": found}]}))
        return SimpleNamespace(returncode=0)

    (tmp_path / "home" / "work").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "home" / "work")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHONPATH", "")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("subprocess.run", run)
    return calls


def test_the_first_cell_installs_nothing_where_the_package_is(pip_calls):
    exec(first_cell(NOTEBOOKS[0]), {})
    assert not pip_calls


def test_the_first_cell_installs_an_upload_and_leaves_paddle_alone(pip_calls, monkeypatch):
    present = [SimpleNamespace(name="numpy", version="1.26.4")]
    monkeypatch.setattr("importlib.metadata.distributions", lambda: present)
    with pytest.raises(FileNotFoundError, match="Upload"):
        exec(first_cell(NOTEBOOKS[0]), {})
    wheel = Path.home() / "data" / "data1" / "paddle_gnn-1-py3-none-any.whl"
    wheel.parent.mkdir(parents=True)
    wheel.touch()
    exec(first_cell(NOTEBOOKS[0]), {})
    _, resolving, installing = pip_calls
    assert "numpy==1.26.4" in resolving and not any("paddlepaddle" in x for x in resolving)
    kept = str(Path.home() / "external-libraries")
    assert installing[-6:] == ["--no-deps", "--upgrade", "--target", kept, "scipy==9", str(wheel)]
