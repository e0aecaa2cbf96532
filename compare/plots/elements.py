"""The plot of an array: every element's reference beside its draws."""

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes

from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import INTERVAL, Profile
from bayestwin.compare.plots import style

MOST_TICKS = 12
LONGEST_TICK = 18
# Gaps are hard to see among many intervals, or ones far shorter than the range of all, so those
# are standardised.
MOST_UNSCALED, MOST_RANGE = 30, 25


def draw(
    ax: Axes,
    variable: str,
    titles: Sequence[str],
    profiles: Sequence[Profile],
    draws: Sequence[Floats],
    wrong: Collection[int] = (),
) -> Axes:
    """Medians and 95% intervals. A side that is unknown is left out, and `wrong` are marked."""
    exact = np.array([(each.low, each.median, each.high) for each in profiles]).T
    sampled = np.array([_quantiles(each) for each in draws]).T
    label, widths = style.one_line(variable), exact[2] - exact[0]
    is_crowded = len(titles) > MOST_UNSCALED or np.ptp(exact) > MOST_RANGE * np.median(widths)
    if is_crowded and np.isfinite(exact).all():
        units = np.array([each.unit or 1.0 for each in profiles])
        exact, sampled = (exact - exact[1]) / units, (sampled - exact[1]) / units
        label = "sds from the exact median"
    places, thickness = np.arange(len(titles)), float(np.clip(60 / len(titles), 0.6, 3))
    sides = (exact, -0.18, style.EXACT, "exact"), (sampled, 0.18, style.SAMPLED, "sampled")
    for (low, median, high), offset, colour, name in sides:
        if np.isfinite(median).any():
            ax.vlines(places + offset, low, high, color=colour, lw=thickness, label=name)
            ax.plot(places + offset, median, "o", color=colour, ms=2 * thickness)
    ax.set_xlim(-0.7, len(titles) - 0.3)
    if wrong:
        floor = np.full(len(wrong), ax.get_ylim()[0])
        ax.plot(list(wrong), floor, "x", color="black", ms=5, label="disagrees")
    style.finish(ax, f"{style.one_line(variable)}: median, 95%", label, [])
    every = slice(None, None, -(-len(titles) // MOST_TICKS))
    ticks = [title.removeprefix(variable).strip("[] ") or title for title in titles[every]]
    ax.set_xticks(places[every], [style.one_line(tick, LONGEST_TICK, ticks) for tick in ticks])
    for tick in ax.get_xticklabels():
        style.as_text(tick)
        if sum(map(len, ticks)) > 2 * MOST_TICKS:
            tick.set(rotation=45, ha="right", rotation_mode="anchor", fontsize="small")
    return ax


def _quantiles(draws: Floats) -> Floats:
    finite = draws[np.isfinite(draws)]
    return (
        np.quantile(finite, (INTERVAL[0], 0.5, INTERVAL[1])) if finite.size else np.full(3, np.nan)
    )
