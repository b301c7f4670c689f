"""The forms in which a graph holds what it knows of its nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.limits import MOST_FEATURES, require_within
from paddle_gnn.errors import InputError
from paddle_gnn.graph.precision import float_type

Matrix: TypeAlias = np.ndarray | sp.csr_array


class TextColumn(NamedTuple):
    """A column of text: node ``i`` has ``values[codes[i]]``, or an empty cell where it is -1."""

    codes: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class DenseRows:
    """A dense matrix that may not fit in memory. ``rows(start, stop)`` makes a block of it."""

    shape: tuple[int, int]
    dtype: Any
    rows: Callable[[int, int], np.ndarray]


def checked_features(features: Any) -> DenseRows | sp.csr_array:
    """A user's matrix as floats. Nothing dense is copied yet, since it may be a map of a file."""
    try:
        if sp.issparse(features):
            require_within(features.shape[-1], MOST_FEATURES, "columns", "The feature matrix")
            matrix = sp.csr_array(features)
            matrix.check_format()  # the kernels trust its indices
            with np.errstate(over="ignore"):  # a model names the infinite cell
                matrix = matrix.astype(float_type(matrix), copy=False)
            if not matrix.has_canonical_format:
                matrix = matrix.copy()
                matrix.sum_duplicates()
            return matrix
        array = np.asarray(features)
        array = array if array.dtype.kind in "biuf" else array.astype(np.float64)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be a matrix of numbers: {error}.") from error
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2:
        raise InputError(f"features must have shape [N, F], not {list(array.shape)}.")
    require_within(array.shape[1], MOST_FEATURES, "columns", "The feature matrix")
    return DenseRows(array.shape, float_type(array), lambda start, stop: array[start:stop])
