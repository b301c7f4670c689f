"""Tables that refer to each other. The rows of one of them, the target, are a graph's nodes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from paddle_gnn.graph.columns import TextColumn

EMPTY, DANGLING = -1, -2  # a reference that is left blank, and one to a row that is not there


class Link(NamedTuple):
    """A ``column`` of ``table`` whose cells are keys of ``parent``."""

    table: str
    column: str
    parent: str


@dataclass(frozen=True, eq=False)
class LinkedTable:
    """Attributes:
    key, ids: the key's name, and its cells where some link refers to them.
    numbers: float32 [rows, number_names].
    dates: float64 seconds, or NaN. ``time`` names the one that says when a row came to be.
    """

    num_rows: int
    key: str | None = None
    ids: np.ndarray | None = None
    numbers: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    number_names: Sequence[str] = ()
    texts: Mapping[str, TextColumn] = field(default_factory=dict)
    dates: Mapping[str, np.ndarray] = field(default_factory=dict)
    time: str | None = None

    @property
    def times(self) -> np.ndarray | None:
        return None if self.time is None else self.dates[self.time]


@dataclass(frozen=True, eq=False)
class Database:
    """Attributes:
    links: for each row of a link's table, the parent's row; or `EMPTY`, or `DANGLING`.
    label_delay: the seconds after its row's time from which a label is known.
    known: the target's rows whose labels may be read, and a row of numbers for each label.
    cache: sorted rows and finished features, which copies share.
    """

    tables: Mapping[str, LinkedTable]
    links: Mapping[Link, np.ndarray]
    target: str
    label_delay: float = 0
    known: tuple[np.ndarray, np.ndarray] | None = None
    cache: dict[Any, Any] = field(default_factory=dict)

    @property
    def times(self) -> np.ndarray | None:
        """Of the target's rows."""
        return self.tables[self.target].times

    def __reduce__(self) -> tuple[Any, ...]:
        return Database, (self.tables, self.links, self.target, self.label_delay, self.known)

    def describe(self) -> dict[str, Any]:
        """The schema, as plain data."""
        tables = [
            {"name": name, "rows": table.num_rows, "key": table.key, "time": table.time}
            for name, table in self.tables.items()
        ]
        links = [
            link._asdict()
            | {"empty": int(np.sum(rows == EMPTY)), "missing": int(np.sum(rows == DANGLING))}
            for link, rows in self.links.items()
        ]
        return {"target": self.target, "tables": tables, "links": links}


def branches(
    root: str, links: Sequence[Link], depth: int = 0, seen: set[Any] | None = None
) -> Iterator[tuple[int, Link, str, bool]]:
    """The schema as a tree: each link once, with its depth, its far table and if that is new."""
    seen = {root} if seen is None else seen
    own = [link for link in links if root in (link.table, link.parent) and link not in seen]
    far = [link.parent if link.table == root else link.table for link in own]
    are_new = [name not in seen and far.index(name) == n for n, name in enumerate(far)]
    seen.update(own, far)
    for link, name, is_new in zip(own, far, are_new):
        yield depth, link, name, is_new
        if is_new:
            yield from branches(name, links, depth + 1, seen)
