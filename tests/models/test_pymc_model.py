import os
import pickle
import subprocess
import sys

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytest
import xarray as xr
from scipy import special, stats

from bayestwin.models.backends import as_model
from bayestwin.models.backends.pymc.model import PYTHON, PyMCModel

Y = np.array([0.3, 2.1, -0.4])


@pytest.fixture(autouse=True)
def _without_compiling():
    with pytensor.config.change_flags(mode=PYTHON):
        yield


def plain():
    with pm.Model() as model:
        scale = pm.Gamma("scale", 2, 3)
        mean = pm.Normal("mean", 0, 2, shape=3)
        pm.Deterministic("twice", 2 * mean)
        pm.Normal("y", mean, scale, observed=pm.Data("data", Y))
    return model


def with_dims():
    with pm.Model(coords={"group": list("abc")}) as model:
        scale = pmd.Gamma("scale", 2, 3)
        mean = pmd.Normal("mean", 0, 2, dims="group")
        pmd.Deterministic("twice", 2 * mean)
        pmd.Normal("y", mean, scale, observed=pmd.Data("data", xr.DataArray(Y, dims="group")))
    return model


def by_scipy(x):
    scale = np.exp(x[0])
    prior = stats.gamma(2, scale=1 / 3).logpdf(scale) + stats.norm(0, 2).logpdf(x[1:]).sum()
    return prior + stats.norm(x[1:], scale).logpdf(Y).sum()


@pytest.mark.parametrize("build", [plain, with_dims])
def test_the_density_and_its_gradient_with_and_without_the_jacobian(build):
    density, x = as_model(build()), np.array([0.4, -1, 0.5, 2])
    slope = np.array([(by_scipy(x + h) - by_scipy(x - h)) / 2e-6 for h in 1e-6 * np.eye(4)])
    for jacobian in (False, True):
        value, gradient = density.logp_and_grad(x, jacobian)
        assert value == pytest.approx(by_scipy(x) + jacobian * x[0])
        assert gradient == pytest.approx(slope + jacobian * np.eye(4)[0], rel=1e-6)
    points = np.random.default_rng(0).normal(size=(2, 5, 4))
    values = density.constrain(points)
    assert values["scale"] == pytest.approx(np.exp(points[..., 0]))
    assert values["twice"] == pytest.approx(2 * points[..., 1:])
    assert density.unconstrain(values) == pytest.approx(points)


def test_simplexes_moving_bounds_counts_and_constants():
    with pm.Model() as model:
        pm.Dirichlet("shares", [1, 2, 3])
        top = pm.HalfNormal("top")
        pm.Uniform("below", 0, top)
        pm.Poisson("count", top)
        pm.Deterministic("constant", 2 * pm.Data("data", Y))
    density = as_model(model)
    points = np.array([[0.1, -0.3, 0.5, 1.2, 4], [1, 2, -1, 0, 0]])
    values = density.constrain(points)
    assert density.discrete.tolist() == [False] * 4 + [True]
    assert values["below"] == pytest.approx(np.exp(points[:, 2]) * special.expit(points[:, 3]))
    assert values["constant"].tolist() == [(2 * Y).tolist()] * 2
    assert density.unconstrain(values) == pytest.approx(points)
    assert density.logp_and_grad(points[0])[1][-1] == 0


def test_constants_in_single_precision_cost_no_digits():
    with pm.Model() as model:
        pm.Potential("term", pm.Flat("x") + pytensor.tensor.gammaln(np.float32(4.5)))
    value, _ = as_model(model).logp_and_grad(np.zeros(1))
    assert value == pytest.approx(special.gammaln(4.5), abs=1e-14)


def test_a_point_with_an_impossible_parameter_spoils_no_other():
    with pm.Model() as model:
        pm.Normal("y", 0, pm.Normal("scale", 1, 2), observed=0.3)
    found = PyMCModel(model, mode=PYTHON).logp(np.array([[2.0], [-1.0]]))
    assert found == pytest.approx(
        [stats.norm(1, 2).logpdf(2) + stats.norm(0, 2).logpdf(0.3), -np.inf]
    )


