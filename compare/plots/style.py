"""How every plot looks. It is all set on the axes, so the user's rcParams are left alone."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

# The two differ in lightness as well as hue. Exact is drawn bold, and sampled as a fill or dots.
EXACT = "#b23c0b"
SAMPLED = "#56a9e0"
NEUTRAL = "#4d4d4d"
# Chains are told apart by shades of the sampled colour.
CHAINS = (SAMPLED, "#0f4c7a", "#8ec6ec", "#2b7bb9")
LONGEST_LABEL = 32  # characters, in a label that must stay on one line
LONGEST_NAME = 64  # in one that is wrapped
NARROWEST_LINE = 11  # ems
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
    em = ax.figure.dpi * ax.xaxis.label.get_fontproperties().get_size_in_points() / 72  # pixels
    width, height = ax.bbox.width / em, ax.bbox.height / em
    as_text(ax.set_xlabel("\n".join([wrapped(x, width), *(f"({note})" for note in notes)])))
    as_text(ax.set_ylabel(wrapped(y, 0.85 * height)))  # the x label takes some of the height
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=5)
    rows = -(-len(ax.get_legend_handles_labels()[1]) // columns)
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(ax.get_ylim())
    ax.set_ylim(top=scale.inverted().transform([high + (0.05 + 0.13 * rows) * (high - low)])[0])
    legend = ax.legend(
        loc="upper center",
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.5,
        handletextpad=0.5,
    )
    for text in legend.get_texts():
        as_text(text)
    return ax


def one_line(words: str, longest: int = LONGEST_LABEL, among: Iterable[str] = ()) -> str:
    """A user's words, without control characters and in at most `longest` characters.

    What is kept lies nearest to their two ends, and to where they part from each name in `among`.
    """
    shown = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in words)
    if len(shown) <= longest:
        return shown
    forks = (_fork(words, other) for other in among)
    anchors = np.unique(np.minimum([0, len(shown), *forks], len(shown) - 1))
    distances = np.abs(np.arange(len(shown))[:, None] - anchors).min(axis=1)
    room = max(longest - len(anchors) + 1, len(anchors))  # a gap takes one character
    kept = set(np.argsort(distances, kind="stable")[:room])
    return re.sub("\0+", "…", "".join(c if at in kept else "\0" for at, c in enumerate(shown)))


def _fork(words: str, other: str) -> int:
    """Where the two first differ."""
    places = (at for at, pair in enumerate(zip(words, other, strict=False)) if pair[0] != pair[1])
    return next(places, min(len(words), len(other)))


def wrapped(words: str, ems: float) -> str:
    """In lines of about this width, broken between the parts of a name where that is possible."""
    ems, lines = max(ems, NARROWEST_LINE), [""]
    for part in re.split(r"(?<=[ _:\[])", words):
        for piece in [part] if _width(part) <= ems else part:
            if _width(lines[-1] + piece.rstrip()) > ems:
                lines.append("")
            lines[-1] += piece
    return "\n".join(map(str.rstrip, lines))


def _width(words: str) -> float:
    """In ems, roughly: in an SVG the reader's browser chooses the font."""
    wide = sum(c in "mwMW…" or unicodedata.east_asian_width(c) in "WF" for c in words)
    return 0.56 * len(words) + 0.44 * wide + 0.14 * sum(map(str.isupper, words))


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
