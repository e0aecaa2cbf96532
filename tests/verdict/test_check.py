"""What `check` says of particular draws. Where chance could matter, alpha is 1e-6."""

import json
import re
import subprocess
import sys
from functools import partial

import arviz_stats as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from bayestwin import priors
from bayestwin.analytic import coin, normal, regression
from bayestwin.compare import check
from bayestwin.compare.draws.statistics.marginal import SHARES
from bayestwin.compare.draws.summary import Summary
from bayestwin.draws import Draws
from bayestwin.errors import InputError
from benchmarks import chains

surely = partial(check, alpha=1e-6)
EXACT = chains.correlated_regression()
STANDARD = {"x": stats.norm()}


@pytest.fixture
def generator():
    return np.random.default_rng(0)


@pytest.fixture
def draws(generator):
    return EXACT.sample((4, 1000), generator)


def test_the_shares_of_alpha_add_up_to_one():
    assert sum(SHARES.values()) == pytest.approx(1)


def test_only_agreement_is_true(draws):
    assert surely(draws, EXACT)
    assert not surely(chains.changed(draws, EXACT, lambda z: z + 1), EXACT)
    assert not surely({name: each[:, :60] for name, each in draws.items()}, EXACT)


@pytest.mark.parametrize(
    ("change", "pattern", "size"),
    [
        (lambda z: z * 0.7, r"beta\[0\]: spread (\d+)% too small \(± [\d.]+%\)", 30),
        (lambda z: z * 1.3, r"beta\[0\]: spread (\d+)% too large", 30),
        (lambda z: z - 35, r"beta\[0\]: location ([\d.]+) sd too low", 35),
    ],
)
def test_findings_give_the_error_in_words(draws, change, pattern, size):
    report = surely(chains.changed(draws, EXACT, change), EXACT)
    assert report.verdict == "disagree"
    assert float(re.search(pattern, str(report))[1]) == pytest.approx(size, abs=7)


@pytest.mark.parametrize("only", [None, "beta"])
def test_lost_dependence_is_named(draws, generator, only):
    lost = chains.changed(draws, EXACT, partial(chains.shuffled, generator=generator))
    (finding,) = surely(lost, EXACT, only=only).findings
    assert (finding.subject, finding.aspect) == (("beta[0]", "beta[1]"), "dependence")


@pytest.mark.parametrize("only", [None, "beta"])
def test_a_fault_in_only_some_chains_does_not_agree(draws, generator, only):
    draws["beta"][:2, :, 0] = chains.shuffled(draws["beta"][:2, :, 0], generator)
    assert surely(draws, EXACT, only=only).verdict != "agree"


def stuck(x):
    return np.vstack([x[:3], np.zeros(1000)])


def with_value(value, x, place=700):
    x[2, place] = value
    return x


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (stuck, "stuck"),
        (np.zeros_like, "stuck"),
        (np.ones_like, "stuck"),
        (lambda x: x[[0, 0, 0, 0]], "share a seed"),
        (lambda x: x[[0, 1, 2, 0]] + 1e-9 * np.arange(4)[:, None], "share a seed"),
        (lambda x: np.vstack([x[:2], -x[:2]]), "share a seed"),
        (lambda x: np.tile(x[:1], 4), "again and again"),
        (lambda x: np.vstack([x[:2], x[:2, ::-1]]), "again and again"),
        (lambda x: np.random.default_rng(1).choice(x[0], (4, 1000)), "again and again"),
        (lambda x: x[:, :10], "too short"),
        (lambda x: x.T, r"shaped \(draw, chain\)"),
        (partial(with_value, np.nan), "not finite"),
        (partial(with_value, np.inf), "not finite"),
        (partial(with_value, 9.0, place=0), "warm-up"),
    ],
)
def test_unhealthy_chains_are_inconclusive(generator, spoil, words):
    report = surely({"x": spoil(generator.normal(size=(4, 1000)))}, STANDARD)
    assert report.verdict == "inconclusive"
    assert re.search(words, report.problems[0])
    json.dumps(report.to_dict(), allow_nan=False)
    assert "INCONCLUSIVE" in str(report)


def test_a_stuck_count_does_not_agree():
    predictive = coin.posterior([1, 1, 0], prior=priors.Beta(2, 3)).predictive(10)
    assert check({"y": np.full((4, 1000), 5)}, predictive).verdict != "agree"


