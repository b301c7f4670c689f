"""Gradient times input for some logits of one network, summed by node and by feature.

A network reads its features only as X W, and its backward pass hands back G, the gradient of
that product. The sums are then those of (X W) ⊙ G along rows and of W ⊙ (Xᵀ G), so the gradient
of X itself, which is dense, is never made.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.backend import paddle
from paddle_gnn.graph import Graph
from paddle_gnn.nn.devices import as_array, on_device
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Features, Propagated
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.propagation.surroundings import surroundings
from paddle_gnn.training.context import Context, Nodes, Propagation
from paddle_gnn.training.fitted import FittedNetwork
from paddle_gnn.training.known_labels import KnownLabels

# What a model may read beside its encoder's features, and where `by_feature` has it.
OTHER_NAMES, LABELS, DEGREES = ("known labels", "number of neighbours"), -2, -1
_CELLS_AT_ONCE = 1 << 22
_BYTES_PER_EDGE = 48
_BYTES_PER_LISTED_NODE = 300


@dataclass(frozen=True, eq=False)
class Attribution:
    """``by_node``, for the sorted ``nodes``, and ``by_feature`` split the same total.

    ``by_feature`` has a row for the node's own features, and one for those of all others.
    ``absent`` has the features that count although the node has 0 there.
    """

    nodes: np.ndarray
    distances: np.ndarray
    by_node: np.ndarray
    by_feature: np.ndarray
    absent: np.ndarray | tuple = ()


class LocalPass:
    """A network's forward pass for sorted ``nodes``, on the part of the graph that reaches them."""

    def __init__(
        self, model: FittedNetwork, graph: Graph, nodes: np.ndarray, known: KnownLabels | None
    ) -> None:
        self._model, self._graph = model, graph
        context = model.context(graph, known)
        self._around = around = surroundings(
            context.graph.adjacency,
            nodes,
            model.depth or 0,
            model.normalization,
            context.weight_unit,
            lambda edges: self._require(_BYTES_PER_EDGE * edges),
        )
        widths = sum(context.workload.sizes[1:])
        self._require(len(around.nodes) * (24 * widths + _BYTES_PER_LISTED_NODE))
        self._by_node, is_own = np.zeros(len(around.nodes)), around.distances == 0

        def probe(read: Callable[[np.ndarray], Features], width: int, stored: float) -> _Probe:
            return _Probe(
                lambda positions: read(around.nodes[positions]),
                np.arange(len(around.nodes)),
                1 + int(_CELLS_AT_ONCE / (stored + 1)),
                is_own,
                self._by_node,
                np.zeros((2, width)),
            )

        stored = graph.features.size / graph.num_nodes + len(graph.text_columns)
        self._features = probe(context.read, model.encoder.width, stored)
        probed = _ProbedContext(**vars(context))
        probed.cache = {"features": self._features, model.normalization: around.matrix}
        self._labels: Any = None
        if known and getattr(model, "neighbour_labels", False) and nodes[0] not in known.nodes:
            signal = DenseMap(known.signal())
            self._labels = probe(signal.take_rows, signal.shape[1], signal.shape[1])
        probed.labels = self._labels
        with on_device("cpu"), paddle.enable_grad():
            inputs = model.inputs(probed, around.centre)
            self._output = inputs.through(model.network)
        self.logits = np.array(as_array(self._output))

    def attribute(self, weights: np.ndarray) -> Attribution:
        """Split the sum of the logits times ``weights``. It uses up the pass."""
        with on_device("cpu"), paddle.enable_grad():
            self._output.backward(paddle.to_tensor(weights, "float32"))
        self._model.network.clear_gradients(False)
        by_feature = np.pad(self._features.by_feature, [(0, 0), (0, len(OTHER_NAMES))])
        by_feature[:, LABELS] = self._labels.by_feature.sum(axis=1) if self._labels else 0
        return Attribution(self._around.nodes, self._around.distances, self._by_node, by_feature)

    def _require(self, needed: int) -> None:
        job = f"Explaining a node within {self._model.depth} hops"
        remedy = "A model with fewer hops reaches less of the graph."
        if self._graph.store is None:
            require_memory(needed, job, remedy)
        else:
            self._graph.store.require_memory(needed, job, remedy)


