"""Graph files and other libraries' graphs, each by the rules of its own format."""

import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from format_samples import GRAPHS, read
from reading import edges_of, labels_of, refusal, write

import paddle_gnn as pg
from paddle_gnn.io.formats import decoding, json_files, networks
from paddle_gnn.io.formats.options import ReadOptions


@pytest.fixture
def tables(tmp_path):
    """The node columns and the sorted edge rows of a file with this ending and content."""

    def tables(suffix, content, **options):
        path = tmp_path / f"g.{suffix}"
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        nodes, edges, _ = read(path, **options)
        return nodes, sorted(zip(*edges.values()))

    return tables


@pytest.mark.parametrize("name", GRAPHS)
def test_defaults_mixed_directions_and_parallel_edges(tables, name):
    nodes, edges = tables(name[2:], GRAPHS[name], directed=True)
    assert set(nodes) == {"id", "club", "age"}
    assert (nodes["id"], nodes["club"]) == (["a", "b", "c"], ["art", "law", "art"])
    assert [age and int(age) for age in nodes["age"]] == [31, None, None]
    both_ways = [(u, v, 2.5) for u, v in ("ac", "ca", "bc", "cb")]
    assert edges == sorted([("a", "b", 1), ("a", "b", 4), *both_ways])


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("graphml", nx.write_graphml),
        ("gexf", nx.write_gexf),
        ("gml", nx.write_gml),
        ("net", nx.write_pajek),
        ("json", lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph)))),
        ("cyjs", lambda graph, path: path.write_text(json.dumps(nx.cytoscape_data(graph)))),
        ("adjlist", nx.write_adjlist),
    ],
)
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_what_networkx_writes(tmp_path, suffix, save, directed):
    network = nx.relabel_nodes(nx.gnm_random_graph(30, 50, 1, directed), lambda n: f"é{n}")
    network.add_node("alone")
    is_bare = suffix == "adjlist"
    for number, (_, own) in enumerate(network.nodes(data=True)):
        own["club"] = ["Mr. Hi", "Officer"][number % 2]
    for number, (_, _, own) in enumerate(network.edges(data=True)):
        own["weight"] = 1 if is_bare else 1.5 + number
    save(network, tmp_path / f"g.{suffix}")
    options = {"directed": directed or not is_bare} | ({} if is_bare else {"label": "club"})
    stored = networks.read_network_file(tmp_path / f"g.{suffix}", ReadOptions(), [])
    graph = pg.load(stored, **options)
    assert sorted(graph.node_ids()) == sorted(network) and graph.num_features == 0
    assert edges_of(graph) == edges_of(pg.load(network, **options))
    assert is_bare or labels_of(graph) == [club for _, club in network.nodes(data="club")]


def test_a_gexf_label_is_a_title_unless_it_holds_classes(tmp_path, tables):
    assert tables("gexf", GRAPHS["g.gexf"], label="label")[0]["label"] == ["Ann", "Bo", "Cy"]
    older = GRAPHS["g.gexf"].replace("gexf.net/1.3", "www.gexf.net/1.2draft")
    assert tables("gexf", older) == tables("gexf", GRAPHS["g.gexf"])
    network = nx.path_graph(5)
    nx.set_node_attributes(network, dict(enumerate("ABBA")), "label")
    nx.write_gexf(network, tmp_path / "g.gexf")
    assert labels_of(pg.load(tmp_path / "g.gexf")) == [*"ABBA", None]


def test_a_drawing_is_no_feature(tmp_path):
    network = nx.Graph([("a", "b")])
    drawn = {"x": 0.5, "y": 1.5, "r": 1, "g": 2, "b": 3, "size": 10.0, "label": "Ann", "age": 3}
    network.add_nodes_from("ab", **drawn)
    nx.write_graphml(network, tmp_path / "g.graphml")
    assert list(read(tmp_path / "g.graphml")[0]) == ["id", "age"]
    assert "size" in read(tmp_path / "g.graphml", feature_columns="age,si*")[0]
    network = nx.Graph()
    network.add_node(0, x=0.5, y=1)
    assert list(networks.network_tables(network, ReadOptions())[0]) == ["id", "x", "y"]


def test_xml_in_an_encoding_that_its_parser_lacks(tmp_path):
    text = GRAPHS["g.graphml"].replace("UTF-8", "GBK").replace("law", "法律")
    path = write(tmp_path, g_graphml=text.encode("gbk")) / "g.graphml"
    assert read(path, encoding="gbk")[0]["club"] == ["art", "法律", "art"]


def test_pajek(tables):
    assert tables("net", "*Vertices 3\n*Edgeslist\n1 2\n") == ({"id": [1, 2, 3]}, [(1, 2)])
    two_modes = '*Vertices 4 2\n1 "1"\n2 "2"\n3 "1"\n4 "2"\n*Matrix\n0 1\n2.5 0\n'
    assert tables("net", two_modes) == ({"id": [1, 2, 3, 4]}, [(1, 4, 1), (2, 3, 2.5)])
    assert "whole row" in refusal(tables, "net", "*Vertices 2\n*Matrix\n0\n1\n1\n0\n")
    assert "the vertex 3" in refusal(tables, "net", "*Vertices 2\n*Edges\n1 3\n")
    assert "2 *Vertices" in refusal(tables, "paj", "*Network\n*Vertices 2\n" * 2)


