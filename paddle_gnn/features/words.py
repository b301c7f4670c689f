"""Flags, word counts and word weights: a bag of columns whose rows each sum to 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from paddle_gnn.features.kind import NumericKind
from paddle_gnn.features.layout import as_features, cells_of
from paddle_gnn.features.numbers import Numbers, column_sums
from paddle_gnn.graph.columns import Matrix
from paddle_gnn.propagation.diffusion import Features

# Fewer columns than these are no vocabulary, but some facts about each node.
FEWEST_WORDS = 50
_LARGEST_COUNT = 1000
_FEWEST_TO_JUDGE = 5
_ABOUT_HALF = 0.45
_SLIPS = 0.02  # the share of a column's cells that may be unlike the rest


@dataclass(frozen=True, eq=False)
class Words(NumericKind):
    """Each row is divided by its absolute sum over these columns. An empty cell is 0."""

    kind: ClassVar[str] = "words"

    @classmethod
    def fit(cls, numbers: Numbers) -> "Words | None":
        if numbers.num_columns < FEWEST_WORDS or _are_all_signed(numbers):
            return None
        if (tally := _Tally.of(numbers)) is None:
            return None
        chosen = _vocabulary(tally, numbers.num_rows)
        chosen &= ~_far_commoner(tally, chosen, numbers.num_rows)
        used = np.count_nonzero(tally.positive[chosen])
        if 2 * tally.positive[chosen].sum() >= used * numbers.num_rows:  # not mostly zeros
            return None
        return cls(np.flatnonzero(chosen))

    def encode(self, block: Matrix) -> Features:
        return as_features(block, normalize_rows=True)


@dataclass(frozen=True, eq=False)
class _Tally:
    """For each column, its numbers of cells of some sorts, and the ``total`` of the positive ones.

    A ``wild`` cell is negative or too large for a count, and is of no other sort.
    """

    wild: np.ndarray
    positive: np.ndarray
    whole: np.ndarray
    ones: np.ndarray
    total: np.ndarray

    @classmethod
    def of(cls, numbers: Numbers) -> "_Tally | None":
        """None as soon as no column can be a word."""
        sums = np.zeros((5, numbers.num_columns))
        for part in numbers.scan(_tally_block, np.arange(numbers.num_columns)):
            sums += part
            if np.all(sums[0] > _few(numbers.num_rows)):
                return None
        return cls(*sums)


def _are_all_signed(numbers: Numbers) -> bool:
    """Whether the first rows alone have too many negative cells, as those of embeddings do."""
    if not numbers.is_dense or numbers.graph.store is not None:
        return False
    head = numbers.graph.features[: numbers.num_rows // 16]
    return bool(np.all((head < 0).sum(axis=0, dtype=np.int32) > _few(numbers.num_rows)))


def _tally_block(block: Matrix) -> np.ndarray:
    cells, wild = cells_of(block), np.zeros(block.shape[1])
    lowest, highest = cells.min(initial=1), cells.max(initial=0)
    if not 0 <= lowest <= highest <= _LARGEST_COUNT:
        wild = column_sums(block, (cells < 0) | (cells > _LARGEST_COUNT))
        cells = np.where((cells > 0) & (cells <= _LARGEST_COUNT), cells, 0)
    total = column_sums(block, cells)
    is_positive = cells > 0
    if highest == 1 and total.sum(dtype=float) == np.count_nonzero(is_positive):  # all are flags
        return np.array([wild, total, total, total, total])
    whole = ones = column_sums(block, cells == 1)
    if not highest < 2:
        whole = column_sums(block, is_positive & (cells == np.rint(cells)))
    return np.array([wild, column_sums(block, is_positive), whole, ones, total])


def _few(cells: np.ndarray | int) -> np.ndarray | float:
    """So many cells among these may be slips."""
    return 3 + _SLIPS * cells


def _vocabulary(tally: _Tally, rows: int) -> np.ndarray:
    """Which columns are words: the many that are alike, and not the odd one beside them."""
    positive, wild = tally.positive, tally.wild
    unused = positive + wild == 0
    possible = ~unused & (wild <= np.minimum(positive, _few(positive))) & (positive + wild < rows)
    flags = possible & (tally.ones >= (1 - _SLIPS) * positive)
    # Nearly every node has an age or a rating, but no word is that common.
    graded = possible & ~flags & (positive < 0.95 * rows)
    counts = graded & (tally.whole >= (1 - _SLIPS) * positive)
    weights = graded & ~counts
    num_flags, num_counts, num_weights = map(np.count_nonzero, (flags, counts, weights))
    # A rare word's weight may happen to be 1.
    common_flags = np.count_nonzero(flags & (positive >= _FEWEST_TO_JUDGE))
    # And a rare word may never come twice, but a common one does.
    repeats = np.median(1 - tally.ones[counts] / positive[counts]) if num_counts else 0
    true_flags = np.count_nonzero(flags & (positive * repeats >= _FEWEST_TO_JUDGE))
    if num_weights >= FEWEST_WORDS and num_weights > num_counts + common_flags:
        family = weights
    elif num_flags + num_counts >= FEWEST_WORDS and num_counts > true_flags:
        family = flags | counts
    else:
        return (flags | unused) & (num_flags >= FEWEST_WORDS)
    # A column of another magnitude, such as a price, would swamp its rows.
    sizes = tally.total / np.maximum(positive, 1)
    typical = np.median(sizes[family])
    fitting = family & (typical / 30 < sizes) & (sizes < 10 * typical)
    return fitting | unused | (possible & (positive < _FEWEST_TO_JUDGE))


def _far_commoner(tally: _Tally, chosen: np.ndarray, rows: int) -> np.ndarray:
    """Columns, such as a sex or a number of children, that far more nodes have than the words."""
    shares = tally.positive * chosen / rows
    common = np.sort(shares[shares > 0])[::-1]
    top = common[: len(common) // 2 + 1]
    gaps = top[:-1][(top[:-1] > 2 * top[1:]) & (top[:-1] > 0.25)]
    # Weights such as TF-IDF already make a common word count for little.
    is_whole = tally.whole >= (1 - _SLIPS) * tally.positive
    halves = is_whole & (shares > max(_ABOUT_HALF, 3 * top.min(initial=1)))
    # In long texts, the commonest words are only the head of many that are nearly as common.
    near = np.count_nonzero((shares > _ABOUT_HALF / 3) & (shares <= _ABOUT_HALF))
    halves &= near < max(FEWEST_WORDS, 2 * int(halves.sum()))
    return halves | (shares >= gaps.min(initial=np.inf))
