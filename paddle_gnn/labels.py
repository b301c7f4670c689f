"""Labels as people write them, turned into class numbers."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError


def encode_labels(labels: Any, classes: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Class numbers and the classes that they stand for.

    One label per node gives int32 [N], -1 where the label is -1, NaN, None or blank. A 0/1 matrix
    with several labels in some row gives int8 [N, C]; a row without any is unknown, and all -1.
    With ``classes``, the labels are positions in it already.
    """
    labels = labels.toarray() if sp.issparse(labels) else _as_array(labels)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim == 2:
        names = np.arange(labels.shape[1]) if classes is None else np.asarray(classes)
        if len(names) != labels.shape[1]:
            raise InputError(f"labels have {labels.shape[1]} columns for {len(names)} classes.")
        return _encode_matrix(labels), names
    if labels.ndim != 1:
        raise InputError(f"labels must have one row per node, not shape {labels.shape}.")
    if classes is not None:
        if labels.size and not -1 <= labels.min() <= labels.max() < len(classes):
            raise InputError(f"With {len(classes)} classes, labels are -1 to {len(classes) - 1}.")
        return labels.astype(np.int32), np.asarray(classes)

    known = _is_known(labels)
    values = labels[known]
    if values.dtype == object:
        values = np.array(values.tolist())
    if values.dtype.kind == "f" and np.all(values % 1 == 0):
        values = values.astype(np.int64)  # whole numbers that NaN had made floats
    codes = np.full(len(labels), -1, np.int32)
    if values.dtype.kind == "i" and len(values) and 0 <= values.min() <= values.max() < 100_000:
        used = np.bincount(values) > 0  # counting is far quicker than sorting
        codes[known] = (used.cumsum() - 1)[values]
        return codes, np.flatnonzero(used).astype(values.dtype)
    names = np.unique(values)
    codes[known] = np.searchsorted(names, values)
    return codes, names


def _as_array(labels: Any) -> np.ndarray:
    array = np.asarray(labels)
    # NumPy would turn the -1 or NaN in a list of names into text.
    if array.dtype.kind == "U" and not isinstance(labels, np.ndarray):
        return np.array(labels, object)
    return array


def _is_known(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind in "biuf":
        return (labels != -1) & (labels == labels)
    if labels.dtype.kind in "US":
        return np.char.str_len(np.char.strip(labels)) > 0
    return np.array([_is_label(value) for value in labels], bool)


def _is_label(value: object) -> bool:
    if isinstance(value, str):
        return bool(value.strip())
    if isinstance(value, list | tuple | set | np.ndarray):
        raise InputError(f"A label is {value!r}. Give several labels per node as a 0/1 matrix.")
    return isinstance(value, int | float | np.generic) and value == value and value != -1


def _encode_matrix(labels: np.ndarray) -> np.ndarray:
    present = labels == 1
    if np.any(~present & (labels != 0) & _is_known(labels.ravel()).reshape(labels.shape)):
        raise InputError("A label matrix holds 0 and 1 only, with one column per class.")
    counts = present.sum(axis=1)
    if counts.max(initial=0) <= 1:
        return np.where(counts > 0, present.argmax(axis=1), -1).astype(np.int32)
    codes = present.astype(np.int8)
    codes[counts == 0] = -1
    return codes
