"""Arrays in files, read and written without their pages piling up in resident memory."""

import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from paddle_gnn.errors import InputError

WINDOW_BYTES = 1 << 25
# Touching one byte may map the whole huge page around it.
_HUGE_PAGE = 1 << 21
_SURELY_CACHED, _FEW_IN_A_WINDOW = 1 << 30, 500
_UNREADABLE = (ValueError, TypeError, SyntaxError, TokenError, OverflowError, FileNotFoundError)


def open_array(path: Path) -> np.ndarray:
    """A read-only memory map of a ``.npy`` file."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except _UNREADABLE as error:
        raise InputError(f"{path} is missing, cut short or not an array: {error}.") from error


def _map_under(array: Any) -> np.memmap | None:
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array if array.mode == "r" else None
        array = array.base
    return None


def release(*arrays: np.ndarray | None) -> None:
    """Hand the pages under these views of read-only maps back to the file cache."""
    for array in arrays:
        whole: Any = _map_under(array)
        if array is None or whole is None or not array.size or not hasattr(mmap, "MADV_DONTNEED"):
            continue
        start = array.ctypes.data - whole.ctypes.data
        span = sum((size - 1) * abs(step) for size, step in zip(array.shape, array.strides))
        first = max(start // _HUGE_PAGE - 1, 0) * _HUGE_PAGE
        whole.base.madvise(mmap.MADV_DONTNEED, first, start - first + span + 2 * _HUGE_PAGE)


def window_rows(array: np.ndarray) -> int:
    return max(WINDOW_BYTES * len(array) // max(array.nbytes, 1), 1)


def windows(array: np.ndarray) -> Iterator[np.ndarray]:
    """The rows in consecutive pieces, each released once the next is asked for."""
    array, step = np.asarray(array), window_rows(array)
    for start in range(0, len(array), step):
        yield array[start : start + step]
        release(array[start : start + step])


def resident(array: np.ndarray) -> np.ndarray:
    """A mapped array's copy in memory, whose larger pages make random reads faster."""
    if _map_under(array) is None:
        return array
    out, start = np.empty(array.shape, array.dtype), 0
    for window in windows(array):
        out[start : start + len(window)] = window
        start += len(window)
    return out


def fetch(*arrays: np.ndarray | None) -> None:
    """Bring the pages under these views of maps into the file cache, and wait for them."""
    for array in arrays:
        if array is not None and array.flags.c_contiguous and _map_under(array) is not None:
            array.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].sum()
            release(array)


def fetch_file(path: Path) -> None:
    fetch(np.memmap(path, np.uint8, "r"))


def _fetch_rows(array: np.ndarray, rows: np.ndarray) -> None:
    """Ask for the pages of these rows at once. A page fault would read far around each."""
    whole: Any = _map_under(array)
    if whole is not None and array.flags.c_contiguous and hasattr(mmap, "MADV_WILLNEED"):
        first = array.ctypes.data - whole.ctypes.data + whole.offset % mmap.ALLOCATIONGRANULARITY
        for start in (first + rows.astype(np.int64) * array.strides[0]).tolist():
            into = start % mmap.PAGESIZE
            whole.base.madvise(mmap.MADV_WILLNEED, start - into, into + array.strides[0])


def gather(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``array[rows]``, a window at a time."""
    array, step = np.asarray(array), window_rows(array)
    if len(rows) and not -len(array) <= rows.min() <= rows.max() < len(array):
        raise IndexError(f"rows {rows.min()} to {rows.max()} are not all among {len(array)}")
    if len(rows) and rows.min() < 0:
        rows = rows % len(array)
    order = np.argsort(rows) if np.any(rows[1:] < rows[:-1]) else None
    rows = rows if order is None else rows[order]
    out = np.empty((len(rows), *array.shape[1:]), array.dtype)
    cuts = np.unique([*rows.searchsorted(np.arange(0, len(array), step)), len(rows)])
    for start, stop in zip(cuts, cuts[1:]):
        if array.nbytes > _SURELY_CACHED and stop - start < _FEW_IN_A_WINDOW:
            _fetch_rows(array, rows[start:stop])
        out[slice(start, stop) if order is None else order[start:stop]] = array[rows[start:stop]]
        release(array[rows[start] : rows[stop - 1] + 1])
    return out


class Paged(np.ndarray):
    """A view of a map whose rows, picked by a slice or by numbers, leave nothing resident."""

    def __getitem__(self, key: Any) -> Any:
        plain = np.asarray(self)
        if self.nbytes > WINDOW_BYTES and _map_under(plain) is not None:
            if isinstance(key, np.ndarray) and key.ndim == 1 and key.dtype.kind in "iu":
                return gather(plain, key)
            if isinstance(key, slice) and (key.step or 1) > 0:
                if plain[key].nbytes > WINDOW_BYTES:
                    return plain[key].view(Paged)
                rows = plain[key].copy()
                release(plain[key])
                return rows
        return plain[key]

    def __array_wrap__(self, result: Any, context: Any = None, scalar: bool = False) -> Any:
        return np.asarray(result)[()]


def spill(blocks: Iterable[np.ndarray], folder: Path) -> np.ndarray:
    """The float32 ``blocks``, stacked in a nameless file that lasts as long as the array does."""
    with tempfile.TemporaryFile(dir=folder) as file:
        rows = columns = 0
        for block in blocks:
            file.write(np.ascontiguousarray(block, np.float32).data)
            rows, columns = rows + len(block), block.shape[1]
        file.flush()
        if not rows * columns:
            return np.empty((rows, columns), np.float32)
        return np.memmap(file, np.float32, "r", shape=(rows, columns)).view(Paged)


@contextmanager
def appending(path: Path, dtype: Any, row_shape: tuple[int, ...] = ()) -> Iterator[Any]:
    """Gives a function that adds rows to a new ``.npy`` file, which is on disk after the block."""
    rows = 0

    def write_header() -> None:
        # NumPy pads the header so that its length does not depend on the number of rows.
        fields = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (rows, *row_shape)}
        np.lib.format.write_array_header_1_0(file, fields)

    def append(block: Any) -> None:
        nonlocal rows
        file.write(np.ascontiguousarray(block, dtype).data)
        rows += len(block)

    with path.open("wb") as file:
        write_header()
        yield append
        file.seek(0)
        write_header()
        file.flush()
        os.fsync(file.fileno())


def save_array(path: Path, array: np.ndarray, dtype: Any = None) -> None:
    with appending(path, dtype or array.dtype, array.shape[1:]) as append:
        for rows in windows(array):
            append(rows)
