"""Damaged and odd tables are read or refused. FUZZ_ROUNDS=20000 makes the search a long one."""

import io
import json
import random
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from reading import csv_text
from test_fuzz_formats import ROUNDS, mutated

import paddle_gnn as pg

PAIRS = [(n, (3 * n + 1) % 24) for n in range(24)]
NODES = pd.DataFrame(
    {
        "id": range(24),
        "label": ["art", "law", ""] * 8,
        "split": ["train", "train", "val", "test"] * 6,
        "size": np.arange(24) * 1.5,
        "list": [[0.5, n] for n in range(24)],
        "tags": ["a;b", "b"] * 12,
    }
)


def saved(save, *arguments, **keywords):
    save(stream := io.BytesIO(), *arguments, **keywords)
    return stream.getvalue()


EDGES = csv_text("source,target,weight", [(a, b, 1 + a % 3) for a, b in PAIRS])
FOLDERS = {
    "tables": {"nodes.csv": NODES.to_csv(index=False), "edges.csv": EDGES},
    "no headers": {"labels.txt": "1 a\n2 b\n", "edges.txt": csv_text("", PAIRS, " ")},
    "edges alone": {"edges.csv": csv_text("user_id,item_id", [(a, b + 30) for a, b in PAIRS])},
    "networkx": {"edges.txt": "a b {'weight': 2}\nb c {}\n"},
    "matrix": {"edges.csv": pd.DataFrame(np.eye(4)[::-1], [*"abcd"], [*"abcd"]).to_csv()},
    "parquet": {"nodes.parquet": saved(NODES.set_index("id").to_parquet), "edges.csv": EDGES},
    "parts": {
        "train.csv": "nid,label\n0,a\n1,b\n",
        "test.csv": "nid\n2\n",
        "feat.npy": saved(np.save, np.eye(24, 2)),
        "edges.csv": EDGES,
    },
    "triplets": {
        "features.csv": csv_text("id,word,value", [(a, b, 1) for a, b in PAIRS]),
        "edges.csv": EDGES,
    },
    "json": {"edges.json": json.dumps(PAIRS), "labels.json": '{"0": "a", "1": "b"}'},
    "records": {
        "edges.jsonl": '{"source": 0, "target": 1}\n' * 3,
        "nodes.json": NODES.to_json(orient="records"),
    },
    "arrays": {"g.npz": saved(np.savez, edges=PAIRS, y=np.eye(24, 2), train_idx=[0], test_idx=[1])},
    "ogb": {
        "raw/edge.csv": csv_text("", PAIRS),
        "raw/node-label.csv": "0\n1\n" * 12,
        "raw/num-node-list.csv": "24\n",
        "split/time/train.csv": "0\n1\n",
    },
}
CELLS = ["", " ", "x y", '"', "#", "a;b", "[1,2]", "[]", "0;1", "٣", "²", "林", "9" * 20]
CELLS += re.split(" ", "0 1 2 3 7 007 -1 1.0 0.5 1,5 1e99 1e+12 a b NA nan inf true")
CELLS += ["id", "label", "source", "target", "weight", "train", "test", "split"]
OBJECTS = [
    0,
    1,
    2,
    -1,
    2**63,
    0.5,
    np.nan,
    np.inf,
    True,
    None,
    "a",
    "",
    b"\xff",
    [1],
    [0.5, None],
    ["a"],
    {"a": 1},
]
OPTIONS = {
    "label": ["label", "2", "none", "1,2"],
    "id": ["1", "2"],
    "weight": ["3", "none", "1"],
    "source": ["1", "3"],
    "split": ["2", "none"],
    "header": [True, False],
    "decimal": [",", "."],
    "unknown_nodes": ["add", "drop"],
    "feature_rows": ["id", "table"],
    "first_id": [0, 1],
    "repeats": ["sum"],
    "directed": [True],
    "label_separator": [";"],
    "text_columns": ["1", "2"],
    "train_size": [1],
}


def read(generator, out, *data, **options):
    with suppress(pg.InputError):
        if generator.random() < 0.1:
            pg.convert(*data, out=out, quiet=True, **options)
        return pg.load(*data, quiet=True, **options)


@pytest.mark.parametrize("name", FOLDERS)
def test_damaged_files(tmp_path, name):
    files = {
        tmp_path / "in" / file: data if isinstance(data, bytes) else data.encode()
        for file, data in FOLDERS[name].items()
    }
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    assert pg.load(tmp_path / "in").num_edges
    generator = random.Random(name)
    for _ in range(ROUNDS // 4):
        path = generator.choice(list(files))
        path.write_bytes(mutated(files[path], generator))
        read(generator, tmp_path / "store", tmp_path / "in")
        path.write_bytes(files[path])


@pytest.mark.parametrize("typed", [False, True])
def test_random_tables_and_options(tmp_path, typed):
    generator, graphs = random.Random(typed), []

    def table(name):
        rows, width = (
            generator.choice([0, 1, 2, 3, 4, 12, 30]),
            generator.choice([1, 2, 2, 3, 3, 5]),
        )
        pools = [
            generator.sample(OBJECTS if typed else CELLS, generator.randint(1, 4))
            for _ in range(width)
        ]
        columns = [
            generator.choices(pool, k=rows)
            if generator.random() < 0.2 + 0.3 * n
            else generator.sample(range(rows), rows)
            for n, pool in enumerate(pools)
        ]
        header = generator.sample(
            ["id", "label", "source", "target", "weight", "x", "split", "word", ""], width
        )
        if typed:
            return generator.choice([dict(zip(header, columns)), [*zip(*columns)]])
        separator = generator.choice(",,;\t ")
        text = csv_text(generator.choice(["", separator.join(header)]), zip(*columns), separator)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    for _ in range(2 * ROUNDS):
        roles = ["edges", *generator.sample(["nodes", "features"], generator.randint(0, 2))]
        given = {role: table(f"{role}.csv") for role in roles}
        for option in generator.sample(list(OPTIONS), generator.choice([0, 0, 1, 2])):
            given[option] = generator.choice(OPTIONS[option])
        graphs.append(read(generator, tmp_path / "store", **given))
    assert any(graphs)
