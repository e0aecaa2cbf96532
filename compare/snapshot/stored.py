"""What a snapshot keeps of one quantity, and the probes that it makes of it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.judge.mixing import Mixing
from bayestwin.compare.judge.probes import Aspect, Probe
from bayestwin.compare.judge.profile import INTERVAL, IQR_IN_SDS, Profile
from bayestwin.compare.judge.reference import Scored
from bayestwin.compare.judge.summary import Summary

LEVELS = (0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.995)
FENCE_STEPS = 11  # each divides the chance by 5, from 0.005 down to 1e-10


@dataclass(frozen=True)
class Measured:
    """An estimate and its Monte Carlo standard error."""

    value: float
    mcse: float


@dataclass(frozen=True)
class Moment:
    """The mean and sd of a function of the draws. The mean's error is sd/√ess."""

    mean: float
    sd: float
    ess: float


@dataclass(frozen=True)
class Quantile:
    """`share` of the draws were at or below `value`. Ties make it differ from `level`."""

    level: float
    value: float
    mcse: float
    share: float
    ess: float


@dataclass(frozen=True)
class StoredQuantity:
    """`location` and `spread` are the moments of the draws' scores and of their squares."""

    mean: Measured
    sd: Measured
    least: float
    most: float
    discrete: bool
    quantiles: tuple[Quantile, ...]
    location: Moment
    spread: Moment

    @property
    def profile(self) -> Profile:
        levels, values = zip(*((each.level, each.value) for each in self.quantiles), strict=True)
        wanted = [INTERVAL[0], 0.25, 0.5, 0.75, INTERVAL[1]]
        low, first, median, third, high = np.interp(wanted, levels, values).tolist()
        quartile_sd = 0.0 if self.discrete else (third - first) / IQR_IN_SDS
        return Profile(self.mean.value, self.sd.value, low, median, high, quartile_sd)

    def score(self, name: str, draws: Floats) -> Scored:
        scores = scores_of(draws, self.quantiles)

        def probe(aspect: Aspect, series: Floats, moment: Moment) -> Probe:
            return Probe((name,), aspect, series, moment.mean, moment.sd**2, moment.ess)

        below = (
            probe(
                "shape" if 0.05 < each.level < 0.95 else "tails",
                (draws <= each.value).astype(float),
                Moment(each.share, np.sqrt(each.share * (1 - each.share)), each.ess),
            )
            for each in self.quantiles
        )
        probes = probe("location", scores, self.location), probe("spread", scores**2, self.spread)
        expected = (self._fence(-1) <= draws) & (draws <= self._fence(1))
        return Scored(scores, (*probes, *below), self.discrete, surprise=expected.astype(float))

    def _fence(self, side: int) -> float:
        """A value that no draw should pass, since a few wild ones would hardly move the scores.

        The tail is carried on as a power law, growing as it did between the last two quantiles.
        """
        median = self.profile.median
        inner, outer = (abs(each.value - median) for each in self.quantiles[::side][-2:])
        growth = min(outer / inner, 1e9) if inner else 1e9
        furthest = abs((self.most if side > 0 else self.least) - median)
        return median + side * max(outer * growth**FENCE_STEPS, 3 * furthest, 10 * self.sd.value)


def measure(draws: Floats, summary: Summary, mixing: Mixing) -> StoredQuantity:
    quantiles = tuple(_quantile(draws, level, mixing) for level in LEVELS)
    scores = scores_of(draws, quantiles)
    sizes = mixing.effective_sizes(draws, scores)
    location, spread = (
        Moment(float(series.mean()), float(series.std()), ess)
        for series, ess in zip((scores, scores**2), sizes, strict=True)
    )
    ceiling = min(location.ess, spread.ess)
    return StoredQuantity(
        mean=Measured(summary.mean, summary.mcse_mean),
        sd=Measured(summary.sd, summary.mcse_sd),
        least=float(draws.min()),
        most=float(draws.max()),
        discrete=bool(np.all(draws == np.round(draws))),
        quantiles=tuple(replace(each, ess=min(each.ess, ceiling)) for each in quantiles),
        location=location,
        spread=spread,
    )


def scores_of(draws: Floats, quantiles: tuple[Quantile, ...]) -> Floats:
    """Roughly normal scores, by straight lines between the quantiles and flat beyond them.

    The map need not be exact: the same one is applied to both runs.
    """
    knots, places = np.unique([each.value for each in quantiles], return_inverse=True)
    heights = special.ndtri([each.level for each in quantiles])
    return np.interp(draws, knots, np.bincount(places, heights) / np.bincount(places))


def _quantile(draws: Floats, level: float, mixing: Mixing) -> Quantile:
    value = float(np.quantile(draws, level, method="inverted_cdf"))
    below = (draws <= value).astype(float)
    ess = mixing.ess(below)
    reach = np.sqrt(level * (1 - level) / ess)
    low, high = np.quantile(draws, np.clip([level - reach, level + reach], 0, 1))
    return Quantile(level, value, float(high - low) / 2, float(below.mean()), ess)
