"""Float32 arrays that start on a cache line, and whose memory a training loop uses again."""

import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

_WORTH_KEEPING = 1 << 17
_spare: ContextVar[defaultdict[int, list[np.ndarray]] | None] = ContextVar("spare", default=None)

# glibc hands a freed block back to the system, to be faulted in again page by page, unless it has
# seen a larger one freed. This one is never touched, so it costs no memory.
np.empty(30 << 20, np.uint8)


def empty(rows: int, columns: int) -> np.ndarray:
    """Like ``np.empty``. Alignment saves a cache line on each gathered row of 16 k floats."""
    size = 4 * rows * columns
    if size < _WORTH_KEEPING:
        return np.empty((rows, columns), np.float32)
    size += -size % (1 << size.bit_length() - 4)  # sampled batches differ a little in size
    spare = _spare.get()
    memory = spare[size].pop() if spare and spare[size] else np.empty(size + 64, np.uint8)
    # Every later view refers to `array`, so it dies only when the memory is out of use.
    array = np.frombuffer(memory.data, np.float32, rows * columns, -memory.ctypes.data % 64)
    if spare is not None:
        weakref.finalize(array, spare[size].append, memory)
    return array.reshape(rows, columns)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view. One compiled form of a kernel then serves maps of files and arrays in memory."""
    (view := array.view()).flags.writeable = False
    return view


@contextmanager
def reusing_buffers() -> Iterator[None]:
    """Keep freed arrays for the next of their size: fresh pages cost more than filling them."""
    spare: defaultdict[int, list[np.ndarray]] = defaultdict(list)
    token = _spare.set(spare)
    try:
        yield
    finally:
        _spare.reset(token)
        for arrays in spare.values():
            arrays.clear()
