"""Whole graphs in arrays, folders and other libraries' objects."""

import gzip
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from reading import edges_of, labels_of, refusal, write

import paddle_gnn as pg

EDGES = np.array([[0, 1], [2, 1], [0, 2]])
ADJACENCY = sp.csr_matrix((np.ones(3), EDGES.T), shape=(4, 4))
FEATURES = np.array([[1, 0], [0, 2], [3, 0], [0, 0]], np.float32)
LABELS = np.array([0, 1, 1, 0])


def assert_is_the_example(data, labels=(0, 1, 1, 0), **options):
    graph = pg.load(data, directed=True, **options)
    assert edges_of(graph) == {(0, 1): 1, (2, 1): 1, (0, 2): 1}
    assert sp.csr_array(graph.features).toarray().tolist() == FEATURES.tolist()
    assert labels_of(graph) == list(labels)
    return graph


def test_the_gnn_benchmark_layout(tmp_path):
    matrices = {"adj": ADJACENCY, "attr": sp.csr_matrix(FEATURES)}
    parts = ("data", "indices", "indptr", "shape")
    arrays = {f"{name}_{part}": getattr(m, part) for name, m in matrices.items() for part in parts}
    np.savez(tmp_path / "g.npz", **arrays, labels=LABELS, class_names=["no", "yes"])
    assert sp.issparse(assert_is_the_example(tmp_path, ["no", "yes", "yes", "no"]).features)
    np.savez(tmp_path / "g.npz", **arrays | {"adj_indices": np.array([1, 2, 99])})
    assert "damaged" in refusal(pg.load, tmp_path)


def test_the_heterophilous_layout(tmp_path):
    masks = np.array([[1, 1, 0, 0], [0, 0, 1, 1]], bool)
    arrays = {"edges": EDGES, "node_features": FEATURES, "node_labels": LABELS}
    np.savez(tmp_path / "g.npz", **arrays, train_masks=masks, test_masks=~masks)
    assert assert_is_the_example(tmp_path).split.train.tolist() == [0, 1]
    assert assert_is_the_example(tmp_path, split_index=1).split.train.tolist() == [2, 3]
    assert "has 2 split(s)" in refusal(pg.load, tmp_path, split_index=2)


def test_matlab(tmp_path):
    stored = {"Network": ADJACENCY, "Attributes": FEATURES, "Label": LABELS + 1.0}
    scipy.io.savemat(tmp_path / "g.mat", stored)
    assert_is_the_example(tmp_path / "g.mat", [1, 2, 2, 1])


def test_a_folder_of_arrays(tmp_path):
    for name, array in (("edge_index", EDGES.T), ("x", FEATURES), ("labels", LABELS)):
        np.save(tmp_path / name, array)
    assert_is_the_example(tmp_path)
    (tmp_path / "edge_index.npy").unlink()
    assert_is_the_example(write(tmp_path, edges_txt="0 1\n2 1\n0 2\n"))


