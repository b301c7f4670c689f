"""Strings in two arrays, as Arrow keeps them: UTF-8 bytes, and where each string begins."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.mapped import appending, gather, release, save_array
from paddle_gnn.graph.builder import TextSink

_AT_ONCE = 1 << 16
_HELD_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class TextArray:
    """Indexed like a NumPy array of objects, but only the strings asked for are ever made."""

    offsets: np.ndarray
    text: np.ndarray
    dtype = np.dtype(object)
    ndim = 1

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            span = range(len(self))[key]
            return self._run(span) if span.step == 1 else self[np.array(span, np.int64)]
        key = np.asarray(key)
        rows = np.flatnonzero(key) if key.dtype == bool else key.ravel().astype(np.int64)
        starts, stops = gather(self.offsets[:-1], rows), gather(self.offsets[1:], rows)
        found = [self.text[start:stop].tobytes().decode() for start, stop in zip(starts, stops)]
        release(self.text)
        return np.array(found, object).reshape(-1 if key.dtype == bool else key.shape)[()]

    def as_arrow(self) -> Any:
        import pyarrow as pa

        buffers = map(pa.py_buffer, (self.offsets, self.text))
        return pa.LargeStringArray.from_buffers(len(self), *buffers)

    def _run(self, rows: range) -> np.ndarray:
        offsets = self.offsets[rows.start : rows.start + len(rows) + 1]
        cells = TextArray(offsets, self.text).as_arrow()
        cells.validate(full=True)
        found = cells.to_numpy(zero_copy_only=False)
        release(self.text[offsets[0] : offsets[-1]], offsets)
        return found

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _AT_ONCE):
            yield from self[start : start + _AT_ONCE]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def tolist(self) -> list[str]:
        return list(self)


class TextSpool(TextSink):
    """Holds few strings in memory, and sends many to two files whose names begin with ``path``."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._files = path.with_suffix(".offsets"), path.with_suffix(".text")
        self._held = self._written = 0

    def append(self, strings: Any) -> None:
        super().append(strings)
        self._held += strings.nbytes
        if self._held > _HELD_BYTES:
            self._flush()

    def _flush(self) -> None:
        with self._files[0].open("ab") as offsets, self._files[1].open("ab") as text:
            offsets.write(bytes(0 if offsets.tell() else 8))
            for ends, content in map(_ends_and_bytes, filter(len, self.pieces)):
                offsets.write((ends + self._written).data)
                self._written += text.write(content.data)
        self.pieces, self._held = [], 0

    def finish(self) -> Any:
        if not self._written:
            return super().finish()
        self._flush()
        kinds = (np.int64, np.uint8)
        return TextArray(*(np.asarray(np.memmap(f, k, "r")) for f, k in zip(self._files, kinds)))


def _ends_and_bytes(strings: Any) -> tuple[np.ndarray, np.ndarray]:
    cells = strings.cast("large_string")
    _, offsets, text = cells.buffers()
    ends = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
    return ends[1:] - ends[0], np.frombuffer(text, np.uint8)[ends[0] : ends[-1]]


def save_text(folder: Path, name: str, strings: Any) -> None:
    """Write an array of anything as a `TextArray`."""
    import pyarrow as pa

    files = folder / f"{name}_offsets.npy", folder / f"{name}_text.npy"
    if isinstance(strings, TextArray):
        save_array(files[0], strings.offsets)
        save_array(files[1], strings.text)
        return
    with appending(files[0], np.int64) as add_offsets, appending(files[1], np.uint8) as add_text:
        add_offsets([written := 0])
        for start in range(0, len(strings), _AT_ONCE):
            piece = strings[start : start + _AT_ONCE]
            piece = piece.astype(str) if piece.dtype.kind == "S" else piece
            ends, content = _ends_and_bytes(pa.array(map(str, piece), pa.large_string()))
            add_offsets(ends + written)
            add_text(content)
            written += len(content)
