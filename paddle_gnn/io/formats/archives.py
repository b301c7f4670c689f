"""A whole graph as named arrays: gnn-benchmark's and the heterophilous .npz, and .mat files."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.graph import builder
from paddle_gnn.graph.builder import Backend, RawGraph
from paddle_gnn.graph.labels import encode_label_matrix
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.matrices import require_plain
from paddle_gnn.io.formats.options import ReadOptions, is_off

_PART_FORMS = (
    "{}masks", "{}mask", "mask{}", "{}idx", "idx{}", "{}index", "{}indices", "{}ids", "{}id",
    "{}nodes", "{}nid", "{}",
)  # fmt: skip
_SMALL_MATRIX = 8


def is_adjacency(grid: Any) -> bool:
    """Whether an array is an adjacency matrix. A small square one may be a few edges instead."""
    if grid.ndim != 2 or grid.shape[0] != grid.shape[1] or grid.dtype.kind not in "biuf":
        return False
    if grid.shape[0] > _SMALL_MATRIX:
        return True
    cells = grid.toarray() if sp.issparse(grid) else grid
    is_plain = np.array_equal(cells, cells.T) or bool(np.isin(cells, (0, 1)).all())
    return len(cells) > 2 and len({*cells.diagonal()}) == 1 and (is_plain or len(cells) > 3)


def oriented(array: Any, name: str) -> Any:
    """A sparse matrix, or a row for each edge. Its ``name`` settles what its shape cannot."""
    if sp.issparse(array) or np.ndim(array) != 2:
        return array
    rows, columns = array.shape
    is_named = names.plain(name).startswith("adj")
    if (is_named and rows == columns and array.dtype.kind in "biuf") or is_adjacency(array):
        return sp.csr_array(array)
    is_transposed = rows == 2 and (columns != 2 or names.plain(name) == "edgeindex")
    return array.T if is_transposed or rows == 3 < _SMALL_MATRIX < columns else array


def read_archive(
    arrays: Mapping[str, Any], origin: str, options: ReadOptions, backend: Backend, name: str
) -> RawGraph:
    keys = list(arrays)
    used: dict[str, str] = {}

    def take(role: str, likely: Iterable[str], given: Any = None) -> Any:
        if is_off(given):
            return None
        found = names.matching(keys, likely if given is None else [names.plain(str(given))])
        if not found and (given is not None or role == "edges"):
            wanted = "edges or adj" if given is None else repr(given)
            raise InputError(f"{origin} has no array named {wanted}. It has {names.listed(keys)}.")
        if found:
            used[role] = keys[found[0]]
        return require_plain(arrays, used[role], origin) if found else None

    def names_of(likely: Iterable[str], count: int | None) -> np.ndarray | None:
        """Names are a nicety, so pickled or ill-fitting ones are passed over."""
        found = (arrays[keys[position]] for position in names.matching(keys, likely))
        usable = (array for array in found if isinstance(array, np.ndarray) and array.ndim == 1)
        fitting = (array for array in usable if count in (None, len(array)))
        for array in fitting:
            if len(np.unique(array)) == len(array):
                return array.astype(str) if array.dtype.kind == "S" else array
        return None

    edges = oriented(take("edges", names.EDGE_ARRAYS), used["edges"])
    weights = take("weights", ("edgeweight", "edgeweights", "weights"), options.weight)
    if not sp.issparse(edges) and np.ndim(edges) == 2 and edges.shape[1] == 3 and weights is None:
        edges, weights = edges[:, :2], None if is_off(options.weight) else edges[:, 2]
    if sp.issparse(edges) and is_off(options.weight):
        edges = edges != 0
    features = take("features", names.FEATURE_ARRAYS)
    labels = take("labels", names.LABEL_ARRAYS, options.label)
    if labels is not None and not sp.issparse(labels):
        labels = np.squeeze(labels)
    sized = [edges] * sp.issparse(edges) + [a for a in (features, labels) if a is not None]
    count = sized[0].shape[0] if sized and sized[0].shape else None
    parts = {}
    if not is_off(options.split):
        for part, words in names.PART_WORDS.items():
            parts[part] = take(part, [form.format(word) for word in words for form in _PART_FORMS])
        options.refuse("arrays, whose split is found by their names", "split")
        if not options.redraws_split:
            _refuse_unread_split([key for key in keys if key not in used.values()], used, origin)
    notes = [f"{origin}: " + "; ".join(f"{role} {key!r}" for role, key in used.items())]
    split, split_name = _one_split(parts, count, options.split_index, origin, notes)

    classes = names_of(["classnames"], None)
    if labels is None or classes is None or not _are_positions(labels, len(classes)):
        classes = None
    width = features.shape[-1] if features is not None and features.ndim == 2 else -1
    feature_names = names_of(["attrnames", "featurenames"], width)
    try:
        if labels is not None and labels.ndim == 2 and min(labels.shape) > 1 and len(split) > 1:
            labels = labels.toarray() if sp.issparse(labels) else labels
            labels = encode_label_matrix(labels, classes, _zeros_are_labels(labels, split))
        return builder.from_arrays(
            backend,
            edges,
            features,
            labels,
            **split,
            weights=weights,
            directed=options.keeps_direction,
            summed=options.sums_repeats,
            unlabelled=options.marks,
            task=options.asked_task,
            ids=names_of(["nodenames", "nodeids", "ids"], count or -1),
            classes=classes,
            feature_names=None if feature_names is None else feature_names.tolist(),
            name=name,
            split_name=split_name,
            notes=notes,
            read_options=options.remembered(),
        )
    except InputError as error:
        raise InputError(f"{origin}: {error}") from error


def _refuse_unread_split(unread: list[str], used: Mapping[str, str], origin: str) -> None:
    for key in unread:
        part = names.part_of(key)
        is_split = (part or "train") not in used and (part or names.file_role(key) == "split")
        if is_split and not {"adj", "feats", "features", "x", "y"} & {*names.words(key)}:
            raise InputError(
                f"{origin} has a split in {key!r}, which cannot be read. Name its parts "
                "train_mask or train_idx, val_ and test_ likewise; or pass --split none."
            )


def _zeros_are_labels(labels: np.ndarray, split: Mapping[str, np.ndarray]) -> bool:
    """A split that trains on rows of zeros, as that of ogbn-proteins does, means them."""
    train = split.get("train", np.empty(0, int))
    is_mask = len(train) == len(labels) and train.max() <= 1
    rows = train.astype(bool) if is_mask else train.astype(int).clip(0, len(labels) - 1)
    return not (labels[rows] == 1).any(axis=1).all()


def _are_positions(labels: Any, count: int) -> bool:
    if not np.prod(labels.shape):
        return False
    if labels.ndim == 2:
        return bool(labels.shape[1] == count)
    return labels.dtype.kind in "iu" and -1 <= labels.min() <= labels.max() < count


def _one_split(
    parts: dict[str, Any], count: int | None, index: int | None, origin: str, notes: list[str]
) -> tuple[dict[str, Any], str]:
    """Of several stored splits, as rows or as columns, the one at ``index``."""
    split, name = {}, "given"
    for part, stored in parts.items():
        if stored is None:
            continue
        stored = np.atleast_2d(np.squeeze(stored.toarray() if sp.issparse(stored) else stored))
        stored = stored.T if len(stored) == count != stored.shape[1] else stored
        chosen = checked_split_index(index, len(stored), origin)
        split[part] = stored[chosen]
        if len(stored) > 1:
            name = f"stored split {chosen} of {len(stored)}"
    if name != "given" and index is None:
        notes.append(f"took {name}, counting from 0 (--split-index picks another)")
    if not split and index is not None:
        checked_split_index(index, 0, origin)
    return split, name


def checked_split_index(index: int | None, count: int, origin: object) -> int:
    if not 0 <= (index or 0) < count:
        raise InputError(f"--split-index is {index}, but {origin} has {count} split(s), from 0.")
    return index or 0
