"""When two spellings are one class or one category."""

import unicodedata

# What joins the items of a typed list, such as Parquet's, in a column of text.
LIST_SEPARATOR = "\x1f"


def fold(name: str) -> str:
    """The same for ``Sport`` and ``sport.``, but not for codes such as ``Aa`` and ``AA``."""
    name = " ".join(unicodedata.normalize("NFKC", name).split())
    return name.casefold().rstrip(".") if len(name) > 2 and name[0].isalpha() else name
