"""DGL's stock layers, with SGC's propagation cached."""

from typing import Any

import dgl
import numpy as np
import torch
from dgl.nn import GraphConv, SGConv
from harness import Run, dense, layer_widths, serve
from torch_common import set_up, train_stack


def convert(data: Any) -> None:
    data.features = dense(data.features)  # its layers scale their input, so it cannot be sparse
    set_up(data)
    data.edges = data.edges.T.int().contiguous()


def build_graph(data: Any, run: Run) -> dgl.DGLGraph:
    (source, target), loops = data.edges, torch.arange(data.num_nodes, dtype=torch.int32)
    ends = torch.cat([source, target, loops]), torch.cat([target, source, loops])
    graph = dgl.graph(ends, num_nodes=data.num_nodes)
    run.finished("build")
    return graph


def sgc(data: Any, run: Run) -> np.ndarray:
    graph, hops = build_graph(data, run), run.settings["hops"]
    layer = SGConv(
        data.num_features, data.num_classes, hops, cached=True, allow_zero_in_degree=True
    )
    return train_stack([layer], lambda layer, h: layer(graph, h), data, run)


def gcn(data: Any, run: Run) -> np.ndarray:
    graph, widths = build_graph(data, run), layer_widths(data, run.settings)
    layers = [GraphConv(*pair, allow_zero_in_degree=True) for pair in widths]
    return train_stack(layers, lambda layer, h: layer(graph, h), data, run)


if __name__ == "__main__":
    serve(dgl.__version__, convert, {"sgc": sgc, "gcn": gcn})
