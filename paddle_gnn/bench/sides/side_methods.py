"""paddle_gnn's own models, on any graph that it can load, which is done off the clock."""

from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from harness import Run, serve

import paddle_gnn as pg
from paddle_gnn.bench.graphs import load_graph
from paddle_gnn.catalog import MODELS, model_class
from paddle_gnn.datasets.synthetic import SyntheticGraph

_loaded = lru_cache(1)(load_graph)


def load(request: dict[str, Any]) -> SimpleNamespace:
    """It also compiles the kernels that the job will use."""
    graph = _loaded(request["folder"], **request["sizes"])
    for small in (load_graph(SyntheticGraph(5000, 100_000, 32, 4)), pg.load("cora", quiet=True)):
        model_class(request["job"])(**request["settings"] | {"epochs": 2}).fit(
            small, progress=False
        )
    return SimpleNamespace(
        graph=graph, labels=graph.labels, val=graph.split.val, test=graph.split.test
    )


def classify(name: str, data: Any, run: Run) -> np.ndarray:
    model: Any = model_class(name)(**run.settings, seed=data.seed).fit(data.graph, progress=False)
    if name == "gcn" and not run.settings and model.recipe.batch_size:
        raise MemoryError("the whole graph does not fit at once")
    run.settings, run.phases = {"epochs": model.epochs_run}, model.seconds
    return model.decide(model.logits(data.graph))


if __name__ == "__main__":
    serve(pg.__version__, lambda _: None, {name: partial(classify, name) for name in MODELS}, load)
