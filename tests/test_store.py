import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import paddle_gnn as pg
from paddle_gnn._runtime import budget, mapped
from paddle_gnn._runtime.memory import available_memory
from paddle_gnn.cli import main
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.store import sorting
from paddle_gnn.store.opening import UNCHECKED, VERSION

RELEASED = Path(__file__).parent / "stores" / "version-1"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_store_of_every_format_version_opens(version):
    folder = RELEASED.with_name(f"version-{version}")
    graph = pg.load(folder)
    assert graph.node_ids().tolist() == ["u-17", "林黛玉", "007", "7"]
    assert graph.adjacency.to_scipy().toarray().tolist() == [
        [0, 0.5, 0, 0],
        [0.5, 0, 2, 0],
        [0, 2, 0, 0],
        [0, 0, 0, 0],
    ]
    assert graph.features.dtype == np.float16
    np.testing.assert_array_equal(graph.features, [[1, 0.5], [2, np.nan], [3, -1], [4, 8]])
    assert graph.feature_names == ("age", "score")
    assert (graph.classes.tolist(), graph.labels.tolist()) == (["a", "b"], [0, 1, -1, 1])
    assert [graph.split.train.tolist(), graph.split.test.tolist()] == [[0, 1], [3]]
    codes, values = graph.text_columns["town"]
    assert (codes.tolist(), values.tolist()) == ([0, 1, 0, -1], ["Oslo", "Lima"])
    assert Path(graph.store) == folder
    assert not graph.features.flags.writeable


def test_text_ids_are_indexed_like_an_array():
    ids = pg.load(RELEASED).ids
    whole = np.array(["u-17", "林黛玉", "007", "7"], object)
    for key in (slice(1, 3), slice(None, None, -2), slice(3, 3), [3, 0, -3], whole == "7"):
        assert ids[key].tolist() == whole[key].tolist()
    assert (ids[1], ids[-1], len(ids)) == ("林黛玉", "7", 4)
    with pytest.raises(IndexError):
        ids[4]


def set_version(folder):
    manifest = json.loads((folder / "store.json").read_bytes())
    (folder / "store.json").write_text(json.dumps(manifest | {"version": VERSION + 1}))


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda f: os.truncate(f / "features.npy", 130), "features.npy is missing, cut short"),
        (lambda f: (f / "labels.npy").unlink(), "labels.npy is missing"),
        (lambda f: np.save(f / "indices.npy", np.int32([1, 0, 2, 9])), "out of range"),
        (lambda f: np.save(f / "labels.npy", np.int32([0, 1])), "labels.npy holds"),
        (lambda f: np.save(f / "labels.npy", np.array([{}] * 4)), "not an array"),
        (set_version, "Upgrade"),
    ],
)
def test_a_damaged_store_is_refused(tmp_path, damage, message):
    damage(shutil.copytree(RELEASED, tmp_path / "store"))
    with pytest.raises(pg.InputError, match=message):
        pg.load(tmp_path / "store")


def test_paged_rows_equal_plain_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "WINDOW_BYTES", 100)
    rng = np.random.default_rng(0)
    plain = rng.random((500, 3), np.float32)
    paged = mapped.spill(np.array_split(plain, 7), tmp_path)
    for key in (slice(3, 8), slice(9, 400), rng.integers(-500, 500, 90), np.arange(0), 7):
        np.testing.assert_array_equal(paged[key], plain[key])
    assert type(paged > 0.5) is np.ndarray and paged.max() == plain.max()
    assert not list(tmp_path.iterdir())


def test_a_private_map_keeps_its_changes(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(5000))
    array = np.load(tmp_path / "a.npy", mmap_mode="c")
    array[:] = 1
    mapped.release(array)
    assert array.sum() == 5000


@pytest.mark.parametrize(
    "limit, statistics, held",
    [
        ("memory.max", "memory.stat", "anon"),
        ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
    ],
)
def test_a_containers_limit_counts_but_not_its_file_cache(tmp_path, limit, statistics, held):
    (tmp_path / "memory").mkdir()
    (tmp_path / limit).write_text("5000\n")
    (tmp_path / statistics).write_text(f"{held} 1200\nfile 3000\n")
    assert available_memory(tmp_path) == 3800
    (tmp_path / limit).write_text("max\n")
    assert available_memory(tmp_path) > 5000


SIZES = ["--num-nodes", "3e3", "--num-edges", "9,000", "--num-features", "5", "--num-classes", "4"]


@pytest.mark.parametrize("raw", [False, True])
def test_generate_writes_the_recipe(tmp_path, monkeypatch, raw):
    monkeypatch.setattr(sorting, "MOST_KEYS", 4000)
    options = ["--seed", "3", "--labelled-share", "0.5", *["--raw"] * raw]
    assert main(["generate", *SIZES, *options, "--out", str(tmp_path / "g")]) == 0
    assert (tmp_path / "g" / "store.json").exists() != raw
    graph, recipe = pg.load(tmp_path / "g"), SyntheticGraph(3000, 9000, 5, 4, 3, 0.5)
    drawn = sp.coo_array((np.ones(recipe.num_edge_rows), recipe.edges().T), (3000, 3000))
    expected = ((drawn + drawn.T).toarray() > 0) & ~np.eye(3000, dtype=bool)
    np.testing.assert_array_equal(graph.adjacency.to_scipy().toarray(), expected)
    np.testing.assert_array_equal(graph.features, recipe.features())
    np.testing.assert_array_equal(graph.labels, recipe.labels())
    np.testing.assert_array_equal(graph.split.val, np.flatnonzero(recipe.parts() == 1))


def test_generate_refuses_before_it_starts(tmp_path, monkeypatch, capsys):
    out = ["--out", str(tmp_path / "g")]
    assert main(["generate", "--num-nodes", "10", *out]) == 2
    assert "--num-edges" in capsys.readouterr().err
    assert main(["generate", *SIZES, "--memory", "1M", *out]) == 2
    assert "Raise --memory" in capsys.readouterr().err
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(budget.shutil, "disk_usage", lambda _: usage)
    assert main(["generate", *SIZES, *out]) == 2
    assert "of disk space" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sparse", [False, True])
def test_a_flipped_bit_names_its_file(tmp_path, sparse):
    nodes = {"id": [*"abcdef"], "label": [*"xyxyxy"], "town": ["Oslo", "Lima", "Pune"] * 2}
    features = sp.eye_array(6, format="csr") if sparse else np.eye(6)
    pg.convert(
        nodes=nodes, edges=[("a", "b", 2), ("c", "f", 3)], features=features, out=tmp_path / "s"
    )
    random = np.random.default_rng(0)
    for file in sorted((tmp_path / "s").iterdir()):
        content = file.read_bytes()
        data = range(128, len(content)) if file.suffix == ".npy" else range(len(content))
        places = [*random.choice(data, 20)] if data and file.stem not in UNCHECKED else []
        for place in (*places, content.index(b"}")):
            flipped = content[place] ^ 1 << random.integers(8)
            file.write_bytes(content[:place] + bytes([flipped]) + content[place + 1 :])
            with pytest.raises(pg.InputError, match=file.name):
                pg.load(tmp_path / "s")
        file.write_bytes(content)
