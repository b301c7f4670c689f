"""Inputs that break other graph tools, from the files to the predictions."""

import csv
import os
import subprocess
import sys

import numpy as np
import pytest
from reading import edges_of, labels_of, load_tables, refusal, write

import paddle_gnn as pg
from paddle_gnn.cli import main

NODES = "id,label\na,x\nb,\nc,y\n"
EDGES = "source,target\na,b\nb,c\n"


def triangles(ids):
    a, b, c, d, e, f = ids
    nodes = "id,label\n" + "".join(f"{i},{y}\n" for i, y in zip(ids, ["p", "", "", "q", "", ""]))
    return nodes, f"source,target\n{a},{b}\n{b},{c}\n{c},{a}\n{d},{e}\n{e},{f}\n{f},{d}\n"


def predictions(path):
    with path.open(encoding="utf-8-sig", newline="") as rows:
        return [(row["id"], row["label"]) for row in csv.DictReader(rows)]


@pytest.mark.parametrize(
    "ids",
    [
        ["u-17", "林黛玉", "http://a.org/x?y=1#z", "NA", "True", "o'x"],
        ["007", "7", "07", "7.0", "8", "1e3"],
        [str(9223372036854775800 + n) for n in range(6)],
        [str(9999999999999999990 + n) for n in range(6)],
    ],
)
def test_two_triangles_keep_their_ids_and_get_their_labels(tmp_path, ids):
    nodes, edges = triangles(ids)
    data = write(tmp_path / "data", nodes_csv=nodes, edges_csv=edges)
    assert main(["train", str(data), "--out", str(tmp_path / "model")]) == 0
    assert predictions(tmp_path / "model" / "predictions.csv") == list(zip(ids, "pppqqq"))


def test_rows_are_joined_by_id(tmp_path):
    graph = load_tables(tmp_path, "id,label,f\n8369,x,.5\n0,y,1.5\n1,x,2.5\n", "0,1\n1,8369\n")
    assert graph.node_ids().tolist() == [8369, 0, 1]
    assert graph.features.ravel().tolist() == [0.5, 1.5, 2.5]
    assert edges_of(graph) == {(0, 1): 1, (1, 8369): 1}


def test_an_edge_to_an_unknown_id(tmp_path):
    edges = "source,target\na,b\nb,z\nw,c\n"
    message = refusal(load_tables, tmp_path, NODES, edges)
    for part in (
        "edges.csv, row 2",
        "'z'",
        "2 such",
        "--unknown-nodes drop",
        "--unknown-nodes add",
    ):
        assert part in message
    assert edges_of(load_tables(tmp_path, NODES, edges, unknown_nodes="drop")) == {("a", "b"): 1}
    added = load_tables(tmp_path, NODES, edges, unknown_nodes="add")
    assert added.node_ids().tolist() == list("abcwz")
    assert labels_of(added) == ["x", None, "y", None, None]
    assert set(edges_of(added)) == {("a", "b"), ("b", "z"), ("c", "w")}


def test_an_edge_with_one_end(tmp_path):
    for way in ("error", "drop", "add"):
        message = refusal(load_tables, tmp_path, NODES, EDGES + "a,\n", unknown_nodes=way)
        assert "row 3 below the header has only one end" in message


def test_the_same_id_twice(tmp_path):
    graph = load_tables(tmp_path, "id,label,f\na,x,1\na,x,1\nb,,2\nc,y,4\n", EDGES)
    assert labels_of(graph) == ["x", None, "y"]
    assert graph.features.ravel().tolist() == [1, 2, 4]
    assert any("merged 1 repeated row" in note for note in graph.notes)
    message = refusal(load_tables, tmp_path, NODES + "a,y\n", EDGES)
    assert "'a'" in message and "row 1" in message and "row 4" in message


@pytest.mark.parametrize("edges", ["source,target\na,b\n", "source,target\n", ""])
def test_nodes_without_edges_are_predicted(tmp_path, edges):
    graph = load_tables(tmp_path, NODES, edges)
    probabilities = pg.SGC().fit(graph).predict_proba(graph)
    assert probabilities.shape == (3, 2) and np.isfinite(probabilities).all()


