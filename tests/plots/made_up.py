"""Runs with known properties, made without a sampler."""

import numpy as np
from scipy import signal, stats

from bayestwin import priors
from bayestwin.analytic import coin, normal, regression

SIZE = (4, 300)
STANDARD = {"x": stats.norm()}


def sticky(generator, correlation, size):
    """AR(1) chains of N(0, 1) draws, whose mean has ESS = n (1 − ρ) / (1 + ρ)."""
    noise = generator.standard_normal(size)
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise)


def rejecting(generator, acceptance, size):
    """Chains of N(0, 1) draws that mostly stay where they are, as Metropolis does."""
    moves = np.where(generator.random(size) < acceptance, np.arange(size[1]), 0)
    return np.take_along_axis(generator.standard_normal(size), np.maximum.accumulate(moves, 1), 1)


def awkward_runs():
    """(draws, exact, name) by what is awkward about it."""
    generator = np.random.default_rng(0)
    plain = generator.standard_normal(SIZE)
    holed = plain.copy()
    holed[0, ::7], holed[1, 5] = np.nan, np.inf
    laws = {
        "counts": (coin.posterior([1, 0, 1], prior=priors.Beta(2, 3)).predictive(10), "y"),
        "many counts": (coin.posterior([1, 0], prior=priors.Beta(2, 3)).predictive(5000), "y"),
        "unbounded density": (coin.posterior([], prior=priors.Beta(0.05, 0.05)), "theta"),
        "no mean": (normal.posterior([1.0, 3.0], prior=priors.Jeffreys()), "mu"),
        "one heavy tail": (normal.posterior([1.0, 3.0], prior=priors.Jeffreys()), "sigma2"),
        "1e9": (normal.posterior([1e9], prior=priors.Flat(), sigma=1), "mu"),
        "1e-9": (normal.posterior([0.0], prior=priors.Flat(), sigma=1e-9), "mu"),
    }
    faults = {
        "stuck": np.full(SIZE, 0.3),
        "not finite": holed,
        "nothing finite": np.full(SIZE, np.nan),
        "far off": plain + 35,
        "one draw": plain[:1, :1],
        "many long chains": generator.standard_normal((9, 2500)),
    }
    runs = {key: (law.sample(SIZE, generator), law, name) for key, (law, name) in laws.items()}
    return runs | {key: ({"x": draws}, STANDARD, "x") for key, draws in faults.items()}


def ridge(unknown_noise):
    """A regression whose intercept and slope correlate by −0.99999."""
    generator = np.random.default_rng(0)
    x = 2000 + 8 * generator.standard_normal(12)
    y = x / 2 + generator.standard_normal(12)
    return regression.posterior(x, y, prior=priors.Jeffreys(), sigma=None if unknown_noise else 2)


def comparison_of(case, spoil=lambda values: values):
    """A report's section whose draws are exact ones, or what `spoil` makes of them."""
    from bayestwin.app.report import statement
    from bayestwin.compare import Verdict, check
    from bayestwin.compare.comparison.outcomes import Comparison, Run
    from bayestwin.compare.comparison.points import PointComparison
    from bayestwin.compare.model.report import ModelReport
    from bayestwin.draws import Draws
    from bayestwin.models import samplers

    exact = case.exact()
    predictive = case.predictive()
    draws, future = Draws(spoil(exact.sample(SIZE, 1))), Draws(predictive.sample(SIZE, 2))
    run = Run(draws, check(draws, exact), future, check(future, predictive))
    model = ModelReport(Verdict.AGREE, "Not compared.")
    nutpie, mode = samplers.find("nutpie"), PointComparison("MAP")
    found = Comparison(exact, predictive, nutpie, "", model, run, (300,), mode)
    return statement.Section(statement.of_case(case), found)
