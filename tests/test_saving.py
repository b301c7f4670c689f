import hashlib
import io
import json
import os
import shutil
from pathlib import Path

import dense
import numpy as np
import pytest
from pyarrow import csv
from reading import refusal, write

import paddle_gnn as pg
from paddle_gnn.cli import main
from paddle_gnn.models.saving import VERSION

GRAPH = dense.communities()
# Written by scripts/make_saved_models.py.
KEPT = sorted(path.parent for path in Path(__file__).parent.glob("models/*/*/model.json"))


@pytest.fixture(scope="module")
def models():
    return pg.SGC().fit(GRAPH), pg.GCN(epochs=2).fit(GRAPH)


@pytest.fixture
def folder(models, tmp_path):
    models[0].save(tmp_path / "model")
    return tmp_path / "model"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit(folder, change):
    manifest = json.loads((folder / "model.json").read_bytes())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def assert_holds(folder, model):
    found = pg.load_model(folder).predict_proba(GRAPH)
    np.testing.assert_allclose(found, model.predict_proba(GRAPH), atol=1e-6)


@pytest.mark.parametrize("kept", [0, 0.5, 0.99, None])
@pytest.mark.parametrize("pattern", ["*.json", "*.npz"])
def test_a_truncated_or_missing_file_is_named(folder, pattern, kept):
    (file,) = folder.glob(pattern)
    if kept is None:
        file.unlink()
    else:
        os.truncate(file, int(kept * file.stat().st_size))
    assert file.name in refusal(pg.load_model, folder)


def test_a_newer_folder_is_neither_read_nor_replaced(folder, models):
    edit(folder, lambda manifest: manifest.update(version=manifest["version"] + 1))
    before = contents(folder)
    assert "Upgrade" in refusal(pg.load_model, folder)
    assert "Will not write over" in refusal(models[1].save, folder)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.update(name="load"),
        lambda model: model.pop("weights"),
        lambda model: model["classes"].pop(),
        lambda model: model["settings"].update(unheard_of=1),
        lambda model: model["encoder"]["parts"].pop(),
        lambda model: model.update(encoder=[]),
    ],
)
def test_an_edited_manifest_is_refused(folder, change):
    edit(folder, lambda manifest: change(manifest["model"]))
    assert "damaged" in refusal(pg.load_model, folder)


@pytest.mark.parametrize("step", [0, 1])
@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_an_interrupted_save_leaves_what_was_there(folder, models, monkeypatch, call, step):
    real, snapshot = getattr(os, call), folder.with_name("as a crash would leave it")

    def interrupt(*arguments):
        if next(calls) == step:
            shutil.copytree(folder, snapshot, dirs_exist_ok=True)
            raise KeyboardInterrupt
        real(*arguments)

    empty, new = folder.with_name("empty"), folder.with_name("new")
    empty.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(os, call, interrupt)
        for target in (folder, empty, new):
            calls = iter(range(9))
            with pytest.raises(KeyboardInterrupt):
                models[1].save(target)
    assert_holds(folder, models[0])
    assert_holds(snapshot, models[0])
    assert not contents(empty) and set(folder.parent.iterdir()) == {folder, empty, snapshot}
    models[1].save(snapshot)
    assert_holds(snapshot, models[1])


def test_replacing_a_model_keeps_other_files_and_drops_the_old_arrays(folder, models):
    write(folder, notes_txt="mine", arrays_npz="mine too")
    for _ in range(2):
        models[1].save(folder)
    assert_holds(folder, models[1])
    assert len(contents(folder)) == 4 and contents(folder)["arrays.npz"] == b"mine too"


@pytest.mark.parametrize(
    "files", [{"thesis_txt": "mine"}, {"model_json": '{"format": "keras", "version": 1}'}]
)
def test_a_foreign_folder_or_file_is_left_alone(models, tmp_path, files):
    before = contents(write(tmp_path, **files))
    for target in (tmp_path, tmp_path / next(iter(before))):
        assert "Will not write over" in refusal(models[0].save, target)
        assert "model" in refusal(pg.load_model, target)
    assert contents(tmp_path) == before


def test_a_pickle_in_a_model_folder_is_never_run(folder):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(folder / "ran"),)

    np.savez(packed := io.BytesIO(), **{f"a{n}": np.array([Trap()]) for n in range(9)})
    name = f"arrays-{hashlib.sha256(packed.getvalue()).hexdigest()[:16]}.npz"
    (folder / name).write_bytes(packed.getvalue())
    edit(folder, lambda manifest: manifest.update(arrays=name))
    assert "damaged" in refusal(pg.load_model, folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("saved", KEPT, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_models_from_earlier_releases_still_predict_the_same(saved, tmp_path):
    out = tmp_path / "predictions.csv"
    arguments = [saved, saved.parent / "data", "--probabilities", "--out", out]
    assert main(["predict", *map(str, arguments)]) == 0
    found, expected = (csv.read_csv(path).to_pydict() for path in (out, saved / out.name))
    assert found == {name: pytest.approx(column, abs=1e-4) for name, column in expected.items()}


def test_models_of_every_format_version_are_kept():
    assert {path.parent.name for path in KEPT} == {f"version-{n + 1}" for n in range(VERSION)}


def test_saving_over_a_run_keeps_its_results_and_says_that_they_are_old(models, folder, capsys):
    (folder / "predictions.csv").write_text("mine")
    models[0].save(folder)
    assert not capsys.readouterr().err
    models[1].save(folder)
    assert "older than the model now there: predictions.csv" in capsys.readouterr().err
    assert (folder / "predictions.csv").read_text() == "mine"
    assert_holds(folder, models[1])


def test_a_class_of_an_earlier_release_that_is_now_a_mark_stays_a_class(tmp_path):
    saved = shutil.copytree(KEPT[0].parent / "sgc", tmp_path / "model")
    edit(saved, lambda manifest: manifest["model"].update(classes=["art", "law", "unknown"]))
    nodes, hint = {"id": [0, 1], "topic": ["art", "unknown"]}, pg.load_model(saved).read_options
    assert pg.load(nodes=nodes, edges=[], roles_hint=hint).classes.tolist() == ["art", "unknown"]
