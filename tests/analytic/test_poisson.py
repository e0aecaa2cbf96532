import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

from bayestwin import priors
from bayestwin.analytic import poisson
from bayestwin.errors import InputError, NoAnswerError
from tests.analytic.fits import marginals_fit

Y = np.array([3, 0, 5, 2, 2])
PRIOR = priors.Gamma(2.5, 0.4)


def joint(rate):
    return stats.gamma.pdf(rate, 2.5, scale=1 / 0.4) * stats.poisson.pmf(Y, rate).prod()


def integral(function, high=60):
    return integrate.quad(function, 0, high, epsabs=0, epsrel=1e-11)[0]


def test_matches_quadrature():
    exact, evidence = poisson.posterior(Y, prior=PRIOR), integral(joint)
    assert exact.log_evidence == pytest.approx(np.log(evidence))
    assert exact.logpdf({"rate": 1.7}) == pytest.approx(np.log(joint(1.7) / evidence))
    assert exact.marginal("rate").cdf(2.2) == pytest.approx(integral(joint, 2.2) / evidence)
    four = integral(lambda rate: joint(rate) * stats.poisson.pmf(4, rate)) / evidence
    assert exact.predictive().marginal("y").pmf(4) == pytest.approx(four)
    mode = exact.mode()["rate"]
    assert joint(mode) > max(joint(mode - 1e-5), joint(mode + 1e-5))


@pytest.mark.parametrize("level", [120, 10**9])
def test_large_counts_keep_their_digits(level):
    y = [level - 1, level, level + 1] * 10
    exact = poisson.posterior(y, prior=priors.Gamma(2, 2 / level))
    at = level + level**0.5 / 5
    with mp.workdps(50):
        a, b = 2 + sum(y), mp.mpf(2) / level + len(y)
        mass = mp.loggamma(a) - a * mp.log(b)
        evidence = mass + 2 * mp.log(mp.mpf(2) / level) - sum(mp.loggamma(k + 1) for k in y)
        density = (a - 1) * mp.log(at) - b * at - mass
    assert exact.log_evidence == pytest.approx(float(evidence), abs=1e-9)
    assert exact.logpdf({"rate": at}) == pytest.approx(float(density), abs=1e-9)


def test_draws_follow_this_law_and_no_other():
    exact = poisson.posterior(Y, prior=PRIOR)
    assert marginals_fit(exact, exact.sample(5000, 1))
    assert marginals_fit(exact.predictive(), exact.predictive().sample(5000, 1))
    assert not marginals_fit(exact.update([6]), exact.sample(5000, 1))


def test_batches_equal_all_at_once():
    whole = poisson.posterior(Y, prior=PRIOR)
    parts = poisson.posterior(Y[:2], prior=PRIOR).update(Y[2:])
    assert vars(parts) == pytest.approx(vars(whole))


def test_the_flat_mode_is_the_mle():
    estimate, flat = poisson.mle(Y), poisson.posterior(Y, prior=priors.Flat())
    assert estimate.values["rate"] == pytest.approx(flat.mode()["rate"]) == 2.4
    assert estimate.standard_errors["rate"] == pytest.approx((Y.sum() / 2.4**2) ** -0.5)
    assert flat.log_evidence is None


def test_edges():
    empty = poisson.posterior([], prior=PRIOR)
    assert (empty.shape, empty.rate, empty.log_evidence) == (2.5, 0.4, 0)
    assert empty.logpdf({"rate": -1}) == -np.inf
    assert poisson.posterior([0, 0], prior=priors.Gamma(0.5, 2)).mode()["rate"] == 0
    assert "boundary" in poisson.mle([0, 0]).note
    with pytest.raises(NoAnswerError, match="improper"):
        poisson.posterior([], prior=priors.Flat())
    with pytest.raises(NoAnswerError, match="no MLE"):
        poisson.mle([])


@pytest.mark.parametrize("bad", [0.9, -1, np.nan, 1e17])
def test_refuses_what_is_not_a_count(bad):
    with pytest.raises(InputError, match=r"y\[1\]"):
        poisson.posterior([2, bad], prior=PRIOR)
