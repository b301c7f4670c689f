"""A graph as a model sees it: encoded features and Â, cut to what some nodes depend on."""

import math
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.errors import notify
from paddle_gnn.features import layout
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.kind import Rows
from paddle_gnn.features.numbers import Numbers
from paddle_gnn.features.unscaled import Unscaled
from paddle_gnn.graph import Graph
from paddle_gnn.nn.devices import as_array, is_fused
from paddle_gnn.nn.engines import message_graph
from paddle_gnn.nn.network import Inputs
from paddle_gnn.nn.tensor_maps import Operand, to_device
from paddle_gnn.propagation import packed
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.propagation.diffusion import Diffusion, Features, Propagated, is_one_power, reusable
from paddle_gnn.propagation.sparse import Normalization, SparseMap, propagation_matrix
from paddle_gnn.propagation.subgraphs import Block, k_hop_blocks
from paddle_gnn.training.footprint import fits, require_whole
from paddle_gnn.training.known_labels import KnownLabels
from paddle_gnn.training.layer_inputs import InMemory, LayerInputs
from paddle_gnn.training.tasks import task_of

Nodes = np.ndarray | None  # None stands for all
_FIRST_HOP = "first hop"
# Several networks may predict one graph, and each several times.
_said: weakref.WeakKeyDictionary[Graph, set[str]] = weakref.WeakKeyDictionary()


def notify_once(graph: Graph, notes: list[str]) -> None:
    said = _said.setdefault(graph, set())
    for note in notes:
        if note not in said:
            said.add(note)
            notify(note)


class Propagation(NamedTuple):
    """[Σ_k c_k Â^k X for each list c of ``coefficients``], and the layer that reads them.

    ``exact`` forbids rounding them between hops.
    """

    coefficients: Sequence[Sequence[float]]
    normalization: Normalization
    layer_width: int
    exact: bool = False


class Workload(NamedTuple):
    """What a model will do with a graph, which decides whether that is done in memory.

    Attributes:
        sizes: of the layers, the inputs first.
        memory: the bytes that it takes with the whole graph in memory.
        precomputed: whether it reads the graph only as `Propagation`, which can stay on disk.
        batch_size: where neighbours are sampled.
        propagation: how it does so, if in one step.
    """

    name: str = ""
    sizes: Sequence[int] = ()
    memory: int = 0
    precomputed: bool = False
    batch_size: int | None = None
    propagation: Propagation | None = None

    @property
    def hops(self) -> int:
        return max(map(len, self.propagation.coefficients)) - 1 if self.propagation else 0


class GraphView(Protocol):
    """The ways in which a network can read a graph. ``passes`` is how often it will do so."""

    def propagated(self, propagation: Propagation, nodes: Nodes, passes: int) -> Operand:
        """Their rows of the propagated features."""

    def subgraph(
        self, normalization: Normalization, hops: int, engine: str, nodes: Nodes, passes: int
    ) -> Inputs:
        """Their k-hop subgraph: the edges of each layer, and the features of its outer nodes."""

    def diffusion(
        self, normalization: Normalization, coefficients: Sequence[float], nodes: Nodes
    ) -> Inputs:
        """Their rows of Σ_k c_k Â^k, and the features of the nodes that those rows reach."""


