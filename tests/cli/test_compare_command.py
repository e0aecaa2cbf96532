"""Whole comparisons. Those that must agree run at alpha 1e-6, so that any seed does."""

import shlex
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest

from bayestwin import priors
from bayestwin.analytic import coin
from bayestwin.compare.comparison import run as comparison
from bayestwin.models import coin as coin_model

SURELY = ("--alpha", 1e-6, "--seed", 0, "--json")
HERE = "tests.cli.test_compare_command"


@pytest.mark.slow
def test_the_three_examples_agree_in_silence(bayestwin):
    result = bayestwin("compare", *SURELY)
    assert (result.status, result.err) == (0, "")
    assert [each["model"] for each in result.data["results"]] == ["coin", "normal", "regression"]
    for each in result.data["results"]:
        parts = (each, *(each[key] for key in ("predictive", "model_check", "mle", "map")))
        assert {part["verdict"] for part in parts} == {"agree"}
    spent = sum(each["alpha"] + each["predictive"]["alpha"] for each in result.data["results"])
    assert spent <= 1e-6 * comparison.LOOKS[0]


def test_the_printed_command_repeats_the_run(bayestwin):
    first = bayestwin("compare", "coin", "--prior", "beta(2, 3)", "--json")
    assert bayestwin(*shlex.split(first.data["command"])[1:]).data == first.data


def test_saved_draws_can_be_checked(bayestwin):
    assert bayestwin("compare", "coin", "--save-draws", "draws.nc", *SURELY).status == 0
    check = ("check", "coin", "--draws", "draws.nc", "--alpha", 1e-6)
    assert bayestwin(*check).status == 0
    wrong = bayestwin(*check, "--prior", "beta(9, 3)")
    assert wrong.status == 1
    assert "too low" in wrong.out


def test_stans_draws_are_checked_from_their_file(bayestwin, reference_data):
    data = ("--data", reference_data / "earnings.csv", "--y", "earn", "--x", "height")
    draws = ("--draws", reference_data / "earnings_stan_draws.csv")
    result = bayestwin("check", "regression", *data, "--prior", "flat", *draws, "--json")
    assert (result.status, result.first["verdict"]) == (0, "agree")


def test_earnings_agree(bayestwin, reference_data):
    data = (
        "--data",
        reference_data / "earnings.csv",
        "--y",
        "earn",
        "--x",
        "height",
        "--x",
        "male",
    )
    assert bayestwin("compare", "regression", *data, *SURELY).status == 0


@pytest.mark.slow
def test_longley_agrees_and_the_report_names_the_sampler_that_it_took(bayestwin, longley):
    table = np.column_stack([longley["y"], longley["X"]])
    np.savetxt("d.csv", table, delimiter=",", header="y,a,b,c,d,e,f", comments="")
    words = ("--data", "d.csv", "--y", "y", *(f"--x={name}" for name in "abcdef"), *SURELY[:-1])
    result = bayestwin("compare", "regression", *words)
    assert result.status == 0
    assert "Sampler: nutpie-laplace, as nutpie.sample(" in result.out
    assert "because the density is a narrow ridge" in " ".join(result.out.split())


def test_calendar_years_and_a_response_near_a_million_agree(bayestwin):
    year = np.arange(1990, 2025)
    y = np.random.default_rng(0).normal(1e6 + 3 * year, 2)
    np.savetxt("d.csv", np.column_stack([year, y]), delimiter=",", header="year,y", comments="")
    columns = ("--y", "y", "--x", "year")
    assert bayestwin("compare", "regression", "--data", "d.csv", *columns, *SURELY).status == 0


@pytest.mark.slow
def test_the_evidence_through_smc(bayestwin):
    result = bayestwin("compare", "coin", "--evidence", "--alpha", 1e-4, "--seed", 0, "--json")
    (row,) = result.first["smc_evidence"]["rows"]
    assert row["found"] == pytest.approx(-13.79594846, abs=row["tolerance"])
    assert row["tolerance"] < 1


