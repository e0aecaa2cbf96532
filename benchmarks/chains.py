"""Draws whose law is known to be right, or wrong in a known way. The tests use them too."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import linalg, signal, special, stats

from bayestwin import priors
from bayestwin.analytic import normal, regression
from bayestwin.analytic.numerics.gaussian import LinearPosterior
from bayestwin.arrays import Floats

type Sampled = dict[str, Floats]

SIZE = (4, 1000)
PRIOR = priors.NormalInverseGamma(mean=0, cov=4, shape=3, scale=4)


@cache
def small_normal(rows: int = 10) -> LinearPosterior:
    """So few rows that mu has heavy tails, sigma2 is skewed, and each depends on the other."""
    return normal.posterior(np.random.default_rng(0).normal(2, 1.5, rows), prior=PRIOR)


@cache
def correlated_regression(coefficients: int = 2) -> LinearPosterior:
    generator = np.random.default_rng(0)
    X = generator.normal(1, 1, (40 + 2 * coefficients, coefficients - 1))
    return regression.posterior(X, generator.normal(X.sum(axis=1), 1.5), prior=PRIOR)


def autoregressive(rho: float, shape: tuple[int, ...], generator: np.random.Generator) -> Floats:
    """Stationary N(0, 1) series along axis 1, with correlation `rho` between neighbours."""
    shocks = generator.standard_normal(shape)
    shocks[:, 1:] *= np.sqrt(1 - rho**2)
    return np.asarray(signal.lfilter([1], [1, -rho], shocks, axis=1))


def correct(
    exact: LinearPosterior,
    generator: np.random.Generator,
    rho: float = 0.0,
    size: tuple[int, int] = SIZE,
) -> Sampled:
    """Chains with just the right law: antithetic if `rho` < 0, sticky if it is near 1."""
    solution = exact.solution
    scores = autoregressive(rho, (*size, len(solution.centre) + 1), generator)
    sigma2 = exact.marginal("sigma2").ppf(special.ndtr(scores[..., -1]))
    offsets = scores[..., :-1] @ linalg.inv(solution.root).T * np.sqrt(sigma2)[..., None]
    return {
        exact.variable: (solution.centre + offsets).reshape(size + exact.shape),
        "sigma2": sigma2,
    }


def on_a_ring(generator: np.random.Generator, size: tuple[int, int] = SIZE) -> Sampled:
    """x and y from N(0, 2²), given a range measured as 2 ± 0.2. By the radius's inverse CDF."""
    grid = np.linspace(0, 4, 40_001)
    mass = np.cumsum(grid * stats.norm.pdf(grid, 0, 2) * stats.norm.pdf(2, grid, 0.2))
    radius = np.interp(generator.random(size), mass / mass[-1], grid)
    angle = generator.uniform(0, 2 * np.pi, size)
    return {"x": radius * np.cos(angle), "y": radius * np.sin(angle)}


def held(draws: Sampled, stay: float, generator: np.random.Generator) -> Sampled:
    """Independent draws as a chain that, like Metropolis, stays put with chance `stay`."""
    count, length = next(iter(draws.values())).shape[:2]
    moves = np.where(generator.random((count, length)) < stay, 0, np.arange(length))
    last = np.maximum.accumulate(moves, axis=1)
    return {name: each[np.arange(count)[:, None], last] for name, each in draws.items()}


def random_walk(
    log_density: Callable[[Floats], Floats],
    start: Floats,
    step: float,
    draws: int,
    generator: np.random.Generator,
) -> Floats:
    """Metropolis on one number, with a chain for each value of `start`."""
    moves = generator.normal(0, step, (draws, len(start)))
    thresholds = np.log(generator.random(moves.shape))
    here, height, path = start, log_density(start), np.empty(moves.shape)
    for index, (move, threshold) in enumerate(zip(moves, thresholds, strict=True)):
        proposed = log_density(here + move)
        accept = proposed - height > threshold
        here, height = np.where(accept, here + move, here), np.where(accept, proposed, height)
        path[index] = here
    return path.T


def changed(draws: Sampled, exact: LinearPosterior, change: Callable[[Floats], Floats]) -> Sampled:
    """Apply `change` to the first coefficient, measured in posterior sds from its mean."""
    marginal = exact.marginal(exact.names[0])
    values = draws[exact.variable].copy()
    first = values[..., 0] if exact.shape else values
    first[...] = marginal.mean() + marginal.std() * change(
        (first - marginal.mean()) / marginal.std()
    )
    return {**draws, exact.variable: values}


def shuffled(values: Floats, generator: np.random.Generator) -> Floats:
    return generator.permuted(values, axis=1)


def to_digits(values: Floats, digits: int = 6) -> Floats:
    """As they come back from a text file."""
    return np.array([float(f"{x:.{digits}g}") for x in values.flat]).reshape(values.shape)
