"""Text and edge columns, from CSV files to features, beside pandas with scikit-learn.

    python benchmarks/encode_columns.py [--texts 1000000] [--edges 10000000] [--repeats 2]

For text, each side reads the table and makes TF-IDF of at most 20,000 words. For edges, each reads
both tables and gives every node the count, total, mean, least and greatest amount, sent and
received. Our times include building the graph. The edges are also timed without any reading.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from sklearn.feature_extraction.text import TfidfVectorizer

import paddle_gnn as pg
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.graph.edge_summary import EdgeColumn, summarize_edges

FIGURES = ["size", "sum", "mean", "min", "max"]
random = np.random.default_rng(0)


def write(folder, nodes, edges):
    for name, columns in (("nodes", nodes), ("edges", edges)):
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{name}.csv")


def compare(title, repeats, **sides):
    times = dict.fromkeys(sides, float("inf"))
    for name, side in [*sides.items()] * repeats:
        start = time.perf_counter()
        side()
        times[name] = min(times[name], time.perf_counter() - start)
    ours, theirs = times.values()
    print(f"{title}: ours {ours:.2f} s, pandas {theirs:.2f} s, {theirs / ours:.1f} times as long")


def texts(folder, count, repeats):
    letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (100_000, 6))
    words, labels = pa.array(map("".join, letters)), random.integers(0, 5, count)
    picks = [words.take(random.zipf(1.2, count) % len(words)) for _ in range(7)]
    titles = pc.binary_join_element_wise(*picks, words.take(labels + 100), " ")
    nodes = {"id": np.arange(count), "title": titles, "label": labels}
    write(folder, nodes, {"source": [0, 1], "target": [1, 2]})

    def ours():
        graph = pg.load(folder, quiet=True)
        assert Encoder.fit(graph).encode(graph).num_entries > 4 * count

    def theirs():
        vectorizer = TfidfVectorizer(max_features=20_000, sublinear_tf=True, dtype=np.float32)
        vectorizer.fit_transform(pd.read_csv(folder / "nodes.csv", engine="pyarrow")["title"])

    compare(f"{count:,} texts", repeats, ours=ours, theirs=theirs)


def edges(folder, count, repeats):
    nodes = count // 10
    pairs, amounts = random.integers(0, nodes, (count, 2)), random.lognormal(3, 1, count).round(2)
    columns = {"source": pairs[:, 0], "target": pairs[:, 1], "amount": amounts}
    write(folder, {"id": np.arange(nodes), "label": np.arange(nodes) % 2}, columns)
    frame = pd.DataFrame(columns)

    def grouped(table, ids):
        for end in ("source", "target"):
            table.groupby(end, sort=False)["amount"].agg(FIGURES).reindex(ids)

    def read(name):
        return pd.read_csv(folder / f"{name}.csv", engine="pyarrow")

    rows, kinds = [(pairs, [amounts])], [EdgeColumn("amount", "number")]
    compare(
        f"{count:,} edges in memory",
        repeats,
        ours=lambda: summarize_edges(rows, kinds, np.arange(nodes + 1)),
        theirs=lambda: grouped(frame, np.arange(nodes)),
    )
    compare(
        f"{count:,} edges from files",
        repeats,
        ours=lambda: pg.load(folder, quiet=True),
        theirs=lambda: grouped(read("edges"), read("nodes")["id"]),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--texts", 10**6), ("--edges", 10**7), ("--repeats", 2)):
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        texts(Path(scratch), args.texts // 10, args.repeats)
        texts(Path(scratch), args.texts, args.repeats)
        edges(Path(scratch), args.edges, args.repeats)
