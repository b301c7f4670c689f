"""MATLAB's .mat files. SciPy reads each array once its tags are checked: a wrong one crashes it."""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.memory import require_memory
from paddle_gnn.errors import InputError

_HEADER_BYTES = 128
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_ARRAY, _COMPRESSED = 14, 15
_PLAIN_CLASSES, _SPARSE = range(4, 16), 5
_COMPLEX = 0x800


def read_matlab(path: Path) -> dict[str, Any]:
    """Numbers, text and sparse matrices by name. A cell or a struct comes as an empty array."""
    from scipy.io import matlab

    def load(data: bytes) -> dict[str, Any]:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)  # an index that is not a number
            stored = matlab.loadmat(io.BytesIO(data))
        return {name: array for name, array in stored.items() if not name.startswith("__")}

    data = path.read_bytes()
    version = matlab.matfile_version(io.BytesIO(data))[0]
    if version == 2:
        raise InputError(f"{path} is in MATLAB's format 7.3. Save it with -v7.")
    if version == 0:  # format 4 has no tags
        return load(data)
    header = data[:_HEADER_BYTES]
    order = "<" if header.endswith(b"IM") else ">"
    arrays: dict[str, Any] = {}
    for kind, body in _elements(memoryview(data)[_HEADER_BYTES:], order):
        if kind == _COMPRESSED:
            size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(body[:4096], 8))[1]
            require_memory(3 * size, f"Reading {path.name}", "Save its arrays as .npy files.")
            unpacker = zlib.decompressobj()
            [(kind, body)] = _elements(memoryview(unpacker.decompress(body, size + 16)), order)
            if not unpacker.eof:
                raise ValueError("an array is longer or shorter than it says")
        kinds, parts = zip(*_elements(body, order))
        flags, _ = struct.unpack(f"{order}II", parts[0])
        if flags & 0xFF not in _PLAIN_CLASSES:
            arrays[bytes(parts[2]).decode("latin1")] = np.empty(0, object)
            continue
        # Flags, shape, name and values; a sparse matrix also has rows and pointers.
        expected = 4 + 2 * (flags & 0xFF == _SPARSE) + bool(flags & _COMPLEX)
        if kind != _ARRAY or len(parts) != expected or not _PLAIN_TYPES.issuperset(kinds):
            raise ValueError("an array has a part of an unknown type")
        arrays |= load(b"".join([header, struct.pack(f"{order}II", kind, len(body)), body]))
    return arrays


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and the bytes of each. One of up to four bytes lies inside its own tag."""
    while len(data):
        kind, size = struct.unpack_from(f"{order}II", data)
        if kind >> 16:
            yield kind & 0xFFFF, data[4 : 4 + (kind >> 16)]
            data = data[8:]
        elif size > len(data) - 8:
            raise ValueError("it is cut short")
        else:
            yield kind, data[8 : 8 + size]
            data = data[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]
