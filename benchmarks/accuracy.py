"""Test accuracy of models with their defaults, as a mean over seeds or splits.

    python benchmarks/accuracy.py FOLDER... --models sgc gcn auto --runs 5

Run ``i`` has seed ``i``. A graph with one split of its own keeps it; any other gets split ``i``.
"""

import argparse
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

import paddle_gnn as pg
from paddle_gnn.catalog import model_class
from paddle_gnn.graph.splits import make_split


def graph_of_run(source, run, options, split_file):
    if split_file:
        graph, parts = pg.load(source, quiet=True, **options), np.load(split_file)
        return replace(
            graph, split=make_split(graph.labels, *map(parts.get, ("train", "valid", "test")))
        )
    for choice in ("split_seed", "split_index"):
        with suppress(pg.InputError):  # the graph's split is not of this kind
            return pg.load(source, quiet=True, **{choice: run}, **options)
    return pg.load(source, quiet=True, **options)


def main(sources, models, runs, split_file, **options):
    options = {name: value for name, value in options.items() if value is not None}
    for source in sources:
        graphs = [graph_of_run(source, run, options, split_file) for run in range(runs)]
        for name in models:
            figures = []
            for seed, graph in enumerate(graphs):
                start = time.perf_counter()
                model = model_class(name)(seed=seed).fit(graph)
                figures.append({"seconds": time.perf_counter() - start} | model.evaluate(graph))
            accuracies = [100 * each["accuracy"] for each in figures]
            line = f"{graph.name:<20}{name:<6}{np.mean(accuracies):6.2f} ± {np.std(accuracies):.1f}"
            for key in ("calibration_error", "roc_auc"):
                if figures[0].get(key) is not None:
                    line += f"  {key} {np.mean([each[key] for each in figures]):.3f}"
            print(f"{line}  at most {max(each['seconds'] for each in figures):.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--models", nargs="+", default=["sgc", "gcn", "mlp"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--label")
    parser.add_argument("--train-size", type=float)
    parser.add_argument("--val-size", type=float)
    parser.add_argument("--split-file", help="an .npz with train, valid and test")
    main(**vars(parser.parse_args()))
