"""The coin: flips ~ Bernoulli(θ), with h heads and t tails.

    θ ~ Beta(a, b)           ⇒  θ | flips ~ Beta(a + h, b + t)
                                p(flips) = B(a + h, b + t) / B(a, b)
    θ ~ N(m, s²) on [0, 1]   ⇒  p(θ | flips) ∝ θ^h (1 − θ)^t exp(−(θ − m)² / 2s²), by quadrature

The evidence of flips is that of the sequence. Rows of successes out of trials are Binomial, and
theirs has each row's binomial coefficient too.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special, stats

from bayestwin import priors, validate
from bayestwin.analytic.law import Estimate, Marginal, OneValue, Posterior, Univariate
from bayestwin.analytic.numerics import marginals, quadrature
from bayestwin.analytic.numerics.rising import beta_binomial, log_choose, log_sequence_prob
from bayestwin.arrays import Floats, Values, pick
from bayestwin.errors import InputError, NoAnswerError
from bayestwin.limits import MAX_TRIALS

type CoinPrior = priors.Beta | priors.TruncatedNormal

NARROWEST = 1e-10  # floats near 1 are 1e-16 apart, so this width leaves six digits


@dataclass(frozen=True)
class Coin[P: priors.Prior](Univariate, Posterior):
    """The posterior of `theta`. `log_ways` is the log of the rows' binomial coefficients."""

    variable = "theta"
    prior: P
    heads: int
    tails: int
    log_ways: float = 0.0

    @abstractmethod
    def _probs(self, trials: int) -> Floats:
        """Of 0 to `trials` heads to come."""

    def logpdf(self, values: Values) -> Floats:
        return np.asarray(self.distribution.logpdf(pick(values, "theta")))

    def predictive(self, trials: int = 1) -> OneValue:
        """The count of heads to come, averaged over the whole posterior.

        Args:
            trials: how many flips, up to 10,000.

        Returns:
            The law of `y`.

        Example:
            >>> exact = posterior([1, 1, 0], prior=priors.Beta(1, 1))
            >>> float(exact.predictive(10).marginal().mean().round(6))
            6.0
        """
        trials = validate.whole(trials, "trials", least=1, most=MAX_TRIALS)
        return OneValue(marginals.counts(self._probs(trials)))

    def update(self, flips: ArrayLike, trials: ArrayLike | None = None) -> Self:
        """Take in more flips.

        Args:
            flips, trials: as for `posterior`.

        Returns:
            The posterior given the old flips and the new.

        Example:
            >>> posterior([1, 1, 0], prior=priors.Beta(1, 1)).update(5, trials=7).heads
            7
        """
        heads, tails, log_ways = _count(flips, trials)
        heads, tails, log_ways = self.heads + heads, self.tails + tails, self.log_ways + log_ways
        return replace(self, heads=heads, tails=tails, log_ways=log_ways)


class CoinPosterior(Coin[priors.Beta]):
    @cached_property
    def distribution(self) -> Marginal:
        return stats.beta(self.prior.alpha + self.heads, self.prior.beta + self.tails)

    @property
    def log_evidence(self) -> float:
        before = [self.prior.alpha, self.prior.beta]
        return self.log_ways + log_sequence_prob(before, [self.heads, self.tails])

    def mode(self) -> dict[str, Floats]:
        a, b = self.distribution.args
        if a == b == 1:
            raise NoAnswerError("The posterior is uniform, so it has no mode.")
        if a < 1 and b < 1:
            raise NoAnswerError("The posterior rises without bound at both 0 and 1: no one mode.")
        return {"theta": np.array((a - 1) / (a + b - 2) if a > 1 and b > 1 else float(a > b))}

    def _probs(self, trials: int) -> Floats:
        return beta_binomial(trials, *self.distribution.args)


