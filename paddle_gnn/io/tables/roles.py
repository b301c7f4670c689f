"""Which column of a node table is the id, the label or the split."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from paddle_gnn.errors import InputError
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.labels import has_fractions, is_no_label
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.options import ReadOptions, is_off
from paddle_gnn.io.tables import classes
from paddle_gnn.io.tables.cells import as_text, is_list, is_text, matches, text_column
from paddle_gnn.io.tables.ids import loosened
from paddle_gnn.io.tables.numbers import decimal_marks, parse_numbers
from paddle_gnn.io.tables.table import Table
from paddle_gnn.io.tables.vectors import vector_length

_MASK_FORMS = ("{}mask", "{}masks", "mask{}", "is{}", "in{}", "{}set", "{}flag", "{}split", "{}")
_PLAINLY_A_MASK = re.compile("mask|^is(train|test)$")
_MOST_WORDS = 50


def choose_id(table: Table, options: ReadOptions, some_ids: set[str]) -> int | None:
    """The id column; None where rows have none. ``some_ids`` are known to be ids, `loosened`."""
    if options.id is not None:
        return table.require(options.id, "--id")
    if (hinted := table.find(options.hint("id"))) is not None:
        return hinted
    named = names.matching(table.names, names.ID)
    if named and (not some_ids or _shared(table.head.column(named[0]), some_ids)):
        return named[0]
    labels = names.matching(table.names, names.LABEL)
    given = {table.find(name) for name in table.split_names(options.label)}
    order = sorted(table.columns[:30], key=lambda n: not table.names[n])
    others = [n for n in order if n not in {*labels, *given} and _may_be_id(table, n, some_ids)]
    is_numbers = all(name.isdecimal() for name in some_ids)
    are_row_numbers = is_numbers and max(map(float, some_ids), default=0) <= table.num_rows
    if some_ids and are_row_numbers:  # so a rank would fit as well as an id
        others = [n for n in others if n < 2 or {*names.words(table.names[n])[-1:]} <= {"id"}]
        others = [n for n in others if "rank" not in table.names[n].casefold()]
    candidates = list(dict.fromkeys([*named, *others]))
    if not some_ids:
        best = next((n for n in others if n < 3), None)
        return None if best is None or _counts_rows(table, best) else best
    found = np.zeros(len(candidates))
    for batch in table.batches(candidates) if candidates else ():
        found += [_shared(cells, some_ids) for cells in batch.columns]
    best = candidates[found.argmax()] if candidates else None
    # Ids that could number the rows must be found in full; others may be listed in part.
    needed = 0.9 * len(some_ids) if are_row_numbers else min(len(some_ids), table.num_rows) / 2
    if best is not None and found.max() >= (needed if table.is_small or is_numbers else 1):
        return None if _counts_rows(table, best) else best
    if named or is_numbers and not are_row_numbers and others[:1] == [0] and found[0]:
        return named[0] if named else 0
    return None


def _shared(cells: pa.ChunkedArray, some_ids: set[str]) -> int:
    wanted = pa.array(list(some_ids), pa.string())
    return int(pc.is_in(loosened(as_text(cells).unique()), wanted).true_count)


def _may_be_id(table: Table, column: int, some_ids: set[str]) -> bool:
    if is_list(cells := table.head.column(column)[:5000]):
        return False
    values = as_text(cells).drop_null().unique()
    # The first may repeat, as in a table with a row for each node and label.
    if len(values) <= (0.9 if column else 0 if some_ids else 0.5) * len(cells):
        return False
    return bool(some_ids) or not matches(values[:1], r"^-?\d*[.,]\d+$").any()


def _counts_rows(table: Table, column: int) -> bool:
    """An index that pandas wrote says no more than the order of the rows."""
    if names.plain(table.names[column]) not in ("", "unnamed0"):
        return False
    numbers = parse_numbers(table.head.column(column), ".")
    return bool(np.array_equal(numbers, np.arange(len(numbers))))


def _sampled(table: Table, column: int) -> TextColumn:
    """Few labels may all lie outside the sample."""
    found = text_column(table.sample.column(column))
    if table.is_small or np.count_nonzero(found.codes >= 0) > 500:
        return found
    cells = table.filled([column])[column]
    return text_column(pa.concat_arrays([cells, pa.nulls(1, cells.type)]))


def likely_labels(table: Table, taken: set[int | None]) -> list[int]:
    """Columns whose values could be classes, words before numbers."""
    width = len(table.names)
    found = {}
    for column in sorted({*range(min(width, 30)), *range(max(width - 10, 0), width)} - taken):
        cells = text_column(table.sample.column(column))
        if 1 < len(cells.values) <= 1000 and not classes.why_not_classes(cells):
            found[column] = not any(letter.isalpha() for letter in cells.values[0])
    return sorted(found, key=found.__getitem__)


def choose_labels(
    table: Table, options: ReadOptions, taken: set[int | None], notes: list[str]
) -> list[int]:
    """The label column; several, where each is a class of 0 and 1; or none."""

    def objection(column: int) -> str | None:
        if options.task == "classification" or measurement_mark(table, column, options):
            return None
        return classes.why_not_classes(_sampled(table, column), options.label_separator)

    if is_off(options.label):
        return []
    if options.label is None and options.hint("label"):
        hinted = [table.find(name) for name in table.split_names(options.hint("label"))]
        return [] if None in hinted else [column for column in hinted if column is not None]
    wanted = table.split_names(options.label)
    named = [n for name in wanted for n in table.select(name) or [table.require(name, "--label")]]
    if len(named) > 1:
        return named
    if not named:
        named = [n for n in names.matching(table.names, names.LABEL) if n not in taken]
        if table.find("x") is not None:  # then y is a coordinate
            named = [
                n
                for n in named
                if names.plain(table.names[n]) != "y"
                or not classes.why_not_classes(_sampled(table, n), options.label_separator)
            ]
    if usable := [column for column in named if not objection(column)]:
        return usable[:1]
    if options.roles_hint is not None and options.label is None:
        return []

    likely = likely_labels(table, taken)
    if likely and not named and _is_label_by_position(table, likely, taken):
        return [max(likely)]
    advice = f"Likely columns for --label: {names.listed((table.names[n] for n in likely), 8)}."
    if not named:
        notes.append(f"{table.origin}: no label column. {advice * bool(likely)}".strip())
        return []
    problem = f"{table.describe(named[0])} does not hold classes: it has {objection(named[0])}."
    if "measurement" in problem:
        problem += " Pass --task regression, or --task classification if they are classes."
    if likely or options.label is not None or "measurement" in problem:
        none = "No other column looks like classes; --label none reads the graph without any."
        raise InputError(f"{problem} {advice if likely else none}")
    notes.append(f"{problem} The graph has no labels.")
    return []


def measurement_mark(table: Table, column: int, options: ReadOptions) -> str | None:
    """The decimal mark of a label that is a number to predict; None for classes."""
    if options.asked_task == "classification" or options.label_separator:
        return None
    cells = as_text(table.filled([column])[column]).unique().drop_null()
    texts = [cell for cell in cells.to_pylist() if not is_no_label(cell)]
    if options.asked_task is None and not any("." in text or "," in text for text in texts):
        return None
    cells = pa.array(texts, pa.string())
    if options.asked_task == "regression":
        return decimal_marks({column: cells}, table, options).get(column, ".")
    # 1,5 may also be two labels, but 1,05 and 5,5 are not, and pairs of labels soon recur.
    if any("," in text for text in texts) and not options.decimal:
        is_number = any(re.search(r",0\d|^(\d),\1$", text) for text in texts)
        is_varied = len(texts) > max(50, len(table.filled([column])[column]) / 2)
        if not (is_number or is_varied):
            return None
    mark = decimal_marks({column: cells}, table, options).get(column)
    return mark if mark and has_fractions(parse_numbers(cells, mark)) else None


def _is_label_by_position(table: Table, likely: list[int], taken: set[int | None]) -> bool:
    """Whether the last likely column is the label, although its name does not say so."""
    last = max(likely)
    if vector_length(cells := table.filled([last])[last]) > 2:
        return False
    others = [n for n, name in enumerate(table.names) if name and n not in taken]
    is_words = last not in decimal_marks({last: cells}, table, ReadOptions(decimal="."))
    if not table.has_header:
        is_linqs = ".content" in table.origin
        if not len(as_text(table.head.column(others[-1])).drop_null()):
            others.pop()  # a separator ends each line
        is_alone = len(others) == 1 and names.file_role(table.origin) != "features"
        return others[-1:] == [last] and (is_words or is_alone or is_linqs)
    in_label_file = names.file_role(table.origin) == "labels"
    return len(likely) == 1 and (in_label_file or (is_words and len(others) == 1))


def choose_split(table: Table, options: ReadOptions, taken: set[int | None]) -> dict[str, int]:
    """Under "split" a column of train, val and test; or under each part a column of 0 and 1."""
    given = [] if is_off(options.split) else table.split_names(options.split)
    if len(given) > 1:
        parts = [names.part_of(name) for name in given]
        if None in parts or len({*parts}) < len(parts):
            raise InputError(
                f"--split is {options.split!r}. Name the masks as train, val and test."
            )
        return {str(part): table.require(name, "--split") for part, name in zip(parts, given)}
    if given:
        return {"split": table.require(given[0], "--split")}
    if named := [n for n in names.matching(table.names, names.SPLIT) if n not in taken]:
        return {"split": named[0]}
    if _are_parts(table, masks := _masks(table)):
        return masks
    plain = {
        part: n for part, n in masks.items() if _PLAINLY_A_MASK.search(names.plain(table.names[n]))
    }
    if plain:
        return plain
    for column, cells in enumerate(table.sample.slice(0, 1).columns):
        first = cells[0].as_py() if is_text(cells) and len(cells) else "0"
        may_be_word = column not in taken and not (first or "").strip().lstrip("-")[:1].isdigit()
        if may_be_word and classes.is_split(text_column(table.sample.column(column)).values):
            return {"split": column}
    return {}


def _masks(table: Table) -> dict[str, int]:
    spellings = ((word, part) for part, words in names.PART_WORDS.items() for word in words)
    wanted = {form.format(word): part for word, part in spellings for form in _MASK_FORMS}
    found = names.matching(table.names, wanted)
    flags = [
        n for n in found if "mask" in table.names[n] or classes.are_flags(_sampled(table, n).values)
    ]
    return {wanted[names.plain(table.names[n])]: n for n in flags[::-1]}


def _are_parts(table: Table, masks: dict[str, int]) -> bool:
    """Columns named train and test may be two of many words. Parts have no node in common."""
    if len(masks) < 2:
        return False
    cells = (text_column(table.sample.column(n)) for n in masks.values())
    counts = np.sum([classes.read_flags(each, table.origin) == 1 for each in cells], axis=0)
    return counts.max() == 1 and (
        len(table.names) < _MOST_WORDS or len(masks) == 3 or counts.mean() > 0.5
    )
