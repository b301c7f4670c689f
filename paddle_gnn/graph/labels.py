"""Labels as people write them, turned into class numbers."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.mapped import release
from paddle_gnn.errors import InputError, require_choice
from paddle_gnn.graph.spelling import MISSING, number_in

_NO_LABEL = {*MISSING, "??", "???", "unk", "unlabeled", "unlabelled", "no label", "tbd"}
_NO_LABEL |= {"not labeled", "not labelled", "未知", "未标注", "未标记", "无标签", "待定"}
# North America, sodium, no complaints, and the minus beside a plus.
_CLASSES_AMONG_WORDS = {"na", "none", "nil", "-", "."}
_SENTINEL = re.compile(r"-(100|99+|1000)")


class Labels(NamedTuple):
    """``codes`` is int32 [N], a position in ``classes``; or int8 [N, C], 0 or 1. -1 is unknown.

    For regression it is float64 [N], where NaN is unknown.
    """

    codes: np.ndarray
    classes: np.ndarray
    notes: tuple[str, ...] = ()

    @classmethod
    def none(cls, count: int) -> "Labels":
        return cls(np.full(count, -1, np.int32), np.empty(0, np.int64))


def unlabelled_marks(names: Collection[str], given: Sequence[str] | None) -> set[str]:
    """Those of the ``names`` that stand for no label: the ``given`` ones, or else the usual."""
    numbers = {name: number for name in names if (number := number_in(name)) is not None}
    if given is not None:
        said = {mark.casefold() for mark in given} | {*map(number_in, given)} - {None}
        return {name for name in names if name.casefold() in said or numbers.get(name) in said}
    marks = {name for name in names if name.casefold() in _NO_LABEL}
    words = {*names} - marks - {*numbers}
    if words or not numbers:
        is_sign = "+" in words
        kept = _CLASSES_AMONG_WORDS if is_sign else _CLASSES_AMONG_WORDS - {"-", "."}
        marks = {name for name in marks if name.casefold() not in kept}
    sentinels = {name for name in numbers if _SENTINEL.fullmatch(f"{numbers[name]:g}")}
    rest = {number for name, number in numbers.items() if name not in sentinels}
    if min(rest, default=0) < -1 or any(
        -numbers[name] in rest and len(rest) < 3 for name in sentinels
    ):
        return marks  # the classes are on a scale that reaches below 0
    if words or rest != {-1, 1}:
        marks |= {name for name, number in numbers.items() if number == -1}
    return marks | sentinels


def unlabelled_note(marks: Collection[str], count: int) -> str:
    return (
        f"{count:,} node(s) labelled {', '.join(map(repr, sorted(marks)))} are taken as unlabelled "
        "(--unlabelled names other marks, or none)"
    )


def encode_labels(
    labels: Any,
    classes: Any = None,
    unlabelled: Sequence[str] | None = None,
    task: str | None = None,
) -> Labels:
    """The labels of an array, where NaN, None, a blank and the ``unlabelled`` marks are unknown.

    The marks are -1 and the usual ones by default. With ``classes``, the labels are positions in
    it already. A 0/1 matrix has a column for each class, and a row of zeros is unknown.
    """
    labels = labels.toarray() if sp.issparse(labels) else _as_array(labels)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim not in (1, 2) or labels.dtype.kind not in "biufUSO":
        raise InputError(f"labels must have one row per node, not {labels.dtype} {labels.shape}.")
    if task is not None:
        require_choice("task", task, ("classification", "regression"))
    if task == "regression" or (task is None and classes is None and has_fractions(labels)):
        return number_labels(labels, unlabelled)
    if labels.ndim == 2:
        return encode_label_matrix(labels, classes)
    if classes is not None:
        if labels.size and not -1 <= labels.min() <= labels.max() < len(classes):
            raise InputError(f"With {len(classes)} classes, labels are -1 to {len(classes) - 1}.")
        return Labels(labels.astype(np.int32), np.asarray(classes))

    known = _is_known(labels, minus_one=unlabelled is not None)
    values = labels[known]
    release(labels)
    if values.dtype == object:
        values = np.array(values.tolist())
    if values.dtype.kind == "f" and np.all((np.abs(values) < 2**62) & (values == np.trunc(values))):
        values = values.astype(np.int64)  # whole numbers that NaN had made floats
    if values.dtype.kind == "i" and len(values) and 0 <= values.min() <= values.max() < 100_000:
        used = np.bincount(values) > 0  # counting is far quicker than sorting
        names, numbers = np.flatnonzero(used).astype(values.dtype), (used.cumsum() - 1)[values]
        written = [] if unlabelled is None else names.astype(str).tolist()
    else:
        names = np.unique(values)
        numbers = np.searchsorted(names, values)
        written = [n.decode("latin1") if isinstance(n, bytes) else str(n) for n in names.tolist()]
    notes: tuple[str, ...] = ()
    if marks := unlabelled_marks(written, unlabelled):
        is_class = np.array([name not in marks for name in written])
        names, numbers = names[is_class], np.where(is_class, is_class.cumsum() - 1, -1)[numbers]
        notes = (unlabelled_note(marks, int(np.sum(numbers < 0))),)
    codes = np.full(len(labels), -1, np.int32)
    codes[known] = numbers
    return Labels(codes, names, notes)


def has_fractions(labels: np.ndarray) -> bool:
    """Three different ones, so that a slip among numbered classes does not count."""
    if labels.ndim > 1 or labels.dtype.kind != "f":
        return False
    known = labels[np.isfinite(labels)]
    parts = known[known % 1 != 0]
    return bool(len(parts) and np.any((parts > parts.min()) & (parts < parts.max())))


def number_labels(labels: np.ndarray, unlabelled: Sequence[str] | None) -> Labels:
    """-1 or -999 stands for no label only if no other number is negative, or anywhere near it."""
    try:
        values = labels.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Regression needs numbers as labels: {error}.") from None
    if values.ndim > 1 or np.any(np.abs(values) > 1e100):
        raise InputError("Regression needs one finite number for each node, or NaN.")
    marks = [n for n in map(number_in, unlabelled or ()) if n is not None]
    if unlabelled is None and len(below := np.unique(values[values < 0])[:2].tolist()):
        is_apart = len(below) == 1 or below[0] < 5 * below[1]
        is_mark = _SENTINEL.fullmatch(f"{below[0]:g}") or below == [-1]
        marks = below[:1] if is_apart and is_mark else []
    values[marked := np.isin(values, marks)] = np.nan
    note = unlabelled_note([f"{n:g}" for n in marks], int(marked.sum()))
    return Labels(values, np.array(["value"]), (note,) * bool(marked.any()))


def is_no_label(text: str) -> bool:
    return text.casefold() in _NO_LABEL


def encode_label_matrix(
    labels: np.ndarray, classes: Any = None, zeros_are_known: bool = False
) -> Labels:
    """With ``zeros_are_known``, a row of zeros has none of several labels, and is not unknown."""
    names = np.arange(labels.shape[1]) if classes is None else np.asarray(classes)
    if len(names) != labels.shape[1] or not len(names):
        raise InputError(f"labels have {labels.shape[1]} columns for {len(names)} classes.")
    present, filled = labels == 1, _is_known(labels.ravel()).reshape(labels.shape)
    if np.any(~present & (labels != 0) & filled):
        raise InputError("A label matrix holds 0 and 1 only, with one column per class.")
    counts = present.sum(axis=1)
    if counts.max(initial=0) <= 1:
        return Labels(np.where(counts > 0, present.argmax(axis=1), -1).astype(np.int32), names)
    codes = present.astype(np.int8)
    codes[~filled.any(axis=1) if zeros_are_known else counts == 0] = -1
    return Labels(codes, names)


def _as_array(labels: Any) -> np.ndarray:
    try:
        array = np.asarray(labels)
    except ValueError:
        raise InputError("Give several labels per node as a 0/1 matrix.") from None
    # NumPy would turn the -1 or NaN in a list of names into text.
    if array.dtype.kind == "U" and not isinstance(labels, np.ndarray):
        return np.array(labels, object)
    return array


def _is_known(labels: np.ndarray, minus_one: bool = False) -> np.ndarray:
    if labels.dtype.kind in "biuf":
        return (labels == labels) & (minus_one or labels != -1)
    if labels.dtype.kind in "US":
        return np.char.str_len(np.char.strip(labels)) > 0
    return np.array([_is_label(value) and (minus_one or value != -1) for value in labels], bool)


def _is_label(value: object) -> bool:
    if isinstance(value, str):
        return bool(value.strip())
    if isinstance(value, list | tuple | set | np.ndarray):
        raise InputError(f"A label is {value!r}. Give several labels per node as a 0/1 matrix.")
    return isinstance(value, int | float | np.generic) and value == value
