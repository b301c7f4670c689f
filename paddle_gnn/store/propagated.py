"""The propagated features of every node of a store, and scores that are made of them on demand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from paddle_gnn._runtime import buffers
from paddle_gnn._runtime.memory import require_memory
from paddle_gnn._runtime.threads import run_blocks, serial_blas
from paddle_gnn.propagation.blocks import Hop

_WIDEST_GAP = 2048  # rows; reading so many costs about as much as asking the disk again
_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class PropagatedRows:
    """``groups`` has the finished panels of each sum of hops; they stand side by side."""

    groups: Sequence[Sequence[Hop]]
    width: int

    @property
    def bounds(self) -> Sequence[int]:
        return self.groups[0][0].bounds

    def take(self, nodes: np.ndarray) -> np.ndarray:
        """The rows of sorted ``nodes``, of which none comes twice."""
        out = buffers.empty(len(nodes), self.width * len(self.groups))
        blocks = np.searchsorted(self.bounds, nodes, "right") - 1
        breaks = (np.diff(blocks) > 0) | (np.diff(nodes) > _WIDEST_GAP)

        def fill(start: int, stop: int) -> None:
            rows = nodes[start:stop] - self.bounds[block := int(blocks[start])]
            for panels, part in zip(self.groups, np.hsplit(out[start:stop], len(self.groups))):
                for panel in panels:
                    panel.read(block, part[:, panel.columns], rows)

        if len(nodes):
            run_blocks(fill, [0, *(np.flatnonzero(breaks) + 1).tolist(), len(nodes)])
        return out


@dataclass(frozen=True, eq=False, repr=False)
class Scores(np.lib.mixins.NDArrayOperatorsMixin):
    """A read-only array [N, C] whose rows are computed when they are picked, and never kept.

    Any other use, such as ``scores.argmax(1)``, makes the whole array in memory if there is room.
    ``known`` has some sorted nodes and their propagated rows, which saves a pass over all blocks.
    """

    rows: PropagatedRows
    head: Callable[[np.ndarray], np.ndarray]
    shape: tuple[int, int]
    known: tuple[np.ndarray, np.ndarray] | None = None
    ndim = 2
    dtype = np.dtype(np.float32)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def nbytes(self) -> int:
        return 4 * self.size

    def __repr__(self) -> str:
        return f"<{self.shape[0]:,} × {self.shape[1]:,} scores, computed as their rows are picked>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        job, remedy = f"Scoring {len(self):,} nodes at once", "Pick some of them at a time."
        require_memory(self.nbytes, job, remedy)
        return np.asarray(self[np.arange(len(self))], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(each is self for each in options.get("out", ())):
            raise ValueError("The scores are read-only.")
        arrays = (np.asarray(each) if isinstance(each, Scores) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)

    def __getitem__(self, key: Any) -> Any:
        if key is Ellipsis:
            return self
        if isinstance(key, tuple):
            rows = np.asarray(self[key[0]])
            is_paired = np.ndim(key[0]) and np.ndim(key[1])
            return rows[np.arange(len(rows)), key[1]] if is_paired else rows[..., key[1]]
        if isinstance(key, slice) and key == slice(None):
            return self
        nodes = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.asarray(key)
        nodes = np.flatnonzero(nodes) if nodes.dtype == bool else nodes.astype(np.int64, copy=False)
        if nodes.size and not -len(self) <= nodes.min() <= nodes.max() < len(self):
            raise IndexError(f"The rows are 0 to {len(self) - 1:,}.")
        if nodes.ndim == 1 and np.all(nodes[:1] >= 0) and np.all(nodes[1:] > nodes[:-1]):
            return self._of_sorted(nodes)
        distinct, places = np.unique(nodes % len(self), return_inverse=True)
        return self._of_sorted(distinct)[places.reshape(nodes.shape)]

    @serial_blas()
    def _of_sorted(self, nodes: np.ndarray) -> np.ndarray:
        step = 1 + _CELLS_AT_ONCE // self.shape[1]
        if 0 < len(nodes) <= step:
            return self.head(self._inputs(nodes))
        out = np.empty((len(nodes), self.shape[1]), np.float32)
        for start, stop in pairwise([*range(0, len(nodes), step), len(nodes)]):
            out[start:stop] = self.head(self._inputs(nodes[start:stop]))
        return out

    def _inputs(self, nodes: np.ndarray) -> np.ndarray:
        if self.known is not None:
            known, rows = self.known
            places = known.searchsorted(nodes)
            if np.array_equal(known.take(places, mode="clip"), nodes):
                return rows[places]
        return self.rows.take(nodes)
