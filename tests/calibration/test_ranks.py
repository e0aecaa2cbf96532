"""The statistics alone, on made-up fits."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats

from bayestwin.compare.calibration import faults, ranks, uniformity
from benchmarks.chains import autoregressive


def ranked(truth, draws, discrete=False):
    """Each of many fits is passed as one quantity."""
    flags = np.full(len(truth), discrete)
    ess = ranks.effective_sizes(draws[:, None], flags)
    return ranks.rank(truth, draws, ess, flags, np.random.default_rng(0))


@pytest.mark.parametrize("rho", [-0.8, 0.0, 0.9])
def test_ranks_in_correct_chains_are_uniform_however_they_correlate(rho):
    rng = np.random.default_rng(1)
    found = ranked(rng.standard_normal(1500), autoregressive(rho, (1500, 400), rng))
    assert not uniformity.rejected(found.pit, 1e-4)


def test_without_thinning_a_sticky_chain_would_be_called_too_narrow():
    rng = np.random.default_rng(2)
    truth, draws = rng.standard_normal(1500), autoregressive(0.98, (1500, 200), rng)
    flags = np.zeros(1500, bool)
    assert "spread" in uniformity.rejected(
        ranks.rank(truth, draws, flags + 400, flags, rng).pit, 1e-4
    )
    assert not uniformity.rejected(ranked(truth, draws).pit, 1e-4)


def test_ties_are_spread_and_still_show_a_wrong_probability():
    rng = np.random.default_rng(3)
    draws = rng.binomial(1, 0.3, (1000, 60)).astype(float)
    right, wrong = (ranked(rng.binomial(1, p, 1000).astype(float), draws, True) for p in (0.3, 0.5))
    assert not uniformity.rejected(right.pit, 1e-4)
    assert "location" in uniformity.rejected(wrong.pit, 1e-4)


@pytest.mark.parametrize(("rho", "apart"), [(0.6, 0), (0.95, 0), (0.3, 1)])
def test_the_ess_is_close_to_that_of_arviz(rho, apart):
    draws = autoregressive(rho, (2, 1001, 5), np.random.default_rng(0)).transpose(2, 0, 1)
    draws[:, 0] += apart
    assert ranks._ess(draws) == pytest.approx(array_stats.ess(draws, method="mean"), rel=0.05)


def test_ranks_are_those_of_scipy_and_sizes_do_not_depend_on_the_block(monkeypatch):
    draws = np.random.default_rng(0).normal(size=(7, 2, 50)).round(1)
    draws[1], draws[2, 0, :9] = 3.0, -np.inf
    rows, discrete = draws.reshape(7, -1), np.arange(7) == 1
    assert np.array_equal(ranks._midranks(rows) + 1, stats.rankdata(rows, axis=1))
    whole = ranks.effective_sizes(draws, discrete)
    monkeypatch.setattr(ranks, "BLOCK", 300)
    assert ranks.effective_sizes(draws, discrete) == pytest.approx(whole)


def test_a_chain_that_never_moves_has_no_ess_unless_it_is_a_sure_count():
    sizes = ranks.effective_sizes(np.ones((2, 1, 100)), np.array([False, True]))
    assert sizes.tolist() == [1, 100]


@pytest.mark.parametrize("kept", [1, 10, 100])
def test_sharpness_matches_simulation(kept):
    rng = np.random.default_rng(4)
    x = rng.standard_normal(400_000)
    z = special.ndtri((rng.binomial(kept, special.ndtr(x)) + rng.random(len(x))) / (kept + 1))
    expected = np.corrcoef(x, z)[0, 1], np.corrcoef(x**2, z**2)[0, 1]
    assert ranks.sharpness(kept) == pytest.approx(expected, abs=0.01)


def test_false_alarms_keep_to_alpha_and_use_most_of_it():
    rng = np.random.default_rng(5)
    alarms = np.mean([bool(uniformity.rejected(rng.random(40), 0.2)) for _ in range(1500)])
    assert 0.11 < alarms < 0.22  # the rate is about 0.16, with an error of 0.01


@pytest.mark.parametrize("law", [stats.norm(), stats.t(3)], ids=["normal", "t3"])
def test_the_stated_resolution_is_caught_nine_times_in_ten(law):
    rng, count, alpha = np.random.default_rng(6), 400, 0.001
    pilot = ranked(np.zeros(300), law.rvs(size=(300, 400), random_state=rng))
    least = uniformity.resolution(count, alpha, pilot.shift_slope.mean(), pilot.spread_slope.mean())
    unit = np.ptp(law.ppf([0.25, 0.75])) / 1.349

    def power(shift, spread):
        chances = law.cdf((law.rvs(size=(300, count), random_state=rng) - shift * unit) / spread)
        pits = (rng.binomial(133, chances) + rng.random(chances.shape)) / 134
        return np.mean([bool(uniformity.rejected(pit, alpha)) for pit in pits])

    assert 0.82 < power(least.shift, 1) < 0.995
    assert power(0, 1 + least.spread) > 0.8
    assert power(0, 1 - least.spread) > 0.8
    assert power(least.shift / 2, 1) < 0.5


@pytest.mark.parametrize(
    ("shift", "spread", "words"),
    [
        (0.4, 1, "too high"),
        (-5, 1, "too low"),
        (0, 0.7, "too narrow"),
        (0, 0.1, "too narrow"),
        (0, 2, "too wide"),
    ],
)
def test_a_fault_is_named_and_sized_even_beyond_the_last_draw(shift, spread, words):
    rng = np.random.default_rng(7)
    found = ranked(rng.standard_normal(600), rng.normal(shift, spread, (600, 200)))
    failed = uniformity.rejected(found.pit, 0.001)
    (finding,) = faults.of_parameter("a", found.pit, found.error, failed)
    assert words in finding.text
    bias, width = faults.bias_and_width(found.pit, found.error)
    assert bias * spread == pytest.approx(shift, abs=0.2, rel=0.05)
    assert width == pytest.approx(spread, rel=0.2)


def test_a_wrong_shape_with_the_right_mean_and_sd_is_caught():
    rng = np.random.default_rng(8)
    found = ranked(
        rng.choice([-1, 1], 500) + rng.normal(0, 0.1, 500), rng.standard_normal((500, 200))
    )
    failed = uniformity.rejected(found.pit, 0.001)
    assert "wrong shape" in faults.of_parameter("a", found.pit, found.error, failed)[0].text
