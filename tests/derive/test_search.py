"""Modes that are far, narrow or many, and states that a local search would never reach."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import special, stats

from bayestwin import Verdict, check, derive, from_density
from bayestwin.analytic.derived import search, structure
from bayestwin.analytic.derived.budget import Budget
from bayestwin.analytic.derived.methods import gaussian
from bayestwin.analytic.derived.problem import Problem
from bayestwin.analytic.derived.settings import Settings
from bayestwin.analytic.derived.space import Unbounded
from bayestwin.errors import NoAnswerError
from bayestwin.models.backends import as_model
from bayestwin.progress import Watch
from tests.derive.quick import derived


def test_the_higher_of_two_distant_change_points_is_found_and_chains_on_the_other_disagree():
    length, rng = 6000, np.random.default_rng(0)
    t = np.arange(length)
    y = rng.normal(size=length) + np.select([t < 500, t < 3000], [2, -1], 0)
    with pm.Model() as model:
        tau = pm.DiscreteUniform("tau", 1, length - 1)
        pm.Normal("y", pt.switch(t < tau, pm.Normal("a"), pm.Normal("b")), 1, observed=y)
    counts = np.array([t[1:], length - t[1:]]) + 1
    sums = np.array([y.cumsum()[:-1], y.sum() - y.cumsum()[:-1]])
    logp = np.sum(sums**2 / counts - np.log(counts), axis=0) / 2

    def draws(among):
        at = rng.choice(among, (4, 1000), p=special.softmax(logp[among]))
        a, b = rng.normal(sums[:, at] / counts[:, at], counts[:, at] ** -0.5)
        return {"tau": at + 1, "a": a, "b": b}

    exact = derive(model)
    assert exact.marginal("tau").mean() == pytest.approx(special.softmax(logp) @ t[1:], rel=1e-9)
    assert exact.marginal("tau").mean() == pytest.approx(500.2, abs=0.05)
    assert check(draws(t[:-1]), exact, alpha=1e-6).verdict is Verdict.AGREE
    assert check(draws(t[2000:-1]), exact).verdict is Verdict.DISAGREE


def test_an_endless_support_is_probed_far_beyond_the_mass_at_its_start():
    def two_humps(rows):
        return np.logaddexp(*stats.poisson.logpmf(rows[:, 0], [[5], [3000]])), 0 * rows

    model = from_density(two_humps, 1, bounds=[(0, None)], discrete=[0], vectorised=True)
    assert derive(model).marginal("x[0]").mean() == pytest.approx(1502.5)


def test_states_that_have_no_density_at_the_first_mode_are_searched_too():
    def windows(rows):
        """x[1] is a Beta(5, 5) in the first 200 states, and one more than that in the others."""
        u = rows[:, 1] - np.floor(rows[:, 0] / 200)
        logp = np.where((u > 0) & (u < 1), 4 * np.log(u * (1 - u)), -np.inf)
        return logp, np.column_stack([0 * u, 4 / u - 4 / (1 - u)])

    bounds = [(0, 399), (None, None)]
    model = from_density(windows, 2, bounds=bounds, discrete=[0], start=[0, 0.5], vectorised=True)
    found = derive(model).marginal("x[0]")
    assert found.mean() == pytest.approx(199.5, abs=found.error * found.std() + 1e-6)


def test_a_finite_support_too_large_to_enumerate_is_refused():
    with pm.Model() as model:
        pm.Normal("y", pm.DiscreteUniform("k", 0, 10**7), 3, observed=12345)
    with pytest.raises(NoAnswerError, match="too many to enumerate"):
        derived(model)


TIMES = np.sort(np.random.default_rng(0).uniform(0, 1000, 100))
TONES = 1.5 * np.sin(2.345 * TIMES + 1) + 1.1 * np.sin(4.1 * TIMES)
TONES += np.random.default_rng(1).normal(0, 0.5, 100)


def sinusoids(count, highest=6):
    with pm.Model() as model:
        angles = pm.Uniform("w", 0, highest, shape=count) * TIMES[:, None]
        a, b = pm.Normal("a", shape=count), pm.Normal("b", shape=count)
        pm.Normal("y", pt.sin(angles) @ a + pt.cos(angles) @ b, 0.5, observed=TONES)
    return model


@pytest.mark.slow
def test_the_strongest_of_ten_thousand_narrow_modes_is_found_from_any_seed():
    model = as_model(sinusoids(1, highest=60))
    for seed in range(3):
        assert derive(model, seed=seed).marginal("w[0]").mean() == pytest.approx(2.345, abs=1e-3)


@pytest.mark.slow
def test_a_landscape_too_rugged_to_scan_is_refused():
    with pytest.raises(NoAnswerError, match="too rugged"):
        derive(sinusoids(2))


@pytest.mark.slow
def test_a_continuous_change_point_is_integrated_across_its_steps():
    length = 60
    counts = np.random.default_rng(2).poisson(np.where(np.arange(length) < 25, 3.0, 1.0))
    with pm.Model() as model:
        early, late = pm.Exponential("early", 1), pm.Exponential("late", 1)
        switch = pm.Uniform("switch", 0, length - 1)
        pm.Poisson("n", pt.switch(switch >= np.arange(length), early, late), observed=counts)
    years, sums = np.arange(1, length), counts.cumsum()[:-1]
    probs = special.softmax(
        sum(
            special.gammaln(total + 1) - (total + 1) * np.log(span + 1)
            for total, span in ((sums, years), (counts.sum() - sums, length - years))
        )
    )
    exact, mean = derive(model), probs @ (years - 0.5)
    found, sd = exact.marginal("switch"), np.sqrt(probs @ (years - 0.5 - mean) ** 2 + 1 / 12)
    assert max(abs(found.mean() - mean), abs(found.std() - sd)) <= exact.error * sd
    early = exact.marginal("early")
    assert abs(early.mean() - probs @ ((sums + 1) / (years + 1))) <= exact.error * early.std()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_climbs_that_rounding_stalls_in_a_funnel_are_not_taken_for_many_modes(seed):
    """Crossed effects with vague means: as one scale shrinks, their precision loses its digits."""
    rng, (row, column) = np.random.default_rng(seed), np.indices((5, 8)).reshape(2, -1)
    y = rng.normal(rng.normal(0, 0.3, 8)[column], 0.2)
    with pm.Model() as model:
        sd = pm.Uniform("sd", 0, 100, shape=3)
        a = pm.Normal("a", pm.Normal("mean_a", 0, 10), sd[0], shape=5)
        b = pm.Normal("b", pm.Normal("mean_b", 0, 10), sd[1], shape=8)
        pm.Normal("y", a[row] + b[column], sd[2], observed=y)
    budget = Budget(Unbounded(as_model(model)), Settings(), Watch())
    with np.errstate(all="ignore"):
        problem = gaussian.reduced(Problem(budget, structure.probe(budget, rng), rng))
        modes = search.searched(problem, np.empty((1, 0))).found
    assert np.exp(modes.points[0, 2]) * 100 == pytest.approx(0.2, abs=0.1)