def test_one_wild_draw_disagrees(generator):
    (finding,) = check({"x": with_value(1e3, generator.normal(size=(4, 1000)))}, STANDARD).findings
    assert finding.aspect == "outliers"


def test_draws_on_a_boundary_are_outliers_unless_rounding_explains_them(generator):
    steep, central = stats.beta(21, 1), stats.beta(16, 9)
    rounded = np.round(steep.rvs((4, 1000), random_state=generator), 4)
    assert surely({"x": with_value(1.0, rounded)}, {"x": steep}).verdict == "agree"
    clipped = with_value(1.0, central.rvs((4, 1000), random_state=generator))
    assert surely({"x": clipped}, {"x": central}).verdict == "disagree"


def test_impossible_values_disagree(draws, generator):
    sigma = np.sqrt(draws.pop("sigma2"))
    assert surely(draws | {"sigma": sigma}, EXACT).verdict == "agree"
    assert surely(draws | {"sigma": -sigma}, EXACT).findings[0].aspect == "support"
    halves = generator.poisson(3, (4, 1000)) + 0.5
    assert surely({"n": halves}, {"n": stats.poisson(3)}).findings[0].aspect == "support"


@pytest.mark.parametrize("digits", [3, 4, 6])
def test_rounded_draws_are_not_taken_for_copies(generator, digits):
    law = stats.beta(16, 9)
    rounded = np.round(law.rvs((4, 1000), random_state=generator), digits)
    assert surely({"theta": rounded}, {"theta": law}).verdict == "agree"


def test_a_slow_sampler_is_inconclusive_and_the_advised_length_does(generator):
    report = surely(chains.correct(EXACT, generator, 0.95), EXACT)
    assert report.verdict == "inconclusive"
    longer = chains.correct(EXACT, generator, 0.95, (4, 2 * report.draws_needed))
    assert surely(longer, EXACT).verdict == "agree"


def test_the_resolution_can_be_set(draws):
    assert surely(draws, EXACT, resolution=0.02).verdict == "inconclusive"


def test_one_chain_and_no_variance(generator):
    law = {"x": stats.cauchy()}
    x = generator.standard_cauchy((1, 20_000))
    assert surely({"x": x}, law).verdict == "agree"
    assert surely({"x": x + 0.5}, law).findings[0].aspect == "location"


@pytest.mark.parametrize(("centre", "unit"), [(0, 1e-9), (1e9, 1), (0, 1e12)])
def test_units_do_not_matter(generator, centre, unit):
    exact = normal.posterior(generator.normal(centre, unit, 20), prior=priors.Jeffreys())
    draws = exact.sample((4, 1000), generator)
    report = surely(draws, exact)
    assert report.verdict == "agree"
    mu = report.parameters[0]
    assert mu.sampled.mcse_mean == pytest.approx(mu.exact.sd / np.sqrt(4000), rel=0.25)
    assert surely(chains.changed(draws, exact, lambda z: z + 0.3), exact).verdict == "disagree"


def test_particles_that_share_a_chain_effect_are_not_called_wrong(generator):
    def run():
        x = generator.normal(0, 0.1, (8, 1)) + generator.normal(0, np.sqrt(0.99), (8, 1000))
        return check(Draws({"x": x}, particles=True), STANDARD, alpha=0.01).verdict

    assert sum(run() == "disagree" for _ in range(200)) <= stats.binom.isf(1e-6, 200, 0.01)


def test_arviz_data_gives_each_group_and_the_divergences(draws, generator):
    predictive = EXACT.predictive([2.0, 3.0])
    tree = xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(
                {
                    "beta": (("k", "draw", "chain"), draws["beta"].T),
                    "sigma2": (("chain", "draw"), draws["sigma2"]),
                }
            ),
            "posterior_predictive": xr.Dataset(
                {"y": (("chain", "draw", "row"), predictive.sample((4, 1000), generator)["y"])}
            ),
            "sample_stats": xr.Dataset({"diverging": (("chain", "draw"), np.eye(4, 1000) > 0)}),
        }
    )
    assert surely(tree, predictive).verdict == "agree"
    report = surely(tree, EXACT)
    assert (report.verdict, report.divergences) == ("agree", 4)
    assert "4 divergences" in str(report)


