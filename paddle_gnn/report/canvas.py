"""Matplotlib figures of a fixed layout, on which users' text stays text and can be read."""

import io
import unicodedata
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

FONT_SIZE = 9
COLOURS = (
    *("#2a6fdb", "#e8762c", "#2e9e5b", "#d6404e", "#8a5fd0", "#14a3b8"),
    *("#d75fae", "#8c6d46", "#b5b021", "#17365f", "#8fd18a", "#f2b8a0"),
)
_LONGEST_NAME = 28
_DEFAULT_FONT = "DejaVu Sans"
_VIEWERS_FONT = "<style>svg text{font-family:system-ui,sans-serif!important}</style>"


class Picture(Figure):
    """A figure that a notebook shows as SVG, without pyplot."""

    def _repr_svg_(self) -> str:
        """Text is left as text, so the viewer's fonts draw it, whichever this machine has."""
        settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "svg.image_inline": True}
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        with rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.savefig(out := io.StringIO(), format="svg", metadata=unsigned)
        svg = out.getvalue()
        return svg[svg.index("<svg") :].replace("<defs>", "<defs>" + _VIEWERS_FONT, 1)


def panels(
    size: tuple[float, float],
    count: int = 1,
    left: float = 0.65,
    bottom: float = 0.5,
    right: float = 0.15,
    top: float = 0.15,
) -> tuple[Picture, list[Axes]]:
    """Axes of ``size`` side by side, each with these margins, all in inches.

    Matplotlib's own layout engines draw everything twice, and measure with this machine's fonts.
    """
    step, height = left + size[0] + right, bottom + size[1] + top
    figure = Picture((count * step, height))
    box = (bottom / height, size[0] / step / count, size[1] / height)
    all_axes = [figure.add_axes(((index + left / step) / count, *box)) for index in range(count)]
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color("0.7")
        axes.tick_params(labelsize=FONT_SIZE, color="0.7")
    return figure, all_axes


class Names:
    """Users' names, shortened for an axis, with their width in inches and a style to draw them."""

    def __init__(self, names: Iterable[object]) -> None:
        self.texts = [_shortened(str(name)) for name in names]
        self.width = max(map(_width, self.texts)) * 0.62 * FONT_SIZE / 72
        self.style: dict[str, Any] = {
            "fontfamily": _fonts_for(frozenset("".join(self.texts))),
            "fontsize": FONT_SIZE,
            "parse_math": False,
            "usetex": False,
        }


def _width(text: str) -> float:
    """In Latin letters."""
    return sum(
        1.7 if unicodedata.east_asian_width(each) in "WF" else 1 + 0.2 * each.isupper()
        for each in text
    )


def _shortened(name: str) -> str:
    """Without its middle, since long names often differ only at one end."""
    name = "".join(each if each.isprintable() else " " for each in name)
    width = _width(name)
    if width <= _LONGEST_NAME:
        return name
    half = int(len(name) * _LONGEST_NAME / width - 1) // 2
    return f"{name[:half]}…{name[-half:]}"


@lru_cache(16)
def _fonts_for(characters: frozenset[str]) -> list[str]:
    """Matplotlib's own font, then an installed one for the characters which that lacks."""
    own = FT2Font(font_manager.findfont(_DEFAULT_FONT))
    missing = [code for code in map(ord, characters) if not own.get_char_index(code)]
    if not missing:
        return [_DEFAULT_FONT]
    installed = sorted(
        font_manager.fontManager.ttflist,
        key=lambda font: (" SC" not in font.name, "Sans" not in font.name, "Mono" in font.name),
    )
    for font in (font for font in installed if not font.name.startswith("Last Resort")):
        try:
            glyphs = FT2Font(font.fname)
        except (OSError, RuntimeError):  # removed since Matplotlib listed it
            continue
        if 2 * sum(bool(glyphs.get_char_index(code)) for code in missing) > len(missing):
            return [_DEFAULT_FONT, font.name]
    return [_DEFAULT_FONT]
