"""Random models in plain PyMC, each with its truth by a route that shares nothing with `derive`.

Every truth is a mixture: weights over the nodes of a mesh or the terms of a sum, and at each the
mean and the variance that conjugacy gives. Numbers go in as `pm.Data`, so compiled code is reused.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special, stats

_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Truth:
    """`error` is that of the route itself, in sds."""

    moments: dict[str, tuple[float, float]]
    log_evidence: float
    error: float = 1e-8


def data(value):
    return pm.Data(f"data_{next(_NUMBERS)}", np.asarray(value, float))


def mixed(log_weights, given: dict, error: float = 1e-8) -> Truth:
    """`given` has each scalar's conditional mean and variance, for each weight."""
    probs, moments = special.softmax(log_weights), {}
    for name, (mean, variance) in given.items():
        overall = np.sum(probs * mean)
        moments[name] = overall, np.sqrt(np.sum(probs * (variance + (mean - overall) ** 2)))
    return Truth(moments, float(special.logsumexp(log_weights)), error)


def on_mesh(
    function: Callable, nodes: int, *box: tuple[float, float], error: float = 1e-7
) -> Truth:
    """By the midpoint rule, on the part of `box` that a first pass finds to have mass."""
    for _ in range(2):
        edges = [np.linspace(*ends, nodes + 1) for ends in box]
        logp, given = function(
            *np.meshgrid(*(e[1:] / 2 + e[:-1] / 2 for e in edges), indexing="ij")
        )
        heavy = np.nonzero(logp > logp.max() - 60)
        box = [
            (e[max(at.min() - 1, 0)], e[min(at.max() + 2, len(e) - 1)])
            for e, at in zip(edges, heavy, strict=True)
        ]
    return mixed(logp + sum(np.log(e[1] - e[0]) for e in edges), given, error)


def one_of(rng, sizes: list[int]) -> int:
    return int(rng.choice(sizes))


def a_scale(rng) -> float:
    return 10 ** rng.uniform(-6, 6)


def beta_binomial(rng):
    tries, rate = rng.integers(2, 80, one_of(rng, [8, 30])), rng.uniform(1, 3)
    centre, strength = rng.uniform(0.05, 0.9), 10 ** rng.uniform(0.5, 2.5)
    hits = rng.binomial(tries, rng.beta(centre * strength, (1 - centre) * strength, len(tries)))
    phi, kappa = pm.Uniform("phi", 0, 1), pt.exp(pm.Exponential("log_kappa", data(rate)))
    theta = pm.Beta("theta", phi * kappa, (1 - phi) * kappa, shape=len(tries))
    pm.Binomial("y", data(tries), theta, observed=data(hits))

    def collapsed(u, v):
        phi, log_kappa = special.expit(u), np.exp(v)
        a, b = phi * np.exp(log_kappa), (1 - phi) * np.exp(log_kappa)
        logp = np.log(phi * (1 - phi) * rate) + v - rate * log_kappa
        logp += sum(stats.betabinom.logpmf(*each, a, b) for each in zip(hits, tries, strict=True))
        own = (a + hits[0]) / (a + b + tries[0])
        theta = own, own * (1 - own) / (a + b + tries[0] + 1)
        return logp, {"phi": (phi, 0), "log_kappa": (log_kappa, 0), "theta[0]": theta}

    return on_mesh(collapsed, 240, (-12, 12), (-25, np.log(22)), error=1e-5)


def gamma_poisson(rng):
    hours = 10 ** rng.uniform(-0.5, 1, one_of(rng, [10, 30]))
    counts = rng.poisson(hours * rng.gamma(rng.uniform(0.5, 4), 1, len(hours)))
    a, b = pm.Exponential("a", 1), pm.Gamma("b", 1, 1)
    pm.Poisson("y", data(hours) * pm.Gamma("rate", a, b, shape=len(hours)), observed=data(counts))

    def collapsed(u, v):
        a, b = np.exp(u), np.exp(v)
        logp = u - a + v - b
        logp += sum(
            stats.nbinom.logpmf(y, a, b / (b + t)) for y, t in zip(counts, hours, strict=True)
        )
        mean = (a + counts[0]) / (b + hours[0])
        return logp, {"a": (a, 0), "b": (b, 0), "rate[0]": (mean, mean / (b + hours[0]))}

    return on_mesh(collapsed, 300, (-25, 5), (-25, 5))


