"""A small valid file of each format that is not a table, and the reader that takes it."""

import gzip
import io
import json
import pickle

import numpy as np
import openpyxl
import scipy.io
import scipy.sparse as sp

from paddle_gnn.io.formats import decoding, matrices, networks, planetoid
from paddle_gnn.io.formats.options import ReadOptions

GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="c" for="node" attr.name="club" attr.type="string"><default>art</default></key>
<key id="a" for="node" attr.name="age" attr.type="int"/>
<key id="w" attr.name="weight" attr.type="double" for="edge"><default>2.5</default></key>
<graph edgedefault="directed">
<node id="a"><data key="a">31</data></node>
<node id="b"><data key="c">law</data><data key="a"> </data>
  <graph edgedefault="undirected"><node id="c"/><edge source="b" target="c"/></graph></node>
<edge id="e" source="a" target="b"><data key="w">1</data></edge>
<edge id="e" source="a" target="b"><data key="w">4</data></edge>
<edge source="c" target="a" directed="false"/>
</graph></graphml>"""
GEXF = """<?xml version='1.0' encoding='UTF-8'?>
<gexf xmlns="http://gexf.net/1.3" version="1.3" xmlns:viz="http://gexf.net/1.3/viz">
<meta><creator>Gephi 0.10.1</creator></meta>
<graph defaultedgetype="undirected" mode="static">
<attributes class="node" mode="static">
  <attribute id="0" title="club" type="string"><default>art</default></attribute>
  <attribute id="age" title="age" type="short"/></attributes>
<nodes>
<node id="a" label="Ann"><attvalues><attvalue for="age" value="31"/></attvalues>
  <viz:size value="10.0"/><viz:position x="1.5" y="2"/><viz:color hex="#FF7700"/></node>
<node id="b" label="Bo"><attvalues><attvalue for="0" value="law"/></attvalues></node>
<node id="c" label="Cy"/></nodes>
<edges><edge id="0" source="a" target="b" type="directed"/>
<edge id="1" source="a" target="b" type="directed" weight="4.0" kind="other"/>
<edge id="2" source="b" target="c" weight="2.5"/>
<edge id="3" source="c" target="a" weight="2.5" type="mutual"/></edges></graph></gexf>"""
GML = """graph [ directed 1
node [ id 1 label "a" club "art" age 31 graphics [ x 1.0 y 2.0 ] ]
node [ id 2 label "b" club "law" ] node [ id 3 label "c" club "art" ]
edge [ source 1 target 2 ] edge [ source 1 target 2 weight 4 ]
edge [ source 2 target 3 weight 2.5 ] edge [ source 3 target 2 weight 2.5 ]
edge [ source 1 target 3 weight 2.5 ] edge [ source 3 target 1 weight 2.5 ] ]"""
PAJEK = """% made by hand
*Network friends
*Vertices 3
1 "a" 0.1 0.2 0.5 box ic Red age 31
2 "b" 0.3 0.4 0.5
3 c
*Arcslist
1 2
*Arcs :1 "likes"
1 2 4 c Blue
*Edges
2 3 2.5
3 1 2.5
*Partition club.clu
*Vertices 3
art
law
art
"""
NODE_LINK = {
    "directed": True,
    "nodes": [
        {"id": "a", "club": "art", "age": 31},
        {"id": "b", "club": "law"},
        {"id": "c", "club": "art"},
    ],
    "links": [
        {"source": "a", "target": "b"},
        {"source": "a", "target": "b", "weight": 4},
        {"source": "b", "target": "c", "weight": 2.5, "directed": False},
        {"source": "c", "target": "a", "weight": 2.5, "directed": False},
    ],
}
# One graph: a sends to b twice, and c is joined to both of them both ways.
GRAPHS = {
    "g.graphml": GRAPHML,
    "g.gexf": GEXF,
    "g.gml": GML,
    "g.paj": PAJEK,
    "g.json": json.dumps(NODE_LINK),
}
MATRIX = sp.coo_matrix(([1.5, 2, 3], ([0, 1, 2], [1, 2, 0])), (3, 3))


def saved(save, *arguments, **keywords):
    stream = io.BytesIO()
    save(stream, *arguments, **keywords)
    return stream.getvalue()


def workbook(**cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    return saved(book.save)


def planetoid_files():
    x, y = sp.csr_matrix(np.eye(3, dtype=np.float32)), np.eye(3, dtype=np.int32)
    parts = {"allx": x, "tx": x[:1], "y": y[:1], "ally": y, "ty": y[:1], "graph": {0: [1], 3: [2]}}
    files = {f"ind.g.{name}": pickle.dumps(part, 2) for name, part in parts.items()}
    return files | {"ind.g.test.index": b"3\n"}


def samples():
    texts = GRAPHS | {
        "g.net": "*Vertices 4 2\n*Matrix\n0 1\n2 0\n*Edgeslist\n1 3 4\n",
        "g.adjlist": "# a remark\n1 2 3\n2: 3, 4\n5\n",
        "g.sif": "a\tpp\tb\tc\nd\n",
        "f.json": '{"a": [3, 17], "b": [], "c": [1]}',
        "f.values.json": "[[1.5, 2], [3, null]]",
        "f.emb": "2 2\na 0.5 1\nb -1 2e-3\n",
    }
    arrays = {"adj": MATRIX, "x": np.eye(3), "names": np.array(["a", "b", "c"])}
    return {name: text.encode() for name, text in texts.items()} | {
        "g.sif.gz": gzip.compress("甲 pp 乙\n".encode("gbk")),
        "f.npy": saved(np.save, np.eye(3)),
        "f.npz": saved(sp.save_npz, MATRIX.tocsr(), compressed=False),
        "f.coo.npz": saved(sp.save_npz, MATRIX),
        "f.mtx": saved(scipy.io.mmwrite, MATRIX),
        "f.dense.mtx": saved(scipy.io.mmwrite, np.eye(2)),
        "f.mat": saved(scipy.io.savemat, arrays | {"more": {"a": 1}}),
        "f.packed.mat": saved(scipy.io.savemat, arrays, do_compression=True),
        "f.4.mat": saved(scipy.io.savemat, {"x": MATRIX}, format="4"),
        "t.xlsx": workbook(A1="id", B2=3),
        **planetoid_files(),
    }


def read(path, **options):
    """Files named g are graphs, those named f features."""
    options = ReadOptions(**options)
    if path.name.startswith("g."):
        return networks.network_tables(networks.read_network_file(path, options, []), options)
    if path.name.startswith("f."):
        return matrices.read_features(path, options, [])
    if path.name.startswith("ind."):
        return planetoid.read_planetoid(path.parent)
    with decoding.open_workbook(path) as sheets:
        return [sheet.to_python() for sheet in sheets.values()]
