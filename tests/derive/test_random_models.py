"""A seeded handful of the benchmark's random models, and the hierarchies of the textbooks."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

from bayestwin import Verdict, check, derive
from bayestwin.analytic.derived import rule, solve
from bayestwin.analytic.derived.settings import Settings
from bayestwin.models.backends import as_model
from benchmarks.derived import families, textbook


@pytest.mark.parametrize(
    "family",
    [families.gamma_poisson, families.normal_hierarchy, families.periodic, families.vague_normal],
    ids=lambda family: family.__name__,
)
@pytest.mark.slow
def test_a_random_model_is_solved_within_its_stated_error(family):
    model, truth = families.make(family, seed=0)
    exact = derive(model)
    assert families.miss(exact, truth) <= 1
    off = families.Truth(truth.moments, truth.log_evidence + 0.03, truth.error)
    assert families.miss(exact, off) > 1


@pytest.mark.slow
def test_batting_averages_with_a_newcomer():
    """Efron and Morris (1975). Far out, log Γ(κ) has no digits left."""
    hits = np.array([18, 17, 16, 15, 14, 14, 13, 12, 11, 11, 10, 10, 10, 10, 10, 9, 8, 7, 0])
    with pm.Model() as model:
        phi, kappa = pm.Uniform("phi", 0, 1), pm.math.exp(pm.Exponential("log_kappa", 1.5))
        theta = pm.Beta("theta", phi * kappa, (1 - phi) * kappa, shape=19)
        pm.Binomial("y", np.r_[np.full(18, 45), 4], theta, observed=hits)
    exact = derive(model)
    means = [exact.marginal(name).mean() for name in ("phi", "log_kappa", "theta[18]")]
    assert means == pytest.approx([0.2663, 4.252, 0.2475], rel=1e-3)  # by quadrature


@pytest.mark.slow
def test_the_vague_prior_of_a_variance():
    tries, deaths = np.array([50, 140, 120, 800, 210, 200]), np.array([1, 17, 9, 45, 7, 14])
    with pm.Model() as model:
        sd = pm.InverseGamma("variance", 0.001, 0.001) ** 0.5
        effects = pm.Normal("b", pm.Normal("mu", 0, 1000), sd, shape=6)
        pm.Binomial("y", tries, logit_p=effects, observed=deaths)
    mu, log_variance = np.meshgrid(np.linspace(-8, 3, 221), np.linspace(-10, 6, 81))
    b = np.linspace(-9, 0, 1801)
    prior = stats.norm.pdf(b, mu[..., None], np.exp(log_variance / 2)[..., None])
    weights = (prior @ stats.binom.pmf(deaths, tries, special.expit(b)[:, None])).prod(axis=-1)
    weights *= np.exp(-0.001 * (log_variance + np.exp(-log_variance)) - mu**2 / 2e6)
    found = derive(model).marginal("mu")
    assert abs(found.mean() - np.average(mu, weights=weights)) < 0.01 * found.std()


def grouped(count, rows):
    rng = np.random.default_rng(2)
    group, x = rng.integers(count, size=rows), rng.normal(size=rows)
    effects = rng.normal([1.5, -0.7], 0.5, (count, 2))
    return group, x, rng.normal(effects[group, 0] + effects[group, 1] * x, 0.7)


@pytest.mark.slow
def test_85_correlated_intercepts_and_slopes():
    group, x, y = grouped(85, 919)
    with pm.Model() as model:
        sds = pm.Exponential.dist(1, shape=2)
        chol = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=sds, store_in_trace=False)[0]
        ab = pm.MvNormal("ab", pm.Normal("mean", 0, 5, shape=2), chol=chol, shape=(85, 2))
        pm.Normal("y", ab[group, 0] + ab[group, 1] * x, pm.Exponential("sigma", 1), observed=y)
    exact = derive(model)
    for name, truth in {"mean[0]": 1.5, "mean[1]": -0.7, "chol[0]": 0.5, "sigma": 0.7}.items():
        assert 1e-4 < exact.marginal(name).cdf(truth) < 1 - 1e-4


@pytest.mark.slow
def test_centred_varying_slopes_get_the_same_answer_every_time():
    group, x, y = grouped(85, 919)
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 10, shape=2), pm.Exponential("tau", 1, shape=2)
        a, b = pm.Normal("a", mu[0], tau[0], shape=85), pm.Normal("b", mu[1], tau[1], shape=85)
        pm.Normal("y", a[group] + b[group] * x, pm.Exponential("sigma", 1), observed=y)
    model = as_model(model)
    first, again, other = (derive(model, seed=seed) for seed in (0, 0, 1))
    laws = [each.marginal("tau[1]") for each in (first, again, other)]
    assert laws[0].moments == pytest.approx(laws[1].moments, rel=1e-12)
    assert (first.error, first.method) == (pytest.approx(again.error, rel=1e-6), again.method)
    assert abs(laws[0].mean() - laws[2].mean()) <= (first.error + other.error) * laws[0].std()


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.slow
def test_a_dose_response_curve_with_heavy_tails_gets_its_verdict(seed):
    """The logit of `low` has a long thin tail, which the first proposal all but misses."""
    rng, dose = np.random.default_rng(0), np.arange(2, 99, 4.0)
    tries = np.round(350 * np.exp(-(((dose - 20) / 45) ** 2))).astype(int)
    hits = rng.binomial(tries, 0.1 + 0.89 * special.ndtr((dose - 16) / 13))
    with pm.Model() as model:
        low, high = pm.Uniform("low", 0, 1), pm.Uniform("high", 0, 1)
        mu, sigma = pm.Uniform("mu", 0, 100), pm.Uniform("sigma", 0, 100)
        curve = low + (high - low) * pm.math.invprobit((dose - mu) / sigma)
        pm.Binomial("y", tries, curve, observed=hits)
    exact = derive(model, seed=seed)
    nodes, widths = special.roots_sh_legendre(40)
    box = {"low": (0, 0.32), "high": (0.965, 1), "mu": (10, 23), "sigma": (8.5, 18.5)}
    axes = np.ix_(*(start + (end - start) * nodes for start, end in box.values()))
    low, high, mu, sigma = axes
    logp = sum(np.ix_(*[np.log(widths)] * 4))
    for at, n, y in zip(dose, tries, hits, strict=True):
        p = low + (high - low) * special.ndtr((at - mu) / sigma)
        logp = logp + y * np.log(p) + (n - y) * np.log1p(-p)
    probs = special.softmax(logp)
    for name, values in zip(box, axes, strict=True):
        found, mean = exact.marginal(name), np.sum(probs * values)
        sd = np.sqrt(np.sum(probs * (values - mean) ** 2))
        assert [found.mean(), found.std()] == pytest.approx([mean, sd], abs=exact.error * sd)
    budget = exact._problem.budget
    before, draws = budget.evaluations, exact.sample((4, 1000), seed=1)
    assert check(draws, exact, exclude=["sigma"], alpha=1e-6).verdict is Verdict.AGREE
    assert budget.evaluations - before < 300_000


@pytest.mark.slow
def test_failures_on_a_proposals_own_ridge_put_no_floor_under_the_error():
    """The flow sends some points to a log sd of 40, where no Gaussian can be factorised."""
    model = as_model(textbook.correlated_slopes())
    assert solve.posterior(model, settings=Settings(error=0.008)).error < 0.01


def test_a_failure_counts_only_if_it_is_both_likely_and_near_the_nodes():
    nodes = stats.norm.ppf(np.linspace(0.001, 0.999, 999))[:, None]
    failures, logq = np.array([[0.5], [40.0], [0.5]]), np.array([-0.1, -0.1, -50.0])
    found = rule._about_the_bulk(failures, logq, nodes, -(nodes[:, 0] ** 2) / 2, np.ones(999))
    assert found.tolist() == [True, False, False]
