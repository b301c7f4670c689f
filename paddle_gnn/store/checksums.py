"""Checking a store's arrays as fast as they can be read, since the kernels trust their indices."""

import hashlib
from typing import NamedTuple

import numpy as np

from paddle_gnn._runtime.mapped import release
from paddle_gnn._runtime.threads import run_blocks

_BLOCK_BYTES = 1 << 23


class Survey(NamedTuple):
    """``largest`` takes integers as unsigned, so that a negative one is out of any range."""

    checksum: str
    largest: int
    ascending: bool


def survey(array: np.ndarray, offset: int = 0, order: bool = False) -> Survey:
    """One pass over an array. ``offset`` is added for ``largest``, and ``order`` asks for that."""
    flat = np.asarray(array).reshape(-1)
    step = _BLOCK_BYTES // flat.itemsize

    def job(start: int, stop: int) -> tuple[int, int, bool]:
        block = flat[start:stop]
        content = block.view(np.uint8)
        words = len(content) // 8 * 8
        total = int(content[:words].view("<u8").sum()) + int.from_bytes(content[words:], "little")
        largest = (block + offset if offset else block).view(f"u{flat.itemsize}").max(initial=0)
        joined = flat[start : stop + 1]
        ascending = not order or bool(np.all(joined[:-1] <= joined[1:]))
        release(joined)
        return total % 2**64, int(largest), ascending

    sums, largest, ascending = zip(*run_blocks(job, [*range(0, len(flat) or 1, step), len(flat)]))
    checksum = hashlib.sha256(np.array(sums, "<u8").tobytes()).hexdigest()[:16]
    return Survey(checksum, max(largest), all(ascending))
