"""The context of a store that does not fit in memory, and the one place that chooses it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_gnn._runtime.budget import bytes_in
from paddle_gnn._runtime.mapped import WINDOW_BYTES
from paddle_gnn.backend import Tensor, paddle
from paddle_gnn.errors import InputError
from paddle_gnn.features.structure import Structure
from paddle_gnn.features.tags import Tags
from paddle_gnn.features.text import Text
from paddle_gnn.nn.devices import as_array, is_fused, on_device
from paddle_gnn.nn.tensor_maps import Operand, to_device
from paddle_gnn.propagation import packed
from paddle_gnn.propagation.blocks import working_memory
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.store.cache import keeping_blocks
from paddle_gnn.store.propagated import Scores
from paddle_gnn.store.source import StoredFeatures
from paddle_gnn.store.streaming import SPARSE_ROW, StreamedRows
from paddle_gnn.training import footprint
from paddle_gnn.training.context import Context, Nodes, Propagation, Workload, finished
from paddle_gnn.training.layer_inputs import LayerInputs

if TYPE_CHECKING:
    from paddle_gnn.store.diffusing import Diffuser

_FEWEST_BATCH_ROWS, _MOST_BATCH_ROWS = 16, 1 << 16
_SHARE_FOR_ROWS = 0.8
_MOST_DENSE_TERMS = 256
_FEW_LABELLED = 20  # nodes for each


def choose_context(context: Context, workload: Workload, progress: bool | None = None) -> Context:
    """The context in which ``workload`` runs: this one, or one that works in blocks on disk."""
    graph, sizes = context.graph, workload.sizes
    context = replace(context, workload=workload, progress=progress)
    if graph.store is None or not workload.precomputed or context.encoder.parts_of(Structure):
        return context
    if _has_many_terms(context) and footprint.fits(graph, workload.memory):
        return context  # in blocks, every epoch would read the whole store
    multiplied_out = 4 * graph.num_nodes * min(sizes[0], 4 * graph.num_features)
    in_blocks = footprint.works_in_blocks(graph, workload.memory + multiplied_out)
    return DiskContext(**vars(context)) if in_blocks else context


def _pieces(nodes: np.ndarray, width: int) -> list[np.ndarray]:
    return np.array_split(nodes, 1 + 4 * width * len(nodes) // WINDOW_BYTES)


def _has_many_terms(context: Context) -> bool:
    terms = (part.width for part in context.encoder.parts if isinstance(part, Text | Tags))
    return sum(terms) > _MOST_DENSE_TERMS


@dataclass(eq=False)
class DiskContext(Context):
    """Keeps within a store's memory budget.

    Training propagates the features to the labelled nodes that it needs. Prediction propagates
    X W, which is only as wide as the first layer. Where X is hardly wider, or narrower, it is
    propagated to all nodes instead, once for both.
    """

    def _propagates_features(self, training: bool) -> bool:
        inputs, outputs = (len(packed.panel_columns(each)) for each in self.workload.sizes[:2])
        is_cheaper = inputs < outputs + training * (self.workload.hops > 1) * (outputs + 1)
        is_large = self.graph.num_nodes >= packed.FEWEST_NODES
        return (
            is_cheaper
            and is_large
            and bool(self.workload.propagation)
            and not _has_many_terms(self)
        )

    @property
    def _keeps_scores(self) -> bool:
        """Of propagated features: whether they are made once, as they take no more room."""
        return 2 * self.workload.sizes[-1] <= self.workload.sizes[0]

    def require_room(self, training: bool = True) -> None:
        # Training takes long, and must not end in a refusal that could have come first.
        from paddle_gnn.store.diffusing import require_room

        graph, store, sizes = self.graph, self.graph.on_disk, self.workload.sizes
        job = f"Predicting {graph.num_nodes:,} nodes"
        footprint.preload_numba(graph)
        if packs := self.packs(self.workload.propagation):
            packed.load_kernels()
        one_column = working_memory() + 4 * graph.num_nodes
        store.require_memory(max(one_column, footprint.results_memory(graph, sizes[-1])), job)
        cell = 2 if packs else 4
        per_node = cell * sizes[1] + 4 * sizes[-1]
        if self._propagates_features(training):
            per_node = (
                cell * sizes[0] * (self.workload.hops > 0) + 4 * sizes[-1] * self._keeps_scores
            )
        require_room(store, per_node * graph.num_nodes - bytes_in(store.cache()), job)

    def at_work(self) -> AbstractContextManager[None]:
        return keeping_blocks()

    def first_hop(self) -> LayerInputs:
        from paddle_gnn.store.diffusing import Diffuser, require_room
        from paddle_gnn.store.layers import OnDisk

        store, sizes = self.graph.on_disk, self.workload.sizes
        needed = 4 * self.graph.num_nodes * sum(sizes) + 4 * len(self.graph.split.train) * max(
            sizes
        )
        require_room(store, needed - bytes_in(store.cache()), "Keeping each layer's inputs")
        return OnDisk.of(Diffuser(self._source(), True, max(sizes), self.progress is not False))

    def precompute(
        self, propagation: Propagation, parts: list[np.ndarray], may_batch: bool
    ) -> int | None:
        sizes, count = self.workload.sizes, sum(map(len, parts))
        if _has_many_terms(self):
            held = 24 * sizes[0] * sizes[1] + 16 * count * (sum(sizes[1:]) + 32)
            normalize = propagation.normalization == "symmetric"
            self.cache["streamed"] = StreamedRows.of(
                self._source(), normalize, propagation.coefficients, held
            )
            return None
        row_bytes = 4 * (sizes[0] + 4 * sum(sizes[1:])) + 48
        least = 24 * count + row_bytes * min(count, 1024)
        spare = (
            self.graph.on_disk.require_memory(least, f"Training on {count:,} nodes") - 24 * count
        )
        all_fit = count * row_bytes <= _SHARE_FOR_ROWS * spare
        if not (all_fit or may_batch):
            raise InputError(
                f"The features of {count:,} labelled nodes do not fit in memory, and lbfgs cannot "
                "take mini-batches. Raise --memory, or choose another --optimizer."
            )
        nodes = np.sort(np.concatenate(parts))
        diffuser, split = self._diffuser(propagation), self.graph.split
        if self._propagates_features(training=True):
            self.cache["everywhere"] = every = diffuser.everywhere(propagation.coefficients)
            if _FEW_LABELLED * (len(split.val) + len(split.test)) < self.graph.num_nodes:
                nodes = np.unique(np.concatenate([nodes, split.val, split.test]))  # to be scored
            rows = diffuser.spill(map(every.take, _pieces(nodes, sizes[0])))
        else:
            rows = diffuser.features(propagation.coefficients, nodes)
        self.cache["precomputed"] = nodes, rows
        most = max(spare // (4 * row_bytes), _FEWEST_BATCH_ROWS)
        return None if all_fit else min(1 << most.bit_length() - 1, _MOST_BATCH_ROWS)

    def propagated(self, propagation: Propagation, nodes: Nodes, passes: int) -> LinearMap:
        if "streamed" in self.cache:
            return self.cache["streamed"].take_rows(nodes)
        known, rows = self.cache["precomputed"]
        return DenseMap(rows[known.searchsorted(nodes)])

    def map_propagated(
        self,
        propagation: Propagation,
        head: Callable[[Operand], Tensor],
        weight: Tensor,
        nodes: Nodes,
    ) -> np.ndarray:
        """The result is a read-only array on disk, or `Scores`."""
        every, known = self.cache.get("everywhere"), self.cache.get("precomputed")
        self.cache.clear()
        diffuser, count = self._diffuser(propagation), self.graph.num_nodes
        if every is None and self._propagates_features(training=False):
            every = diffuser.everywhere(propagation.coefficients)
        if every is None:
            rows = self._of_products(diffuser, propagation, head, weight)
            return rows if nodes is None else rows[nodes]
        device = "cpu" if is_fused() else "gpu"

        def finish(inputs: np.ndarray) -> np.ndarray:
            with on_device(device), paddle.no_grad():
                return as_array(head(to_device(DenseMap(inputs))))

        width = finish(every.take(np.arange(1))).shape[1]
        scores: Any = Scores(every, finish, (count, width), known)
        if nodes is None and self._keeps_scores:
            step = 1 + WINDOW_BYTES // (4 * max(self.workload.sizes))
            return diffuser.spill(scores[at : at + step] for at in range(0, count, step))
        return scores if nodes is None else scores[nodes]

    def _of_products(
        self,
        diffuser: "Diffuser",
        propagation: Propagation,
        head: Callable[[Operand], Tensor],
        weight: Tensor,
    ) -> np.ndarray:
        groups, width = propagation.coefficients, propagation.layer_width
        terms: list[Any] = [None] * max(map(len, groups))  # the weights that each hop meets
        for coefficients, own in zip(groups, np.split(as_array(weight), len(groups))):
            for hop in np.flatnonzero(coefficients).tolist():
                term = np.float32(coefficients[hop]) * own
                terms[hop] = term if terms[hop] is None else term + terms[hop]
        size = 4 * self.workload.sizes[-1] * self.graph.num_nodes
        return diffuser.spill(finished(head, x) for x in diffuser.blocks(terms, width, None, size))

    def _diffuser(self, propagation: Propagation) -> "Diffuser":
        from paddle_gnn.store.diffusing import Diffuser

        inputs, *others = self.workload.sizes
        widest = max(SPARSE_ROW if _has_many_terms(self) else inputs, *others)
        normalize = propagation.normalization == "symmetric"
        return Diffuser(
            self._source(),
            normalize,
            widest,
            self.progress is not False,
            self.packs(propagation),
        )

    def _source(self) -> StoredFeatures:
        return StoredFeatures(self.graph, self.encoder, self.read, self.weight_unit)
