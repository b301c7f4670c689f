"""A whole graph as named arrays: gnn-benchmark's and the heterophilous .npz, and .mat files."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.memory import require_memory
from paddle_gnn.readers import names
from paddle_gnn.readers.matrices import TOO_LARGE, require_plain
from paddle_gnn.readers.options import ReadOptions

_PART_FORMS = ("{}masks", "{}mask", "{}idx", "idx{}", "{}index", "{}indices", "{}")


def as_edges(array: Any) -> Any:
    """[E, 2] pairs from pairs either way up; a sparse matrix from a square one."""
    if sp.issparse(array):
        return array
    array = np.asarray(array)
    if array.ndim == 2 and array.shape[1] != 2:
        return array.T if len(array) == 2 else sp.coo_array(array)
    return array


def read_archive(arrays: Mapping[str, Any], origin: str, options: ReadOptions, name: str) -> Graph:
    keys = list(arrays)
    used: dict[str, str] = {}

    def take(role: str, likely: Iterable[str], given: Any = None) -> Any:
        if given == "none":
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
        distinct = next((array for array in fitting if len(np.unique(array)) == len(array)), None)
        return (
            distinct.astype(str)
            if distinct is not None and distinct.dtype.kind == "S"
            else distinct
        )

    edges = as_edges(take("edges", names.EDGE_ARRAYS))
    weights = take("weights", ("edgeweight", "edgeweights", "weights"), options.weight)
    if sp.issparse(edges) and options.weight == "none":
        edges = edges != 0
    features = take("features", names.FEATURE_ARRAYS)
    labels = take("labels", names.LABEL_ARRAYS, options.label)
    if labels is not None and not sp.issparse(labels):
        labels = np.squeeze(labels)
    sized = [edges] * sp.issparse(edges) + [a for a in (features, labels) if a is not None]
    count = sized[0].shape[0] if sized and sized[0].shape else None
    parts = {
        part: take(part, [form.format(word) for word in words for form in _PART_FORMS])
        for part, words in names.PART_WORDS.items()
        if options.split != "none"
    }
    notes = [f"{origin}: " + "; ".join(f"{role} {key!r}" for role, key in used.items())]
    split, split_name = _one_split(parts, count, options.split_index, origin, notes)

    classes = names_of(["classnames"], None)
    if labels is None or classes is None or not _are_positions(labels, len(classes)):
        classes = None
    width = features.shape[-1] if features is not None and features.ndim == 2 else -1
    feature_names = names_of(["attrnames", "featurenames"], width)
    if not options.into and not sp.issparse(edges):  # these may be maps of files of any size
        copied = isinstance(features, np.ndarray) and features.dtype != np.float32
        needed = 10 * edges.size * (1 if weights is None else 2) + 20 * (count or 0)
        require_memory(needed + (4 * features.size if copied else 0), f"Reading {name}", TOO_LARGE)
    try:
        return (options.into or Graph).from_arrays(
            edges,
            features,
            labels,
            **split,
            weights=weights,
            directed=options.keeps_direction,
            ids=names_of(["nodenames", "nodeids", "ids"], count or -1),
            classes=classes,
            feature_names=None if feature_names is None else feature_names.tolist(),
            name=name,
            split_name=split_name,
            notes=notes,
            read_options={"directed": options.keeps_direction},
        )
    except InputError as error:
        raise InputError(f"{origin}: {error}") from error


def _are_positions(labels: Any, count: int) -> bool:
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
        stored = np.atleast_2d(np.squeeze(stored))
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
