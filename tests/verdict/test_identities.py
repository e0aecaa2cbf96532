"""The score identities, on densities written in NumPy."""

import json
from functools import partial

import numpy as np
import pytest
from scipy import stats

from bayestwin.compare import assert_agrees, check
from bayestwin.compare.draws.statistics import identities
from benchmarks import chains
from benchmarks.identities import alone, funnel, gaussian

surely = partial(check, alpha=1e-6)


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def standard(x):
    return -x @ x / 2, -x


def test_the_best_result_says_what_was_ruled_out_and_what_to_try(generator):
    report = surely(*gaussian()(generator))
    text = " ".join(str(report).split())
    assert text.startswith("INCONCLUSIVE: no fault found in the draws (4 × 1,000), which would")
    assert all(words in text for words in ("as written", "missing mode", "calibrate(model)"))
    assert report.resolution.coarsest < 0.25
    assert report.draws_needed is None
    json.dumps(report.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda z: z + 0.3, "too high"),
        (lambda z: z - 0.3, "too low"),
        (lambda z: z * 0.7, "too small"),
        (lambda z: z * 1.4, "too large"),
    ],
)
def test_a_fault_is_found_and_its_parameter_comes_first(generator, change, words):
    first, *_ = surely(*gaussian(change=change)(generator)).findings
    assert first.subject == ("x[1]",)
    assert words in first.text


def test_a_shift_is_blamed_on_no_other_parameter(generator):
    report = surely(*gaussian(change=lambda z: z + 0.3)(generator))
    assert [row.name for row in report.parameters if row.aspects] == ["x[1]"]


def test_more_parameters_than_a_reference_could_have_are_judged(generator):
    x = generator.normal(size=(2, 150, 2100))
    x[..., 2050] += 1
    report = surely({"x": x}, alone(2100, standard), only=["x[2050]", "x[7]"])
    assert [finding.subject for finding in report.findings] == [("x[2050]",)]


def test_a_heavy_tailed_gradient_raises_no_more_alarms_than_it_should(generator):
    alarms = sum(check(*funnel(generator), alpha=0.01).verdict == "disagree" for _ in range(25))
    assert alarms <= stats.binom.isf(1e-6, 25, 0.01)


def test_that_takes_the_allowance_for_tails_not_seen():
    series = np.random.default_rng(0).lognormal(0, 3, (300, 4, 250)) - np.exp(4.5)
    mixing = identities.Mixing(4)
    margins = [
        identities.margin(identities.Identity(0, "spread", each, 1.0), mixing, 0.01, 1000, 0)
        for each in series
    ]
    errors = series.std(axis=(1, 2)) / np.sqrt(1000)
    bare = np.abs(series.mean(axis=(1, 2))) > mixing.critical(0.01, 1000) * errors
    assert sum(each.broken for each in margins) <= stats.binom.isf(1e-6, 300, 0.01) < bare.sum()


def stepped(x):
    return -x @ x / 2 + np.log(3) * (x[0] > 0), -x


@pytest.mark.parametrize(
    ("density", "make", "words"),
    [
        (lambda x: (-x @ x / 2 if x[0] > 0 else -np.inf, -x), lambda z, u: np.abs(z), "a wall"),
        (stepped, lambda z, u: np.abs(z) * np.where(u < 0.75, 1, -1), "a step"),
        (lambda x: (-x @ x / 2, 1 - x), lambda z, u: z, "its own gradient"),
    ],
)
def test_correct_draws_are_not_blamed_where_the_identities_fail(generator, density, make, words):
    x = generator.normal(size=(*chains.SIZE, 2))
    x[..., 0] = make(x[..., 0], generator.random(chains.SIZE))
    report = surely({"x": x}, alone(2, density))
    assert report.verdict == "inconclusive"
    assert words in report.problems[0]


def test_a_kink_is_no_obstacle(generator):
    laplace = alone(1, lambda x: (-np.abs(x).sum(), -np.sign(x)))
    x = generator.laplace(size=(*chains.SIZE, 1))
    assert not surely({"x": x}, laplace).problems
    assert surely({"x": x + 0.5}, laplace).verdict == "disagree"


def test_a_draw_with_no_density_is_proof(generator):
    positive = alone(1, lambda x: (-x[0] if x[0] > 0 else -np.inf, -np.ones(1)))
    report = surely({"x": generator.normal(3, 1, (*chains.SIZE, 1)) - 2}, positive)
    assert (report.findings[0].aspect, report.final) == ("support", True)


def test_coarse_rounding_is_named_and_not_blamed(generator):
    narrow = alone(1, lambda x: (-((x[0] - 1000) ** 2) / 2e-5, (1000 - x) / 1e-5))
    x = chains.to_digits(generator.normal(1000, 1e-5**0.5, (*chains.SIZE, 1)))
    assert "6 significant digits" in surely({"x": x}, narrow).problems[0]


def test_an_assertion_fails_on_no_fault_found_without_sampling_on():
    calls = []

    def sample(seed, draws):
        calls.append(draws)
        return {"x": np.random.default_rng(seed).normal(size=(4, draws, 1))}

    with pytest.raises(AssertionError, match=r"^inconclusive: no fault found"):
        assert_agrees(sample, alone(1, standard), seed=0)
    assert len(calls) <= 3