def test_ogb(tmp_path):
    files = {
        "raw/edge": "0,1\n2,1\n0,2\n",
        "raw/node-feat": "1.0,0.0\n0.0,2.0\n3.0,0.0\n0.0,0.0\n",
        "raw/node-label": "0\n1\n1\nnan\n",
        "raw/num-node-list": "4\n",
        "raw/num-edge-list": "3\n",
        "split/time/train": "0\n",
        "split/time/valid": "2\n",
        "split/time/test": "1\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    split = assert_is_the_example(tmp_path, [0, 1, 1, None]).split
    assert (split.name, *split.train, *split.val, *split.test) == ("time", 0, 2, 1)
    for name in ("edge", "node-feat", "node-label", "num-node-list"):
        (tmp_path / "raw" / f"{name}.csv.gz").unlink()
    np.savez(tmp_path / "raw" / "data.npz", edge_index=EDGES.T, node_feat=FEATURES)
    np.savez(tmp_path / "raw" / "node-label.npz", node_label=LABELS[:, None] * 1.0)
    assert_is_the_example(tmp_path)


def test_linqs(tmp_path):
    content = "0\t1\t0\tA\n1\t0\t2\tB\n2\t3\t0\tB\n3\t0\t0\tA\n"
    write(tmp_path, g_content=content, g_cites="0\t1\n2\t1\n0\t2\n")
    for data in (tmp_path, tmp_path / "g.content", tmp_path / "g.cites"):
        assert assert_is_the_example(data, "ABBA").feature_names is None


def test_networkx_and_its_files(tmp_path):
    network = nx.DiGraph()
    for node, (u, v) in enumerate(FEATURES.tolist()):
        network.add_node(node, u=u, v=v, club="AB"[LABELS[node]])
    network.add_edges_from(EDGES.tolist())
    assert_is_the_example(network, "ABBA", label="club")
    network.edges[0, 1]["weight"] = 2.5
    for name, save in (("g.graphml", nx.write_graphml), ("g.gml", nx.write_gml)):
        save(network, tmp_path / name)
        graph = pg.load(tmp_path / name, label="club", directed=True)
        assert edges_of(graph) == {("0", "1"): 2.5, ("2", "1"): 1, ("0", "2"): 1}
        assert graph.features.tolist() == FEATURES.tolist() and labels_of(graph) == list("ABBA")


def test_scipy():
    assert_is_the_example(ADJACENCY, features=FEATURES, nodes={"label": LABELS})
    named = pg.load(ADJACENCY, nodes={"id": list("dcba")}, directed=True)
    assert set(edges_of(named)) == {("d", "c"), ("b", "c"), ("d", "b")}
    assert pg.load(ADJACENCY).num_nodes == 4


def test_pgl():
    pytest.importorskip("pgl")
    graph = pg.Graph.from_arrays(EDGES, FEATURES, LABELS, directed=True)
    assert_is_the_example(graph.to_pgl())
    assert_is_the_example(graph.to_pgl().tensor(inplace=False))


@pytest.mark.parametrize(
    "name", ["g.npz", "g.npy", "g.mat", "g.gml", "g.graphml", "g.parquet", "g.xlsx", "g.csv.gz"]
)
@pytest.mark.parametrize("content", [b"<html>Not found</html>", b"PK\3\4" + bytes(40)])
def test_damaged_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert name in refusal(pg.load, tmp_path / name)


def test_unclear_or_ignored_arguments(tmp_path):
    assert "Did you mean cora?" in refusal(pg.load, "corra")
    assert "--directed does not apply" in refusal(pg.load, "cora", directed=True)
    assert "--edges" in refusal(pg.load, nodes={"id": [1]})
    assert "'a.csv', 'b.csv'" in refusal(pg.load, write(tmp_path, a_csv="1,2\n", b_csv="1,2\n"))


def test_a_built_in_graph_needs_no_table_engine():
    script = "import sys, paddle_gnn as pg; pg.load('cora'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pyarrow", "pandas", "networkx", "paddle"} & set(modules)


@pytest.mark.parametrize(
    ("folder", "sizes"),
    [
        ("planetoid/cora", (2708, 5278, 1433, 7)),
        ("planetoid/citeseer", (3327, 4552, 3703, 6)),
        ("planetoid/pubmed", (19717, 44324, 500, 3)),
        ("amazon_photo", (7650, 119081, 745, 8)),
        ("coauthor_cs", (18333, 81894, 6805, 15)),
        ("facebook", (22470, 170823, 4714, 4)),
        ("tolokers", (11758, 519000, 10, 2)),
        ("chameleon", (890, 8854, 2325, 5)),
        ("airports_usa", (1190, 13599, 0, 4)),
        ("webkb_cornell", (195, 283, 1703, 5)),
        ("blogcatalog", (10312, 333983, 0, 39)),
        ("air_routes", (3749, 57645 - 25149, 5, 4)),
        ("polbooks", (105, 441, 0, 3)),
        ("polbooks/polbooks.gml", (105, 441, 0, 3)),
        ("renmin_gbk", (33, 72, 1, 0)),
    ],
)
def test_public_graphs(shared_data, folder, sizes):
    graph = pg.load(
        shared_data / folder, label="political_ideology" if folder == "polbooks" else None
    )
    assert (graph.num_nodes, graph.num_edges, graph.num_features, graph.num_classes) == sizes
