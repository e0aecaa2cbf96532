"""Waiting times: y ~ Exponential(λ), with n waits that add up to s.

    λ ~ Gamma(a, b)  ⇒  λ | y ~ Gamma(a + n, b + s)
                        new y ~ Lomax(a + n, b + s)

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
class ExponentialPosterior(gamma.GammaRate):
    """The posterior of `rate`."""

    def predictive(self) -> OneValue:
        """One new waiting time.

        Returns:
            The law of `y`.

        Example:
            >>> exact = posterior([1, 3], prior=priors.Gamma(shape=2, rate=4))
            >>> float(exact.predictive().marginal().mean().round(3))
            2.667
        """
        return OneValue(stats.lomax(self.shape, scale=self.rate))

    def update(self, y: ArrayLike) -> "ExponentialPosterior":
        """Take in more waiting times.

        Args:
            y: the new ones.

        Returns:
            The posterior given the old and the new.

        Example:
            >>> exact = posterior([1, 3], prior=priors.Gamma(shape=2, rate=4))
            >>> exact.update([2]).rate
            10.0
        """
        waits = validate.waits(y)
        total = float(waits.sum())
        shape, rate = self.shape + len(waits), self.rate + total
        if rate == 0:
            raise NoAnswerError("With no wait above 0 and a flat prior, the posterior is improper.")
        return self._updated(shape, rate, lambda at: len(waits) * np.log(at) - at * total)


def posterior(y: ArrayLike, *, prior: priors.Gamma | priors.Flat) -> ExponentialPosterior:
    """The exact posterior of a rate of events, from the waits between them.

    Args:
        y: waiting times.
        prior: `Gamma` or `Flat`.

    Returns:
        A posterior of `rate`.

    Example:
        >>> exact = posterior([1, 3], prior=priors.Gamma(shape=2, rate=4))
        >>> exact.shape, exact.rate
        (4.0, 8.0)
    """
    priors.require_kind(prior, (priors.Gamma, priors.Flat), "exponential")
    return ExponentialPosterior.from_prior(prior).update(y)


def mle(y: ArrayLike) -> Estimate:
    """λ̂ = n / s, with standard error λ̂ / √n.

    Args:
        y: waiting times.

    Returns:
        An estimate of `rate`.

    Example:
        >>> mle([1, 3]).values
        {'rate': 0.5}
    """
    waits = validate.waits(y)
    if not waits.any():
        raise NoAnswerError("With no wait above 0, the likelihood has no peak: there is no MLE.")
    rate = float(1 / waits.mean())
    return Estimate({"rate": rate}, {"rate": rate / len(waits) ** 0.5})
