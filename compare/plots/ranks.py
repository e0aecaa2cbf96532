"""The rank plots of a calibration.

ArviZ's ECDF plots run a test of their own, which could contradict the verdict. These histograms
show the limits that the verdict itself used.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayestwin import validate
from bayestwin.arrays import Floats
from bayestwin.compare.plots import style

PANEL = 2.5, 1.9  # inches
TITLE = 16  # ems
KEY = (
    "Where the truth fell among the draws. The bars should be level, and between the dashed lines."
    "\nA valley means too narrow, a hump too wide, and a slope biased."
)


def plot_ranks(
    counts: Mapping[str, Floats],
    band: tuple[float, float],
    faults: Mapping[str, Sequence[str]],
    *,
    most: int,
    figure: Any,
) -> Any:
    """A histogram for each of the `most` quantities that are at fault, or else least level."""
    most = validate.whole(most, "most", least=1, most=style.MOST_PANELS)
    worst = sorted(counts, key=lambda name: (name not in faults, -counts[name].var()))[:most]
    names = [name for name in counts if name in worst]
    figure, panels = style.panels(figure, len(names), PANEL)
    for name, ax in zip(names, panels, strict=True):
        title = style.wrapped(style.one_line(name, style.LONGEST_NAME, counts), TITLE)
        _histogram(ax, title, counts[name], band, faults.get(name, ()))
        if ax.get_subplotspec().is_first_col():
            ax.set_ylabel("simulations")
    figure.supxlabel(KEY, fontsize="small")
    if len(names) < len(counts):
        figure.suptitle(f"The {len(names)} least level of {len(counts):,} quantities")
    return figure


def _histogram(
    ax: Axes, name: str, counts: Floats, band: tuple[float, float], faults: Sequence[str]
) -> None:
    edges = np.linspace(0, 1, len(counts) + 1)
    ax.bar(edges[:-1], counts, np.diff(edges), align="edge", color=style.SAMPLED, edgecolor="white")
    ax.axhline(counts.mean(), color=style.EXACT, lw=1.5)
    ax.hlines(band, 0, 1, color=style.NEUTRAL, lw=0.8, ls="--")
    ax.set(xlim=(0, 1), ylim=(0, 1.08 * max(counts.max(), band[1], 1)))
    ax.set_xticks([0, 0.5, 1], ["lowest", "middle", "highest"], fontsize="small")
    title = "\n".join([name, *([", ".join(faults)] if faults else [])])
    colour = style.EXACT if faults else "black"
    style.as_text(ax.set_title(title, fontsize="medium", color=colour))
