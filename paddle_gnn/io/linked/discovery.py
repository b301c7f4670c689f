"""Finding the columns that refer to another table's key, from names and from values."""

from collections.abc import Iterable, Iterator, Mapping

from paddle_gnn.errors import InputError
from paddle_gnn.io.formats import names
from paddle_gnn.io.linked import naming
from paddle_gnn.io.linked.key_choice import choose_key, id_candidates
from paddle_gnn.io.linked.keys import MOSTLY, Column, Columns
from paddle_gnn.io.linked.schema import Reference, Schema
from paddle_gnn.io.tables.id_spaces import kind_of

_ENOUGH_TO_DOUBT = 20  # distinct numbers, beyond which two equal ranges are hardly chance
_ABOUT_NODES = {"nodes", "labels", "features", "split"}
# The shares of a key's range that a column may fall short by, and still be said to span it.
_LOOSELY, _FAIRLY, _CLOSELY = 0.4, 0.1, 0.02

# By (table, column), what the user or the database says: a table and its key, or None for no link.
Stated = Mapping[tuple[str, str], tuple[str, str | None] | None]


class Discovery:
    def __init__(
        self,
        column: Columns,
        keys: Mapping[str, str],
        stated: Stated,
        skipped: Mapping[str, Iterable[str]],
        target: str | None,
    ) -> None:
        self._column, self._stated, self._target = column, stated, target
        self._nouns = naming.table_nouns(column.tables)
        # Where two tables have the same ids, the lesser refers to the greater.
        self._greatest_first = sorted(column.tables, key=self._size, reverse=True)
        self._candidates = {
            name: id_candidates(column, name, {*skipped.get(name, ())}) for name in column.tables
        }
        self._keys: dict[str, Column] = {}
        for name, own in self._candidates.items():
            given = name in keys and column(name, keys[name])
            if key := given or choose_key(own, self._nouns, name == target):
                self._keys[name] = key
        self._parents: dict[Column, Column] = {}

    def schema(self) -> Schema:
        for (table, name), parent in self._stated.items():
            if parent:
                self._parents[self._column(table, name)] = self._stated_key(*parent)
        for rule in (self._by_name, self._by_values, self._by_role):
            for column in self._open(self._greatest_first[::-1]):
                if key := rule(column):
                    self._parents[column] = key
                    self._keys.setdefault(key.owner, key)
        referred = {key.owner: key for key in self._parents.values()}
        schema = Schema(
            {name: key.name for name, key in (referred | self._keys).items()},
            [Reference(x.owner, x.name, key.owner, key.name) for x, key in self._parents.items()],
        )
        self._add_implied(schema)
        self._ask_about_unlinked(schema)
        schema.references.sort(key=lambda each: each[:2])
        return schema

    def _size(self, name: str) -> tuple[float, int, str]:
        table = self._column.tables[name]
        return table.expected_rows * (1.05 if name == self._target else 1), len(table.names), name

    def _open(self, tables: Iterable[str]) -> Iterator[Column]:
        for column in (each for name in tables for each in self._candidates[name]):
            if column not in self._parents and (column.owner, column.name) not in self._stated:
                yield column

    def _is_key(self, column: Column) -> bool:
        return column is self._keys.get(column.owner)

    def _unique_in(self, table: str) -> list[Column]:
        """What may be referred to: its key first."""
        others = (each for each in self._candidates[table] if each.distinct_share == 1)
        return list(dict.fromkeys([*filter(None, [self._keys.get(table)]), *others]))

    def _linked_from(self, table: str) -> set[str]:
        return {key.owner for each, key in self._parents.items() if each.owner == table}

    def _may_be_parent(self, key: Column, column: Column) -> bool:
        """A key that refers on to another is passed over for that one."""
        if key is column or key in self._parents or column in self._parents.values():
            return False
        return key.is_unique(MOSTLY if self._is_key(key) else 1)

    def _stated_key(self, table: str, name: str | None) -> Column:
        keys = [self._column(table, name)] if name else self._unique_in(table)
        if not keys or not (len(keys[0].table.head) == 0 or keys[0].is_unique(MOSTLY)):
            lack = f"{keys[0]} repeats its values" if keys else f"{table} has no column of ids"
            raise InputError(
                f"{lack}, so nothing can refer to it. Name a column with another value in each "
                f"row: --link TABLE.COLUMN={table}.COLUMN."
            )
        return keys[0]

    def _by_name(self, column: Column) -> Column | None:
        doubted, is_id = None, naming.is_id(column.name)
        for key in (each for each in self._named_keys(column) if self._may_be_parent(each, column)):
            is_alike = naming.whole_nouns(key.name) == naming.whole_nouns(column.name)
            is_sure = (
                is_id or key.name == column.name or (is_alike and naming.may_be_id(column.name))
            )
            if not len(column.values):
                return key
            if not is_sure and key.is_counter:
                if not naming.is_plural(column.name) and _fits(column, key, _LOOSELY):
                    return key
            elif column.share_in(key) >= 0.5 or (is_sure and column.covers(key) >= 0.5):
                return key
            elif is_id and self._is_key(key):
                doubted = doubted or key
        if doubted and not self._by_values(column):
            share, first = column.share_in(doubted), column.values[0].as_py()
            reason = (
                f"Its name says so, but only {share:.0%} of its values are there: it has "
                f"{first!r}, and {doubted} has {names.listed(doubted.values[:2].to_pylist())}"
            )
            raise _question(column, [doubted], reason)
        return None

    def _named_keys(self, column: Column) -> Iterator[Column]:
        """Those of a table that it is named for, and then those that it is named like."""
        tables, whole = self._greatest_first, naming.whole_nouns(column.name)
        if space := names.id_space(column.name):
            keys = (self._keys[each] for each in tables if each in self._keys)
            own = (each for each in keys if names.plain(each.name) == "id")
            yield from (each for each in own if names.id_space(each.name) == space)
            return
        if self._nouns[column.owner] in whole:
            tables = [each for each in tables if each != column.owner and not self._is_key(column)]
        for noun in naming.nouns(column.name):
            for table in (each for each in tables if self._nouns[each] == noun):
                unique = self._unique_in(table)
                yield from (each for each in unique if each.name == column.name)
                yield from (x for x in unique if self._is_first(x) or x.integers is None)
        for key in (each for table in tables for each in self._unique_in(table)):
            is_same = names.plain(key.name) == names.plain(column.name)
            if naming.is_generic(key.name):
                roles = {names.file_role(key.owner), names.file_role(column.owner)}
                yield from [key] * (is_same and roles <= _ABOUT_NODES)
            elif self._is_first(key) and (is_same or naming.ends_like(column.name, key.name)):
                yield key

    def _is_first(self, column: Column) -> bool:
        return self._is_key(column) or not column.position

    def _by_values(self, column: Column) -> Column | None:
        if not column.may_hold_ids:
            return None
        is_named = naming.is_id(column.name) or naming.is_role(column.name)
        linked = self._linked_from(column.owner)
        found = [
            key
            for table in self._greatest_first
            if table != column.owner or column.distinct_share < 1
            for key in self._unique_in(table)
            # Beside a customer's id, the customer's name is no second link.
            if self._is_key(key)
            or key in self._parents.values()
            or (table not in linked and key.integers is None)
            if column.is_found_beyond_chance(key, 0.2 if is_named else MOSTLY)
            if self._may_be_parent(key, column)
        ]
        return max(found, key=column.share_in, default=None)

    def _by_role(self, column: Column) -> Column | None:
        """Counts fit many tables, so the name must say which, or only one range may fit."""
        is_end, is_id = self._is_an_end(column), naming.is_id(column.name)
        is_role = naming.is_role(column.name) and (
            is_end or not self._is_first(column) or column.distinct_share < 1
        )
        is_other_id = is_id and not (self._is_key(column) or naming.is_generic(column.name))
        if not (is_role or is_other_id) or not len(column.values):
            return None
        keys = [each for each in self._keys.values() if self._may_hold(each, column)]
        if naming.names_own_kind(column.name) and self._keys.get(column.owner) in keys:
            return self._keys[column.owner]
        if not is_role:
            return self._by_kind(column, keys)
        fitting = [each for each in keys if column.spans(each, _FAIRLY)]
        if not (is_id or is_end):  # it may as well be a code or a measurement
            is_many = len(column.values) >= _ENOUGH_TO_DOUBT
            keys = fitting = fitting if is_many and naming.names_a_person(column.name) else []
        if len(fitting or keys) > 1:
            raise _question(column, keys)
        return next(iter(fitting or keys), None)

    def _by_kind(self, column: Column, keys: list[Column]) -> Column | None:
        """A buyer is a customer, and an item is none."""
        kind, linked = kind_of(column.name), self._linked_from(column.owner)
        kinds = {x: kind_of(x.owner if naming.is_generic(x.name) else x.name) for x in keys}
        alike = [key for key in keys if kind is not None and kinds[key] == kind]
        if len(alike) == 1 and alike[0].owner not in linked and column.spans(alike[0], _LOOSELY):
            return alike[0]
        keys = [x for x in keys if kind is None or kinds[x] in (None, kind)]
        if len(column.values) < _ENOUGH_TO_DOUBT:
            keys = [each for each in keys if each.owner != column.owner and not linked]
        if keys := [each for each in keys if column.spans(each, _CLOSELY)]:
            raise _question(column, keys)
        return None

    def _may_hold(self, key: Column, column: Column) -> bool:
        """All values but one, since 0 or -1 may stand for none."""
        if (key.integers is None) != (column.integers is None):
            return False
        least = min(MOSTLY, max(1 - 1.01 / len(column.values), 0.6))
        return self._may_be_parent(key, column) and column.share_in(key) >= least

    def _is_an_end(self, column: Column) -> bool:
        ends = names.find_ends(column.table.names) or ()
        is_pair = len(self._candidates[column.owner]) == 2 and column.owner not in self._keys
        is_pair &= all(
            naming.is_role(x.name) or x in self._parents for x in self._candidates[column.owner]
        )
        return column.position in ends or is_pair or naming.names_own_kind(column.name)

    def _add_implied(self, schema: Schema) -> None:
        """Ids without a table get one, if any two rows share them."""
        groups: dict[tuple[str, bool], list[Column]] = {}
        taken = {*self._parents, *self._parents.values()}
        for column in (each for own in self._candidates.values() for each in own):
            is_id = naming.is_id(column.name) and names.plain(column.name) != "id"
            if column not in taken and (is_id or self._is_other_end(column)):
                is_declined = (column.owner, column.name) in self._stated
                groups.setdefault((naming.implied_name(column.name), is_declined), []).append(
                    column
                )
        for (name, _), (first, *others) in groups.items():
            while name in self._nouns or any(name == each.parent for each in schema.references):
                name += " id"
            if others or (0 < first.distinct_share < 1 and not self._is_key(first)):
                own = (Reference(each.owner, each.name, name, None) for each in (first, *others))
                schema.references += own
            else:
                schema.ids.append((first.owner, first.name))

    def _is_other_end(self, column: Column) -> bool:
        """As ``movie`` is, in a list of edges ``user,movie,rating``."""
        own = self._candidates[column.owner][:2]
        is_pair = column in own and column.position < 2 and any(x in self._parents for x in own)
        is_named = kind_of(column.name) is not None and not naming.is_plural(column.name)
        is_named |= names.file_role(column.owner) == "edges"
        return is_pair and is_named and not names.describes_an_edge(column.name)

    def _ask_about_unlinked(self, schema: Schema) -> None:
        """A table would be left out, although some column's numbers fit a key."""
        reached = {*schema.reached_from(self._target)} if self._target else {*self._nouns}
        for column in self._open(self._nouns) if self._nouns.keys() - reached else ():
            if len(column.values) >= _ENOUGH_TO_DOUBT and column.distinct_share < 1:
                across = (
                    x
                    for x in self._keys.values()
                    if len({x.owner, column.owner} - reached) == 1 and x.owner != column.owner
                )
                if keys := [key for key in across if _fits(column, key, _CLOSELY)]:
                    raise _question(column, keys)


def _fits(column: Column, key: Column, slack: float) -> bool:
    return column.spans(key, slack) and column.share_in(key) >= MOSTLY


def _question(column: Column, keys: list[Column], reason: str = "") -> InputError:
    tables = [key.owner for key in keys]
    answer = tables[0] if len(tables) == 1 else "TABLE"
    if not reason and column.integers is not None:
        reason = f"Its numbers, {column.integers.min()} to {column.integers.max()}, are keys there"
        reason += ", but that may be chance"
    return InputError(
        f"Does {column} refer to {' or '.join(tables)}? {reason or 'Its values are keys there'}. "
        f"If it does, pass --link {column}={answer}; if not, --link {column}=none."
    )
