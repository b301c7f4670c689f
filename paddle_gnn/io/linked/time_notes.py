"""What users should know of the time that their tables were given."""

from collections.abc import Iterator

import numpy as np

from paddle_gnn.errors import InputError
from paddle_gnn.graph.database import Database, Link

_HARDLY_ANY = 0.01


def time_notes(database: Database, is_guess: bool) -> Iterator[str]:
    """A guessed time that would hide every linked row is a question."""
    tables, target = database.tables, database.target
    if database.times is None:
        return
    timed = {name: table.times for name, table in tables.items() if table.times is not None}
    columns = ", ".join(f"{name}.{tables[name].time}" for name in timed)
    yield f"time: {columns}; a row sees only their earlier rows (--time none declines)"
    for name in sorted({link.table for link in database.links} - timed.keys()):
        for column in [*tables[name].dates][:1]:
            yield f"{name} has no time, so later rows are used (--time {name}.{column} sets one)"
        parents = {link.parent for link in database.links if link.table == name}
        if not tables[name].dates and parents & timed.keys() == {target}:
            yield f"{name} has no dates, so its rows count as known in advance; drop it if not"
    for name, times in timed.items():
        if blank := np.count_nonzero(np.isnan(times)):
            yield f"{name}: {blank:,} row(s) have no time, so no other row sees them"

    own = [link for link in database.links if target in link[::2]]
    hidden = [link for link in own if link.table != target and _is_all_later(database, link)]
    if is_guess and hidden and len(hidden) == len(own):
        time = tables[target].time
        raise InputError(
            f"{target} and {hidden[0].table} both have the date {time!r}, but the rows of "
            f"{hidden[0].table} all come after their row of {target}, so that time would hide "
            f"them. Pass --time none to use every row. To predict ahead, give {target} a column "
            "with the date of each prediction, and name it and the others' with --time."
        )
    for link in hidden:
        yield f"hardly any row of {link.table} is earlier than its row of {target}, and so is seen"


def _is_all_later(database: Database, link: Link) -> bool:
    rows, theirs = database.links[link], database.tables[link.table].times
    if theirs is None or database.times is None or not (named := rows >= 0).any():
        return False
    return bool(np.mean(theirs[named] < database.times[rows[named]]) < _HARDLY_ANY)
