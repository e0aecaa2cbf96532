"""One quantity's distribution in a few numbers."""

from dataclasses import dataclass

import numpy as np

from bayestwin.analytic.law import Marginal

INTERVAL = (0.025, 0.975)
IQR_IN_SDS = 1.3489795  # of a normal distribution


@dataclass(frozen=True)
class Profile:
    """A moment that does not exist is not finite."""

    mean: float
    sd: float
    low: float
    median: float
    high: float
    quartile_sd: float  # the sd of a normal with the same interquartile range; 0 if discrete
    discrete: bool = False
    error: float = 0.0  # a bound on the reference's own error, in units, beyond that of `ess`
    mean_error: float = 0.0  # the error of `mean`, on the quantity's own scale
    ess: float = np.inf  # the reference's effective draws, where it is a sample

    @classmethod
    def of(cls, marginal: Marginal, error: float = 0.0, ess: float = np.inf) -> "Profile":
        """`error` is the law's bias, in sds, and `ess` its effective draws."""
        low, first, median, third, high = marginal.ppf([INTERVAL[0], 0.25, 0.5, 0.75, INTERVAL[1]])
        discrete = hasattr(marginal, "pmf")
        quartile_sd = 0.0 if discrete else (third - first) / IQR_IN_SDS
        if hasattr(marginal, "stats"):  # SciPy finds both moments for the price of one
            mean, variance = marginal.stats()
            sd = np.sqrt(variance)
        else:
            mean, sd = marginal.mean(), marginal.std()
        mean, sd, low, median, high, quartile_sd = map(
            float, (mean, sd, low, median, high, quartile_sd)
        )
        in_sds = error + ess**-0.5
        return cls(
            mean, sd, low, median, high, quartile_sd, discrete, error, in_sds and in_sds * sd, ess
        )

    @property
    def constant(self) -> bool:
        return self.sd == 0 and self.low == self.high

    @property
    def round_by_nature(self) -> bool:
        return self.discrete or self.constant

    @property
    def heavy_tailed(self) -> bool:
        """Whether the sd is missing, or is too much a matter of the tails to describe the bulk."""
        return self.quartile_sd > 0 and not self.sd < 1.4 * self.quartile_sd

    @property
    def unit(self) -> float:
        """The size of "one posterior sd"."""
        return self.quartile_sd if self.heavy_tailed else self.sd


def profile_fields(name: str, label: str | None, profile: Profile) -> dict[str, object]:
    return {
        "name": name,
        "label": label,
        "exact_mean": profile.mean,
        "exact_sd": profile.sd,
        "exact_low": profile.low,
        "exact_median": profile.median,
        "exact_high": profile.high,
    }
