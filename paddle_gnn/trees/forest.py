"""Trees as plain arrays, so that saving, predicting and exporting need no LightGBM."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from paddle_gnn._runtime.threads import even_bounds, run_blocks

_CACHED_ROWS = 256


@dataclass(frozen=True, eq=False)
class Forest:
    """A node sends a row to its second child if the row's cell is above the node's threshold.

    A leaf is its own child. ``values`` has what each node would add if it were a leaf. The trees
    take turns at the rows of ``heads``, which turn their sums into logits.
    """

    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    values: np.ndarray
    roots: np.ndarray
    heads: np.ndarray

    def check(self, width: int) -> None:
        """The kernel trusts a saved forest's indices, and that they lead downwards."""
        count = len(self.columns)
        is_whole = self.children.shape == (len(self.values), 2) == (len(self.thresholds), 2)
        ranges = (self.columns, 0, width), (self.children.T, np.arange(count), count)
        if not is_whole or not all(
            np.all((low <= each) & (each < high))
            for each, low, high in (*ranges, (self.roots, 0, count))
        ):
            raise ValueError("a tree is damaged")

    def logits(self, table: np.ndarray) -> np.ndarray:
        from paddle_gnn.trees.kernels import sum_leaves

        sums = np.zeros((len(table), len(self.heads)), np.float32)
        arrays = self.columns, self.thresholds, self.children, self.values, self.roots
        run_blocks(
            lambda start, stop: sum_leaves(*arrays, table[start:stop], sums[start:stop]),
            even_bounds(len(table), 0, _CACHED_ROWS),
        )
        return sums @ self.heads

    def rounds(self) -> Iterator["Forest"]:
        """What each round of boosting added."""
        return (replace(self, roots=each) for each in self.roots.reshape(-1, len(self.heads)))

    @property
    def depth(self) -> int:
        nodes, levels = self.roots, 0
        while len(nodes := self.children[nodes[self.children[nodes, 0] != nodes]].ravel()):
            levels += 1
        return levels

    def contributions(self, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each cell of ``table``, what its splits add to its row's logits times ``weights``.

        A split adds the change in value from a node to its child (Saabas 2014).
        """
        out, of_heads = np.zeros(table.shape), weights @ self.heads.T
        rows, trees = np.divmod(np.arange(len(table) * len(self.roots)), len(self.roots))
        nodes, factors = self.roots[trees], of_heads[rows, trees % len(self.heads)]
        while len(nodes):
            columns = self.columns[nodes]
            below = self.children[nodes, (table[rows, columns] > self.thresholds[nodes]) * 1]
            np.add.at(out, (rows, columns), factors * (self.values[below] - self.values[nodes]))
            moved = below != nodes
            rows, nodes, factors = rows[moved], below[moved], factors[moved]
        return out
