"""Edges that do not have a row each: an adjacency matrix, or a column for each edge."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from paddle_gnn.errors import InputError
from paddle_gnn.io.formats import names
from paddle_gnn.io.formats.archives import is_adjacency
from paddle_gnn.io.formats.options import ReadOptions
from paddle_gnn.io.tables.layout import COMMENT, Row
from paddle_gnn.io.tables.table import Table
from paddle_gnn.io.tables.typed import open_object

UNIX_TIMES = 1e8


class EdgeMatrix(NamedTuple):
    """``matrix[source, target]``, with the ids of its rows if it has any."""

    matrix: Any
    origin: str
    ids: list[str] | None = None


def read_array(source: Any, origin: str) -> Table | EdgeMatrix | None:
    """None for what is no array of numbers, or has a row for each edge."""
    if sp.issparse(source):
        return EdgeMatrix(source, origin)
    is_rows = isinstance(source, list | tuple) and source and not isinstance(source[0], dict)
    is_array = hasattr(source, "__array__") and not hasattr(source, "columns")
    if not is_array and not (is_rows and hasattr(source[0], "__len__") and len(source[0]) > 2):
        return None
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError(f"The rows of {origin} differ in length.") from None
    is_tuples = is_rows and isinstance(source[0], tuple)
    if array.ndim != 2 or array.shape[1] < 3 or (is_tuples and array.shape[1] == 3):
        return None
    if array.shape == (2, 3) and array.dtype.kind in "iu":
        raise InputError(
            f"{origin} could be two edges with weights, or three in columns. Give "
            "a data frame with the columns source and target, or transpose it."
        )
    if is_adjacency(array):
        return EdgeMatrix(sp.csr_array(array), origin)
    if len(array) == 2 < 3 < array.shape[1] or len(array) == 3 < 8 < array.shape[1]:
        return open_object(array.T, origin, edges=True)
    if array.shape[1] > 3:
        raise InputError(
            f"{origin} has shape {array.shape}. Give [E, 2], with weights [E, 3], "
            "or a square adjacency matrix."
        )
    return None


@np.errstate(invalid="ignore")  # an infinite cell has no remainder
def read_grid(
    head: Sequence[Row], rows: Callable[[], Iterator[Row]], origin: str, options: ReadOptions
) -> Table | EdgeMatrix | None:
    """Of cells of text. None for a table with a row for each edge."""
    head = list(_content(head))
    width = len(head[-1]) if head else 0
    if width < 3 or not 2 <= len(head) <= width + 1 or options.source or options.target:
        return None
    if _numbers(head[-1][1:]) is None or names.has_ends(head[0]):
        return None
    content = _content(rows())
    top, corner, body = next(content), [], []
    for row in islice(content, width + 1):
        if len(row) != width or (numbers := _numbers(row[1:])) is None:
            return None
        corner.append(row[0])
        body.append(sp.csr_array(numbers[None]))
    rest, first = sp.vstack(body, "csr"), _numbers(corner)

    # The ids stand above the columns, and before the rows too.
    ids = top[len(top) - width + 1 :]
    if len(top) < width or _numbers(top[:1]) is None or not top[0]:
        if len({*ids}) == width - 1 == len(corner) and {*ids} == {*corner}:
            position = {name: column for column, name in enumerate(ids)}
            return EdgeMatrix(rest[:, [position[name] for name in corner]], origin, corner)
        if len(corner) == 2 and ids == [*map(str, range(width - 1))] and width > 4:
            return open_object(rest.toarray().T, origin, edges=True)
    if first is None or len(top) != width:
        return None
    below = sp.hstack([sp.csr_array(first[:, None]), rest], "csr")
    if len({*top}) == width == len(corner) and is_adjacency(below):
        return EdgeMatrix(below, origin, None if top == [*map(str, range(width))] else top)
    if (numbers := _numbers(top)) is None:
        return None
    grid = sp.vstack([sp.csr_array(numbers[None]), below], "csr")
    if is_adjacency(grid):
        return EdgeMatrix(grid, origin)
    if len(corner) == 2 and width > 3 and np.array_equal(numbers, np.arange(width)):
        grid = grid if width > 8 and np.any(below[[1]].data % 1) else below  # pandas' header
    is_columns = grid.shape[0] == 2 < 3 < width or grid.shape[0] == 3 < 8 < width
    if is_columns and not np.any(grid[:2].data % 1) and (width > 8 or grid.max() < UNIX_TIMES):
        if width == 4:
            raise InputError(
                f"{origin} could be two edges, or four in columns. Give each edge a row, and "
                "name its ends with --source 1 --target 2."
            )
        return open_object(grid.toarray().T, origin, edges=True)
    return None


def _content(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        row = [cell.strip() for cell in row]
        if any(row[1:]) and not COMMENT.match(" ".join(row[:2])):
            yield row


def _numbers(cells: Row) -> np.ndarray | None:
    """An empty cell, as on a diagonal, is 0."""
    try:
        numbers = np.array([0 if c in ("", "-") else c.replace(",", ".") for c in cells], float)
    except ValueError:
        return None
    return np.where(np.isnan(numbers), 0, numbers)
