"""When two spellings are one class or one category."""

import re
import unicodedata

# What joins the items of a typed list, such as Parquet's, in a column of text.
LIST_SEPARATOR = "\x1f"
MISSING = (
    "", "na", "n/a", "n.a.", "nan", "<na>", "null", "none", "nil", "?", "-", "--", "–", "—", ".",
    "\\n", "missing", "unknown", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
)  # fmt: skip
_NUMBER = re.compile(r"[-+−]?[0-9]{1,30}([.,][0-9]+)?([eE][-+]?[0-9]{1,2})?")
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def number_in(name: str) -> float | None:
    """The number that a name spells, with either decimal mark."""
    return float(name.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(name) else None


def fold(name: str) -> str:
    """The same for ``Sport`` and ``sport.``, but not for codes such as ``Aa`` and ``AA``."""
    name = " ".join(unicodedata.normalize("NFKC", name).split())
    return name.casefold().rstrip(".") if len(name) > 2 and name[0].isalpha() else name
