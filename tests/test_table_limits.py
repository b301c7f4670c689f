"""Each stated limit, through the command line, in a process whose memory is capped at 2 GB."""

import json
import sys

import numpy as np
import pytest
from reading import csv_text, write
from running import python
from test_format_limits import HUGE, endless
from test_fuzz_tables import saved

import paddle_gnn as pg
from paddle_gnn._runtime import budget

EDGES = "source,target\n0,1\n"
RUN_ALL = """
import io, json, sys
from contextlib import redirect_stderr, redirect_stdout
from paddle_gnn.cli import main
found = {}
for name, words in json.loads(sys.argv[1]).items():
    with redirect_stderr(io.StringIO()) as messages, redirect_stdout(messages):
        found[name] = [main(words), messages.getvalue()]
print(json.dumps(found))
"""
CLAIMS = {
    "one large node number": ({"edges_npy": saved(np.save, [[0, HUGE]])}, [], "10,000,000"),
    "a count of nodes": (
        {"edge_csv": "0,1\n", "num-node-list_csv": f"{HUGE}\n"},
        [],
        "10,000,000",
    ),
    "a feature number": (
        {"edges_csv": EDGES, "features_csv": "id,feature,value\n0,49000000,1\n"},
        [],
        "20,000,000",
    ),
    "columns": ({"edges_csv": EDGES, "nodes_csv": ("1," * 100_001 + "1\n") * 3}, [], "100,000"),
    "more columns": ({"edges_csv": "1," * 7_000_000}, [], "limit"),
    "an endless line": ({"edges_csv_gz": endless(b"a")}, [], "a line of over"),
    "an endless later line": (
        {"edges_csv": EDGES + "0,1\n" * 99_999 + "a" * 25_000_000},
        [],
        "a line of over",
    ),
    "an endless cell": ({"edges_csv": EDGES + '0,"' + "a\n" * 9_000_000}, [], "quote"),
    "a long list": (
        {
            "edges_csv": EDGES,
            "nodes_csv": "id,label,v\n0,a,"
            + "0.5;" * 200_000
            + "1\n"
            + "".join(f"{n},b,0.5;1\n" for n in range(1, 9999)),
        },
        [],
        "row 1 below",
    ),
    "nesting": ({"edges_json": "[" * 100_000 + "]" * 100_000}, [], "nested"),
    "hops": ({}, ["--hops", "1000000000"], "1,000"),
    "layers": ({}, ["--model", "gcn", "--layers", "1000000000"], "1,000"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    root, commands = tmp_path_factory.mktemp("claims"), {}
    for name, (files, words, _) in CLAIMS.items():
        commands[name] = ["train", str(write(root / name, **files)) if files else "cora", *words]
    run = python("-c", RUN_ALL, json.dumps(commands), ulimit="-v 2000000")
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.mark.parametrize("name", CLAIMS)
def test_input_past_a_limit_is_refused(outcomes, name):
    status, message = outcomes[name]
    assert status == 2 and CLAIMS[name][2] in message


def test_a_short_wide_table_converts_within_a_small_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "_resident", lambda: 600_000_000)
    flags = np.random.default_rng(0).integers(0, 2, (300, 20_000))
    header = ",".join(["id", *(f"w{n}" for n in range(20_000))])
    write(
        tmp_path / "in",
        nodes_csv=csv_text(header, np.c_[np.arange(300), flags].tolist()),
        edges_csv=EDGES,
    )
    stored = pg.convert(tmp_path / "in", out=tmp_path / "store", memory="1G")
    np.testing.assert_array_equal(stored.features, flags)
