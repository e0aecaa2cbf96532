"""Counts: y ~ Poisson(λt), with counts that add up to s and exposures t that add up to n.

    λ ~ Gamma(a, b)  ⇒  λ | y ~ Gamma(a + s, b + n)
                        new y ~ NegativeBinomial(a + s, (b + n) / (b + n + t))

A flat prior is the case a = 1, b = 0. The evidence is prior × likelihood / posterior at one λ.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bayestwin import priors, validate
from bayestwin.analytic.law import Estimate, OneValue
from bayestwin.analytic.numerics import gamma
from bayestwin.errors import NoAnswerError


@dataclass(frozen=True)
class PoissonPosterior(gamma.GammaRate):
    """The posterior of `rate`, per unit of exposure."""

    def predictive(self, exposure: float = 1.0) -> OneValue:
        """One new count.

        Args:
            exposure: the time, area or population that it is counted over.

        Returns:
            The law of `y`.

        Example:
            >>> exact = posterior([3, 9, 1], exposure=[1.5, 4, 0.5], prior=priors.Flat())
            >>> float(exact.predictive(3).marginal().mean().round(6))
            7.0
        """
        rate = self.rate / validate.spread(exposure, "exposure")
        prob = min(rate / (rate + 1), np.nextafter(1, 0))
        # A large b is lost in rounding `prob`, so the size is matched to it to keep the mean.
        return OneValue(stats.nbinom(self.shape / rate * prob / (1 - prob), prob))

    def update(self, y: ArrayLike, exposure: ArrayLike = 1.0) -> "PoissonPosterior":
        """Take in more counts.

        Args:
            y, exposure: as for `posterior`.

        Returns:
            The posterior given the old counts and the new.

        Example:
            >>> posterior([3, 9], prior=priors.Flat()).update([1]).shape
            14.0
        """
        counts, exposures = validate.counts(y), validate.exposures(exposure, y)
        shape, rate = self.shape + float(counts.sum()), self.rate + float(exposures.sum())
        if rate == 0:
            raise NoAnswerError("With no counts and a flat prior, the posterior is improper.")
        # The Poisson probability of y is the density of Gamma(y + 1, 1) at λt.
        return self._updated(
            shape, rate, lambda at: gamma.log_density(at * exposures, counts + 1, 1.0).sum()
        )


def posterior(
    y: ArrayLike, *, prior: priors.Gamma | priors.Flat, exposure: ArrayLike = 1.0
) -> PoissonPosterior:
    """The exact posterior of a rate of events.

    Args:
        y: counts of events.
        prior: `Gamma` or `Flat`.
        exposure: the time, area or population that each was counted over.

    Returns:
        A posterior of `rate`, per unit of exposure.

    Example:
        >>> exact = posterior([3, 9, 1], exposure=[1.5, 4, 0.5], prior=priors.Flat())
        >>> exact.shape, exact.rate
        (14.0, 6.0)
    """
    priors.require_kind(prior, (priors.Gamma, priors.Flat), "Poisson")
    return PoissonPosterior.from_prior(prior).update(y, exposure)


def mle(y: ArrayLike, *, exposure: ArrayLike = 1.0) -> Estimate:
    """λ̂ = s / n, with standard error √(λ̂ / n).

    Args:
        y, exposure: as for `posterior`.

    Returns:
        An estimate of `rate`.

    Example:
        >>> mle([3, 9], exposure=[2, 4]).values
        {'rate': 2.0}
    """
    counts, total = validate.counts(y), float(validate.exposures(exposure, y).sum())
    if not len(counts):
        raise NoAnswerError("With no counts, every rate is as likely as any other: no MLE.")
    rate = float(counts.sum()) / total
    if rate == 0:
        note = "The MLE is on the boundary, where it has no standard error."
        return Estimate({"rate": rate}, {"rate": np.nan}, note)
    return Estimate({"rate": rate}, {"rate": (rate / total) ** 0.5})
