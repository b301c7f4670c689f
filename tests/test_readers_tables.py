"""Tables as people save them."""

import bz2
import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from reading import edges_of, labels_of, load_tables, refusal, write

import paddle_gnn as pg
from paddle_gnn.io.tables import dictionary

NODES = "id,label,size,city\né1,cat,1200.5,Rome\nb2,dog,-3,Oslo\nc3,cat,0.25,Rome\nd4,,7,Oslo\n"
EDGES = "source,target,weight\né1,b2,0.5\nb2,c3,2\nc3,d4,1\n"


def assert_is_the_example(graph):
    assert graph.node_ids().tolist() == ["é1", "b2", "c3", "d4"]
    assert labels_of(graph) == ["cat", "dog", "cat", None]
    assert graph.features.tolist() == [[1200.5], [-3], [0.25], [7]]
    assert [column.codes.tolist() for column in graph.text_columns.values()] == [[0, 1, 0, 1]]
    assert edges_of(graph) == {("b2", "é1"): 0.5, ("b2", "c3"): 2, ("c3", "d4"): 1}


def with_header(text, change):
    header, rest = text.split("\n", 1)
    return f"{change(header)}\n{rest}"


SAVED = {
    "clean": lambda text: text,
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "thousands": lambda text: text.replace("1200.5", '"$1,200.50"').replace("-3", "(3)"),
    "tabs": lambda text: text.replace(",", "\t"),
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2),
    "capitals": lambda text: with_header(text, str.upper),
    "stray spaces": lambda text: text.replace(",", " , ").replace("\n", " \n"),
    "empty rows": lambda text: text.replace("\n", "\n\n  \n") + ",,\n",
    "bare separators": lambda text: text + "," * text.split("\n")[0].count(",") + "\n",
    "title": lambda text: "Export of May\n\n" + text,
    "padded title": lambda text: "Export,,\nMade by:,me,\n" + text,
    "comments": lambda text: "# made by hand, in May\n" + text + "# the end\n",
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "pandas index": lambda text: "".join(
        f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(text.splitlines())
    ),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_saved_as_people_save_it(tmp_path, saved):
    assert_is_the_example(load_tables(tmp_path, SAVED[saved](NODES), SAVED[saved](EDGES)))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", ",\n"),
        lambda text: "Export" + "," * text.split("\n")[0].count(",") + "\n" + text,
        lambda text: "Export of May\n\n" + text,
    ],
)
def test_tables_without_headers_as_people_save_them(tmp_path, saved):
    nodes, edges = "5,0.5,cat\n6,2,dog\n7,1.5,cat\n", "5,6,0.5\n6,7,2\n"
    graph = load_tables(tmp_path, saved(nodes), saved(edges))
    assert labels_of(graph) == ["cat", "dog", "cat"] and not graph.text_columns
    assert edges_of(graph) == {(5, 6): 0.5, (6, 7): 2}


def test_a_first_row_with_only_an_id_is_a_node(tmp_path):
    graph = load_tables(tmp_path, "n1,,\nn2,2,dog\nn3,1.5,cat\n", "n2,n3\n", header=False)
    assert graph.node_ids().tolist() == ["n1", "n2", "n3"]


def test_totals_in_a_table_of_features(tmp_path):
    write(tmp_path, features_csv="id,age\né1,1\nb2,2\nc3,3\nd4,4\nTotal,10\n")
    assert "features.csv ends with a row of totals" in refusal(load_tables, tmp_path, NODES, EDGES)


def test_compressed_parquet_workbooks_and_frames(tmp_path):
    write(tmp_path, n_csv_gz=gzip.compress(NODES.encode()), e_csv_bz2=bz2.compress(EDGES.encode()))
    paths = tmp_path / "n.csv.gz", tmp_path / "e.csv.bz2"
    assert_is_the_example(pg.load(nodes=paths[0], edges=paths[1]))
    nodes, edges = map(pd.read_csv, paths)
    assert_is_the_example(pg.load(nodes=nodes, edges=edges))
    indexed = nodes.astype({"city": "category"}).set_index("id").rename_axis(None)
    assert_is_the_example(pg.load(nodes=indexed, edges=pa.table(edges)))
    nodes.to_parquet(tmp_path / "n.parquet")
    assert_is_the_example(pg.load(nodes=tmp_path / "n.parquet", edges=edges))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        edges.to_excel(book, sheet_name="Links", index=False, startrow=2)
        nodes.to_excel(book, sheet_name="People", index=False)
    assert_is_the_example(pg.load(tmp_path / "book.xlsx"))
    assert "--node-sheet" in refusal(pg.load, tmp_path / "book.xlsx", node_sheet="staff")
    assert_is_the_example(pg.load(tmp_path / "book.xlsx", node_sheet="people"))


