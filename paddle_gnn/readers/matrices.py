"""Arrays from .npy, .npz, .mat, Matrix Market and JSON files. No pickle is ever loaded."""

import itertools
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.memory import require_memory
from paddle_gnn.readers import decoding, names
from paddle_gnn.readers.options import ReadOptions

ARRAY_FILES = (".npy", ".npz", ".mat", ".mtx")
FEATURE_FILES = (*ARRAY_FILES, ".json", ".emb", ".vec", ".embeddings")
PICKLE_FILES = (".pt", ".pth", ".pkl", ".pickle", ".gpickle")
TOO_LARGE = "Write it to disk first with `paddle-gnn convert`, which works in bounded memory."
_WIDEST = 50_000_000
_CSR_PARTS = ("data", "indices", "indptr", "shape")


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError, IndexError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise InputError(
                f"{path} is not plain arrays. It may hold a pickle, which could run any code and "
                "is never loaded. Save numbers or text with numpy.save, not Python objects."
            ) from None
        raise InputError(f"{path} is damaged or is not what its name says: {error}") from error


def pickle_error(path: Path) -> InputError:
    return InputError(
        f"{path} is a pickle, which could run any code and is never loaded. If you trust it, open "
        "it in Python, and give its graph to pg.load or save its arrays with numpy.savez."
    )


def read_arrays(path: Path) -> dict[str, Any]:
    """The arrays in a file by name, with the parts of a sparse matrix put together.

    A pickled one is None. A .npy file is mapped, not read.
    """
    suffix = decoding.format_suffix(path)
    with _explaining(path):
        if suffix == ".npy":
            return {path.stem: np.load(path, mmap_mode="r")}
        if suffix == ".npz":
            return _read_npz(path)
        from scipy import io

        if suffix == ".mtx":
            return {path.stem: io.mmread(path)}
        try:
            stored = io.loadmat(path, appendmat=False)
        except (NotImplementedError, io.matlab.MatReadError, OSError) as error:
            raise InputError(f"{path} cannot be read ({error}). Save it with -v7.") from error
        return {name: array for name, array in stored.items() if not name.startswith("__")}


def _read_npz(path: Path) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
        assert archive.zip is not None
        size = sum(member.file_size for member in archive.zip.infolist())
        require_memory(2 * size, f"Reading {path.name}", "Save its arrays as .npy files.")
        if "format" in archive and "data" in archive:
            return {path.stem: _checked(sp.load_npz(path))}
        for name in archive:
            try:
                arrays[name] = archive[name]
            except ValueError as error:
                if "pickle" not in str(error):
                    raise
                arrays[name] = None
    for prefix in [name.removesuffix("indptr") for name in arrays if name.endswith("indptr")]:
        if all(prefix + part in arrays for part in _CSR_PARTS):
            data, indices, indptr, shape = (arrays.pop(prefix + part) for part in _CSR_PARTS)
            matrix = sp.csr_array((data, indices, indptr), shape=tuple(shape))
            arrays[prefix.rstrip("_.") or path.stem] = _checked(matrix)
    return arrays


def _checked(matrix: Any) -> Any:
    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy's kernels trust the indices
    return matrix


def require_plain(arrays: Mapping[str, Any], name: str, origin: object) -> Any:
    if arrays[name] is None:
        raise InputError(
            f"{origin}: {name!r} is a pickle, which could run any code and is never loaded. "
            "Save it as an array of numbers or of text."
        )
    return arrays[name]


def read_matrix(path: Path, likely_names: tuple[str, ...]) -> Any:
    """The only array in a file, or the one with a likely name."""
    arrays = read_arrays(path)
    keys = list(arrays)
    found = [0] if len(keys) == 1 else names.matching(keys, likely_names)
    if not found:
        raise InputError(f"{path} holds {names.listed(keys)}. Save the one to use by itself.")
    return require_plain(arrays, keys[found[0]], path)


def is_json(source: Any) -> bool:
    return isinstance(source, Path) and decoding.format_suffix(source) == ".json"


def read_features(
    source: Any, options: ReadOptions, notes: list[str]
) -> tuple[Any, list[str] | None]:
    """A matrix and any ids of its rows; or None twice, where ``source`` is a table or nothing."""
    ids = None
    if is_json(source):
        matrix, ids = _read_json(source, options, notes)
    elif isinstance(source, Path) and decoding.format_suffix(source) in ARRAY_FILES:
        matrix = read_matrix(source, names.FEATURE_ARRAYS)
    elif isinstance(source, np.ndarray | list) or sp.issparse(source):
        matrix = source
    else:
        return None, None
    matrix = sp.csr_array(matrix) if sp.issparse(matrix) else np.asarray(matrix)
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"Features are numbers of shape [N, F], not {matrix.dtype} of shape {matrix.shape}."
        )
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix, ids


def _read_json(path: Path, options: ReadOptions, notes: list[str]) -> tuple[Any, list[str] | None]:
    """For each node, the numbers of the features that it has; or all its values."""
    form = 'It should look like {"id": [3, 17], ...}, with a list of numbers for each node.'

    def without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        by_id = dict(pairs)
        for node, row in pairs if len(by_id) < len(pairs) else ():
            if row != by_id[node]:
                raise InputError(f"{path} has the id {node!r} twice, with different features.")
        return by_id

    try:
        text = decoding.read_text(path, options.encoding, notes)
        stored = json.loads(text, object_pairs_hook=without_conflicts)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not JSON: {error}. {form}") from error
    ids = list(stored) if isinstance(stored, dict) else None
    rows = [row or [] for row in stored.values()] if ids else stored
    if not rows or not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        raise InputError(f"{path} does not hold features. {form}")
    lengths = np.array([len(row) for row in rows])
    try:
        values = np.array(list(itertools.chain.from_iterable(rows)), np.float64).reshape(
            lengths.sum()
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: {error}. {form}") from error
    is_index = (values >= 0) & (values == np.floor(values)) & (values < _WIDEST)
    if lengths.min() == lengths.max() > 0:
        dense = values.reshape(len(rows), -1)
        repeating = (np.diff(np.sort(dense), axis=1) == 0).any(axis=1)
        if not is_index.all() or repeating.mean() > 0.25:
            notes.append(
                f"{path.name}: each list is taken as the values of {lengths[0]:,} features"
            )
            return dense, ids
    if not is_index.all():
        row = int(np.searchsorted(lengths.cumsum(), is_index.argmin(), "right"))
        raise InputError(
            f"{path}: node {ids[row] if ids else row!r} has {values[is_index.argmin()]:g}. Lists "
            f"of different lengths hold feature numbers: whole, from 0 to {_WIDEST:,}."
        )
    indptr = np.concatenate([[0], lengths.cumsum()])
    shape = (len(rows), int(values.max(initial=-1)) + 1)
    matrix = sp.csr_array(
        (np.ones(len(values), np.float32), values.astype(np.int32), indptr), shape
    )
    matrix.sum_duplicates()
    matrix.data[:] = 1
    notes.append(f"{path.name}: each list is taken as the numbers of the features that a node has")
    return matrix, ids
