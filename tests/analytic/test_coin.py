"""The coin against mpmath's quadrature of prior × likelihood."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayestwin import priors
from bayestwin.analytic import coin

CASES = [
    (priors.Beta(2, 3), 14, 6),
    (priors.Beta(0.5, 0.5), 3, 1),
    (priors.TruncatedNormal(0.5, 0.1), 14, 6),
    (priors.TruncatedNormal(0.9, 2), 0, 7),
    (priors.TruncatedNormal(-1, 0.2), 5, 0),
    (priors.TruncatedNormal(0.2, 0.02), 900, 100),
]


def prior_density(prior):
    if isinstance(prior, priors.Beta):
        a, b = prior.alpha, prior.beta
        return lambda t: t ** (a - 1) * (1 - t) ** (b - 1) / mp.beta(a, b)
    mass = mp.ncdf(prior.mean, 0, prior.sd) - mp.ncdf(prior.mean - 1, 0, prior.sd)
    return lambda t: mp.npdf(t, prior.mean, prior.sd) / mass


@pytest.mark.parametrize(("prior", "heads", "tails"), CASES, ids=str)
def test_against_quadrature(prior, heads, tails):
    exact, density = coin.posterior([1] * heads + [0] * tails, prior=prior), prior_density(prior)
    theta, mode = exact.marginal("theta"), float(exact.mode()["theta"])

    def joint(t):
        return density(t) * mp.mpf(t) ** heads * (1 - mp.mpf(t)) ** tails

    def integral(weight, top=1):  # scaled, since mpmath's tolerance is absolute
        return mp.quad(lambda t: weight(t) * joint(t) / peak, mp.linspace(0, top, 9)) * peak

    peak = joint(mode)
    mass = integral(lambda t: 1)
    mean = integral(lambda t: t) / mass
    low, high = exact.interval("theta", 0.9)
    pairs = [
        (exact.log_evidence, mp.log(mass)),
        (theta.mean(), mean),
        (theta.var(), integral(lambda t: (t - mean) ** 2) / mass),
        (exact.logpdf({"theta": low}), mp.log(joint(low) / mass)),
        (0.05, integral(lambda t: 1, low) / mass),
        (theta.cdf(high), integral(lambda t: 1, high) / mass),
        (
            exact.predictive(5).marginal("y").pmf(2),
            integral(lambda t: 10 * t**2 * (1 - t) ** 3) / mass,
        ),
    ]
    assert_allclose(*np.array(pairs, dtype=float).T, rtol=1e-10)
    assert all(joint(t) < peak for t in (mode - 1e-6, mode + 1e-6) if 0 <= t <= 1)


@pytest.mark.parametrize("prior", [priors.Beta(2, 3), priors.TruncatedNormal(0.3, 0.2)], ids=str)
def test_draws_follow_the_posterior_and_the_predictive(prior):
    exact = coin.posterior([1, 1, 0, 1], prior=prior)
    theta = exact.sample((2, 2000), seed=0)["theta"].ravel()
    assert stats.kstest(theta, exact.marginal().cdf).pvalue > 1e-6
    assert stats.kstest(theta, exact.update([1]).marginal().cdf).pvalue < 1e-6
    new = exact.predictive(4)
    counts = np.bincount(new.sample(4000, seed=0)["y"])
    assert stats.chisquare(counts, 4000 * new.marginal().pmf(range(5))).pvalue > 1e-6


def test_no_flips_give_the_prior():
    grid = np.linspace(0, 1, 11)
    for prior, law in (
        (priors.Beta(2, 3), stats.beta(2, 3)),
        (priors.TruncatedNormal(0.2, 0.4), stats.truncnorm(-0.5, 2, 0.2, 0.4)),
    ):
        exact = coin.posterior([], prior=prior)
        assert_allclose(exact.marginal().cdf(grid), law.cdf(grid), rtol=1e-12)
        assert exact.log_evidence == 0


def test_the_standard_error_is_the_curvature_of_the_likelihood():
    curvature = mp.diff(lambda t: 3 * mp.log(t) + 5 * mp.log(1 - t), 3 / 8, 2)
    error = coin.mle([1] * 3 + [0] * 5).standard_errors["theta"]
    assert error == pytest.approx(float(-curvature) ** -0.5, rel=1e-12)


@pytest.mark.parametrize("size", [9999, 1e4, 1e6, 1e12, 1e18])
def test_the_evidence_keeps_its_digits_under_a_very_firm_prior(size):
    chance = size / (2 * size) * (size + 1) / (2 * size + 1) * size / (2 * size + 2)
    exact = coin.posterior([1, 1, 0], prior=priors.Beta(size, size))
    assert exact.log_evidence == pytest.approx(np.log(chance), rel=1e-10)