@pytest.mark.parametrize("ids", [["林", "王"], ["张三", "李四"], ["贾宝玉", "林黛玉"]])
def test_short_gbk_files(tmp_path, ids):
    nodes, edges = "id,label\n{},a\n{},b\n".format(*ids), "{},{}\n".format(*ids)
    assert load_tables(tmp_path, nodes.encode("gbk"), edges.encode("gbk")).ids.tolist() == ids


def test_other_encodings_are_read_or_refused(tmp_path):
    nodes = "id,label\nМосква,город\nВолга,река\nКазань,город\n"
    assert load_tables(tmp_path, nodes.encode("cp1251"), "").classes.tolist() == ["город", "река"]
    assert load_tables(tmp_path, nodes.encode("koi8-r"), "", encoding="koi8-r").ids[0] == "Москва"
    assert "--encoding" in refusal(load_tables, tmp_path, nodes.encode() + b"\xff,a\n", "")


def test_a_parquet_file_without_its_promised_rows_is_refused(tmp_path):
    path = tmp_path / "edges.parquet"
    pd.DataFrame({"source": range(21), "target": range(21)}).to_parquet(path)
    # Thrift's field for the file's number of rows, and then the start of its row groups.
    data, honest = path.read_bytes(), b"\x16\x2a\x19\x1c\x19"
    assert data.count(honest) == 1
    path.write_bytes(data.replace(honest, b"\x16\x2c\x19\x1c\x19"))
    assert "promises 22 rows and has 21" in refusal(pg.load, path)


def test_irregularities_far_down_a_file(tmp_path):
    nodes = "id,label\n" + "".join(f"number {n},{'ab'[n % 2]}\n" for n in range(70_000))
    graph = load_tables(tmp_path, (nodes + " \n贾宝玉,a\r\n").encode("gbk"), "")
    assert graph.num_nodes == 70_001 and graph.ids[-1] == "贾宝玉"
    assert "line 70,002" in refusal(load_tables, tmp_path, nodes + "x,a,b\n", "")


@pytest.mark.parametrize(
    ("nodes", "edges"),
    [
        ("~id,~label\na,x\nb,y\n", "~id,~from,~to,~label\n1,a,b,knows\n"),
        ("n:ID(P),:LABEL\na,x\nb,y\n", ":START_ID(P),:TYPE,:END_ID(P)\na,KNOWS,b\n"),
        ("Id,Class\na,x\nb,y\n", "Source,Target,Type,Id\na,b,Directed,0\n"),
        ("编号,类别\na,x\nb,y\n", "起点,终点\na,b\n"),
        ("a x\nb   y\n", "# Directed graph\n# FromNodeId\tToNodeId\na\tb\n"),
        ("id,team\na,x\nb,y\n", "follower,followed\na,b\n"),
        ("a,x\nb,y\n", "a b {}\n"),
        ('"name" "label"\n"1" "a" "x"\n"2" "b" "y"\n', "a,b\n"),
    ],
)
def test_the_usual_exports(tmp_path, nodes, edges):
    graph = load_tables(tmp_path, nodes, edges, directed=True)
    assert labels_of(graph) == ["x", "y"] and edges_of(graph) == {("a", "b"): 1}


def test_an_edge_list_alone(tmp_path):
    graph = pg.load(write(tmp_path, g_txt="10 2 0.5\n2 1 3\n") / "g.txt")
    assert graph.node_ids().tolist() == [1, 2, 10] and graph.num_classes == 0
    assert edges_of(graph) == {(1, 2): 3, (2, 10): 0.5}
    timed = pg.load(write(tmp_path, g_txt="1 2 1082040961\n2 3 1082155839\n") / "g.txt")
    assert timed.adjacency.weights is None


