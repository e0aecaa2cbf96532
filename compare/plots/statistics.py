"""The numbers behind the plots of a run: the ECDF's band, and the running error."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy import special, stats

from bayestwin import validate
from bayestwin.arrays import Floats
from bayestwin.compare.draws.profile import Profile
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.compare.plots.subject import Subject

PROBS = np.linspace(0.02, 0.98, 49)  # where the ECDF is read
CUTS = (0.05, 0.25, 0.5, 0.75, 0.95)  # where its ESS is estimated
LEAST_DRAWS = 8  # in a chain, for an ESS


@dataclass(frozen=True, eq=False)
class EcdfDifference:
    """The share of draws at or below the exact quantiles, minus their `probs`."""

    probs: Floats
    difference: Floats
    low: Floats
    high: Floats
    ess: float


@dataclass(frozen=True, eq=False)
class RunningError:
    """The error in `estimate` after `counts` draws, in sds, and the 1/√ESS that is expected."""

    estimate: str
    counts: Floats
    errors: Floats
    expected: Floats


def ecdf_difference(subject: Subject, prob: float = 0.95) -> EcdfDifference:
    """Correct draws stay inside the whole band with chance `prob` or more.

    The band is binomial at the effective sample size, with Bonferroni's correction over the
    points, and is widened from z to t because that size is itself an estimate.
    """
    points = np.unique(subject.marginal.ppf(PROBS))
    # Reading the CDF back makes the probabilities right for counts, whose quantiles overshoot.
    probs = np.asarray(subject.marginal.cdf(points))
    level = (1 - validate.probability(prob, "prob")) / len(points)
    ordered = np.sort(subject.finite)
    with np.errstate(invalid="ignore"):
        shares = np.searchsorted(ordered, points, side="right") / len(ordered)
    cuts = np.quantile(ordered, CUTS) if len(ordered) else [0.0]
    ess = min(_ess(subject, (subject.draws <= cut).astype(float)) for cut in cuts)
    ess = min(ess, _ess(subject, np.nan_to_num(subject.draws), "bulk"))
    widening = _mixing(subject).critical(level, ess) / -special.ndtri(level / 2)
    size = max(int(ess / widening**2), 1)
    low, high = stats.binom.ppf([[level / 2], [1 - level / 2]], size, probs) / size - probs
    return EcdfDifference(probs, shares - probs, low, high, ess)


def running_error(subject: Subject) -> RunningError:
    """All chains grow together. A heavy tail has no sd to speak of, so there the median serves."""
    profile, present = Profile.of(subject.marginal), ~np.isnan(subject.draws)
    if profile.heavy_tailed or not np.isfinite(profile.sd):
        below = float(subject.marginal.cdf(profile.median))
        estimate, unit = "median's CDF", np.sqrt(below * (1 - below))
        gaps = (subject.draws <= profile.median) - below
    else:
        estimate, unit, gaps = "mean", profile.sd, subject.draws - profile.mean
    series = np.where(present, gaps / (unit or 1.0), 0.0)
    chains, length = series.shape
    lengths = np.unique(np.geomspace(min(3, length), length, 150).round().astype(int))
    totals, seen = (each.sum(axis=0).cumsum()[lengths - 1] for each in (series, present))
    with np.errstate(invalid="ignore"):
        errors = np.abs(totals / seen)
    expected = 1 / np.sqrt(_ess(subject, series) * lengths / length)
    return RunningError(estimate, chains * lengths.astype(float), errors, expected)


def autocorrelation(subject: Subject, lags: int) -> Floats:
    """ArviZ's, from lag 0, averaged over the chains that are finite and move. Else empty."""
    moving = subject.draws[np.ptp(subject.draws, axis=1) > 0]
    if not len(moving):
        return np.empty(0)
    standard = (moving - moving.mean()) / moving.std()
    return np.asarray(array_stats.autocorr(standard).mean(axis=0)[: lags + 1])


def _mixing(subject: Subject) -> Mixing:
    return Mixing(len(subject.draws), subject.particles)


def _ess(subject: Subject, series: Floats, method: str = "mean") -> float:
    """A chain that is too short to tell, or never moves, counts as one draw."""
    chains, length = series.shape
    stuck = not subject.discrete and not np.ptp(np.nan_to_num(subject.draws), axis=1).any()
    if stuck or length < LEAST_DRAWS:
        return float(chains)
    with np.errstate(all="ignore"):
        return float(np.fmax(_mixing(subject).ess(series, method), 1.0))
