"""An epoch of the samplers cluster and saint, beside DGL's and PyG's at equal work.

    python benchmarks/subgraph_epochs.py arxiv --dgl-python PYTHON --pyg-python PYTHON

All train two layers of 64 units with dropout and Adam, on as many batches. The peers get our parts,
or as many walks from the same training nodes. Partitioning and counting are off the clock, and
each side's time is its best of six epochs. Half of a peer's have a sampling process. PyG needs
torch_sparse.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

SIZE, HIDDEN, LAYERS, EPOCHS = 1024, 64, 2, 3
SAMPLERS = ("cluster", "saint")


def ours(shape, folder):
    import paddle_gnn as pg
    from paddle_gnn.bench.graphs import load_graph
    from paddle_gnn.propagation.samplers import ClusterSampler
    from paddle_gnn.propagation.sparse import propagation_matrix
    from paddle_gnn.training import loop

    def lap(_):
        laps.append(time.perf_counter())

    graph, seconds, laps = load_graph(shape), {}, []
    for name in SAMPLERS:
        with patch.object(loop, "train", partial(loop.train, stop=lap)):
            pg.GCN(sampler=name, epochs=2 * EPOCHS + 1).fit(graph)
        seconds[name] = np.diff(laps[-2 * EPOCHS - 1 :]).min()
    matrix, train, rng = (
        propagation_matrix(graph.adjacency),
        graph.split.train,
        np.random.default_rng(0),
    )
    parts = ClusterSampler(matrix, "symmetric", train, LAYERS, SIZE, 0, 1, rng).parts
    owners = np.empty(graph.num_nodes, np.int64)
    owners[np.concatenate(parts)] = np.arange(len(parts)).repeat([*map(len, parts)])
    arrays = {"indptr": matrix.indptr, "indices": matrix.indices, "train": train, "owners": owners}
    np.savez(folder / "graph.npz", features=graph.features, labels=graph.labels, **arrays)
    return seconds


def best_epoch(data, convolutions, loaders, forward):
    """``forward`` gives a batch's logits, and its nodes in the whole graph."""
    import torch

    first, second = convolutions
    optimiser = torch.optim.Adam([*first.parameters(), *second.parameters()], 0.02, fused=True)
    is_train = torch.zeros(len(data["labels"]), dtype=torch.bool).index_fill_(0, data["train"], 1)
    epochs = []
    for loader in loaders:
        for _ in range(EPOCHS):
            start = time.perf_counter()
            for batch in loader:
                logits, nodes = forward(batch)
                own = is_train[nodes]
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(
                    logits[own], data["labels"][nodes[own]]
                ).backward()
                optimiser.step()
            epochs.append(time.perf_counter() - start)
    return min(epochs)


def loaded(folder):
    import torch

    data = {name: torch.from_numpy(array) for name, array in np.load(folder / "graph.npz").items()}
    data |= {name: data[name].long() for name in ("indices", "labels", "train")}
    sizes = [data["features"].shape[1], HIDDEN, int(data["labels"].max()) + 1]
    return data, [*zip(sizes, sizes[1:])], -(-len(data["train"]) // SIZE)


def in_batches(items, steps, sample):
    """A loader without a sampling process, and one with."""
    import torch

    for workers in (0, 1):
        size, more = -(-len(items) // steps), {"persistent_workers": bool(workers)}
        yield torch.utils.data.DataLoader(
            items, size, True, num_workers=workers, collate_fn=sample, **more
        )


def dgl_side(folder):
    """It takes each batch's subgraph as ClusterGCNSampler and SAINTSampler do, and no norms."""
    import dgl
    import torch

    data, widths, steps = loaded(folder)
    graph = dgl.graph(("csr", (data["indptr"], data["indices"], []))).formats("csr")
    parts = data["owners"].argsort().split(data["owners"].bincount().tolist())
    layers = [dgl.nn.GraphConv(*pair) for pair in widths]

    def subgraph(nodes):
        return dgl.add_self_loop(
            graph.subgraph(nodes, store_ids=False).formats(["coo", "csr", "csc"])
        ), nodes

    def walked(roots):
        walks = dgl.sampling.random_walk(graph, torch.tensor(roots), length=LAYERS)[0]
        return subgraph(walks[walks >= 0].unique())

    def forward(batch):
        hidden = layers[0](batch[0], data["features"].index_select(0, batch[1])).relu()
        return layers[1](batch[0], torch.nn.functional.dropout(hidden, 0.5)), batch[1]

    loaders = {
        "cluster": in_batches(parts, steps, lambda some: subgraph(torch.cat(some))),
        "saint": in_batches(data["train"].tolist(), steps, walked),
    }
    return {name: best_epoch(data, layers, each, forward) for name, each in loaders.items()}


def pyg_side(folder):
    """It takes each batch's subgraph as GraphSAINTRandomWalkSampler does, and no norms."""
    import torch
    from torch_geometric.nn import GCNConv
    from torch_geometric.nn.conv.gcn_conv import gcn_norm
    from torch_sparse import SparseTensor

    data, widths, steps = loaded(folder)
    count, values = len(data["labels"]), torch.arange(len(data["indices"]))
    graph = SparseTensor(None, data["indptr"], data["indices"], values, (count, count), True)
    parts = data["owners"].argsort().split(data["owners"].bincount().tolist())
    layers = [GCNConv(*pair, normalize=False) for pair in widths]

    def subgraph(nodes):
        return gcn_norm(graph.saint_subgraph(nodes)[0].set_value(None)), nodes

    def walked(roots):
        return subgraph(graph.random_walk(torch.tensor(roots), LAYERS).unique())

    def forward(batch):
        hidden = layers[0](data["features"].index_select(0, batch[1]), batch[0]).relu()
        return layers[1](torch.nn.functional.dropout(hidden, 0.5), batch[0]), batch[1]

    loaders = {
        "cluster": in_batches(parts, steps, lambda some: subgraph(torch.cat(some).sort()[0])),
        "saint": in_batches(data["train"].tolist(), steps, walked),
    }
    return {name: best_epoch(data, layers, each, forward) for name, each in loaders.items()}


def main(shape, dgl_python, pyg_python, side):
    if side:
        return print(json.dumps({"dgl": dgl_side, "pyg": pyg_side}[side](Path(shape))))
    from paddle_gnn._runtime.threads import thread_count
    from paddle_gnn.bench.process import thread_environment

    variables = thread_environment(thread_count(), ours=False) | {"DGLBACKEND": "pytorch"}
    with tempfile.TemporaryDirectory() as folder:
        found = {"paddle_gnn": ours(shape, Path(folder))}
        for name, python in (("dgl", dgl_python), ("pyg", pyg_python)):
            printed = subprocess.check_output(
                [python, __file__, folder, "--side", name], env=variables
            )
            found[name] = json.loads(printed.splitlines()[-1])
    for name, seconds in found.items():
        cells = (
            f"{x} {seconds[x]:.2f} s ({seconds[x] / found['paddle_gnn'][x]:.1f}x)" for x in SAMPLERS
        )
        print(f"{shape}, {name}: {', '.join(cells)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shape", help="arxiv or products")
    parser.add_argument("--dgl-python", default=sys.executable)
    parser.add_argument("--pyg-python", default=sys.executable)
    parser.add_argument("--side", help=argparse.SUPPRESS)
    main(**vars(parser.parse_args()))
