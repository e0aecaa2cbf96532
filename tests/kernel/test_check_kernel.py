import json
from functools import partial

import numpy as np
import pytest

from bayestwin.compare import check_kernel, targets
from bayestwin.compare.kernel.tally import Differences, critical
from bayestwin.errors import InputError
from benchmarks import kernels

COIN, NORMAL, RIDGE = map(targets.find, ("coin", "normal", "correlated"))
run = partial(check_kernel, batched=True, draws=20_000, seed=1)


def said(report):
    return "\n".join(map(str, report.findings))


@pytest.mark.parametrize(
    ("make", "bug"),
    [
        (partial(kernels.langevin, size=1.0), {"tested": False}),
        (partial(kernels.langevin, size=1.0), {"hastings": False}),
        (partial(kernels.hamiltonian, size=0.5), {"reversible": False}),
        (kernels.gibbs, {"extra_shape": 0}),
    ],
    ids=["no correction", "no proposal term", "not reversible", "wrong conditional"],
)
@pytest.mark.slow
def test_a_correct_kernel_agrees_and_its_classic_bug_does_not(make, bug):
    assert run(make(NORMAL), NORMAL).verdict == "agree"
    assert run(make(NORMAL, **bug), NORMAL).verdict == "disagree"


def test_one_point_at_a_time_and_in_place():
    metropolis = kernels.metropolis(COIN)

    def step(rng, x):
        x[:] = metropolis(rng, x)
        return x

    report = check_kernel(step, COIN, draws=3000, steps=4, resolution=0.4, seed=1)
    assert report
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["draws"] == 3000


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"shift": -0.5}, "sd too low"), ({"spread": 1.3}, "% too large")],
)
def test_the_fault_is_named(fault, words):
    report = run(kernels.drifting(RIDGE, 0, **fault), RIDGE, draws=40_000)
    assert words in said(report)
    assert {finding.aspect for finding in report.findings} == {
        "location" if "shift" in fault else "spread"
    }
    row = report.coordinates[0]
    assert (row.shift, row.spread) == pytest.approx(
        (fault.get("shift", 0), fault.get("spread", 1)), abs=0.04
    )


def test_a_long_run_with_a_gross_fault_stops_at_its_early_look():
    report = check_kernel(lambda rng, x: rng.normal(3, 1, 1), COIN, draws=10**6, seed=1)
    assert (report.verdict, report.draws) == ("disagree", 1000)


def test_it_takes_the_draws_that_a_fine_resolution_needs():
    report = run(kernels.drifting(RIDGE, 0.3), RIDGE, draws=None, resolution=0.02)
    assert report.verdict == "agree"
    assert 0.015 < report.resolution.coarsest <= 0.02


def test_right_marginals_with_a_wrong_dependence_disagree():
    def sometimes_apart(rng, x):
        fresh, other = (RIDGE.sample(len(x), rng) for _ in range(2))
        fresh[::30, 0] = other[::30, 0]
        return fresh

    assert "beta[0] and beta[1]: dependence is wrong" in said(run(sometimes_apart, RIDGE))


def test_one_point_that_is_not_finite_is_proof():
    def leaky(rng, x):
        return np.where(rng.random(x.shape) < 1e-3, np.nan, COIN.sample(len(x), rng))

    report = run(leaky, COIN)
    assert report.verdict == "disagree"
    assert "not finite" in said(report)


@pytest.mark.parametrize("size", [0, 1e-3])
def test_a_kernel_that_hardly_moves_is_inconclusive_even_if_it_is_wrong(size):
    report = run(lambda rng, x: rng.normal(x, size), COIN, resolution=50)
    assert report.verdict == "inconclusive"
    assert "hardly moves" in str(report)


def test_a_kernel_for_one_block_is_judged_on_that_block():
    gibbs = kernels.gibbs(NORMAL)

    def mean_only(rng, x):
        return np.column_stack([x[:, 0], gibbs(rng, x)[:, 1]])

    assert "hardly moves sigma2_log__" in run(mean_only, NORMAL, steps=1).problems[0]
    assert run(mean_only, NORMAL, only="mu").verdict == "agree"


def test_too_few_draws_are_inconclusive_and_the_advice_is_enough():
    step = kernels.drifting(RIDGE, 0.5)
    short = run(step, RIDGE, draws=500, steps=1)
    assert short.verdict == "inconclusive"
    assert run(step, RIDGE, draws=short.draws_needed, steps=1).verdict == "agree"


def test_the_resolution_is_that_of_the_stationary_law_however_slowly_the_kernel_goes_there():
    def verdicts(**fault):
        step = kernels.drifting(RIDGE, 0.8, **fault)
        return [run(step, RIDGE, steps=1, draws=20_000, seed=seed).verdict for seed in range(6)]

    least = run(kernels.drifting(RIDGE, 0.8), RIDGE, steps=1, draws=20_000).resolution
    assert least.shift == pytest.approx(
        (critical(0.001, "location", 2) + 1.28) / 100 / 0.2, rel=0.05
    )
    assert verdicts(shift=1.2 * least.shift).count("disagree") >= 5
    assert verdicts(shift=least.shift / 4).count("disagree") <= 1


def test_the_bound_holds_for_few_draws_with_heavy_tails():
    rng, tally = np.random.default_rng(2), Differences()
    tally.add(*np.exp(2 * rng.standard_normal((2, 20_000, 30))))
    assert 0 < np.mean(tally.t > np.sqrt(2 * np.log(2 / 0.2))) < 0.2


def test_products_by_matrices_are_those_of_each_pair():
    moved, fresh = np.random.default_rng(3).standard_normal((2, 3, 50))
    quick, plain = Differences(), Differences()
    quick.add_products(moved, fresh)
    plain.add(moved[:, None] * moved, fresh[:, None] * fresh)
    assert quick.t == pytest.approx(plain.t)


@pytest.mark.parametrize(
    ("step", "options", "words"),
    [
        (lambda rng, x: (x, True), {}, "just the next x.*tuple"),
        (lambda rng, x: x[0], {}, r"shaped \(5000, 2\)"),
        (lambda rng, x: x, {"only": "nu"}, "must name some of: sigma2_log__, mu"),
        (lambda rng, x: x, {"draws": 10**10}, "draws must be"),
        (None, {}, r"step\(rng, x\)"),
    ],
)
def test_bad_input_gets_a_message(step, options, words):
    with pytest.raises(InputError, match=words):
        run(step, NORMAL, **options)
