"""What all charts share. matplotlib is slow to import, so it loads with the first one."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from thetalab.base.files import replacing

COLOURS = {"train": "#1f6fb2", "validation": "#e07b1a"}
GUIDE = {"c": "0.6", "ls": "--", "lw": 1}
"""The style of a line that is there for comparison."""
CENTRED = {"ha": "center", "va": "center"}
NARROW = 5.2
"""The width, in inches, of a chart that can be read on a phone."""
FAMILIES = ["DejaVu Sans"]
"""The fonts in use: matplotlib's own, and then the installed ones that some text has needed."""
_STYLE: Any = {
    "text.parse_math": False,  # a class called $5-$10 is text, and no formula
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "font.size": 9,
    "grid.alpha": 0.25,
}


@contextmanager
def chart(
    path: Path | None, width: float, height: float, panels: Any = (1, 1), **settings: Any
) -> Iterator[Any]:
    """Yield matplotlib axes to draw on, and save them to `path`, if there is one, at the end.

    Args:
        path: The PNG file to write.
        width: In inches.
        height: In inches.
        panels: How many rows and columns of axes there are.
        **settings: Properties of the axes, such as `title` and `xlabel`.
    """
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), dpi=110, layout="constrained")
        yield figure.subplots(*panels, subplot_kw=settings)
        for text in figure.findobj(Text) if len(FAMILIES) > 1 else ():
            text.set_fontfamily(FAMILIES)
        if path:
            # Left to savefig, the layout would cost a second drawing of the whole figure.
            figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
            figure.set_layout_engine(None)
            with replacing(path) as temporary:
                figure.savefig(temporary)


def png_of(axis: Any) -> bytes:
    """Return the PNG file of a chart that was drawn with no path."""
    file = io.BytesIO()
    axis.figure.savefig(file, format="png")
    return file.getvalue()


def use_log_scale(axis: Any) -> None:
    """Make a y axis logarithmic, with plain numbers for ticks."""
    axis.set_yscale("log")
    low, high = axis.get_ylim()
    # The wider the range, the fewer ticks there are to each power of ten.
    multiples = [1] if high > 1000 * low else [1, 2, 5] if high > 5 * low else range(1, 10)
    axis.yaxis.get_major_locator().set_params(subs=multiples)
    axis.yaxis.set_major_formatter("{x:g}")
    axis.yaxis.set_minor_formatter("")


def short(text: str, width: int = 22) -> str:
    """Fit a user's text into a chart. A character that no font has becomes its code: ‹732B›."""
    text = " ".join(text.split())
    text = text if len(text) <= width else f"{text[: width - 1]}…"
    return "".join(c if c.isascii() or _find_font(c) else f"‹{ord(c):04X}›" for c in text)


@cache
def _find_font(character: str) -> bool:
    """Tell whether some installed font has a character, and add that font to FAMILIES."""
    from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

    # matplotlib would remark on each font that is a little bolder or lighter than was asked for.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    # The Last Resort font has every character, as a box that shows only its script.
    installed = {font.name for font in fontManager.ttflist if "Last Resort" not in font.name}
    for family in FAMILIES + sorted(installed):
        with suppress(OSError, RuntimeError, ValueError):  # removed or damaged since it was listed
            font = get_font(findfont(FontProperties(family=[family]), fallback_to_default=False))
            if ord(character) in font.get_charmap():
                FAMILIES.extend({family} - set(FAMILIES))
                return True
    return False
