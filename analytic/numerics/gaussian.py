"""The posterior and the predictive of a linear model, as laws."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import stats

from bayestwin import limits, priors, validate
from bayestwin.analytic.law import (
    Law,
    Marginal,
    Posterior,
    as_shape,
    interval_levels,
    normal_scores,
    require_name,
)
from bayestwin.analytic.numerics import factor, linear, scale_mixture
from bayestwin.analytic.numerics.factor import Factor
from bayestwin.analytic.numerics.noise import KnownNoise
from bayestwin.arrays import Floats, Seed, Shapes, Values, scalar_names, split_name
from bayestwin.errors import InputError
from bayestwin.layout import Alias

type LinearPrior = linear.ConjugatePrior | priors.Noise
type Solved = linear.LinearSolution | scale_mixture.MixedSolution

# A predictive's dependence is tested over this many rows at most, since it takes rows × rows.
JOINT_ROWS = 200


def factorise(
    X: Floats, y: Floats, intercept: bool, sigma: float | Floats | None
) -> tuple[Factor, float | None]:
    """The data's factor, and the one σ that holds for it: error bars become weights."""
    if not isinstance(sigma, np.ndarray):
        return factor.of_data(X, y, intercept=intercept), sigma
    common = float(np.median(sigma)) if len(sigma) else 1.0
    return factor.of_data(X, y, intercept=intercept, weights=common / sigma), common


def solve(data: Factor, prior: LinearPrior, sigma: float | None, words: list[str]) -> Solved:
    """In closed form if the prior allows, and otherwise by quadrature."""
    if isinstance(prior, priors.Noise):
        return scale_mixture.solve(data, prior, words)
    return linear.solve(data, prior, sigma, words)


@dataclass(frozen=True, eq=False, repr=False)
class LinearPosterior(Posterior):
    """The posterior of the location, called `variable`, and of σ² if that is unknown."""

    prior: LinearPrior
    sigma: float | None
    data: Factor
    solution: Solved
    variable: str
    shape: tuple[int, ...]

    def __repr__(self) -> str:
        return f"<posterior of {', '.join(self.shapes)}: {self.data.rows} rows, {self.prior}>"

    @property
    def shapes(self) -> Shapes:
        return self._named(self.shape, ())

    @property
    def aliases(self) -> dict[str, Alias]:
        return {} if self.sigma else {"sigma": Alias("sigma2", _signed_square)}

    @property
    def log_evidence(self) -> float | None:
        return self.solution.log_evidence

    @cached_property
    def _marginals(self) -> dict[str, Marginal]:
        """Filled as they are asked for: freezing a SciPy distribution takes a millisecond."""
        return {}

    def marginal(self, name: str) -> Marginal:
        """Of a coefficient, of `sigma2`, or of `sigma`."""
        if not self.sigma and name in ("sigma", "sigma2"):
            return getattr(self.solution.noise, name)
        if (name := self.resolve(name)) not in self._marginals:
            row = np.eye(1, self.data.size, self.names.index(name))[0]
            self._marginals[name] = self.solution.combination(row, 0.0)
        return self._marginals[name]

    def logpdf(self, values: Values) -> Floats:
        """A density in the location and σ², not σ."""
        noise, variances = self.solution.noise, self._variances(values)
        with np.errstate(all="ignore"):
            errors, stretch = self._standardise(values)
            density = stats.norm.logpdf(errors).sum(axis=-1) + stretch
        if not isinstance(noise, KnownNoise):
            density = np.where(variances > 0, density + noise.sigma2.logpdf(variances), -np.inf)
        return np.asarray(density)

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        shape = as_shape(size)
        offsets, variances = _draw(self.solution, shape, np.random.default_rng(seed))
        return self._named((self.solution.centre + offsets).reshape(shape + self.shape), variances)

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        if len(self.names) == 1:
            return {}
        noise = self.solution.noise
        scores = list(np.moveaxis(self._standardise(values)[0], -1, 0))
        if not isinstance(noise, KnownNoise):
            scores.append(normal_scores(noise.sigma2.cdf(self._variances(values))))
        return dict(zip(self.names, scores, strict=True))

    def mode(self, noise: Literal["sigma2", "sigma"] = "sigma2") -> dict[str, Floats]:
        """The joint mode of the density in σ², or of that in σ: the two differ by a Jacobian."""
        if noise not in ("sigma2", "sigma"):
            raise InputError(f"noise must be 'sigma2' or 'sigma', not {noise!r}.")
        location, value = self.solution.peak(1 if noise == "sigma" else 2)
        return self._named(location.reshape(self.shape), np.array(value), noise)

    def _named[T](self, location: T, noise: T, noise_name: str = "sigma2") -> dict[str, T]:
        """Those of the two that are unknown."""
        named = {self.variable: location} if self.data.size else {}
        return named | ({} if self.sigma else {noise_name: noise})

    def _variances(self, values: Values) -> Floats:
        return np.asarray(self.sigma**2 if self.sigma else values["sigma2"], dtype=float)

    def _standardise(self, values: Values) -> tuple[Floats, Floats]:
        location = np.asarray(values[self.variable] if self.data.size else [], dtype=float)
        offsets = (location if self.shape else location[..., None]) - self.solution.centre
        return self.solution.standardise(offsets, self._variances(values))

    def _new_noise(self, sigma: Any, rows: Any) -> Floats:
        """The sd of each new row, as a multiple of this posterior's σ."""
        if self.data.weighted and sigma is None:
            raise InputError("The rows have error bars of their own: give the new rows' as sigma=.")
        if sigma is None:
            return np.ones(len(rows))
        if not (self.data.weighted and self.sigma):
            raise InputError("sigma= is for a posterior whose rows have error bars of their own.")
        return validate.positives(validate.beside(sigma, rows, "sigma"), "sigma") / self.sigma

    def _with_rows(self, X: Floats, y: Floats, noise: Floats, words: list[str]) -> dict[str, Any]:
        """The fields that more rows change."""
        weights = 1 / noise if self.data.weighted else None
        more = factor.of_data(X, y, intercept=self.data.intercept, weights=weights)
        data = factor.merge(self.data, more)
        return {"data": data, "solution": solve(data, self.prior, self.sigma, words)}


