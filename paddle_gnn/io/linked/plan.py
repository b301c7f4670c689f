"""What is settled before the rows are read: the target, the links, the dates and the times."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from paddle_gnn.errors import InputError, NotLinkedError
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import ReadOptions, is_off
from paddle_gnn.io.linked.discovery import Discovery
from paddle_gnn.io.linked.keys import Columns
from paddle_gnn.io.linked.schema import (
    Reference,
    Schema,
    Tables,
    as_list,
    columns_named,
    qualified,
    table_named,
)
from paddle_gnn.io.linked.times import Dated, choose_times, find_dates

_SURE_LABELS = [each for each in names.LABEL if each not in ("category", "类别", "分类", "y")]
_COLUMN_OPTIONS = ("drop_columns", "text_columns", "feature_columns")


@dataclass
class TablePlan:
    """``unused`` columns are no features. ``hints`` are as a one-table graph's `read_options`."""

    key: str | None = None
    time: str | None = None
    dates: dict[str, Dated] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    hints: dict[str, Any] | None = None


@dataclass
class Plan:
    """A model keeps it, so that a later copy of the tables is read in the same way."""

    target: str
    tables: dict[str, TablePlan]
    references: list[Reference]
    label_delay: float

    def state(self) -> dict[str, Any]:
        return asdict(self) | {"references": [*map(list, self.references)]}


def make_plan(column: Columns, declared: Schema, options: ReadOptions, notes: list[str]) -> Plan:
    if trained := options.hint("linked"):
        return _as_trained(trained, column.tables, options)
    tables = column.tables
    target = _find_target(tables, options)
    dropped = _named(options, "drop_columns", tables)
    skipped = dict(dropped)
    stated = {
        each[:2]: each[2:]
        for each in declared.references
        if each.column not in skipped.get(each.table, ())
    }
    stated |= _stated_links(options.link, tables)
    if target:
        own = own_options(options, target, tables, True)
        taken = [*as_list(own.label), *as_list(own.split), *names.SPLIT]
        skipped[target] = [*skipped.get(target, ()), *taken]
    keys = declared.keys | {name: own[0] for name, own in _ids(options, tables, target).items()}
    schema = Discovery(column, keys, stated, skipped, target).schema()
    parents = [each.parent for each in schema.references if each.key]
    has_split = {name: table.find("split") is not None for name, table in tables.items()}
    target = target or max(tables, key=lambda name: (has_split[name], parents.count(name), name))

    reached = schema.reached_from(target)
    if len(reached) < 2 or (len(tables) > 1 and len({*reached} & {*tables}) < 2):
        raise NotLinkedError(
            f"No column seems to link {target} to another table, of {names.listed(tables)}. "
            "Name one with --link TABLE.COLUMN=TABLE."
        )
    if apart := [name for name in tables if name not in reached]:
        notes.append(
            f"not used: {names.listed(apart)}, which no link joins to {target} (see --link)"
        )
    references = [each for each in schema.references if each.table in reached]
    plans = {}
    for name in (each for each in reached if each in tables):
        unused = [
            own for table, own in (*(x[:2] for x in references), *schema.ids) if table == name
        ]
        unused += dropped.get(name, [])
        taken = [*unused, *skipped.get(name, ()), schema.keys.get(name, "")]
        plans[name] = TablePlan(
            schema.keys.get(name), None, find_dates(tables[name], taken, options), unused
        )
    dates = {name: plan.dates for name, plan in plans.items()}
    for name, time in choose_times({x: tables[x] for x in plans}, dates, target, options).items():
        plans[name].time = time
    if options.label_delay and plans[target].time is None:
        raise InputError("--label-delay needs a time for the rows. Name its column with --time.")
    return Plan(target, plans, references, float(options.label_delay or 0))


