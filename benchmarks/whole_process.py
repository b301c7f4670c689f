"""Time `paddle-gnn train cora --model sgc` as a whole process, beside a PyG script.

The first run is that of a fresh copy of the package: no .pyc files and an empty Numba cache.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import paddle_gnn
from paddle_gnn._runtime.threads import thread_count
from paddle_gnn.bench.process import thread_environment
from paddle_gnn.datasets.packaged import FOLDER

# It reads the same arrays that we do, which is quicker than PyG's own Planetoid class.
PYG_SCRIPT = """
import sys
import numpy as np
import torch
from torch_geometric.nn import SGConv

cora = np.load(sys.argv[1])
edges, columns, starts, labels, train, test = (
    torch.from_numpy(cora[name].astype(np.int64))
    for name in ("edges", "columns", "row_starts", "labels", "train", "test")
)
x = torch.zeros(*cora["shape"])
x[torch.repeat_interleave(starts.diff()), columns] = 1
x /= x.sum(1, keepdim=True)
edge_index = torch.cat([edges, edges.flip(1)]).T
model = SGConv(x.shape[1], len(cora["classes"]), K=2, cached=True)
optimiser = torch.optim.Adam(model.parameters(), 0.2, weight_decay=2e-5, fused=True)
for _ in range(100):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(model(x, edge_index)[train], labels[train]).backward()
    optimiser.step()
right = model(x, edge_index).argmax(1)[test] == labels[test]
print('{"test_accuracy": %f}' % right.float().mean())
"""


def time_process(command: list[str], folder: str, ours: bool, threads: int) -> tuple[float, float]:
    """Seconds and test accuracy."""
    variables = thread_environment(threads, ours) | {"NUMBA_CACHE_DIR": f"{folder}/numba"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    printed = subprocess.check_output(command, cwd=folder, env=variables)
    return time.perf_counter() - start, json.loads(printed)["test_accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable, help="a Python that has PyG")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--threads", type=int, default=thread_count())
    args = parser.parse_args()
    ours = [sys.executable, "-m", "paddle_gnn", "train", "cora", "--model", "sgc", "--json"]
    peer_python = Path(shutil.which(args.peer_python) or args.peer_python).absolute()
    pyg = [str(peer_python), "-c", PYG_SCRIPT, str(FOLDER / "cora.npz")]
    commands = {"paddle-gnn, first run": ours, "paddle-gnn, later runs": ours, "PyG script": pyg}

    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for _ in range(1 + args.repeats):  # the first round only fills the system's file cache
        with tempfile.TemporaryDirectory() as folder:
            # `python -m` takes the copy in its working folder before the installed package.
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(Path(paddle_gnn.__file__).parent, f"{folder}/paddle_gnn", ignore=ignore)
            for name, command in commands.items():
                runs[name].append(time_process(command, folder, command is ours, args.threads))

    peer = median(seconds for seconds, _ in runs["PyG script"][1:])
    for name, results in runs.items():
        seconds, accuracies = zip(*results[1:])
        print(
            f"{name:23} {median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f}), "
            f"{peer / median(seconds):.1f}x PyG's speed, test accuracy {median(accuracies):.1%}"
        )


if __name__ == "__main__":
    main()
