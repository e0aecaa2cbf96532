import math

import numpy as np
import pytest
from scipy import stats

from bayestwin import priors
from bayestwin.analytic import coin
from bayestwin.compare import Snapshot, assert_agrees, assert_model_agrees
from bayestwin.compare.testing import retest
from bayestwin.errors import InputError
from bayestwin.models import coin as coin_model

STANDARD = {"x": stats.norm()}


def sampler(shifts):
    """Normal draws moved by each shift in turn, and then by the last. It keeps its calls."""

    def sample(seed, draws):
        shift = shifts[min(len(sample.calls), len(shifts) - 1)]
        sample.calls.append((seed, draws))
        return {"x": np.random.default_rng(seed).normal(shift, 1, (4, draws))}

    sample.calls = []
    return sample


def test_a_failure_leads_with_the_cause_and_shows_the_table():
    with pytest.raises(AssertionError, match=r"(?s)^disagree: x: location .* too high.*R-hat"):
        assert_agrees(sampler([1])(0, 1000), STANDARD)


def test_inconclusive_fails_and_says_what_to_change():
    with pytest.raises(AssertionError, match=r"^inconclusive: about \d+ draws per chain would"):
        assert_agrees(sampler([0])(0, 60), STANDARD, alpha=1e-6)


def test_the_stages_multiply_to_a_tenth_of_the_promised_rate():
    assert math.prod(retest.STAGES) == pytest.approx(retest.FALSE_ALARM / 10)


def test_a_fault_fails_after_three_fresh_runs_that_the_seed_repeats():
    first, second = sampler([1]), sampler([1])
    for sample in (first, second):
        with pytest.raises(AssertionError, match="seed=5"):
            assert_agrees(sample, STANDARD, seed=5)
    seeds, lengths = zip(*first.calls, strict=True)
    assert (len(set(seeds)), lengths) == (3, (1000, 4000, 4000))
    assert second.calls == first.calls


def test_a_seed_is_passed_by_name():
    def sample(*, n, seed):
        assert n <= 16_000
        return sampler([0])(seed, n)

    assert assert_agrees(sample, STANDARD, seed=0)


def test_one_unlucky_run_is_forgiven():
    sample = sampler([1, 0])
    assert assert_agrees(sample, STANDARD, seed=0).size == (4, 4000)


def test_a_short_run_is_lengthened_but_not_without_end():
    assert assert_agrees(sampler([0]), STANDARD, n_draws=60, seed=0).size[1] > 60
    hopeless = sampler([0])
    with pytest.raises(AssertionError, match=r"^inconclusive"):
        assert_agrees(hopeless, STANDARD, n_draws=100, resolution=0.001, seed=0)
    assert hopeless.calls[-1][1] == 1600


def test_against_a_snapshot_the_last_stage_carries_the_whole_bound():
    stored = Snapshot.from_draws(sampler([0])(0, 2000))
    assert retest.retest(sampler([1]), stored, seed=1)[-1].report.alpha == retest.FALSE_ALARM


def test_alpha_is_not_silently_ignored_in_retesting():
    with pytest.raises(InputError, match="leave out alpha"):
        assert_agrees(sampler([0]), STANDARD, alpha=0.05)


def test_the_model_assertion():
    flips = [1, 1, 0]
    exact = coin.posterior(flips, prior=priors.Beta(2, 3))
    assert assert_model_agrees(coin_model.model(flips, prior=priors.Beta(2, 3)), exact).points
    with pytest.raises(AssertionError, match="theta"):
        assert_model_agrees(coin_model.model(flips, prior=priors.Beta(2.02, 3)), exact)


@pytest.mark.parametrize("n_draws", [1000, 20])
@pytest.mark.parametrize(("value", "words"), [(-1.0, "impossible"), (np.nan, "not finite")])
def test_proof_of_a_fault_is_never_retested(value, words, n_draws):
    calls = []

    def sample(seed, draws):
        calls.append(seed)
        x = np.random.default_rng(seed).exponential(size=(4, draws))
        x[2, 5] = value if len(calls) == 1 else x[2, 5]
        return {"x": x}

    with pytest.raises(AssertionError, match=words):
        assert_agrees(sample, {"x": stats.expon()}, n_draws=n_draws)
    assert len(calls) == 1


def test_a_pass_on_a_retest_says_so(caplog):
    (note,) = assert_agrees(sampler([1, 0]), STANDARD, seed=0).notes
    assert note.startswith("Passed on a retest. The first run gave disagree: x: location")
    assert caplog.messages == [note]