def normal_hierarchy(rng):
    unit, count = a_scale(rng), one_of(rng, [8, 40])
    se = unit * rng.uniform(0.5, 2, count)
    y = rng.normal(unit * rng.normal(3, 10 ** rng.uniform(-1, 1), count), se)
    mu, tau = pm.Normal("mu", 0, data(10 * unit)), pm.HalfNormal("tau", data(5 * unit))
    if rng.random() < 0.5:
        theta = pm.Normal("theta", mu, tau, shape=count)
    else:
        theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=count))
    pm.Normal("y", theta, data(se), observed=data(y))

    def collapsed(u):
        tau = unit * np.exp(u)
        variances = tau[:, None] ** 2 + se**2
        spread = 1 / ((10 * unit) ** -2 + np.sum(1 / variances, axis=1))
        mean = spread * np.sum(y / variances, axis=1)
        logp = stats.halfnorm.logpdf(tau, scale=5 * unit) + np.log(
            tau * np.sqrt(spread) / (10 * unit)
        )
        logp += (
            mean**2 / spread / 2 - np.sum(y**2 / variances + np.log(2 * np.pi * variances), 1) / 2
        )
        pull = se[0] ** 2 / variances[:, 0]
        theta = pull * mean + (1 - pull) * y[0], pull * tau**2 + pull**2 * spread
        return logp, {"tau": (tau, 0), "mu": (mean, spread), "theta[0]": theta}

    return on_mesh(collapsed, 4000, (-30, 6))


def _shifting(rng, length: int):
    """Three levels, of which a model with one change point can follow only two."""
    first, second = np.sort(rng.integers(1, length, 2))
    return np.select([np.arange(length) < first, np.arange(length) < second], [0, 1], 2)


def discrete_change(rng):
    unit, length = a_scale(rng), one_of(rng, [50, 400, 3000])
    z = rng.normal(rng.normal(0, 10 ** rng.uniform(-1, 0), 3)[_shifting(rng, length)])
    tau, levels = (
        pm.DiscreteUniform("tau", 1, length - 1),
        pm.Normal("level", 0, data(unit), shape=2),
    )
    mean = pt.switch(np.arange(length) < tau, levels[0], levels[1])
    pm.Normal("y", mean, data(unit), observed=data(unit * z))
    before, sums = np.arange(1, length), np.cumsum(z)[:-1]
    logp = stats.norm.logpdf(unit * z, 0, unit).sum() - np.log(length - 1)
    for count, total in ((before, sums), (length - before, z.sum() - sums)):
        logp += (total**2 / (count + 1) - np.log(count + 1)) / 2
    level = unit * sums / (before + 1), unit**2 / (before + 1)
    return mixed(logp, {"tau": (before, 0), "level[0]": level})


def _count_change(rng, switch: Callable, spread: float) -> Truth:
    length = one_of(rng, [30, 110])
    counts = rng.poisson(10 ** rng.uniform(-0.3, 0.9, 3)[_shifting(rng, length)])
    rates = pm.Exponential("rate", 0.5, shape=2)
    mean = pt.switch(np.arange(length) <= switch(length), rates[0], rates[1])
    pm.Poisson("y", mean, observed=data(counts))
    before, sums = np.arange(1, length), np.cumsum(counts)[:-1]
    logp = 2 * np.log(0.5) - special.gammaln(counts + 1).sum() - np.log(length - 1)
    for count, total in ((before, sums), (length - before, counts.sum() - sums)):
        logp += special.gammaln(total + 1) - (total + 1) * np.log(count + 0.5)
    rate = (sums + 1) / (before + 0.5), (sums + 1) / (before + 0.5) ** 2
    return mixed(logp, {"switch": (before - 1 + spread / 2, spread / 12), "rate[0]": rate})


def discrete_count_change(rng):
    return _count_change(rng, lambda length: pm.DiscreteUniform("switch", 0, length - 2), 0)


def continuous_change(rng):
    return _count_change(rng, lambda length: pm.Uniform("switch", 0, length - 1), 1)


def mixture_prior(rng):
    unit, size, weights = a_scale(rng), one_of(rng, [1, 2, 5]), rng.dirichlet([2, 2, 2])
    means, sds = unit * rng.normal(0, 10, (3, size)), unit * 10 ** rng.uniform(-1.5, 0.3, 3)
    y, noise = unit * rng.normal(0, 5, size), 15 * unit
    parts = [
        pm.MvNormal.dist(data(m), data(s**2 * np.eye(size)))
        for m, s in zip(means, sds, strict=True)
    ]
    pm.Normal("y", pm.Mixture("x", data(weights), parts), data(noise), observed=data(y))
    logp = np.log(weights) + stats.norm.logpdf(y, means, np.hypot(sds, noise)[:, None]).sum(axis=1)
    share = sds**2 / (sds**2 + noise**2)
    return mixed(logp, {"x[0]": (means[:, 0] + share * (y[0] - means[:, 0]), share * noise**2)})


