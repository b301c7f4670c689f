"""A model as its keywords: reading, changing and showing them, as scikit-learn expects."""

from dataclasses import MISSING, dataclass, fields
from typing import Any, TypeVar

from paddle_gnn.errors import InputError

Self = TypeVar("Self", bound="Keywords")


@dataclass(kw_only=True, eq=False, repr=False)
class Keywords:
    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that make an equal, unfitted model."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`settings`, under scikit-learn's name."""
        return self.settings

    def set_params(self: Self, **settings: Any) -> Self:
        for name in settings.keys() - self.settings.keys():
            raise InputError(f"{type(self).__name__} has no keyword {name}.")
        vars(self).update(settings)
        return self

    def __sklearn_clone__(self: Self) -> Self:
        return type(self)(**self.settings)

    def __repr__(self) -> str:
        words = [
            getattr(value, "__name__", repr(value))
            if each.default is MISSING
            else f"{each.name}={value!r}"
            for each in sorted(fields(self), key=lambda each: each.default is not MISSING)
            if (value := getattr(self, each.name)) != each.default
        ]
        return f"{type(self).__name__}({', '.join(words)})"
