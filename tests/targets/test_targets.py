import subprocess
import sys

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayestwin.compare import check_kernel, targets
from bayestwin.errors import InputError
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel
from benchmarks import kernels

every_target = pytest.mark.parametrize("target", targets.ALL, ids=lambda target: target.name)


def exact(target, seed, n_draws):
    return target.sample(4 * n_draws, seed).reshape(4, n_draws, target.dim)


def test_listing_them_imports_neither_pymc_nor_scipy():
    code = (
        "import sys; from bayestwin.compare import targets;"
        "print(len([(t.name, t.dim, t.strains) for t in targets.ALL]),"
        " {'pymc', 'scipy', 'jax'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "17 set()\n"


@every_target
@pytest.mark.slow
def test_the_draws_and_the_density_belong_together(target):
    """Under the density, with s its gradient, E[s] = 0 and E[s (x − c)] = −1. A Jacobian shows."""
    density = PyMCModel(target.model, mode=PYTHON)  # the same graph, without compiling
    xs = target.sample(400 if target.name == "covariance" else 3000, seed=1)
    _, slopes = density.logp_and_grad(xs)
    assert xs.shape[1] == target.dim == len(target.coordinates)
    # The funnel's gradient has no variance, so a weight that vanishes in its neck goes with it.
    x = xs[:, 1:2] if target.name == "funnel" else np.full((len(xs), 1), np.inf)
    weight = 1 / (1 + np.exp(-2 * x))
    own = 2 * weight * (1 - weight) * (np.arange(target.dim) == 1)
    offsets = xs - np.median(xs, axis=0)
    terms = weight * slopes + own, (weight * slopes + own) * offsets + weight
    assert np.abs(stats.ttest_1samp(np.hstack(terms), 0).statistic).max() < 5.5
    assert target.start(seed=1, chains=3).shape == (3, target.dim)


@pytest.mark.slow
def test_each_strains_what_it_says():
    xs = {target.name: target.sample(20_000, seed=1) for target in targets.ALL if target.dim < 100}
    sds = xs["scales"].std(axis=0)
    assert sds.max() / sds.min() > 9500
    assert np.corrcoef(xs["correlated"].T)[0, 1] < -0.9895
    assert stats.skew(xs["skewed"][:, 0]) < -0.8
    assert stats.kurtosis(xs["heavy-tails"][:, 1]) > 6
    assert np.median(targets.find("boundary").constrain(xs["boundary"])["theta"]) < 0.02
    assert np.corrcoef(xs["banana"][:, 0] ** 2, xs["banana"][:, 1])[0, 1] < -0.85
    far = xs["far-start"][:, 0]
    assert 70 < -far.mean() / far.std() < 90
    gaps, neck = xs["funnel"][:, 2] - xs["funnel"][:, 0], xs["funnel"][:, 1] < -1
    assert gaps[~neck].std() > 15 * gaps[neck].std()
    left, middle, right = np.histogram(xs["two-modes"], [-1, -0.8, -0.1, 0.1, 0.8, 1])[0][::2]
    assert 5 * middle < right < left


def test_one_point_gives_what_many_do_and_the_gradient_is_the_densitys():
    target = targets.find("normal")
    xs = target.sample(30_000, seed=1).reshape(3, -1, 2)
    values, slopes = target.logp_and_grad(xs)
    x = xs[-1, -1]
    assert isinstance(target.logp(x), float)
    assert target.logp(list(x)) == pytest.approx(values[-1, -1])
    assert target.grad(xs[:, :2]) == pytest.approx(slopes[:, :2])
    rises = target.logp(x + 1e-6 * np.eye(2)) - target.logp(x - 1e-6 * np.eye(2))
    assert target.grad(x) == pytest.approx(rises / 2e-6, rel=1e-5)
    exact = target.exact.logpdf(target.constrain(xs)) + xs[..., 0]
    assert np.ptp(values - exact) < 1e-9


def test_draws_are_judged_in_the_models_own_variables():
    target = targets.find("normal")
    xs = exact(target, 1, 1000)
    assert target.check(xs).verdict == "agree"
    assert "sigma2: location" in str(target.check(xs + np.array([0.1, 0])).findings[0])
    with pytest.raises(InputError, match=r"\(chain, draw, 2\), not \(1000, 2\)"):
        target.check(xs[0])
    with pytest.raises(InputError, match=r"shaped \(2,\), not \(3,\)"):
        target.logp(np.zeros(3))


def test_one_line_runs_them_all():
    table = targets.assert_holds(exact, skip="hundred", n_draws=400)
    assert "holds on 16 of 16 targets" in str(table)
    assert "Skipped: hundred" in str(table)


def test_the_table_shows_where_a_sampler_fails_and_why():
    def gaussian(target, seed, n_draws):
        xs = exact(target, seed, n_draws)
        if target.dim == 2:
            raise OverflowError("too far")
        return (
            np.random.default_rng(seed).normal(xs.mean(), xs.std(), xs.shape)
            if target.name == "two-modes"
            else xs
        )

    with pytest.raises(AssertionError, match=r"^disagree on normal, two-modes") as failure:
        targets.assert_holds(gaussian, ["coin", "normal", "two-modes"], seed=1)
    assert "holds on 1 of 3" in str(failure.value)
    assert "OverflowError: too far" in str(failure.value)
    assert isinstance(failure.value.__cause__, OverflowError)


def test_a_users_model_becomes_a_target():
    with pm.Model() as model:
        pm.Poisson("y", pm.HalfNormal("rate", 3), observed=[2, 0, 3])
    target = targets.from_model(model, "mine")
    assert target.coordinates == ("rate_log__",)
    assert check_kernel(kernels.metropolis(target), target, batched=True, seed=1).verdict == "agree"
    unadjusted = kernels.langevin(target, 1.0, tested=False)
    assert check_kernel(unadjusted, target, batched=True, seed=1).verdict == "disagree"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: targets.find("donut"), "Choose from coin"),
        (lambda: targets.survey(lambda seed, n: 0), r"function\(target, seed, n_draws\)"),
        (lambda: targets.survey(exact, "coin", skip="coin"), "No target"),
        (lambda: targets.from_model("coin"), "not str"),
        (lambda: targets.find("coin").sample(10**9), "whole number from 1"),
    ],
)
def test_bad_input_gets_a_message(call, words):
    with pytest.raises(InputError, match=words):
        call()