def test_adjacency_lists_and_sif(tables):
    expected = {"id": [1, 2, 3, 10]}, [(2, 1), (2, 3), (3, 1)]
    assert tables("adjlist", "# made by hand\n2 1 3 # two\n3\t1\n \n10\n") == expected
    assert tables("adjlist", "2: 1, 3\n3: 1\n10:\n") == expected
    assert tables("sif", "2 pp 1 3\n3 pd 1\n3 pd 1\n10\n") == expected
    assert tables("sif", "P 1\tbinds to\tP 2\n")[1] == [("P 1", "P 2")]
    assert "'a b'" in refusal(tables, "sif", "a b\n")


def test_a_matrix_never_follows_the_order_in_which_nodes_happen_to_come(tmp_path):
    features = np.array([[0.0], [1], [2]])
    path = write(tmp_path, g_adjlist="2 0\n1 0\n") / "g.adjlist"
    graph = pg.load(path, features=features)
    assert graph.features[:, 0].tolist() == graph.node_ids().tolist()
    assert "--feature-rows" in refusal(pg.load, nx.Graph([(2, 0), (1, 0)]), features=features)


def test_node_link_dialects(tables):
    link = [{"source": 1, "target": 0}]
    named = [{"name": "ann", "group": 1}, {"name": "bo", "group": 2}]
    expected = {"id": ["ann", "bo"], "group": [1, 2]}, [("bo", "ann")]
    assert tables("json", {"nodes": named, "links": link}) == expected
    assert tables("json", {"data": named, "edges": [{"from": "bo", "to": "ann"}]}) == expected
    assert tables("json", {"nodes": [{"name": "x"}] * 2, "links": link})[1] == [(1, 0)]
    assert tables("json", {"nodes": [{"id": 1}, {"id": 0}], "links": link})[1] == [(1, 0)]
    unclear = {"nodes": [{"name": "1"}, {"name": "0"}], "links": link}
    assert "or its position" in refusal(tables, "json", unclear)


def test_different_nodes_are_never_merged(tables):
    sides = [{"id": 1, "bipartite": 0}, {"id": 1, "bipartite": 1}]
    assert "two different nodes" in refusal(tables, "json", {"nodes": sides, "links": []})
    assert "written alike" in refusal(pg.load, nx.Graph([(1, "1")]))


def test_an_edge_to_a_node_that_the_file_does_not_list(tmp_path):
    path = write(tmp_path, g_gexf=GRAPHS["g.gexf"].replace('target="c"', 'target="z"')) / "g.gexf"
    assert "'z'" in refusal(pg.load, path)
    assert pg.load(path, unknown_nodes="add").num_nodes == 4


@pytest.mark.parametrize(
    ("content", "kind", "advice"),
    [
        (GRAPHS["g.json"], "graph", "by itself"),
        ('{"a": [1], "b": null}', "features", "--features"),
        ('{"0": 3, "1": 2}', "other", "id,label"),
        ('{"tr": [0], "va": [1], "te": [2]}', "other", "id,label,split"),
        ('[{"source": 1, "target": 2}]', "other", "source,target"),
        ("7", "other", "CSV"),
    ],
)
def test_kinds_of_json(tmp_path, content, kind, advice):
    path = write(tmp_path, x_json=content) / "x.json"
    assert json_files.json_kind(path, ReadOptions()) == kind
    assert advice in str(json_files.misplaced(path, decoding.read_json(path, ReadOptions(), [])))


class Tensor:
    """As PyTorch's, which gives its numbers only once it is detached and on the CPU."""

    def __init__(self, values):
        self.values, self.shape = np.array(values), np.shape(values)

    def detach(self):
        return SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: self.values))


class Data:
    edge_index = property(lambda self: self.stored.get("edge_index"))

    def __init__(self, num_nodes=None, **arrays):
        self.num_nodes = num_nodes
        self.stored = {name: Tensor(values) for name, values in arrays.items()}

    def to_dict(self):
        return self.stored


def test_pyg():
    edge_index = [[0, 2], [1, 0]]  # square, so its shape does not say which way up it is
    data = Data(edge_index=edge_index, edge_attr=[[2], [3]], x=[[1], [2], [3]], y=[0, 1, 1])
    arrays = {name: array.tolist() for name, array in networks.library_arrays(data).items()}
    assert arrays.pop("edges") == [[0, 1], [2, 0]]
    assert arrays == {"edge_weight": [2, 3], "x": [[1], [2], [3]], "y": [0, 1, 1]}
    bare = networks.library_arrays(Data(5, edge_index=edge_index, edge_attr=np.ones((2, 3))))
    assert bare["features"].shape == (5, 0) and "edge_weight" not in bare
    assert "edge_index" in refusal(networks.library_arrays, Data(x=np.eye(2)))
    assert "several types" in refusal(networks.library_arrays, type("HeteroData", (), {})())
