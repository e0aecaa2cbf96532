import numpy as np
import pytest
from scipy import integrate, stats

from bayestwin import priors
from bayestwin.analytic import hierarchical
from bayestwin.analytic.numerics.spline import ABSOLUTE_ERROR
from bayestwin.errors import InputError, NoAnswerError
from tests.analytic.fits import marginals_fit, scores_fit

Y, SE = np.array([21.0, -3, 7, 12]), np.array([6.0, 2, 11, 4])
PRIOR = priors.NormalHalfCauchy(mean=2, sd=5, scale=3)
EXACT = hierarchical.posterior(Y, SE, prior=PRIOR)


def integral(function, y=Y, se=SE, low=0, high=np.inf):
    """Over τ, with μ and θ removed by dense algebra. `function` takes τ and y's covariance."""

    def integrand(tau):
        cov = 25 + np.diag(se**2 + tau**2)
        misfit = (y - 2) @ np.linalg.solve(cov, y - 2)
        likelihood = np.exp(-(misfit + np.linalg.slogdet(2 * np.pi * cov)[1]) / 2)
        return 6 / np.pi / (9 + tau**2) * likelihood * function(tau, cov)

    return integrate.quad(integrand, low, high, epsabs=0, epsrel=1e-10, limit=200)[0]


def one(tau, cov):
    return 1.0


def conditional(name, tau, cov):
    """The mean and sd of one quantity given τ and y, by conditioning a joint normal."""
    variance = 25 + {"mu": 0, "theta[1]": tau**2, "y": tau**2 + 9}[name]
    cross = 25 + tau**2 * (name == "theta[1]") * np.eye(4)[1]
    gain = np.linalg.solve(cov, cross)
    return 2 + gain @ (Y - 2), np.sqrt(max(variance - gain @ cross, 1e-9))


@pytest.mark.parametrize("groups", [1, 2, 4])
def test_tau_and_the_evidence_match_quadrature(groups):
    y, se = Y[:groups], SE[:groups]
    exact, evidence = hierarchical.posterior(y, se, prior=PRIOR), integral(one, y, se)
    tau = exact.marginal("tau")
    assert exact.log_evidence == pytest.approx(np.log(evidence), abs=1e-8)
    for x in (1e-6, 0.5, 6):
        below = integral(one, y, se, high=x) / evidence
        assert tau.cdf(x) == pytest.approx(below, rel=1e-6, abs=ABSOLUTE_ERROR)
    assert tau.sf(300) / integral(one, y, se, low=300) * evidence == pytest.approx(1)
    mean = integral(lambda tau, _: tau, y, se) / evidence
    variance = np.inf if groups == 1 else integral(lambda t, _: (t - mean) ** 2, y, se) / evidence
    assert (tau.mean(), tau.var()) == pytest.approx((mean, variance))


@pytest.mark.parametrize("name", ["mu", "theta[1]", "y"])
def test_locations_match_quadrature(name):
    marginal, evidence = (
        (EXACT.predictive(3) if name == "y" else EXACT).marginal(name),
        integral(one),
    )

    def average(function):
        return integral(lambda *given: function(*conditional(name, *given))) / evidence

    for chance in (1e-6, 0.3, 0.99):
        x = marginal.ppf(chance)
        assert average(lambda m, s, x=x: stats.norm.cdf(x, m, s)) / chance == pytest.approx(1)
    assert marginal.pdf(1) == pytest.approx(average(lambda m, s: stats.norm.pdf(1, m, s)), rel=1e-4)
    mean = average(lambda m, s: m)
    variance = average(lambda m, s: (m - mean) ** 2 + s**2)
    assert (marginal.mean(), marginal.var()) == pytest.approx((mean, variance))


def test_the_density_is_prior_times_likelihood_over_evidence():
    draws = EXACT.sample((2, 3), 1)
    mu, tau, theta = draws["mu"], draws["tau"], draws["theta"]
    groups = stats.norm.logpdf(theta, mu[..., None], tau[..., None]) + stats.norm.logpdf(
        Y, theta, SE
    )
    joint = stats.norm.logpdf(mu, 2, 5) + stats.halfcauchy.logpdf(tau, scale=3) + groups.sum(-1)
    assert EXACT.logpdf(draws) == pytest.approx(joint - np.log(integral(one)))
    assert np.all(EXACT.logpdf({**draws, "tau": -tau}) == -np.inf)


def test_draws_fit_and_lost_dependence_does_not():
    draws = EXACT.sample(5000, 1)
    assert marginals_fit(EXACT, draws)
    assert scores_fit(EXACT, draws)
    assert not scores_fit(EXACT, {**draws, "tau": draws["tau"][::-1]})


@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1), (0, 1e-9)])
def test_follows_a_change_of_units(shift, unit):
    prior = priors.NormalHalfCauchy(shift + 2 * unit, 5 * unit, 3 * unit)
    moved = hierarchical.posterior(shift + Y * unit, SE * unit, prior=prior)
    assert moved.log_evidence + 4 * np.log(unit) == pytest.approx(EXACT.log_evidence, abs=1e-9)
    for name in ("mu", "theta[0]"):
        chance = EXACT.marginal(name).cdf(6)
        assert moved.marginal(name).cdf(shift + 6 * unit) == pytest.approx(chance)


def test_no_data_is_the_prior_and_updating_appends_groups():
    empty = hierarchical.posterior([], [], prior=PRIOR)
    points = np.array([1e-4, 3, 20, 1e5])
    assert empty.log_evidence == pytest.approx(0, abs=1e-12)
    assert empty.marginal("tau").cdf(points) == pytest.approx(stats.halfcauchy.cdf(points, scale=3))
    assert empty.marginal("mu").cdf(points) == pytest.approx(stats.norm.cdf(points, 2, 5))
    assert empty.marginal("tau").mean() == np.inf
    assert np.isnan(empty.predictive(3).marginal("y").mean())
    whole = empty.update(Y[:1], SE[:1]).update(Y[1:], SE[1:])
    assert whole.marginal("theta[3]").mean() == EXACT.marginal("theta[3]").mean()


def test_edges():
    with pytest.raises(NoAnswerError, match="without bound"):
        EXACT.mode()
    with pytest.raises(InputError, match=r"se\[1\]"):
        hierarchical.posterior([1, 2], [3, 0], prior=PRIOR)
    with pytest.raises(InputError, match="2 rows but se has 1"):
        hierarchical.posterior([1, 2], [3], prior=PRIOR)