class TruncatedCoinPosterior(Coin[priors.TruncatedNormal]):
    @property
    def distribution(self) -> Marginal:
        return self._table.distribution

    @property
    def log_evidence(self) -> float:
        before = TruncatedCoinPosterior(self.prior, 0, 0)
        return self.log_ways + (self._table.log_mass - before._table.log_mass)

    def mode(self) -> dict[str, Floats]:
        return {"theta": np.array(self._peak)}

    @cached_property
    def _peak(self) -> float:
        """The log density is concave, so its derivative changes sign at most once."""

        def grad(theta: float) -> float:
            pull = (self.prior.mean - theta) / self.prior.sd**2
            return self.heads / theta - self.tails / (1 - theta) + pull

        low, high = 1e-200, float(np.nextafter(1, 0))
        if grad(low) <= 0:
            return 0.0
        if grad(high) >= 0:
            return high if self.tails else 1.0
        return float(optimize.brentq(grad, low, high, xtol=low, maxiter=2000))

    @cached_property
    def _table(self) -> quadrature.Quadrature:
        log_density = partial(_log_density, self.prior, self.heads, self.tails)
        return quadrature.around_mode(log_density, self._peak, (0.0, 1.0))

    def _probs(self, trials: int) -> Floats:
        table, log_ways = self._table, log_choose(trials, np.arange(trials + 1))
        log_heads, log_tails = np.log(table.nodes), np.log1p(-table.nodes)
        probs = [
            table.weights @ np.exp(ways + k * log_heads + (trials - k) * log_tails)
            for k, ways in enumerate(log_ways)
        ]
        return np.array(probs)


def posterior(
    flips: ArrayLike, *, prior: CoinPrior, trials: ArrayLike | None = None
) -> CoinPosterior | TruncatedCoinPosterior:
    """The exact posterior of the chance of heads.

    Args:
        flips: 1 for heads and 0 for tails. With `trials`, a count of heads, or one for each row.
        prior: `Beta` or `TruncatedNormal`.
        trials: how many flips each count is out of.

    Returns:
        A posterior of `theta`.

    Example:
        >>> posterior([1, 1, 0], prior=priors.Beta(2, 3)).marginal().args
        (4.0, 4.0)
        >>> posterior(14, trials=20, prior=priors.Beta(2, 3)).marginal().args
        (16.0, 9.0)
    """
    priors.require_kind(prior, (priors.Beta, priors.TruncatedNormal), "coin")
    if isinstance(prior, priors.Beta):
        return CoinPosterior(prior, *_count(flips, trials))
    # With its mean outside [0, 1], the prior decays from the edge over sd² / distance.
    distance = max(-prior.mean, prior.mean - 1, prior.sd)
    if prior.sd**2 / distance < NARROWEST:
        raise InputError(f"{prior} is too narrow on [0, 1] to integrate in floating point.")
    return TruncatedCoinPosterior(prior, *_count(flips, trials))


def mle(flips: ArrayLike, *, trials: ArrayLike | None = None) -> Estimate:
    """θ̂ = h / n, with standard error √(θ̂ (1 − θ̂) / n).

    Args:
        flips, trials: as for `posterior`.

    Returns:
        An estimate of `theta`.

    Example:
        >>> mle(14, trials=20).values
        {'theta': 0.7}
    """
    heads, tails, _ = _count(flips, trials)
    if heads + tails == 0:
        raise NoAnswerError("With no flips, every θ is as likely as any other: there is no MLE.")
    theta = heads / (heads + tails)
    if heads == 0 or tails == 0:
        note = "The MLE is on the boundary, where it has no standard error."
        return Estimate({"theta": theta}, {"theta": np.nan}, note)
    return Estimate({"theta": theta}, {"theta": (theta * (1 - theta) / (heads + tails)) ** 0.5})


def bayes_factor(
    flips: ArrayLike, prior: CoinPrior, against: CoinPrior, *, trials: ArrayLike | None = None
) -> float:
    """Weigh one prior against another.

    Args:
        flips, trials: as for `posterior`.
        prior, against: the two priors.

    Returns:
        How many times more probable the flips are under `prior` than under `against`.

    Example:
        >>> round(bayes_factor([1, 1], priors.Beta(2, 1), against=priors.Beta(1, 1)), 6)
        1.5
    """
    first, second = (
        posterior(flips, prior=each, trials=trials).log_evidence for each in (prior, against)
    )
    with np.errstate(over="ignore"):
        return float(np.exp(first - second))


def _count(flips: ArrayLike, trials: ArrayLike | None) -> tuple[int, int, float]:
    heads, totals = validate.successes(flips, trials)
    log_ways = 0.0 if trials is None else float(log_choose(totals, heads).sum())
    return int(heads.sum()), int(totals.sum() - heads.sum()), log_ways


def _log_density(prior: priors.TruncatedNormal, heads: int, tails: int, theta: Floats) -> Floats:
    likelihood = special.xlogy(heads, theta) + special.xlog1py(tails, -theta)
    # Measured from the prior's own peak, so that a mean far outside [0, 1] cancels exactly.
    peak = min(max(prior.mean, 0.0), 1.0)
    penalty = (theta - peak) * ((theta - peak) + 2 * (peak - prior.mean))
    return np.asarray(likelihood - penalty / (2 * prior.sd**2))
