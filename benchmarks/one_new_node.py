"""Extending a million nodes by one with five edges and scoring it, beside a whole pass.

python benchmarks/one_new_node.py
"""

import time

import numpy as np

import paddle_gnn as pg
from paddle_gnn.bench.graphs import load_graph
from paddle_gnn.datasets.synthetic import SyntheticGraph

NODES, FEATURES = 1_000_000, 64


def main():
    graph = load_graph(SyntheticGraph(NODES, 5 * NODES, FEATURES, 10, labelled_share=0.02))
    rng = np.random.default_rng(0)
    for model in (pg.SGC(), pg.GCN(epochs=20)):
        model.fit(graph)
        seconds = []
        for _ in range(1000):
            row, others = rng.normal(size=FEATURES), rng.integers(0, NODES, 5)
            start = time.perf_counter()
            grown = graph.extend(features=row, edges=[(NODES, each) for each in others])
            found = model.predict_proba(grown, NODES)
            seconds.append(time.perf_counter() - start)
        rebuilt = grown.with_split()
        start = time.perf_counter()
        expected = model.predict_proba(rebuilt, NODES)
        whole, (usual, slow) = time.perf_counter() - start, np.quantile(seconds, [0.5, 0.99])
        difference = np.abs(found - expected).max()
        print(
            f"{model.name}: {1e3 * usual:.2f} ms (99% within {1e3 * slow:.1f}), a whole pass "
            f"{whole:.2f} s, {whole / usual:.0f}x; they differ by {difference:.0e}"
        )


if __name__ == "__main__":
    main()
