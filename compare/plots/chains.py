"""Plots of how a run went."""

from typing import Any

import arviz_plots
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from bayestwin import validate
from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import INTERVAL
from bayestwin.compare.plots import curves, statistics, style
from bayestwin.compare.plots.subject import Names, sampled_subject

MOST_CHAINS = 8
MOST_STEPS = 2000  # in one trace
WIDE = 0.2  # a band that reaches this far would hold a shift of half an sd
LONGEST_EXCURSION = 2  # in widths of the bulk; with longer ones, the rest would be a flat line


def plot_trace(
    draws: Any, exact: Any, name: str | None = None, *, names: Names = None, ax: Axes | None = None
) -> Axes:
    """ArviZ's trace plot, across the exact 95% interval.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        name: a scalar, such as `beta[1]`, or an array for its worst element. It can be left out
            if there is only one.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import coin
        >>> exact = coin.posterior([1, 1, 0], prior=priors.Beta(2, 3))
        >>> ax = plot_trace(exact.sample((4, 500), seed=1), exact)
    """
    about = sampled_subject(draws, exact, name, names)
    ax = style.axes(ax)
    notes = about.notes + draw_chains(ax, about.draws, curves.joint_window(about))
    ends, length = about.marginal.ppf(INTERVAL), about.draws.shape[1]
    ax.hlines(ends, 0, length, color=style.EXACT, ls="--", zorder=3, label="exact 95%")
    return style.finish(ax, "draw", about.label, notes)


def draw_chains(ax: Axes, draws: Floats, bulk: curves.Window) -> list[str]:
    """Draw the lines of a trace plot, and return notes on what they leave out."""
    notes, (chains, length), (low, high) = [], draws.shape, bulk
    stride = -(-length // MOST_STEPS)
    shown = draws[:MOST_CHAINS, ::stride]
    reach = LONGEST_EXCURSION * (high - low)
    if np.any((shown < low - reach) | (shown > high + reach)):
        shown = np.clip(shown, low - reach, high + reach)
        notes.append("the furthest draws are cut short")
    coords = {"chain": np.arange(len(shown)), "draw": np.arange(0, length, stride)}
    data = xr.Dataset({"value": (("chain", "draw"), shown)}, coords)
    target = {"figure": np.array(ax.figure, dtype=object), "plot": np.array(ax, dtype=object)}
    collection = arviz_plots.PlotCollection(
        data,
        xr.DataTree(xr.Dataset(target)),
        aes={"color": ["chain"]},
        backend="matplotlib",
        color=list(style.CHAINS),
    )
    arviz_plots.plot_trace(
        xr.DataTree.from_dict({"posterior": data}),
        sample_dims=["chain", "draw"],
        plot_collection=collection,
        visuals={
            "trace": {"width": 0.7, "alpha": 0.85, "rasterized": True},
            **dict.fromkeys(["title", "xlabel", "ticklabels"], False),
        },
    )
    ax.plot([], [], color=style.SAMPLED, label=f"{chains} chain{'s' * (chains > 1)}")
    if chains > MOST_CHAINS:
        notes.append(f"the first {MOST_CHAINS} chains are shown")
    if stride > 1:
        notes.append(f"one draw in {stride} is shown")
    return notes


def plot_ecdf(
    draws: Any,
    exact: Any,
    name: str | None = None,
    *,
    prob: float = 0.95,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """The draws' CDF minus the exact one, in a band that allows for autocorrelation.

    Correct draws stay inside all of the band with chance `prob` or more.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        name: a scalar, such as `beta[1]`, or an array for its worst element. It can be left out
            if there is only one.
        prob: the chance that correct draws stay inside the whole band.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import coin
        >>> exact = coin.posterior([1, 1, 0], prior=priors.Beta(2, 3))
        >>> ax = plot_ecdf(exact.sample((4, 500), seed=1), exact)
    """
    about = sampled_subject(draws, exact, name, names)
    found, ax = statistics.ecdf_difference(about, prob), style.axes(ax)
    x, band = found.probs, f"{100 * prob:g}% band"
    ax.plot(x, found.difference, ".-", color=style.SAMPLED, ms=5, label="sampled", zorder=3)
    ax.fill_between(x, found.low, found.high, color=style.EXACT, alpha=0.15, label=band)
    ax.axhline(0, color=style.EXACT, lw=1)
    ax.set_xlim(0, 1.01)
    notes = about.notes
    if found.high.max() > WIDE:
        notes.append("this band is too wide to mean much")
    return style.finish(ax, f"quantile of {about.label}", "sampled − exact CDF", notes)


def plot_error(
    draws: Any, exact: Any, name: str | None = None, *, names: Names = None, ax: Axes | None = None
) -> Axes:
    """The error of the running mean against the number of draws, beside the 1/√ESS line.

    Noise falls with the line, and bias levels off above it.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        name: a scalar, such as `beta[1]`, or an array for its worst element. It can be left out
            if there is only one.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import coin
        >>> exact = coin.posterior([1, 1, 0], prior=priors.Beta(2, 3))
        >>> ax = plot_error(exact.sample((4, 500), seed=1), exact)
    """
    about = sampled_subject(draws, exact, name, names)
    found, ax = statistics.running_error(about), style.axes(ax)
    floor = found.expected.min() / 100  # an error passes through zero, which a log scale lacks
    ax.plot(found.counts, np.maximum(found.errors, floor), color=style.SAMPLED, label="sampled")
    ax.plot(found.counts, found.expected, "--", color=style.EXACT, label="1/√ESS")
    ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axis.set_minor_formatter(NullFormatter())
    ax.set_ylim(bottom=floor)
    error = f"error of {found.estimate} (sds)"
    return style.finish(ax, f"draws of {about.label}", error, about.notes)


def plot_autocorrelation(
    draws: Any,
    exact: Any,
    name: str | None = None,
    *,
    lags: int = 50,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """How much a draw resembles the one so many steps before it, averaged over chains.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        name: a scalar, such as `beta[1]`, or an array for its worst element. It can be left out
            if there is only one.
        lags: how many steps back to look.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import coin
        >>> exact = coin.posterior([1, 1, 0], prior=priors.Beta(2, 3))
        >>> ax = plot_autocorrelation(exact.sample((4, 500), seed=1), exact)
    """
    about = sampled_subject(draws, exact, name, names)
    found = statistics.autocorrelation(about, validate.whole(lags, "lags", least=1))
    ax = style.axes(ax)
    ax.bar(np.arange(len(found)), found, color=style.SAMPLED, label="sampled")
    ax.axhline(0, color=style.EXACT, label="independent")
    ax.set_ylim(min(found.min(initial=0), 0) - 0.05, 1)
    notes = about.notes if len(found) else [*about.notes, "no chain is finite and moves"]
    return style.finish(ax, f"lag in {about.label}", "autocorrelation", notes)
