"""Time every command and public function on a generated graph of each size, to find what lags.

    python benchmarks/everything.py --nodes 20000 200000

Each cell is seconds. Time should grow no faster than the nodes.
"""

import argparse
import contextlib
import io
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd

import paddle_gnn as pg
from paddle_gnn.datasets.synthetic import SyntheticGraph
from paddle_gnn.summary import summarize

MODELS = ("MLP", "SSGC", "SIGN", "APPNP", "GCN", "SAGE", "GAT", "LGCN", "L2GCN", "Trees")
TABLES = "--nodes nodes.csv --edges edges.csv"
COMMANDS = (
    "generate --num-nodes {nodes} --num-edges {edges} --num-features 48 --num-classes 12 --out g",
    f"inspect {TABLES}",
    f"convert {TABLES} --out store",
    f"train {TABLES} --out run",
    f"train {TABLES} --model sgc",
    "train store --model sgc --memory 2G",
    f"predict run {TABLES} --out all.csv",
    "predict run store --new-nodes new.csv --new-edges links.csv --out new-labels.csv",
    "evaluate run store",
    "explain run store --node n7",
    "export run --out exported",
)


def write_tables(arrays):
    ids = pd.Series(np.arange(len(arrays.labels))).map("n{}".format).to_numpy()
    nodes = pd.DataFrame(arrays.features.round(3)).add_prefix("x")
    nodes.insert(0, "id", ids)
    nodes.assign(label=[f"c{x}" if x >= 0 else "" for x in arrays.labels]).to_csv(
        "nodes.csv", index=False
    )
    pd.DataFrame(ids[arrays.edges], columns=["source", "target"]).to_csv("edges.csv", index=False)
    nodes[:1].assign(id="new").to_csv("new.csv", index=False)
    pd.DataFrame({"source": "new", "target": ids[:5]}).to_csv("links.csv", index=False)


def measure(nodes, record):
    def timed(title, job):
        start = time.perf_counter()
        with contextlib.redirect_stderr(io.StringIO()):
            result = job()
        record(title, time.perf_counter() - start)
        return result

    arrays = SyntheticGraph(nodes, 8 * nodes, 48, 12, 5, 0.1, 0.6, 0.2).arrays()
    write_tables(arrays)
    timed("load, two CSV files", lambda: pg.load(nodes="nodes.csv", edges="edges.csv"))
    graph = timed("Graph.from_arrays", lambda: pg.Graph.from_arrays(**arrays._asdict()))
    model = timed("SGC.fit", lambda: pg.SGC().fit(graph))
    jobs = {
        "predict": lambda: model.predict(graph),
        "predict_proba, which calibrates": lambda: model.predict_proba(graph),
        "embed": lambda: model.embed(graph),
        "evaluate": lambda: model.evaluate(graph),
        "explain": lambda: model.explain(graph, 7),
        "extend and score": lambda: model.predict_proba(
            graph.extend(features=arrays.features[0], edges=[[nodes, 1]]), -1
        ),
        "verdict": lambda: pg.verdict(model, graph),
        "write_report": lambda: pg.write_report(model, graph),
        "save": lambda: model.save("model"),
        "load_model and predict": lambda: pg.load_model("model").predict(graph),
        "pickle": lambda: pickle.loads(pickle.dumps((model, graph))),
        "export": lambda: model.export("program"),
        "propagate": lambda: pg.propagate(graph),
        "convert": lambda: pg.convert(graph, out="converted"),
        "summarize": lambda: summarize(graph),
        "with_split": lambda: graph.with_split(0.5, 0.2),
        "to_pgl and accelerate": lambda: pg.accelerate(graph.to_pgl().tensor()),
        "NodeClassifier.fit": lambda: pg.NodeClassifier(graph, pg.SGC()).fit(
            arrays.train[:, None], arrays.labels[arrays.train]
        ),
        "fit": lambda: pg.fit(graph),
    }
    jobs |= {
        f"{name}.fit, 20 epochs": lambda name=name: getattr(pg, name)(epochs=20).fit(graph)
        for name in MODELS
    }
    for title, job in jobs.items():
        timed(title, job)
    for command in COMMANDS:
        words = command.format(nodes=nodes, edges=8 * nodes).split()
        call = [sys.executable, "-m", "paddle_gnn", *words]
        title = " ".join(command.replace(TABLES, "TABLES").partition(" --n")[0].split()[:6])
        timed(f"paddle-gnn {title}", partial(subprocess.run, call, check=True, capture_output=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nodes", type=int, nargs="+", default=[20_000, 200_000])
    seconds = defaultdict(list)
    for size in parser.parse_args().nodes:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            measure(size, lambda title, spent: seconds[title].append(spent))
    for name, row in seconds.items():
        print(f"{name:<52}" + "".join(f"{each:9.3f}" for each in row))
