"""Draws whose marginals are all right, and whose joint law is not."""

from dataclasses import replace
from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

from bayestwin import Snapshot, check, derive, from_density, priors
from bayestwin.analytic import hierarchical
from bayestwin.compare.draws.references.base import Scored
from bayestwin.compare.draws.references.derived import NoReference
from bayestwin.compare.draws.statistics import dependence, log_density
from bayestwin.compare.draws.statistics.mixing import Mixing
from benchmarks import chains

surely = partial(check, alpha=1e-6)
Y, SE = np.array([28.0, 8, -3, 7]), np.array([15.0, 10, 16, 11])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def ring():
    """A position from one measurement of its range. x and y are uncorrelated."""
    with pm.Model() as model:
        x, y = pm.Normal("x", 0, 2), pm.Normal("y", 0, 2)
        pm.Normal("r", pt.sqrt(x**2 + y**2), 0.2, observed=2.0)
        pm.Normal("other")
    return derive(model)


@pytest.mark.parametrize("only", [None, ["x", "y"]])
@pytest.mark.slow
def test_a_shuffled_ring_disagrees(ring, rng, only):
    draws = chains.on_a_ring(rng) | {"other": rng.normal(size=chains.SIZE)}
    assert surely(draws, ring, only=only).verdict == "agree"
    [finding] = surely(draws | {"y": chains.shuffled(draws["y"], rng)}, ring, only=only).findings
    assert finding.subject == ("x", "y")
    assert "dependence in size" in finding.text


def test_a_snapshot_guards_dependence_in_size(rng):
    snapshot, draws = (
        Snapshot.from_draws(chains.on_a_ring(rng, (4, 10_000))),
        chains.on_a_ring(rng, (4, 2000)),
    )
    assert surely(draws, snapshot).verdict == "agree"
    [finding] = surely(draws | {"y": chains.shuffled(draws["y"], rng)}, snapshot).findings
    assert finding.subject == ("x", "y")


def test_a_subset_of_a_closed_form_is_tested_in_size(rng):
    law = stats.multivariate_t(np.zeros(3), np.eye(3), df=3)
    x = law.rvs(chains.SIZE, rng)
    assert surely({"x": x}, {"x": law}, exclude="x[2]").verdict == "agree"
    apart = {"x": stats.t(3).rvs((*chains.SIZE, 3), rng)}
    assert surely(apart, {"x": law}, exclude="x[2]").findings[0].aspect == "dependence"


def test_the_log_density_shows_what_no_pair_does(rng):
    """Under the model, the product of three signs is mostly +. Any two are independent."""

    def logp_and_grad(x):
        product = np.tanh(x).prod(axis=-1, keepdims=True)
        others = np.roll(np.tanh(x), 1, axis=-1) * np.roll(np.tanh(x), 2, axis=-1)
        logp = -(x**2).sum(axis=-1) / 2 + np.log1p(product[..., 0])
        return logp, -x + others / np.cosh(x) ** 2 / (1 + product)

    exact = derive(from_density(logp_and_grad, 3, vectorised=True))
    x = rng.normal(size=(4, 4000, 3))
    flipped = rng.random(x.shape[:2]) > (1 + np.tanh(x).prod(axis=-1)) / 2
    right = np.where(flipped[..., None], -x, x)
    assert surely(right, exact).verdict == "agree"
    [finding] = surely(-right, exact).findings
    assert "joint log density" in finding.text


def test_a_few_draws_that_are_impossible_together_are_proof(rng):
    law = stats.dirichlet([3, 4, 5])
    theta = law.rvs(chains.SIZE, rng)
    theta[0, :3, 0] += 0.01
    report = surely({"theta": theta}, {"theta": law})
    assert (report.findings[0].aspect, report.final) == ("support", True)


def test_one_stuck_parameter_hides_no_fault_among_the_others(rng):
    exact = chains.correlated_regression(3)
    draws = chains.correct(exact, rng)
    draws["beta"][..., 0] = chains.shuffled(draws["beta"][..., 0], rng)
    draws["sigma2"][0] = draws["sigma2"][0, 0]
    assert surely(draws, exact, only="beta").verdict == "disagree"
    assert surely(draws, exact).verdict == "disagree"


