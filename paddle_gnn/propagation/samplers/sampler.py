"""What a sampler is given, and what it yields."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation.sparse import Normalization, SparseMap
from paddle_gnn.propagation.subgraphs import Block, compact_block


class Sample(NamedTuple):
    """A block for each layer, the nodes that the last one ends in, and their shares of the loss."""

    blocks: list[Block]
    targets: np.ndarray
    weights: np.ndarray | None = None  # equal ones


@dataclass(eq=False)
class Sampler(ABC):
    """Attributes:
    nodes: those to learn from, about ``batch_size`` at a time.
    gather: False lets the first layer read the features of all nodes where they lie.
    """

    matrix: SparseMap
    normalization: Normalization
    nodes: np.ndarray
    layers: int
    batch_size: int
    fanout: int
    epochs: int
    rng: np.random.Generator
    gather: bool = True

    usual_fanout: ClassVar[int] = 0
    exact_first: ClassVar[bool] = False  # the first layer reads every neighbour

    def __post_init__(self) -> None:
        self.prepare()

    def prepare(self) -> None:  # noqa: B027
        """The work that is done once, such as partitioning."""

    @abstractmethod
    def epoch(self) -> Iterator[Sample]:
        """Batches that have each of the ``nodes`` at least once."""

    @classmethod
    def steps(cls, nodes: int, num_nodes: int, batch_size: int) -> int:
        """In an epoch over so many ``nodes``, of a graph with ``num_nodes``."""
        return -(-nodes // batch_size)

    @classmethod
    def memory(cls, adjacency: Adjacency, hidden: Sequence[int]) -> int:
        """Bytes that it needs beside the batches, for ``hidden`` layers of these widths."""
        return 8 * adjacency.num_nodes

    @property
    def num_steps(self) -> int:
        return self.steps(len(self.nodes), self.matrix.shape[0], self.batch_size)

    def shuffled(self) -> Iterator[np.ndarray]:
        return map(np.sort, np.array_split(self.rng.permutation(self.nodes), self.num_steps))


class LayerSampler(Sampler):
    """One that goes outwards from a batch of nodes, and thins the rows of Â in each layer."""

    @abstractmethod
    def rows(self, targets: np.ndarray) -> SparseMap:
        """These rows of Â, right on average."""

    def block(self, targets: np.ndarray, layer: int) -> Block:
        """Layer 0 is the one that reads the features."""
        rows = (
            self.matrix.take_rows(targets) if self.exact_first and not layer else self.rows(targets)
        )
        rows = rows.for_reuse()
        return compact_block(rows, targets) if layer or self.gather else Block(rows, None, targets)

    def sample(self, targets: np.ndarray) -> Sample:
        blocks = [self.block(targets, self.layers - 1)]
        for layer in reversed(range(self.layers - 1)):
            sources = blocks[0].sources
            blocks.insert(
                0,
                self.block(np.arange(self.matrix.shape[0]) if sources is None else sources, layer),
            )
        return Sample(blocks, targets)

    def epoch(self) -> Iterator[Sample]:
        return map(self.sample, self.shuffled())