def mixture_of_two(rng):
    unit, weight = a_scale(rng), rng.choice([0.5, rng.uniform(0.2, 0.5)])
    z = rng.normal(np.where(rng.random(40) < weight, *rng.normal(0, 3, 2)))
    means = pm.Normal("mu", 0, data(5 * unit), shape=2)
    pm.NormalMixture("y", data([weight, 1 - weight]), means, data(unit), observed=data(unit * z))

    def joint(a, b):
        logp = stats.norm.logpdf(a, 0, 5) + stats.norm.logpdf(b, 0, 5)
        for each in z:
            both = np.log(weight) - (each - a) ** 2 / 2, np.log(1 - weight) - (each - b) ** 2 / 2
            logp += np.logaddexp(*both) - np.log(unit * np.sqrt(2 * np.pi))
        return logp, {"mu[0]": (unit * a, 0), "mu[1]": (unit * b, 0)}

    return on_mesh(joint, 600, (-40, 40), (-40, 40), error=1e-6)


def bounded(rng):
    """The bounds are the prior's, with or without PyMC's transform, and may cut the likelihood."""
    unit, low = a_scale(rng), rng.normal(0, 3)
    high = low + 10 ** rng.uniform(-1, 2)
    y = rng.choice([low, high, (low + high) / 2]) + rng.normal(0, 2)
    options = {"default_transform": None} if rng.random() < 0.5 else {}
    x = pm.Uniform("x", data(unit * low), data(unit * high), **options)
    pm.Normal("y", x, data(unit), observed=data(unit * y))

    def joint(x):
        return stats.norm.logpdf(x, y) - np.log(unit * (high - low)), {"x": (unit * x, 0)}

    return on_mesh(joint, 200_000, (low, high))


def periodic(rng):
    count, kappa = one_of(rng, [1, 2, 3]), 10 ** rng.uniform(-0.5, 2.5)
    centres = np.where(rng.random(count) < 0.5, np.pi, rng.uniform(-np.pi, np.pi, count))
    y = rng.vonmises(centres, kappa, (10, count))
    pm.VonMises("y", pm.VonMises("mu", 0, 0.5, shape=count), data(kappa), observed=data(y))

    def joint(at, x):
        logp = stats.vonmises.logpdf(x, 0.5) + sum(
            stats.vonmises.logpdf(x, kappa, v) for v in y[:, at]
        )
        return logp, {f"mu[{at}]": (x, 0)}

    each = [on_mesh(lambda x, at=at: joint(at, x), 100_000, (-np.pi, np.pi)) for at in range(count)]
    moments = {name: pair for one in each for name, pair in one.moments.items()}
    return Truth(moments, sum(one.log_evidence for one in each), 1e-5)


def kinks(rng):
    unit, z = a_scale(rng), rng.laplace(rng.normal(0, 2), 1, one_of(rng, [3, 20]))
    mu, b = pm.Laplace("mu", 0, data(2 * unit)), pm.InverseGamma("b", 3, data(2 * unit))
    pm.Laplace("y", mu, b, observed=data(unit * z))

    def collapsed(mu):
        shape, scale = 3 + len(z), 2 + sum(np.abs(each - mu) for each in z)
        logp = stats.laplace.logpdf(mu, 0, 2) + special.gammaln(shape) - shape * np.log(scale)
        logp += np.log(2**3 / 2) - len(z) * np.log(2 * unit)
        mean = unit * scale / (shape - 1)
        return logp, {"mu": (unit * mu, 0), "b": (mean, mean**2 / (shape - 2))}

    return on_mesh(collapsed, 400_000, (-150, 150), error=1e-6)


def vague_normal(rng):
    """The priors of the BUGS examples."""
    y = 10 ** rng.uniform(-2, 3) * rng.normal(rng.normal(0, 5), 1, one_of(rng, [8, 50]))
    mu, precision = pm.Normal("mu", 0, 1e6), pm.Gamma("precision", 0.001, 0.001)
    pm.Normal("y", mu, tau=precision, observed=data(y))

    def collapsed(u):
        precision = np.exp(u)
        spread = 1 / (1e-12 + len(y) * precision)
        mean = spread * precision * y.sum()
        squares = np.sum((y - y.mean()) ** 2) + len(y) * (mean - y.mean()) ** 2
        logp = (
            stats.gamma.logpdf(precision, 0.001, scale=1000) + u + stats.norm.logpdf(mean, 0, 1e6)
        )
        logp += (len(y) * np.log(precision / (2 * np.pi)) - precision * squares) / 2
        given = {"mu": (mean, spread), "precision": (precision, 0)}
        return logp + np.log(2 * np.pi * spread) / 2, given

    return on_mesh(collapsed, 4000, (-60, 20))


