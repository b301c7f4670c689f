"""Which labelled nodes train, validate and test."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from paddle_gnn._runtime.language import say
from paddle_gnn.errors import InputError

PARTS = ("train", "val", "test")
BANDS = 5
BY_TIME = "by time"


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted, disjoint numbers of labelled nodes, and a name that says where they came from."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray
    name: str = "given"

    @property
    def is_drawn(self) -> bool:
        return self.name.startswith(("stratified", BY_TIME))

    def __str__(self) -> str:
        sizes = {part: len(getattr(self, part)) for part in PARTS}
        return f"{self.name}: " + say("{train:,} train / {val:,} val / {test:,} test", **sizes)


def is_labelled(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind == "f":
        return ~np.isnan(labels)
    return (labels if labels.ndim == 1 else labels[:, 0]) >= 0


def bands(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Numbers as classes that part the numbers ``among`` into fifths, or -1."""
    cuts = np.unique(np.quantile(among, np.arange(1, BANDS) / BANDS)) if len(among) else among
    return np.where(np.isnan(values), -1, cuts.searchsorted(values)).astype(np.int32)


def make_split(
    labels: np.ndarray, train: Any = None, val: Any = None, test: Any = None, name: str = "given"
) -> Split:
    """Check node numbers or masks, and leave out unlabelled nodes.

    Without ``train``, every labelled node that is not held out trains. With no part at all, a
    stratified split is drawn.
    """
    if train is None and val is None and test is None:
        return stratified_split(labels)
    labelled = is_labelled(labels)
    masks = {
        part: _as_mask(part, nodes, len(labels)) for part, nodes in zip(PARTS, (train, val, test))
    }
    for first, second in combinations(PARTS, 2):
        shared = np.flatnonzero(masks[first] & masks[second])
        if len(shared):
            raise InputError(
                f"{first} and {second} overlap in {len(shared):,} node(s), such as node "
                f"{shared[0]}. Put each node in one of them only."
            )
    if train is None:
        masks["train"] = ~(masks["val"] | masks["test"])
    train, val, test = (np.flatnonzero(masks[part] & labelled) for part in PARTS)
    return Split(train, val, test, name)


def _as_mask(part: str, nodes: Any, num_nodes: int) -> np.ndarray:
    nodes = np.asarray([] if nodes is None else nodes)
    if nodes.dtype == bool and nodes.shape == (num_nodes,):
        return nodes
    mask = np.zeros(num_nodes, bool)
    if nodes.size == 0:
        return mask
    if nodes.dtype.kind == "f" and np.all((np.abs(nodes) < 2**62) & (nodes == np.trunc(nodes))):
        nodes = nodes.astype(np.int64)  # MATLAB saves every number so
    if nodes.ndim != 1 or nodes.dtype.kind not in "iu":
        raise InputError(
            f"{part} must be node numbers or {num_nodes:,} booleans, "
            f"not {nodes.dtype} of shape {nodes.shape}."
        )
    if nodes.min() < 0 or nodes.max() >= num_nodes:
        outside = nodes[(nodes < 0) | (nodes >= num_nodes)][0]
        raise InputError(f"{part} lists node {outside}, but nodes are 0 to {num_nodes - 1}.")
    if len(nodes) == num_nodes > 2 and nodes.max() <= 1:
        return nodes.astype(bool)  # a mask of zeros and ones
    mask[nodes] = True
    return mask


def strata(labels: np.ndarray) -> np.ndarray:
    """One class for each of these labelled rows: of several, the rarest."""
    if labels.dtype.kind == "f":
        return bands(labels, labels)
    if labels.ndim == 1:
        return labels
    rarity = 1 / np.maximum(labels.sum(axis=0), 1).astype(np.float32)
    return (labels * rarity).argmax(axis=1)


def draw_split(
    labels: np.ndarray,
    train_size: float | None = None,
    val_size: float | None = None,
    seed: int = 0,
    times: np.ndarray | None = None,
) -> Split:
    """With ``times``, the earliest nodes train and the latest test. One time is never parted from
    training, so the shares are as near as that allows.
    """
    drawn = stratified_split(labels, train_size, val_size, seed)
    if times is None:
        return drawn
    nodes = np.flatnonzero(is_labelled(labels))
    _, moments, counts = np.unique(np.fmax(times[nodes], -np.inf), False, True, True)
    if len(counts) < 2:
        return drawn
    if max(train_size or 0, val_size or 0) >= 1:
        raise InputError("A split by time takes shares below 1, such as --train-size 0.7.")
    ends, train_size = counts.cumsum()[:-1] / len(nodes), train_size or 0.6
    val_end = train_size + ((1 - train_size) / 2 if val_size is None else val_size)
    last_train = np.abs(ends - train_size).argmin()
    train, rest = nodes[moments <= last_train], nodes[moments > last_train]
    if val_size == 0 or val_end >= 1:
        is_val = np.full(len(rest), val_size != 0)
    elif len(later := ends[last_train + 1 :]):
        is_val = moments[moments > last_train] <= last_train + 1 + np.abs(later - val_end).argmin()
    else:  # the rest share one time
        ranks = np.random.default_rng(seed).permutation(len(rest))
        is_val = ranks < len(rest) * (val_end - train_size) / (1 - train_size)
    return Split(train, rest[is_val], rest[~is_val], BY_TIME)


def stratified_split(
    labels: np.ndarray,
    train_size: float | None = None,
    val_size: float | None = None,
    seed: int = 0,
) -> Split:
    """Draw from each class a share (below 1) or a number of nodes; the rest are for testing.

    By default 60% train, and half of the rest validate. Every class keeps a node in training.
    """
    train_size = 0.6 if train_size is None else train_size
    for name, size in (("train_size", train_size), ("val_size", val_size or 0)):
        if not size >= 0 or (size >= 1 and size % 1) or (size == 0 and name == "train_size"):
            raise InputError(f"{name} is {size}; give a share below 1 or a whole number per class.")
    if train_size < 1 and (val_size or 0) < 1 and train_size + (val_size or 0) > 1:
        raise InputError(f"train_size {train_size} and val_size {val_size} add up to over 1.")
    if seed < 0:
        raise InputError(f"The seed of the split is {seed}; give 0 or more.")

    nodes = np.random.default_rng(seed).permutation(np.flatnonzero(is_labelled(labels)))
    classes = strata(labels[nodes])
    narrow = classes.astype(np.min_scalar_type(classes.max(initial=0)))  # NumPy sorts it by radix
    nodes = nodes[np.argsort(narrow, kind="stable")]
    counts = np.bincount(classes)

    def per_class(size: float) -> np.ndarray:
        return np.rint(counts * size) if size < 1 else np.minimum(counts, size)

    train_end = np.maximum(per_class(train_size), 1)
    val_end = train_end + (
        (counts - train_end + 1) // 2 if val_size is None else per_class(val_size)
    )
    rank = np.arange(len(nodes)) - np.repeat(np.cumsum(counts) - counts, counts)
    part = (rank >= np.repeat(train_end, counts)).astype(np.int8)
    part += rank >= np.repeat(val_end, counts)
    train, val, test = (np.sort(nodes[part == index]) for index in range(3))
    return Split(train, val, test, f"stratified, seed {seed}")