@dataclass(eq=False)
class Context:
    """A `GraphView` in memory. Copies share what is in ``cache``, so models can share that work.

    ``read`` encodes some rows, and the edge weights are divided by ``weight_unit``. ``labels`` is
    a `KnownLabels.signal`, for a network that reads them.
    """

    graph: Graph
    encoder: Encoder
    read: Callable[[Rows], Features]
    weight_unit: float
    workload: Workload = Workload()
    progress: bool | None = None
    cache: dict[str, Any] = field(default_factory=dict)
    labels: Features | None = None

    @staticmethod
    def for_training(
        graph: Graph, scaling: str = "auto", weigh_edge_kinds: bool = False, **more: Any
    ) -> "Context":
        """With an encoder that is fitted to ``graph``, with ``more`` keywords of `Encoder.fit`."""
        if graph.database:
            train, val = graph.split.train, graph.split.val
            nodes = train if graph.times is None else np.union1d(train, val)
            known = KnownLabels.of(task_of(graph), nodes, graph.labels[nodes], graph.num_nodes)
            graph = known.shown_in(graph)
        numbers = Numbers(graph)
        encoder = Encoder.fit(graph, scaling, numbers, **more)
        unit = encoder.edge_weights.unit if encoder.edge_weights else 1.0
        context = Context(graph, encoder, encoder.reader(graph, numbers=numbers), unit)
        return context.weighing_kinds() if weigh_edge_kinds else context

    def weighing_kinds(self) -> "Context":
        if (encoder := self.encoder.weighing_kinds(self.graph)) is self.encoder:
            return self
        shared = {name: self.cache[name] for name in self.cache.keys() & {"features"}}
        return replace(self, graph=encoder.weighed(self.graph), encoder=encoder, cache=shared)

    @staticmethod
    def for_predicting(
        graph: Graph, encoder: Encoder, reads_edges: bool, known: KnownLabels | None
    ) -> "Context":
        """Says once how ``graph`` differs from the one that ``encoder`` was fitted to."""
        notes: list[str] = []
        read = encoder.reader(known.shown_in(graph) if known else graph, notes)
        unit = encoder.weight_unit(graph, notes) if reads_edges else 1.0
        weighed, trained = encoder.weighed(graph, notes), encoder.edge_weights
        if (
            reads_edges
            and not (graph.num_edges or graph.database)
            and (trained is None or trained.count)
        ):
            notes.append(
                f"{graph.name} has no edges, and the model learned with them, so its probabilities "
                "and intervals do not hold. Give the edges, or train with --hops 0"
            )
        notify_once(graph, notes)
        return Context(weighed, encoder, read, unit)

    @property
    def features(self) -> Features:
        if "features" not in self.cache:
            self.cache["features"] = self.read(slice(0, self.graph.num_nodes))
        return self.cache["features"]

    def amplified(self, gain: float) -> "Context":
        features = layout.scaled(self.features, np.full(self.encoder.width, gain, np.float32))
        return replace(self, cache=self.cache | {"features": features})

    def matrix(self, normalization: Normalization) -> SparseMap:
        if normalization not in self.cache:
            adjacency, unit = self.graph.adjacency, self.weight_unit
            self.cache[normalization] = propagation_matrix(adjacency, normalization, unit)
        return self.cache[normalization]

    def propagated(self, propagation: Propagation, nodes: Nodes, passes: int) -> LinearMap:
        coefficients, normalization, width, _ = propagation
        features, matrix = self.features, self.matrix(normalization)
        if self._has_first_hop(propagation):
            features, coefficients = self.cache[_FIRST_HOP], [coefficients[0][1:]]
        product = Propagated(matrix, features, coefficients, nodes, self.packs(propagation))
        return product.cheapest(width, passes, partial(fits, self.graph))

    def packs(self, propagation: Propagation | None) -> bool:
        """Whether hops may be `packed`: only where nothing magnifies the rounding.

        More hops leave rows so alike that their last digits count. Directed weights can make a
        row of Â longer than 1, and columns in the user's own units need every digit.
        """
        graph = self.graph
        if propagation is None or propagation.exact or graph.num_nodes < packed.FEWEST_NODES:
            return False
        is_weighted = graph.adjacency.is_weighted or self.weight_unit != 1
        return (
            propagation.normalization == "symmetric"
            and all(
                is_one_power(c) and len(c) <= 1 + packed.MOST_HOPS for c in propagation.coefficients
            )
            and not (graph.adjacency.directed and is_weighted)
            and not self.encoder.parts_of(Unscaled)
        )

    def _may_start_from_first_hop(self, propagation: Propagation) -> bool:
        coefficients, *others = propagation.coefficients
        return len(coefficients) > 2 and not others and self.packs(propagation)

    def _has_first_hop(self, propagation: Propagation) -> bool:
        return _FIRST_HOP in self.cache and self._may_start_from_first_hop(propagation)

    def subgraph(
        self, normalization: Normalization, hops: int, engine: str, nodes: Nodes, passes: int
    ) -> Inputs:
        return self.inputs_of(k_hop_blocks(self.matrix(normalization), nodes, hops), engine, passes)

    def inputs_of(
        self, blocks: list[Block], engine: str, passes: int = 1, features: Features | None = None
    ) -> Inputs:
        """``features`` are those of the outermost sources, if they are at hand."""
        features = features or reusable(self.features.take_rows(blocks[0].sources))
        graphs = [message_graph(blocks[0], engine, features if passes > 1 else None)]
        if self.labels is not None:
            graphs[0].labels = to_device(self.labels.take_rows(blocks[1].sources))
        return Inputs(
            graphs + [message_graph(each, engine) for each in blocks[1:]], to_device(features)
        )

    def diffusion(
        self, normalization: Normalization, coefficients: Sequence[float], nodes: Nodes
    ) -> Inputs:
        spread = Diffusion(self.matrix(normalization).for_reuse(), coefficients, nodes)
        return Inputs(
            to_device(spread), to_device(reusable(self.features.take_rows(spread.sources)))
        )

    # `DiskContext` does the following in blocks.

    def require_room(self, training: bool = True) -> None:
        """Refuse the workload before it starts, if it would run out of memory."""
        name, graph = self.workload.name, self.graph
        if graph.store is None and not training:  # which takes far less than the estimate
            return
        require_whole(graph, self.workload.memory, f"{name} on {graph.name}")
        require_memory(
            self.workload.memory,
            f"{name} on {graph.num_nodes:,} nodes",
            "Write a store with `paddle-gnn convert` and train SGC on that.",
        )

    def at_work(self) -> AbstractContextManager[None]:
        """Around a whole fit or prediction."""
        return nullcontext()

    def first_hop(self) -> LayerInputs:
        """Â X for every node."""
        return InMemory.of(self.matrix("symmetric"), self.features)

    def precompute(
        self, propagation: Propagation, parts: list[np.ndarray], may_batch: bool
    ) -> int | None:
        """Get ready to train on these nodes; return how many fit at a time, or None if all do."""
        if _FIRST_HOP in self.cache or not self._may_start_from_first_hop(propagation):
            return None
        graph, features = self.graph, self.features
        # Where training needs Â X of nearly all nodes, the rest cost less than another hop later.
        missed = math.exp(-graph.adjacency.lengths(np.concatenate(parts)).sum() / graph.num_nodes)
        is_cheaper = missed * features.shape[1] < propagation.layer_width
        has_room = isinstance(features, DenseMap) and fits(graph, 3 * math.prod(features.shape))
        if is_cheaper and has_room and packed.FEWEST_COLUMNS <= features.shape[1] < len(parts[0]):
            self.cache[_FIRST_HOP] = packed.first_hop(self.matrix("symmetric"), features)
        return None

    def map_propagated(
        self,
        propagation: Propagation,
        head: Callable[[Operand], Tensor],
        weight: Tensor,
        nodes: Nodes,
    ) -> np.ndarray:
        """``head`` of the propagated features, which it reads only as a product with ``weight``."""
        if nodes is not None or not self._has_first_hop(propagation):
            return as_array(head(to_device(self.propagated(propagation, nodes, 1))))
        rest = Diffusion(self.matrix("symmetric"), propagation.coefficients[0][1:])
        x = rest.pack(self.cache.pop(_FIRST_HOP), as_array(weight))  # its memory goes to the scores
        return finished(head, rest.multiply_packed(x))


def finished(head: Callable[[Operand], Tensor], product: np.ndarray) -> np.ndarray:
    """What ``head`` gives, where the product with its first weight is at hand and may change."""
    return as_array(head(_Known(product) if is_fused() else lambda _: paddle.to_tensor(product)))


class _Known(DenseMap):
    """Stands for the features, and holds only their product."""

    def multiply(self, x: np.ndarray) -> np.ndarray:
        return self.matrix