def test_a_slow_parameter_hides_no_fault_in_a_fast_pair(rng):
    law = stats.multivariate_normal(np.zeros(3), np.eye(3))
    x = rng.normal(size=(*chains.SIZE, 3))
    x[..., 1] = 0.25 * x[..., 0] + np.sqrt(1 - 0.25**2) * x[..., 1]
    x[..., 2] = chains.autoregressive(0.9, chains.SIZE, rng)
    [finding] = surely({"x": x}, {"x": law}).findings
    assert finding.subject == ("x[0]", "x[1]")


def families(kind, rng):
    """Of a run of 4 × 1,000 and of 2,000 exact draws, both of a t with 3 degrees of freedom."""
    law = stats.multivariate_t(np.zeros(2), np.eye(2), df=3)
    run, exact = law.rvs(chains.SIZE, rng), law.rvs(2000, rng)
    if kind == "density":
        return log_density.against(
            ("x", "y"), law.logpdf(run), None, law.logpdf(exact), 0, 2000
        ).families
    ours, theirs = (stats.norm.ppf(stats.t(3).cdf(each)) for each in (run, exact))
    scored = {name: Scored(ours[..., at], (), ess=4000) for at, name in enumerate("xy")}
    return dependence.against_draws(dict(zip("xy", theirs.T, strict=True)), scored, 2000).families


@pytest.mark.parametrize("kind", ["density", "pairs"])
def test_false_alarms_keep_their_level_only_if_the_exact_draws_error_is_counted(rng, kind):
    level, runs, mixing = 0.05, 200, Mixing(4)
    alarms = np.zeros(2)
    for _ in range(runs):
        family = families(kind, rng)[-1]
        careless = [replace(probe, reference_ess=np.inf) for probe in family.probes]
        for at, probes in enumerate((family.probes, careless)):
            verdicts = [mixing.test(probe, level / family.count, 4000) for probe in probes]
            alarms[at] += "disagree" in verdicts
    assert alarms[0] <= stats.binom.isf(1e-6, runs, level) < alarms[1]


@pytest.fixture(scope="module")
def schools():
    with pm.Model() as model:
        mu, tau, z = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), pm.Normal("z", shape=4)
        theta = pm.Deterministic("theta", mu + tau * z)
        pm.Deterministic("ahead", theta[0] > theta[1])
        pm.Deterministic("nothing", (z - z.mean()).sum())
        pm.Normal("y", theta, SE, observed=Y)
    return derive(model)


@pytest.fixture
def draws(rng):
    prior = priors.NormalHalfCauchy(mean=0, sd=5, scale=5)
    found = hierarchical.posterior(Y, SE, prior=prior).sample(chains.SIZE, rng)
    z = (found["theta"] - found["mu"][..., None]) / found["tau"][..., None]
    return found | {"z": z, "ahead": found["theta"][..., 0] > found["theta"][..., 1]}


@pytest.mark.slow
def test_a_deterministic_that_is_no_function_of_the_draws_disagrees(schools, draws, rng):
    assert surely(draws, schools).verdict == "agree"
    # Whole rows change places, so that theta keeps even its own joint law.
    bad = draws | {"theta": draws["theta"][:, rng.permutation(1000)]}
    for reference in (schools, NoReference(schools.model, "")):
        report = surely(bad, reference)
        assert (report.verdict, report.final) == ("disagree", True)
        assert "theta: in 9" in str(report.findings[-1])
    assert surely(bad, schools, exclude="theta").verdict == "agree"
    assert surely(bad, schools, only="theta").verdict == "agree"


@pytest.mark.slow
def test_one_wrong_draw_of_a_deterministic_is_enough(schools, draws):
    draws["theta"][2, 500, 1] += 1
    [finding] = surely(draws, schools).findings
    assert (finding.subject, finding.aspect) == (("theta[1]",), "deterministic")


@pytest.mark.parametrize(
    "store",
    [lambda x: x.astype(np.float32), chains.to_digits, partial(np.round, decimals=2)],
    ids=["float32", "six digits", "two decimals"],
)
@pytest.mark.slow
def test_rounding_is_no_mismatch_and_hides_none(schools, draws, rng, store):
    stored = {name: store(each.astype(float)) for name, each in draws.items()}
    assert not surely(stored, schools).findings
    stored["nothing"] = store(rng.normal(0, 1e-7, chains.SIZE))
    alone = NoReference(schools.model, "")
    assert not surely(stored, alone).findings
    stored["ahead"] = 1 - stored["ahead"]
    assert [finding.subject for finding in surely(stored, alone).findings] == [("ahead",)]
