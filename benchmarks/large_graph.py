"""Measure the on-disk path: seconds and peak resident memory of each step, in its own process.

    python benchmarks/large_graph.py scale FOLDER --nodes 100000000 --machine 8Gi
    python benchmarks/large_graph.py papers FOLDER --share 1 --machine 8G
    python benchmarks/large_graph.py products FOLDER
    python benchmarks/large_graph.py workers FOLDER

The graphs are generated into FOLDER, and left there.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

from paddle_gnn._runtime.memory import available_memory, parse_size
from paddle_gnn.datasets.synthetic import PRESETS

STEPS = ("generate", "convert", "sgc", "mlp", "lgcn")
HOLD = "import sys; held = b'1' * int(sys.argv[1]); print(flush=True); sys.stdin.read()"


@contextmanager
def machine_of(size):
    """Take up all other memory, so that the file cache cannot use it either. Swap must be off."""
    command = [sys.executable, "-c", HOLD, str(max(available_memory() - parse_size(size), 0))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        yield


def measure(title, *arguments):
    """Run ``paddle-gnn``, print what it cost, and return its seconds."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "paddle_gnn", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{title} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    line = f"{title:<22}{seconds:8.1f} s{peak / 1e9:7.2f} GB"
    if "--json" in arguments:
        result = json.loads(output)
        phases = ", ".join(f"{name} {value:.1f}" for name, value in result["phases"].items())
        line += f"  test accuracy {result['test_accuracy']:.2%}  ({phases})"
    print(line, flush=True)
    return seconds


def scale(args):
    """From a shuffled edge list to a prediction for every node."""
    raw, store, model = (args.folder / f"{name}-{args.nodes}" for name in ("raw", "store", "sgc"))
    sizes = ["--num-nodes", args.nodes, "--num-edges", 5 * args.nodes, "--num-features", 32]
    sizes += ["--num-classes", 16, "--labelled-share", 0.01, "--train-share", 0.6]
    commands = {
        "generate": ["generate", *sizes, "--raw", "--out", raw],
        "convert": ["convert", raw, "--out", store],
        "sgc": ["train", store, "--model", "sgc", "--out", model, "--json"],
        "mlp": ["train", store, "--model", "mlp", "--json"],
        "lgcn": ["train", store, "--model", "lgcn", "--out", model, "--json"],
    }
    for step in args.steps:
        seconds = measure(step, *commands[step], "--memory", args.memory)
        print(f"{'':<22}{seconds / (5 * args.nodes) * 1e9:8.0f} ns per edge")
        if step in ("sgc", "lgcn"):
            count_predictions(model)


def papers(args):
    """The shape of papers100M in float16, or a share of its nodes and edges."""
    shape, store = PRESETS["papers"], args.folder / f"papers-{args.share:g}"
    if not store.exists():
        sizes = ["--num-nodes", int(args.share * shape.num_nodes)]
        sizes += ["--num-edges", int(args.share * shape.num_edges), "--memory", args.memory]
        measure("generate", "generate", "--preset", "papers", *sizes, "--float16", "--out", store)
    model, most, done = args.folder / "sgc-papers", [0], threading.Event()

    def watch():
        while not done.wait(5):
            most.append(shutil.disk_usage(store).used - before)

    before = shutil.disk_usage(store).used
    threading.Thread(target=watch, daemon=True).start()
    measure("train", "train", store, "--out", model, "--json", "--memory", args.memory)
    done.set()
    print(f"{'':<22}{max(most) / 1e9:.1f} GB more on the disk at most, the predictions included")
    count_predictions(model)


def count_predictions(model):
    with (model / "predictions.csv").open("rb") as file:
        lines = sum(piece.count(b"\n") for piece in iter(lambda: file.read(1 << 20), b""))
    print(f"{'':<22}{lines - 1:,} predictions")


def products_store(folder):
    store = folder / "products"
    if not store.exists():
        measure("generate", "generate", "--preset", "products", "--out", store)
    return store


def products(args):
    """SGC in memory and under a budget, by turns."""
    store = products_store(args.folder)
    for _ in range(args.repeats):
        free = measure("in memory", "train", store, "--model", "sgc", "--json")
        bounded = measure(
            "--memory 2G", "train", store, "--model", "sgc", "--json", "--memory", "2G"
        )
        print(f"on disk / in memory: {bounded / free:.2f}")


def workers(args):
    """Â² X on one and on two one-thread workers, and with a worker killed on the way."""
    import numpy as np
    from distributed import Client, LocalCluster

    import paddle_gnn as pg

    store = products_store(args.folder)
    expected = pg.propagate(pg.load(store, quiet=True))

    def run(title, **limits):
        start = time.perf_counter()
        found = pg.propagate(pg.load(store, quiet=True, **limits))
        seconds = time.perf_counter() - start
        rows = (slice(first, first + 50_000) for first in range(0, len(found), 50_000))
        error = max(np.abs(found[each] - expected[each]).max() for each in rows)
        print(f"{title:<22}{seconds:8.1f} s  largest difference {error:.1e}", flush=True)
        return seconds

    run("on disk", memory="8G")
    seconds = {}
    for count in (1, 2):
        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with LocalCluster(n_workers=count, **options) as cluster, Client(cluster) as client:
            run("warming up", scheduler=client)
            title = f"{count} worker(s)"
            seconds[count] = min(run(title, scheduler=client) for _ in range(args.repeats))
            if count == 2:
                victim = next(iter(client.run(os.getpid).values()))
                threading.Timer(seconds[2] / 3, os.kill, (victim, 9)).start()
                run("one of two killed", scheduler=client)
    print(f"two workers / one: {seconds[1] / seconds[2]:.2f} times as fast")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (scale, papers, products, workers)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nodes", type=int, default=10_000_000)
    parser.add_argument("--share", type=float, default=0.1)
    parser.add_argument("--memory", default="8G")
    parser.add_argument("--machine", help="leave only this much memory, file cache included")
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with machine_of(arguments.machine) if arguments.machine else nullcontext():
        jobs[arguments.job](arguments)
