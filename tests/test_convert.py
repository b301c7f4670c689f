import errno
import gzip

import numpy as np
import pytest
import scipy.sparse as sp
from reading import assert_same, dense

import paddle_gnn as pg
from paddle_gnn._runtime import mapped
from paddle_gnn.cli import main
from paddle_gnn.store import sorting, text, writing


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(sorting, "MOST_KEYS", 300)
    monkeypatch.setattr(mapped, "WINDOW_BYTES", 500)
    monkeypatch.setattr(writing, "WINDOW_BYTES", 500)
    monkeypatch.setattr(text, "_HELD_BYTES", 100)


def check(tmp_path, *data, **options):
    stored = pg.convert(*data, out=tmp_path / "store", **options)
    assert_same(stored, pg.load(*data, **options))
    assert not (tmp_path / ".store.partial").exists()
    return stored


@pytest.fixture
def arrays():
    """A hub, repeats, self-loops and isolated last nodes."""
    rng = np.random.default_rng(0)
    edges = rng.integers(0, 190, (1500, 2))
    edges[:500, 1] = 7
    features = rng.normal(size=(200, 4)).astype(np.float32)
    return {"edges": edges, "features": features, "labels": rng.integers(-1, 3, 200)}


def saved(folder, arrays):
    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return folder


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_arrays(tmp_path, arrays, directed, weighted):
    weights = np.random.default_rng(1).uniform(0.1, 9, 1500) if weighted else np.ones(1500)
    arrays |= {"weights": weights, "train": np.arange(50), "test": np.arange(90, 200)}
    stored = check(tmp_path, saved(tmp_path / "in", arrays), directed=directed)
    expected = np.zeros((200, 200), np.float32)
    np.maximum.at(expected, tuple(arrays["edges"].T[::-1]), weights.astype(np.float32))
    expected = expected if directed else np.maximum(expected, expected.T)
    np.fill_diagonal(expected, 0)
    np.testing.assert_array_equal(stored.adjacency.to_scipy().toarray(), expected)


def test_other_shapes_of_arrays(tmp_path, arrays):
    several = np.random.default_rng(0).integers(0, 2, (200, 3))
    folder = saved(tmp_path / "in", arrays | {"edges": arrays["edges"].T.copy(), "labels": several})
    assert check(tmp_path, folder).multilabel
    assert len(check(tmp_path, folder, train_size=5, split_seed=2).split.train) == 15
    assert check(tmp_path, folder / "edges.npy").num_nodes == 190
    assert check(tmp_path, saved(folder, {"edges": np.empty((0, 2), int)})).num_edges == 0


def test_graphs_in_memory(tmp_path, awkward):
    check(tmp_path, awkward)
    assert sp.issparse(check(tmp_path, "cora").features)
    assert_same(pg.convert(tmp_path / "store", out=tmp_path / "store"), pg.load("cora"))


def write_rows(path, header, rows):
    lines = [header] * bool(header) + [",".join(map(str, row)) for row in rows]
    text = "\n".join(lines).encode() + b"\n"
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


@pytest.mark.parametrize("name", ["林-{}".format, lambda n: 10**18 - 3 * n, int])
def test_tables(tmp_path, arrays, name):
    topics, towns = ["x", "y", "z", ""], ["Oslo", "Lima", "", "Pune"]
    rows = [
        (name(n), topics[label], towns[n % 4], "" if n == 3 else f"{n % 17}.5")
        for n, label in enumerate(arrays["labels"].tolist())
    ]
    nodes = write_rows(tmp_path / "nodes.csv", "id,label,town,age", [*rows, rows[5]])
    order = np.random.default_rng(0).permutation(200)[:-3].tolist()
    more = [(name(n), *arrays["features"][n]) for n in order]
    features = write_rows(tmp_path / "more.csv", "id,a,b,c,d", more)
    ends = [(name(s), name(t), 1 + s % 3) for s, t in [*arrays["edges"].tolist(), (1, 999)]]
    edges = write_rows(tmp_path / "edges.csv", "source,target,weight", ends)
    tables = {"nodes": nodes, "edges": edges, "features": features}

    with pytest.raises(pg.InputError, match=r"row 1,501.*is not among the nodes"):
        pg.convert(out=tmp_path / "store", **tables)
    assert not (tmp_path / "store").exists()
    stored = check(tmp_path, **tables, unknown_nodes="drop")
    assert stored.node_ids(np.array([199])).tolist() == [name(199)]
    np.testing.assert_array_equal(stored.features[order, 1:], arrays["features"][order])
    assert check(tmp_path, **tables, unknown_nodes="add").num_nodes == 201
    check(tmp_path, edges=edges)
    write_rows(edges, "source,target,weight", [*ends[:700], (name(1), name(2), -2), *ends[700:]])
    with pytest.raises(pg.InputError, match="row 701.*has weight -2"):
        pg.convert(out=tmp_path / "store", edges=edges)


