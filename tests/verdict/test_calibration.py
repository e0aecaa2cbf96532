"""A quick run of benchmarks/calibration.py. A correct checker fails each with chance under 1e-6."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from bayestwin import priors
from bayestwin.analytic import coin
from bayestwin.compare import check
from bayestwin.compare.draws.diagnosis import causes
from bayestwin.compare.draws.references.prepare import prepare
from bayestwin.compare.draws.statistics import mixing
from benchmarks import calibration, chains, runner


@pytest.fixture(autouse=True)
def _verdicts_only(monkeypatch):
    """No verdict depends on its cause, and finding thousands of those takes a third of the time."""
    monkeypatch.setattr(causes.Diagnosis, "explained", lambda self: self.outcome)


def at_most(rate, runs):
    return stats.binom.isf(1e-6, runs, rate) / runs


def at_least(rate, runs):
    return stats.binom.ppf(1e-6, runs, rate) / runs


def share(source, runs, verdict, **options):
    generator = np.random.default_rng(0)
    return np.mean([check(*source(generator), **options).verdict == verdict for _ in range(runs)])


def standard(rho):
    def source(generator):
        return {"x": chains.autoregressive(rho, (4, 250), generator)}, reference

    reference = prepare({"x": stats.norm()})
    return source


# A loose alpha makes alarms common enough to count. Bonferroni leaves about half of it unspent, and
# the bound holds the checker to that, so that three times as many alarms cannot hide in the slack.
LOOSE, RUNS = 0.2, 500
BOUND = at_most(0.55 * LOOSE, RUNS)


@pytest.mark.parametrize("rho", [0.0, 0.6])
def test_false_alarms_stay_well_within_alpha(rho):
    assert share(standard(rho), RUNS, "disagree", alpha=LOOSE) <= BOUND


def test_that_bound_is_broken_by_a_checker_that_raises_three_times_too_many(monkeypatch):
    real = mixing.Mixing.test
    monkeypatch.setattr(
        mixing.Mixing, "test", lambda self, probe, level, most: real(self, probe, 3 * level, most)
    )
    rate = share(standard(0.0), RUNS, "disagree", alpha=LOOSE)
    assert BOUND < rate < at_most(3 * 0.55 * LOOSE, RUNS)


@pytest.mark.parametrize("rho", calibration.CHAINS.values(), ids=calibration.CHAINS)
@pytest.mark.slow
def test_false_alarms_stay_within_alpha_on_two_dependent_parameters(rho):
    source = calibration.simulated(chains.small_normal(), rho)
    assert share(source, 50, "disagree", alpha=0.02) <= at_most(0.02, 50)


def test_that_one_is_broken_by_a_checker_that_ignores_autocorrelation(monkeypatch):
    monkeypatch.setattr(mixing.Mixing, "ess", lambda self, series, method="": series.size)
    source = calibration.simulated(chains.small_normal(), 0.8)
    assert share(source, 60, "disagree", alpha=0.02) > at_most(0.02, 50)


def slow_walks_in_a_heavy_tail(runs):
    law, generator = stats.invgamma(3), np.random.default_rng(0)

    def log_density(x):
        return np.where(x > 0, -4 * np.log(np.abs(x)) - 1 / x, -np.inf)

    start = law.rvs(4 * runs, random_state=generator)
    walks = chains.random_walk(log_density, start, 0.15, 1000, generator).reshape(runs, 4, -1)
    return np.mean([check({"x": x}, {"x": law}, alpha=0.01).verdict == "disagree" for x in walks])


@pytest.mark.slow
def test_a_walk_that_misses_a_heavy_tail_is_slow_not_wrong(monkeypatch):
    assert slow_walks_in_a_heavy_tail(400) <= at_most(0.01, 400)
    monkeypatch.setattr(mixing, "_pace_in_tails", lambda scores: 1.0)
    assert slow_walks_in_a_heavy_tail(400) > at_most(0.01, 400)


@pytest.mark.parametrize(
    "exact",
    [
        coin.posterior([1] * 14 + [0] * 6, prior=priors.Beta(2, 3)).predictive(10),
        coin.posterior([1, 0, 1], prior=priors.Beta(2, 3)).predictive(1),
        coin.posterior([], prior=priors.Beta(0.01, 0.01)),
        chains.correlated_regression(3).predictive([[0, 1], [9, 9]]),
    ],
    ids=["count", "one flip", "mass beyond the last float", "two rows"],
)
@pytest.mark.slow
def test_awkward_laws_agree_with_their_own_draws(exact):
    def source(generator):
        return exact.sample((4, 1000), generator), exact

    assert share(source, 30, "agree") >= at_least(0.999, 30)


@pytest.mark.slow
def test_fifty_coefficients_agree():
    source = calibration.simulated(chains.correlated_regression(50), 0.3)
    assert share(source, 5, "agree") >= at_least(0.999, 5)


# docs/benchmarks.md gives each of these faults a power over 95%.
POWER, POWER_RUNS = 0.95, 80
FAULTS = {title: source for title, _, source in calibration.power_rows()}
OF_NUTPIE = [title for title in FAULTS if title.startswith("nutpie")]


@pytest.mark.parametrize("title", [title for title in FAULTS if title not in OF_NUTPIE])
@pytest.mark.slow
def test_small_errors_are_caught(title):
    assert share(FAULTS[title], POWER_RUNS, "disagree") >= at_least(POWER, POWER_RUNS)


@pytest.mark.slow
def test_small_errors_of_a_real_sampler_are_caught():
    caught = np.mean([share(FAULTS[title], 27, "disagree") for title in OF_NUTPIE])
    assert caught >= at_least(POWER, 27 * len(OF_NUTPIE))


@pytest.mark.slow
def test_that_bound_is_broken_by_a_checker_that_wastes_two_draws_in_three(monkeypatch):
    real = mixing.Mixing.ess
    monkeypatch.setattr(mixing.Mixing, "ess", lambda *given, **more: real(*given, **more) / 3)
    assert share(FAULTS["shift of 0.1 sd"], 150, "disagree") < at_least(POWER, POWER_RUNS)


@pytest.mark.slow
def test_the_stated_resolution_is_caught_and_half_of_it_mostly_is_not():
    exact, runs = chains.small_normal(100), 150
    trial = partial(calibration.at_resolution, exact, 0.0)
    shift, shift_caught, _, spread_caught = runner.shares(trial, runs, 0, "resolution")
    assert min(shift_caught, spread_caught) >= at_least(0.9, runs)
    half = calibration.altered(calibration.simulated(exact, 0), lambda z: z + shift / 2)
    assert share(half, runs, "disagree") <= at_most(0.15, runs)


@pytest.mark.slow
def test_snapshots_keep_alpha_and_catch_a_shift():
    runs = 40
    found = runner.shares(partial(calibration.snapshot_pair, 0.0), runs, 0, "snapshots")
    assert found[0] <= at_most(0.01, runs)
    assert found[2] >= at_least(0.995, runs)
    assert min(found[3:]) >= at_least(0.9, runs)
