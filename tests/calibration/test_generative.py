"""Models as their authors write them can be simulated, and take the simulated data."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytest
from scipy import stats

from bayestwin.models.backends.pymc.generative import GenerativeModel

Y = np.array([0.3, -1.2, 2.0])


def plain():
    pm.Normal("y", pm.Normal("mu"), 2, observed=Y)


def in_data():
    data = pm.Data("data", Y)
    pm.Normal("y", pm.Normal("mu", initval=0.5), 2, observed=data, shape=data.shape)


def transformed_data():
    pm.Normal("y", pm.Normal("mu"), 2, observed=pm.math.log(pm.Data("data", np.exp(Y))))


def with_dims():
    pm.modelcontext(None).add_coord("row", range(3))
    pmd.Normal("y", pmd.Normal("mu"), 2, observed=pmd.Data("data", Y, dims="row"), dims="row")


def generative(declare):
    with pm.Model() as model:
        declare()
    return model, GenerativeModel(model)


def log_likelihood(copy, **values):
    return copy.density.terms(copy.density.unconstrain(values))["y"]


@pytest.mark.parametrize("declare", [plain, in_data, transformed_data, with_dims])
def test_simulated_data_replace_the_observations_of_a_copy(declare):
    model, copy = generative(declare)
    truth = copy.draw(np.random.default_rng(1))
    copy.observe(truth)
    assert log_likelihood(copy, mu=0.7) == pytest.approx(
        stats.norm(0.7, 2).logpdf(truth["y"]).sum()
    )
    assert model.rvs_to_values[model["y"]].eval(mode="FAST_COMPILE") == pytest.approx(Y)
    assert copy.draw(np.random.default_rng(1))["y"] == pytest.approx(truth["y"])
    assert copy.replicate({"mu": 100.0}, np.random.default_rng(2))["y"].min() > 80
    if declare in (in_data, with_dims):
        assert copy.model["data"].get_value() == pytest.approx(truth["y"])


def test_data_that_are_also_a_predictor_stay_as_they_are():
    def lagged():
        data = pm.Data("data", Y)
        pm.Normal("y", pm.Normal("mu") * pm.math.concatenate([[0], data[:-1]]), 1, observed=data)

    copy = generative(lagged)[1]
    copy.observe({"y": np.ones(3)})
    assert log_likelihood(copy, mu=2.0) == pytest.approx(stats.norm([0, 0.6, -2.4]).logpdf(1).sum())


def test_missing_values_are_simulated_as_parameters():
    with pytest.warns(pm.exceptions.ImputationWarning):
        copy = generative(lambda: pm.Normal("y", pm.Normal("mu"), observed=[1, np.nan, 2.0]))[1]
    truth = copy.draw(np.random.default_rng(1))
    assert {k: v.shape for k, v in truth.items()} == {
        "mu": (),
        "y_unobserved": (1,),
        "y_observed": (2,),
    }


def test_an_ordered_prior_is_drawn_as_its_density_has_it():
    def ordered():
        cuts = pm.Normal("cuts", [0, 1], 1, transform=pm.distributions.transforms.ordered)
        pm.Normal("y", cuts, observed=[0, 1])

    copy, rng = generative(ordered)[1], np.random.default_rng(1)
    gaps = [np.diff(copy.draw(rng)["cuts"])[0] for _ in range(400)]
    assert stats.kstest(gaps, stats.truncnorm(-(0.5**0.5), np.inf, 1, 2**0.5).cdf).pvalue > 1e-4


@pytest.mark.parametrize("keyword", ["transform", "default_transform"])
@pytest.mark.parametrize(
    ("family", "arguments", "exact"),
    [
        (pm.Uniform, {"lower": 0, "upper": 10}, stats.uniform(2, 3)),
        (pm.TruncatedNormal, {"mu": 2, "sigma": 3, "lower": 0}, stats.truncnorm(0, 1, 2, 3)),
    ],
)
@pytest.mark.slow
def test_an_interval_of_the_authors_own_cuts_the_prior(family, arguments, exact, keyword):
    def bounded():
        bounds = {"default_transform": None, keyword: pm.distributions.transforms.Interval(2, 5)}
        pm.Normal("y", family("p", **arguments, **bounds, initval=3), observed=3.0)

    copy, rng = generative(bounded)[1], np.random.default_rng(1)
    assert stats.kstest([copy.draw(rng)["p"] for _ in range(200)], exact.cdf).pvalue > 1e-4


def test_data_that_cannot_be_drawn_are_not_drawn_again_until_they_can():
    def overflowing():
        cuts = pm.Normal(
            "cuts", shape=2, transform=pm.distributions.transforms.ordered, initval=[0, 1]
        )
        pm.Poisson("y", pm.math.switch(cuts[1] > 0, 1e30, 1), observed=1)

    copy, rng, failures = generative(overflowing)[1], np.random.default_rng(1), 0
    for _ in range(100):
        try:
            copy.draw(rng)
        except ValueError:
            failures += 1
    assert stats.binomtest(failures, 100, 0.75).pvalue > 1e-4  # the larger of two is above 0


def test_a_fraction_is_not_cut_to_a_count():
    copy = generative(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[0, 1]))[1]
    with pytest.raises(ValueError, match="whole numbers"):
        copy.observe({"y": np.array([0.9, 1])})
