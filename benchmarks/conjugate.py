"""Models with cheap samplers, right or wrong in a known way, for `calibrate`. Tests use them too.

Each model is linear and normal, so a sampler can draw from its posterior in a line of algebra.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
from scipy import signal

from bayestwin.arrays import Floats
from benchmarks.chains import autoregressive

type Fit = Callable[..., dict[str, Floats]]

X = np.linspace(-1, 1, 20)
GROUP = np.repeat(np.arange(4), 5)
NOISE = 2.0


def design(offset: float = 0.0) -> Floats:
    """With an offset of 1, the two coefficients correlate by about −0.8."""
    return np.column_stack([np.ones_like(X), X + offset])


def linear(matrix: Floats, noise: float = NOISE) -> pm.Model:
    """beta ~ N(0, sd 3) and y ~ N(matrix · beta, sd noise)."""
    with pm.Model() as model:
        beta = pm.Normal("beta", 0, 3, shape=matrix.shape[1])
        pm.Normal("y", matrix @ beta, noise, observed=np.zeros(len(matrix)))
    return model


def simulator(matrix: Floats) -> Callable[[np.random.Generator], dict[str, Floats]]:
    def simulate(rng: np.random.Generator) -> dict[str, Floats]:
        beta = rng.normal(0, 3, matrix.shape[1])
        return {"beta": beta, "y": rng.normal(matrix @ beta, NOISE)}

    return simulate


def sampler(
    matrix: Floats,
    noise: float = NOISE,
    *,
    rho: float = 0.0,
    shift: float = 0.0,
    spread: float = 1.0,
    mean_field: bool = False,
) -> Fit:
    """Draws of `linear`'s posterior with autocorrelation `rho`, off by a shift and a spread.

    With `mean_field` they come from the optimum that mean-field ADVI aims at.
    """
    precision = np.eye(matrix.shape[1]) / 9 + matrix.T @ matrix / noise**2
    covariance = np.linalg.inv(precision)
    root = np.diag(np.diag(precision) ** -0.5) if mean_field else np.linalg.cholesky(covariance)

    def fit(model: Any, *, draws: int, chains: int, seed: int) -> dict[str, Floats]:
        y = model.rvs_to_values[model["y"]].get_value()
        mean = covariance @ matrix.T @ y / noise**2 + shift * root[:, 0]
        scores = autoregressive(rho, (chains, draws, len(mean)), np.random.default_rng(seed))
        return {"beta": mean + spread * scores @ root.T}

    return fit


def counted() -> pm.Model:
    """A count of 0 to 3, seen through noise. Nearly every rank is tied."""
    with pm.Model() as model:
        pm.Normal("y", pm.DiscreteUniform("k", 0, 3), 1.5, observed=0.0)
    return model


def count_sampler(model: Any, *, draws: int, chains: int, seed: int) -> dict[str, Any]:
    weights = np.exp(
        -(((model.rvs_to_values[model["y"]].get_value() - np.arange(4)) / 1.5) ** 2) / 2
    )
    return {"k": np.random.default_rng(seed).choice(4, (chains, draws), p=weights / weights.sum())}


def grouped() -> pm.Model:
    """Four groups about one mean, each seen once through as much noise as sets them apart."""
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu"), shape=4)
        pm.Normal("y", theta, observed=np.zeros(4))
    return model


def gibbs(
    model: Any, *, draws: int, chains: int, seed: int, forgetful: bool = False
) -> dict[str, Floats]:
    """For `grouped`. A forgetful update of mu leaves out the groups."""
    rng, y = np.random.default_rng(seed), model.rvs_to_values[model["y"]].get_value()
    mu = rng.standard_normal((chains, 50 + draws))
    theta = y / 2 + rng.normal(0, 0.5**0.5, (*mu.shape, 4))
    if not forgetful:
        # mu ~ N(sum(theta) / 5, 1/5), in which the last mu's part of theta is mu / 2 each.
        news = mu / 5**0.5 + np.roll(theta.sum(axis=-1), 1, axis=1) / 5
        mu = signal.lfilter([1], [1, -2 / 5], news)
    return {"mu": mu[:, 50:], "theta": (theta + mu[..., None] / 2)[:, 50:]}
