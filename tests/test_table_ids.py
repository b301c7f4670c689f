"""Which node a row or an end belongs to. Every graph is read into memory and into a store."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from reading import by_id, csv_text, edges_of, labels_of, load_both, refusal, write

import paddle_gnn as pg
from paddle_gnn.cli import main

N = 12
RING = [(n, (n + step) % N) for step in (1, 5) for n in range(N)]
EXPECTED = {(min(pair), max(pair)): 1 for pair in RING}
NODES = csv_text("id,label,x", [(n, "ab"[n % 2], n + 0.5) for n in range(N)])
MATRIX = np.zeros((N, N), int)
MATRIX[tuple(np.array(RING).T)] = 1


def load(folder, edges, nodes=NODES, **options):
    return load_both(
        write(folder, edges_csv=edges, **({"nodes_csv": nodes} if nodes else {})), **options
    )


def shifted(pairs, by=1):
    return csv_text("source,target", [(a + by, b + by) for a, b in pairs])


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("options", [{}, {"unknown_nodes": "add"}, {"unknown_nodes": "drop"}])
@pytest.mark.parametrize("source", ["matrix", "table", "index", "frame"])
def test_rows_without_ids_follow_the_edges_count(tmp_path, first, options, source):
    values = np.arange(N) + 0.5
    frame = pd.DataFrame({"label": list("ab") * (N // 2), "x": values})
    write(tmp_path, edges_csv=shifted(RING, first))
    if source == "matrix":
        np.save(tmp_path / "feat.npy", values)
        write(tmp_path, labels_csv=f"id,label\n{first + 2},a\n{first + 5},b\n")
    elif source == "frame":
        options = options | {"nodes": frame}
    else:
        frame.to_csv(tmp_path / "nodes.csv", index=source == "index")
    graph = load_both(tmp_path, **options)
    assert by_id(graph) == {n + first: [n + 0.5] for n in range(N)}
    assert dict(zip(graph.node_ids().tolist(), labels_of(graph)))[first + 5] == "b"


def test_where_both_ways_to_count_fit_is_a_question(tmp_path):
    nodes, edges = "label,x\na,0.5\nb,1.5\na,2.5\nb,3.5\n", "1,2\n2,3\n"
    assert "--first-id 0 or --first-id 1" in refusal(load, tmp_path, edges, nodes)
    assert by_id(load(tmp_path, edges, nodes, first_id=0))[1] == [1.5]
    graph = load(tmp_path, edges, nodes, first_id=1)
    assert (
        by_id(graph)[1]
        == by_id(load(tmp_path, edges, nodes, roles_hint=graph.read_options))[1]
        == [0.5]
    )
    assert "4 rows" in refusal(load, tmp_path, "1,2\n2,9\n", nodes, unknown_nodes="add")
    assert "no ids" in refusal(load, tmp_path, "u,v\nv,w\nw,u\n", nodes)


@pytest.mark.parametrize("way", [None, "add", "drop"])
def test_tables_that_count_otherwise_are_refused_without_bad_advice(tmp_path, way):
    message = refusal(load, tmp_path, shifted(RING), unknown_nodes=way)
    assert "count from 1" in message and "--unknown-nodes" not in message
    named = csv_text("source,target", [(f"n{a}", f"n{b}") for a, b in RING])
    assert "--unknown-nodes" not in refusal(load, tmp_path, named, unknown_nodes=way)
    write(tmp_path, labels_csv=csv_text("id,label", [(n + 1, "ab"[n % 2]) for n in range(N)]))
    assert "same way" in refusal(load, tmp_path, shifted(RING, 0), unknown_nodes=way)


@pytest.mark.parametrize("name", [None, "who"])
@pytest.mark.parametrize(
    "index", [pd.RangeIndex(1, N + 1), pd.RangeIndex(N, 0, -1), [*range(2, N + 1), 1]]
)
@pytest.mark.parametrize("columns", [["x"], [0]])
def test_ids_in_a_pandas_index(tmp_path, name, index, columns):
    frame = pd.DataFrame(np.array(index) + 0.5, pd.Index(index, name=name), columns)
    frame.rename(columns=str).to_parquet(tmp_path / "features.parquet")
    for features in (frame, tmp_path / "features.parquet"):
        graph = load_both(edges=np.array(RING) + 1, features=features)
        assert by_id(graph) == {n: [n + 0.5] for n in range(1, N + 1)}


def test_matrix_market_beside_shuffled_ids(tmp_path):
    scipy.io.mmwrite(tmp_path / "g.mtx", sp.coo_array(MATRIX))
    ids = np.random.default_rng(0).permutation(N) + 1
    options = {"nodes": {"id": ids, "label": ids % 2}}
    assert "--feature-rows" in refusal(load_both, tmp_path / "g.mtx", **options)
    graph = load_both(tmp_path / "g.mtx", **options, feature_rows="id")
    assert set(edges_of(graph)) == {(a + 1, b + 1) for a, b in EXPECTED}


@pytest.mark.parametrize(
    "header",
    [
        "user_id,item_id",
        "customer,product",
        "readerId,journalId",
        ":START_ID(A),:END_ID(B)",
        "用户,商品",
    ],
)
@pytest.mark.parametrize("options", [{}, {"unknown_nodes": "add"}, {"source": "1", "target": "2"}])
def test_two_id_spaces_are_never_merged(tmp_path, header, options):
    edges = csv_text(header, [(1, 1), (2, 1), (3, 2), (4, 3)])
    assert "two kinds of node" in refusal(load, tmp_path, edges, **options)
    assert load(tmp_path, edges, same_ids=True, **options).num_edges == 3
    apart = csv_text(header, [("u1", "i1"), ("u2", "i1")])
    assert load(tmp_path / "apart", apart, None, **options).num_nodes == 3


@pytest.mark.parametrize(
    "header",
    [
        "user_id,friend_id",
        "follower_id,followee_id",
        "caller,callee",
        "paper,reference",
        "id,parent_id",
    ],
)
def test_roles_within_one_kind_are_one_id_space(tmp_path, header):
    assert edges_of(load(tmp_path, csv_text(header, RING))) == EXPECTED


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("rel_id,user_a,user_b", "{n},{a},{b}"),
        ("number,who,whom", "{n},{a},{b}"),
        ("date,from_account,to_account", "2020-01-{n},{a},{b}"),
        ("rating,who,whom", "{kind},{a},{b}"),
        ("who,how,whom", "{a},knows{kind},{b}"),
        ("", "{a},pp,{b}"),
        ("", "17000000{n:02},{a},{b}"),
    ],
)
@pytest.mark.parametrize("nodes", [NODES, None])
def test_ends_that_are_not_the_first_two_columns(tmp_path, header, row, nodes):
    rows = [[row.format(n=n, a=a, b=b, kind=n % 3)] for n, (a, b) in enumerate(RING)]
    assert edges_of(load(tmp_path, csv_text(header, rows), nodes)) == EXPECTED


@pytest.mark.parametrize(
    "edges",
    [
        csv_text("source,weight", RING),
        csv_text("source,rating,year", [(a, b % 5, 2000) for a, b in RING]),
        csv_text("", [(a, b + 0.5) for a, b in RING]),
        csv_text("", [(n, a, b) for n, (a, b) in enumerate(RING)]),
        csv_text("", [(n, (n + 1) % N, (n + 2) % N, (n + 5) % N) for n in range(N)]),
        csv_text("", MATRIX[:-2]),
    ],
)
def test_ends_in_doubt_are_a_question(tmp_path, edges):
    assert "--source and --target" in refusal(load, tmp_path, edges, None)


@pytest.mark.parametrize("line", ["Total,24", "source,target", "3,NA", "3,nan", "NULL,3", "3,-1"])
def test_a_line_that_is_no_edge_makes_no_node(tmp_path, line):
    edges = shifted(RING, 0) + line + "\n4,5\n"
    for nodes, way in ((None, None), (NODES, "add")):
        message = refusal(load, tmp_path / str(way), edges, nodes, unknown_nodes=way)
        assert "row 25" in message and "--unknown-nodes" not in message


@pytest.mark.parametrize("nodes", [NODES, None])
def test_counts_and_comments_are_no_edges(tmp_path, nodes):
    plain = csv_text("", RING, " ")
    for edges in (f"{N} {len(RING)}\n{plain}", plain.replace("\n", "\n# more\n", 1)):
        assert edges_of(load(tmp_path, edges, nodes)) == EXPECTED


NAMES = [f"n{n:02}" for n in range(N)]
GRIDS = {
    "matrix": csv_text("", MATRIX),
    "spaced floats": csv_text("", MATRIX * 1.0, " "),
    "pandas matrix": pd.DataFrame(MATRIX).to_csv(),
    "pandas matrix, no index": pd.DataFrame(MATRIX).to_csv(index=False),
    "2 x E": csv_text("", zip(*RING)),
    "pandas 2 x E": pd.DataFrame(np.array(RING).T).to_csv(),
    "pandas 2 x E, no index": pd.DataFrame(np.array(RING).T).to_csv(index=False),
}


@pytest.mark.parametrize("name", GRIDS)
@pytest.mark.parametrize("nodes", [NODES, None])
def test_a_matrix_or_columns_of_edges_as_text(tmp_path, name, nodes):
    graph = load(tmp_path, GRIDS[name], nodes, directed=True)
    assert edges_of(graph) == dict.fromkeys(RING, 1)


def test_a_matrix_with_names(tmp_path):
    frame = pd.DataFrame(2.5 * MATRIX, NAMES, NAMES).iloc[:, ::-1]
    frame.to_excel(tmp_path / "m.xlsx")
    frame.to_parquet(tmp_path / "m.parquet")
    write(tmp_path, m_csv=frame.to_csv(sep=";", decimal=","), r_txt=frame.to_csv(sep=" ")[1:])
    for edges in (frame, *(tmp_path / name for name in ("m.xlsx", "m.parquet", "m.csv", "r.txt"))):
        graph = load_both(edges=edges, nodes={"id": NAMES[::-1]}, directed=True)
        assert edges_of(graph) == {(NAMES[a], NAMES[b]): 2.5 for a, b in RING}


@pytest.mark.parametrize(
    "edges",
    [MATRIX, MATRIX.tolist(), pd.DataFrame(MATRIX), np.array(RING).T, np.array(RING).T.tolist()],
    ids=lambda edges: type(edges).__name__,
)
def test_a_matrix_or_columns_of_edges_in_python(edges):
    assert (
        edges_of(load_both(edges=edges, features=np.eye(N)))
        == edges_of(load_both(edges))
        == EXPECTED
    )


def test_three_columns_of_two_are_a_question():
    assert "transpose" in refusal(pg.load, np.array([[0, 1, 2], [1, 2, 0]]))
    assert edges_of(pg.load([(0, 1, 2), (1, 2, 3)])) == {(0, 1): 2, (1, 2): 3}


@pytest.mark.parametrize(
    "stored",
    [
        RING,
        [*zip(*RING)],
        {"edge_index": [*zip(*RING)]},
        [{"source": a, "target": b} for a, b in RING],
        {"source": [a for a, _ in RING], "target": [b for _, b in RING]},
        {str(n): [b for a, b in RING if a == n] for n in range(N)},
        {
            "nodes": [{"id": n} for n in range(N)],
            "links": [{"source": a, "target": b} for a, b in RING],
        },
    ],
)
def test_json_as_edges(tmp_path, stored):
    write(tmp_path, edges_json=json.dumps(stored), nodes_csv=NODES)
    for graph in (
        load_both(tmp_path),
        load_both(edges=tmp_path / "edges.json", nodes=tmp_path / "nodes.csv"),
    ):
        assert edges_of(graph) == EXPECTED and graph.num_classes == 2
    write(tmp_path, edges_txt=json.dumps(stored))
    assert "JSON" in refusal(pg.load, tmp_path / "edges.txt")


def test_a_pyg_data_as_edges():
    class Data:
        def __init__(self):
            self.edge_index, self.x = np.array(RING).T, np.eye(N + 1)

    for graph in (load_both(Data()), load_both(edges=Data())):
        assert edges_of(graph) == EXPECTED and graph.num_nodes == N + 1


@pytest.mark.parametrize("form", ["{}.0", "{:.18e}", " {} ", "{}\u200b"])
@pytest.mark.parametrize(("nodes", "way"), [(NODES, None), (NODES, "add"), (None, None)])
def test_one_number_spelled_two_ways_is_one_node(tmp_path, form, nodes, way):
    edges = csv_text("source,target", [(a, form.format(b)) for a, b in RING])
    assert edges_of(load(tmp_path, edges, nodes, unknown_nodes=way)) == EXPECTED


@pytest.mark.parametrize(("one", "other"), [("007", "7"), ("21.1", "21.10")])
def test_spellings_that_may_be_two_ids(tmp_path, one, other):
    edges = f"source,target\n{one},x\n{other},y\n"
    both = load(tmp_path, edges, f"id\n{one}\n{other}\nx\ny\n")
    assert set(edges_of(both)) == {(one, "x"), (other, "y")}
    assert set(edges_of(load(tmp_path, edges, f"id\n{one}\nx\ny\n"))) == {(one, "x"), (one, "y")}
    assert "two ways" in refusal(load, tmp_path / "alone", edges, None)
    write(tmp_path, labels_csv=f"id,label\n{other},a\nx,b\n")
    assert load(tmp_path, edges, f"id\n{one}\n{other}\nx\ny\n").num_nodes == 4


@pytest.mark.parametrize("space", ["\u00a0", "  ", "\u202f", "\u3000"])
@pytest.mark.parametrize("nodes", ["id\nAnn Lee\nBo\nCy\n", None])
def test_an_odd_space_in_an_id(tmp_path, space, nodes):
    graph = load(tmp_path, f"source,target\nAnn{space}Lee,Bo\nAnn Lee,Cy\n", nodes)
    assert set(edges_of(graph)) == {("Ann Lee", "Bo"), ("Ann Lee", "Cy")}


def test_ids_that_a_spreadsheet_rounded(tmp_path):
    edges = "source,target\n1.43628E+18,1.21001E+18\n"
    for number, nodes in enumerate([None, "id\n1.43628E+18\n1.21001E+18\n"]):
        assert "spreadsheet" in refusal(load, tmp_path / str(number), edges, nodes)
    assert "spreadsheet" in refusal(pg.load, pd.DataFrame({"source": [2.0**60], "target": [1.0]}))
    assert edges_of(load(tmp_path, "source,target\n1e+05,3\n100000,4\n", None)) == {
        (3, 10**5): 1,
        (4, 10**5): 1,
    }


def test_edges_in_several_files(tmp_path, capsys):
    write(tmp_path, a_csv=shifted(RING[:9], 0), b_csv=csv_text("", RING[9:], "\t"), n_csv=NODES)
    a, b, nodes = (str(tmp_path / f"{name}.csv") for name in "abn")
    assert edges_of(load_both(edges=[a, b], nodes=nodes)) == EXPECTED
    assert main(["inspect", "--edges", a, "--edges", b, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["edges"] == len(EXPECTED)
    assert main(["inspect", a, "--source", "1", "--source", "2"]) == 2
    assert "given twice" in capsys.readouterr().err


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("count", [300, 70_000])
def test_repeats_are_summed_on_request(directed, weighted, count):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 40, (count, 2)), columns=["source", "target"])
    weights = random.integers(1, 5, count) if weighted else np.ones(count)
    graph = load_both(
        frame.assign(weight=weights) if weighted else frame, repeats="sum", directed=directed
    )
    expected = np.zeros((40, 40))
    np.add.at(expected, (frame.target, frame.source), weights)
    np.fill_diagonal(expected, 0)
    np.testing.assert_array_equal(
        graph.adjacency.to_scipy().toarray(), expected + expected.T * (not directed)
    )
    assert pg.load(frame, roles_hint=graph.read_options | {"weight": "none"}).weighted


def test_repeats_in_a_coo_matrix_add_up():
    matrix = sp.coo_array(([1.0, 2, 4], ([0, 0, 1], [1, 1, 2])), shape=(3, 3))
    for graph in (load_both(matrix), pg.Graph.from_arrays(matrix)):
        assert edges_of(graph) == {(0, 1): 3, (1, 2): 4}
    assert matrix.nnz == 3


def test_gephis_undirected_edges_go_both_ways(tmp_path):
    graph = load(tmp_path, "Source,Target,Type\n0,1,Directed\n1,2,Undirected\n", directed=True)
    assert set(edges_of(graph)) == {(0, 1), (1, 2), (2, 1)}


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_networkx_edge_lists(tmp_path, delimiter):
    import networkx as nx

    network = nx.Graph(
        [
            ("a", "b", {"weight": 3, "note": "x, y"}),
            ("b", "c", {"weight": np.float64(0.5)}),
            ("c", "d"),
        ]
    )
    nx.write_edgelist(network, tmp_path / "g.txt", delimiter=delimiter)
    assert edges_of(load_both(tmp_path / "g.txt")) == {
        ("a", "b"): 3,
        ("b", "c"): 0.5,
        ("c", "d"): 1,
    }


def test_a_weight_that_the_model_needs(tmp_path):
    edges = csv_text("source,target,strength", [(a, b, 1 + a % 3) for a, b in RING])
    hint = load(tmp_path, edges, weight="strength").read_options
    renamed = edges.replace("strength", "strength 2024")
    assert "'strength'" in refusal(load, tmp_path, renamed, roles_hint=hint)
    assert load(tmp_path, renamed, roles_hint=hint, weight="strength 2024").weighted


@pytest.mark.parametrize("seed", [0, *(pytest.param(x, marks=pytest.mark.slow) for x in (1, 2))])
def test_a_large_join_agrees_with_sql(tmp_path, seed):
    """Large enough for the hash table, several blocks and threads."""
    import sqlite3

    random = np.random.default_rng(seed)
    ids = [f"{'user-number-' * (n % 3)}{n}" for n in random.permutation(400_000 if seed else 9000)]
    pairs = [(ids[a], ids[b]) for a, b in random.integers(0, len(ids), (150_000, 2)).tolist()]
    nodes = csv_text("id", [[name] for name in ids]) if seed < 2 else None
    graph = load(tmp_path, csv_text("source,target", pairs), nodes, directed=True)
    with sqlite3.connect(":memory:") as database:
        database.execute("CREATE TABLE edges (source, target)")
        database.executemany("INSERT INTO edges VALUES (?, ?)", pairs)
        expected = set(database.execute("SELECT DISTINCT * FROM edges WHERE source != target"))
    names, adjacency = graph.node_ids(), graph.adjacency
    assert set(zip(names[adjacency.indices], names[adjacency.targets()])) == expected


def random_pairs(sources, targets, loops):
    pairs = np.random.default_rng(0).integers(0, [sources, targets], (900, 2))
    return pairs if loops else pairs[pairs[:, 0] != pairs[:, 1]]


@pytest.mark.parametrize(
    "header",
    ["user,subreddit", "investor,startup", "u,i", "drug_id,target_id", "src_user,dst_item"],
)
def test_two_id_spaces_show_in_the_ids_where_the_names_are_unknown(tmp_path, header):
    assert "two kinds" in refusal(
        load, tmp_path, csv_text(header, random_pairs(100, 60, True)), None
    )


@pytest.mark.parametrize(
    "header", ["predator_id,prey_id", "employee_id,mentor_id", "teacher,student"]
)
def test_ids_that_never_meet_in_a_row_are_one_kind(tmp_path, header):
    assert load(tmp_path, csv_text(header, random_pairs(100, 60, False)), None).num_nodes == 100


def test_two_kinds_with_prefixes_and_a_table_each():
    users, items = (
        {"user_id": ["u1", "u2"], "label": list("ab")},
        {"item_id": ["i1"], "price": [2.5]},
    )
    edges = {"user_id": ["u1", "u2"], "item_id": ["i1", "i1"]}
    graph = load_both(nodes=[pd.DataFrame(users), pd.DataFrame(items)], edges=edges)
    assert labels_of(graph) == ["a", "b", None] and by_id(graph)["i1"] == [2.5]


@pytest.mark.parametrize("header", ["home,away,goals_a,goals_b", "client,server,src_port,dst_port"])
def test_twins_further_on_are_not_the_ends(tmp_path, header):
    rows = [(a, b, a % 3, b % 4) for a, b in RING]
    assert edges_of(load(tmp_path, csv_text(header, rows))) == EXPECTED


@pytest.mark.parametrize(
    ("header", "row"),
    [("round,who,whom", "{kind},{a},{b}"), ("who,whom,start,end", "{a},{b},{kind},7")],
)
def test_two_likely_pairs_of_ends_are_a_question(tmp_path, header, row):
    rows = [[row.format(a=a, b=b, kind=n % 3)] for n, (a, b) in enumerate(RING)]
    assert "'who' and 'whom'" in refusal(load, tmp_path, csv_text(header, rows))


def test_plain_edge_lists_that_only_look_odd(tmp_path):
    path = [(n, n + 1, 1 + n * 5 % 9) for n in range(N)]
    assert edges_of(load(tmp_path, csv_text("", path), None)) == {(a, b): w for a, b, w in path}
    for edges in (pd.DataFrame(RING).to_csv(), csv_text("# source target", RING, " ")):
        assert edges_of(load(tmp_path, edges, None)) == EXPECTED
    for ids in (["NA", "DE", "FR", "US"], [*range(1, 23), "X", "12A"]):
        graph = load(tmp_path, csv_text("source,target", zip(ids, ids[1:])), None)
        assert graph.num_nodes == len(ids)


@pytest.mark.parametrize("orient", ["dict", "list", "split", "records", "index"])
def test_edges_as_pandas_makes_a_dict_of_them(orient):
    assert (
        edges_of(load_both(edges=pd.DataFrame(RING, columns=["source", "target"]).to_dict(orient)))
        == EXPECTED
    )


def test_edges_as_networkx_makes_a_dict_of_them():
    import networkx as nx

    for convert in (nx.to_dict_of_lists, nx.to_dict_of_dicts):
        assert edges_of(load_both(edges=convert(nx.Graph(RING)))) == EXPECTED
    assert edges_of(load_both(edges={"who": [0, 1], "whom": [1, 2]})) == {(0, 1): 1, (1, 2): 1}
