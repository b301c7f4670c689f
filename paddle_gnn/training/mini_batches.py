"""A sampler's batches as a network's inputs. The next one is made while this one trains."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from paddle_gnn._runtime.threads import one_ahead
from paddle_gnn.nn.network import Inputs
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Features, reusable
from paddle_gnn.propagation.samplers.sampler import Sample, Sampler
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.training.context import Context
from paddle_gnn.training.footprint import fits


@dataclass(eq=False)
class MiniBatches:
    """Unless the sampler must ``gather``, the first layer is given its sums of the features."""

    context: Context
    sampler: Sampler
    engine: str

    def epoch(self) -> Iterator[tuple[Sample, Inputs]]:
        for sample, features, sums in one_ahead(map(self._read, self.sampler.epoch())):
            inputs: Any = self.context.inputs_of(sample.blocks, self.engine, features=features)
            inputs.graph[0].sums = sums
            yield sample, inputs

    def _read(self, sample: Sample) -> tuple[Sample, Features, DenseMap | None]:
        first, *others = sample.blocks
        features, sums = reusable(self.context.features.take_rows(first.sources)), None
        if self._all_sums is not None:
            sums = self._all_sums.take_rows(first.own)
        elif not self.sampler.gather:
            sums = DenseMap(features.premultiplied(first.matrix.for_reuse()))
        for matrix in (features, *(block.matrix for block in others)):
            if isinstance(matrix, SparseMap):
                matrix.prepare_transposed()
        return sample, features, sums

    @cached_property
    def _all_sums(self) -> DenseMap | None:
        """Â X, for a first layer that would sum every neighbour in each batch."""
        features, sampler = self.context.features, self.sampler
        if sampler.gather or not sampler.exact_first:
            return None
        has_room = fits(self.context.graph, 8 * math.prod(features.shape))
        return DenseMap(features.premultiplied(sampler.matrix)) if has_room else None
