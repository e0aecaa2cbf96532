import numpy as np
import pymc as pm
import pytest

from bayestwin import priors
from bayestwin.models import coin, normal, regression
from bayestwin.models.maximise import maximise

Y = np.random.RandomState(42).normal(5, 2, 1000)


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1e6, 1), (0, 1e-9)])
def test_the_mle_is_found_within_its_stated_error(shift, unit):
    y = shift + unit * Y
    optimum = maximise(normal.model(y, prior=priors.Flat()))
    assert optimum.converged
    for name, truth in (("mu", y.mean()), ("sigma", y.std())):
        assert abs(optimum.values[name] - truth) <= optimum.errors[name] < 1e-6 * unit


def test_a_plain_model_on_large_numbers_is_never_silently_wrong():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=1e6 + Y)
    optimum = maximise(model)
    assert abs(optimum.values["mu"] - (1e6 + Y).mean()) <= optimum.errors["mu"]
    assert optimum.converged == np.isfinite(optimum.errors["mu"])


def test_a_mode_on_the_boundary_is_reached():
    optimum = maximise(coin.model([1] * 9, prior=priors.Beta(1, 1)))
    assert optimum.converged
    assert 1 - optimum.values["theta"] <= optimum.errors["theta"] < 1e-9


@pytest.mark.parametrize(
    "build",
    [
        lambda: coin.model([], prior=priors.Beta(1, 1)),
        lambda: regression.model([1, 2, 3, 4], [3, 5, 7, 9], prior=priors.Flat()),
    ],
    ids=["level", "unbounded"],
)
def test_a_density_with_no_peak_is_a_failure(build):
    optimum = maximise(build())
    assert not optimum.converged
    assert "did not converge" in optimum.message
