"""Correct draws never disagree because of how they were stored, and wrong ones still do."""

import numpy as np
import pytest
from scipy import stats

from bayestwin import priors
from bayestwin.analytic import categorical, regression
from bayestwin.compare import Snapshot, check
from bayestwin.compare.draws import rounding
from benchmarks.chains import to_digits

SIZE = (4, 1000)
STORES = {
    "float32": lambda x: x.astype(np.float32),
    "float32 as float64": lambda x: x.astype(np.float32).astype(float),
    "float32 as text": lambda x: x.astype(np.float32).astype(str).astype(float),
    "six digits": to_digits,
}


def fair(report):
    named = any("rounded to" in problem for problem in report.problems)
    return report.verdict == "agree" or (report.verdict == "inconclusive" and named)


@pytest.mark.parametrize(
    ("store", "words"),
    [
        (lambda x: x, "float64"),
        (STORES["float32"], "float32"),
        (STORES["float32 as float64"], "float32"),
        (to_digits, "6 significant digits"),
        (lambda x: x.round(2), "multiples of 0.01"),
    ],
)
def test_rounding_is_told_from_the_values_and_each_cell_holds_its_draw(store, words):
    x = np.random.default_rng(0).normal(0, 8, SIZE)
    found = rounding.detect(store(x))
    low, high = found.edges(store(x).astype(float))
    assert str(found) == words
    assert np.all((low <= x) & (x <= high))


@pytest.mark.parametrize("store", STORES.values(), ids=STORES)
@pytest.mark.parametrize(
    "law",
    [
        stats.beta(5000.5, 0.5),
        stats.gamma(0.001),
        stats.beta(0.02, 0.02),
        stats.norm(1000, 0.02),
        stats.norm(1000, 1e-5),
        stats.norm(1.7e9, 300),
        stats.uniform(0.1, 1e-4),
        stats.poisson(3e7),
    ],
    ids=lambda law: f"{law.dist.name}{law.args}",
)
def test_rounded_correct_draws_agree_or_name_their_precision(law, store):
    for seed in range(3):
        x = store(law.rvs(SIZE, random_state=seed).astype(float))
        report = check({"x": x}, {"x": law}, alpha=1e-5)
        assert fair(report), report


def unix_time():
    generator = np.random.default_rng(0)
    x = 1.7e9 + generator.uniform(0, 3e4, 50)
    return regression.posterior(x, generator.normal(1e-4 * (x - 1.7e9)), prior=priors.Jeffreys())


@pytest.mark.parametrize("store", STORES.values(), ids=STORES)
@pytest.mark.parametrize(
    "exact",
    [unix_time(), categorical.posterior([0] * 50, prior=priors.Dirichlet(0.02), categories=3)],
    ids=["Unix time", "sparse simplex"],
)
def test_rounding_is_not_taken_for_wrong_dependence(exact, store):
    values = exact.sample(SIZE, 1)
    if "sigma2" in values:
        values["sigma"] = np.sqrt(values.pop("sigma2"))
    report = check({name: store(each) for name, each in values.items()}, exact, alpha=1e-5)
    assert fair(report), report


def test_rounding_is_carried_through_a_function():
    law = stats.norm(1e-3, 2e-8)
    tau = to_digits(1 / law.rvs(SIZE, random_state=0))
    assert check({"tau": tau}, {"v": law}, names={"v": "1/tau"}, alpha=1e-5).verdict == "agree"


@pytest.mark.parametrize(("sd", "shift"), [(0.02, 0.3), (0.002, 10)])
def test_rounding_hides_no_fault_larger_than_itself(sd, shift):
    x = to_digits(stats.norm(1000 + shift * sd, sd).rvs(SIZE, random_state=0))
    assert check({"x": x}, {"x": stats.norm(1000, sd)}).verdict == "disagree"


def test_draws_cut_to_a_few_values_never_agree():
    x = np.round(stats.norm().rvs(SIZE, random_state=0))
    assert "rounded to" in check({"x": x}, {"x": stats.norm()}, alpha=1e-5).problems[0]


@pytest.mark.parametrize("recorded", [np.asarray, to_digits])
@pytest.mark.parametrize("later", [np.asarray, to_digits, STORES["float32"]])
@pytest.mark.parametrize("law", [stats.norm(1000, 0.02), stats.norm(1.7e9, 3e4), stats.norm()])
def test_a_snapshot_allows_for_rounding_on_either_side(law, recorded, later):
    snapshot = Snapshot.from_draws({"x": recorded(law.rvs((4, 5000), random_state=0))})
    report = check({"x": later(law.rvs(SIZE, random_state=1))}, snapshot, alpha=1e-5)
    assert fair(report), report
