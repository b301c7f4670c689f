"""Hop models on a store that does not fit in memory: the same networks, fed from blocks on disk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle_gnn.backend import as_array, on_device, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.features.structure import Structure
from paddle_gnn.graph import Graph
from paddle_gnn.models.hops import HopModel
from paddle_gnn.models.neural import Job
from paddle_gnn.propagation.blocks import working_memory
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.training.context import Context
from paddle_gnn.training.footprint import load_compiler, network_memory, results_memory
from paddle_gnn.training.loop import Batch, Batches
from paddle_gnn.training.standardizing import Standardizer

MOST_BATCH_ROWS = 1 << 16
# A mini-batch is made of short runs of rows, which a disk reads far faster than single ones.
_RUN = 16


@dataclass(eq=False)
class DiskContext(Context):
    """``rows`` are the propagated features of the sorted ``nodes``, on disk."""

    progress: bool | None = None
    nodes: Any = None
    rows: Any = None

    def diffuser(self, widest: int) -> Any:
        from paddle_gnn.store.diffusing import Diffuser
        from paddle_gnn.store.source import StoredFeatures

        source = StoredFeatures(self.graph, self.encoder, self.read, self.weight_unit)
        return Diffuser(source, self.normalize_adjacency, widest, self.progress is not False)

    def inputs(self, nodes: np.ndarray) -> DenseMap:
        return DenseMap(self.rows[self.nodes.searchsorted(nodes)])


@dataclass(frozen=True)
class _Multiplied:
    """Stands in for a network's inputs where their product with its first weights is at hand."""

    product: np.ndarray

    def multiply(self, _: np.ndarray) -> np.ndarray:
        return self.product


