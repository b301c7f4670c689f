"""What the user said about their files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from paddle_gnn.errors import require_choice

Names = str | Sequence[str] | None

CHOICES = {
    "unknown_nodes": ("error", "drop", "add"),
    "feature_rows": ("table", "id"),
    "decimal": (".", ","),
}


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `pg.load` that say how to read; docs/own-data.md describes each."""

    id: str | None = None
    label: Names = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    split: str | None = None
    feature_columns: Names = None
    drop_columns: Names = None
    text_columns: Names = None
    label_separator: str | None = None
    directed: bool = False
    unknown_nodes: str = "error"
    feature_rows: str | None = None
    split_index: int | None = None
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    node_sheet: str | None = None
    edge_sheet: str | None = None
    roles_hint: Mapping[str, Any] | None = None
    memory: str | int | None = None
    scheduler: Any = None
    scratch: Any = None
    into: Any = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), choices)

    def given(self) -> list[str]:
        """The options that differ from their defaults."""
        return [own.name for own in fields(self) if getattr(self, own.name) != own.default]

    def hint(self, role: str) -> Any:
        """What the graph that trained a model had for this role, or None."""
        return (self.roles_hint or {}).get(role)

    @property
    def keeps_direction(self) -> bool:
        return self.directed or bool(self.hint("directed"))
