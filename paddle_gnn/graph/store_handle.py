"""What a graph on disk knows of its folder, and the limits within which it is worked on."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.budget import require_spare, spare_memory
from paddle_gnn._runtime.environment import writable_cache
from paddle_gnn._runtime.mapped import release


@dataclass(frozen=True, eq=False)
class Store:
    """``graph.store``. As a path, it is the store's folder.

    Attributes:
        fingerprint: changes whenever an array's file does.
        arrays: every memory map, by name.
        inputs: the adjacency, features and text columns that were opened.
        reopen: opens it again, as in another process.
        memory: the most resident memory for this process, in bytes; None takes what is available.
        scheduler: the address of a Dask scheduler, or a ``Client``.
        scratch: where blocks are kept, if not in the store.
    """

    folder: Path
    fingerprint: str
    arrays: dict[str, np.ndarray]
    inputs: tuple[Any, ...]
    reopen: Callable[[], Any]
    memory: int | None = None
    scheduler: Any = None
    scratch: Path | None = None

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    def describes(self, graph: Any) -> bool:
        """Whether the graph's edges and columns are still those of the files."""
        own = (graph.adjacency, graph.features, graph.text_columns)
        return all(ours is stored for ours, stored in zip(own, self.inputs))

    def spare_memory(self) -> int:
        self.release()
        return spare_memory(self.memory)

    def require_memory(self, needed: int, job: str, remedy: str = "") -> int:
        self.release()
        return require_spare(needed, self.memory, job, remedy)

    def budget_only(self) -> "Store | None":
        """For a graph that is worked on whole: it keeps the budget, and never takes to blocks."""
        return None if self.memory is None else replace(self, inputs=(None,))

    def release(self) -> None:
        release(*self.arrays.values())

    def cache(self) -> Path:
        """Where blocks go: ``scratch``, the store, or the user's cache if that is read-only."""
        if self.scratch is not None:
            return self.scratch / "paddle_gnn-blocks"
        if os.access(self.folder, os.W_OK):
            return self.folder / "cache"
        return writable_cache("paddle_gnn/blocks")
