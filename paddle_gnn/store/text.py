"""Strings in two arrays, as Arrow keeps them: UTF-8 bytes, and where each string begins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn.mapped import appending, gather, release

_AT_ONCE = 1 << 16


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

    def _run(self, rows: range) -> np.ndarray:
        import pyarrow as pa

        offsets = self.offsets[rows.start : rows.start + len(rows) + 1]
        cells = pa.LargeStringArray.from_buffers(
            len(rows), *map(pa.py_buffer, (offsets, self.text))
        )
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


def save_text(folder: Path, name: str, pieces: Iterable[Any]) -> None:
    """Write Arrow arrays of strings, or sequences of anything, as one `TextArray`."""
    import pyarrow as pa

    with (
        appending(folder / f"{name}_offsets.npy", np.int64) as add_offsets,
        appending(folder / f"{name}_text.npy", np.uint8) as add_text,
    ):
        add_offsets([written := 0])
        for piece in filter(len, pieces):
            cells = piece if isinstance(piece, pa.Array) else pa.array(map(str, piece), pa.string())
            cells = cells.cast(pa.large_string())
            _, offsets, text = cells.buffers()
            ends = np.frombuffer(offsets, np.int64, len(cells) + 1, 8 * cells.offset)
            add_offsets(ends[1:] - ends[0] + written)
            add_text(np.frombuffer(text, np.uint8)[ends[0] : ends[-1]])
            written += ends[-1] - ends[0]
