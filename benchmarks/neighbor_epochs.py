"""An epoch of the sampler neighbor on the products shape, beside DGL's.

python benchmarks/neighbor_epochs.py products FOLDER --peer-python PYTHON_WITH_DGL
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

BATCH_SIZE, FANOUT, HIDDEN = 1024, 10, 64


def products(args):
    from large_graph import products_store

    store = products_store(args.folder)
    for _ in range(args.repeats):
        for python, job in ((sys.executable, "our_epoch"), (args.peer_python, "dgl_epoch")):
            subprocess.run([python, __file__, job, store], check=True)


def our_epoch(args):
    import paddle_gnn as pg

    graph = pg.load(args.folder, quiet=True)
    model = pg.GCN(hidden=HIDDEN, batch_size=BATCH_SIZE, fanout=FANOUT, epochs=3)
    print(f"paddle_gnn            {model.fit(graph).seconds['train'] / 3:8.2f} s per epoch")


def dgl_epoch(args):
    """The fastest of three epochs, with and without a sampling process."""
    import dgl
    import torch

    def load(name, dtype):
        return torch.from_numpy(np.load(args.folder / f"{name}.npy")).to(dtype)

    structure = (load("indptr", torch.int64), load("indices", torch.int64), [])
    graph = dgl.add_self_loop(dgl.graph(("csc", structure), idtype=torch.int64)).formats("csc")
    features, labels = load("features", torch.float32), load("labels", torch.long)
    sizes = [features.shape[1], HIDDEN, int(labels.max()) + 1]
    first, second = (dgl.nn.GraphConv(*pair, norm="right") for pair in zip(sizes, sizes[1:]))
    optimiser = torch.optim.Adam([*first.parameters(), *second.parameters()], 0.02, fused=True)
    for workers in (0, 1):
        loader = dgl.dataloading.DataLoader(
            graph,
            load("train", torch.int64),
            dgl.dataloading.NeighborSampler([FANOUT, FANOUT]),
            batch_size=BATCH_SIZE,
            shuffle=True,
            num_workers=workers,
            persistent_workers=bool(workers),
        )
        epochs = []
        for _ in range(3):
            start = time.perf_counter()
            for sources, targets, blocks in loader:
                hidden = first(blocks[0], features.index_select(0, sources)).relu_()
                logits = second(blocks[1], torch.nn.functional.dropout(hidden, 0.5))
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(logits, labels[targets]).backward()
                optimiser.step()
            epochs.append(time.perf_counter() - start)
        print(f"DGL, {workers} worker(s)      {min(epochs):8.2f} s per epoch", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (products, our_epoch, dgl_epoch)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
