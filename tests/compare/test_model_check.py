import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from scipy import special

from bayestwin import priors
from bayestwin.analytic import coin, normal, regression
from bayestwin.compare.model.check import check_model
from bayestwin.errors import InputError
from bayestwin.models import coin as coin_twin
from bayestwin.models import normal as normal_twin
from bayestwin.models import regression as regression_twin
from tests.models import awkward

FLIPS = [1] * 14 + [0] * 6
BETA = priors.Beta(alpha=2, beta=3)
PROBLEMS = awkward.problems()
X, Y = PROBLEMS["line"]["X"], PROBLEMS["line"]["y"]
NIG = awkward.VAGUE


def assert_same_model(report, exact):
    assert report.verdict == "agree", report
    assert report.evidence_matches is (None if exact.log_evidence is None else True), report


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.slow
def test_a_correct_regression_passes_on_awkward_data(name):
    exact = regression.posterior(**PROBLEMS[name])
    assert_same_model(check_model(regression_twin.model(**PROBLEMS[name]), exact), exact)


@pytest.mark.parametrize("prior", [priors.Flat(), NIG])
def test_longley_passes_and_a_lost_row_does_not(longley, prior):
    data = longley
    model, exact = (
        regression_twin.model(**data, prior=prior),
        regression.posterior(**data, prior=prior),
    )
    assert_same_model(check_model(model, exact), exact)
    shorter = regression.posterior(data["X"][1:], data["y"][1:], prior=prior)
    assert check_model(model, shorter).verdict == "disagree"


@pytest.mark.parametrize(
    ("flips", "prior"),
    [
        ([1] * 9, priors.Beta(0.5, 0.5)),
        ([], priors.Beta(1e6, 2e6)),
        ([], priors.Beta(0.001, 0.001)),
        ([1, 0], priors.TruncatedNormal(3, 0.05)),
    ],
)
def test_a_correct_coin_passes_at_the_extremes(flips, prior):
    exact = coin.posterior(flips, prior=prior)
    assert_same_model(check_model(coin_twin.model(flips, prior=prior), exact), exact)


@pytest.mark.parametrize(
    ("twin", "family", "arguments", "prior"),
    [
        (coin_twin, coin, {"flips": FLIPS}, BETA),
        (coin_twin, coin, {"flips": FLIPS}, priors.TruncatedNormal(0.5, 0.1)),
        (normal_twin, normal, {"y": Y}, NIG),
        (normal_twin, normal, {"y": Y, "sigma": 1.5}, priors.Normal(0.5, cov=2)),
        (regression_twin, regression, {"X": X, "y": Y}, NIG),
    ],
)
@pytest.mark.slow
def test_one_percent_in_any_prior_parameter_is_caught(twin, family, arguments, prior):
    model = twin.model(**arguments, prior=prior)
    assert check_model(model, family.posterior(**arguments, prior=prior)).evidence_matches
    for field, value in vars(prior).items():
        if value is None:
            continue
        other = family.posterior(**arguments, prior=replace(prior, **{field: 1.01 * value}))
        assert check_model(model, other).verdict == "disagree", field


def test_one_row_lost_from_many_is_caught():
    y = np.random.default_rng(0).normal(1e6, 2, 20_000)
    model = normal_twin.model(y, prior=priors.Jeffreys())
    assert check_model(model, normal.posterior(y, prior=priors.Jeffreys())).verdict == "agree"
    assert (
        check_model(model, normal.posterior(y[1:], prior=priors.Jeffreys())).verdict == "disagree"
    )


@pytest.mark.parametrize(
    ("mean", "sd", "words"),
    [
        ([0, 0.3], [2, 2], "beta[1] (mostly its location)"),
        ([0, 0], [3, 2], "beta[0] (mostly its spread)"),
    ],
)
def test_the_message_names_the_parameter_and_the_kind_of_difference(mean, sd, words):
    exact = regression.posterior(X[:0], Y[:0], prior=priors.Normal(0, cov=4), sigma=1.5)
    with pm.Model() as model:
        pm.Normal("beta", mean, sd)
    assert f"differ along {words}." in check_model(model, exact).message


def test_a_binomial_has_the_right_posterior_and_an_offset():
    with pm.Model() as model:
        pm.Binomial("heads", 20, pm.Beta("theta", 2, 3), observed=14)
    report = check_model(model, coin.posterior(FLIPS, prior=BETA))
    assert (report.verdict, report.evidence_matches) == ("agree", False)
    assert report.offset == pytest.approx(np.log(special.comb(20, 14)), abs=1e-12)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["offset"] == report.offset
    assert "off by a constant" in str(report)


@pytest.mark.parametrize(
    "theta",
    [
        lambda: pm.Uniform("theta", 0.3, 1),
        lambda: pm.Uniform(
            "theta", 0, 1, default_transform=pm.distributions.transforms.Interval(0.3, 1)
        ),
    ],
    ids=["by its prior", "by its transform"],
)
def test_a_narrower_support_is_caught(theta):
    with pm.Model() as model:
        pm.Bernoulli("y", theta(), observed=FLIPS)
    report = check_model(model, coin.posterior(FLIPS, prior=priors.Beta(1, 1)))
    assert report.verdict == "disagree"
    assert "too narrow along theta" in report.message


@pytest.mark.parametrize(
    "theta",
    [
        lambda: pm.Normal("theta", 0.5, 0.3),
        lambda: pm.Deterministic("theta", 0.5 + 0.3 * pm.Normal("z")),
    ],
    ids=["free", "derived"],
)
def test_a_wider_support_is_caught(theta):
    with pm.Model() as model:
        theta()
    report = check_model(model, coin.posterior([], prior=priors.TruncatedNormal(0.5, 0.3)))
    assert report.verdict == "disagree"
    assert re.search("allows theta beyond [01];", report.message)


def test_rounding_too_coarse_to_see_anything_is_inconclusive():
    y = 1e14 + Y
    model, exact = (
        normal_twin.model(y, prior=priors.Flat()),
        normal.posterior(y, prior=priors.Flat()),
    )
    report = check_model(model, exact)
    assert report.verdict == "inconclusive"
    assert "Rounding" in report.message


def test_bad_arguments_are_refused():
    model, exact = coin_twin.model(FLIPS, prior=BETA), coin.posterior(FLIPS, prior=BETA)
    with pytest.raises(InputError, match="not CoinPosterior"):
        check_model(exact, model)
    with pytest.raises(InputError, match="exact posterior"):
        check_model(model, exact.predictive())
    with pytest.raises(InputError, match="'p' is not one of the reference's"):
        check_model(model, exact, names={"p": "theta"})


def test_importing_the_checks_does_not_import_pymc():
    code = (
        "import sys, bayestwin.compare.model.check, bayestwin.compare.comparison.points;"
        "sys.exit('pymc' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
