import numpy as np
import pytest
from scipy import integrate, stats

from bayestwin import priors
from bayestwin.analytic import exponential
from bayestwin.errors import InputError, NoAnswerError

Y = np.array([0.3, 2.9, 0.0, 4.4])
PRIOR = priors.Gamma(2.5, 0.4)


def joint(rate):
    return stats.gamma.pdf(rate, 2.5, scale=1 / 0.4) * stats.expon.pdf(Y, scale=1 / rate).prod()


def integral(function, high=30):
    return integrate.quad(function, 0, high, epsabs=0, epsrel=1e-11)[0]


def test_matches_quadrature():
    exact, evidence = exponential.posterior(Y, prior=PRIOR), integral(joint)
    assert exact.log_evidence == pytest.approx(np.log(evidence))
    assert exact.logpdf({"rate": 1.7}) == pytest.approx(np.log(joint(1.7) / evidence))
    assert exact.marginal("rate").cdf(0.6) == pytest.approx(integral(joint, 0.6) / evidence)
    longer = integral(lambda rate: joint(rate) * np.exp(-3 * rate)) / evidence
    assert exact.predictive().marginal("y").sf(3) == pytest.approx(longer)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_follows_a_change_of_units(unit):
    exact = exponential.posterior(Y, prior=PRIOR)
    scaled = exponential.posterior(Y * unit, prior=priors.Gamma(2.5, 0.4 * unit))
    assert scaled.marginal("rate").std() * unit == pytest.approx(exact.marginal("rate").std())
    assert scaled.log_evidence + len(Y) * np.log(unit) == pytest.approx(exact.log_evidence)


def test_batches_equal_all_at_once():
    whole = exponential.posterior(Y, prior=PRIOR)
    parts = exponential.posterior(Y[:2], prior=PRIOR).update(Y[2:])
    assert vars(parts) == pytest.approx(vars(whole))


def test_the_flat_mode_is_the_mle():
    estimate, flat = exponential.mle(Y), exponential.posterior(Y, prior=priors.Flat())
    rate = 1 / stats.expon.fit(Y, floc=0)[1]
    assert [estimate.values["rate"], flat.mode()["rate"]] == pytest.approx([rate, rate])
    assert estimate.standard_errors["rate"] == pytest.approx(rate / 2)
    assert flat.log_evidence is None


def test_edges():
    empty = exponential.posterior([], prior=priors.Gamma(0.7, 3))
    assert (empty.shape, empty.rate, empty.log_evidence) == (0.7, 3, 0)
    assert empty.predictive().marginal("y").mean() == np.inf
    assert empty.update([2]).predictive().marginal("y").std() == np.inf
    with pytest.raises(NoAnswerError, match="improper"):
        exponential.posterior([0, 0], prior=priors.Flat())
    with pytest.raises(NoAnswerError, match="no MLE"):
        exponential.mle([0, 0])
    with pytest.raises(InputError, match=r"y\[1\].*negative"):
        exponential.posterior([2, -1], prior=PRIOR)
