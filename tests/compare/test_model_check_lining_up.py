"""Models as users write them: other names, other shapes and other free variables."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

from bayestwin import priors
from bayestwin.analytic import categorical, hierarchical, multivariate_normal, normal, regression
from bayestwin.compare.model.check import check_model
from tests.models import awkward

LINE = awkward.problems()["line"]
X, Y = LINE["X"], LINE["y"]
FLAT, JEFFREYS = (normal.posterior(Y, prior=p) for p in (priors.Flat(), priors.Jeffreys()))


def normal_model(noise, **options):
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu", **options), noise(), observed=Y)
    return model


def test_scalars_under_other_names():
    with pm.Model() as model:
        a, b = pm.Flat("a", initval=3.0), pm.Flat("b", shape=1)
        pm.Normal("y", a + b * X, pm.HalfFlat("noise"), observed=Y)
    exact = regression.posterior(X, Y, prior=priors.Flat())
    names = {"beta[0]": "a", "beta[1]": "b", "sigma": "noise"}
    assert check_model(model, exact, names=names).verdict == "agree"
    swapped = names | {"beta[0]": "b", "beta[1]": "a"}
    assert check_model(model, exact, names=swapped).verdict == "disagree"


def test_entries_of_a_vector_in_another_order():
    with pm.Model() as model:
        w = pm.Normal("w", 0.5, np.sqrt(2), shape=2)
        pm.Potential("fit", pm.logp(pm.Normal.dist(w[0] * X + w[1], 1.5), Y).sum())
    names = {"beta[0]": "w[1]", "beta[1]": "w[0]"}
    assert check_model(model, regression.posterior(**LINE), names=names).evidence_matches


@pytest.mark.parametrize(
    ("noise", "right", "wrong"),
    [
        (lambda: pm.HalfFlat("sigma"), FLAT, JEFFREYS),
        (lambda: pm.Deterministic("sigma", pt.exp(pm.Flat("log_sigma"))), JEFFREYS, FLAT),
    ],
    ids=["flat in sigma", "flat in its logarithm"],
)
def test_the_jacobian_tells_two_flat_priors_apart(noise, right, wrong):
    model = normal_model(noise)
    assert check_model(model, right).verdict == "agree"
    report = check_model(model, wrong)
    assert report.verdict == "disagree"
    assert "differ along sigma2 (" in report.message


def test_a_precision_and_a_non_centred_mean_give_the_evidence():
    with pm.Model() as model:
        sigma = pm.Deterministic("sigma", pm.Gamma("precision", 2, 3) ** -0.5)
        mu = pm.Deterministic("mu", 0.5 + 10 * sigma * pm.Normal("z"))
        pm.Normal("y", mu, sigma, observed=Y)
    assert check_model(model, normal.posterior(Y, prior=awkward.VAGUE)).evidence_matches


def test_non_centred_groups():
    effects, errors = np.array([12.0, -4.0, 7.0]), np.array([9.0, 11.0, 6.0])
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=3))
        pm.Normal("y", theta, errors, observed=effects)
    right, wrong = (
        hierarchical.posterior(effects, errors, prior=priors.NormalHalfCauchy(0, 5, scale))
        for scale in (5, 5.05)
    )
    assert check_model(model, right).evidence_matches
    assert "differ along tau (" in check_model(model, wrong).message


def test_a_simplex():
    rolls = [0, 2, 2, 1, 2]
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("theta", [2, 3, 0.5]), observed=rolls)
    right, wrong = (
        categorical.posterior(rolls, prior=priors.Dirichlet([2, 3, last]), categories=3)
        for last in (0.5, 0.505)
    )
    assert check_model(model, right).evidence_matches
    assert check_model(model, wrong).verdict == "disagree"


@pytest.mark.slow
def test_a_covariance_built_from_a_precision():
    rows = np.random.default_rng(0).normal(size=(8, 2))
    scale = np.array([[2.0, 0.5], [0.5, 3.0]])
    with pm.Model() as model:
        cov = pm.Deterministic(
            "cov", pt.linalg.inv(pm.Wishart("precision", 5, np.linalg.inv(scale)))
        )
        pm.MvNormal("y", pm.MvNormal("mu", np.zeros(2), cov / 2), cov, observed=rows)
    right, wrong = (
        multivariate_normal.posterior(rows, prior=priors.NormalInverseWishart(0, 2, df, scale))
        for df in (5, 5.05)
    )
    assert check_model(model, right).evidence_matches
    assert check_model(model, wrong).verdict == "disagree"


@pytest.mark.parametrize(
    ("noise", "options", "words"),
    [
        (lambda: pm.HalfFlat("noise"), {}, "no sigma2 (or sigma) in the model"),
        (lambda: pm.HalfFlat("sigma"), {"shape": len(Y)}, "has the shape (60,)"),
        (lambda: pm.Deterministic("sigma", abs(pm.Flat("signed"))), {}, "give the same parameters"),
    ],
)
def test_what_cannot_be_lined_up_is_inconclusive(noise, options, words):
    report = check_model(normal_model(noise, **options), FLAT)
    assert report.verdict == "inconclusive"
    assert words in report.message


def test_a_bound_behind_a_deterministic_is_found():
    model = normal_model(lambda: pm.Deterministic("sigma", pt.exp(pm.Uniform("log_sigma", 0, 2))))
    report = check_model(model, JEFFREYS)
    assert (report.verdict, "too narrow along sigma2" in report.message) == ("disagree", True)


@pytest.mark.parametrize(
    "extra", [lambda: pm.HalfNormal("extra"), lambda: pm.Bernoulli("extra", 0.5)]
)
@pytest.mark.parametrize(("weight", "verdict"), [(0, "agree"), (1, "disagree")])
@pytest.mark.slow
def test_a_variable_that_the_closed_form_lacks_is_integrated_out(extra, weight, verdict):
    report = check_model(normal_model(lambda: pm.HalfFlat("sigma") + weight * extra()), FLAT)
    assert report.verdict == verdict, report
    assert "Only the model has extra" in report.notes[-1]
