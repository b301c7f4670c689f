"""Seeded graphs of any size, with heavy-tailed degrees, planted classes and shuffled numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from paddle_gnn._runtime.limits import MOST_NODES
from paddle_gnn._runtime.memory import require_memory
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.datasets.raw import RawArrays, shuffled_edges
from paddle_gnn.errors import InputError
from paddle_gnn.graph.adjacency import build_adjacency

# An edge's end is the node of popularity rank size * uniform ** SKEW in its community, which gives
# degrees a power-law tail of exponent 2.7.
SKEW = 2.5
HOMOPHILY = 0.65  # the share of edges drawn inside a community


@dataclass(frozen=True)
class SyntheticGraph:
    """The recipe of a graph. It keeps nothing per node or edge.

    `edges`, `features`, `labels` and `parts` return any range of rows, the same however the
    ranges are cut and in whatever order they are asked for.

    Attributes:
        num_edges: distinct undirected edges; the result has this many, give or take chance.
        labelled_share: of all nodes.
        train_share, val_share: of the labelled nodes. The rest of those are for testing.
    """

    num_nodes: int
    num_edges: int
    num_features: int
    num_classes: int
    seed: int = 0
    labelled_share: float = 1.0
    train_share: float = 0.1
    val_share: float = 0.1

    def __post_init__(self) -> None:
        limits = {
            "num_nodes": (2, MOST_NODES),
            "num_edges": (0, self.num_nodes * (self.num_nodes - 1) // 4),  # half of all pairs
            "num_features": (0, 1_000_000),
            "num_classes": (2, self.num_nodes),
            "seed": (0, 2**63 - 1),
            "labelled_share": (0, 1),
            "train_share": (0, 1),
            "val_share": (0, round(1 - self.train_share, 12)),
        }
        for name, (lowest, highest) in limits.items():
            if not lowest <= (value := getattr(self, name)) <= highest:
                raise InputError(f"{name} is {value:,}; give {lowest:,} to {highest:,}.")

    @cached_property
    def num_edge_rows(self) -> int:
        """Rows of `edges`: enough to leave ``num_edges`` without repeats and self-loops."""
        low = high = self.num_edges
        while self._expected_distinct(high) < self.num_edges:
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            enough = self._expected_distinct(middle) >= self.num_edges
            low, high = (low, middle) if enough else (middle, high)
        return high

    def edges(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Rows of the int32 [num_edge_rows, 2] edge list, which has some repeats and self-loops."""
        out = np.empty((len(range(self.num_edge_rows)[start:stop]), 2), np.int32)
        return self._fill("edges", out, start, self.num_nodes, self.num_classes, HOMOPHILY)

    def features(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Float32 rows: the centre of the node's community plus noise of variance 1."""
        out = np.empty((self._count(start, stop), self.num_features), np.float32)
        return self._fill("features", out, start, self._centres)

    def labels(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Int32 classes, -1 for unknown. Most are the node's community."""
        out = np.empty(self._count(start, stop), np.int32)
        return self._fill("labels", out, start, self.num_classes, float(self.labelled_share))

    def parts(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Int8 positions in ``splits.PARTS``, -1 for a node without a label."""
        shares = map(float, (self.labelled_share, self.train_share, self.val_share))
        return self._fill("parts", np.empty(self._count(start, stop), np.int8), start, *shares)

    def split(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The training, validation and test nodes."""
        parts = self.parts()
        return np.flatnonzero(parts == 0), np.flatnonzero(parts == 1), np.flatnonzero(parts == 2)

    def arrays(self) -> RawArrays:
        """The whole graph in memory, with each edge once."""
        require_memory(
            40 * self.num_edge_rows + (4 * self.num_features + 32) * self.num_nodes,
            "This generated graph",
            "Write it to disk with `paddle-gnn generate`.",
        )
        edges = shuffled_edges(build_adjacency(self.edges(), self.num_nodes)[0], self.seed)
        return RawArrays(edges, self.features(), self.labels(), *self.split())

    def _count(self, start: int, stop: int | None) -> int:
        return len(range(self.num_nodes)[start:stop])

    def _fill(self, what: str, out: np.ndarray, first: int, *settings: Any) -> np.ndarray:
        from paddle_gnn.datasets import synthetic_kernels  # loads Numba

        fill = getattr(synthetic_kernels, f"fill_{what}")
        keys = np.random.SeedSequence(self.seed).generate_state(8, np.uint64)
        run_blocks(
            lambda start, stop: fill(out[start:stop], first + start, keys, *settings),
            even_bounds(len(out), 20 * out.size),
        )
        return out

    @cached_property
    def _centres(self) -> np.ndarray:
        # A little nearer than the largest of C noises, so that features alone are often wrong.
        radius = 0.8 * np.sqrt(2 * np.log(self.num_classes))
        shape = (self.num_classes, self.num_features)
        centres = np.random.default_rng(self.seed).standard_normal(shape, np.float32)
        centres -= centres.mean(axis=0)
        return centres * np.float32(radius) / np.linalg.norm(centres, axis=1, keepdims=True)

    def _expected_distinct(self, draws: int) -> float:
        """Sums each pair's chance of being drawn, over bins of nodes of like popularity."""
        classes, size = self.num_classes, self.num_nodes / self.num_classes
        ranks = np.unique([0, *np.floor(np.geomspace(1, size, 100)[:-1]), size])
        counts = np.diff(ranks)
        chance = np.diff((ranks / size) ** (1 / SKEW)) / counts
        across = 2 * draws * np.outer(chance, chance) * (1 - HOMOPHILY) / classes**2
        within = across * (1 + classes * HOMOPHILY / (1 - HOMOPHILY))
        drawn_across, drawn_within = -np.expm1(-across), -np.expm1(-within)
        ordered_pairs = counts @ (drawn_within + (classes - 1) * drawn_across) @ counts
        return classes * (ordered_pairs - counts @ drawn_within.diagonal()) / 2


# The sizes and splits of ogbn-arxiv, -products and -papers100M; nothing else of those graphs.
PRESETS = {
    "arxiv": SyntheticGraph(169_343, 1_166_243, 128, 40, train_share=0.54, val_share=0.18),
    "products": SyntheticGraph(2_449_029, 61_859_140, 100, 47, train_share=0.08, val_share=0.016),
    "papers": SyntheticGraph(
        111_059_956,
        1_615_685_872,
        128,
        172,
        labelled_share=0.01393,
        train_share=0.78,
        val_share=0.081,
    ),
}
