import numpy as np
import pytest
from scipy import integrate, stats

from bayestwin import priors
from bayestwin.analytic import coin, mixture_coin
from bayestwin.errors import InputError, NoAnswerError
from tests.analytic.fits import marginals_fit

FLIPS = [1, 0, 1, 1, 0]
PRIOR = priors.BetaMixture([0.7, 0.3], [6, 40], [25, 9])
EXACT = mixture_coin.posterior(FLIPS, prior=PRIOR)


def joint(theta):
    prior = 0.7 * stats.beta.pdf(theta, 6, 25) + 0.3 * stats.beta.pdf(theta, 40, 9)
    return prior * theta**3 * (1 - theta) ** 2


def integral(function, low=0, high=1):
    return integrate.quad(function, low, high, epsabs=0, epsrel=1e-10)[0]


def test_matches_quadrature():
    evidence, theta = integral(joint), EXACT.marginal("theta")
    assert EXACT.log_evidence == pytest.approx(np.log(evidence))
    assert EXACT.logpdf({"theta": 0.4}) == pytest.approx(np.log(joint(0.4) / evidence))
    assert theta.pdf(0.4) == pytest.approx(joint(0.4) / evidence)
    assert theta.cdf(0.3) == pytest.approx(integral(joint, 0, 0.3) / evidence)
    assert theta.sf(0.99) == pytest.approx(integral(joint, 0.99) / evidence, abs=0, rel=1e-6)
    mean = integral(lambda x: x * joint(x)) / evidence
    variance = integral(lambda x: (x - mean) ** 2 * joint(x)) / evidence
    assert (theta.mean(), theta.var()) == pytest.approx((mean, variance))
    assert theta.cdf(theta.ppf([1e-9, 0.5, 0.9])) == pytest.approx([1e-9, 0.5, 0.9])
    two = integral(lambda x: joint(x) * stats.binom.pmf(2, 7, x)) / evidence
    assert EXACT.predictive(7).marginal("y").pmf(2) == pytest.approx(two)


@pytest.mark.parametrize("flips", [[1, 0, 0], [1, 1, 0]])
def test_the_mode_is_the_higher_peak(flips):
    exact, grid = mixture_coin.posterior(flips, prior=PRIOR), np.linspace(0, 1, 100_001)
    highest = grid[np.argmax(exact.logpdf({"theta": grid}))]
    assert exact.mode()["theta"] == pytest.approx(highest, abs=1e-5)


def test_draws_fit_and_one_mode_alone_does_not():
    draws = EXACT.sample(5000, 1)
    assert marginals_fit(EXACT, draws)
    assert marginals_fit(EXACT.predictive(6), EXACT.predictive(6).sample(5000, 1))
    assert not marginals_fit(EXACT, {"theta": draws["theta"][draws["theta"] < 0.5]})


@pytest.mark.parametrize("flips", [FLIPS, [1, 0], [1, 1], [0]])
def test_one_component_is_the_plain_coin(flips):
    plain = coin.posterior(flips, prior=priors.Beta(0.5, 0.5))
    mixed = mixture_coin.posterior(flips, prior=priors.BetaMixture([1], [0.5], [0.5]))
    assert mixed.mode()["theta"] == pytest.approx(plain.mode()["theta"])
    assert mixed.interval("theta") == pytest.approx(plain.interval("theta"))


def test_batches_equal_all_at_once_and_no_data_is_the_prior():
    empty = mixture_coin.posterior([], prior=PRIOR)
    assert [*empty.weights, empty.log_evidence] == pytest.approx([0.7, 0.3, 0])
    assert empty.update(FLIPS[:2]).update(FLIPS[2:]) == EXACT


@pytest.mark.parametrize(
    ("alphas", "betas"), [([4, 30], [30, 4]), ([0.5, 3], [3, 0.5]), ([2, 1], [1, 2])]
)
def test_equal_peaks_have_no_one_mode(alphas, betas):
    with pytest.raises(NoAnswerError, match="equally high"):
        mixture_coin.posterior([], prior=priors.BetaMixture([0.5, 0.5], alphas, betas)).mode()


def test_refuses_a_malformed_prior():
    with pytest.raises(InputError, match="add up to 1"):
        priors.BetaMixture([0.5, 0.4], [2, 3], [3, 2])
    with pytest.raises(InputError, match="as many"):
        priors.BetaMixture([0.5, 0.5], [2], [3, 2])
