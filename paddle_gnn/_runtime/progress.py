"""Progress bars for terminals and notebooks. Quick jobs show none."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any


def progress_bar(total: float, title: str, unit: str, shown: bool | None = None) -> Any:
    """A context manager with ``update(steps)``. By default it shows where someone is watching."""
    watched = shown is not False and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    if not (shown or watched):
        return nullcontext(SimpleNamespace(update=lambda steps=1: None))
    # The text bar needs no widgets, which hosted notebooks often lack.
    from tqdm import tqdm

    interval = 0.2 if watched else 10
    return tqdm(total=total, desc=title, unit=unit, delay=0.5, mininterval=interval, leave=False)
