"""The posterior of σ under a prior that is not conjugate: one quadrature, over log σ."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize

from bayestwin import priors
from bayestwin.analytic.law import Marginal
from bayestwin.analytic.numerics import gamma, quadrature
from bayestwin.analytic.numerics.marginals import Continuous
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

WIDEST_PANEL = 0.5
REACH = 100.0  # in log σ, above the scales of the data and of the prior
SMALLEST, LARGEST = np.log(1e-150), np.log(1e150)  # σ² is still a normal float
LOST = -16.0  # the most log density, per unit of log σ, that may be cut off at either end
STEP = 1e-3  # of the differences that give a slope in log σ, to about 1e-12


@dataclass(frozen=True, eq=False)
class TabulatedNoise:
    """p(log σ | y) ∝ p(y | σ) p(log σ).

    Attributes:
        log_likelihood: log p(y | σ), as a function of log σ. It must pickle.
        decay: for large σ, p(y | σ) falls as σ to minus this power.
        typical: a σ on the scale of the data.
        floor: the least σ that rounding in the data lets one tell from 0.
    """

    prior: priors.Noise
    log_likelihood: Callable[[Floats], Floats]
    decay: float
    typical: float
    floor: float

    def log_mass(self, log_sigma: Floats) -> Floats:
        """log p(y, log σ), as if a uniform prior had no bounds."""
        power = self.prior.power
        with np.errstate(all="ignore"):  # whatever overflows has density 0
            prior = _log_prior(self.prior.law, power * log_sigma) + np.log(power)
            return np.asarray(np.fmax(prior + self.log_likelihood(log_sigma), -np.inf))

    @property
    def moments(self) -> float:
        """σ has those of every order below this."""
        law = self.prior.law
        if isinstance(law, priors.InverseGamma):
            return self.decay + self.prior.power * law.shape
        return self.decay + (self.prior.power if isinstance(law, priors.HalfCauchy) else np.inf)

    @property
    def support(self) -> tuple[float, float]:
        """Of σ."""
        law, root = self.prior.law, 1 / self.prior.power
        return (law.low**root, law.high**root) if isinstance(law, priors.Uniform) else (0, np.inf)

    @cached_property
    def _span(self) -> Floats:
        """Even steps over every log σ that might matter."""
        low, high = self.support
        top = min(np.log(max(self.typical, scale_of(self.prior))) + REACH, LARGEST, np.log(high))
        bottom = min(np.log(low or max(self.floor, np.exp(SMALLEST))), top if low else top - 1)
        return np.linspace(bottom, top, 2 + int((top - bottom) / WIDEST_PANEL))

    @cached_property
    def likeliest(self) -> float:
        """The σ near which most of the mass lies."""
        edges, logp = quadrature.refined(self.log_mass, self._span)
        return float(np.exp(edges[np.argmax(logp)]))

    @cached_property
    def table(self) -> quadrature.Quadrature:
        """Panels over all that matters to the mass, and to the moments of σ² that exist."""
        edges, logp = quadrature.refined(self.log_mass, self._span)
        order = max(each for each in range(5) if each < self.moments)
        matters = [
            each > each.max() - quadrature.NEGLIGIBLE for each in (logp, logp + order * edges)
        ]
        first, last = np.flatnonzero(np.any(matters, axis=0))[[0, -1]]
        kept = edges[max(first - 1, 0) : last + 2]
        table = quadrature.Quadrature(self.log_mass, kept, (-np.inf, np.inf))
        if not self.support[0] and not logp[0] - table.log_mass < LOST:
            raise NoAnswerError(
                f"The posterior under {self.prior} piles up at σ = 0: the fit is perfect, so no "
                "noise is left to measure. A prior that rules out 0, such as InverseGamma, gives "
                "an answer."
            )
        if np.isinf(self.support[1]) and not logp[-1] - table.log_mass < LOST:
            raise NoAnswerError("The tail of σ is too heavy for floating point to follow.")
        return table

    @cached_property
    def sigmas(self) -> Floats:
        return np.exp(self.table.nodes)

    def expect(self, values: Floats, order: float) -> Floats:
        """The mean of what takes `values` at `sigmas`, on the last axis, and grows as σ^order."""
        table = self.table
        if order >= self.moments:
            return np.full(values.shape[:-1], np.inf)
        # Beyond the panels the density is a power of σ, and a slow one may still hold most of it.
        top = table.edges[-1]
        beyond = np.exp(self.log_mass(top) - table.log_mass + order * (top - table.nodes[-1]))
        return np.asarray(
            values @ table.weights + values[..., -1] * beyond / (self.moments - order)
        )

    @cached_property
    def sigma(self) -> Marginal:
        return _of_power(self, 1)

    @cached_property
    def sigma2(self) -> Marginal:
        return _of_power(self, 2)

    def variances(self, shape: tuple[int, ...], generator: np.random.Generator) -> Floats:
        return np.asarray(self.sigma2.rvs(size=shape, random_state=generator))

    def peak(self, more: Callable[[Floats], Floats]) -> float:
        """The σ at which `more` of log σ, added to the log density of log σ, is largest."""

        def objective(x: Floats) -> Floats:
            return self.log_mass(x) + more(x)

        def grad(x: float) -> float:
            return float(objective(x + STEP * np.array([-2, -1, 1, 2])) @ [1, -8, 8, -1])

        edges, logp = quadrature.refined(objective, self._span)
        best = int(np.argmax(logp))
        if not self.support[0] and logp[0] > logp[best] - 1e-9:
            raise NoAnswerError("The density is highest as σ goes to 0, so it has no mode.")
        low, high = edges[max(best - 1, 0)], edges[min(best + 1, len(edges) - 1)]
        if grad(low) > 0 > grad(high):
            return float(np.exp(optimize.brentq(grad, low, high, xtol=1e-14)))
        return float(np.clip(np.exp(edges[best]), *self.support))

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which refers back to this."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def scale_of(prior: priors.Noise) -> float:
    """A σ that is typical of the prior."""
    match prior.law:
        case priors.HalfNormal(scale) | priors.HalfCauchy(scale) | priors.Uniform(_, scale):
            pass
        case priors.Exponential(rate):
            scale = 1 / rate
        case priors.InverseGamma(shape, scale):
            scale /= shape + 1
    return float(scale ** (1 / prior.power))


def _log_prior(law: priors.Positive, x: Floats) -> Any:
    """The log density of x, the logarithm of what `law` is on."""
    match law:
        case priors.HalfNormal(sd):
            return np.log(2 / np.pi) / 2 + x - np.log(sd) - (np.exp(x) / sd) ** 2 / 2
        case priors.Exponential(rate):
            return x + np.log(rate) - rate * np.exp(x)
        case priors.HalfCauchy(scale):
            return np.log(2 / np.pi) - np.logaddexp(x - np.log(scale), np.log(scale) - x)
        case priors.Uniform(low, high):
            return x - np.log(high - low)
        case priors.InverseGamma(shape, scale):
            return gamma.log_density(np.exp(-x), shape, scale) - x


def _of_power(noise: TabulatedNoise, power: int) -> Marginal:
    """The law of σ^power, as a frozen SciPy distribution."""
    table, unit = noise.table, noise.likeliest**power
    low, high = (end**power for end in noise.support)
    with np.errstate(all="ignore"):
        values = noise.sigmas**power / unit
        mean = noise.expect(values, power)
        variance = noise.expect((values - mean) ** 2, 2 * power) * unit * unit

    class Tabulated(Continuous):
        moments = mean * unit, variance
        recipe = _of_power, noise, power

        def _logpdf(self, x: Floats) -> Any:
            return noise.log_mass(np.log(x) / power) - table.log_mass - np.log(power * x)

        def _support_mask(self, x: Floats) -> Any:
            return (x > 0) & (low <= x) & (x <= high)

        def _cdf(self, x: Floats) -> Floats:
            return table.cdf(np.log(x) / power)

        def _ppf(self, prob: Floats) -> Any:
            return np.clip(np.exp(power * table.ppf(prob)), low, high)

    return Tabulated(a=low, b=high, name="tabulated")()
