import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayestwin import from_density, priors
from bayestwin.analytic import coin, mixture_coin, normal, regression
from bayestwin.compare import compare
from bayestwin.compare.comparison.points import compare_evidence, compare_map, compare_mle
from bayestwin.models import coin as coin_twin
from bayestwin.models import mixture_coin as mixture_twin
from bayestwin.models import normal as normal_twin
from bayestwin.models import regression as regression_twin
from bayestwin.models.maximise import FARTHEST
from tests.models import awkward

FLIPS = [1] * 14 + [0] * 6
BETA = priors.Beta(alpha=2, beta=3)
PROBLEMS = awkward.problems()
Y = PROBLEMS["line"]["y"]
KNOWN = SimpleNamespace(log_mass_error=0.0, log_evidence=-13.8)


@pytest.mark.parametrize(
    "name", ["1e9 ± 1", "1e-9", "degree 10", "collinear", "dollars, small sigma"]
)
def test_the_map_agrees_on_awkward_data(name):
    exact, model = regression.posterior(**PROBLEMS[name]), regression_twin.model(**PROBLEMS[name])
    comparison = compare_map(exact, model)
    assert comparison.verdict == "agree", comparison
    assert comparison.rows[0].tolerance < FARTHEST * exact.marginal("beta[0]").std()
    assert ("mode in sigma)" in comparison.title) == (name == "1e-9")


def test_the_mle_agrees_on_longley(longley):
    data = longley
    comparison = compare_mle(
        regression.mle(**data), regression_twin.model(**data, prior=priors.Flat())
    )
    assert comparison.verdict == "agree", comparison


def test_the_unbiased_sigma_is_not_the_mle():
    estimate = normal.mle(Y)
    unbiased = replace(estimate, values={**estimate.values, "sigma": Y.std(ddof=1)})
    comparison = compare_mle(unbiased, normal_twin.model(Y, prior=priors.Flat()))
    assert comparison.verdict == "disagree"
    assert comparison.note.endswith("difference in sigma.")


@pytest.mark.parametrize("flip", [0, 1])
def test_an_mle_on_the_boundary_agrees(flip):
    flips = [flip] * 9
    assert (
        compare_mle(coin.mle(flips), coin_twin.model(flips, prior=priors.Beta(1, 1))).verdict
        == "agree"
    )


def test_a_map_with_the_jacobian_in_it_is_caught():
    with coin_twin.model(FLIPS, prior=BETA) as model:
        pm.Potential("jacobian", pm.math.log(model["theta"] * (1 - model["theta"])))
    comparison = compare_map(coin.posterior(FLIPS, prior=BETA), model)
    assert comparison.verdict == "disagree"
    assert comparison.rows[0].found == pytest.approx(16 / 25)  # the mean of Beta(16, 9)


def test_no_convergence_is_inconclusive_and_strict_json():
    with pm.Model() as model:
        pm.Potential("slope", 2 * pm.Flat("theta"))
    record = compare_map(coin.posterior(FLIPS, prior=BETA), model).to_dict()
    assert json.loads(json.dumps(record, allow_nan=False))["verdict"] == "inconclusive"
    assert record["rows"][0]["tolerance"] is None


def test_the_lower_of_two_peaks_is_not_a_disagreement():
    prior = priors.BetaMixture(weights=[0.5, 0.5], alphas=[10, 990], betas=[10, 10])
    comparison = compare_map(
        mixture_coin.posterior([], prior=prior), mixture_twin.model([], prior=prior)
    )
    assert comparison.verdict == "inconclusive"
    assert "more than one peak" in comparison.note


@pytest.mark.parametrize(
    ("flips", "prior", "words"),
    [([], priors.Beta(1, 1), "no mode"), ([1, 1], priors.Beta(0.5, 0.5), "without bound")],
)
def test_a_mode_that_cannot_be_found_has_no_verdict(flips, prior, words):
    comparison = compare_map(
        coin.posterior(flips, prior=prior), coin_twin.model(flips, prior=prior)
    )
    assert comparison.verdict is None
    assert words in comparison.note


def test_a_mode_in_other_variables_has_no_verdict():
    with pm.Model() as model:
        pm.Deterministic("theta", pm.math.sigmoid(pm.Normal("logit")))
    comparison = compare_map(coin.posterior(FLIPS, prior=BETA), model)
    assert comparison.verdict is None
    assert "logit" in comparison.note


@pytest.mark.parametrize("chains", [4, 16])
@pytest.mark.parametrize("shape", [0.5, 3, 200])
def test_false_alarms_on_the_evidence_stay_within_alpha(chains, shape):
    """A Gamma of mean 1 is an unbiased estimate whose logarithm is biased and skewed."""
    runs, alpha = 2000, 0.02
    errors = np.log(np.random.default_rng(0).gamma(shape, 1 / shape, (runs, chains)))
    verdicts = [compare_evidence(KNOWN, KNOWN.log_evidence + e, alpha).verdict for e in errors]
    assert verdicts.count("disagree") <= stats.binom.ppf(0.9999, runs, alpha)


def test_the_evidence_is_judged_by_what_the_chains_can_show():
    scatter = KNOWN.log_evidence + np.array([-0.05, 0.02, 0.06, -0.01])
    assert compare_evidence(KNOWN, scatter).verdict == "agree"
    assert compare_evidence(KNOWN, scatter + 1).verdict == "disagree"
    for estimates in ([-13.0, -14.5, -13.6, -14.1], [-13.8], [-13.8, np.nan], [-13.7] * 4, []):
        assert compare_evidence(KNOWN, estimates).verdict == "inconclusive"
    assert compare_evidence(SimpleNamespace(log_evidence=None), scatter).verdict is None


@pytest.mark.parametrize("heads", [4, 6])
def test_the_optimiser_is_restarted_until_it_finds_the_higher_of_two_peaks(heads):
    flips = [1] * heads + [0] * (10 - heads)
    prior = priors.BetaMixture(weights=[0.5, 0.5], alphas=[105, 195], betas=[195, 105])
    exact, model = (
        mixture_coin.posterior(flips, prior=prior),
        mixture_twin.model(flips, prior=prior),
    )
    assert compare_map(exact, model).verdict == "agree"


@pytest.mark.parametrize(("normalised", "culprit"), [(False, None), (True, "evidence")])
def test_a_density_is_blamed_for_a_constant_only_if_it_claims_to_have_them_all(normalised, culprit):
    exact = normal.posterior([1.0], prior=priors.Normal(0, sd=1), sigma=1)
    model = from_density(
        lambda x: (-((x[0] - 0.5) ** 2), 1 - 2 * x), names=["mu"], normalised=normalised
    )
    assert compare(model, exact, alpha=1e-6, seed=1).culprit == culprit
