"""What a snapshot keeps of one quantity."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayestwin.arrays import Floats
from bayestwin.compare.draws import rounding
from bayestwin.compare.draws.profile import INTERVAL, IQR_IN_SDS, Profile
from bayestwin.compare.draws.statistics.mixing import Mixing
from bayestwin.compare.draws.summary import Summary

LEVELS = (0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975, 0.995)
FEW_VALUES = 20
LARGEST_COUNT = 1e5  # larger whole numbers may be anything, written to six digits
CONSTANT_ULPS = 16  # a sum of shares, say, is constant only up to its last bits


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
    """`share` of the draws were at or below `value`, and `tied` of them at it, if that is known."""

    level: float
    value: float
    mcse: float
    share: float
    ess: float
    tied: float | None = None


@dataclass(frozen=True)
class StoredQuantity:
    """`location` and `spread` are the moments of the draws' scores and of their squares.

    `step` is the mean width of the cells to which the draws had been rounded, if that is known.
    """

    mean: Measured
    sd: Measured
    least: float
    most: float
    discrete: bool
    quantiles: tuple[Quantile, ...]
    location: Moment
    spread: Moment
    step: float | None

    @cached_property
    def profile(self) -> Profile:
        levels, values = zip(*((each.level, each.value) for each in self.quantiles), strict=True)
        wanted = [INTERVAL[0], 0.25, 0.5, 0.75, INTERVAL[1]]
        low, first, median, third, high = np.interp(wanted, levels, values).tolist()
        quartile_sd = 0.0 if self.discrete else (third - first) / IQR_IN_SDS
        numbers = self.mean.value, self.sd.value, low, median, high, quartile_sd
        return Profile(*numbers, self.discrete, mean_error=self.mean.mcse)


def parse(entry: Any) -> StoredQuantity:
    """From a file. Version 1 has no `tied` and no `step`."""
    return StoredQuantity(
        mean=Measured(**entry["mean"]),
        sd=Measured(**entry["sd"]),
        least=entry["least"],
        most=entry["most"],
        discrete=entry["discrete"],
        quantiles=tuple(Quantile(**each) for each in entry["quantiles"]),
        location=Moment(**entry["location"]),
        spread=Moment(**entry["spread"]),
        step=entry.get("step"),
    )


def is_constant(draws: Any) -> bool:
    noise = np.spacing(np.abs(draws).max()) if draws.dtype.kind == "f" else 0
    return bool(np.ptp(draws.astype(float)) <= CONSTANT_ULPS * noise)


def is_discrete(draws: Floats) -> bool:
    counts = np.all(draws == np.round(draws)) and np.abs(draws).max() < LARGEST_COUNT
    return bool(counts or len(np.unique(draws)) <= FEW_VALUES)


def step_of(draws: Any, digits: int | None, natural: bool) -> float:
    found = rounding.detect(draws, digits)
    low, high = (found.fine if natural else found).edges(draws.astype(float))
    return float(np.mean(high - low))


def constant(draws: Floats, step: float) -> StoredQuantity:
    value, size = float(np.median(draws)), float(draws.size)
    quantiles = tuple(Quantile(level, value, 0.0, 1.0, size, 1.0) for level in LEVELS)
    moments = Measured(value, 0.0), Measured(0.0, 0.0)
    ends, none = (float(draws.min()), float(draws.max())), Moment(0.0, 0.0, size)
    return StoredQuantity(*moments, *ends, False, quantiles, none, none, step)


def measure(summary: Summary, mixing: Mixing, step: float) -> StoredQuantity:
    draws = summary.draws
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
        # Two values that are equally likely have an sd with no error, to first order.
        sd=Measured(summary.sd, float(np.nan_to_num(summary.mcse_sd))),
        least=float(draws.min()),
        most=float(draws.max()),
        discrete=is_discrete(draws),
        quantiles=tuple(replace(each, ess=min(each.ess, ceiling)) for each in quantiles),
        location=location,
        spread=spread,
        step=step,
    )


def scores_of(draws: Floats, quantiles: tuple[Quantile, ...]) -> Floats:
    """Roughly normal scores, by straight lines between the quantiles and flat beyond them.

    The map need not be exact: the same one is applied to both runs.
    """
    knots, places = np.unique([each.value for each in quantiles], return_inverse=True)
    scores = special.ndtri([each.level for each in quantiles])
    return np.interp(draws, knots, np.bincount(places, scores) / np.bincount(places))


def _quantile(draws: Floats, level: float, mixing: Mixing) -> Quantile:
    value = float(np.quantile(draws, level, method="inverted_cdf"))
    below = (draws <= value).astype(float)
    ess = mixing.ess(below)
    reach = np.sqrt(level * (1 - level) / ess)
    low, high = np.quantile(draws, np.clip([level - reach, level + reach], 0, 1))
    tied = float(np.mean(draws == value))
    return Quantile(level, value, float(high - low) / 2, float(below.mean()), ess, tied)
