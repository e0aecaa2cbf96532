"""Bounds, angles, rare tails and lost digits, and a user's own density."""

import math

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

from bayestwin import Verdict, check, derive, from_density
from bayestwin.analytic.derived import solve
from bayestwin.errors import InputError, NoAnswerError
from tests.derive.quick import derived


@pytest.mark.parametrize(("centre", "kappa"), [(1, 200), (3, 2), (np.pi, 200)])
@pytest.mark.slow
def test_an_angle_is_integrated_over_one_turn(centre, kappa):
    rng = np.random.default_rng(0)
    y = rng.vonmises(centre, kappa, 30)
    with pm.Model() as model:
        pm.VonMises("y", pm.VonMises("mu", 0, 0.5), float(kappa), observed=y)
    resultant = 0.5 + kappa * np.exp(1j * y).sum()

    def log_normaliser(k):
        return np.log(2 * np.pi * special.i0e(k)) + k

    evidence = log_normaliser(abs(resultant)) - log_normaliser(0.5) - 30 * log_normaliser(kappa)
    exact = derived(model)
    assert exact.log_evidence == pytest.approx(evidence, abs=exact.error + 1e-6)
    draws = {"mu": rng.vonmises(np.angle(resultant), abs(resultant), (4, 1000))}
    assert check(draws, exact, alpha=1e-6, resolution=1).verdict is not Verdict.DISAGREE
    assert np.abs(exact.sample_flat(100, seed=1)).max() <= np.pi


@pytest.mark.parametrize("bounds", [(0.4, None), (None, -1), (-0.5, 3)])
def test_a_densitys_own_bounds_are_kept(bounds):
    def normal(x):
        return stats.norm.logpdf(x[:, 0]), -x

    exact = derive(from_density(normal, 1, bounds=[bounds], vectorised=True, normalised=True))
    low, high = np.nan_to_num(np.array(bounds, float), nan=[-np.inf, np.inf])
    found, truth = exact.marginal("x[0]"), stats.truncnorm(low, high)
    assert [found.mean(), found.std()] == pytest.approx([truth.mean(), truth.std()], abs=1e-6)
    assert found.support() == (low, high)
    assert exact.log_evidence == pytest.approx(np.log(special.ndtr(high) - special.ndtr(low)))


@pytest.mark.parametrize(("law", "size"), [(pm.Normal, 2), (pm.Normal, 30), (pm.Logistic, 2)])
@pytest.mark.slow
def test_a_moment_that_a_rare_tail_dominates_is_right_or_withheld(law, size):
    beyond = stats.norm.sf(5)
    with pm.Model() as model:
        x = law("x", shape=size)
        total = x.sum() / size**0.5 if law is pm.Normal else x[0] + 0 * x[1]
        edge = 5 if law is pm.Normal else stats.logistic.isf(beyond)
        pm.Deterministic("loss", pm.math.tanh(total) + 1e5 * (total > edge))
        pm.Deterministic("tame", pm.math.tanh(total))
    exact = derived(model)
    assert np.isfinite(exact.marginal("tame").std())
    sd = exact.marginal("loss").std() if "loss" in exact.names else np.nan
    assert np.isnan(sd) or sd == pytest.approx(1e5 * beyond**0.5, rel=0.02)


def test_a_rare_band_is_not_taken_for_a_straight_line():
    with pm.Model() as model:
        total = pm.Normal("x", shape=2).sum() / 2**0.5
        pm.Deterministic("loss", total + 1e4 * (abs(total - 5.5) < 0.5))
    sd = derived(model).marginal("loss").std()
    assert np.isnan(sd) or sd == pytest.approx(5.44, abs=0.05)


def test_a_density_that_loses_its_digits_far_out_is_not_taken_at_its_word():
    hits, tries = np.array([18, 17, 14, 12, 11, 10, 10, 9, 7, 0]), np.r_[np.full(9, 45), 4]
    with pm.Model() as model:
        kappa = pm.math.exp(pm.Exponential("log_kappa", 1.5))
        pm.BetaBinomial("y", n=tries, alpha=0.27 * kappa, beta=0.73 * kappa, observed=hits)

    def weight(log_kappa, power):
        a, b = np.exp(log_kappa) * np.array([0.27, 0.73])
        fit = stats.betabinom.logpmf(hits, tries, a, b).sum()
        return log_kappa**power * np.exp(fit - 1.5 * log_kappa + 30)

    mass, first = (integrate.quad(weight, 0, 20, (power,))[0] for power in (0, 1))
    assert derive(model).marginal("log_kappa").mean() == pytest.approx(first / mass, abs=1e-3)


def test_an_overflow_far_out_is_no_density_and_a_bug_is_a_refusal_that_shows_it():
    def log_gamma(x):
        return 3 * x[0] - math.exp(x[0]), [3 - math.exp(x[0])]

    assert derive(from_density(log_gamma, 1)).marginal("x[0]").mean() == pytest.approx(
        special.psi(3)
    )
    with pytest.raises(NoAnswerError, match="raised IndexError"):
        derive(from_density(lambda x: (x[7], x), 2))
    with pytest.raises(NoAnswerError, match="raised ValueError: math domain"):
        derive(from_density(lambda x: (math.log(x[0] - 1e9), x), 1))
    with pytest.raises(NoAnswerError, match="gradient of the log density is not finite"):
        derive(from_density(lambda x: (-x @ x, np.nan * x), 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "dim"),
        ({"dim": 2, "names": ["a", "a"]}, "different names"),
        ({"dim": 2, "start": [0]}, "start must have 2"),
        ({"dim": 1, "bounds": [(1, 0)]}, "low below high"),
        ({"dim": 1, "periodic": [0]}, "one turn"),
        ({"dim": 1, "discrete": [1]}, "discrete"),
    ],
)
def test_a_density_that_is_described_wrongly_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        from_density(lambda x: (0, x), **arguments)


def test_a_function_that_gives_no_gradient_is_told_so():
    with pytest.raises(InputError, match="must give a pair"):
        derive(from_density(lambda x: -x @ x, 2))


def test_any_object_with_a_dim_and_a_density_is_solved():
    class Shifted:
        dim = 2

        def logp_and_grad(self, x):
            return -np.sum((x - 3) ** 2) / 2, 3 - x

    assert solve.posterior(Shifted()).marginal("x[1]").mean() == pytest.approx(3)
