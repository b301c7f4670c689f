"""A folder of Planetoid files (``ind.NAME.x`` and so on), with its public split.

The files are pickles. They are read with an allow-list that holds only what arrays, lists and
dictionaries need, so no code in them can run.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from paddle_gnn._runtime.limits import MOST_COLUMNS, require_mentioned, require_within
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.labels import encode_labels
from paddle_gnn.io.formats.decoding import most_unpacked, parsing
from paddle_gnn.io.formats.matrices import checked

Part = TypeVar("Part")

SUFFIXES = ("y", "tx", "ty", "allx", "ally", "graph", "test.index")
_VALIDATION_NODES = 500


def is_planetoid_folder(folder: Path) -> bool:
    return folder.is_dir() and bool(_dataset_names(folder))


def read_planetoid(folder: Path) -> Graph:
    """Raw features, and labels with a row of zeros as unknown."""
    names = _dataset_names(folder)
    if len(names) != 1:
        raise InputError(
            f"{folder} holds {len(names)} Planetoid data sets ({', '.join(names) or 'none'}). "
            "Give a folder with the ind.NAME.* files of one."
        )
    paths = {suffix: folder / f"ind.{names[0]}.{suffix}" for suffix in SUFFIXES}
    if missing := [path.name for path in paths.values() if not path.is_file()]:
        raise InputError(f"{folder} lacks {', '.join(missing)}. Put every Planetoid file there.")

    allx, tx, y, ally, ty = (_read(paths[s], _matrix) for s in ("allx", "tx", "y", "ally", "ty"))
    edges, listed_nodes = _read(paths["graph"], _edges)
    test = _read(paths["test.index"], _node_numbers)
    num_known, num_train = allx.shape[0], y.shape[0]
    # Row i of tx and ty is node test[i]. Nodes between them have neither features nor a label.
    nodes = np.concatenate([np.arange(num_known), test], dtype=np.int32)
    if (
        (ally.shape[0], tx.shape[0], ty.shape[0]) != (num_known, len(test), len(test))
        or (allx.shape[1], ally.shape[1]) != (tx.shape[1], ty.shape[1])
        or len(np.unique(nodes[nodes >= 0])) != len(nodes)
    ):
        raise InputError(
            f"The Planetoid files in {folder} do not belong together: allx is {allx.shape}, ally "
            f"{ally.shape}, tx {tx.shape} and ty {ty.shape}, and test.index must list one new "
            f"node per row of tx (it has {len(test):,} lines). Fetch them again."
        )
    num_nodes = max(int(nodes.max(initial=-1)) + 1, listed_nodes)
    require_mentioned(num_nodes, len(nodes) + edges.size, folder)
    require_within(ally.shape[1], MOST_COLUMNS, "classes", folder)

    def in_node_order(known: sp.csr_array, tested: sp.csr_array) -> sp.csr_array:
        rows = sp.coo_array(sp.vstack([known, tested]))
        return sp.csr_array((rows.data, (nodes[rows.row], rows.col)), (num_nodes, rows.shape[1]))

    labels, classes, _ = encode_labels(in_node_order(ally, ty))
    return Graph.from_arrays(
        edges,
        in_node_order(allx, tx),
        labels,
        classes=classes,
        train=np.arange(num_train),
        val=np.arange(num_train, min(num_train + _VALIDATION_NODES, num_known)),
        test=test,
        name=names[0],
        split_name="public",
    )


def _dataset_names(folder: Path) -> list[str]:
    files = ((path.name, suffix) for suffix in SUFFIXES for path in folder.glob(f"ind.*.{suffix}"))
    return sorted({name.removeprefix("ind.").removesuffix(f".{suffix}") for name, suffix in files})


def _read(path: Path, parse: Callable[[Path], Part]) -> Part:
    with parsing(path, "is not a Planetoid file"):
        return parse(path)


def _node_numbers(path: Path) -> np.ndarray:
    return np.array(path.read_text("utf-8-sig").split(), np.int32)


def _matrix(path: Path) -> sp.csr_array:
    stored = _unpickle(path)
    if isinstance(stored, _Array):
        return checked(sp.csr_array(checked(stored.array, path), dtype=np.float32), path)
    parts = tuple(getattr(stored, name).array for name in ("data", "indices", "indptr"))
    return checked(sp.csr_array(parts, vars(stored)["_shape"]), path)


def _edges(path: Path) -> tuple[np.ndarray, int]:
    neighbours = _unpickle(path)
    lists = [getattr(row, "array", row) for row in neighbours.values()]
    counts = np.fromiter(map(len, lists), np.int64)
    # A pickle can name one list many times.
    require_within(int(counts.sum()), most_unpacked(path), "edges", path)
    sources = np.fromiter(neighbours, np.int64)
    targets = np.fromiter(chain.from_iterable(lists), np.int64)
    return np.column_stack([sources.repeat(counts), targets]), int(sources.max(initial=-1)) + 1


class _SparseParts:
    """Receives a pickled CSR matrix's attributes, whichever SciPy wrote them."""


class _Dtype:
    """NumPy's own would take any flags from the file, even that its bytes are pointers."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "biuf":
            raise ValueError(f"it holds an array of {self.dtype}, not of numbers")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, data: Any, kind: _Dtype, shape: Any, order: Any) -> None:
        data = data.encode("latin1") if isinstance(data, str) else data  # from Python 2
        self.array = np.frombuffer(data, kind.dtype).reshape(shape, order=order).copy()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, kind, is_fortran, data = state[-4:]
        _Array.__init__(self, data, kind, shape, "F" if is_fortran else "C")


_ALLOWED: dict[str, Any] = {
    "__builtin__.list": list,
    "builtins.list": list,
    "collections.defaultdict": defaultdict,
    "_codecs.encode": lambda text, _: text.encode("latin1"),
    "__builtin__.bytes": lambda: b"",
    "numpy.dtype": _Dtype,
    "numpy.ndarray": None,  # only ever an argument of _reconstruct
    "numpy.core.multiarray._reconstruct": lambda *_: object.__new__(_Array),
    "numpy.core.multiarray.scalar": lambda kind, data: _Array(data, kind, 1, "C").array[0],
    "numpy.core.numeric._frombuffer": _Array,
    "scipy.sparse.csr.csr_matrix": _SparseParts,
    "scipy.sparse.csr.csr_array": _SparseParts,
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # NumPy and SciPy have since made these modules private.
        known_as = f"{module.replace('._', '.')}.{name}"
        if known_as not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which was refused")
        return _ALLOWED[known_as]


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return _DataUnpickler(file, encoding="latin1").load()
