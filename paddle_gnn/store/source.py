"""A store's encoded features, read a block at a time, here or on another machine."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from paddle_gnn._runtime.mapped import fetch
from paddle_gnn.errors import InputError
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.kind import Rows
from paddle_gnn.graph import Graph
from paddle_gnn.graph.adjacency import Adjacency
from paddle_gnn.propagation.blocks import Term
from paddle_gnn.propagation.dense import DenseMap
from paddle_gnn.propagation.diffusion import Features
from paddle_gnn.store.opening import open_store

_PIECES = 8


@dataclass(frozen=True, eq=False)
class StoredFeatures:
    """The `blocks.Source` of a store. It travels as a path, which a worker opens for itself."""

    graph: Graph
    encoder: Encoder
    read: Callable[[Rows], Features]
    weight_unit: float = 1

    @property
    def adjacency(self) -> Adjacency:
        return self.graph.adjacency

    def project(self, rows: slice, term: Term, columns: slice, out: np.ndarray) -> None:
        # Joining dense numbers to other kinds passes through sparse forms many times their size.
        joins = len(self.encoder.parts) > 1 and isinstance(self.graph.features, np.ndarray)
        pieces = _PIECES if joins else 1
        step = max(-(-len(out) // pieces), 1)
        for start in range(0, len(out), step):
            piece = slice(rows.start + start, min(rows.start + start + step, rows.stop))
            self._project(piece, term, columns, out[start : start + step])

    def fetch(self, rows: slice) -> None:
        if isinstance(self.graph.features, np.ndarray):
            fetch(self.graph.features[rows])

    def _project(self, rows: slice, term: Term, columns: slice, out: np.ndarray) -> None:
        features = self.read(rows)
        if isinstance(features, DenseMap) and isinstance(term, np.ndarray):
            out[:] = features.multiply(np.ascontiguousarray(term[:, columns]))
        elif isinstance(features, DenseMap):
            np.multiply(features.matrix[:, columns], np.float32(term or 0), out)
        elif isinstance(term, np.ndarray):
            features.multiply(term[:, columns], out)
        else:
            np.multiply(features.to_scipy()[:, columns].toarray(), np.float32(term or 0), out)

    def __reduce__(self) -> tuple[Any, ...]:
        store = self.graph.on_disk
        return _Remote, (store.folder, store.fingerprint, self.encoder, self.weight_unit)


class _Remote:
    """Opens the store on first use, since Dask's scheduler unpickles tasks too."""

    def __init__(
        self, folder: Path, fingerprint: str, encoder: Encoder, weight_unit: float
    ) -> None:
        self._recipe, self.weight_unit = (folder, fingerprint, encoder), weight_unit
        self._opened: StoredFeatures | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Remote, (*self._recipe, self.weight_unit)

    def __getattr__(self, name: str) -> Any:
        if name not in ("adjacency", "project", "fetch"):
            raise AttributeError(name)
        if self._opened is None:
            folder, fingerprint, encoder = self._recipe
            graph = open_store(folder, check=False)
            if graph.on_disk.fingerprint != fingerprint:
                raise InputError(f"A worker finds another store at {folder}, or it has changed.")
            self._opened = StoredFeatures(graph, encoder, encoder.reader(graph), self.weight_unit)
        return getattr(self._opened, name)
