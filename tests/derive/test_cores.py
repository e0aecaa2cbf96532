"""`derive` shares its work among the cores, and its answer does not depend on their number."""

import multiprocessing
import os
import sys

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import wrap_py

from bayestwin import derive, forks, from_density
from bayestwin.analytic.derived import budget, problem
from bayestwin.analytic.derived.settings import Settings
from bayestwin.models.backends import as_model
from bayestwin.progress import Watch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def log_gammas(x):
    """With no matrix product, whose rounding may depend on the number of rows."""
    u = x + x.cumsum(axis=1) / 4
    pull = 3 - np.exp(u)
    return np.sum(3 * u - np.exp(u), axis=1), pull + pull[:, ::-1].cumsum(axis=1)[:, ::-1] / 4


def counts_in_groups(x):
    gaps, counts = x[:, 1:] - x[:, :1], np.arange(1, x.shape[1])
    logp = np.sum(counts * x[:, 1:] - np.exp(x[:, 1:]) - gaps**2 / 2, axis=1) - x[:, 0] ** 2 / 2
    return logp, np.column_stack([gaps.sum(axis=1) - x[:, 0], counts - np.exp(x[:, 1:]) - gaps])


@pytest.fixture
def forked(monkeypatch):
    made, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: made.append(True) or fork())
    monkeypatch.setattr(problem, "PIECE", budget.PIECE / 20)  # so that small models have several
    monkeypatch.setattr(budget, "LEAST_PART", budget.LEAST_PART / 5)
    return made


@pytest.mark.parametrize(
    ("density", "dim", "method"),
    [
        (log_gammas, 20, "annealed"),
        (log_gammas, 5, "Sobol"),
        (counts_in_groups, 9, "one at a time"),
    ],
)
@pytest.mark.slow
def test_one_core_and_three_give_the_same_numbers(density, dim, method, forked, monkeypatch):
    def on(cores):
        monkeypatch.setattr(forks, "cores", lambda: cores)
        model, counts = from_density(density, dim, vectorised=True), []
        model.may_fork = True
        exact = derive(model, progress=lambda stage, count: counts.append(count))
        assert counts == sorted(counts)
        laws = map(exact.marginal, exact.names)
        return exact.method, exact.error, counts[-1], [(*x.moments, x.ppf(0.1)) for x in laws]

    alone = on(1)
    assert method in alone[0]
    assert not forked
    assert on(3) == alone
    assert forked


def test_a_piece_that_two_processes_do_is_counted_once(monkeypatch):
    """As when both take it in one instant. Ours is done early, and the fork's comes later."""
    home, begun = os.getpid(), multiprocessing.get_context("fork").Event()
    own, forked = iter([2]), iter([2, 1])
    monkeypatch.setattr(forks, "cores", lambda: 2)
    monkeypatch.setattr(forks, "PATIENCE", 1e6)
    monkeypatch.setattr(
        forks, "_take", lambda _: next(own if os.getpid() == home else forked, None)
    )
    model = from_density(log_gammas, 2, vectorised=True)
    model.may_fork = True
    counter = budget.Budget(model, Settings(), Watch())

    def work(size):
        if os.getpid() == home and size == 100:
            begun.set()
        assert size == 1 or begun.wait(60)
        return len(counter.logp(np.zeros((size, 2))))

    seen = [(size, counter.evaluations) for size in counter.shared(work, [1, 10, 100])]
    assert seen == [(1, 1), (10, 11), (100, 111)]


def test_code_that_may_use_a_file_stays_in_one_process(forked, monkeypatch):
    monkeypatch.setattr(forks, "cores", lambda: 2)
    derive(from_density(log_gammas, 5, vectorised=True))
    assert not forked
    outside = wrap_py([pt.dscalar], [pt.dscalar])(np.copy)
    with pm.Model() as model:
        x = pm.Normal("x")
        assert as_model(model).may_fork
        pm.CustomDist("y", x, logp=lambda y, x: -((y - outside(x)) ** 2), observed=1.0)
    assert not as_model(model).may_fork
