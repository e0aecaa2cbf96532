"""Models on which `causes` plants its faults. The diagnosis was written before them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.random import Generator
from scipy import special

ALL = slice(None)


def dose_response(rows: Any = ALL, prior_sd: float = 3.0) -> pm.Model:
    rng, dose = np.random.default_rng(11), np.tile(np.linspace(0, 3, 10), 4)
    dead = rng.binomial(1, special.expit(1.4 * dose - 2))
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 5), pm.Normal("b", 0, prior_sd)
        pm.Bernoulli("dead", logit_p=a + b * dose[rows], observed=dead[rows])
    return model


def lifetimes(rows: Any = ALL) -> pm.Model:
    hours = 40 * np.random.default_rng(12).weibull(1.8, 14)
    with pm.Model() as model:
        shape, scale = pm.Gamma("shape", 2, 0.5), pm.LogNormal("scale", 3, 1.5)
        pm.Weibull("hours", shape, scale, observed=hours[rows])
    return model


def weighings(noise: float = 3.0, prior_sd: float = 4.0) -> pm.Model:
    """Three objects, weighed in pairs on a balance whose errors have heavy tails."""
    rng, pans = np.random.default_rng(13), np.tile(1 - np.eye(3), (2, 1))
    grams = pans @ [2.0, 7, -3] + 3 * rng.logistic(size=6)
    with pm.Model() as model:
        weight = pm.Normal("weight", 0, prior_sd, shape=3)
        pm.Logistic("grams", pans @ weight, noise, observed=grams)
    return model


def accidents() -> pm.Model:
    """A rate for each of three roads in each of four seasons."""
    rng = np.random.default_rng(14)
    counts = rng.poisson(rng.gamma(2, 5, (3, 4)))
    with pm.Model() as model:
        pm.Poisson("count", 2 * pm.Gamma("rate", 2, 0.3, shape=(3, 4)), observed=counts)
    return model


def autoregression() -> pm.Model:
    """Two series, each of which depends on the last values of both."""
    rng, series = np.random.default_rng(15), np.zeros((60, 2))
    for at in range(1, 60):
        series[at] = np.array([[0.5, 0.4], [-0.2, 0.6]]) @ series[at - 1] + rng.normal(0, 2, 2)
    with pm.Model() as model:
        lag, sigma = pm.Normal("lag", shape=(2, 2)), pm.HalfNormal("sigma", 5)
        pm.Normal("y", series[:-1] @ lag.T, sigma, observed=series[1:])
    return model


def blood_groups() -> pm.Model:
    with pm.Model() as model:
        a, b, o = pm.Dirichlet("allele", [2, 2, 2])
        groups = pt.stack([a**2 + 2 * a * o, b**2 + 2 * b * o, 2 * a * b, o**2])
        pm.Multinomial("people", 25, groups, observed=[10, 3, 1, 11])
    return model


def screening() -> pm.Model:
    with pm.Model() as model:
        prevalence, sensitivity = pm.Beta("prevalence", 2, 6), pm.Beta("sensitivity", 8, 3)
        pm.Binomial("found", 40, prevalence * sensitivity, observed=6)
    return model


def unordered_mixture() -> pm.Model:
    rng = np.random.default_rng(16)
    y = np.append(rng.normal(-1.5, 1, 30), rng.normal(2, 1, 30))
    with pm.Model() as model:
        pm.NormalMixture("y", [0.5, 0.5], pm.Normal("mu", 0, 4, shape=2), 1, observed=y)
    return model


def one_factor() -> pm.Model:
    """The loadings' common sign is not identified."""
    rng = np.random.default_rng(17)
    y = rng.normal(size=(50, 1)) * [1.5, 1, -2] + rng.normal(size=(50, 3))
    with pm.Model() as model:
        loading = pm.Normal("loading", 0.2, 2, shape=3)
        pm.MvNormal("y", np.zeros(3), pt.outer(loading, loading) + np.eye(3), observed=y)
    return model


def two_beacons() -> pm.Model:
    """Distances from two points leave a position and its mirror image."""
    with pm.Model() as model:
        east, north = pm.Normal("east", 0, 5), pm.Normal("north", 0.5, 4)
        ranges = pt.sqrt((east - np.array([-2, 2])) ** 2 + north**2)
        pm.Normal("range", ranges, 0.2, observed=[4.2, 3.3])
    return model


