import json

import numpy as np
import pytest
from reading import write

from paddle_gnn import Graph, load, summary
from paddle_gnn._runtime import mapped
from paddle_gnn.cli import main

NODES = "id,label,age\na,x,1\nb,x,\nc,y,3\nd,,4\ne,y,9\n"
EDGES = "source,target\na,b\nb,a\nb,c\nc,d\na,a\n"


def test_json(tmp_path, capsys):
    assert main(["inspect", str(write(tmp_path, nodes_csv=NODES, edges_csv=EDGES)), "--json"]) == 0
    printed = capsys.readouterr()
    found = json.loads(printed.out)
    expected = {"nodes": 5, "edges": 3, "isolated_nodes": 1, "max_degree": 2, "labelled_nodes": 4}
    expected |= {"class_counts": {"x": 2, "y": 2}, "empty_feature_share": 0.2}
    assert {key: found[key] for key in expected} == expected
    # Three of the four labelled ends are x.
    assert found["homophily"] == {"share": 0.5, "by_chance": 0.75**2 + 0.25**2, "sampled": False}
    assert 0 < found["training_memory"]["sgc"] < found["training_memory"]["gcn"]
    assert printed.err.count("merged 1 repeated") == printed.err.count("dropped 1 self-loop") == 1


def test_text(tmp_path, capsys):
    assert main(["inspect", str(write(tmp_path, nodes_csv=NODES, edges_csv=EDGES))]) == 0
    printed = capsys.readouterr().out
    assert "5 (1 isolated)" in printed and "share a label on 50.0% of edges" in printed
    assert main(["inspect", "--edges", str(tmp_path / "edges.csv")]) == 0
    assert "no node has a label" in capsys.readouterr().out
    assert main(["inspect"]) == 2


def test_several_labels_and_direction():
    labels = np.array([[1, 1], [0, 1], [1, 0], [0, 0]])
    found = summary.summarize(Graph.from_arrays([[0, 1], [2, 1]], None, labels, directed=True))
    assert found["class_counts"] == {"0": 2, "1": 2} and found["labelled_nodes"] == 3
    assert found["isolated_nodes"] == 1 and found["homophily"]["share"] == 0.5


def test_blocks_and_samples_agree_with_the_whole(monkeypatch):
    random = np.random.default_rng(0)
    edges = random.integers(0, 900, (20_000, 2))
    graph = Graph.from_arrays(edges, None, random.choice([-1, 0, 0, 0, 1], 1000), directed=True)
    whole = summary.summarize(graph)
    monkeypatch.setattr(summary, "_BLOCK_CELLS", 64)
    monkeypatch.setattr(summary, "_MOST_PAIRS", 5000)
    parts = summary.summarize(graph)
    for key in ("class_counts", "isolated_nodes", "max_degree"):
        assert parts[key] == whole[key]
    assert parts["homophily"]["sampled"]
    assert parts["homophily"]["share"] == pytest.approx(whole["homophily"]["share"], abs=0.03)


def test_a_store_is_read_in_windows_and_reports_its_budget(tmp_path, monkeypatch):
    store = str(tmp_path / "store")
    assert main(["convert", "cora", "--out", store]) == 0
    monkeypatch.setattr(summary, "_MOST_PAIRS", 1000)
    whole = summary.summarize(load("cora"))
    monkeypatch.setattr(mapped, "WINDOW_BYTES", 4096)
    parts = summary.summarize(load(store, memory="1M"))
    assert parts["available_memory"] == 0
    for key in ("class_counts", "homophily", "max_degree", "empty_feature_share"):
        assert parts[key] == whole[key]