def test_repeated_edges_and_self_loops_change_nothing(tmp_path):
    graph = load_tables(tmp_path, NODES, EDGES + "a,b\nb,a\nc,c\n")
    assert edges_of(graph) == {("a", "b"): 1, ("b", "c"): 1}
    assert "merged 2 " in str(graph.notes) and "dropped 1 self-loop" in str(graph.notes)


def test_direction(tmp_path, capsys):
    pg.load(write(tmp_path, nodes_csv=NODES, edges_csv="target,source\na,b\n"))
    assert "taken as undirected" in capsys.readouterr().err
    assert edges_of(pg.load(tmp_path, directed=True)) == {("b", "a"): 1}


def test_weights(tmp_path):
    edges = "source,target,weight\na,b,0.1\nb,c,10\n"
    assert edges_of(load_tables(tmp_path, NODES, edges)) == {("a", "b"): 0.1, ("b", "c"): 10}
    assert load_tables(tmp_path, NODES, edges, weight="none").adjacency.weights is None


@pytest.mark.parametrize("weight", ["-2", "NaN", "inf", "", "heavy"])
def test_a_bad_weight_names_its_edge(tmp_path, weight):
    edges = f"source,target,weight\na,b,1\nb,c,{weight}\n"
    message = refusal(load_tables, tmp_path, NODES, edges)
    assert "row 2" in message and "from b to c" in message and weight in message


def test_empty_cells_and_text_columns(tmp_path):
    rows = [
        "a,x,1,Rome,one",
        "b,,,Rome,two",
        "c,y,n/a,Oslo,three",
        "d,y,?,Oslo,four",
        "e,x,5,,five",
    ]
    graph = load_tables(
        tmp_path, "\n".join(["id,label,age,city,bio", *rows, "f,x,7,Oslo,six"]), EDGES
    )
    np.testing.assert_array_equal(graph.features.ravel(), [1, np.nan, np.nan, np.nan, 5, 7])
    assert graph.text_columns["city"].codes.tolist() == [0, 0, 1, 1, -1, 1]
    model = pg.SGC().fit(graph)
    assert np.isfinite(model.predict_proba(graph)).all()
    assert "bio" in str(model.notes) and "filled 3" in str(model.notes)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "", "b"], ["a", None, "b"]),
        (["NA", " ", "EU"], ["NA", None, "EU"]),
        (["1", "", "6"], [1, None, 6]),
        (["True", "", "False"], ["True", None, "False"]),
        (["01", "1", "1"], ["01", "1", "1"]),
        (["0", "-1", "1"], [0, None, 1]),
        (["-1", "1", "1"], [-1, 1, 1]),
        (["1", "NA", "2"], [1, None, 2]),
        (["Sport", "sport ", "Sport"], ["Sport"] * 3),
        (["Aa", "AA", "Aa"], ["Aa", "AA", "Aa"]),
    ],
)
def test_labels_come_back_as_written(tmp_path, cells, expected):
    nodes = "id,label\n" + "".join(f"{node},{cell}\n" for node, cell in zip("abc", cells))
    assert labels_of(load_tables(tmp_path, nodes, EDGES)) == expected


@pytest.mark.parametrize("cell", ["Book {0}", "{0}"])
def test_names_and_measurements_are_not_classes(tmp_path, cell):
    rows = [f"{n},{cell.format(n % 300 * 7)},{'ab'[n % 2]}\n" for n in range(400)]
    nodes = "Id,Label,side\n" + "".join(rows)
    assert "for --label: 'side'" in refusal(load_tables, tmp_path, nodes, "0,1\n")
    assert "'side'" in refusal(load_tables, tmp_path, nodes, "0,1\n", label="Label")
    assert load_tables(tmp_path, nodes, "0,1\n", label="side").classes.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("nodes", "options"),
    [
        ("id,label\na,p;q\nb,\nc,q\n", {}),
        ("id,label\na,p | q\nb,\nc,q\n", {}),
        ("id,label\na,\"['p', 'q']\"\nb,[]\nc,['q']\n", {}),
        ("id,label\na,p q\nb,\nc,q\n", {"label_separator": " "}),
        ("id,p,q\na,1,1\nb,,\nc,0,1\n", {"label": "p,q"}),
    ],
)
def test_several_labels_per_node(tmp_path, nodes, options):
    assert labels_of(load_tables(tmp_path, nodes, EDGES, **options)) == [["p", "q"], [], ["q"]]


