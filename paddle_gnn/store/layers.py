"""A hidden layer of every node of a store, read from the finished blocks of the hop before it."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation.blocks import Hop, Term, read_panels
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.store.diffusing import Diffuser


@dataclass(frozen=True, eq=False)
class Hidden:
    """The `blocks.Source` of ReLU(sums W + b). A worker reads the same files."""

    sums: list[Hop]
    weight: np.ndarray
    bias: np.ndarray

    @property
    def adjacency(self) -> Adjacency:
        return self.sums[0].source.adjacency

    @property
    def weight_unit(self) -> float:
        return self.sums[0].source.weight_unit

    def fetch(self, rows: slice) -> None:
        for panel in self.sums:
            panel.fetch(bisect_left(panel.bounds, rows.start))

    def project(self, rows: slice, term: Term, columns: slice, out: np.ndarray) -> None:
        sums = DenseMap(read_panels(self.sums, bisect_left(self.sums[0].bounds, rows.start)))
        hidden = sums.multiply(np.ascontiguousarray(self.weight[:, columns]))
        np.maximum(np.add(hidden, self.bias[columns], out=hidden), 0, out=out)


@dataclass(frozen=True, eq=False)
class OnDisk:
    """`LayerInputs` as blocks in files. ``history`` has the weights that led to them."""

    diffuser: Diffuser
    sums: list[Hop]
    history: tuple[np.ndarray, ...] = ()

    @classmethod
    def of(cls, diffuser: Diffuser) -> "OnDisk":
        return cls(diffuser, diffuser.one_hop(diffuser.source, diffuser.source.encoder.width, ()))

    def rows(self, nodes: np.ndarray) -> Callable[[np.ndarray], DenseMap]:
        bounds = self.sums[0].bounds
        wanted = zip(np.split(nodes, nodes.searchsorted(bounds[1:-1])), bounds)
        blocks = zip(self.diffuser.assembled(self.sums), wanted)
        rows = self.diffuser.spill(block[some - first] for block, (some, first) in blocks)
        return lambda some: DenseMap(rows[nodes.searchsorted(some)])

    def deeper(self, weight: np.ndarray, bias: np.ndarray) -> "OnDisk":
        history = (*self.history, weight, bias)
        sums = self.diffuser.one_hop(Hidden(self.sums, weight, bias), len(bias), history)
        return replace(self, sums=sums, history=history)

    def map(self, head: Callable[[Any], np.ndarray]) -> np.ndarray:
        """As a read-only array on disk."""
        return self.diffuser.spill(head(DenseMap(x)) for x in self.diffuser.assembled(self.sums))
