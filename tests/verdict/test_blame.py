"""What is not the sampler's fault is not held against it."""

from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray
from scipy import stats

from bayestwin import check, derive, from_density, read_draws
from bayestwin.compare.draws.diagnosis import data
from bayestwin.compare.draws.references.derived import NoReference
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from bayestwin.models.backends import as_model
from bayestwin.sources import as_draws
from benchmarks import chains
from benchmarks.identities import alone

surely = partial(check, alpha=1e-6)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    x = rng.normal(size=30)
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 5), pm.Normal("b", 0, 5)
        mean = pm.Deterministic("mean", a + b * pm.Data("x", x) + pm.Data("offset", np.zeros(30)))
        pm.Normal("y", mean, pm.Data("sd", 1.0), observed=1 + 2 * x + rng.normal(size=30))
        return model, pm.sample(chains=4, cores=1, random_seed=1, quiet=True), x


@pytest.mark.parametrize(("rows", "how"), [(30, "30 of 30 values"), (7, "shaped (7,), not (30,)")])
@pytest.mark.slow
def test_data_that_were_set_after_sampling_are_named(fitted, rows, how, tmp_path):
    model, idata, x = fitted
    idata.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    pm.set_data({"x": np.linspace(-2, 2, rows)}, model=model)
    try:
        for draws in (idata, read_draws(tmp_path / "fit.nc"), as_draws(idata).to_datatree()):
            report = check(draws, model)
            assert (report.verdict, report.findings, report.final) == ("inconclusive", (), True)
            assert f"in x ({how}). Give" in report.problems[0]
    finally:
        pm.set_data({"x": x}, model=model)


@pytest.mark.slow
def test_the_draws_own_data_pass_and_other_observations_do_not(fitted):
    model, idata, _ = fitted
    exact = derive(model)
    assert surely(idata, exact).verdict == "agree"
    other = idata.copy(deep=True)
    other["observed_data"]["y"][3] += 1e-3
    assert "y (1 of 30 values)" in check(other, exact).problems[0]
    assert surely(other["posterior"], exact).verdict == "agree"


def test_an_index_that_counts_from_one_is_the_same_data():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a", shape=3)[pm.Data("group", [0, 2, 1])], observed=[1, 2, 3])
    model = as_model(model)
    assert data.difference(Draws({}, data={"group": np.array([1, 3, 2])}), model, None) is None
    assert "group" in data.difference(Draws({}, data={"group": np.array([1, 2, 3])}), model, None)


@pytest.mark.slow
def test_predictions_that_overwrote_the_draws_data_mislead_neither_way(fitted):
    model, idata, x = fitted
    idata = idata.copy(deep=True)
    pm.set_data({"x": np.linspace(-2, 2, 30)}, model=model)
    try:
        pm.sample_posterior_predictive(idata, model, extend_inferencedata=True, progressbar=False)
        report = check(idata, model)
    finally:
        pm.set_data({"x": x}, model=model)
    assert (report.verdict, report.findings) == ("inconclusive", ())
    assert "recorded another log density" in report.problems[0]
    assert surely(idata, model).verdict == "agree"


def test_an_angle_is_not_accused_at_its_seam(rng):
    def von_mises(x):
        return 30 * np.cos(x[..., 0] - 3), -30 * np.sin(x - 3)

    angle = alone(1, von_mises, bounds=[(-np.pi, np.pi)], periodic=[0], vectorised=True)
    for _ in range(5):
        report = surely(rng.vonmises(3, 30, (*chains.SIZE, 1)), angle)
        assert (report.findings, report.problems) == ((), ())
    assert surely(rng.vonmises(2.8, 30, (*chains.SIZE, 1)), angle).verdict == "disagree"


def test_pymcs_circular_mean_is_not_accused(rng):
    y = rng.vonmises(3, 2, 20)
    with pm.Model() as model:
        pm.VonMises("y", pm.VonMises("mu", 0, 0.5), 2, observed=y)
    z = 0.5 + 2 * np.exp(1j * y).sum()
    report = surely({"mu": rng.vonmises(np.angle(z), abs(z), chains.SIZE)}, model)
    assert report.verdict == "agree"


@pytest.mark.parametrize("bounds", [(0, None), (None, 0.5), (-1, 0.5)])
def test_the_identities_hold_at_a_known_wall_and_still_find_a_fault(rng, bounds):
    walled = alone(1, lambda x: (-(x[..., 0] ** 2) / 2, -x), bounds=[bounds], vectorised=True)
    low, high = walled.model.bounds[:, 0]
    report = surely(stats.truncnorm(low, high).rvs((*chains.SIZE, 1), rng), walled)
    assert (report.findings, report.problems) == ((), ())
    shifted = stats.truncnorm(low - 1, high - 1, loc=1).rvs((*chains.SIZE, 1), rng)
    assert any("too high" in finding.text for finding in surely(shifted, walled).findings)


def test_a_minibatch_is_inconclusive_and_named(rng):
    y = rng.normal(1, 1, 200)
    with pm.Model() as model:
        batch = pm.Minibatch(y, batch_size=50)
        pm.Normal("y", pm.Normal("mu", 0, 10), 1, observed=batch, total_size=200)
    report = check({"mu": rng.normal(y.mean(), 200**-0.5, chains.SIZE)}, model)
    assert (report.verdict, report.final) == ("inconclusive", True)
    assert "Minibatch" in report.problems[0]


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: NoReference(model, "")])
def test_a_density_that_raises_is_inconclusive_and_quoted(rng, wrap):
    def broken(x):
        raise RuntimeError("the solver is not licensed")

    report = check(rng.normal(size=(*chains.SIZE, 2)), wrap(from_density(broken, 2)))
    assert report.verdict == "inconclusive"
    assert "RuntimeError: the solver is not licensed" in report.problems[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: np.where(x > 2, np.nan, x),
        lambda x: np.where(x > 2, pd.NA, x),
        lambda x: np.ma.masked_greater(x, 2),
    ],
    ids=["NaN", "NA", "masked"],
)
def test_a_variable_that_is_not_judged_may_have_gaps(rng, spoil):
    exact = derive(from_density(lambda x: (-x @ x / 2, -x), names=["a", "b"]))
    draws = {"a": rng.normal(size=chains.SIZE), "b": spoil(rng.normal(size=chains.SIZE))}
    assert surely(draws, {"a": stats.norm()}).verdict == "agree"
    assert surely(draws, exact, exclude="b").verdict == "agree"
    try:
        assert "not finite" in check(draws, exact).problems[0]
    except InputError as error:
        assert "The draws of b" in str(error)  # noqa: PT017


def test_a_missing_flag_is_no_divergence():
    flags = xarray.Dataset({"diverging": (("chain", "draw"), [[0, 1, np.nan, 1]])})
    values = xarray.Dataset({"x": (("chain", "draw"), np.zeros((1, 4)))})
    tree = xarray.DataTree.from_dict({"posterior": values, "sample_stats": flags})
    assert as_draws(tree).divergences == 2
