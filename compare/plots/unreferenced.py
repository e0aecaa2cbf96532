"""Plots of one scalar's draws, shaped (chain, draw), for a model with no exact answer."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from bayestwin.arrays import Floats
from bayestwin.compare.plots import chains, curves, style


def plot_trace(draws: Floats, label: str, *, ax: Axes) -> Axes:
    """Each chain in order."""
    draws, window = _finite(draws)
    return style.finish(ax, "draw", label, chains.draw_chains(style.axes(ax), draws, window))


def plot_histograms(draws: Floats, label: str, *, ax: Axes) -> Axes:
    """The outline of a histogram for each chain."""
    (draws, window), ax = _finite(draws), style.axes(ax)
    shown, bins = draws[: chains.MOST_CHAINS], np.linspace(*window, curves.BINS // 2 + 1)
    for chain, colour in zip(shown, cycle(style.CHAINS)):
        ax.stairs(curves.histogram(chain, bins), bins, color=colour, lw=1.2)
    which = "each chain" if len(shown) == len(draws) else f"the first {len(shown)} chains"
    ax.plot([], [], color=style.SAMPLED, label=which)
    return style.finish(ax, label, "density", [])


def _finite(draws: Floats) -> tuple[Floats, curves.Window]:
    """The draws with NaN for whatever is not finite, and a window on the rest."""
    usable = np.isfinite(draws)
    window = curves.sampled_window(draws[usable]) if usable.any() else (0.0, 1.0)
    return np.where(usable, draws, np.nan), curves.opened(window)
