"""A valid model never ends in a traceback: a failure is NaN at its point, or a refusal."""

import signal

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.model.transform import freeze_model
from pytensor.graph import Op
from scipy import stats

from bayestwin import calibrate, check, derive
from bayestwin.errors import NoAnswerError
from bayestwin.models import samplers
from bayestwin.models.backends import as_model
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel

Y = np.random.default_rng(0).normal(1, 1, 20)
in_each_mode = pytest.mark.parametrize("mode", [PYTHON, None], ids=["numpy", "compiled"])


class Identity(Op):
    """As users wrap code of their own: it raises above a limit, and has no gradient."""

    def __init__(self, limit=np.inf):
        self.limit, self.itypes, self.otypes = limit, [pt.dscalar], [pt.dscalar]

    def perform(self, node, inputs, outputs):
        if inputs[0] > self.limit:
            raise RuntimeError("the solver diverged")
        outputs[0][0] = np.array(inputs[0])


class Differentiable(Identity):
    def pullback(self, inputs, outputs, cotangents):
        return cotangents


def with_mean(likelihood, mode=PYTHON):
    with pm.Model() as model:
        likelihood(pm.Normal("mu", 0, 10))
    return PyMCModel(model, mode=mode)


def simulated(rng, mu, size):
    return rng.normal(mu, 1, size)


def minibatch(mu):
    pm.Normal("y", mu, observed=pm.Minibatch(Y, batch_size=5), total_size=20)


@pytest.mark.parametrize(
    ("likelihood", "reason"),
    [
        (minibatch, "itself random, as under a Minibatch"),
        (lambda mu: pm.Simulator("y", simulated, mu, observed=Y), "itself random"),
        (lambda mu: pm.Normal("y", mu + pm.Normal.dist(), observed=Y), "itself random"),
        (lambda mu: pm.Normal("y", Identity()(mu), observed=Y), "no gradient.*Identity"),
        (lambda mu: pm.CustomDist("y", mu, random=simulated, observed=Y), "cannot give.*logp"),
    ],
)
def test_a_model_with_no_ordinary_density_is_refused_for_its_real_reason(likelihood, reason):
    model = with_mean(likelihood)
    with pytest.raises(NoAnswerError, match=reason):
        derive(model)
    report = check({"mu": np.random.default_rng(0).normal(size=(4, 200))}, model)
    assert report.verdict == "inconclusive"
    assert model.obstacle in " ".join(str(report).split())
    assert samplers.suited(model)[0].name == "pymc"


def test_a_density_with_no_gradient_still_has_values_but_no_nuts():
    model = with_mean(lambda mu: pm.Normal("y", Identity()(mu), observed=Y))
    expected = stats.norm(0, 10).logpdf(0.5) + stats.norm(0.5).logpdf(Y).sum()
    assert model.logp(np.array([0.5])) == pytest.approx(expected)
    with pytest.raises(NoAnswerError, match="no gradient"):
        samplers.find("nutpie").prepare(model)


@pytest.mark.skipif(pm.__version__.startswith(("6.3", "6.4")), reason="it drops disconnected_grad")
def test_an_op_that_reads_only_counts_needs_no_gradient():
    def likelihood(mu):
        pm.Normal("y", mu + Identity()(pm.Poisson("count", 2).astype(float)), observed=1.0)

    _, grad = with_mean(likelihood).logp_and_grad(np.array([0.0, 3.0]))
    assert grad == pytest.approx([-2, 0])


@in_each_mode
def test_a_failure_in_the_users_code_spoils_only_its_own_point(mode):
    model = with_mean(lambda mu: pm.Normal("y", Differentiable(5)(mu), observed=1.0), mode)
    x = np.linspace(-5, 5.1, 600)
    logp, grad = model.logp_and_grad(x[:, None])
    expected = np.where(x > 5, np.nan, stats.norm(0, 10).logpdf(x) + stats.norm(x).logpdf(1))
    assert logp == pytest.approx(expected, nan_ok=True)
    assert np.isnan(grad[:, 0]).tolist() == (x > 5).tolist()
    assert np.isnan(model.logp_and_grad(np.array([6.0]))[0])


@in_each_mode
def test_a_density_that_never_works_is_refused_with_the_users_error(mode):
    model = with_mean(lambda mu: pm.Normal("y", Differentiable(-np.inf)(mu), observed=1.0), mode)
    with pytest.raises(NoAnswerError, match="RuntimeError: the solver diverged"):
        model.logp_and_grad(model.start)


@pytest.mark.parametrize("count", [1, 20, 600])
def test_ctrl_c_inside_compiled_code_is_a_keyboard_interrupt(count):
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Normal("a") * np.linspace(-1, 1, 2000), observed=[1] * 2000)
    density = as_model(model)
    points = np.zeros((count, 1)) if count > 1 else np.zeros(1)
    density.logp_and_grad(points)

    def forever():
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        for _ in range(100_000 // count):
            density.logp_and_grad(points)

    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(5):
            with pytest.raises(KeyboardInterrupt):
                forever()
    finally:
        signal.signal(signal.SIGVTALRM, before)


def test_prior_draws_that_fail_are_left_out():
    with pm.Model() as vague:
        pm.Normal("b", 0, pm.InverseGamma("variance", 0.001, 0.001) ** 0.5, shape=2)
    with pm.Model() as truncated:
        rate = pm.math.exp(-abs(pm.Normal("a", 0, 3)))
        pm.Truncated("count", pm.Poisson.dist(rate), lower=1, max_n_steps=20)
    for model in (vague, truncated):
        points = as_model(model).prior_points(200, np.random.default_rng(0))
        assert len(points) < 200
        assert np.isfinite(points).all()
    assert len(as_model(vague).prior_points(200, np.random.default_rng(0))) > 20


def test_a_random_deterministic_is_left_out():
    model = with_mean(lambda mu: pm.Deterministic("next", pm.Normal.dist(mu)))
    assert list(model.layout.shapes) == ["mu"]
    assert (model.left_out, model.obstacle) == ({"next": "it is random"}, None)


def test_a_graph_that_pytensor_cannot_vectorise_is_done_point_by_point():
    with pm.Model() as model:
        pm.ZeroSumNormal("x", 2, shape=3)
    points = np.random.default_rng(0).normal(size=(5, 2))
    assert as_model(model).logp(points) == pytest.approx(stats.norm(0, 2).logpdf(points).sum(1))


@pytest.mark.slow
def test_a_frozen_model_is_a_model():
    with pm.Model() as model:
        mu = pm.Normal("mu", pm.Data("centre", 0.0), 1)
        pm.Normal("y", mu, observed=pm.Data("data", Y))
    frozen = freeze_model(model)
    draws = samplers.find("nutpie").prepare(frozen).sample(draws=1000, chains=4, seed=1)
    assert derive(frozen).marginal("mu").mean() == pytest.approx(Y.sum() / 21, abs=1e-6)
    assert check(draws, frozen, alpha=1e-6).verdict == "agree"
    assert as_model(frozen).data["centre"] == 0
    calibration = calibrate(frozen, simulations=20, seed=1, workers=0, progress=False, alpha=1e-6)
    assert calibration.verdict != "disagree"
    assert calibration.simulations == 20
    assert frozen["data"].get_value().tolist() == Y.tolist()
