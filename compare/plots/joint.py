"""The plot of two quantities together, and their exact density on a mesh."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import ndimage, special

from bayestwin.analytic.law import Law
from bayestwin.arrays import Floats, pick
from bayestwin.compare.draws import align
from bayestwin.compare.plots import curves, style
from bayestwin.compare.plots.subject import Names, Subject, exact_reference, scalars_under, subject
from bayestwin.errors import InputError

MASSES = (0.95, 0.8, 0.5)  # inside each contour
BATCH, BATCHES = 5000, 12  # of exact draws; in batches, since a law may have many other quantities
KNOTS = np.linspace(-5, 5, 401)  # normal scores at which the quantiles are tabled
EDGES = np.linspace(-4, 4, 101)
BANDWIDTH = 0.25


def plot_joint(
    draws: Any,
    exact: Any,
    pair: tuple[str, str] | str | None = None,
    *,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Contours that hold 50%, 80% and 95% of the exact law, over the draws of two quantities.

    `pair` defaults to the first two. With `draws=None`, the contours alone. Where the law has
    more than two quantities, the contours are smoothed from independent exact draws.

    Args:
        draws: what `pm.sample` returns, or arrays by name, as for `check`.
        exact: a posterior, SciPy distributions by name, or a PyMC model.
        pair: the two scalars, or an array for its first two.
        names: our name to yours, as for `check`.
        ax: the axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Example:
        >>> from bayestwin import priors
        >>> from bayestwin.analytic import regression
        >>> x, y = [1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.3]
        >>> exact = regression.posterior(x, y, prior=priors.Flat(), sigma=0.5)
        >>> ax = plot_joint(exact.sample((4, 500), seed=1), exact)
    """
    reference = exact_reference(exact)
    if isinstance(pair, str):
        chosen = scalars_under(reference, pair)[:2]
    else:
        chosen = reference.names[:2] if pair is None else tuple(pair)
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise InputError(f"A joint plot needs two different quantities, not {chosen}.")
    across, up = (subject(draws, reference, name, names) for name in chosen)
    if across.discrete or up.discrete:
        raise InputError("Counts have no contours: plot each with plot_density.")
    if across.draws.shape != up.draws.shape:
        raise InputError(f"{chosen[0]} and {chosen[1]} have different numbers of draws.")
    found, ax = surface(reference.law, (across.name, up.name)), style.axes(ax)

    levels = np.unique(found.levels[np.isfinite(found.levels)])
    if len(levels):
        logp = np.clip(np.nan_to_num(found.logp, nan=-np.inf), levels[0] - 9, levels[-1] + 9)
        ax.contour(found.x, found.y, logp, levels, colors=style.EXACT, linestyles="solid")
    masses = ", ".join(f"{100 * mass:g}" for mass in sorted(MASSES))
    ax.plot([], [], color=style.EXACT, label=f"exact {masses}%")
    notes = across.notes or up.notes
    x_view, y_view = _view(across), _view(up)
    if size := across.draws.size:
        every = slice(None, None, -(-size // style.MOST_DOTS))
        x, y = across.draws.ravel()[every], up.draws.ravel()[every]
        y = np.where(y <= y_view[1], y, np.nan)  # the room above is the legend's
        ax.scatter(x, y, 7, color=style.SAMPLED, alpha=0.6, lw=0, label="sampled", rasterized=True)
    if not reference.knows_dependence:
        notes.append("independence is assumed")
    elif found.smoothed:
        notes.append("contours are smoothed")
    ax.set(xlim=x_view, ylim=y_view)
    return style.finish(ax, across.label, up.label, notes)


def _view(about: Subject) -> curves.Window:
    low, high = curves.joint_window(about)
    return low - (high - low) / 20, high + (high - low) / 20


@dataclass(frozen=True, eq=False)
class Surface:
    """The log density at (`x`, `y`), and the `levels` of it that enclose `MASSES`."""

    x: Floats
    y: Floats
    logp: Floats
    levels: Floats
    smoothed: bool


def surface(law: Law, pair: tuple[str, str]) -> Surface:
    """The law's own density if it has just these two quantities. Else, one from its exact draws.

    The mesh is regular in uncorrelated normal scores, so it follows a thin ridge or a heavy tail.
    Smoothing there blurs only the dependence: the marginals stay exact.
    """
    generator = np.random.default_rng(0)
    batches = (law.sample(BATCH, generator) for _ in range(BATCHES))
    drawn = np.hstack([[pick(batch, name) for name in pair] for batch in batches])
    tables = [law.marginal(name).ppf(special.ndtr(KNOTS)) for name in pair]
    scores = np.array([np.interp(row, t, KNOTS) for row, t in zip(drawn, tables, strict=True)])
    root = np.linalg.cholesky(np.cov(scores) + 1e-10 * np.eye(2))
    middles = (EDGES[:-1] + EDGES[1:]) / 2
    mesh = np.tensordot(root, np.meshgrid(middles, middles, indexing="ij"), 1)
    x, y = (np.interp(row, KNOTS, t) for row, t in zip(mesh, tables, strict=True))

    if len(law.names) == 2 and hasattr(law, "logpdf"):
        logp = _log_density(law, pair, x, y)
        if np.isfinite(logp).mean() > 0.5:  # not so for two shares that must add up to 1
            levels = np.quantile(_log_density(law, pair, *drawn), 1 - np.array(MASSES))
            return Surface(x, y, logp, levels, smoothed=False)

    # Shrinking first leaves the variance as it was after smoothing.
    white = np.linalg.solve(root, scores) * np.sqrt(1 - BANDWIDTH**2)
    counts = np.histogram2d(white[0], white[1], [EDGES, EDGES])[0]
    masses = ndimage.gaussian_filter(counts, BANDWIDTH / (EDGES[1] - EDGES[0]), mode="constant")
    with np.errstate(all="ignore"):
        stretch = [np.log(np.gradient(table, KNOTS)) for table in tables]
        jacobian = sum(np.interp(row, KNOTS, s) for row, s in zip(mesh, stretch, strict=True))
        logp = np.log(masses) - jacobian
    return Surface(x, y, logp, _levels(logp, masses), smoothed=True)


def _log_density(law: Any, pair: tuple[str, str], x: Floats, y: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(law.logpdf(align.stacked({pair[0]: x, pair[1]: y}, law.shapes)))


def _levels(logp: Floats, masses: Floats) -> Floats:
    order = np.argsort(-logp, axis=None)
    enclosed = masses.ravel()[order].cumsum() / masses.sum()
    return np.asarray(logp.ravel()[order][np.searchsorted(enclosed, MASSES)])
