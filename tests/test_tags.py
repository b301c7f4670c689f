import pytest

from paddle_gnn.graph.spelling import LIST_SEPARATOR
from paddle_gnn.graph.tags import find_separator, split_tags


@pytest.mark.parametrize(
    "cells",
    [
        ["a;b", "b;c", "a"],
        ["a | b", "c|a", "b"],
        ["a, b", "b, c", "c, a"],
        ["['a', 'b']", "['c']", "[]"],
        ['["a","b"]', '["c"]'],
        ["['a' 'b']", "['c']"],
        ["[a, b]", "[c]"],
        [f"a{LIST_SEPARATOR}b", "c"],
    ],
)
def test_tags_are_found_and_split(cells):
    separator = find_separator(cells)
    assert split_tags(cells[0], separator) == ["a", "b"]
    assert {tag for cell in cells for tag in split_tags(cell, separator)} == set("abc")


@pytest.mark.parametrize(
    "cells",
    [
        ["Salem, Oregon", "Portland, Oregon", "Portland, Maine", "Salem, Maine"],
        ["It came late, and broken.", "Good, but dear; try another.", "Good"],
        ["art", "law"],
        [],
    ],
)
def test_places_and_prose_are_not_tags(cells):
    assert find_separator(cells) is None