def test_a_node_in_train_and_in_test(tmp_path):
    nodes = "id,label,train_mask,test_mask\na,x,1,0\nb,y,1,1\nc,y,0,1\n"
    assert "overlap" in refusal(load_tables, tmp_path, nodes, EDGES)


def test_new_tables_are_matched_by_name(tmp_path):
    random = np.random.default_rng(0)
    rows = [(f"n{n}", "pq"[n % 2], n % 2 + random.random(), random.random()) for n in range(30)]
    edges = "from,to\n" + "".join(f"n{n},n{n + 2}\n" for n in range(28))
    old = "who,kind,u,v\n" + "".join(f"{i},{y},{u},{v}\n" for i, y, u, v in rows)
    new = "v,u,who\n" + "".join(f"{v},{u},{i}\n" for i, _, u, v in rows) + "0.5,1.5,fresh\n"
    model, out = str(tmp_path / "model"), tmp_path / "new.csv"
    write(tmp_path / "old", nodes_csv=old, edges_csv=edges)
    write(tmp_path / "new", nodes_csv=new, edges_csv=edges + "fresh,n1\n")
    assert main(["train", str(tmp_path / "old"), "--label", "kind", "--out", model]) == 0
    assert main(["predict", model, str(tmp_path / "new"), "--out", str(out)]) == 0
    assert predictions(out) == [row[:2] for row in rows] + [("fresh", "q")]
    write(tmp_path / "new", nodes_csv=new.replace("v,u", "w,u"))
    assert main(["predict", model, str(tmp_path / "new"), "--out", str(out)]) == 2


def test_the_hash_seed_changes_nothing(tmp_path):
    rows = [f"n{n},{['p;q', 'q', 'r;p'][n % 3]},{'uvwx'[n % 4]},{n % 7}\n" for n in range(30)]
    edges = "from,to\n" + "".join(f"n{n},m{n % 11}\n" for n in range(30))
    write(tmp_path, nodes_csv="id,label,city,age\n" + "".join(rows), edges_csv=edges)
    script = (
        "import paddle_gnn as pg; g = pg.load('.', unknown_nodes='add');"
        "print(g.ids, g.classes, g.labels, g.text_columns, g.split.train, g.adjacency, g.notes)"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pickle_is_never_run(tmp_path):
    trap, edges = np.array([Trap(tmp_path / "ran")] * 2), np.array([[0, 1]])
    np.savez(tmp_path / "names.npz", edges=edges, labels=[0, 1], class_names=trap)
    assert labels_of(pg.load(tmp_path / "names.npz")) == [0, 1]
    np.savez(tmp_path / "labels.npz", edges=edges, labels=trap)
    assert "pickle" in refusal(pg.load, tmp_path / "labels.npz")
    np.save(tmp_path / "features.npy", trap)
    assert "pickle" in refusal(pg.load, edges=edges, features=tmp_path / "features.npy")
    assert not (tmp_path / "ran").exists()


def test_names_stay_out_of_sql(tmp_path):
    name = "x'); DROP TABLE node_ids; --"
    graph = load_tables(tmp_path / "it's [a] *", f"id,{name},label\n=1+1,2,<script>\n", "")
    assert (graph.feature_names, graph.ids[0], graph.classes[0]) == ((name,), "=1+1", "<script>")


def test_tables_too_large_for_memory_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("paddle_gnn._runtime.memory.available_memory", lambda: 60_000_000)
    message = refusal(load_tables, tmp_path, NODES, "source,target\n" + "a,b\n" * 3_000_000)
    assert "paddle-gnn convert" in message and "60 MB" in message