def _as_trained(trained: dict[str, Any], tables: dict[str, Any], options: ReadOptions) -> Plan:
    """A table that is lacking is only missed if the model reads it."""
    for name in trained["tables"]:
        if (own := table_named(name, tables)) is not None:
            tables[name] = tables.pop(own)
    if (target := trained["target"]) not in tables:
        raise InputError(f"The model predicts the rows of {target}, and there is no such table.")
    plans = {}
    for name in (each for each in trained["tables"] if each in tables):
        plan, find = TablePlan(**trained["tables"][name]), tables[name].find
        needed = [
            plan.key,
            plan.time,
            *(each[1] for each in trained["references"] if each[0] == name),
        ]
        for lacking in (each for each in needed if each is not None and find(each) is None):
            raise InputError(
                f"{tables[name].origin} lacks the column {lacking!r}, which it had in training."
            )
        kept = {x: Dated(**own) for x, own in plan.dates.items() if find(x) is not None}  # type: ignore[arg-type]
        found = find_dates(
            tables[name],
            {*tables[name].names} - {*kept},
            replace(
                options,
                date_order=options.date_order
                or next((x.spelled for x in kept.values() if x.spelled in ("dmy", "mdy")), None),
            ),
        )
        plan.dates = {
            x: replace(own, spelled=found[x].spelled) if x in found else own
            for x, own in kept.items()
        }
        plan.unused = [each for each in plan.unused if find(each) is not None]
        plans[name] = plan
    references = [Reference(*each) for each in trained["references"]]
    kept_links = [x for x in references if x.table in plans and (x.parent in plans or not x.key)]
    for each in {*references} - {*kept_links}:
        plans.get(each.table, TablePlan()).unused.append(each.column)
    return Plan(target, plans, kept_links, trained["label_delay"])


def _named(options: ReadOptions, option: str, tables: Tables) -> dict[str, list[str]]:
    given = getattr(options, option)
    return {} if is_off(given) else columns_named(given, tables, "--" + option.replace("_", "-"))


def _ids(options: ReadOptions, tables: Tables, target: str | None) -> dict[str, list[str]]:
    """A bare name is the target's."""
    found = _named(options, "id", tables)
    is_bare = options.id is not None and qualified(options.id, tables)[0] is None
    return {target: found[target]} if is_bare and target and target in found else found


def own_options(options: ReadOptions, name: str, tables: Tables, is_target: bool) -> ReadOptions:
    """With the columns that belong to this table, by their bare names."""
    changes: dict[str, Any] = {"label": "none", "split": "none"}
    for option in (*_COLUMN_OPTIONS, *["label", "split"] * is_target):
        given = getattr(options, option)
        own = _named(options, option, tables).get(name, [])
        changes[option] = given if given is None or is_off(given) else own
    if is_target and changes["split"] == []:
        raise InputError(f"--split must name a column of {name}, whose rows are predicted.")
    return replace(options, **changes)


def _find_target(tables: Tables, options: ReadOptions) -> str | None:
    """None where no label is named, and no column is plainly one."""
    if options.label is not None and not is_off(options.label):
        found = columns_named(options.label, tables, "--label")
        if len(whole := [x for x in found if len(found[x]) == max(map(len, found.values()))]) > 1:
            raise InputError(
                f"The tables {names.listed(whole)} each have such a column. Say whose rows to "
                f"predict, as in --label {whole[0]}.{found[whole[0]][0]}."
            )
        return whole[0]
    labelled = [
        name
        for name, table in tables.items()
        if not names.has_ends(table.names) and names.file_role(name) != "edges"
        for n in names.matching(
            table.names, names.LABEL if names.file_role(name) else _SURE_LABELS
        )[:1]
        if len(table.sample.column(n).cast("string").unique()) > 1
    ]
    return labelled[0] if len(labelled) == 1 else next(iter(tables)) if len(tables) == 1 else None


def _stated_links(given: Any, tables: Tables) -> dict[tuple[str, str], Any]:
    stated: dict[tuple[str, str], Any] = {}
    for link in (
        [f"{k}={v}" for k, v in given.items()] if isinstance(given, dict) else as_list(given)
    ):
        own, _, theirs = (each.strip() for each in link.partition("="))
        if not own or not theirs:
            raise InputError(f"--link is {link!r}. Write TABLE.COLUMN=TABLE, or TABLE.COLUMN=none.")
        parent: Any = table_named(theirs, tables), None
        if not parent[0] and is_off(theirs):
            parent = None
        elif not parent[0] and qualified(theirs, tables)[0]:
            parent = next((t, x[0]) for t, x in columns_named([theirs], tables, "--link").items())
        elif not parent[0]:
            raise InputError(
                f"--link {link}: there is no table {theirs!r}, only {names.listed(tables)}."
            )
        for table, columns in columns_named([own], tables, "--link").items():
            stated |= {(table, column): parent for column in columns}
    return stated