def trials() -> pm.Model:
    """Twelve small trials of much the same treatment, centred."""
    cured = np.random.default_rng(18).binomial(20, 0.35, 12)
    with pm.Model() as model:
        level, spread = pm.Normal("level", 0, 2), pm.HalfNormal("spread", 1)
        pm.Binomial("cured", 20, logit_p=pm.Normal("odds", level, spread, shape=12), observed=cured)
    return model


def classrooms() -> pm.Model:
    """Twenty classes that hardly differ, centred, with an unknown noise."""
    rng, room = np.random.default_rng(19), np.repeat(np.arange(20), 4)
    score = rng.normal(50 + rng.normal(0, 1, 20)[room], 8)
    with pm.Model() as model:
        mean, between = pm.Normal("mean", 50, 20), pm.Exponential("between", 0.2)
        effect = pm.Normal("effect", 0, between, shape=20)
        pm.Normal("score", mean + effect[room], pm.HalfNormal("within", 10), observed=score)
    return model


def drift() -> pm.Model:
    """A level that hardly moves, as a centred random walk."""
    y = np.random.default_rng(20).normal(3, 1, 25)
    with pm.Model() as model:
        step = pm.HalfNormal("step", 0.5)
        level = pm.GaussianRandomWalk("level", 0, step, init_dist=pm.Normal.dist(0, 5), shape=25)
        pm.Normal("y", level, 1, observed=y)
    return model


@dataclass(frozen=True)
class Conjugate:
    """One parameter, `theta`, under twelve observations, `y`, for `calibrate`.

    Attributes:
        prior, likelihood: PyMC's distributions; the first as `prior(name)`, the second unnamed.
        draw_prior, draw_data: the same in NumPy. A `factor` other than 1 makes either wrong.
        posterior: `(rng, y, size)` to exact draws.
    """

    title: str
    prior: Callable[[str], Any]
    likelihood: Callable[[Any], Any]
    draw_prior: Callable[[Generator, float], Any]
    draw_data: Callable[[Generator, Any, Any, float], Any]
    posterior: Callable[[Generator, Any, tuple[int, int]], Any]
    dtype: str = "float64"

    def model(self, random: Callable[..., Any] | None = None) -> pm.Model:
        with pm.Model() as model:
            pm.CustomDist(
                "y",
                self.prior("theta"),
                logp=lambda y, theta: pm.logp(self.likelihood(theta), y),
                random=random or (lambda theta, rng, size: self.draw_data(rng, theta, size, 1)),
                dtype=self.dtype,
                observed=np.ones(12, self.dtype),
            )
        return model

    def simulator(self, prior: float = 1, data: float = 1) -> Callable[[Generator], Any]:
        def simulate(rng: Generator) -> Any:
            theta = self.draw_prior(rng, prior)
            return {"theta": theta, "y": self.draw_data(rng, theta, 12, data)}

        return simulate

    def sampler(self, rows: Any = ALL, factor: float = 1) -> Callable[..., Any]:
        def fit(model: Any, draws: int, chains: int, seed: int) -> Any:
            y = model.rvs_to_values[model["y"]].get_value()[rows]
            return {
                "theta": factor * self.posterior(np.random.default_rng(seed), y, (chains, draws))
            }

        return fit


CONJUGATES = (
    Conjugate(
        "counts",
        lambda name: pm.Gamma(name, 3, 1),
        pm.Poisson.dist,
        lambda rng, factor: rng.gamma(3, factor),
        lambda rng, theta, size, factor: rng.poisson(factor * theta, size),
        lambda rng, y, size: rng.gamma(3 + y.sum(), 1 / (1 + len(y)), size),
        "int64",
    ),
    Conjugate(
        "waits",
        lambda name: pm.Gamma(name, 4, 2),
        pm.Exponential.dist,
        lambda rng, factor: rng.gamma(4, factor / 2),
        lambda rng, theta, size, factor: rng.exponential(factor / theta, size),
        lambda rng, y, size: rng.gamma(4 + len(y), 1 / (2 + y.sum()), size),
    ),
)
