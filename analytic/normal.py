"""The normal model: y ~ N(μ, σ²). With ȳ the mean of n values and S = Σ(y − ȳ)²:

    MLE                       μ̂ = ȳ,  σ̂² = S/n
    known σ, μ ~ N(m, v)   ⇒  μ | y ~ N(w (m/v + nȳ/σ²), w),  1/w = 1/v + n/σ²
    μ | σ² ~ N(m, σ²v),
    σ² ~ InverseGamma(a, b) ⇒ μ | σ², y ~ N((m + nvȳ)/(1 + nv), σ²v/(1 + nv))
                              σ² | y ~ InverseGamma(a + n/2, b + S/2 + n(ȳ − m)²/2(1 + nv))
    known μ, 1/σ²          ⇒  σ² | y ~ InverseGamma(n/2, Σ(y − μ)²/2)

This is regression on an intercept alone, and is computed as that. With a known μ it is regression
of y − μ on nothing.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from bayestwin import priors, validate
from bayestwin.analytic.law import Estimate, OneValue
from bayestwin.analytic.numerics import gaussian, linear
from bayestwin.analytic.numerics.factor import Factor
from bayestwin.analytic.numerics.gaussian import LinearPosterior, LinearPrior
from bayestwin.arrays import Floats
from bayestwin.errors import NoAnswerError

MAX_RESTARTS = 200


@dataclass(frozen=True, eq=False, repr=False)
class NormalPosterior(LinearPosterior):
    """The posterior of `mu` and `sigma2`, or of the one that is unknown."""

    mu: float | None

    def predictive(self, sigma: float | None = None) -> OneValue:
        """One new observation.

        Args:
            sigma: its error bar, if the data had one for each row.

        Returns:
            The law of `y`.

        Example:
            >>> exact = posterior([4, 6], prior=priors.Flat(), sigma=2)
            >>> float(exact.predictive().marginal().var().round(6))
            6.0
        """
        [noise] = self._new_noise(sigma, [0])
        return OneValue(self.solution.combination(np.ones(self.data.size), noise, self.mu or 0.0))

    def update(self, y: ArrayLike, sigma: ArrayLike | None = None) -> "NormalPosterior":
        """Take in more measurements.

        Args:
            y: the new values.
            sigma: their error bars, if the data had one for each row.

        Returns:
            The posterior given the old values and the new.

        Example:
            >>> exact = posterior([4, 6], prior=priors.Flat(), sigma=2)
            >>> float(exact.update([8]).marginal("mu").mean().round(6))
            6.0
        """
        values = validate.vector(y, "y") - (self.mu or 0.0)
        noise = self._new_noise(sigma, y)
        return replace(self, **self._with_rows(np.empty((len(values), 0)), values, noise, ["mu"]))


@dataclass(frozen=True, eq=False)
class Ascent:
    """An optimiser's route: `path` has one (μ, σ) a row, from the start to where it stopped."""

    path: Floats
    log_likelihoods: Floats
    converged: bool

    @property
    def values(self) -> dict[str, float]:
        return {"mu": float(self.path[-1, 0]), "sigma": float(self.path[-1, 1])}


def posterior(
    y: ArrayLike, *, prior: LinearPrior, sigma: ArrayLike | None = None, mu: float | None = None
) -> NormalPosterior:
    """The exact posterior of the mean and the noise.

    Args:
        y: the measurements.
        prior: `Jeffreys`, `Flat`, `NormalInverseGamma` or `Independently`. With `sigma`, the first
            two or `Normal`. With `mu`, the first two or `Noise`.
        sigma: the noise's sd if it is known: one number, or an error bar for each row.
        mu: the mean, if it is known.

    Returns:
        A posterior of `mu` and `sigma2`, less the one that is known.

    Example:
        >>> prior = priors.Independently(priors.Normal(0, sd=10), sigma=priors.Uniform(0, 5))
        >>> exact = posterior([4.1, 5.2, 6.3, 4.8, 5.5], prior=prior)
        >>> [float(exact.marginal(name).mean().round(4)) for name in ("mu", "sigma")]
        [5.1595, 1.2455]
    """
    if mu is None:
        priors.require_location_prior(prior, "normal", known_sigma=sigma is not None)
    else:
        priors.require_noise_prior(prior, known_sigma=sigma is not None)
        mu = validate.number(mu, "mu")
    data, known = _factorise(y, sigma, mu)
    solution = gaussian.solve(data, prior, known, ["mu"])
    return NormalPosterior(prior, known, data, solution, "mu", () if mu is None else (0,), mu)