@dataclass(frozen=True, eq=False, repr=False)
class LinearPredictive(Law):
    """y = Dβ + `noise` σ ε at the rows D of `design`, over the posterior of β and σ."""

    solution: Solved
    design: Floats
    noise: Floats

    def __repr__(self) -> str:
        return f"<predictive of y at {len(self.design)} rows>"

    @property
    def shapes(self) -> Shapes:
        return {"y": (len(self.design),)}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return scalar_names("y", (len(self.design),))

    def marginal(self, name: str) -> Marginal:
        require_name(name, self.names)
        (at,) = split_name(name)[1]
        return self.solution.combination(self.design[at], float(self.noise[at]))

    def sample(self, size: int | tuple[int, ...], seed: Seed = None) -> dict[str, Floats]:
        shape, generator = as_shape(size), np.random.default_rng(seed)
        offsets, variances = _draw(self.solution, shape, generator)
        errors = generator.normal(0, np.sqrt(variances)[..., None] * self.noise)
        return {"y": self.design @ self.solution.centre + offsets @ self.design.T + errors}

    def joint_scores(self, values: Values) -> dict[str, Floats]:
        rows = self.design[:JOINT_ROWS]
        if len(rows) < 2:
            return {}
        residuals = np.asarray(values["y"], dtype=float)[..., :JOINT_ROWS]
        residuals = residuals - rows @ self.solution.centre
        scores = self.solution.scores(rows, self.noise[:JOINT_ROWS], residuals)
        return dict(zip(self.names, np.moveaxis(scores, -1, 0), strict=False))

    def predictions(self, prob: float = 0.95) -> tuple[list[str], Floats]:
        """Headings, and for each row the mean, sd and quantiles of y, then the interval of Dβ."""
        limits.require_at_most(len(self.design), limits.MAX_PREDICTED_ROWS, "rows to predict")
        probs, (low, median, high) = interval_levels(prob)
        line = self.solution.describe(self.design, 0 * self.noise, probs[[0, -1]])
        table = np.hstack([self.solution.describe(self.design, self.noise, probs), line[:, 2:]])
        return ["mean", "sd", low, median, high, f"line {low}", f"line {high}"], table


def _signed_square(sigma: Floats) -> Floats:
    """A negative σ stays impossible."""
    return sigma * abs(sigma)


def _draw(
    solution: Solved, shape: tuple[int, ...], generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draws of β less the solution's centre, and of σ²."""
    variances, size = solution.noise.variances(shape, generator), len(solution.centre)
    standard = generator.standard_normal((size, variances.size)).T
    return solution.offsets(standard, variances.ravel()).reshape(*shape, size), variances