def test_ambiguous_commas_are_not_guessed(tmp_path):
    nodes = 'id,label,size\na,x,"1,234"\nb,y,12\n'
    assert "'1,234'" in refusal(load_tables, tmp_path, nodes, "")
    assert load_tables(tmp_path, nodes, "", decimal=".").features[0, 0] == 1234
    assert load_tables(tmp_path, nodes, "", decimal=",").features[0, 0] == np.float32(1.234)
    european = "id;label;size;share\na;x;1.234;0,5\nb;y;12;1\n"
    assert load_tables(tmp_path, european, "").features.tolist() == [[1234, 0.5], [12, 1]]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        (NODES.replace("-3", "about 3"), "row 2 below the header: column 'size'"),
        (NODES.replace("-3", "1e99"), "'1e99'"),
        (NODES.replace("b2,dog", "b2"), "line 3: 3 cell(s) where the table has 4"),
        (NODES + ",cat,1,Rome\n", "row 5 below the header has 'cat' but no id"),
        (NODES + "Total,,1204.75,\n", "totals"),
        (NODES.replace("city\n", "city\n-,-,-,-\n"), "like units"),
        (NODES.replace("city", "size"), "two columns named 'size'"),
        (NODES.replace("city", "split"), "has 'Rome'. A split column holds"),
        ("", "nodes.csv is empty"),
    ],
)
def test_mistakes_are_named(tmp_path, nodes, cause):
    assert cause in refusal(load_tables, tmp_path, nodes, EDGES)


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    classes = np.arange(60) % 3
    columns = {
        "id": [f"p{n}" for n in range(60)],
        "label": np.array(["a", "b", "c"])[classes],
        "position": np.arange(1, 61),
        "account_id": random.permutation(10**6)[:60],
        "code": 2 - classes,
        "long_name": np.array(["Ay", "Bee", "Cee"])[classes],
        "fold": np.repeat(["Train", "valid", "test", ""], 15),
        "age": random.integers(18, 80, 60),
        "zip": random.choice([10115, 80331], 60),
    }
    return pd.DataFrame(columns)


def test_leaks_and_counters_are_left_out(people):
    graph = pg.load(nodes=people, edges=[("p0", "p1")])
    assert graph.feature_names == ("age", "zip") and not graph.text_columns
    assert [graph.split.train.tolist(), graph.split.test.tolist()] == [
        list(range(15)),
        list(range(30, 45)),
    ]
    kept = pg.load(
        nodes=people, edges=[], feature_columns="co*,zip", text_columns="zip", split="none"
    )
    assert kept.feature_names == ("code",) and list(kept.text_columns) == ["zip"]
    assert len(kept.split.train) == 36
    assert pg.load(nodes=people, edges=[], drop_columns=["zip"]).feature_names == ("age",)
    assert len(pg.load(nodes=people, edges=[], train_size=5, val_size=2).split.test) == 39


def test_a_leak_in_a_large_table_sorted_by_class(tmp_path):
    rows = "".join(f"n{n},{'abc'[n // 70_000]},{n // 70_000},{n % 2}\n" for n in range(150_000))
    assert load_tables(tmp_path, "id,label,code,odd\n" + rows, "").feature_names == ("odd",)


def test_hints_from_the_training_tables(people):
    people = people.rename(columns={"id": "who", "label": "kind"})
    hint = pg.load(
        nodes=people, edges=[], label="kind", text_columns="zip", directed=True
    ).read_options
    later = {
        "zip": [10115, 10115, 10115],
        "age": [None] * 3,
        "who": list("abc"),
        "Label": list("uvw"),
    }
    graph = pg.load(nodes=later, edges=[("a", "b")], roles_hint=hint)
    assert graph.ids.tolist() == list("abc") and graph.num_classes == 0 and graph.adjacency.directed
    assert graph.feature_names == ("age",) and graph.text_columns["zip"].values.tolist() == [
        "10115"
    ]


def test_frames_keep_their_types():
    nodes = pd.DataFrame({"flag": [True, False, True], "label": [1.0, np.nan, 2.0]})
    nodes["vector"] = [np.array([n, 0.5]) for n in range(3)]
    before = nodes.copy()
    graph = pg.load(nodes=nodes, edges=pd.DataFrame([[0.0, 2.0]]))
    assert graph.features.tolist() == [[1, 0, 0.5], [0, 1, 0.5], [1, 2, 0.5]]
    assert repr(labels_of(graph)) == "[1, None, 2]" and edges_of(graph) == {(0, 2): 1}
    assert repr(labels_of(pg.load(nodes=nodes, edges=[], label="flag"))) == "[True, False, True]"
    pd.testing.assert_frame_equal(nodes, before)
    texts = pg.load(nodes={"id": ["1", "2"], "label": [["u", "v"], ["v"]]}, edges=[(1, 2)])
    assert texts.ids.tolist() == ["1", "2"] and labels_of(texts) == [["u", "v"], ["v"]]


