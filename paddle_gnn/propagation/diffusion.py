"""Weighted sums of hops, Σ c_k Â^k, and features propagated by them, as linear maps."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.threads import even_bounds, run_blocks
from paddle_gnn.propagation import packed
from paddle_gnn.propagation.dense import DenseMap, LinearMap
from paddle_gnn.propagation.packed import Packed
from paddle_gnn.propagation.sparse import SparseMap
from paddle_gnn.propagation.subgraphs import NEARLY_ALL, k_hop_blocks

Features = DenseMap | SparseMap
_LANES = 16
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 256, 200_000
_WORTH_PACKING = 4  # reads of each row
_CACHED_CELLS = 2_000_000
_WORTH_THE_KERNEL = 3_000_000  # nanoseconds; loading it takes a hundred times as long


def pagerank_coefficients(alpha: float, hops: int) -> list[float]:
    """Those of ``hops`` steps of Z ← (1 - alpha) Â Z + alpha X, from Z = X."""
    return [alpha * (1 - alpha) ** hop for hop in range(hops)] + [(1 - alpha) ** hops]


def hop_coefficients(formula: Callable[[Any, Any], Any], hops: int) -> list[list[float]]:
    """For each group of columns of ``formula(Â, X)``, its coefficients of X, Â X, Â² X and so on.

    With a matrix that shifts by one place for Â, and (1, 0, 0, ...) for X, it spells them out.
    """
    groups = formula(np.eye(hops + 1, k=-1), np.eye(hops + 1, 1)).T
    return [group[: group.nonzero()[0].max(initial=0) + 1].tolist() for group in groups]


def is_sum_of_hops(formula: Callable[[Any, Any], Any], groups: Sequence[Sequence[float]]) -> bool:
    """Whether these coefficients give what ``formula`` does, on a small graph."""
    x = np.array([[1.0, -2], [3, 5], [-7, 4]])
    adjacency, hops = np.array([[0.2, 0.8, 0], [0.5, 0.1, 0.4], [0.7, 0, 0.3]]), [x]
    for _ in range(max(map(len, groups)) - 1):
        hops.append(adjacency @ hops[-1])
    sums = np.hstack([np.tensordot(each, hops[: len(each)], 1) for each in groups])
    found = formula(adjacency, x)
    return found.shape == sums.shape and np.abs(found - sums).max() < 1e-6


def is_one_power(coefficients: Sequence[float]) -> bool:
    return not any(coefficients[:-1])


def reusable(features: Features) -> Features:
    """The form for many products. Dense is faster once it is at most twice the size of CSR."""
    if isinstance(features, DenseMap):
        return features
    dense = 4 * features.num_entries >= features.shape[0] * features.shape[1]
    return DenseMap(features.to_array()) if dense else features.for_reuse()


class Diffusion:
    """Rows ``targets`` of Σ_k ``coefficients[k]`` Â^k, on the columns ``sources``."""

    def __init__(
        self,
        matrix: SparseMap,
        coefficients: Sequence[float],
        targets: np.ndarray | None = None,
        nearly_all: float = NEARLY_ALL,
    ) -> None:
        self.coefficients = coefficients
        self.blocks = k_hop_blocks(matrix, targets, len(coefficients) - 1, nearly_all)
        self.sources = self.blocks[0].sources if self.blocks else targets
        self.shape = (
            matrix.shape[0] if targets is None else len(targets),
            matrix.shape[0] if self.sources is None else len(self.sources),
        )
        self._outermost, *self._coefficients = map(np.float32, reversed(coefficients))
        # Where each block's targets stand among the outermost sources.
        self._positions: list[np.ndarray | slice] = []
        position = None
        for block in self.blocks:
            position = block.own if position is None else position[block.own]
            self._positions.append(slice(None) if position is None else position)

    def cost(self, width: int) -> float:
        return sum(_cost(block.matrix, width) for block in self.blocks)

    def multiply(self, x: np.ndarray) -> np.ndarray:
        total = x if self._outermost == 1 and self.blocks else self._outermost * x
        if not any(self._coefficients):
            del x  # one array of all nodes fewer, if the caller has let go of it too
        for block, coefficient, position in zip(self.blocks, self._coefficients, self._positions):
            total = block.matrix.multiply(total)
            if coefficient:
                _add_multiple(total, coefficient, x[position])
        return total

    def is_worth_packing(self, features: Features, weight: np.ndarray | None) -> bool:
        width = (features if weight is None else weight).shape[1]
        sources, reads = self.shape[1], sum(block.matrix.num_entries for block in self.blocks)
        pays = sources >= packed.FEWEST_NODES and reads > _WORTH_PACKING * sources
        return (pays and width >= packed.FEWEST_COLUMNS) or isinstance(features, Packed)

    def pack(self, features: Features, weight: np.ndarray | None) -> Packed:
        scale = self.blocks[0].matrix.column_scale
        assert scale is not None
        return Packed.of(features, weight, scale)

    def multiply_packed(self, x: Packed) -> np.ndarray:
        """`multiply` for one power of Â. It lets go of the panels of ``x`` as it reads them."""
        assert is_one_power(self.coefficients)
        out = buffers.empty(self.shape[0], x.width)
        *inner, last = (block.matrix for block in self.blocks)
        assert last.row_scale is not None
        hops, last = [*map(packed.mean_of, inner)], last.scaled(last.row_scale * self._outermost)
        for columns in packed.panel_columns(x.width):
            panel = x.panels.pop(0)
            for hop in hops:
                shape = hop.shape[0], columns.stop - columns.start
                panel = hop.multiply_packed(panel, packed.empty_panel(*shape))
            last.multiply_packed(panel, out[:, columns])
        return out

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        # Horner's rule again: a hop's share joins before the next block widens the rows.
        hop, shares = x, None
        steps = zip(self.blocks, self._coefficients, self._positions)
        for block, coefficient, position in reversed(list(steps)):
            if coefficient:
                if shares is None:
                    shares = np.zeros((self.shape[1], x.shape[1]), np.float32)
                if isinstance(position, slice):
                    _add_multiple(shares, coefficient, hop)
                else:
                    shares[position] += coefficient * hop
            hop = block.matrix.multiply_transposed(hop)
        if self._outermost != 1 or not self.blocks:
            hop = self._outermost * hop
        return hop if shares is None else hop + shares


class Propagated:
    """Rows ``targets`` of [Σ_k c_k Â^k X for each c in ``groups``], not yet multiplied out.

    With ``packs``, which is for groups of one power each, hops over many nodes are `packed`,
    unless many products are to follow.
    """

    def __init__(
        self,
        matrix: SparseMap,
        features: Features,
        groups: Sequence[Sequence[float]],
        targets: np.ndarray | None = None,
        packs: bool = False,
    ) -> None:
        self.packs = packs
        # Dense rows that will be read only once are hardly worth copying.
        is_read_once = targets is not None and len(targets) > features.shape[1]
        share = 0.2 if is_read_once and isinstance(features, DenseMap) else NEARLY_ALL
        diffusions = [Diffusion(matrix, each, targets, share) for each in groups]
        self.parts = [(each, features.take_rows(each.sources)) for each in diffusions]
        self.shape = (diffusions[0].shape[0], len(groups) * features.shape[1])

    def multiply(self, x: np.ndarray) -> np.ndarray:
        products = map(self._product, self.parts, np.split(x, len(self.parts)))
        total = next(products)
        for product in products:
            total += product
        return total

    def _product(self, part: tuple[Diffusion, Features], weight: np.ndarray | None) -> np.ndarray:
        """One group's rows, or their product with ``weight``."""
        diffusion, features = part
        if self.packs and diffusion.blocks and diffusion.is_worth_packing(features, weight):
            return diffusion.multiply_packed(diffusion.pack(features, weight))
        if weight is None:
            return features.premultiplied(diffusion)
        width = weight.shape[1]
        if width % _LANES > _LANES // 2 and self.shape[0] > 100_000:
            weight = np.pad(
                weight, [(0, 0), (0, -width % _LANES)]
            )  # whole cache lines for each row
        return diffusion.multiply(features.multiply(weight))[:, :width]

    def multiply_transposed(self, x: np.ndarray) -> np.ndarray:
        parts = [
            features.multiply_transposed(diffusion.multiply_transposed(x))
            for diffusion, features in self.parts
        ]
        return parts[0] if len(parts) == 1 else np.vstack(parts)

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """Some rows as a dense array. The cost grows with their number, not with the columns."""
        parts = []
        for diffusion, features in self.parts:
            parts.append(out := buffers.empty(len(positions), features.shape[1]))
            for start in range(0, len(positions), _ROWS_AT_ONCE):
                chosen = positions[start : start + _ROWS_AT_ONCE]
                selector = np.zeros((self.shape[0], len(chosen)), np.float32)
                selector[chosen, np.arange(len(chosen))] = 1
                shares = np.ascontiguousarray(diffusion.multiply_transposed(selector))
                features.combine_rows(shares, out[start : start + len(chosen)])
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def to_array(self) -> np.ndarray:
        by_rows, by_columns = self._costs_of_array()
        if by_rows < by_columns:
            return self.rows(np.arange(self.shape[0]))
        parts = [self._product(part, None) for part in self.parts]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def cheapest(
        self, width: int, products: int, fits: Callable[[int], bool] = lambda _: True
    ) -> LinearMap:
        """The form in which ``products`` products with ``width`` columns cost least, if it fits."""
        if products == 1 and self.shape[0] == self.parts[0][1].shape[0] and width <= self.shape[1]:
            return self  # all rows, and no fewer columns to send along the edges than these
        dense = min(self._costs_of_array()) + products * _dense_cost(self.shape, width)
        if dense <= products * self._cost_of_product(width) and fits(self._bytes_of_array()):
            return DenseMap(self.to_array())
        self.packs &= products == 1  # rounding would disturb a line search
        if products > 1 and products * self._cost_of_product(width) > _WORTH_THE_KERNEL:
            self.parts = [(diffusion, reusable(features)) for diffusion, features in self.parts]
        return self

    def _bytes_of_array(self) -> int:
        """The array and a copy of it, beside what the hops hold on the way."""
        by_rows, by_columns = self._costs_of_array()
        sources, columns = max(features.shape for _, features in self.parts)
        on_the_way = min(self.shape[0], _ROWS_AT_ONCE) if by_rows < by_columns else columns
        return 4 * (2 * math.prod(self.shape) + 3 * sources * on_the_way)

    # Costs are roughly nanoseconds on one core. Only their ratios matter.
    def _cost_of_product(self, width: int) -> float:
        return sum(
            diffusion.cost(width) + _cost(features, width) + 3 * features.shape[1] * width
            for diffusion, features in self.parts
        )

    def _costs_of_array(self) -> tuple[float, float]:
        by_rows = by_columns = 0.0
        for diffusion, features in self.parts:
            sparse = isinstance(features, SparseMap)
            # A row skips the many nodes that it does not reach.
            by_rows += diffusion.cost(self.shape[0]) + _cost(features, self.shape[0]) / 4
            by_rows += diffusion.shape[1] * self.shape[0]
            by_columns += diffusion.cost(features.shape[1]) + sparse * math.prod(features.shape)
        return by_rows, by_columns


def _add_multiple(total: np.ndarray, factor: np.float32, addend: np.ndarray) -> None:
    def job(start: int, stop: int) -> None:
        total[start:stop] += factor * addend[start:stop]

    run_blocks(job, even_bounds(len(total), 0, 1 + _CELLS_AT_ONCE // total.shape[1]))


def _cost(matrix: Features, width: int) -> float:
    if isinstance(matrix, DenseMap):
        return _dense_cost(matrix.shape, width)
    per_vector = 1 if matrix.shape[1] * width < _CACHED_CELLS else 2
    per_entry = 1 + per_vector * -(-width // _LANES)
    return 25_000 + (matrix.num_entries + 2 * matrix.shape[0]) * per_entry


def _dense_cost(shape: tuple[int, int], width: int) -> float:
    return math.prod(shape) * max(width / _LANES, 1) / 3
