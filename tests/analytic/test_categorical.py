import numpy as np
import pytest
from scipy import integrate, stats

from bayestwin import priors
from bayestwin.analytic import categorical
from bayestwin.errors import InputError, NoAnswerError
from tests.analytic.fits import marginals_fit, scores_fit

Y = [0, 2, 2, 1, 2, 0, 2]
PRIOR = priors.Dirichlet([2, 3, 4])
EXACT = categorical.posterior(Y, prior=PRIOR, categories=3)


def joint(first, second):
    theta = np.array([first, second, 1 - first - second])
    return stats.dirichlet.pdf(theta, [2, 3, 4]) * theta[Y].prod()


def integral(function, high=1):
    return integrate.dblquad(function, 0, high, 0, lambda second: 1 - second, epsabs=0)[0]


def test_matches_quadrature():
    evidence = integral(joint)
    assert EXACT.log_evidence == pytest.approx(np.log(evidence))
    density = np.log(joint(0.2, 0.3) / evidence)
    assert EXACT.logpdf({"theta": [0.2, 0.3, 0.5]}) == pytest.approx(density)
    assert EXACT.marginal("theta[1]").cdf(0.3) == pytest.approx(integral(joint, 0.3) / evidence)
    two = integral(lambda a, b: joint(a, b) * 10 * a**2 * (1 - a) ** 3) / evidence
    assert EXACT.predictive(5).marginal("y[0]").pmf(2) == pytest.approx(two)
    mode = EXACT.mode()["theta"][:2]
    assert all(joint(*mode) > joint(*mode + step) for step in 1e-5 * np.r_[np.eye(2), -np.eye(2)])


def test_the_table_of_counts_matches_scipy():
    ours, theirs = EXACT.predictive(9).marginal("y[2]"), stats.betabinom(9, 8, 8)
    points = np.arange(-1, 11, 0.5)
    for method in ("pmf", "cdf", "sf"):
        assert getattr(ours, method)(points) == pytest.approx(getattr(theirs, method)(points))
    assert list(ours.ppf([0.01, 0.4, 0.99])) == list(theirs.ppf([0.01, 0.4, 0.99]))
    assert (ours.mean(), ours.std()) == pytest.approx((theirs.mean(), theirs.std()))


def test_draws_fit_and_lost_dependence_does_not():
    draws = EXACT.sample(5000, 1)
    assert marginals_fit(EXACT, draws)
    assert scores_fit(EXACT, draws)
    assert marginals_fit(EXACT.predictive(6), EXACT.predictive(6).sample(5000, 1))
    assert not scores_fit(
        EXACT, {"theta": np.random.default_rng(2).permuted(draws["theta"], axis=0)}
    )


def test_batches_equal_all_at_once_and_no_data_is_the_prior():
    empty = categorical.posterior([], prior=PRIOR, categories=3)
    assert (list(empty.concentration), empty.log_evidence) == ([2, 3, 4], 0)
    assert empty.update(Y[:3]).update(Y[3:]).log_evidence == EXACT.log_evidence


def test_the_uniform_mode_is_the_mle():
    estimate = categorical.mle(Y, categories=4)
    mode = categorical.posterior(Y, prior=priors.Dirichlet(1), categories=4).mode()["theta"]
    assert list(estimate.values.values()) == list(mode) == [2 / 7, 1 / 7, 4 / 7, 0]
    assert estimate.standard_errors["theta[0]"] == pytest.approx(stats.sem(np.equal(Y, 0), ddof=0))
    assert np.isnan(estimate.standard_errors["theta[3]"])
    assert "boundary" in estimate.note


def test_edges():
    assert EXACT.logpdf({"theta": [0.5, 0.4, 0.3]}) == -np.inf
    assert list(
        categorical.posterior([1], prior=priors.Dirichlet(0.5), categories=2).mode()["theta"]
    ) == [0, 1]
    for concentration, reason in ((1, "uniform"), (0.5, "without bound")):
        with pytest.raises(NoAnswerError, match=reason):
            categorical.posterior([], prior=priors.Dirichlet(concentration), categories=3).mode()
    with pytest.raises(InputError, match="for 3 categories, not 4"):
        categorical.posterior(Y, prior=PRIOR, categories=4)
    with pytest.raises(InputError, match=r"concentration\[1\]"):
        priors.Dirichlet([2, 0])


@pytest.mark.parametrize("bad", [0.9, -1, 3])
def test_refuses_what_is_not_a_code(bad):
    with pytest.raises(InputError, match=r"y\[1\]"):
        categorical.posterior([2, bad], prior=PRIOR, categories=3)