@dataclass(kw_only=True, eq=False, repr=False)
class BoundedModel(HopModel):
    """A `HopModel` that keeps within the memory budget of a graph on disk.

    Training propagates the features to the labelled nodes that it needs. Prediction propagates
    X W, which is only as wide as the first layer. Other graphs take the path of `HopModel`.
    """

    def _in_blocks(self, graph: Graph) -> bool:
        if graph.store is None or self.smooth or not (graph.num_features or graph.text_columns):
            return False
        from paddle_gnn.training.footprint import works_in_blocks

        inputs = len(self.mixes()) * graph.num_features
        sizes = [inputs, *[self.hidden] * (self.layers - 1), len(self.classes)]
        return works_in_blocks(graph, network_memory(graph, sizes) + 4 * graph.num_nodes * inputs)

    def _fit(self, graph: Graph, history: bool | str, progress: bool | None) -> np.ndarray:
        if not self._in_blocks(graph):
            return super()._fit(graph, history, progress)
        from paddle_gnn.store.cache import keeping_blocks

        with self._timed("prepare"):
            context = DiskContext.for_training(
                graph, self.scaling, normalize_adjacency=self.normalize_adjacency, progress=progress
            )
        if context.encoder.parts_of(Structure):
            return super()._fit(graph, history, progress)
        self.notes = list(context.encoder.notes)
        self._require_room_to_predict(graph)
        with keeping_blocks():
            self.learn(Job(context, graph.split, history, progress))
            context.nodes = context.rows = None
            with self._timed("predict"):
                return self.network_logits(context)

    def _require_room_to_predict(self, graph: Graph) -> None:
        """Training takes long, and must not end in a refusal that could have come first."""
        from paddle_gnn._runtime.budget import bytes_in
        from paddle_gnn.store.diffusing import require_room

        propagated = self.layer_sizes(0)[1] if self.depth else 0
        needed = 4 * graph.num_nodes * (propagated + len(self.classes))
        job = f"Predicting {graph.num_nodes:,} nodes"
        load_compiler(graph)
        one_column = working_memory() + 4 * graph.num_nodes
        graph.on_disk.require_memory(max(one_column, results_memory(graph, len(self.classes))), job)
        require_room(graph.on_disk, needed - bytes_in(graph.on_disk.cache()), job)

    def _check_memory(self, graph: Graph) -> None:
        if self.encoder.parts_of(Structure) or not self._in_blocks(graph):
            super()._check_memory(graph)

    def context(self, graph: Graph, kind: type[Context] = Context) -> Context:
        in_blocks = self._in_blocks(graph) and not self.encoder.parts_of(Structure)
        return super().context(graph, DiskContext if in_blocks else kind)

    def _widest(self) -> int:
        return max(self.layer_sizes(len(self.mixes()) * self.encoder.width))

    def prepare(self, context: Context, nodes: np.ndarray | None, passes: int = 1) -> LinearMap:
        if isinstance(context, DiskContext) and nodes is not None:
            return context.inputs(nodes)
        return super().prepare(context, nodes, passes)

    def batches(self, job: Job, watched: list[str]) -> dict[str, Batches]:
        context = job.context
        if not isinstance(context, DiskContext):
            return super().batches(job, watched)
        store, sizes = (
            context.graph.on_disk,
            self.layer_sizes(len(self.mixes()) * self.encoder.width),
        )
        parts = {part: getattr(job.split, part) for part in {"train", *watched}}
        count = sum(map(len, parts.values()))
        row_bytes = 4 * (sizes[0] + 4 * sum(sizes[1:])) + 48
        least = 24 * count + row_bytes * min(count, 1024)
        spare = store.require_memory(least, f"Training on {count:,} nodes") - 24 * count
        fits = self._rows_fit(count * row_bytes, spare)
        if not fits and self.optimizer == "lbfgs":
            raise InputError(
                f"The features of {count:,} labelled nodes do not fit in memory, and lbfgs cannot "
                "take mini-batches. Raise --memory, or choose another --optimizer."
            )
        context.nodes = np.sort(np.concatenate(list(parts.values())))
        context.rows = context.diffuser(self._widest()).features(self.mixes(), context.nodes)
        if fits:
            return super().batches(job, watched)

        size = min(1 << max(spare // (4 * row_bytes), _RUN).bit_length() - 1, MOST_BATCH_ROWS)
        self.notes.append(f"trained in mini-batches of {size:,} nodes, to keep within memory")
        rng = np.random.default_rng(self.seed)
        self._standardizer = Standardizer.fit(
            context.inputs(next(_shuffled(parts["train"], size, rng)))
        )

        def source(nodes: np.ndarray, order: np.random.Generator | None) -> Batches:
            return lambda: (
                Batch(self._standardizer.apply(context.inputs(each)), self.targets(job, each))
                for each in _shuffled(nodes, size, order)
            )

        sources = {part: source(nodes, None) for part, nodes in parts.items()}
        return sources | {"fit": source(parts["train"], rng)}

    @staticmethod
    def _rows_fit(needed: int, spare: int) -> bool:
        return needed <= 0.8 * spare

    def network_logits(self, context: Context, nodes: np.ndarray | None = None) -> np.ndarray:
        if not isinstance(context, DiskContext):
            return super().network_logits(context, nodes)
        logits = self._on_disk(context, self.network, len(self.classes))
        return logits if nodes is None else logits[nodes]

    def _embed(self, graph: Graph, nodes: np.ndarray | None) -> np.ndarray:
        context = self.context(graph)
        if not isinstance(context, DiskContext):
            return super()._embed(graph, nodes)
        linear = self.layers == 1
        rows = (
            self.logits(graph)
            if linear
            else self._on_disk(context, self.network.embed, self.hidden)
        )
        return rows if nodes is None else rows[nodes]

    def _on_disk(self, context: DiskContext, head: Callable[[Any], Any], width: int) -> np.ndarray:
        """The ``width`` outputs of ``head`` for every node, as a read-only array on disk."""
        from paddle_gnn.store.cache import keeping_blocks

        mixes, weight = self.mixes(), as_array(self.network.layers[0].weight)
        terms: list[Any] = [None] * max(map(len, mixes))
        for mix, own in zip(mixes, np.split(weight, len(mixes))):
            for hop in np.flatnonzero(mix):
                terms[hop] = np.float32(mix[hop]) * own + (0 if terms[hop] is None else terms[hop])
        diffuser, size = context.diffuser(self._widest()), 4 * width * context.graph.num_nodes
        with keeping_blocks(), on_device(self.device), paddle.no_grad():
            products = diffuser.blocks(terms, weight.shape[1], None, size)
            return diffuser.spill(as_array(head(_Multiplied(each))) for each in products)


def _shuffled(
    nodes: np.ndarray, size: int, rng: np.random.Generator | None
) -> Iterator[np.ndarray]:
    """Every node once, in sorted batches of about ``size``: drawn at random, or else in order."""
    runs = -(-len(nodes) // _RUN)
    order = np.arange(runs) if rng is None else rng.permutation(runs)
    for chosen in np.array_split(order, min(-(-len(nodes) // size), runs)):
        positions = (np.sort(chosen)[:, None] * _RUN + np.arange(_RUN)).ravel()
        yield nodes[positions[positions < len(nodes)]]
