"""The coin under a mixture of Betas, with h heads and t tails.

θ ~ ∑ wₖ Beta(aₖ, bₖ)  ⇒  θ | flips ~ ∑ (vₖ / ∑ v) Beta(aₖ + h, bₖ + t)
                          vₖ = wₖ B(aₖ + h, bₖ + t) / B(aₖ, bₖ), and p(flips) = ∑ v
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bayestwin import priors
from bayestwin.analytic import coin
from bayestwin.analytic.law import Marginal, as_shape
from bayestwin.analytic.numerics import marginals
from bayestwin.analytic.numerics.rising import beta_binomial, log_sequence_prob
from bayestwin.arrays import Floats, Seed, Values, pick
from bayestwin.errors import NoAnswerError

mle = coin.mle  # the likelihood is the coin's


class MixtureCoinPosterior(coin.Coin[priors.BetaMixture]):
    @property
    def alphas(self) -> Floats:
        return np.asarray(self.prior.alphas, dtype=float) + self.heads

    @property
    def betas(self) -> Floats:
        return np.asarray(self.prior.betas, dtype=float) + self.tails

    @property
    def weights(self) -> Floats:
        return np.asarray(special.softmax(self._log_masses))

    @cached_property
    def _log_masses(self) -> Floats:
        parts = zip(self.prior.alphas, self.prior.betas, strict=True)
        gains = [log_sequence_prob(part, [self.heads, self.tails]) for part in parts]
        return np.asarray(np.log(self.prior.weights) + gains)

    @cached_property
    def distribution(self) -> Marginal:
        return marginals.mixture(self.weights, stats.beta(self.alphas, self.betas))

    @property
    def log_evidence(self) -> float:
        return self.log_ways + float(special.logsumexp(self._log_masses))

    def logpdf(self, values: Values) -> Floats:
        parts = self._log_parts(pick(values, "theta"))
        return np.asarray(special.logsumexp(parts, axis=-1))

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        generator = np.random.default_rng(seed)
        part = generator.choice(len(self.weights), as_shape(size), p=self.weights)
        return {"theta": np.asarray(generator.beta(self.alphas[part], self.betas[part]))}

    def mode(self) -> dict[str, Floats]:
        """The highest peak. A local optimiser may well stop on another."""
        if np.all((self.alphas == 1) & (self.betas == 1)):
            raise NoAnswerError("The posterior is uniform, so it has no mode.")
        candidates = np.array([0.0, *self._peaks(), 1.0])
        logp = self.logpdf({"theta": candidates})
        rounding = 64 * np.finfo(float).eps * np.max(self.alphas + self.betas)
        highest = candidates[logp >= logp.max() - rounding]
        if np.ptp(highest) > np.sqrt(np.finfo(float).eps):
            places = " and ".join(f"{place:.6g}" for place in highest)
            raise NoAnswerError(f"The posterior is equally high at {places}: no one mode.")
        return {"theta": np.array(highest[0])}

    def _probs(self, trials: int) -> Floats:
        return self.weights @ beta_binomial(trials, self.alphas, self.betas)

    def _log_parts(self, theta: Floats) -> Floats:
        densities = stats.beta.logpdf(np.asarray(theta)[..., None], self.alphas, self.betas)
        return np.asarray(densities + special.log_softmax(self._log_masses))

    def _grad(self, theta: Floats) -> Floats:
        """Of the log density, times θ (1 − θ)."""
        shares = special.softmax(self._log_parts(theta), axis=-1)
        return np.asarray(
            (1 - theta) * (shares @ (self.alphas - 1)) - theta * (shares @ (self.betas - 1))
        )

    def _peaks(self) -> Floats:
        """The interior maxima, bracketed on a grid that is fine on every component's own scale."""
        probs = special.ndtr(np.linspace(-8, 8, 161))[:, None]
        grid = np.unique(special.betaincinv(self.alphas, self.betas, probs))
        grid = grid[(grid > 0) & (grid < 1)]
        rising = self._grad(grid) > 0
        turns = np.flatnonzero(rising[:-1] & ~rising[1:])
        level = np.zeros(len(turns))
        return marginals.invert(lambda x: -self._grad(x), level, grid[turns], grid[turns + 1])


def posterior(flips: ArrayLike, *, prior: priors.BetaMixture) -> MixtureCoinPosterior:
    """The exact posterior of the chance of heads, under a prior with several peaks.

    Args:
        flips: 1 for heads and 0 for tails.
        prior: a `BetaMixture`.

    Returns:
        A posterior of `theta`, which is a mixture of Betas too.

    Example:
        >>> exact = posterior([1, 1], prior=priors.BetaMixture([0.5, 0.5], [1, 3], [3, 1]))
        >>> exact.weights.round(3)
        array([0.143, 0.857])
    """
    priors.require_kind(prior, (priors.BetaMixture,), "mixture coin")
    return MixtureCoinPosterior(prior, 0, 0).update(flips)
