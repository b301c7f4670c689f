"""SGC and a GCN in plain SciPy, Paddle and PGL: ``python -m paddle_gnn.reference``.

`pg.SGC` and `pg.GCN` compute the same, faster, and the tests hold them to this file.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.backend import Tensor, import_pgl, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.io.loading import load

F = paddle.nn.functional


def row_normalize(features: Any) -> sp.csr_array:
    """X [N, F], with each row divided by its sum."""
    sums = abs(sp.csr_array(features)).sum(axis=1)
    return sp.csr_array(sp.diags_array(1 / np.where(sums > 0, sums, 1)) @ features)


def normalized_adjacency(graph: Graph) -> sp.csr_array:
    """Â = D̃^-1/2 (A + I) D̃^-1/2 [N, N], with a row for each node that receives."""
    with_loops = graph.adjacency.to_scipy() + sp.eye_array(graph.num_nodes)
    scale = sp.diags_array(with_loops.sum(axis=1) ** -0.5)
    return sp.csr_array(scale @ with_loops @ scale)


def train(logits: Callable[[], Tensor], labels: np.ndarray, optimizer: Any, epochs: int) -> None:
    """Minimise the cross-entropy of the training nodes."""
    for _ in range(epochs):
        F.cross_entropy(logits(), paddle.to_tensor(labels, "int64")).backward()
        optimizer.step()
        optimizer.clear_grad()


# SGC (Wu et al. 2019): softmax(Â^K X W + b)


def propagate(graph: Graph, hops: int = 2) -> np.ndarray:
    """Â^K X [N, F]. It has no parameters, so it is computed once."""
    adjacency, features = normalized_adjacency(graph), row_normalize(graph.features)
    for _ in range(hops):
        features = adjacency @ features
    return features.toarray().astype(np.float32)


def sgc(graph: Graph, hops: int = 2, epochs: int = 16) -> np.ndarray:
    """Train SGC, and return the logits of every node [N, C]."""
    nodes, features = graph.split.train, propagate(graph, hops)
    # Centred, and with rows of length 1 on average, any graph suits one learning rate.
    features -= features[nodes].mean(axis=0)
    features /= np.linalg.norm(features[nodes]) / np.sqrt(len(nodes))
    known = paddle.to_tensor(features[nodes])

    zeros = paddle.nn.initializer.Constant(0.0)
    linear = paddle.nn.Linear(graph.num_features, graph.num_classes, zeros)
    rate = paddle.optimizer.lr.LambdaDecay(1.5, lambda epoch: min(1, 2 - 2 * epoch / epochs))
    # With so large an epsilon, AdamW's decay acts as an L2 term of epsilon × weight_decay.
    l2, groups = 0.14 / len(nodes), [{"params": [linear.weight], "weight_decay": 1 / 30}]
    groups.append({"params": [linear.bias], "weight_decay": 0.0})
    adamw = paddle.optimizer.AdamW(rate, beta1=0.7, beta2=0.9, epsilon=30 * l2, parameters=groups)
    for _ in range(epochs):
        train(lambda: linear(known), graph.labels[nodes], adamw, epochs=1)
        rate.step()
    return linear(paddle.to_tensor(features)).numpy()


# GCN (Kipf and Welling 2017): softmax(Â ReLU(Â X W0 + b0) W1 + b1)


class GCN(paddle.nn.Layer):
    def __init__(self, inputs: int, hidden: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.first = paddle.nn.Linear(inputs, hidden)
        self.second = paddle.nn.Linear(hidden, outputs)
        self.dropout = paddle.nn.Dropout(dropout)

    def forward(self, graph: Any, features: Tensor) -> Tensor:
        hidden = self.dropout(F.relu(self.convolve(graph, features, self.first)))
        return self.convolve(graph, hidden, self.second)

    def convolve(self, graph: Any, h: Tensor, linear: paddle.nn.Linear) -> Tensor:
        """Â H W + b. Each edge sends its source's row times its entry of Â, and each node sums."""
        messages = graph.send(
            lambda source, target, edge: {"h": source["h"] * edge["weight"]},
            src_feat={"h": h @ linear.weight},
            edge_feat=graph.edge_feat,
        )
        return graph.recv(lambda arrived: arrived.reduce_sum(arrived["h"]), messages) + linear.bias


def pgl_inputs(graph: Graph) -> tuple[Any, Tensor]:
    """Â as a ``pgl.Graph`` with a weight on each edge, and X."""
    entries = normalized_adjacency(graph).tocoo()
    edges = paddle.to_tensor(np.column_stack([entries.col, entries.row]), "int64")
    weights = {"weight": paddle.to_tensor(entries.data[:, None], "float32")}
    features = paddle.to_tensor(row_normalize(graph.features).toarray(), "float32")
    return import_pgl().Graph(edges, graph.num_nodes, edge_feat=weights), features


def gcn(graph: Graph, hidden: int = 16, epochs: int = 200) -> np.ndarray:
    """Train a GCN with the paper's settings, and return the logits of every node [N, C]."""
    inputs, nodes = pgl_inputs(graph), graph.split.train
    network = GCN(graph.num_features, hidden, graph.num_classes, dropout=0.5)
    adam = paddle.optimizer.Adam(0.01, parameters=network.parameters(), weight_decay=5e-4)
    train(lambda: network(*inputs)[paddle.to_tensor(nodes)], graph.labels[nodes], adam, epochs)
    network.eval()
    return network(*inputs).numpy()


def main() -> None:
    paddle.seed(0)
    cora = load("cora")
    for name, model in (("SGC", sgc), ("GCN", gcn)):
        right = model(cora).argmax(axis=1) == cora.labels
        print(f"{name}  test accuracy {right[cora.split.test].mean():.1%}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:  # such as that PGL is not installed
        raise SystemExit(f"error: {error}") from None
