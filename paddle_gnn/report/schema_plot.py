"""Linked tables as boxes, with an arrow for each reference."""

from collections import defaultdict
from typing import Any

from paddle_gnn._runtime.language import say
from paddle_gnn.errors import InputError
from paddle_gnn.graph import Graph
from paddle_gnn.graph.database import branches
from paddle_gnn.report.canvas import COLOURS, FONT_SIZE, Names, Picture, panels

_ROW_HEIGHT = 1.0  # inches, as are all positions


def schema(graph: Graph) -> Picture:
    """The target stands on the left, and each other table as far from it as its links lead."""
    if (database := graph.database) is None:
        raise InputError(f"{graph.name} has no linked tables.")
    levels = defaultdict(list, {0: [database.target]})
    for depth, _, far, is_new in branches(database.target, [*database.links]):
        levels[depth + 1] += [far] * is_new
    columns = [tables for tables in levels.values() if tables]
    step = (
        max(Names(database.tables).width, 1.2) + Names(x.column for x in database.links).width + 0.7
    )
    size = step * (len(columns) - 1) + 2.4, _ROW_HEIGHT * max(map(len, columns)) + 0.7
    figure, (axes,) = panels(size, left=0, bottom=0, right=0, top=0)
    axes.set(xlim=(-1.2, size[0] - 1.2), ylim=(size[1] / 2, -size[1] / 2))
    axes.set_axis_off()

    boxes = {}
    for depth, tables in enumerate(columns):
        for place, name in enumerate(tables):
            table, is_target = database.tables[name], name == database.target
            lines = Names(
                [name, say("{count:,} rows", count=table.num_rows), *filter(None, [table.time])]
            )
            box = {"boxstyle": "round,pad=0.5", "fc": "#e3edfc" if is_target else "#f2f5f9"}
            boxes[name] = axes.text(
                depth * step,
                (place - (len(tables) - 1) / 2) * _ROW_HEIGHT,
                "\n".join(lines.texts),
                ha="center",
                va="center",
                bbox=box | {"ec": COLOURS[0] if is_target else "0.7"},
                **lines.style,
            )

    for table_name, parent in dict.fromkeys(link[::2] for link in database.links):
        start, end = boxes[table_name], boxes[parent]
        (x, y), (to_x, to_y) = start.get_position(), end.get_position()
        own = (each.column for each in database.links if each[::2] == (table_name, parent))
        words, at = Names(each + " ↺" * (start is end) for each in own), (x, y - 0.48)
        if start is not end:
            is_mutual = any(link[::2] == (parent, table_name) for link in database.links)
            bend = 0.7 if x == to_x else 0.2 * is_mutual
            arrow = {"arrowstyle": "-|>", "color": "0.5", "connectionstyle": f"arc3,rad={bend}"}
            ends = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
            axes.annotate("", (to_x, to_y), (x, y), arrowprops=arrow | ends, zorder=4)
            at = (x + to_x - bend * (to_y - y)) / 2, (y + to_y + bend * (to_x - x)) / 2
        style: dict[str, Any] = words.style | {"fontsize": FONT_SIZE - 1, "zorder": 5}
        paper = {"fc": "white", "ec": "none", "pad": 1}
        axes.text(*at, "\n".join(words.texts), ha="center", va="center", bbox=paper, **style)
    return figure
