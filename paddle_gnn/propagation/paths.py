"""Paths of relations, from the target table to the rows whose columns are carried to it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from paddle_gnn.graph.database import Database, Link

MOST_PATHS, MOST_SPLIT = 48, 32
_MOST_STEPS, _MOST_DOWN = 6, 3
_MOST_KINDS = 8
_KIND_WORDS = ("type", "kind", "relation", "role", "类型", "关系")


class Step(NamedTuple):
    """Up a link to the one row that it names, or ``down`` to the many that name a row.

    A step down may take only the rows of one ``kind``: a column, and its value.
    """

    link: Link
    down: bool
    kind: tuple[str, str] | None = None

    @property
    def table(self) -> str:
        return self.link.table if self.down else self.link.parent


Path = tuple[Step, ...]


def as_path(saved: Sequence) -> Path:
    return tuple(Step(Link(*link), down, kind and (*kind,)) for link, down, kind in saved)


def end_of(database: Database, path: Path) -> str:
    return path[-1].table if path else database.target


def split_path(path: Path) -> tuple[Path, list[Path]]:
    """The first steps up; and its legs, each a step down with the steps up that follow."""
    starts = [n for n, step in enumerate(path) if step.down]
    legs = [path[start:stop] for start, stop in zip(starts, [*starts[1:], len(path)])]
    return path[: starts[0]] if starts else path, legs


def dating_links(database: Database, step: Step) -> list[Link]:
    """A row without a time is no older than the rows that it names, as an item and its order."""
    if not step.down or database.tables[step.table].time:
        return []
    others = (link for link in database.links if link.table == step.table and link != step.link)
    return [link for link in others if database.tables[link.parent].time]


def tables_behind(database: Database, path: Path) -> list[str]:
    """Those that it passes, and those that date their rows."""
    dating = (link.parent for step in path for link in dating_links(database, step))
    return [database.target, *(step.table for step in path), *dating]


def is_timed(database: Database, steps: Path) -> bool:
    return any(database.tables[step.table].time or dating_links(database, step) for step in steps)


def find_paths(database: Database) -> list[Path]:
    """The `MOST_PATHS` nearest, starting with the empty one; and some of those, split by kind."""
    found: list[Path] = [()]
    for path in found:  # which grows as it goes
        if len(found) < 50 * MOST_PATHS:
            found += filter(lambda each: _is_cheap(database, each), _longer(database, path))

    def distance(path: Path) -> tuple[float, int]:
        return len(split_path(path)[1]) + any(step.kind for step in path) / 2, len(path)

    found = sorted(found, key=distance)[:MOST_PATHS]
    split = [each for path in found for each in _by_kind(database, path)]
    return sorted(found + split[:MOST_SPLIT], key=distance)


def _longer(database: Database, path: Path) -> Iterator[Path]:
    here, downs = end_of(database, path), sum(step.down for step in path)
    for link in database.links if len(path) < _MOST_STEPS else ():
        is_back = bool(path) and path[-1][:2] == (link, True)
        if link.table == here and not is_back:
            yield (*path, Step(link, False))
        if link.parent == here and downs < _MOST_DOWN:
            yield (*path, Step(link, True))


def _by_kind(database: Database, path: Path) -> Iterator[Path]:
    """By a table's column of few values: one that is named for kinds, or else the first."""
    before, legs = split_path(path)
    if len(legs) == 1 and len(legs[0]) <= 2:
        down, *ups = legs[0]
        texts = database.tables[down.table].texts
        few = [name for name, (_, values) in texts.items() if 1 < len(values) <= _MOST_KINDS]
        for name in sorted(few, key=lambda each: not each.casefold().endswith(_KIND_WORDS))[:1]:
            for value in sorted(texts[name].values):
                yield (*before, down._replace(kind=(name, value)), *ups)


def _is_cheap(database: Database, path: Path) -> bool:
    """A timeless leg hands on the time of the row before it. Past a hub there would be many."""
    before, legs = split_path(path)
    is_shared = bool(before)
    for number, leg in enumerate(legs):
        if is_shared and not is_timed(database, leg) and is_timed(database, sum(legs[number:], ())):
            return False
        is_shared = len(leg) > 1
    return True


def title(database: Database, path: Path) -> str:
    """Such as ``papers, through writes``. Where two tables have several links, it says which."""

    def name(step: Step) -> str:
        link, words = step.link, step.table
        twins = sum({*each[::2]} == {*link[::2]} for each in database.links)
        if twins > 1 or link.table == link.parent:
            words += f" ({'by ' * step.down}{link.column})"
        return words + (" with {}={}".format(*step.kind) if step.kind else "")

    *between, last = [*map(name, path)] or [database.target]
    return f"{last}, through {' > '.join(between)}" if between else last
