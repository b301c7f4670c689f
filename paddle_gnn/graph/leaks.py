"""Columns that give the label away. Only the labels of training and validation nodes are read.

Such a column makes a model look perfect on the labelled nodes, and says nothing of the others.
"""

import math
from collections.abc import Callable

import numpy as np

from paddle_gnn.graph.splits import Split, is_labelled, strata

RESTATES = "it restates the label"
FILLED_WITH_THE_LABEL = "it gives the label away, and is filled in only where there is one"

_FEWEST_LABELS = 16
_FEWEST_IN_A_CLASS = 3
_FEWEST_OTHERS = 3
_MOST_PLACEHOLDERS = 8
_MOST_ROWS = 4000
_MOST_CELLS = 2_000_000
_MOST_LABEL_COLUMNS = 50
_NEARLY_ALL = 0.9
_TELLING = 0.75
_SLIPS = 0.01


def find_leaks(
    cells: Callable[[np.ndarray], np.ndarray],
    is_text: np.ndarray,
    labels: np.ndarray,
    split: Split,
    held_out: np.ndarray | None,
    has_row: np.ndarray,
) -> dict[int, str]:
    """The reason against each leaking column.

    Args:
        cells: the values of some nodes in every column: numbers, or codes where ``is_text``.
        held_out: the nodes that were given for testing, with a label or without.
        has_row: the nodes that some table or matrix describes.
    """
    known = np.concatenate([split.train, split.val])
    if len(known) < _FEWEST_LABELS or not len(is_text):
        return {}
    random = np.random.default_rng(0)
    most = min(max(_MOST_CELLS // len(is_text), 200), _MOST_ROWS)
    nodes = _of_each_class(known, labels, most, random)
    values, own = cells(nodes), np.asarray(labels[nodes])

    leaks: dict[int, str] = {}
    by_class = np.zeros(len(is_text), bool)
    if own.dtype.kind == "f":
        leaks |= dict.fromkeys(_in_step_with(own, values, ~is_text), RESTATES)
        own = strata(own)
    targets = [own] if own.ndim == 1 else [_sets(own), *own.T[:_MOST_LABEL_COLUMNS]]
    # Of a date or a free text, which seldom recurs, only whether there is one can be compared.
    is_free = np.array([bool(text) and _seldom_recur(own) for text, own in zip(is_text, values.T)])
    compared = np.where(is_free, np.isfinite(values), values) if is_free.any() else values
    for classes in targets:
        columns, complete = _functions_of(classes, compared)
        by_class[columns] = True
        leaks |= dict.fromkeys(columns.tolist() if complete else (), RESTATES)

    others, undescribed = _others(labels, known, held_out, has_row)
    if len(others) >= _FEWEST_OTHERS:
        theirs = cells(np.sort(random.choice(others, min(len(others), most), replace=False)))
        for column in np.flatnonzero(is_text):  # "pending" says no more than an empty cell
            is_new = ~np.isin(theirs[:, column], values[:, column])
            if len(np.unique(theirs[is_new, column])) <= _MOST_PLACEHOLDERS:  # names are all new
                theirs[is_new, column] = np.nan
        filler = np.sort(theirs, axis=0)[len(theirs) // 2]

        def is_filler(rows: np.ndarray) -> np.ndarray:
            return (rows == filler) | (np.isnan(rows) & np.isnan(filler))

        blank = is_filler(values)
        share, usual = is_filler(theirs).mean(axis=0), blank.mean(axis=0)
        chance = np.sqrt(np.maximum(usual * (1 - usual), 0.01) * (1 / len(theirs) + 1 / len(nodes)))
        is_beyond_chance = share - usual > np.where(by_class, 2, 3.5) * chance
        for column in np.flatnonzero((share >= _NEARLY_ALL) & is_beyond_chance):
            rows = random.permutation(np.flatnonzero(~blank[:, column]))
            measured = not is_text[column] and not undescribed
            is_remark = is_free[column] and not undescribed
            if (
                is_remark
                or by_class[column]
                or _tells(values[rows, column], targets[0][rows], measured)
            ):
                leaks.setdefault(int(column), FILLED_WITH_THE_LABEL)
    return leaks


def _in_step_with(labels: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> list[int]:
    """The columns that only rise, or only fall, as the label does: another unit, or a logarithm."""
    order = labels.argsort()
    steps = np.diff(values[order], axis=0)[np.diff(labels[order]) > 0]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    most, slips = np.maximum(rises, falls), np.minimum(rises, falls)
    return np.flatnonzero(wanted & (most >= _FEWEST_LABELS) & (slips <= _SLIPS * most)).tolist()


def _seldom_recur(codes: np.ndarray) -> bool:
    filled = codes[np.isfinite(codes)]
    return 2 * len(np.unique(filled)) > len(filled) >= _FEWEST_LABELS / 2


def _sets(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, axis=0, return_inverse=True)[1].ravel()


def _of_each_class(
    known: np.ndarray, labels: np.ndarray, most: int, random: np.random.Generator
) -> np.ndarray:
    """About ``most`` of the nodes, so drawn that a rare class is not missed."""
    if len(known) <= most:
        return np.sort(known)
    share: np.ndarray | float = most / len(known)
    if labels.ndim == 1 and labels.dtype.kind != "f":
        counts = np.bincount(classes := labels[known])
        share = (max(most / np.count_nonzero(counts), 10) / np.maximum(counts, 1))[classes]
    return np.sort(known[random.random(len(known), np.float32) < share])


def _functions_of(classes: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, bool]:
    """The columns with one value for each class, and whether together they tell all apart."""
    order = np.argsort(classes, kind="stable")
    order = order[np.bincount(classes)[classes[order]] >= _FEWEST_IN_A_CLASS]
    if len(order) < _FEWEST_LABELS:
        return np.empty(0, int), False
    starts = np.flatnonzero(np.diff(classes[order], prepend=-1))
    sizes, groups = np.diff(starts, append=len(order)), np.split(values[order], starts[1:])
    # A class's value is its median, which is NaN where most of its cells are empty.
    codes = np.array([np.sort(group, axis=0)[len(group) // 2] for group in groups])
    slips = sum(np.sum((g != code) & ~np.isnan(g), axis=0) for g, code in zip(groups, codes))
    codes[np.isnan(codes)] = -np.inf
    candidates = np.flatnonzero((slips <= _SLIPS * len(order)) & (codes != codes[0]).any(axis=0))

    def surprise(column: int) -> float:
        """The logarithm of how many ways there are to deal the column's values out."""
        counts = np.bincount(np.unique(codes[:, column], return_inverse=True)[1], sizes)
        return math.lgamma(len(order) + 1) - sum(math.lgamma(count + 1) for count in counts)

    least = math.log(1000 * values.shape[1])
    columns = candidates[[surprise(column) > least for column in candidates.tolist()]]
    return columns, len(columns) > 0 and len(np.unique(codes[:, columns], axis=0)) == len(starts)


def _others(
    labels: np.ndarray, known: np.ndarray, held_out: np.ndarray | None, has_row: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The nodes to predict, whether or not test nodes have labels; and if no table lists them."""
    unlabelled = ~is_labelled(labels)
    if held_out is not None:
        unlabelled &= ~held_out
    if np.count_nonzero(unlabelled & has_row) >= _FEWEST_OTHERS:
        return np.flatnonzero(unlabelled & has_row), False
    if 10 * np.count_nonzero(unlabelled) >= len(labels):
        return np.flatnonzero(unlabelled), True
    rest = has_row.copy()
    rest[known] = False
    return np.flatnonzero(rest), False


def _tells(values: np.ndarray, classes: np.ndarray, measured: bool) -> bool:
    """Whether nodes with equal values, or with ``measured`` ones next in size, share a class."""
    order = np.argsort(values, kind="stable")
    agree, pairs = np.diff(classes[order]) == 0, np.diff(values[order]) == 0
    if measured and 4 * np.count_nonzero(pairs) < len(pairs):
        pairs[:] = True
    if np.count_nonzero(pairs) < _FEWEST_LABELS / 2:
        return False
    chance = np.square(np.bincount(classes) / len(classes)).sum()
    return bool(chance < 1 and agree[pairs].mean() - chance >= _TELLING * (1 - chance))
