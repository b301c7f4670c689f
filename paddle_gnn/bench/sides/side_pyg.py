"""PyG's stock layers, normalised once, on whichever of its input forms is faster."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch_geometric
from harness import Run, dense, layer_widths, serve
from torch import Tensor
from torch_common import set_up, train_stack
from torch_geometric.nn import GATConv, GCNConv, SAGEConv, SGConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

# Its layers transpose a CSR matrix in every backward pass, which pays only past these.
_SPARSE_FEATURES_BELOW = 0.03
_SPARSE_ADJACENCY_ABOVE = 2_000_000  # numbers in all messages


def convert(data: Any) -> None:
    x = data.features
    very_sparse = sp.issparse(x) and x.nnz < _SPARSE_FEATURES_BELOW * x.shape[0] * x.shape[1]
    data.features = x if very_sparse and data.job in ("gcn", "gat") else dense(x)
    set_up(data)
    data.edges = data.edges.T.contiguous()


def edge_index(data: Any) -> Tensor:
    loops = torch.arange(data.num_nodes).expand(2, -1)
    return torch.cat([data.edges, data.edges.flip(0), loops], dim=1)


def sgc(data: Any, run: Run) -> np.ndarray:
    graph, hops = to_torch_csr_tensor(edge_index(data), size=data.num_nodes), run.settings["hops"]
    run.finished("build")
    layer = SGConv(data.num_features, data.num_classes, hops, cached=True, add_self_loops=False)
    return train_stack([layer], lambda layer, h: layer(h, graph), data, run)


def gcn(data: Any, run: Run) -> np.ndarray:
    graph, weights = gcn_norm(edge_index(data), num_nodes=data.num_nodes, add_self_loops=False)
    if len(weights) * run.settings["hidden"] > _SPARSE_ADJACENCY_ABOVE:
        graph, weights = to_torch_csr_tensor(graph, weights, data.num_nodes), None
    run.finished("build")
    layers = [GCNConv(*widths, normalize=False) for widths in layer_widths(data, run.settings)]
    return train_stack(layers, lambda layer, h: layer(h, graph, weights), data, run)


def sage(data: Any, run: Run) -> np.ndarray:
    graph = to_torch_csr_tensor(torch.cat([data.edges, data.edges.flip(0)], 1), size=data.num_nodes)
    run.finished("build")
    layers = [SAGEConv(*widths) for widths in layer_widths(data, run.settings)]
    return train_stack(layers, lambda layer, h: layer(h, graph), data, run)


def gat(data: Any, run: Run) -> np.ndarray:
    graph, widths = edge_index(data), layer_widths(data, run.settings)
    run.finished("build")
    heads = [*[run.settings["heads"]] * (len(widths) - 1), 1]
    options = {"dropout": run.settings["attention_dropout"], "add_self_loops": False}
    layers = [GATConv(i, o // count, count, **options) for (i, o), count in zip(widths, heads)]
    return train_stack(layers, lambda layer, h: layer(h, graph), data, run)


if __name__ == "__main__":
    serve(torch_geometric.__version__, convert, {"sgc": sgc, "gcn": gcn, "sage": sage, "gat": gat})
