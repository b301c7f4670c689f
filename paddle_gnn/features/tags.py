"""A column with several tags in a cell: a 0/1 feature for each tag that recurs."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from paddle_gnn.features.categories import Categories, cells_in, count_cells, recurring
from paddle_gnn.graph.columns import TextColumn
from paddle_gnn.graph.tags import find_separator, split_tags

_MOST_TAGS = 20_000


@dataclass(frozen=True, eq=False)
class Tags(Categories):
    kind: ClassVar[str] = "tags"
    separator: str

    @classmethod
    def fit(cls, name: str, column: TextColumn) -> "Tags | None":
        if (separator := find_separator(cells_in(column))) is None:
            return None
        spellings: Counter[str] = Counter()
        for cell, count in zip(cells_in(column), count_cells(column).tolist()):
            for tag in split_tags(cell, separator):
                spellings[tag] += count
        values = recurring(spellings, _MOST_TAGS, len(column.codes))
        return cls(name, values, separator) if values else None

    def split(self, cell: str) -> list[str]:
        return split_tags(cell, self.separator)
