"""Aggregation on a ``pgl.Graph``, stock and accelerated, forward and backward.

python benchmarks/accelerate.py
"""

import argparse
import time

import numpy as np

import paddle_gnn as pg
from paddle_gnn.backend import import_pgl, paddle
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.nn.accelerate import tensor_graph


def aggregate(graph, features, upstream, reduce):
    """The seconds and the result of each direction."""
    features.clear_gradient(False)
    start = time.perf_counter()
    out = graph.send_recv(features, reduce)
    middle = time.perf_counter()
    out.backward(upstream)
    return (middle - start, time.perf_counter() - middle), (out.numpy(), features.grad.numpy())


def main(nodes, width):
    raw = SyntheticGraph(nodes, 13 * nodes, width, 8).arrays()
    edges = np.vstack([raw.edges, raw.edges[:, ::-1]]).astype(np.int64)
    stock = tensor_graph(import_pgl().Graph(edges, num_nodes=nodes))
    start = time.perf_counter()
    fast = pg.accelerate(stock)
    print(f"{len(edges):,} edges; accelerate itself {time.perf_counter() - start:.2f} s")
    features = paddle.to_tensor(raw.features, "float32", stop_gradient=False)
    upstream = features.detach().clone()
    for reduce in ("sum", "mean"):
        first, _ = aggregate(fast, features, upstream, reduce)
        ours, found = aggregate(fast, features, upstream, reduce)
        theirs, expected = aggregate(stock, features, upstream, reduce)
        for index, direction in enumerate(("forward", "backward")):
            error = np.abs(found[index] - expected[index]).max() / np.abs(expected[index]).max()
            print(
                f"{reduce:<5}{direction:<9} stock {theirs[index]:6.2f} s, accelerated "
                f"{ours[index]:5.2f} s (first call {first[index]:.2f} s): "
                f"{theirs[index] / ours[index]:4.1f} times; relative difference {error:.0e}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--width", type=int, default=128)
    main(**vars(parser.parse_args()))
