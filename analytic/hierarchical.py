"""Groups with known standard errors: yⱼ ~ N(θⱼ, seⱼ²), θⱼ ~ N(μ, τ²), μ ~ N(m, s²), τ ~ C⁺(c).

Given τ, everything is normal. With wⱼ = 1 / (seⱼ² + τ²) and Bⱼ = seⱼ² wⱼ:

    μ | τ, y ~ N(M, V), where 1 / V = 1 / s² + ∑ wⱼ and M = V (m / s² + ∑ wⱼ yⱼ)
    θⱼ | μ, τ, y ~ N(yⱼ + Bⱼ (μ − yⱼ), Bⱼ τ²)
    p(y | τ) = √(2πV) N(M; m, s²) ∏ N(yⱼ; M, 1 / wⱼ)

That leaves one integral, over log τ, so every marginal but τ's is a mixture of normals.
There is no MLE: the likelihood has no bound as τ → 0 with every θⱼ = μ.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from bayestwin import priors, validate
from bayestwin.analytic.law import (
    LARGEST_SCORE,
    Marginal,
    OneValue,
    Posterior,
    as_shape,
    normal_scores,
    require_name,
)
from bayestwin.analytic.numerics.quadrature import Quadrature
from bayestwin.analytic.numerics.spline import normal_mixture, of_tail
from bayestwin.arrays import Floats, Seed, Shapes, Values, pick, split_name
from bayestwin.errors import NoAnswerError

NEGLIGIBLE = 46.0  # a fall in log density that leaves out 1e-20 of the mass
SMALLEST_TAU = 1e-150  # its square is still a normal float


@dataclass(frozen=True, eq=False)
class HierarchicalPosterior(Posterior):
    prior: priors.NormalHalfCauchy
    y: Floats
    se: Floats
    _marginals: dict[str, Marginal] = field(default_factory=dict, init=False, repr=False)

    @property
    def shapes(self) -> Shapes:
        return {"mu": (), "tau": ()} | ({"theta": self.y.shape} if len(self.y) else {})

    @cached_property
    def log_evidence(self) -> float:
        return float(special.logsumexp(self._log_mass(self._grid)) + np.log(self._step))

    def marginal(self, name: str) -> Marginal:
        require_name(name, self.names)
        if name not in self._marginals:
            self._marginals[name] = self._tau_marginal() if name == "tau" else self._location(name)
        return self._marginals[name]

    def logpdf(self, values: Values) -> Floats:
        """A density in μ, τ and θ."""
        tau, mu, theta = self._unpack(values)
        density = self._log_mass(np.log(tau)) - np.log(tau) - self.log_evidence
        density += stats.norm.logpdf(mu, *self._mu_given(tau))
        density += stats.norm.logpdf(theta, *self._theta_given(mu, tau)).sum(axis=-1)
        return np.where(pick(values, "tau") > 0, density, -np.inf)

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        generator = np.random.default_rng(seed)
        tau = self.marginal("tau").rvs(size=as_shape(size), random_state=generator)
        mu = generator.normal(*self._mu_given(tau))
        draws = {"mu": mu, "tau": tau, "theta": generator.normal(*self._theta_given(mu, tau))}
        return {variable: draws[variable] for variable in self.shapes}

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        """τ, then μ given τ, then each θⱼ given both."""
        tau, mu, theta = self._unpack(values)
        (mu_mean, mu_sd), (mean, sd) = self._mu_given(tau), self._theta_given(mu, tau)
        scores = [
            (mu - mu_mean) / mu_sd,
            normal_scores(self.marginal("tau").cdf(tau)),
            *np.moveaxis((theta - mean) / sd, -1, 0),
        ]
        return dict(zip(self.names, np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE), strict=True))

    def mode(self) -> dict[str, Floats]:
        if len(self.y):
            raise NoAnswerError(
                "The posterior rises without bound as τ → 0 with every θ equal to μ: no mode."
            )
        return {"mu": np.array(self.prior.mean), "tau": np.array(0.0)}

    def predictive(self, se: float) -> OneValue:
        """The observed effect of a new group.

        Args:
            se: the standard error that it is measured with.

        Returns:
            The law of `y`.

        Example:
            >>> exact = posterior([-3, 0, 3], se=[2, 2, 2], prior=priors.NormalHalfCauchy(0, 5, 5))
            >>> float(exact.predictive(2).marginal().cdf(0).round(6))
            0.5
        """
        means, sds = self._mu_given(self._taus)
        sds = np.hypot(np.hypot(sds, self._taus), validate.spread(se, "se"))
        # τ's density falls as τ^−(2 + J), so J groups give it, and a new effect, J moments.
        return OneValue(_normal_mixture(self._weights, means, sds, moments=len(self.y)))

    def update(self, y: ArrayLike, se: ArrayLike) -> "HierarchicalPosterior":
        """Add groups after the present ones.

        Args:
            y, se: as for `posterior`.

        Returns:
            The posterior given the old groups and the new.

        Example:
            >>> exact = posterior([-3, 0, 3], se=[2, 2, 2], prior=priors.NormalHalfCauchy(0, 5, 5))
            >>> exact.update([1], [2]).shapes["theta"]
            (4,)
        """
        y, se = validate.groups(y, se)
        return posterior(np.append(self.y, y), np.append(self.se, se), prior=self.prior)

    def _unpack(self, values: Values) -> tuple[Floats, Floats, Floats]:
        tau = np.clip(pick(values, "tau"), SMALLEST_TAU, 1 / SMALLEST_TAU)
        return tau, pick(values, "mu"), pick(values, "theta") if len(self.y) else self.y

    def _mu_given(self, tau: Floats) -> tuple[Floats, Floats]:
        """Its mean and sd."""
        precisions = 1 / (self.se**2 + np.asarray(tau)[..., None] ** 2)
        variance = 1 / (self.prior.sd**-2 + precisions.sum(axis=-1))
        pull = precisions @ self.y + self.prior.mean * self.prior.sd**-2
        return variance * pull, np.sqrt(variance)

    def _theta_given(self, mu: Floats, tau: Floats) -> tuple[Floats, Floats]:
        """Their means and sds."""
        mu, tau = np.asarray(mu)[..., None], np.asarray(tau)[..., None]
        total = np.hypot(self.se, tau)
        mean = (self.se / total) ** 2 * mu + (tau / total) ** 2 * self.y
        return mean, tau * (self.se / total)

    def _log_mass(self, log_tau: Floats) -> Floats:
        """log p(y, log τ)."""
        tau, ratio = np.exp(log_tau), log_tau - np.log(self.prior.scale)
        mean, sd = self._mu_given(tau)
        totals = np.hypot(self.se, np.asarray(tau)[..., None])
        with np.errstate(over="ignore"):  # a misfit too large to square has density 0
            fit = stats.norm.logpdf(self.y, np.asarray(mean)[..., None], totals).sum(axis=-1)
            fit += stats.norm.logpdf(mean, self.prior.mean, self.prior.sd)
        half_cauchy = np.log(2 / np.pi) - np.logaddexp(ratio, -ratio)
        return np.asarray(fit + np.log(np.sqrt(2 * np.pi) * sd) + half_cauchy)

    @property
    def _step(self) -> float:
        """A peak in log τ is about 1 / √2J wide at least, and the trapezoid rule resolves it."""
        return float(0.4 / np.sqrt(len(self.y) + 3))

    @cached_property
    def _grid(self) -> Floats:
        """Even steps in log τ, over all that matters to the mass and to τ's moments."""
        low = np.log(self.se.min(initial=self.prior.scale))
        gaps = np.abs(self.y - self.prior.mean)
        high = np.log(np.max([self.prior.scale, self.prior.sd, *self.se, *gaps]))
        grid = np.arange(low - NEGLIGIBLE, high + NEGLIGIBLE, self._step)
        mass = self._log_mass(grid)
        moment = mass + min(len(self.y), 2) * grid
        kept = np.flatnonzero(np.maximum(mass - mass.max(), moment - moment.max()) > -NEGLIGIBLE)
        return grid[kept[0] : kept[-1] + 1]

    @property
    def _taus(self) -> Floats:
        return np.exp(self._grid)

    @cached_property
    def _weights(self) -> Floats:
        return np.asarray(special.softmax(self._log_mass(self._grid)))

    def _tau_marginal(self) -> Marginal:
        rule = Quadrature(self._log_mass, self._grid[::2], (-np.inf, np.inf))
        centre = float(self._weights @ self._grid)
        spread = float(np.sqrt(self._weights @ (self._grid - centre) ** 2))

        def tail(offset: Floats, side: Floats) -> Floats:
            below = rule.cdf(centre + offset)
            return np.where(side < 0, below, rule.cdf(self._grid[-1]) - below)

        mean = self._weights @ self._taus if len(self.y) else np.inf
        variance = self._weights @ (self._taus - mean) ** 2 if len(self.y) > 1 else np.inf
        return of_tail(tail, centre, spread, logarithmic=True).distribution(
            float(mean), float(variance)
        )

    def _location(self, name: str) -> Marginal:
        means, sds = self._mu_given(self._taus)
        if name != "mu":
            _, (group,) = split_name(name)
            shrinkage = (self.se[group] / np.hypot(self.se[group], self._taus)) ** 2
            means, own = (each[:, group] for each in self._theta_given(means, self._taus))
            sds = np.hypot(own, shrinkage * sds)
        return _normal_mixture(self._weights, means, sds, moments=2)


