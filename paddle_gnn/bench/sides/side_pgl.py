"""PGL's stock layers on Paddle, with the degree norm and SGC's propagation computed once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import paddle
import pgl
from harness import Run, dense, layer_widths, serve
from paddle.nn import functional


def convert(data: Any) -> None:
    data.features = paddle.to_tensor(dense(data.features))
    data.edges = data.edges.astype(np.int64)


def build_graph(data: Any, run: Run) -> pgl.Graph:
    paddle.seed(data.seed)
    loops = np.arange(data.num_nodes).repeat(2).reshape(-1, 2)
    edges = np.concatenate([data.edges, data.edges[:, ::-1], loops])
    graph = pgl.Graph(edges, num_nodes=data.num_nodes).tensor()
    run.finished("build")
    return graph


def train(layers: list[Any], apply: Callable[[Any, Any], Any], data: Any, run: Run) -> np.ndarray:
    x, settings = data.features, run.settings
    if settings["normalize_rows"]:
        x = x / x.sum(1, keepdim=True).clip(min=1e-12)

    def logits(training: bool) -> Any:
        h = apply(layers[0], x)
        for layer in layers[1:]:
            h = functional.dropout(functional.relu(h), settings["dropout"], training=training)
            h = apply(layer, h)
        return h

    optimiser = paddle.optimizer.Adam(
        settings["lr"],
        parameters=paddle.nn.LayerList(layers).parameters(),
        weight_decay=settings["weight_decay"],
    )
    rows = paddle.to_tensor(data.train)
    targets = paddle.to_tensor(data.labels[data.train], "int64")
    run.finished("prepare")
    for _ in range(settings["epochs"]):
        functional.cross_entropy(paddle.gather(logits(True), rows), targets).backward()
        optimiser.step()
        optimiser.clear_grad()
        if run.val_curve is not None:
            right = logits(False).argmax(1).numpy()[data.val] == data.labels[data.val]
            run.val_curve.append(float(right.mean()))
    run.finished("train")
    with paddle.no_grad():
        predicted = logits(False).argmax(1).numpy()
    run.finished("predict")
    return predicted


def sgc(data: Any, run: Run) -> np.ndarray:
    graph = build_graph(data, run)
    layer = pgl.nn.SGCConv(data.num_features, data.num_classes, run.settings["hops"], bias=True)
    return train([layer], lambda layer, h: layer(graph, h), data, run)


def gcn(data: Any, run: Run) -> np.ndarray:
    graph = build_graph(data, run)
    norm = pgl.nn.functional.degree_norm(graph)
    layers = [pgl.nn.GCNConv(*widths) for widths in layer_widths(data, run.settings)]
    return train(layers, lambda layer, h: layer(graph, h, norm), data, run)


if __name__ == "__main__":
    serve(pgl.__version__, convert, {"sgc": sgc, "gcn": gcn})
