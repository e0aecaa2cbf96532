"""The work is counted, not timed, and has an end."""

import itertools
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pymc as pm
import pytest
from scipy import special

from bayestwin import derive, from_density, progress
from bayestwin.analytic.derived import solve
from bayestwin.analytic.derived.answer import Answer
from bayestwin.analytic.derived.methods import METHODS, sobol
from bayestwin.analytic.derived.methods.sobol.proposal import Blend
from bayestwin.analytic.derived.methods.sobol.students import StudentMixture
from bayestwin.analytic.derived.settings import Settings
from bayestwin.errors import NoAnswerError

CLOCKS = ("process_time", "perf_counter")
COARSE = Settings(error=0.007)  # so that the tests are quick
MIXING = np.eye(4) + 0.4


def skewed(counts=None):
    """Four logs of Gamma(2) variables, mixed so that no entry is independent of another."""

    def density(x):
        if counts is not None:
            counts.append(len(x))
        u = x @ MIXING
        return np.sum(2 * u - np.exp(u), axis=1), (2 - np.exp(u)) @ MIXING

    return from_density(density, 4, vectorised=True)


def with_clock(monkeypatch, tick):
    """Each look at the clock takes `tick` seconds."""
    clock = itertools.count(step=tick).__next__
    monkeypatch.setattr(progress, "time", SimpleNamespace(**dict.fromkeys(CLOCKS, clock)))


@pytest.mark.slow
def test_a_seed_gives_one_answer_on_a_fast_machine_and_on_a_slow_one(monkeypatch):
    found = []
    for tick in (1e-9, 1.0):
        with_clock(monkeypatch, tick)
        exact = solve.posterior(skewed(), seed=3, seconds=1e12, settings=COARSE)
        found.append((exact.method, exact.error, exact.marginal("x[2]").mean()))
    assert found[0][0] == found[1][0]
    assert found[0][1:] == pytest.approx(found[1][1:], rel=1e-9)


def test_the_time_limit_says_when_it_was_the_cause(monkeypatch):
    with_clock(monkeypatch, 1.0)
    with pytest.raises(NoAnswerError, match=r"time limit of 20 s .* seconds="):
        derive(skewed(), seconds=20)


def test_an_answer_that_the_time_limit_cut_short_says_so(monkeypatch):
    counts = []
    monkeypatch.setattr(
        progress, "time", SimpleNamespace(**dict.fromkeys(CLOCKS, lambda: sum(counts) / 1e4))
    )
    exact = solve.posterior(skewed(counts), seconds=30, settings=Settings(error=1e-6))
    assert "seconds=30, cut that short" in exact.method


def test_a_spent_budget_is_a_refusal_that_says_so():
    with pytest.raises(NoAnswerError, match="evaluations of its density"):
        solve.posterior(skewed(), settings=Settings(most_work=1e5, least_allowed=0))


def test_much_data_leave_enough_evaluations_for_a_search(monkeypatch):
    model = from_density(lambda x: (3 * x[0] - np.exp(x[0]), 3 - np.exp(x)), 1)
    monkeypatch.setattr(type(model), "data", {"y": np.broadcast_to(0.0, 10**9)})
    assert derive(model).marginal("x[0]").mean() == pytest.approx(special.psi(3), abs=0.003)


@pytest.mark.parametrize(
    ("is_poor", "most_proposals", "cost"), [(False, 1.0, 1.2), (True, 0.25, 1.05), (True, 1.0, 1.8)]
)
def test_draws_have_a_known_cost_however_poor_the_envelope_and_are_still_right(
    monkeypatch, is_poor, most_proposals, cost
):
    def about_the_mode(problem, *given):
        one = np.ones(1)
        student = StudentMixture(one, problem.modes.points, problem.modes.scales, dofs=3 * one)
        yield from Answer.sampled(problem, Blend(one, (student,)), "")

    if is_poor:
        monkeypatch.setattr(sobol, "answers", about_the_mode)
    counts, settings = [], replace(COARSE, most_proposals=most_proposals)
    exact = solve.posterior(skewed(counts), settings=settings)
    counts.clear()
    u = exact.sample_flat(50_000, seed=1) @ MIXING
    assert sum(counts) < cost * 50_000
    error = np.sqrt(special.polygamma(1, 2)) * (exact.error + 5 / np.sqrt(len(u)))
    assert u.mean(axis=0) == pytest.approx(special.psi(2), abs=error)
    assert u.std(axis=0) == pytest.approx(np.sqrt(special.polygamma(1, 2)), abs=1.5 * error)


def test_a_new_method_needs_only_its_two_functions(monkeypatch):
    def answers(problem, rest):
        yield rest(replace(problem, steps=("looking first",))).worse_by(0.002)

    looking = SimpleNamespace(rank=lambda problem: None if problem.steps else -1, answers=answers)
    monkeypatch.setattr(solve, "METHODS", (*METHODS, looking))
    exact = derive(from_density(lambda x: (3 * x[0] - np.exp(x[0]), 3 - np.exp(x)), 1))
    assert exact.method.startswith("Solved by looking first, and by integrating x[0] on a grid")
    assert exact.error == pytest.approx(0.002, rel=1e-3)


def hierarchy():
    with pm.Model() as model:
        a = pm.Normal("a", 0, pm.HalfNormal("tau"), shape=3)
        pm.Deterministic("rows", a[np.arange(300) % 3])
        pm.Normal("y", a, 1, observed=[0.3, 2.0, -1.1])
    return model


@pytest.mark.parametrize("build", [hierarchy, skewed])
@pytest.mark.slow
def test_a_derived_posterior_pickles(build):
    exact = derive(build())
    again = pickle.loads(pickle.dumps(exact))
    assert str(again) == str(exact)
    assert again.sample_flat(5, seed=1) == pytest.approx(exact.sample_flat(5, seed=1))
    last = again.model.layout.resolve("rows[299]" if build is hierarchy else "x[3]")
    assert again.marginal(last).cdf(0.5) == pytest.approx(exact.marginal(last).cdf(0.5))
