"""The numbers behind the joint plot: two quantities' exact density on a mesh."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage, special

from bayestwin.analytic.law import Law
from bayestwin.arrays import Floats, pick
from bayestwin.compare.draws import align

MASSES = (0.95, 0.8, 0.5)  # inside each contour
BATCH, BATCHES = 5000, 12  # of exact draws; in batches, since a law may have many other quantities
KNOTS = np.linspace(-5, 5, 401)  # normal scores at which the quantiles are tabled
EDGES = np.linspace(-4, 4, 101)
BANDWIDTH = 0.25


@dataclass(frozen=True, eq=False)
class Surface:
    """The log density at (`x`, `y`), and the `levels` of it that enclose `MASSES`."""

    x: Floats
    y: Floats
    heights: Floats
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
        heights = _log_density(law, pair, x, y)
        if np.isfinite(heights).mean() > 0.5:  # not so for two shares that must add up to 1
            levels = np.quantile(_log_density(law, pair, *drawn), 1 - np.array(MASSES))
            return Surface(x, y, heights, levels, smoothed=False)

    # Shrinking first leaves the variance as it was after smoothing.
    white = np.linalg.solve(root, scores) * np.sqrt(1 - BANDWIDTH**2)
    counts = np.histogram2d(white[0], white[1], [EDGES, EDGES])[0]
    masses = ndimage.gaussian_filter(counts, BANDWIDTH / (EDGES[1] - EDGES[0]), mode="constant")
    with np.errstate(all="ignore"):
        stretch = [np.log(np.gradient(table, KNOTS)) for table in tables]
        jacobian = sum(np.interp(row, KNOTS, s) for row, s in zip(mesh, stretch, strict=True))
        heights = np.log(masses) - jacobian
    return Surface(x, y, heights, _levels(heights, masses), smoothed=True)


def _log_density(law: Any, pair: tuple[str, str], x: Floats, y: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(law.logpdf(align.stacked({pair[0]: x, pair[1]: y}, law.shapes)))


def _levels(heights: Floats, masses: Floats) -> Floats:
    order = np.argsort(-heights, axis=None)
    enclosed = masses.ravel()[order].cumsum() / masses.sum()
    return np.asarray(heights.ravel()[order][np.searchsorted(enclosed, MASSES)])
