"""What the user said about their files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from paddle_gnn.errors import InputError, require_choice

Names = str | Sequence[str] | None

CHOICES = {
    "unknown_nodes": ("error", "drop", "add"),
    "feature_rows": ("table", "id"),
    "repeats": ("max", "sum"),
    "task": ("classification", "regression"),
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy"),
}


def is_off(given: Any) -> bool:
    return given is False or (isinstance(given, str) and given.casefold() == "none")


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `pg.load` that say how to read; docs/own-data.md describes each."""

    id: str | None = None
    label: Names = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    split: str | None = None
    link: Names | Mapping[str, str] = None
    time: Names = None
    label_delay: float | None = None
    feature_columns: Names = None
    drop_columns: Names = None
    text_columns: Names = None
    label_separator: str | None = None
    unlabelled: Any = None
    task: str | None = None
    directed: bool = False
    repeats: str | None = None
    unknown_nodes: str | None = None
    same_ids: bool = False
    first_id: int | None = None
    feature_rows: str | None = None
    split_index: int | None = None
    train_size: float | None = None
    val_size: float | None = None
    split_seed: int = 0
    header: bool | None = None
    decimal: str | None = None
    date_order: str | None = None
    encoding: str | None = None
    node_sheet: str | None = None
    edge_sheet: str | None = None
    roles_hint: Mapping[str, Any] | None = None
    memory: str | int | None = None
    scheduler: Any = None
    scratch: Any = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), choices)
        if self.label_delay is not None and not 0 <= self.label_delay < 1e6:
            raise InputError(f"label_delay is {self.label_delay!r}; give a number of days.")
        if self.first_id not in (None, 0, 1):
            raise InputError(f"first_id is {self.first_id!r}; give 0 or 1.")

    def given(self) -> list[str]:
        """The options that differ from their defaults."""
        return [own.name for own in fields(self) if getattr(self, own.name) != own.default]

    def hint(self, role: str) -> Any:
        """What the graph that trained a model had for this role, or None."""
        return (self.roles_hint or {}).get(role)

    @property
    def keeps_direction(self) -> bool:
        return self.directed or bool(self.hint("directed"))

    @property
    def sums_repeats(self) -> bool:
        return (self.repeats or self.hint("repeats")) == "sum"

    @property
    def asked_task(self) -> str | None:
        """For a model's later graph, that of training."""
        if self.task or self.roles_hint is None:
            return self.task
        return self.hint("task") or "classification"

    @property
    def marks(self) -> list[str] | None:
        """What stands for no label; None for the usual marks."""
        given = self.hint("unlabelled") if self.unlabelled is None else self.unlabelled
        if given is None or is_off(given):
            return None if given is None else []
        listed = given if isinstance(given, list | tuple | set) else str(given).split(",")
        return [str(mark).strip() for mark in listed]

    @property
    def redraws_split(self) -> bool:
        return self.train_size is not None or self.val_size is not None

    def remembered(self) -> dict[str, Any]:
        """What any later graph of this kind is read with, beside the roles of its columns."""
        chosen = {
            "directed": self.keeps_direction,
            "repeats": "sum" if self.sums_repeats else None,
            "unlabelled": self.marks,
            "same_ids": self.same_ids or self.hint("same_ids"),
        }
        return {name: value for name, value in chosen.items() if value is not None}

    def refuse(self, what: str, *options: str) -> None:
        """An option that would be passed over is a mistake."""
        for name in (name for name in self.given() if name in options):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {what}. Leave it out.")
