"""Arrays from .npy, .npz, .mat, Matrix Market and word2vec files. No pickle is ever loaded."""

import codecs
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.limits import MOST_FEATURES, require_mentioned, require_within
from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.errors import InputError
from paddle_gnn.io.formats import decoding, names
from paddle_gnn.io.formats.json_files import read_json_features
from paddle_gnn.io.formats.matlab import read_matlab
from paddle_gnn.io.formats.options import ReadOptions

ARRAY_FILES = (".npy", ".npz", ".mat", ".mtx")
_VECTOR_FILES = (".emb", ".vec", ".embeddings")
FEATURE_FILES = (*ARRAY_FILES, *_VECTOR_FILES, ".json")
PICKLE_FILES = (".pt", ".pth", ".pkl", ".pickle", ".gpickle")
_NUMERALS = b"0123456789+-.eE \t\r\n" + b"nan NaN inf Infinity"
_CSR_PARTS = ("data", "indices", "indptr", "shape")


def pickle_error(path: Path) -> InputError:
    return InputError(
        f"{path} may hold a pickle, which could run any code and is never loaded. If you trust "
        "it, open it in Python, and give its graph to pg.load or its arrays to numpy.savez."
    )


def read_arrays(path: Path) -> dict[str, Any]:
    """The arrays in a file by name, with the parts of a sparse matrix put together.

    A pickled one is None. A .npy file is mapped, not read.
    """
    suffix = decoding.format_suffix(path)
    if suffix in PICKLE_FILES:
        raise pickle_error(path)
    read = {".npy": _read_npy, ".npz": _read_npz, ".mtx": _read_mtx, ".mat": read_matlab}[suffix]
    with decoding.parsing(path, "is damaged or is not what its name says"):
        try:
            return {name: checked(array, path) for name, array in read(path).items()}
        except ValueError as error:
            if not isinstance(error, InputError) and _is_about_pickle(error):
                raise pickle_error(path) from None
            raise


def _is_about_pickle(error: ValueError) -> bool:
    return "pickle" in str(error) or "Python objects" in str(error)


def checked(array: Any, path: Path) -> Any:
    """The array, if its shape is borne out, with the repeated entries of a sparse one added up."""
    if not sp.issparse(array):
        if isinstance(array, np.ndarray) and not array.nbytes:
            require_mentioned(max(array.shape, default=0), 0, path)
        return array
    rows, columns = array.shape
    if columns != rows:
        require_within(columns, MOST_FEATURES, "columns", path)
    if hasattr(array, "check_format"):
        array.check_format()  # SciPy's kernels trust the indices
        if np.any(array.indptr[1:] < array.indptr[:-1]):  # which it skips if the last is 0
            raise ValueError("its row pointers are out of order")
    require_mentioned(rows, 2 * array.nnz, path)
    array = array if array.format == "csc" else array.tocsr()
    array.sum_duplicates()
    return array


def _read_npy(path: Path) -> dict[str, Any]:
    array = np.load(path, mmap_mode="r")
    return {path.stem: array} if isinstance(array, np.ndarray) else _read_npz(path)


def _read_mtx(path: Path) -> dict[str, Any]:
    from scipy.io import mminfo, mmread

    decoding.require_modest(path)
    with decoding.open_bytes(path) as stream:
        data = stream.read().removeprefix(codecs.BOM_UTF8)
    data += b"" if data.endswith(b"\n") else b"\n"
    # SciPy's parser reads 1,5 as 1, and crashes on a NUL or on a last line that has no end.
    remarks = re.match(rb"(\s*%[^\n\0]*)*", data)
    assert remarks
    stray = data.translate(None, _NUMERALS)[len(remarks[0].translate(None, _NUMERALS)) :]
    if stray:
        raise ValueError(f"it has {stray[:1].decode('latin1')!r} among its numbers")
    rows, columns, entries, _, _, symmetry = mminfo(io.BytesIO(data))
    if entries > 2 * len(data) or (symmetry != "general" and rows != columns):
        raise ValueError(
            f"it is no {symmetry} {rows:,} x {columns:,} matrix of {entries:,} entries"
        )
    return {path.stem: mmread(io.BytesIO(data))}


def _read_npz(path: Path) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
        assert archive.zip is not None
        size = sum(member.file_size for member in archive.zip.infolist())
        require_memory(2 * size, f"Reading {path.name}", "Save its arrays as .npy files.")
        if "format" in archive and "data" in archive:
            return {path.stem: sp.load_npz(path)}
        for name in archive:
            try:
                arrays[name] = archive[name]
            except ValueError as error:
                if not _is_about_pickle(error):
                    raise
                arrays[name] = None
    for prefix in [name.removesuffix("indptr") for name in arrays if name.endswith("indptr")]:
        if all(prefix + part in arrays for part in _CSR_PARTS):
            data, indices, indptr, shape = (arrays.pop(prefix + part) for part in _CSR_PARTS)
            matrix = sp.csr_array((data, indices, indptr), shape=tuple(shape))
            arrays[prefix.rstrip("_.") or path.stem] = matrix
    return arrays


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


def read_features(
    source: Any, options: ReadOptions, notes: list[str]
) -> tuple[Any, list[str] | None]:
    """A matrix and any ids of its rows; or None twice, where ``source`` is a table or nothing."""
    ids = None
    suffix = decoding.format_suffix(source) if isinstance(source, Path) else None
    if suffix == ".json":
        matrix, ids = read_json_features(source, options, notes)
    elif suffix in _VECTOR_FILES:
        matrix, ids = _read_vectors(source, options, notes)
    elif suffix in ARRAY_FILES + PICKLE_FILES:
        matrix = read_matrix(source, names.FEATURE_ARRAYS)
    elif isinstance(source, np.ndarray | list) or sp.issparse(source):
        matrix = source
    else:
        return None, None
    try:
        matrix = sp.csr_array(matrix) if sp.issparse(matrix) else np.asarray(matrix)
    except ValueError:
        raise InputError(
            "The rows of the features differ in length. Give each F numbers."
        ) from None
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"Features are numbers of shape [N, F], not {matrix.dtype} of shape {matrix.shape}."
        )
    return matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix, ids


def _read_vectors(path: Path, options: ReadOptions, notes: list[str]) -> tuple[Any, list[str]]:
    """word2vec's text: a line ``N D``, and then for each node its id and D numbers."""
    vectors: dict[str, np.ndarray] = {}
    with decoding.parsing(path, "is not word2vec's text, with a first line 'N D'"):
        rows = map(re.compile(r"[^ \t]+").findall, decoding.filled_lines(path, options, notes))
        count, width = map(int, next(rows, []))
        require_within(width, MOST_FEATURES, "features", path)
        for id, *values in rows:
            if len(values) != width or id in vectors:
                fault = "twice" if id in vectors else f"with {len(values):,} numbers"
                raise InputError(
                    f"{path} has {id[:60]!r} {fault}. Give each id one line, with the {width:,} "
                    "numbers that the first line announces."
                )
            vectors[id] = np.array(values, np.float64)
        if len(vectors) != count:
            raise InputError(
                f"{path} announces {count:,} vectors but has {len(vectors):,}. Copy it again."
            )
        vectors.pop("</s>", None)  # word2vec's own word for the end of a walk
        return np.stack(list(vectors.values())), list(vectors)
