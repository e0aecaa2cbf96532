"""Plots of one quantity's distribution."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayestwin.compare.draws.references.exact import ExactReference
from bayestwin.compare.plots import curves, elements, style
from bayestwin.compare.plots.subject import (
    Names,
    Subject,
    columns_of,
    exact_reference,
    scalars_under,
    subject,
)
from bayestwin.errors import InputError

NOTABLE_SHARE = 0.01  # of the draws, out of view
TALLEST = 5  # a spike of draws is cut off at this many times the exact peak


def plot_density(
    draws: Any, exact: Any, name: str | None = None, *, names: Names = None, ax: Axes | None = None
) -> Axes:
    """The exact density over a histogram of the draws. With `draws=None`, the density alone.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        name: a scalar, such as `beta[1]`, or an array for the medians and intervals of all its
            elements. It can be left out if there is only one.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import coin
        >>> exact = coin.posterior([1, 1, 0], prior=priors.Beta(2, 3))
        >>> ax = plot_density(exact.sample((4, 500), seed=1), exact)
    """
    return _plot(draws, exact_reference(exact), name, names, "", ax)


def plot_predictive(
    draws: Any, exact: Any, name: str | None = None, *, names: Names = None, ax: Axes | None = None
) -> Axes:
    """The exact predictive over draws of new data: a curve, or dots if the data are counts.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        name: a scalar, such as `beta[1]`, or an array for the medians and intervals of all its
            elements. It can be left out if there is only one.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import coin
        >>> exact = coin.posterior([1, 1, 0], prior=priors.Beta(2, 3))
        >>> future = exact.predictive(10)
        >>> ax = plot_predictive(future.sample((4, 500), seed=1), future)
    """
    if (reference := exact_reference(exact)).kind != "predictive":
        raise InputError("This is a posterior: give its .predictive(...), or use plot_density.")
    return _plot(draws, reference, name, names, "predicted ", ax)


def plot_update(
    prior: Any,
    posterior: Any,
    name: str | None = None,
    *,
    span: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Prior, likelihood and posterior together.

    The likelihood is scaled to the posterior's height, with any other parameters averaged over
    their prior.

    Args:
        prior: the posterior given no data, as in `coin.posterior([], prior=...)`, or any earlier
            posterior. An improper prior has no curve: give None.
        posterior: the posterior given the data.
        name: one scalar, such as `beta[1]`. It can be left out if there is only one.
        span: the lowest and the highest x to draw. By default, a range around the posterior.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import coin
        >>> exact = coin.posterior([1, 1, 0], prior=priors.Beta(2, 3))
        >>> ax = plot_update(coin.posterior([], prior=priors.Beta(2, 3)), exact)
    """
    after = subject(None, posterior, name)
    if after.discrete:
        raise InputError(f"{after.label} is a count, and has no density to update.")
    before = None if prior is None else subject(None, prior, name).marginal
    view = span or curves.update_window(before, after.marginal)
    curve = curves.density(after.marginal, view)
    ax, top = style.axes(ax), curve.peak
    if before is not None:
        earlier = curves.density(before, view)
        top = max(top, min(earlier.peak, TALLEST * top))
        ax.plot(earlier.x, _cut(earlier.y, top), "--", color=style.NEUTRAL, label="prior")
        scaled = curve.peak * curves.likelihood(before, after.marginal, curve.x)
        ax.plot(curve.x, scaled, ":", color="black", label="likelihood", zorder=3)
    ax.plot(curve.x, _cut(curve.y, top), color=style.EXACT, lw=2, label="posterior")
    ax.set(xlim=view, ylim=(0, top))
    notes = ["no prior curve to draw"] if before is None else []
    return style.finish(ax, after.label, "density", notes)


def _plot(
    draws: Any,
    reference: ExactReference,
    name: str | None,
    names: Names,
    lead: str,
    ax: Axes | None,
) -> Axes:
    if name is None and len(reference.shapes) == 1:
        [name] = reference.shapes
    if name is None or len(scalars := scalars_under(reference, name)) == 1:
        about = subject(draws, reference, name, names)
        return _draw(about, lead + about.label, ax)
    columns = {} if draws is None else columns_of(draws, reference, scalars, names)[0]
    return elements.draw(
        style.axes(ax),
        name,
        [reference.layout.title(each, reference.labels.get(each)) for each in scalars],
        [reference.profile(each) for each in scalars],
        [columns.get(each, np.empty(0)) for each in scalars],
    )


def _draw(about: Subject, label: str, ax: Axes | None) -> Axes:
    ax, bins, notes = style.axes(ax), curves.edges(about), about.notes
    if about.discrete:
        view = bins[0], bins[-1]
        probs = curves.binned(about.marginal, bins)
        middles, top = (bins[:-1] + bins[1:]) / 2, float(probs.max())
        ax.plot(middles, probs, "o", color=style.EXACT, ms=4, label="exact")
        ax.vlines(middles, 0, probs, color=style.EXACT, lw=1)
        ax.locator_params(axis="x", integer=True)
    else:
        view = curves.joint_window(about)
        # Past the view as well, in case the caller widens it.
        wide = np.clip([2 * view[0] - view[1], 2 * view[1] - view[0]], *about.marginal.support())
        curve = curves.density(about.marginal, (wide[0], wide[1]))
        top = curve.peak
        ax.plot(curve.x, _cut(curve.y, top), color=style.EXACT, lw=2, label="exact")
    if (values := about.finite).size:
        heights = curves.histogram(values, bins)
        top = max(top, min(heights.max(), TALLEST * top))
        shown = np.minimum(heights, top)
        ax.stairs(shown, bins, fill=True, color=style.SAMPLED, alpha=0.7, lw=0, label="sampled")
        if heights.max() > top:
            notes.append("the tallest bars are cut off")
        if (outside := np.mean((values < bins[0]) | (values > bins[-1]))) >= NOTABLE_SHARE:
            notes.append(f"{outside:.0%} of draws lie further out")
    margin = 0.02 * (view[1] - view[0])
    ax.set(xlim=(view[0] - margin, view[1] + margin), ylim=(0, top))
    return style.finish(ax, label, "probability" if about.discrete else "density", notes)


def _cut(heights: Any, top: float) -> Any:
    """A density that rises without bound stops short of the legend."""
    return np.where(heights <= top, heights, np.nan)
