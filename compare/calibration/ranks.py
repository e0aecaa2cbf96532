"""Where the true values lie among one fit's draws.

If the truth and L independent draws follow one posterior, the truth's rank is uniform on 0 to L.
Spread at random over its step, and over any ties, it becomes a PIT that is uniform on (0, 1)
whatever L is. So each quantity of each fit may be thinned as far as its own chain needs.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from arviz_stats.base import array_stats
from scipy import special, stats

from bayestwin.arrays import Booleans, Floats
from bayestwin.compare.draws.profile import IQR_IN_SDS

# Draws one autocorrelation time apart still correlate by 0.14, and two apart by 0.02.
TIMES_APART = 2
MOST_KEPT = 200  # more would sharpen a test by under 2%
ROOT_2_PI = np.sqrt(2 * np.pi)
ROUNDING = 1e-12
BLOCK = 50_000  # draws that stay in the processor's cache
KNOTS = np.linspace(-2, 2, 9)  # normal scores at which a posterior's shape is read


@dataclass(frozen=True, eq=False)
class Ranks:
    """One fit, with an entry for each quantity.

    Attributes:
        pit: the share of the posterior that lies below the truth.
        error: the posterior's median minus the truth, in posterior sds; NaN if that means nothing.
        shift_slope, spread_slope: how fast the PIT's normal score follows a shift, and its square
            a change of log spread, as shares of what endless draws of a normal would give.
    """

    pit: Floats
    error: Floats
    shift_slope: Floats
    spread_slope: Floats

    def extended(self, pit: Floats) -> "Ranks":
        """With further quantities, of which only the PIT is known."""
        rest = (self.error, self.shift_slope, self.spread_slope)
        return Ranks(np.append(self.pit, pit), *(np.append(each, pit * np.nan) for each in rest))


def effective_sizes(draws: Floats, discrete: Booleans) -> Floats:
    """For draws shaped `(quantity, chain, draw)`: the lesser of the bulk's and the tails' ESS."""
    count = draws[0].size
    if len(draws) > (most := max(BLOCK // count, 1)):
        parts = (slice(first, first + most) for first in range(0, len(draws), most))
        return np.concatenate([effective_sizes(draws[part], discrete[part]) for part in parts])
    places = _midranks(draws.reshape(len(draws), count)).reshape(draws.shape)
    centred = (places + 0.5) / count - 0.5
    # Antithetic chains, as from NUTS, look independent until their sign is taken away.
    sizes = np.minimum(_ess(centred), _ess(np.abs(centred)))
    # A chain that never moves is right only for a count that the data leave in no doubt.
    stuck = (np.ptp(places, axis=2) == 0).any(axis=1) & ~discrete
    return np.asarray(np.where(stuck, 1.0, np.clip(np.nan_to_num(sizes, nan=count), 1, count)))


def rank(
    truth: Floats,
    draws: Floats,
    ess: Floats,
    discrete: Booleans,
    rng: np.random.Generator,
) -> Ranks:
    """`draws` are shaped `(quantity, draw)`, with the chains laid end to end."""
    count = draws.shape[1]
    strides = np.ceil(np.maximum(TIMES_APART * count / ess, count / MOST_KEPT)).astype(int)
    kept = np.arange(count)[::-1] % strides[:, None] == 0
    pit, sizes = pit_among(truth, np.where(kept, draws, np.nan), discrete, rng), kept.sum(axis=1)
    ordered = np.sort(draws, axis=1)
    with np.errstate(all="ignore"):
        low, median, high = _quantiles(ordered, np.array([0.25, 0.5, 0.75])).T
        unit = (high - low) / IQR_IN_SDS
        error = np.where(discrete, np.nan, (median - truth) / unit)
        slopes = np.where(discrete, _slopes_of_counts(ordered), _slopes(ordered, median, unit))
    # No credit is taken for a shape that would show an error sooner than a normal does.
    shift, spread = np.nan_to_num(slopes, posinf=0).clip(0, 1) * np.transpose(
        [sharpness(n) for n in sizes]
    )
    return Ranks(pit, np.where(np.isfinite(error), error, np.nan), shift, spread)


def pit_among(truth: Floats, draws: Floats, may_tie: Booleans, rng: np.random.Generator) -> Floats:
    """Each truth's place in its row of `draws`, where NaN marks a draw that is left out."""
    # Equal sums, such as log likelihoods, may be rounded differently in a batch and alone.
    slack = ROUNDING * np.abs(np.nan_to_num(truth, posinf=0, neginf=0)) * may_tie
    below = (draws < (truth - slack)[:, None]).sum(axis=1)
    tied = (draws <= (truth + slack)[:, None]).sum(axis=1) - below
    sizes = (~np.isnan(draws)).sum(axis=1)
    return np.asarray((below + rng.random(len(truth)) * (tied + 1)) / (sizes + 1))


