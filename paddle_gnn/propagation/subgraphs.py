"""The k-hop subgraph of some nodes: the pieces of Â that their rows depend on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn.propagation.sparse import SparseMap

# Past this share of the nodes, renumbering and copying cost more than they save.
NEARLY_ALL = 0.75
# Below this many entries per node, sorting the entries beats a pass over all nodes.
_FEW = 0.01


@dataclass(frozen=True, eq=False)
class Block:
    """One hop: ``matrix`` takes a row for each of ``sources`` and gives one for each target.

    ``own`` is each target's position among the sources. None stands for all nodes, in order.
    From the sources' rows, a ``correction`` gives a constant that is added to the targets' sums.
    """

    matrix: SparseMap
    sources: np.ndarray | None = None
    own: np.ndarray | None = None
    correction: Callable[[np.ndarray], np.ndarray] | None = None


def compact_block(rows: SparseMap, targets: np.ndarray, nearly_all: float = NEARLY_ALL) -> Block:
    """Drop the columns that are neither used by ``rows`` nor ``targets`` themselves."""
    if len(rows.indices) < _FEW * rows.num_columns:
        sources, inverse = np.unique(np.append(rows.indices, targets), return_inverse=True)
        indices, own = inverse[: len(rows.indices)].astype(np.int32), inverse[len(rows.indices) :]
    else:
        used = np.zeros(rows.num_columns, bool)
        used[rows.indices] = used[targets] = True
        sources = np.flatnonzero(used)
        if len(sources) > nearly_all * rows.num_columns:
            return Block(rows, None, targets)
        position = np.empty(rows.num_columns, np.int32)
        position[sources] = np.arange(len(sources), dtype=np.int32)
        indices, own = position.take(rows.indices), position[targets]
    matrix = replace(
        rows,
        indices=indices,
        num_columns=len(sources),
        column_scale=None if rows.column_scale is None else rows.column_scale[sources],
    )
    return Block(matrix, sources, own)


def k_hop_blocks(
    matrix: SparseMap, targets: np.ndarray | None, hops: int, nearly_all: float = NEARLY_ALL
) -> list[Block]:
    """The blocks whose product is rows ``targets`` of ``matrix ** hops``, outermost first.

    The outermost reads all nodes once it reaches the share ``nearly_all``.
    """
    blocks = []
    for hop in range(1, hops + 1):
        block = Block(matrix)
        if targets is not None:
            share = nearly_all if hop == hops else NEARLY_ALL
            block = compact_block(matrix.take_rows(targets), targets, share)
        blocks.append(block)
        targets = block.sources
    return blocks[::-1]
