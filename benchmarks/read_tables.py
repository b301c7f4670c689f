"""From CSV files with text ids to a graph: `pg.load` beside pandas with SciPy.

    python benchmarks/read_tables.py [--nodes 1000000] [--edges 10000000] [--repeats 3]

Each side reads the same files, joins edges to nodes by id, refuses unknown ids, encodes the labels
and builds an undirected adjacency without repeats or self-loops. Times are the best of the repeats,
after the imports, and the faster of two ways to write the pandas side counts.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp

import paddle_gnn as pg


def write_tables(folder, num_nodes, num_edges):
    random = np.random.default_rng(0)
    ids = pa.array([f"user-{number:09d}" for number in random.choice(10**9, num_nodes, False)])
    nodes = {"id": ids, "label": pa.array(list("abcdefgh")).take(random.integers(0, 8, num_nodes))}
    nodes |= {f"x{column}": random.normal(size=num_nodes).round(4) for column in range(4)}
    ends = random.integers(0, num_nodes, (2, num_edges))
    edges = {"source": ids.take(ends[0]), "target": ids.take(ends[1])}
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
    for name, columns in (("nodes", nodes), ("edges", edges)):
        pyarrow.csv.write_csv(pa.table(columns), folder / f"{name}.csv", unquoted)


def by_indexer(ids, edges):
    index = pd.Index(ids)
    assert index.is_unique
    return index.get_indexer(edges["source"]), index.get_indexer(edges["target"])


def by_factorize(ids, edges):
    codes, distinct = pd.factorize(pd.concat([ids, edges["source"], edges["target"]]))
    assert len(distinct) == len(ids) == codes[len(ids) - 1] + 1
    return np.split(codes[len(ids) :], 2)


def read_with_pandas(folder, join):
    nodes = pd.read_csv(folder / "nodes.csv", engine="pyarrow")
    edges = pd.read_csv(folder / "edges.csv", engine="pyarrow")
    sources, targets = (end.astype(np.int32) for end in join(nodes["id"], edges))
    assert min(sources.min(), targets.min()) >= 0
    kept = sources != targets
    entries = (np.ones(kept.sum(), bool), (sources[kept], targets[kept]))
    one_way = sp.csr_array(entries, shape=(len(nodes), len(nodes)))
    features = nodes.drop(columns=["id", "label"]).to_numpy(np.float32)
    return one_way + one_way.T, features, pd.factorize(nodes["label"], sort=True)[0]


def best_time(job, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def measure(num_nodes, num_edges, repeats):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(folder, num_nodes, num_edges)
        ours, graph = best_time(lambda: pg.load(folder, quiet=True), repeats)
        theirs = {}
        for join in (by_indexer, by_factorize):
            seconds, result = best_time(lambda join=join: read_with_pandas(folder, join), repeats)
            theirs[join.__name__] = seconds
            np.testing.assert_array_equal(graph.adjacency.indices, result[0].indices)
            np.testing.assert_allclose(graph.features, result[1], rtol=1e-6)
            np.testing.assert_array_equal(graph.labels, result[2])
    peers = ", ".join(f"{seconds:.2f} s {name}" for name, seconds in theirs.items())
    print(
        f"{num_nodes:,} ids, {num_edges:,} edges: pg.load {ours:.2f} s; pandas with SciPy {peers}; "
        f"{min(theirs.values()) / ours:.1f} times as fast"
    )
    return ours


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    tenth = measure(args.nodes // 10, args.edges // 10, max(args.repeats, 2))
    whole = measure(args.nodes, args.edges, args.repeats)
    print(f"ten times the input takes {whole / tenth:.1f} times as long")


if __name__ == "__main__":
    main()