def test_features_in_a_file_of_their_own(tmp_path):
    expected = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]
    write(tmp_path, nodes_csv="id,label\na,x\nb,y\nc,x\n", edges_csv="a,b\n")
    write(tmp_path, f_json='{"c": [1], "a": [2, 0, 2], "b": []}', g_csv="1,0,1\n0,0,0\n0,1,0\n")
    write(tmp_path, f_csv="id,u,v,w\nc,0,1,0\nb,0,0,0\na,1,0,1\n")
    write(tmp_path, g_json="[[1,0,1],[0,0,0],[0,1,0]]")
    np.save(tmp_path / "f.npy", expected)
    sp.save_npz(tmp_path / "f.npz", sp.csr_matrix(expected))
    for name in ("f.json", "g.json", "f.csv", "g.csv", "f.npy", "f.npz"):
        paths = {role: tmp_path / f"{role}.csv" for role in ("nodes", "edges")}
        features = pg.load(**paths, features=tmp_path / name).features
        assert sp.issparse(features) == (name in ("f.json", "f.npz"))
        assert sp.csr_array(features).toarray().tolist() == expected


def test_rows_of_a_matrix_are_not_guessed():
    tables = {"nodes": {"id": [2, 0, 1], "label": list("xyx")}, "edges": [(0, 1)]}
    matrix = np.array([10, 11, 12])
    assert "--feature-rows" in refusal(pg.load, **tables, features=matrix)
    for rows, expected in (("table", [10, 11, 12]), ("id", [12, 10, 11])):
        graph = pg.load(**tables, features=matrix, feature_rows=rows)
        assert graph.features.ravel().tolist() == expected
    assert "2 rows" in refusal(pg.load, **tables, features=matrix[:2])
    partly = pg.load(nodes={"id": [2], "label": ["x"]}, edges=[(0, 1)], features=matrix)
    assert dict(zip(partly.ids, partly.features.ravel())) == {0: 10, 1: 11, 2: 12}


def test_labels_and_features_in_two_tables(tmp_path):
    write(tmp_path, labels_csv="id,kind\nc,x\na,y\n", edges_csv="a,b\nb,c\n")
    graph = pg.load(write(tmp_path, features_csv="id,u\na,1.5\nb,2.5\nc,3.5\n"))
    assert graph.ids.tolist() == list("cab") and labels_of(graph) == ["x", "y", None]
    assert graph.features.ravel().tolist() == [3.5, 1.5, 2.5]


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kind", ["string", "int64"])
def test_the_id_lookup_agrees_with_a_dictionary(monkeypatch, compiled, kind):
    monkeypatch.setattr(dictionary, "_WORTH_COMPILING", 0 if compiled else 10**9)
    monkeypatch.setattr(dictionary, "_FEW", 0)
    random = np.random.default_rng(0)
    letters = np.array(list("ab\0林"), object)
    words = ["".join(random.choice(letters, random.integers(1, 19))) for _ in range(4000)]
    words = [*words, "a" * 200] if kind == "string" else random.integers(-999, 999, 4000).tolist()
    lookup, position = dictionary.Dictionary(lambda size: None), {None: -1}
    for cells in (words[:3], [], [None, *words[:50]], words[:2000]):
        new = [cell for cell in dict.fromkeys(cells) if cell not in position]
        position |= {cell: len(position) - 1 + n for n, cell in enumerate(new)}
        numbers, added = lookup.add(pa.array(cells, kind))
        assert numbers.tolist() == [position[cell] for cell in cells] and added.to_pylist() == new
    for cells in (words, [*words, None], words[:2]):
        found = lookup.find(pa.array(cells, kind)[1:])
        assert found.tolist() == [position.get(cell, -1) for cell in cells[1:]]


@pytest.mark.parametrize(
    "edges", [EDGES, EDGES.replace("c3,d4", "c3 ,d4"), EDGES.replace("é", "e\u0301")]
)
def test_the_fast_join_gives_the_same_graph(tmp_path, monkeypatch, edges):
    monkeypatch.setattr(dictionary, "_WORTH_COMPILING", 0)
    monkeypatch.setattr(dictionary, "_FEW", 0)
    assert_is_the_example(load_tables(tmp_path, NODES, edges))