def posterior(
    y: ArrayLike, se: ArrayLike, *, prior: priors.NormalHalfCauchy
) -> HierarchicalPosterior:
    """The exact posterior of groups' effects, and of their mean and spread.

    Args:
        y: each group's observed effect, for up to 500 groups.
        se: its standard error.
        prior: a `NormalHalfCauchy`.

    Returns:
        A posterior of `mu`, `tau` and `theta`.

    Example:
        >>> exact = posterior([-3, 0, 3], se=[2, 2, 2], prior=priors.NormalHalfCauchy(0, 5, 5))
        >>> exact.names
        ('mu', 'tau', 'theta[0]', 'theta[1]', 'theta[2]')
    """
    priors.require_kind(prior, (priors.NormalHalfCauchy,), "hierarchical")
    effects, errors = validate.groups(y, se)
    return HierarchicalPosterior(prior, effects.copy(), errors.copy())


def _normal_mixture(weights: Floats, means: Floats, sds: Floats, moments: int) -> Marginal:
    """`moments` says how many exist, which a finite grid cannot tell."""
    centre = means[np.argmax(weights)]
    offsets = means - centre
    shift = weights @ offsets
    variance = (np.nan, np.inf, weights @ (sds**2 + (offsets - shift) ** 2))[min(moments, 2)]
    law = normal_mixture(weights, centre, offsets, sds)
    return law.distribution(centre + shift if moments else np.nan, variance)