def with_other_prior(monkeypatch, module, function):
    right = getattr(module, function)
    monkeypatch.setattr(
        module,
        function,
        lambda flips, prior, trials=None: right(
            flips, prior=replace(prior, beta=prior.beta * 1.01), trials=trials
        ),
    )


@pytest.mark.parametrize(("module", "function"), [(coin, "posterior"), (coin_model, "model")])
@pytest.mark.slow
def test_a_mistake_in_either_twin_blames_the_models(bayestwin, monkeypatch, module, function):
    with_other_prior(monkeypatch, module, function)
    result = bayestwin("compare", "coin", *SURELY)
    assert (result.status, result.first["culprit"]) == (1, "models")


def test_a_plug_in_predictive_blames_only_the_predictive(bayestwin, monkeypatch):
    def plug_in(model, trials):
        return pm.Binomial.dist(trials, 0.64 + 0 * model["theta"])

    monkeypatch.setattr(coin_model, "predictive", plug_in)
    result = bayestwin("compare", "coin", "--trials", 50, *SURELY)
    assert (result.status, result.first["culprit"]) == (1, "predictive")


@pytest.mark.slow
def test_a_wrong_mle_or_evidence_disagrees(bayestwin, monkeypatch):
    right = coin.mle
    with monkeypatch.context() as patch:
        patch.setattr(coin, "mle", lambda flips: right(flips[1:]))
        assert bayestwin("compare", "coin", *SURELY).first["culprit"] == "optimiser"
    monkeypatch.setattr(coin.CoinPosterior, "log_evidence", -13.0)
    assert bayestwin("compare", "coin", *SURELY).first["culprit"] == "evidence"


def biased(model, draws, chains, seed):
    print("chatter")
    return {"theta": np.random.default_rng(seed).beta(14, 9, (chains, draws))}


def impossible(model, draws, chains, seed):
    return {"theta": np.random.default_rng(seed).normal(0.6, 1, (chains, draws))}


def broken(model, draws, chains, seed):
    raise ZeroDivisionError


def interrupted(model, draws, chains, seed):
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["biased", "impossible"])
def test_a_bad_sampler_is_blamed(bayestwin, name):
    result = bayestwin("compare", "coin", "--sampler", f"{HERE}:{name}", *SURELY)
    assert (result.status, result.first["culprit"]) == (1, "sampler")


@pytest.mark.parametrize(("name", "status"), [("broken", 70), ("interrupted", 130)])
def test_a_crash_or_ctrl_c_is_no_verdict_and_leaves_no_file(bayestwin, tmp_path, name, status):
    result = bayestwin("compare", "coin", "--sampler", f"{HERE}:{name}", "--report", "page.html")
    assert (result.status, result.out, list(tmp_path.iterdir())) == (status, "", [])


@pytest.mark.slow
def test_it_samples_on_within_the_budget(bayestwin):
    short = ("compare", "coin", "--draws", 200, *SURELY)
    longer = bayestwin(*short, "--max-draws", 10_000)
    assert (longer.status, longer.first["runs"][0]) == (0, 200)
    assert longer.first["alpha"] < bayestwin(*short, "--max-draws", 200).first["alpha"]
    assert bayestwin(*short, "--max-draws", 200).status == 3


def test_all_possible_looks_together_spend_alpha():
    shares = comparison.POSTERIOR_SHARE + comparison.PREDICTIVE_SHARE
    assert sum(comparison.LOOKS) * shares + comparison.EVIDENCE_SHARE == pytest.approx(1)


@pytest.mark.slow
def test_a_comparison_needs_only_a_model_and_an_exact_answer():
    with pm.Model() as model:
        theta = pm.TruncatedNormal("theta", 0.5, 0.1, lower=0, upper=1)
        pm.Bernoulli("flips", theta, observed=[1, 1, 0])
    exact = coin.posterior([1, 1, 0], prior=priors.TruncatedNormal(0.5, 0.1))
    found = comparison.compare(model, exact, seed=0, alpha=1e-6)
    assert (found.verdict, found.sampler.name, found.map.verdict) == ("agree", "nutpie", "agree")