def vague_counts(rng):
    exposure = a_scale(rng)
    counts = 1 + rng.poisson(10 ** rng.uniform(-0.5, 4), 4)
    pm.Poisson("y", data(exposure) * pm.Gamma("rate", 0.001, 0.001, shape=4), observed=data(counts))
    law = stats.gamma(counts + 0.001, scale=1 / (exposure + 0.001))
    evidence = stats.nbinom.logpmf(counts, 0.001, 0.001 / (0.001 + exposure)).sum()
    return Truth(
        {f"rate[{at}]": (law.mean()[at], law.std()[at]) for at in range(4)}, evidence, 1e-7
    )


def frequency(rng):
    t = np.sort(rng.uniform(0, 10 ** rng.uniform(1, 3), 40))
    y = rng.normal(rng.uniform(0.3, 1.5, 2) @ np.sin(rng.uniform(0.3, 5.7, (2, 1)) * t + 1), 0.5)
    w, ab = pm.Uniform("w", 0, 6), pm.Normal("ab", shape=2)
    times = data(t)
    pm.Normal("y", ab[0] * pt.sin(w * times) + ab[1] * pt.cos(w * times), 0.5, observed=data(y))

    def collapsed(w):
        sines, cosines = np.sin(w[:, None] * t), np.cos(w[:, None] * t)
        a, b, c = (
            1 + 4 * np.sum(sines**2, 1),
            1 + 4 * np.sum(cosines**2, 1),
            4 * np.sum(sines * cosines, 1),
        )
        u, v, determinant = 4 * sines @ y, 4 * cosines @ y, a * b - c**2
        logp = ((b * u**2 - 2 * c * u * v + a * v**2) / determinant - np.log(determinant)) / 2
        logp += stats.norm.logpdf(y, 0, 0.5).sum() - np.log(6)
        return logp, {"w": (w, 0), "ab[0]": ((b * u - c * v) / determinant, b / determinant)}

    return on_mesh(collapsed, 100_000, (0, 6), error=1e-6)


def regression(rng):
    """Every predictor has units of its own."""
    unit, size = a_scale(rng), one_of(rng, [2, 12])
    units, z = 10 ** rng.uniform(-6, 6, size), rng.normal(rng.normal(0, 3, size), 1, (30, size))
    y = z @ rng.normal(size=size) + rng.normal(size=30)
    variance = pm.InverseGamma("variance", 3, data(2 * unit**2))
    beta = pm.Normal("beta", 0, data(3 / units) * pt.sqrt(variance), shape=size)
    pm.Normal("y", data(z * units) @ beta, pt.sqrt(variance), observed=data(unit * y))
    spread = np.linalg.inv(z.T @ z + np.eye(size) / 9)
    mean = spread @ z.T @ y
    noise = stats.invgamma(18, scale=unit**2 * (2 + (y @ y - mean @ z.T @ y) / 2))
    sds = np.sqrt(np.diag(spread) * noise.mean()) / units
    moments = {f"beta[{at}]": (unit * mean[at] / units[at], sds[at]) for at in range(size)}
    evidence = stats.multivariate_t(shape=2 / 3 * (np.eye(30) + 9 * z @ z.T), df=6).logpdf(y)
    return Truth(moments | {"variance": (noise.mean(), noise.std())}, evidence - 30 * np.log(unit))


def simplex(rng):
    size, prior = one_of(rng, [3, 6]), 10 ** rng.uniform(-0.5, 0.5)
    counts = rng.multinomial(int(10 ** rng.uniform(1, 4)), rng.dirichlet(np.ones(size)))
    p = pm.Dirichlet("p", data(np.full(size, prior)), shape=size)
    pm.Multinomial("y", data(counts.sum()), p, observed=data(counts))
    law = stats.dirichlet(prior + counts)
    evidence = stats.dirichlet_multinomial.logpmf(counts, np.full(size, prior), counts.sum())
    moments = {f"p[{at}]": (law.mean()[at], law.var()[at] ** 0.5) for at in range(size)}
    return Truth(moments, evidence)


FAMILIES = (
    *(beta_binomial, gamma_poisson, normal_hierarchy, discrete_change, discrete_count_change),
    *(continuous_change, mixture_prior, mixture_of_two, bounded, periodic, kinks, vague_normal),
    *(vague_counts, frequency, regression, simplex),
)


def make(family: Callable, seed: int) -> tuple[pm.Model, Truth]:
    with pm.Model() as model, np.errstate(all="ignore"):
        return model, family(np.random.default_rng([seed, *family.__name__.encode()]))


def miss(exact, truth: Truth) -> float:
    """The largest error of a mean, an sd or the evidence, as a share of the stated error.

    A moment that was withheld is no error.
    """
    gaps = [abs(exact.log_mass - truth.log_evidence)]
    for name, (mean, sd) in truth.moments.items():
        found = exact.marginal(name)
        gaps += [abs(found.mean() - mean) / sd, abs(found.std() - sd) / sd]
    return float(np.nanmax(gaps) / (exact.error + truth.error))