class WholePass:
    """`LocalPass` for a user's network, which takes dense features and may reach any node."""

    def __init__(
        self, model: FittedNetwork, graph: Graph, nodes: np.ndarray, known: KnownLabels | None
    ) -> None:
        self._graph, self._nodes = graph, nodes
        context = model.context(graph, known)
        context.require_room()
        with on_device("cpu"), paddle.enable_grad():
            inputs = model.inputs(context, None)
            self._features = paddle.to_tensor(inputs.features, stop_gradient=False)
            inputs = inputs._replace(features=self._features)
            self._output = paddle.gather(inputs.through(model.network), paddle.to_tensor(nodes))
        self.logits = np.array(as_array(self._output))

    def attribute(self, weights: np.ndarray) -> Attribution:
        from scipy.sparse.csgraph import shortest_path

        with on_device("cpu"), paddle.enable_grad():
            self._output.backward(paddle.to_tensor(weights, "float32"))
        gradient = self._features.grad
        parts = as_array(self._features) * (0 if gradient is None else as_array(gradient))
        edges = self._graph.adjacency
        senders = SparseMap(edges.indptr, edges.indices, None, edges.num_nodes).to_scipy()
        hops = shortest_path(senders, unweighted=True, indices=self._nodes[0])
        distances = np.where(np.isfinite(hops), hops, -1).astype(int)
        own, by_node = parts[self._nodes].sum(axis=0, dtype=float), parts.sum(axis=1, dtype=float)
        others = np.delete(parts, self._nodes, axis=0).sum(axis=0, dtype=float)
        by_feature = np.pad([own, others], [(0, 0), (0, len(OTHER_NAMES))])
        return Attribution(np.arange(len(parts)), distances, by_node, by_feature)


class _ProbedContext(Context):
    def propagated(self, propagation: Propagation, nodes: Nodes, passes: int) -> Propagated:
        """Never multiplied out, so that the gradient passes through the probe."""
        matrix = self.matrix(propagation.normalization)
        return Propagated(matrix, self.features, propagation.coefficients, nodes)


@dataclass(eq=False)
class _Probe:
    """Stands in for some ``rows`` of the features in one product, and adds to the totals."""

    read: Callable[[np.ndarray], Features]
    rows: np.ndarray
    step: int
    is_own: np.ndarray
    by_node: np.ndarray
    by_feature: np.ndarray
    num_entries = 0  # so that nobody finds it worth making dense

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.by_feature.shape[1]

    def take_rows(self, rows: np.ndarray | None) -> "_Probe":
        return replace(self, rows=self.rows if rows is None else self.rows[rows])

    def for_reuse(self) -> "_Probe":
        return self

    def _pieces(self) -> Iterator[tuple[slice, Features]]:
        for start in range(0, len(self.rows), self.step):
            piece = slice(start, start + self.step)
            yield piece, self.read(self.rows[piece])

    def multiply(self, weight: np.ndarray) -> np.ndarray:
        self._weight = weight
        self._product = np.vstack([features.multiply(weight) for _, features in self._pieces()])
        return self._product.copy()  # the caller adds to it in place

    def multiply_transposed(self, gradient: np.ndarray) -> np.ndarray:
        self.by_node[self.rows] += np.einsum("ij,ij->i", self._product, gradient, dtype=float)
        is_own, total = self.is_own[self.rows], np.zeros(self._weight.shape, np.float32)
        for piece, features in self._pieces():
            total += features.multiply_transposed(gradient[piece] * ~is_own[piece, None])
        self.by_feature[1] += np.einsum("ij,ij->i", self._weight, total, dtype=float)
        if is_own.any():
            own = self.read(self.rows[is_own]).multiply_transposed(gradient[is_own])
            self.by_feature[0] += np.einsum("ij,ij->i", self._weight, own, dtype=float)
            total += own
        return total