def test_names_are_mapped_by_variable_or_by_scalar(draws):
    beta, noise = draws["beta"], np.sqrt(draws["sigma2"])
    assert surely({"w": beta, "s": noise}, EXACT, names={"beta": "w", "sigma": "s"})
    apart = {"a": beta[..., 0], "b": beta[..., 1:], "sigma": noise}
    assert surely(apart, EXACT, names={"beta[0]": "a", "beta[1]": "b[0]"})
    assert not surely(apart, EXACT, names={"beta[0]": "b", "beta[1]": "a"})


def test_scipy_distributions_are_references(generator):
    joint = stats.multivariate_normal([1, 2], [[2, 1.5], [1.5, 3]])
    x = joint.rvs((4, 1000), random_state=generator)
    marginals = {"x": stats.norm([1, 2], scale=np.sqrt([2, 3]))}
    assert surely({"x": x}, {"x": joint})
    x[..., 0] = chains.shuffled(x[..., 0], generator)
    assert surely({"x": x}, {"x": joint}).verdict == "disagree"
    assert "Dependence was not tested" in str(surely({"x": x}, marginals))


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda d: {"beta": d["beta"]}, {}, r"no sigma2 \(or sigma\)"),
        (lambda d: d | {"beta": d["beta"][..., 0]}, {}, r"beta has the shape \(2,\)"),
        (lambda d: d | {"sigma2": d["sigma2"][0]}, {}, "add an axis"),
        (lambda d: d | {"sigma2": d["sigma2"][:2]}, {}, r"sigma2 has \(2, 1000\)"),
        (lambda d: d | {"sigma2": [[1.0], [1.0, 2.0]]}, {}, "differ in length"),
        (lambda d: d | {"beta[2]": d["sigma2"]}, {}, "count from 1"),
        (lambda d: d["beta"], {}, "mapping from names"),
        (dict, {"only": ["gamma"]}, "must name some of"),
        (dict, {"only": []}, "must name some of"),
        (dict, {"names": {"w": "beta"}}, "our name to yours"),
        (dict, {"alpha": 1}, "between 0 and 1"),
    ],
)
def test_what_cannot_be_lined_up_says_what_was_expected(draws, spoil, options, message):
    with pytest.raises(InputError, match=message):
        check(spoil(draws), EXACT, **options)


@pytest.mark.parametrize("reference", [{}, {"x": stats.norm}, {"x": stats.norm(0, -1)}, 3])
def test_a_reference_that_is_none_is_refused(generator, reference):
    with pytest.raises(InputError):
        check({"x": generator.normal(size=(4, 100))}, reference)


def test_stan_agrees_under_the_flat_prior(reference_data):
    survey = pd.read_csv(reference_data / "earnings.csv")
    stan = pd.read_csv(reference_data / "earnings_stan_draws.csv")
    draws = {name: stan[name].to_numpy().reshape(10, 1000) for name in stan.columns[2:]}
    flat = partial(regression.posterior, prior=priors.Flat())
    assert check(draws, flat(survey[["height"]], survey["earn"])).verdict == "agree"
    assert check(draws, flat(survey[["height"]], 1.01 * survey["earn"])).verdict == "disagree"


def test_checking_arrays_does_not_import_pymc():
    script = """
import sys, numpy, scipy.stats
from bayestwin.compare import assert_agrees
draws = {"x": numpy.random.default_rng(0).normal(size=(4, 1000))}
assert_agrees(draws, {"x": scipy.stats.norm()}, alpha=1e-6)
assert not {"pymc", "pytensor"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("spoil", [np.asarray, np.round, lambda x: x[:, 1:]])
def test_the_summary_is_arvizs(generator, spoil):
    x = spoil(3 * chains.autoregressive(0.6, (4, 500), generator) ** 3)
    theirs = az.summary({"x": x}, round_to="none", ci_prob=0.95).iloc[0]
    theirs = theirs.rename({"eti95_lb": "low", "eti95_ub": "high"}).to_dict()
    theirs["ess_tail"] = float(az.ess(x, method="tail", prob=(0.05, 0.95)))
    assert Summary(x).to_dict() == pytest.approx(theirs, rel=1e-5)
