"""Finding each table's key and the columns that refer to it, from names and from values."""

from collections.abc import Iterable, Mapping

from paddle_gnn.errors import InputError
from paddle_gnn.io.formats import names
from paddle_gnn.io.linked import naming
from paddle_gnn.io.linked.keys import MOSTLY, Column, Columns
from paddle_gnn.io.linked.schema import Reference, Schema
from paddle_gnn.io.tables.id_spaces import kind_of

_LONGEST_NAME = 40
_MOST_UNNAMED = 40  # columns of a wide table that are judged by their values alone
_ENOUGH_TO_DOUBT = 20  # distinct numbers, beyond which two equal ranges are hardly chance
_ABOUT_NODES = ("nodes", "labels", "features", "split")


class Discovery:
    """Attributes:
    stated: by (table, column), what the user or the database says: a table and its key, or None.
    """

    def __init__(
        self,
        column: Columns,
        keys: Mapping[str, str],
        stated: Mapping[tuple[str, str], tuple[str, str | None] | None],
        skipped: Mapping[str, Iterable[str]],
        target: str | None,
    ) -> None:
        self._column, self._stated, self._target = column, stated, target
        self._nouns = naming.table_nouns(column.tables)
        self._candidates = {
            name: self._may_link(name, {*skipped.get(name, ())}) for name in self._nouns
        }
        self._keys = {name: column(name, key) for name, key in keys.items()}
        for name in self._nouns.keys() - keys.keys():
            self._keys |= {name: key} if (key := self._key_of(name)) else {}
        self._parents: dict[Column, Column] = {}

    def schema(self) -> Schema:
        for (table, name), parent in self._stated.items():
            if parent:
                self._parents[self._column(table, name)] = self._stated_key(*parent)
        columns = [each for own in self._candidates.values() for each in own]
        # Where two tables have the same ids, the lesser refers to the greater.
        columns.sort(key=lambda each: self._rank(each.owner))
        for rule in (self._by_name, self._by_values, self._by_role):
            for column in columns:
                is_open = (
                    column not in self._parents and (column.owner, column.name) not in self._stated
                )
                if is_open and (key := rule(column)):
                    self._parents[column] = key
        for key in self._parents.values():
            self._keys.setdefault(key.owner, key)
        schema = Schema(
            {name: self._keys[name].name for name in self._nouns if name in self._keys},
            [Reference(c.owner, c.name, key.owner, key.name) for c, key in self._parents.items()],
        )
        self._add_implied(schema, [each for each in columns if each not in self._parents])
        self._ask_about_unlinked(schema)
        tables = self._column.tables
        schema.references.sort(key=lambda each: (each.table, tables[each.table].find(each.column)))
        return schema

    def _may_link(self, name: str, skipped: set[str]) -> list[Column]:
        table = self._column.tables[name]
        return [
            self._column(name, own)
            for position, own in enumerate(table.names)
            if table.has_header
            and (position < _MOST_UNNAMED or naming.is_id(own))
            and own not in skipped
            and not names.is_ignored(own)
            and (naming.is_id(own) or self._column(name, own).may_hold_ids)
        ]

    def _rank(self, table: str) -> tuple[int, bool, str]:
        rows = self._column.tables[table].expected_rows
        return rows * (1 + (table == self._target)), table == self._target, table

    def _is_named_for(self, column: Column, table: str) -> bool:
        return self._nouns[table] in naming.nouns(column.name)

    def _key_of(self, table: str) -> Column | None:
        """A column that is named as one may have a few repeats, which are then dealt with."""
        columns = self._candidates[table]
        ids = [
            each
            for each in columns
            if naming.may_be_id(each.name) and not naming.is_role(each.name)
        ]
        named = [each for each in ids if names.plain(each.name) == "id"]
        named += [each for each in ids if naming.nouns(each.name)[:1] == [self._nouns[table]]]
        for column in named:
            if column.distinct_share >= MOSTLY or (
                table == self._target and column.distinct_share > 0.5
            ):
                return column
        first = next((x for x in columns if x.name and x.position < 2), None)
        ids = [each for each in ids if naming.is_id(each.name) or each is first]
        ids.sort(key=lambda each: any(self._is_named_for(each, name) for name in self._nouns))
        if first and (naming.is_generic(first.name) or self._is_named_for(first, table)):
            ids.insert(0, first)
        elif first and table == self._target and first.integers is None and not first.position:
            ids += [first] * bool(first.may_hold_ids and first.lengths[1] < _LONGEST_NAME)
        ids += [each for each in columns[:1] if not each.name]  # a data frame's index
        unique = (each for each in ids if each.distinct_share == 1)
        return next((each for each in unique if table != self._target or each.is_unique()), None)

    def _unique_in(self, table: str) -> list[Column]:
        """What may be referred to: its key first."""
        others = (each for each in self._candidates[table] if each.distinct_share == 1)
        return list(dict.fromkeys([*filter(None, [self._keys.get(table)]), *others]))

    def _may_be_parent(self, key: Column, column: Column) -> bool:
        """A key that refers on to another is passed over for that one."""
        if key is column or key in self._parents or column in self._parents.values():
            return False
        return key.is_unique(MOSTLY if key is self._keys.get(key.owner) else 1)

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
        doubted = None
        for key in self._named_keys(column):
            if not self._may_be_parent(key, column):
                continue
            if not len(column.values):
                return key
            is_id = naming.may_be_id(column.name) or key.name == column.name
            if not is_id and key.is_counter:
                if not naming.is_plural(column.name) and self._fits(column, key, 0.4):
                    return key
            elif column.share_in(key) >= 0.5 or (is_id and column.covers(key) >= 0.5):
                return key
            elif naming.is_id(column.name) and key is self._keys.get(key.owner):
                doubted = doubted or key
        if doubted and not self._by_values(column):
            raise _question(
                column,
                [doubted],
                f"its name says so, but only {column.share_in(doubted):.0%} of its values are "
                f"there: it has {column.values[0].as_py()!r}, and {doubted} has "
                f"{names.listed(doubted.values[:2].to_pylist())}",
            )
        return None

    def _named_keys(self, column: Column) -> Iterable[Column]:
        tables = sorted(self._nouns, key=self._rank, reverse=True)
        if space := names.id_space(column.name):
            keys = (self._keys[each] for each in tables if each in self._keys)
            yield from (
                x for x in keys if names.id_space(x.name) == space and names.plain(x.name) == "id"
            )
            return
        is_own_key = column is self._keys.get(column.owner)
        if is_own_key and naming.nouns(column.name)[:1] == [self._nouns[column.owner]]:
            return
        for noun in naming.nouns(column.name):
            for table in (each for each in tables if self._nouns[each] == noun):
                if table != column.owner or naming.nouns(column.name)[0] != noun:
                    unique = self._unique_in(table)
                    yield from (each for each in unique if each.name == column.name)
                    yield from (
                        x for x in unique if x is self._keys.get(table) or x.integers is None
                    )
        for table in tables:
            is_node_table = {names.file_role(table), names.file_role(column.owner)} <= {
                *_ABOUT_NODES
            }
            for key in self._unique_in(table):
                is_same = names.plain(key.name) == names.plain(column.name)
                is_key = key is self._keys.get(table) or not key.position
                if naming.is_generic(key.name):
                    yield from [key] * (is_same and is_node_table)
                elif is_key and (is_same or naming.may_be_id(key.name) and _ends_like(column, key)):
                    yield from [key] * (naming.may_be_id(key.name) or not key.is_counter or is_same)

    def _by_values(self, column: Column) -> Column | None:
        if not column.may_hold_ids:
            return None
        is_named = naming.is_id(column.name) or naming.is_role(column.name)
        linked = {key.owner for each, key in self._parents.items() if each.owner == column.owner}
        found = [
            key
            for table in sorted(self._nouns, key=self._rank, reverse=True)
            for key in self._unique_in(table)
            if table != column.owner or column.distinct_share < 1
            # Beside a customer's id, the customer's name is no second link.
            if key is self._keys.get(table) or (table not in linked and key.integers is None)
            if column.is_found_beyond_chance(key, 0.2 if is_named else MOSTLY)
            if self._may_be_parent(key, column)
        ]
        return max(found, key=column.share_in, default=None)

    def _by_role(self, column: Column) -> Column | None:
        """Counts fit many tables, so the name must say which, or only one range may fit."""
        is_role, kind = naming.is_role(column.name), kind_of(column.name)
        if not (is_role or naming.is_id(column.name)) or not len(column.values):
            return None
        if naming.is_generic(column.name) or (
            column is self._keys.get(column.owner) and not is_role
        ):
            return None
        keys = [x for x in self._keys.values() if self._may_hold(x, column)]
        if naming.names_own_kind(column.name) and self._keys.get(column.owner) in keys:
            return self._keys[column.owner]
        kinds = {
            key: kind_of(key.owner) if naming.is_generic(key.name) else kind_of(key.name)
            for key in keys
        }
        taken = {key for each, key in self._parents.items() if each.owner == column.owner}
        if not is_role:
            alike = [key for key in keys if kind is not None and kinds[key] == kind]
            if len(alike) == 1 and not taken & {*alike} and column.spans(alike[0], 0.4):
                return alike[0]
            is_many = len(column.values) >= _ENOUGH_TO_DOUBT
            keys = [x for x in keys if kind is None or kinds[x] in (None, kind)]
            keys = [x for x in keys if x.owner != column.owner or is_many]
            keys = [x for x in keys if column.spans(x, 0.02) and (is_many or not taken)]
        elif not naming.is_id(column.name) and not self._is_an_end(column):
            keys = [
                x for x in keys if column.spans(x, 0.1) and len(column.values) >= _ENOUGH_TO_DOUBT
            ]
            return None if len(keys) != 1 or "by" not in names.words(column.name) else keys[0]
        elif len(fitting := [x for x in keys if column.spans(x, 0.1)] or keys) == 1:
            return fitting[0]
        if keys:
            raise _question(column, keys, "its values are there, as any count's would be")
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
        return column.position in ends or is_pair or naming.names_own_kind(column.name)

    def _fits(self, column: Column, key: Column, slack: float) -> bool:
        return column.spans(key, slack) and column.share_in(key) >= MOSTLY

    def _add_implied(self, schema: Schema, columns: list[Column]) -> None:
        """Ids without a table get one, if any two rows share them."""
        groups: dict[str, list[Column]] = {}
        for column in columns:
            is_id = naming.is_id(column.name) and names.plain(column.name) != "id"
            if (is_id or self._is_other_end(column)) and column not in self._parents.values():
                groups.setdefault(naming.implied_name(column.name), []).append(column)
        for name, group in groups.items():
            while name in self._nouns:
                name += " id"
            if (
                len(group) > 1
                or 0 < group[0].distinct_share < 1
                and group[0] not in self._keys.values()
            ):
                schema.references += [Reference(x.owner, x.name, name, None) for x in group]
            else:
                schema.ids.append((group[0].owner, group[0].name))

    def _is_other_end(self, column: Column) -> bool:
        """As ``movie`` is, in a list of edges ``user,movie,rating``."""
        own = self._candidates[column.owner][:2]
        is_pair = column in own and column.position < 2 and any(x in self._parents for x in own)
        is_named = kind_of(column.name) is not None and not naming.is_plural(column.name)
        is_named |= names.file_role(column.owner) == "edges"
        return is_pair and is_named and not names.describes_an_edge(column.name)

    def _ask_about_unlinked(self, schema: Schema) -> None:
        reached = schema.reached_from(self._target) if self._target else self._nouns
        for column in (
            x for name in self._nouns if name not in reached for x in self._candidates[name]
        ):
            is_open = (
                column not in self._parents and (column.owner, column.name) not in self._stated
            )
            if is_open and len(column.values) >= _ENOUGH_TO_DOUBT and column.distinct_share < 1:
                keys = [self._keys[name] for name in reached if name in self._keys]
                if keys := [key for key in keys if self._fits(column, key, 0.02)]:
                    raise _question(column, keys, "its values are there, as any count's would be")


def _ends_like(column: Column, key: Column) -> bool:
    """As ``from_acct_no`` does with ``acct_no``."""
    own = naming.nouns(key.name)[:1]
    return naming.may_be_id(column.name) and bool(own) and own[0] in naming.nouns(column.name)


def _question(column: Column, keys: list[Column], reason: str) -> InputError:
    tables = [key.owner for key in keys]
    answer = tables[0] if len(tables) == 1 else "TABLE"
    return InputError(
        f"Does {column} refer to {' or '.join(tables)}? It may: {reason}. If it does, pass "
        f"--link {column}={answer}; if not, --link {column}=none."
    )
