"""`compare` and `exact` on a user's own model file."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

SURELY = ("--alpha", 1e-6, "--seed", 0)
COUNTS = """
import numpy as np
import pymc as pm

def model():
    with pm.Model(coords={"shop": ["north", "south"], "day": range(3)}) as shops:
        rate = pm.Gamma("rate", 2, 0.5, dims="shop")
        pm.Poisson("sales", rate, observed=[[3, 9], [4, 7], [2, 11]], dims=("day", "shop"))
    return shops

def truth(model, draws, chains, seed):
    return {"rate": np.random.default_rng(seed).gamma([11, 29], 1 / 3.5, (chains, draws, 2))}

def swapped(model, draws, chains, seed):
    return {"rate": truth(model, draws, chains, seed)["rate"][..., ::-1]}

with pm.Model() as improper:
    pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1, observed=[0.3, 1.2])

with pm.Model() as large:
    x = pm.NormalMixture("x", [0.5, 0.5], [-4, 4], 1, shape=30)
    pm.Potential("links", -pm.math.sum(pm.math.log1p((x[1:] - x[:-1]) ** 2)))
"""


@pytest.fixture(autouse=True)
def _file(bayestwin):
    Path("shops.py").write_text(COUNTS)
    yield
    sys.modules.pop("shops", None)


def test_exact_gives_the_conjugate_answer_by_label(bayestwin):
    result = bayestwin("exact", "shops.py:model", "--json").first
    assert [each["label"] for each in result["parameters"]] == ["north", "south"]
    means = [each["exact_mean"] for each in result["parameters"]]
    assert means == pytest.approx([11 / 3.5, 29 / 3.5], rel=1e-6)
    assert result["parameters"][0]["exact_low"] == pytest.approx(
        stats.gamma(11).ppf(0.025) / 3.5, rel=1e-5
    )
    assert list(result["map"]["values"].values()) == pytest.approx([10 / 3.5, 28 / 3.5], rel=1e-5)


@pytest.mark.slow
def test_compare_agrees_with_a_predictive_plots_and_a_page(bayestwin):
    outputs = "--report", "page.html", "--plots", "figures", "--save-draws", "draws.nc"
    result = bayestwin("compare", "shops.py:model", *outputs, *SURELY, "--json")
    assert (result.status, result.first["predictive"]["verdict"]) == (0, "agree")
    total = result.first["predictive"]["parameters"][-1]
    assert total["exact_mean"] == pytest.approx(
        3 * 40 / 3.5, abs=6 * total["exact_sd"] / np.sqrt(40_000)
    )
    assert "rate[south]" in Path("page.html").read_text()
    assert len(list(Path("figures").glob("*.png"))) == 3
    assert bayestwin("check", "shops.py:model", "--draws", "draws.nc", *SURELY[:2]).status == 0


@pytest.mark.slow
def test_a_wrong_sampler_is_blamed_and_spoils_the_predictive(bayestwin):
    result = bayestwin("compare", "shops.py:model", "--sampler", "shops:swapped", *SURELY, "--json")
    assert (result.status, result.first["culprit"]) == (1, "sampler")
    assert result.first["predictive"]["verdict"] == "disagree"


@pytest.mark.slow
def test_a_model_out_of_reach_is_never_agreed_with(bayestwin):
    result = bayestwin("compare", "shops.py:large", "--report", "page.html", *SURELY)
    assert result.status == 3
    assert "score identities" in " ".join(result.out.split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("exact", "shops.py:improper"), "improper"),
        (("exact", "shops.py:model", "--prior", "flat"), "--prior is for the catalogue"),
        (("compare", "shops.py:model", "--heads", 3), "--heads is for the catalogue"),
        (("compare", "shops.py:model", "--report", "shops.py"), "uses that file already"),
    ],
)
def test_refusals(bayestwin, words, message):
    result = bayestwin(*words)
    assert (result.status, message in result.err) == (2, True), result.err
    assert Path("shops.py").read_text() == COUNTS


@pytest.mark.slow
def test_several_models_give_the_same_results_in_forks_as_in_one_process(bayestwin):
    words = ["compare", "coin", "--prior", "beta(2, 3)", "--prior", "beta(1, 1)", "--seed", "3"]
    script = "from bayestwin.app.cli.main import run; import os; {}run()"
    cores = (
        "os.sched_getaffinity = lambda pid: {}; "
        "os.register_at_fork(after_in_parent=lambda: os.write(2, b'fork ')); "
    )
    forked, alone = (
        subprocess.run([sys.executable, "-c", script.format(how), *words], capture_output=True)
        for how in (cores.format({0, 1}), cores.format({0}))
    )
    assert forked.stdout == alone.stdout
    assert (forked.stderr, alone.stderr) == (b"fork " * (sys.platform == "linux"), b"")
    assert b"Bayes factor" in forked.stdout
