"""Which rows of linked tables lie behind the features that came along paths."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_gnn.features.carrying import Carrier, Figure, Route
from paddle_gnn.features.encoder import Encoder
from paddle_gnn.features.path_features import PathFigures, Routed
from paddle_gnn.graph import Graph
from paddle_gnn.propagation.paths import split_path

_MOST_SPELLED = 500  # rows whose short texts are split into words again


class LinkedRows:
    """For one node, over the members of a model.

    Attributes:
        rows: by (table, row), the contributions; and ``steps`` has how far away each lies.
        values: the figures that the node has, by their names.
        words: for a feature that is a piece of a word, the name of that word.
    """

    def __init__(self, graph: Graph, node: int) -> None:
        self._carrier = Carrier(graph, np.array([node]), [])
        self.rows = defaultdict[tuple[str, int], float](float)
        self.steps: dict[tuple[str, int], int] = {}
        self.values: dict[str, float] = {}
        self.words: dict[str, str] = {}

    def add(self, encoder: Encoder, contributions: np.ndarray) -> None:
        """``contributions`` has one for each of the encoder's features."""
        for route, figures, title, own in _by_route(encoder, contributions):
            if route.carried.is_narrow:
                cells = self._carrier.cells(route, figures)[0].tolist()
                self.values |= {f"{title}: {x.name}": cell for x, cell in zip(figures, cells)}
            if not own.any() or not route.path:
                continue
            before, legs = split_path(route.path)
            nearest = before + sum(legs[:1], ())
            rows, parts = self._carrier.rows_behind(route, figures, own)
            for row, part in zip(rows.tolist(), parts.tolist()):
                self.rows[key := (nearest[-1].table, row)] += part
                self.steps[key] = min(self.steps.get(key, len(nearest)), len(nearest))
            if route.carried.sort == "text" and len(legs) < 2:
                self._spell(route, title, rows[np.argsort(np.abs(parts))[-_MOST_SPELLED:]])

    def _spell(self, route: Route, title: str, rows: np.ndarray) -> None:
        carried = route.carried
        codes, cells = self._carrier.database.tables[carried.table].texts[carried.columns[0]]
        words = carried.part.words_of_pieces(["", *(cells[x] for x in codes[rows] if x >= 0)])
        self.words |= {f"{title}: {piece}": f"{title}: {word}" for piece, word in words.items()}

    def name(self, table: str, row: int) -> str:
        """With its key, or else its place."""
        ids: Any = self._carrier.database.tables[table].ids
        if table == self._carrier.database.target:
            ids = self._carrier.graph.node_ids()
        return f"{table}, row {row + 1}" if ids is None else f"{table} {ids[row]}"


def _by_route(
    encoder: Encoder, contributions: np.ndarray
) -> Iterator[tuple[Route, list[Figure], str, np.ndarray]]:
    ends = np.cumsum([part.width for part in encoder.parts])
    for part, own in zip(encoder.parts, np.split(contributions, ends)):
        if isinstance(part, PathFigures):
            own = np.bincount(part.columns, own, len(part.titles()))
        for route, figures, saved in part.each_route() if isinstance(part, Routed) else ():
            yield route, figures, saved["title"], own[: len(figures)]
            own = own[len(figures) :]