def mle(y: ArrayLike, *, sigma: ArrayLike | None = None, mu: float | None = None) -> Estimate:
    """The mean, and the sd with divisor n. Their standard errors are σ/√n and σ/√(2n).

    Args:
        y, sigma, mu: as for `posterior`.

    Returns:
        An estimate of `mu` and `sigma`, less the one that is known.

    Example:
        >>> {name: round(value, 6) for name, value in mle([4, 6]).values.items()}
        {'mu': 5.0, 'sigma': 1.0}
    """
    if mu is not None:
        priors.require_noise_prior(priors.Flat(), known_sigma=sigma is not None)
    names = ["mu"] if mu is None else []
    return linear.maximum_likelihood(*_factorise(y, sigma, mu), tuple(names), names, False)


def variance(y: ArrayLike, *, unbiased: bool = False) -> float:
    """The sample variance.

    Args:
        y: the measurements.
        unbiased: whether to divide by n − 1, which makes its expectation σ².

    Returns:
        S/n, which is the MLE, or S/(n − 1).

    Example:
        >>> variance([4, 6]), variance([4, 6], unbiased=True)
        (1.0, 2.0)
    """
    values = validate.vector(y, "y")
    if len(values) <= unbiased:
        raise NoAnswerError(f"This variance needs {1 + unbiased} or more values.")
    return float(values.var(ddof=int(unbiased)))


def log_likelihood(y: ArrayLike, mu: ArrayLike, sigma: ArrayLike) -> Floats:
    """−n log(σ√2π) − (S + n(ȳ − μ)²)/2σ².

    Args:
        y: the measurements.
        mu, sigma: numbers, or grids that broadcast together.

    Returns:
        The log likelihood at each pair.

    Example:
        >>> log_likelihood([4, 6], mu=[5, 6], sigma=1).round(3)
        array([-2.838, -3.838])
    """
    values, sigmas = validate.vector(y, "y"), np.asarray(sigma, dtype=float)
    mean_square = variance(values) + (values.mean() - np.asarray(mu)) ** 2
    per_value = np.log(sigmas * np.sqrt(2 * np.pi)) + mean_square / (2 * sigmas**2)
    return np.asarray(-len(values) * per_value)


def optimise(y: ArrayLike, *, start: tuple[float, float] = (0.0, 10.0)) -> Ascent:
    """The MLE by L-BFGS-B, keeping every step.

    Args:
        y: the measurements.
        start: the first (μ, σ).

    Returns:
        The route, whose `values` are where it stopped.

    Example:
        >>> optimise([4, 6]).path[[0, -1]].round(4).tolist()
        [[0.0, 10.0], [5.0, 1.0]]
    """
    values = validate.vector(y, "y")
    if mle(values).values["sigma"] == 0:
        raise NoAnswerError("The values are all equal, so the likelihood has no maximum.")
    path = [(validate.number(start[0], "The start's μ"), validate.positive(start[1], "Its σ"))]
    # A line search compares function values, which resolves only half the digits.
    resolution = 10 * np.sqrt(np.finfo(float).eps)
    for _ in range(MAX_RESTARTS):
        mu, sigma = path[-1]
        standard = (values - mu) / sigma
        reach = resolution + np.spacing(abs(mu)) / sigma
        if converged := np.abs(_cost(np.zeros(2), standard)[1]).max() <= min(reach, 0.1):
            break
        # Each restart works in units of the current σ, so a start off by any factor recovers.
        path += [(mu + sigma * shift, sigma * np.exp(log)) for shift, log in _descend(standard)]
    points = np.array(path)
    return Ascent(points, log_likelihood(values, *points.T), bool(converged))


def _cost(point: Floats, values: Floats) -> tuple[float, Floats]:
    """The mean negative log likelihood at (μ, log σ), and its gradient."""
    sigma = np.exp(point[1])
    errors = (values - point[0]) / sigma
    square = np.mean(errors**2)
    return float(point[1] + square / 2), np.array([-errors.mean() / sigma, 1 - square])


def _descend(values: Floats) -> list[Floats]:
    steps: list[Floats] = []
    optimize.minimize(
        _cost,
        np.zeros(2),
        args=(values,),
        method="L-BFGS-B",
        jac=True,
        bounds=[(None, None), (-20, 20)],
        callback=lambda point: steps.append(point.copy()),
        options={"ftol": 0, "gtol": 1e-10},
    )
    return steps


def _factorise(
    y: ArrayLike, sigma: ArrayLike | None, mu: float | None
) -> tuple[Factor, float | None]:
    values = validate.vector(y, "y")
    values = values if mu is None else values - validate.number(mu, "mu")
    nothing = np.empty((len(values), 0))
    return gaussian.factorise(nothing, values, mu is None, validate.known_noise(sigma, y))
