"""Progress bars for terminals and notebooks. Quick jobs show none."""

import sys
from typing import Any


class _NoBar:
    def __enter__(self) -> "_NoBar":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def update(self, steps: float = 1) -> None:
        pass


def someone_is_watching() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def progress_bar(total: float, title: str, unit: str, shown: bool | None = None) -> Any:
    """A context manager with ``update(steps)``. By default it shows where someone is watching."""
    if not (someone_is_watching() if shown is None else shown):
        return _NoBar()
    # The text bar needs no widgets, which hosted notebooks often lack.
    from tqdm import tqdm

    interval = 0.2 if someone_is_watching() else 10
    return tqdm(total=total, desc=title, unit=unit, delay=0.5, mininterval=interval, leave=False)
