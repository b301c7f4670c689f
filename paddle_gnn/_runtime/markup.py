"""HTML tables for notebooks and the report. All text is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from paddle_gnn._runtime.language import say

_LEFT = ' style="text-align:left"'
_LISTED_NAMES = 12


class Markup(str):
    """HTML that was made here, and is not to be escaped again."""


def text(value: object) -> str:
    return value if isinstance(value, Markup) else escape(str(value))


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def counted(some: int, every: int, things: str) -> str:
    """``things`` says how many there are in all."""
    return say("{some:,} of {things}", some=some, things=things) if some < every else things


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], words: Sequence[int]) -> str:
    """The columns numbered in ``words`` are aligned left, and the others right."""

    def line(tag: str, cells: Sequence[object]) -> str:
        parts = (f"<{tag}{_LEFT * (i in words)}>{text(x)}</{tag}>" for i, x in enumerate(cells))
        return f"<tr>{''.join(parts)}</tr>"

    head = f"<thead>{line('th', [*map(say, columns)])}</thead>" if columns else ""
    body = "\n".join(line("td", row) for row in rows)
    # Jupyter would otherwise typeset whatever stands between two dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'


def facts(rows: Mapping[str, object], heading: Sequence[str] = ()) -> str:
    return table(heading, ((say(name), value) for name, value in rows.items() if value), (0, 1))


def listed(names: Any) -> str:
    return ", ".join(map(str, names[:_LISTED_NAMES])) + ", …" * (len(names) > _LISTED_NAMES)
