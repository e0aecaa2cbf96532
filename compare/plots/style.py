"""How every plot looks. It is all set on the axes, so the user's rcParams are left alone."""

import math
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

# The two differ in lightness as well as hue. Exact is drawn bold, and sampled as a fill or dots.
EXACT = "#b23c0b"
SAMPLED = "#56a9e0"
NEUTRAL = "#4d4d4d"
# Chains are told apart by shades of the sampled colour.
CHAINS = (SAMPLED, "#0f4c7a", "#8ec6ec", "#2b7bb9")
LONGEST_LABEL = 32
COLUMNS, MOST_PANELS = 4, 100
MOST_DOTS = 2000


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # only a caller who brings no axes needs a backend

        ax = pyplot.subplots(figsize=(5, 3.4), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def panels(figure: Any, count: int, inches: tuple[float, float]) -> tuple[Any, list[Any]]:
    """A figure, new if none is given, with a grid of `count` axes that each have this size."""
    rows = math.ceil(count / COLUMNS)
    columns = math.ceil(count / rows)
    if figure is None:
        from matplotlib import pyplot  # only a caller who brings no figure needs a backend

        figure = pyplot.figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(max(columns * inches[0], 6.5), rows * inches[1] + 0.6)
    return figure, [axes(figure.add_subplot(rows, columns, at + 1)) for at in range(count)]


def finish(ax: Axes, x: str, y: str, notes: Iterable[str], columns: int = 3) -> Axes:
    """Label the axes, and put a legend along the top, in room that is added for it.

    Notes go under the x label, where they can cover nothing.
    """
    as_text(ax.set_xlabel("\n".join([x, *(f"({note})" for note in notes)])))
    as_text(ax.set_ylabel(y))
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=5)
    rows = -(-len(ax.get_legend_handles_labels()[1]) // columns)
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(ax.get_ylim())
    ax.set_ylim(top=scale.inverted().transform([high + (0.05 + 0.13 * rows) * (high - low)])[0])
    ax.legend(
        loc="upper center",
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.5,
        handletextpad=0.5,
    )
    return ax


def one_line(words: str, longest: int = LONGEST_LABEL) -> str:
    """A user's words, short enough for an axis and without control characters."""
    shown = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in words)
    return shown if len(shown) <= longest else f"{shown[: longest - 1]}…"


def as_text(text: Text) -> None:
    """Show `$` and `\\` as they are, and find a font for any other script."""
    text.set_parse_math(False)
    text.set_usetex(False)
    foreign = (character for character in text.get_text() if not character.isascii())
    if fonts := dict.fromkeys(filter(None, map(_font_with, foreign))):
        text.set_fontfamily([*mpl.rcParams["font.family"], *fonts])


@cache
def _font_with(character: str) -> str | None:
    """Matplotlib falls back only on fonts that it is given by name."""
    for font in font_manager.fontManager.ttflist:
        upright = font.style == "normal" and font.weight == 400
        placeholder = font.name.startswith("Last Resort")
        if upright and not placeholder and _has(font.fname, character):
            return str(font.name)
    return None


def _has(path: str, character: str) -> bool:
    try:
        return bool(font_manager.get_font(path).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # the font list is cached, and may be out of date
        return False
