"""Small files that claim a great deal are refused, in a process that has 2 GB."""

import gzip
import json
import pickle
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from format_samples import planetoid_files, saved, workbook

HUGE = 2_000_000_000
MARKET = "%%MatrixMarket matrix {} real general\n{}\n"
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
READ_ALL = """
import json, pathlib, resource, sys
from format_samples import read
from paddle_gnn import InputError
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
messages = {}
for folder in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read(min(folder.iterdir()))
    except InputError as error:
        messages[folder.name] = str(error)
print(json.dumps(messages))
"""


def npy(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def npz(member, claimed=None):
    def save(stream):
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr("x.npy", member)
            archive.infolist()[0].file_size = claimed or len(member)

    return saved(save)


def sparse(shape):
    return sp.coo_matrix(([1.0], ([0], [0])), shape)


def packed_mat():
    body = zlib.compress(struct.pack("<II", 14, HUGE) + bytes(1000))
    return saved(scipy.io.savemat, {}) + struct.pack("<II", 15, len(body)) + body


def endless(filling):
    """Gzip members follow one another, so this unpacks to 3 GB."""
    return gzip.compress(filling * (10_000_000 // len(filling))) * 300


CLAIMS = {
    "f.nodes.mtx": (MARKET.format("coordinate", f"{HUGE} {HUGE} 1\n1 1 1"), "10,000,000"),
    "f.entries.mtx": (MARKET.format("coordinate", f"3 3 {HUGE}\n1 1 1"), "2,000,000,000 entries"),
    "f.dense.mtx": (MARKET.format("array", "40000 40000\n1"), "entries"),
    "f.wide.mtx": (MARKET.format("coordinate", "2 49000000 1\n1 1 1"), "20,000,000"),
    "f.rows.npy": (npy((HUGE, 4)), "damaged"),
    "f.empty.npy": (npy((HUGE, 0)), "10,000,000"),
    "f.header.npz": (npz(npy((HUGE, 4))), "memory"),
    "f.unpacks.npz": (npz(npy((4,)), HUGE), "memory"),
    "f.nodes.npz": (saved(sp.save_npz, sparse((HUGE, HUGE))), "10,000,000"),
    "f.wide.npz": (saved(sp.save_npz, sparse((2, 49_000_000))), "20,000,000"),
    "f.nodes.mat": (saved(scipy.io.savemat, {"x": sparse((HUGE, 2))}), "10,000,000"),
    "f.unpacks.mat": (packed_mat(), "memory"),
    "f.wide.json": ('{"a": [49000000], "b": [1, 2]}', "20,000,000"),
    "f.deep.json": ("[" * 30_000 + "]" * 30_000, "nested"),
    "f.json.gz": (endless(b"[],"), "unpack it first"),
    "f.nodes.emb": (f"{HUGE} 1\na 1\n", "announces"),
    "f.wide.emb": ("1 49000000\na 1\n", "20,000,000"),
    "f.line.emb": ("1 1\n" + "a" * 16_000_001, "a line of over"),
    "g.nodes.net": (f"*Vertices {HUGE}\n*Edges\n1 2\n", "10,000,000"),
    "g.fewer.net": ("*Vertices 9000000\n*Edges\n1 2\n", "memory"),
    "g.deep.gml": ("graph [ " + "a [ " * 3000 + "] " * 3001, "nested"),
    "g.deep.graphml": ("<graphml>" + "<graph><node id='a'>" * 1500, "nesting"),
    "g.entities.gexf": (f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]><a>&e10;</a>', "amplification"),
    "g.graphml.gz": (endless(b"<a/>"), "unpack it first"),
    "t.far.xlsx": (workbook(A1="id", XFD1048576=1), "t.far.xlsx"),
    "t.nearer.xlsx": (workbook(A1="id", CV1000000=1), "stray cells"),
    "ind.g.test.index": (f"{HUGE}\n", "10,000,000"),
    "ind.g.graph": (pickle.dumps(dict.fromkeys(range(50_000), [0] * 50_000)), "edges"),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    root = tmp_path_factory.mktemp("claims")
    for name, (content, _) in CLAIMS.items():
        (root / name).mkdir()
        files = planetoid_files() if name.startswith("ind.") else {}
        for file, data in (files | {name: content}).items():
            (root / name / file).write_bytes(data.encode() if isinstance(data, str) else data)
    script = f"import sys; sys.path.append({str(Path(__file__).parent)!r})" + READ_ALL
    return json.loads(subprocess.check_output([sys.executable, "-c", script, root]))


@pytest.mark.parametrize("name", CLAIMS)
def test_a_huge_claim_is_refused(messages, name):
    assert CLAIMS[name][1] in messages[name]
