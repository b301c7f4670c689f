"""Why a node got a label, as data, as text and as HTML."""

from dataclasses import dataclass
from html import escape
from math import fsum
from typing import Any, NamedTuple

Row = tuple[str, ...]


class Neighbour(NamedTuple):
    """``hops`` is 0 for the explained node itself. ``label`` is the known one, or None."""

    id: Any
    contribution: float
    hops: int
    label: Any


class Feature(NamedTuple):
    """The node's ``own`` cell, with its ``value`` where the name lacks it; or else other nodes'."""

    name: str
    contribution: float
    own: bool
    value: str | None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name} = {self.value}"


@dataclass(frozen=True, repr=False)
class Explanation:
    """The logit of ``label`` at ``node``, split once by neighbour and once by feature.

    Attributes:
        probability: the model's, for ``label``; None for a number.
        predicted: the model's label; a list where nodes have several.
        neighbours, features: all that contribute, largest in size first. With ``bias``, either
            list adds up to ``logit``. A negative contribution counts against the label.
        exact: whether the model is linear in the features, so that a contribution is exactly
            what the logit would lose without it. Otherwise it is gradient times input, or
            ``from_trees`` what the splits on the way to each leaf add.
        notes: how to read the figures.
    """

    node: Any
    label: Any
    probability: float | None
    predicted: Any
    logit: float
    bias: float
    exact: bool
    neighbours: list[Neighbour]
    features: list[Feature]
    notes: list[str]
    from_trees: bool = False

    @property
    def method(self) -> str:
        return (
            "exact" if self.exact else "tree paths" if self.from_trees else "gradient times input"
        )

    def to_dict(self, top: int | None = None) -> dict[str, Any]:
        """Plain data. ``other_neighbours`` and ``other_features`` sum up those past ``top``."""
        plain: dict[str, Any] = vars(self) | {"method": self.method}
        for name in ("neighbours", "features"):
            listed, rest = _cut(plain[name], top)
            plain[name] = [each._asdict() for each in listed]
            plain[f"other_{name}"] = {"count": len(rest), "contribution": _total(rest)}
        return plain

    def to_text(self, top: int | None = 10) -> str:
        blocks = ["\n".join(self._headline())]
        for rows in self._tables(top):
            widths = [max(map(len, column)) for column in zip(*rows)]
            lines = (
                "  ".join([row[0].rjust(widths[0]), *map(str.ljust, row[1:], widths[1:])]).rstrip()
                for row in rows
            )
            blocks.append("\n".join(lines))
        return "\n\n".join([*blocks, "\n".join(self.notes)])

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        def cells(tag: str, row: Row) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

        tables = (
            f"<table><thead>{cells('th', header)}</thead>"
            f"<tbody>{''.join(cells('td', row) for row in rows)}</tbody></table>"
            for header, *rows in self._tables(10)
        )
        title, sums = map(escape, self._headline())
        # The classes keep a notebook from typesetting names that hold dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{title}</b><br>{sums}</p>'
            '<div style="display:flex;flex-wrap:wrap;gap:2em;align-items:flex-start">'
            f"{''.join(tables)}</div><p>{'<br>'.join(map(escape, self.notes))}</p></div>"
        )

    def _headline(self) -> list[str]:
        if self.probability is None:
            title = f"node {self.node}: {self.label} {self.predicted:,.10g}"
        else:
            title = f"node {self.node}: {self.label}, probability {self.probability:.1%}"
        if self.probability is not None and self.predicted not in (self.label, [self.label]):
            title += f" (predicted: {_words(self.predicted)})"
        parts = f"contributions {_total(self.features):+.3f} and bias {self.bias:+.3f}"
        return [title, f"logit {self.logit:+.3f} = {parts}"]

    def _tables(self, top: int | None) -> list[list[Row]]:
        neighbours, other_neighbours = _cut(self.neighbours, top)
        features, other_features = _cut(self.features, top)
        by_node: list[Row] = [("contribution", "hops", "neighbour", "known label")]
        by_node += [
            (f"{value:+.3f}", str(hops or "self"), str(name), _words(label))
            for name, value, hops, label in neighbours
        ]
        by_feature: list[Row] = [("contribution", "whose", "feature")]
        by_feature += [
            (f"{each.contribution:+.3f}", "own" if each.own else "neighbours'", str(each))
            for each in features
        ]
        if rest := other_neighbours:
            by_node.append((f"{_total(rest):+.3f}", "", f"({len(rest):,} more)", ""))
        if rest := other_features:
            by_feature.append((f"{_total(rest):+.3f}", "", f"({len(rest):,} more)"))
        return [by_node, by_feature]


def _cut(parts: list[Any], top: int | None) -> tuple[list[Any], list[Any]]:
    return (parts, []) if top is None else (parts[:top], parts[top:])


def _total(parts: list[Any]) -> float:
    return fsum(part.contribution for part in parts)


def _words(label: Any) -> str:
    if isinstance(label, list):
        return ", ".join(map(str, label))
    return "" if label is None else str(label)