@pytest.mark.slow
def test_a_damaged_compile_cache_is_rebuilt(tmp_path):
    script = """
import pymc as pm
from bayestwin.models.backends.pymc.model import PYTHON
from bayestwin.models.backends import as_model
with pm.Model() as model:
    pm.Normal("x")
density = as_model(model)
print(round(float(density.logp_and_grad(density.start + 1)[0]), 4))
"""
    environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}
    for _ in range(2):
        printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
        assert float(printed) == round(stats.norm.logpdf(1), 4)
        indexes = list(tmp_path.rglob("*.nbi"))
        assert indexes
        for index in indexes:
            index.write_bytes(b"")


@pytest.mark.slow
def test_a_compile_cache_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}/file/cache"}
    script = "from bayestwin.app.cli.main import run; run()"
    done = subprocess.run(
        [sys.executable, "-c", script, "compare", "coin"],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, f"{tmp_path}/file/cache" in done.stderr) == (2, True), done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("build", [plain, with_dims])
def test_it_keeps_its_data_and_survives_pickling(build):
    model, x = build(), np.array([0.4, -1, 0.5, 2])
    density = as_model(model)
    pm.set_data({"data": Y + 5}, model=model)
    for each in (density, pickle.loads(pickle.dumps(density))):
        assert each.logp(x, jacobian=False) == pytest.approx(by_scipy(x))
        assert each.logp_and_grad(x, jacobian=False)[0] == pytest.approx(by_scipy(x))
        assert each.data["y"].tolist() == each.data["data"].tolist() == Y.tolist()
        terms = each.terms(x)
        assert terms["y"] == pytest.approx(stats.norm(x[1:], np.exp(x[0])).logpdf(Y).sum())
        assert sum(terms.values()) == pytest.approx(by_scipy(x))
        assert each.prior_points(5, np.random.default_rng(0)).shape == (5, 4)


def test_the_bounds_of_each_entry():
    with pm.Model() as model:
        pm.DiscreteUniform("day", 3, pm.Data("last", 40))
        pm.Categorical("kind", pm.Dirichlet("probs", [1, 1, 1]))
        pm.Binomial("some", [4, 7], 0.5)
        pm.Binomial("of_unknown", pm.Poisson("total", 3), 0.5)
        pm.Truncated("few", pm.Poisson.dist(3), lower=1, upper=9)
        pm.Beta("share", 2, 2, default_transform=None)
        pm.Uniform("within", -2, 5, default_transform=None)
        pm.VonMises("angle", 0, 1)
    density, inf = as_model(model), np.inf
    assert dict(zip(density.coordinates, density.bounds.T.tolist(), strict=True)) == {
        "day": [3, 40],
        "probs[0]": [-inf, inf],
        "probs[1]": [-inf, inf],
        "kind": [0, 2],
        "some[0]": [0, 4],
        "some[1]": [0, 7],
        "total": [0, inf],
        "of_unknown": [0, inf],
        "few": [1, 9],
        "share": [0, 1],
        "within": [-2, 5],
        "angle": [-np.pi, np.pi],
    }
    assert density.listed(np.flatnonzero(density.periodic)) == "angle"


def test_a_variable_that_cannot_be_drawn_stays_at_its_start():
    with pm.Model() as model:
        pm.Normal("near", pm.Flat("centre", initval=50), 2)
    centre, near = as_model(model).prior_points(200, np.random.default_rng(0)).T
    assert set(centre) == {50}
    assert stats.kstest(near, stats.norm(50, 2).cdf).pvalue > 1e-6


def test_a_logistic_likelihood_keeps_its_digits_far_out():
    """Its sigmoids and softpluses are made from one exponential."""
    with pm.Model() as model:
        pm.Binomial("y", 5, logit_p=pm.Flat("x"), observed=2)
    x = np.array([-800, -40, -1e-3, 0, 0.7, 40, 800])
    logp, grad = PyMCModel(model).logp_and_grad(x[:, None])
    expected = np.log(10) + 2 * special.log_expit(x) + 3 * special.log_expit(-x)
    np.testing.assert_allclose(logp, expected, rtol=1e-13)
    np.testing.assert_allclose(grad[:, 0], 2 - 5 * special.expit(x), rtol=1e-13)