def test_a_table_beside_arrays(tmp_path, arrays):
    folder = saved(tmp_path / "in", arrays)
    nodes = write_rows(folder / "nodes.csv", "id,label", list(enumerate(arrays["labels"]))[::-1])
    sp.save_npz(folder / "sparse.npz", sp.csr_array(arrays["features"].clip(0)))
    for features in ("features.npy", "sparse.npz"):
        files = {"nodes": nodes, "edges": folder / "edges.npy", "features": folder / features}
        stored = pg.convert(out=tmp_path / "store", **files, feature_rows="id")
        graph = pg.load(**files, feature_rows="id")
        np.testing.assert_array_equal(dense(stored.features), dense(graph.features))
        np.testing.assert_array_equal(stored.adjacency.indices, graph.adjacency.indices)
        assert stored.node_ids().tolist() == list(range(199, -1, -1))


@pytest.mark.parametrize("binary", [False, True])
def test_ogb(tmp_path, arrays, binary):
    raw, split = tmp_path / "ogb" / "raw", tmp_path / "ogb" / "split" / "time"
    raw.mkdir(parents=True), split.mkdir(parents=True)
    labels = np.where(arrays["labels"] < 0, np.nan, arrays["labels"])[:, None]
    if binary:
        np.savez_compressed(
            raw / "data", edge_index=arrays["edges"].T, node_feat=arrays["features"]
        )
        np.savez(raw / "node-label", node_label=labels)
    else:
        tables = {"edge": arrays["edges"], "node-feat": arrays["features"], "node-label": labels}
        for name, rows in (tables | {"num-node-list": [[200]], "num-edge-list": [[1500]]}).items():
            write_rows(raw / f"{name}.csv.gz", "", rows)
    for part, first in (("train", 0), ("valid", 60), ("test", 120)):
        write_rows(split / f"{part}.csv.gz", "", [[n] for n in range(first, first + 60)])
    stored = check(tmp_path, tmp_path / "ogb")
    np.testing.assert_array_equal(stored.features, arrays["features"])
    assert stored.split.name == "time"


def test_float16(tmp_path, arrays):
    folder, out = saved(tmp_path / "in", arrays), str(tmp_path / "store")
    assert main(["convert", str(folder), "--out", out, "--float16"]) == 0
    np.testing.assert_array_equal(pg.load(out).features, arrays["features"].astype(np.float16))
    arrays["features"][150, 2] = 1e5
    with pytest.raises(pg.InputError, match="Row 150 .* 100000 in column 2.*Leave out --float16"):
        pg.convert(saved(folder, arrays), out=out, float16=True)
    assert np.isfinite(pg.load(out).features).all()  # the earlier store is untouched


def test_arrays_too_large_for_memory_are_sent_to_convert(tmp_path, monkeypatch):
    np.lib.format.open_memmap(tmp_path / "edges.npy", "w+", np.int32, (4_000_000, 2))
    monkeypatch.setattr("paddle_gnn._runtime.memory.available_memory", lambda: 60_000_000)
    with pytest.raises(pg.InputError, match="needs about 80 MB .* `paddle-gnn convert`"):
        pg.load(tmp_path)


def test_a_bad_edge_is_named(tmp_path, arrays):
    arrays["edges"][1234] = 5, 200
    with pytest.raises(pg.InputError, match=r"Edge 1234 is \[5, 200\]"):
        pg.convert(saved(tmp_path / "in", arrays), out=tmp_path / "store")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_only_a_store_is_ever_replaced(tmp_path, arrays):
    folder = saved(tmp_path / "in", arrays)
    with pytest.raises(pg.InputError, match="Will not write over"):
        pg.convert(folder, out=folder)
    pg.convert(folder, out=tmp_path / "store")
    (tmp_path / "store" / "notes.txt").write_text("mine")
    with pytest.raises(pg.InputError, match="notes.txt"):
        pg.convert(folder, out=tmp_path / "store")


@pytest.mark.parametrize("changed", [False, True])
def test_convert_goes_on_after_a_full_disk(tmp_path, arrays, monkeypatch, changed):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = saved(tmp_path / "in", arrays)
    with monkeypatch.context() as patch, pytest.raises(pg.InputError, match="is full"):
        patch.setattr(sorting, "write_rows", full)
        pg.convert(folder, out=tmp_path / "store")
    assert not (tmp_path / "store").exists()
    if changed:
        saved(folder, {"edges": arrays["edges"][:-90]})
    else:
        monkeypatch.setattr(sorting, "write_runs", None)
    check(tmp_path, folder)


def test_a_full_disk_is_not_blamed_on_the_table(tmp_path, arrays, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    edges = write_rows(tmp_path / "edges.csv", "source,target", arrays["edges"])
    monkeypatch.setattr(sorting, "write_runs", full)
    with pytest.raises(pg.InputError, match="is full"):
        pg.convert(edges=edges, out=tmp_path / "store")