@cache
def sharpness(kept: int) -> tuple[float, float]:
    """What ranking among only `kept` draws leaves of the slopes, for a normal posterior.

    They are the correlations of the truth x with its score z, and of x² with z².
    """
    x = np.linspace(-6, 6, 1201)
    probs = stats.binom.pmf(np.arange(kept + 1)[:, None], kept, special.ndtr(x))
    weights = stats.norm.pdf(x) * (x[1] - x[0])
    edges = np.clip(special.ndtri(np.arange(kept + 2) / (kept + 1)), -40, 40)
    density = stats.norm.pdf(edges)
    # The mean of z, and of z² − 1, within each rank's step.
    first, second = -np.diff([density, edges * density]) * (kept + 1)
    return float(first @ probs @ (weights * x)), float(second @ probs @ (weights * x**2) / 2)


def _midranks(rows: Floats) -> Floats:
    """SciPy's `rankdata` less 1. That sorts stably, which tied ranks do not need, and is slow."""
    order = np.argsort(rows, axis=1)
    ordered = np.take_along_axis(rows, order, axis=1)
    fresh = np.ones(rows.shape, bool)
    fresh[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    firsts = np.flatnonzero(fresh)
    ties = np.diff(firsts, append=fresh.size)
    middles = np.repeat(firsts % rows.shape[1] + (ties - 1) / 2, ties)
    np.put_along_axis(ordered, order, middles.reshape(rows.shape), axis=1)
    return np.asarray(ordered)


def _ess(series: Floats) -> Floats:
    """ArviZ's split-chain ESS, for all quantities at once: its loop would outlast the sampling."""
    half = series.shape[2] // 2
    halves = np.concatenate([series[..., :half], series[..., -half:]], axis=1)
    covariances = array_stats.autocov(halves, axis=-1).mean(axis=1)
    within = covariances[:, :1]
    total = within + halves.mean(axis=2).var(axis=1, ddof=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        rho = 1 - (within * half / (half - 1) - covariances) / total
    rho[:, 0] = 1
    # Geyer's initial monotone sequence of the sums of pairs.
    pairs = np.minimum.accumulate(rho[:, :-1:2] + rho[:, 1::2], axis=1).clip(0)
    return np.asarray(series[0].size / np.maximum(2 * pairs.sum(axis=1) - 1, 1))


def _slopes(ordered: Floats, median: Floats, unit: Floats) -> Floats:
    """Heavy tails make both less than a normal's."""
    knots = (_quantiles(ordered, special.ndtr(KNOTS)) - median[:, None]) / unit[:, None]
    steepness = np.diff(KNOTS) / np.diff(knots, axis=1)
    stretch = steepness * (knots[:, 1:] + knots[:, :-1]) / (KNOTS[1:] + KNOTS[:-1])
    # Each span counts by its share of E[1] and of E[z²]. The outer two stand for the tails too.
    inner = KNOTS[1:-1]
    masses = special.ndtr(inner), special.ndtr(inner) - inner * np.exp(-(inner**2) / 2) / ROOT_2_PI
    first, second = np.diff(masses, prepend=0, append=1)
    return np.array([steepness @ first, stretch @ second])


def _slopes_of_counts(ordered: Floats) -> Floats:
    """A count cannot be shifted a little, so its probabilities are tilted instead."""
    scores = special.ndtri((np.arange(ordered.shape[1]) + 0.5) / ordered.shape[1])
    likeness = ordered @ scores / (len(scores) * ordered.std(axis=1) * scores.std())
    return np.where(ordered[:, 0] < ordered[:, -1], [likeness, likeness**2], 0.0)


def _quantiles(ordered: Floats, probs: Floats) -> Floats:
    return ordered[:, (probs * ordered.shape[1]).astype(int)]
