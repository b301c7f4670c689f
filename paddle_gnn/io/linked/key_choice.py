"""Which columns of a table may hold ids, and which of them is its key."""

from collections.abc import Container, Mapping

from paddle_gnn.io.formats import names
from paddle_gnn.io.linked import naming
from paddle_gnn.io.linked.keys import MOSTLY, Column, Columns

_MOST_UNNAMED = 40  # columns of a wide table that are judged by their values alone
_LONGEST_NAME = 40


def id_candidates(column: Columns, name: str, skipped: Container[str]) -> list[Column]:
    table = column.tables[name]
    return [
        column(name, own)
        for position, own in enumerate(table.names if table.has_header else ())
        if own not in skipped and not names.is_ignored(own)
        if naming.is_id(own) or (position < _MOST_UNNAMED and column(name, own).may_hold_ids)
    ]


def choose_key(columns: list[Column], nouns: Mapping[str, str], is_target: bool) -> Column | None:
    """A column that is named as the key may have a few repeats, which are then dealt with."""
    if not columns:
        return None
    noun = nouns[columns[0].owner]
    ids = [x for x in columns if naming.may_be_id(x.name) and not naming.is_role(x.name)]
    named = [each for each in ids if names.plain(each.name) == "id"]
    named += [each for each in ids if noun in naming.whole_nouns(each.name)]
    for column in named:
        if column.distinct_share >= (0.6 if is_target else MOSTLY):
            return column

    counters = [each for each in columns[:1] if names.plain(each.name) in names.ROW_NUMBER]
    first = next((x for x in columns if x not in counters and x.position < 2), None)
    ids = [each for each in ids if naming.is_id(each.name) or each is first]
    ids.sort(key=lambda each: not {*nouns.values()}.isdisjoint(naming.nouns(each.name)))
    if first and (naming.is_generic(first.name) or noun in naming.nouns(first.name)):
        ids.insert(0, first)
    elif first and is_target and first.integers is None and not first.position:
        ids += [first] * bool(first.may_hold_ids and first.lengths[1] < _LONGEST_NAME)
    unique = (each for each in (*ids, *counters) if each.distinct_share == 1)
    return next((each for each in unique if not is_target or each.is_unique()), None)
