"""paddle_gnn, through its public interface."""

from functools import partial
from typing import Any

import numpy as np
from harness import Run, serve, sparse_if_faster

import paddle_gnn as pg
from paddle_gnn.bench.plan import MODELS
from paddle_gnn.catalog import model_class
from paddle_gnn.models.settings import effective


def convert(data: Any) -> None:
    data.features = sparse_if_faster(data.features)


def classify(kind: Any, data: Any, run: Run) -> np.ndarray:
    graph = pg.Graph.from_arrays(
        data.edges, data.features, data.labels, train=data.train, val=data.val, test=data.test
    )
    run.finished("build")
    model = kind(**effective(kind, run.settings), seed=data.seed)
    model.fit(graph, history=run.val_curve is not None, progress=False)
    predicted = model.predict(graph)
    run.finished("predict")
    for phase in ("prepare", "train"):  # what is left over counts as predicting
        run.phases[phase] = model.seconds[phase]
        run.phases["predict"] -= model.seconds[phase]
    run.settings = model.settings | vars(model.recipe) | {"scaling": model.encoder.scaling}
    run.val_curve = model.history.get("val_accuracy")
    return predicted


if __name__ == "__main__":
    jobs: Any = {name: partial(classify, model_class(name)) for name in MODELS}
    serve(pg.__version__, convert, jobs)
